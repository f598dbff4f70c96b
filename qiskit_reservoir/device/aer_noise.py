"""Read an Aer ``NoiseModel``.

Aer has no public way to look up one instruction's error, and ``to_dict`` omits delay noise, so this
module alone reads the model's private tables.
"""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any

import numpy as np
from qiskit.circuit import Instruction, Measure, QuantumCircuit
from qiskit.circuit.library import PauliGate, get_standard_gate_name_mapping
from qiskit.quantum_info import PTM, SuperOp
from qiskit_aer.noise import NoiseModel

from ..circuits.actions import Action, Applied, Qubits, walk
from ..circuits.flatten import is_measure
from ..engine.memory import require_memory
from .noise import Noise, Site, error_name


def read_noise_model(
    model: NoiseModel, actions: Iterable[Action], observed: Iterable[int]
) -> Noise:
    """The errors that ``model`` gives to ``actions``, and to reading the ``observed`` qubits."""
    if not isinstance(model, NoiseModel):
        raise TypeError(f"noise_model must be an Aer NoiseModel, not {type(model).__name__}.")
    reader = _Reader(model)
    readings = [Applied((qubit,), Measure(), ()) for qubit in observed]
    channels: dict[Site, np.ndarray | None] = {}
    confusions: dict[Site, np.ndarray | None] = {}
    for action in walk([*actions, *readings]):
        if isinstance(action, Applied) and isinstance(op := action.instruction, Instruction):
            site = error_name(op), action.qubits
            if site not in channels and op.name not in ("barrier", "if_else"):
                channels[site] = reader.channel(op, action.qubits)
            if is_measure(op.name):
                confusions[op.name, action.qubits] = reader.confusion(action.qubits)
    return Noise(_frozen(channels), _frozen(confusions))


def _frozen(table: dict[Site, np.ndarray | None]) -> dict[Site, np.ndarray]:
    present = {site: matrix for site, matrix in table.items() if matrix is not None}
    for matrix in present.values():
        matrix.flags.writeable = False
    return present


class _Reader:
    def __init__(self, model: NoiseModel) -> None:
        self._model = model
        self._converted: dict[int, np.ndarray] = {}
        if any(len(qubits) > 1 for qubits in model._local_readout_errors):
            raise ValueError(
                "noise_model has a readout error on several qubits at once, which no measure "
                "instruction would meet; give one for each qubit."
            )

    def confusion(self, qubits: Qubits) -> np.ndarray | None:
        error = self._model._local_readout_errors.get(qubits, self._model._default_readout_error)
        return None if error is None else np.array(error.probabilities, dtype=float)

    def channel(self, instruction: Instruction, qubits: Qubits) -> np.ndarray | None:
        error = self._error(instruction.label or instruction.name, qubits)
        # Aer cannot run this gate, and its label is not the user's choice.
        if error is None and instruction.name == "PauliEvolution":
            error = self._error(instruction.name, qubits)
        if error is not None and id(error) not in self._converted:
            self._converted[id(error)] = _error_ptm(error)
        matrix = None if error is None else self._converted[id(error)]
        if instruction.name == "delay":
            for relaxation in self._relaxations(instruction, qubits[0]):
                matrix = relaxation if matrix is None else relaxation @ matrix
        return matrix

    def _error(self, name: str, qubits: Qubits) -> Any:
        local = self._model._local_quantum_errors.get(name, {})
        error = local.get(qubits, self._model._default_quantum_errors.get(name))
        if error is not None and error.num_qubits != len(qubits):
            raise ValueError(
                f"noise_model has a {error.num_qubits}-qubit error for '{name}', which acts on "
                f"{len(qubits)} qubits here."
            )
        return error

    def _relaxations(self, delay: Instruction, qubit: int) -> list[np.ndarray]:
        circuit = QuantumCircuit(qubit + 1)
        circuit.append(delay, [qubit])
        for noise_pass in self._model._custom_noise_passes:
            circuit = noise_pass(circuit)
        return [_ptm(i.operation, (0,), 1) for i in circuit.data if i.name != "delay"]


def _error_ptm(error: Any) -> np.ndarray:
    """As ``PTM(error)``, but many times faster: the terms share a few distinct instructions."""
    width = error.num_qubits
    require_memory(64 * 16**width, f"The noise model's {width}-qubit error")
    if not hasattr(error, "circuits"):
        return np.ascontiguousarray(PTM(error.to_quantumchannel()).data.real)
    total = np.zeros((4**width, 4**width))
    for circuit, probability in zip(error.circuits, error.probabilities, strict=True):
        position_of = {qubit: position for position, qubit in enumerate(circuit.qubits)}
        matrix = np.eye(4**width)
        for instruction in circuit.data:
            positions = tuple(position_of[qubit] for qubit in instruction.qubits)
            name = instruction.name
            if width <= 2 and name in ("id", "x", "y", "z", "reset", "pauli"):
                matrix = _named_ptm(name, tuple(instruction.params), positions, width) @ matrix
            else:
                matrix = _ptm(instruction.operation, positions, width) @ matrix
        total += probability * matrix
    return total


@lru_cache
def _named_ptm(name: str, params: tuple[str, ...], positions: Qubits, width: int) -> np.ndarray:
    op = PauliGate(*params) if name == "pauli" else get_standard_gate_name_mapping()[name]
    return _ptm(op, positions, width)


def _ptm(op: Instruction, positions: Qubits, width: int) -> np.ndarray:
    channel = SuperOp(np.eye(4**width)).compose(SuperOp(op), qargs=list(positions))
    return np.ascontiguousarray(PTM(channel).data.real)

"""Read an Aer ``NoiseModel``.

Aer has no public way to look up one instruction's error, and ``to_dict`` omits delay noise, so this
module alone reads the model's private tables. Its tests compare each table with Aer's own results.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from qiskit.circuit import Delay, Gate, Instruction, Measure, QuantumCircuit
from qiskit.circuit.library import PauliGate, get_standard_gate_name_mapping
from qiskit.quantum_info import PTM, SuperOp
from qiskit_aer.noise import NoiseModel

from ..circuits.actions import Action, Applied, Qubits, walk
from ..circuits.kinds import is_measure
from ..engine.memory import require_memory
from .noise import Noise, Site, error_name, lookup_name


def _instructions(actions: Iterable[Action]) -> Iterator[tuple[Instruction, Qubits]]:
    """The instructions that can have an error, with their qubits. Repeats may be left out."""
    for action in walk(dict.fromkeys(actions)):
        if isinstance(action, Applied) and action.qubits:
            op = action.instruction
            if isinstance(op, Instruction) and op.name not in ("barrier", "if_else"):
                yield op, action.qubits


def _frozen(table: dict[Site, np.ndarray | None]) -> dict[Site, np.ndarray]:
    present = {site: matrix for site, matrix in table.items() if matrix is not None}
    for matrix in present.values():
        matrix.flags.writeable = False
    return present


class NoiseModelReader:
    """Looks up a model's errors, converting each only once."""

    def __init__(self, model: NoiseModel) -> None:
        if not isinstance(model, NoiseModel):
            raise TypeError(f"noise_model must be an Aer NoiseModel, not {type(model).__name__}.")
        self._model = model
        self._converted: dict[int, np.ndarray] = {}
        self._channels: dict[Site, np.ndarray | None] = {}
        if any(len(qubits) > 1 for qubits in model._local_readout_errors):
            raise ValueError(
                "noise_model has a readout error on several qubits at once, which no measure "
                "instruction would meet; give one for each qubit."
            )

    def read(self, actions: Iterable[Action], observed: Iterable[int] = ()) -> Noise:
        """The errors of flattened ``actions``, and of reading the ``observed`` qubits."""
        readings = [Applied((qubit,), Measure(), ()) for qubit in observed]
        channels: dict[Site, np.ndarray | None] = {}
        confusions: dict[Site, np.ndarray | None] = {}
        for op, qubits in _instructions([*actions, *readings]):
            site = error_name(op), qubits
            if site not in self._channels:
                self._channels[site] = self._channel(op, qubits)
            channels[site] = self._channels[site]
            if is_measure(op):
                confusions[op.name, qubits] = self._confusion(qubits)
        return Noise(_frozen(channels), _frozen(confusions))

    def require_effect(
        self, actions: Sequence[Action], observed: Iterable[int], subject: str
    ) -> None:
        """Refuse a model whose errors would miss ``actions``, which errors call ``subject``."""
        model, noise = self._model, self.read(actions, observed)
        gates = [(op, on) for op, on in _instructions(actions) if isinstance(op, Gate)]
        noisy = [on for op, on in gates if (error_name(op), on) in noise.channels]
        gate_errors = set(model.noise_instructions) - {"measure", "reset", "delay"}
        on_couplers = any(
            len(on) > 1 for table in model._local_quantum_errors.values() for on in table
        )
        if not noise.channels and not noise.confusions:
            missed = "nothing"
        elif gates and gate_errors and all(name == "measure" for name, _ in noise.channels):
            missed = "no gate"
        elif (
            on_couplers
            and any(len(on) > 1 for _, on in gates)
            and all(len(on) == 1 for on in noisy)
        ):
            missed = "no multi-qubit gate"
        else:
            return
        raise ValueError(
            f"noise_model touches {missed} in {subject}: it has errors for "
            f"{sorted(model.noise_instructions)}, and {subject} has "
            f"{sorted({lookup_name(op) for op, _ in _instructions(actions)})}. Names and qubits "
            "must both match. For a device's noise, use on_backend, or transpile for that device."
        )

    def _confusion(self, qubits: Qubits) -> np.ndarray | None:
        error = self._model._local_readout_errors.get(qubits, self._model._default_readout_error)
        return None if error is None else np.array(error.probabilities, dtype=float)

    def _channel(self, instruction: Instruction, qubits: Qubits) -> np.ndarray | None:
        error = self._error(lookup_name(instruction), qubits)
        # Aer cannot run this gate, and its label is not the user's choice.
        if error is None and instruction.name == "PauliEvolution":
            error = self._error(instruction.name, qubits)
        if error is not None and id(error) not in self._converted:
            self._converted[id(error)] = _error_ptm(error)
        matrix = None if error is None else self._converted[id(error)]
        if isinstance(instruction, Delay):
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

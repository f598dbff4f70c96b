"""A circuit's Pauli transfer matrix from Aer, which shares nothing with the package's engine."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np
import scipy.linalg
from qiskit import QuantumCircuit
from qiskit.circuit import ControlFlowOp, Instruction, Operation
from qiskit.circuit.library import (
    IGate,
    Initialize,
    PauliEvolutionGate,
    UnitaryGate,
)
from qiskit.quantum_info import Kraus, Operator, SparsePauliOp, SuperOp, pauli_basis

from qiskit_reservoir.analysis.ptm import TransferMatrix
from qiskit_reservoir.circuits.actions import Applied
from qiskit_reservoir.circuits.kinds import is_composite, is_indivisible, is_measure, is_reset
from qiskit_reservoir.device.noise import lookup_name
from qiskit_reservoir.engine.memory import require_memory
from qiskit_reservoir.scalars import as_count

if TYPE_CHECKING:
    from qiskit_aer.noise import NoiseModel

# The superoperator takes 256 MiB at six qubits, and its conversion several times that.
MAX_QUBITS = 6

_AER_INSTRUCTIONS = frozenset({"delay", "kraus", "quantum_channel", "reset"})
_DEPHASE = Kraus([np.diag([1.0, 0.0]), np.diag([0.0, 1.0])]).to_instruction()
# Unlike Aer's own reset, this attracts no error of that name.
_RESET = Kraus([np.diag([1.0, 0.0]), np.diag([1.0], k=1)]).to_instruction()
_TO_PAULI = pauli_basis(1).to_matrix(array=True).reshape(4, 4)

_Placed = tuple[Operation, tuple[int, ...]]


def extract_ptm(
    circuit: QuantumCircuit,
    *,
    noise_model: "NoiseModel | None" = None,
    qubits: Sequence[int] | None = None,
) -> TransferMatrix:
    """Return a circuit's Pauli transfer matrix, computed by Aer's superoperator method.

    A measurement is averaged over its outcomes, so it dephases the qubit. Evolution gates are
    exact. Each further qubit costs sixteen times as much, and six need nearly 2 GB.
    :func:`step_ptm` is much faster, and also takes steps with ``if_test``.

    Args:
        circuit: A circuit with no free parameters, acting on at most six qubits.
        noise_model: An Aer noise model, on the circuit's own gates and qubit indices. A backend's
            model also relaxes qubits during each ``delay``.
        qubits: The circuit's qubits that the matrix describes, in the matrix's order. Any others
            start in zero and are traced out. By default a transpiled circuit gives the qubits of
            the circuit that it came from, in their original order and with routing undone. Any
            other gives all its qubits or, if it has more than six, those that it acts on.

    Raises:
        ValueError: If the circuit has free parameters, control flow or too many qubits, or the
            noise model touches nothing in it.
    """
    from qiskit_aer.noise import NoiseModel

    if not isinstance(circuit, QuantumCircuit):
        raise TypeError(
            f"circuit must be a QuantumCircuit, got {type(circuit).__name__}. "
            "For a Reservoir, use step_ptm."
        )
    if not isinstance(noise_model, NoiseModel | None):
        raise TypeError(f"noise_model must be an Aer NoiseModel, got {type(noise_model).__name__}.")
    if circuit.parameters:
        names = ", ".join(parameter.name for parameter in circuit.parameters)
        raise ValueError(f"circuit has free parameters ({names}); call assign_parameters first.")

    noisy_keys = set() if noise_model is None else set(noise_model.noise_instructions)
    operations = list(_flatten(circuit, range(circuit.num_qubits), noisy_keys))
    # Scheduling pads every qubit of the chip with delays.
    active = {q for operation, wires in operations if operation.name != "delay" for q in wires}
    inputs, outputs = _ends(
        circuit, qubits, active or {q for _, wires in operations for q in wires}
    )
    simulated = sorted({*active, *inputs, *outputs})
    if not 0 < len(simulated) <= MAX_QUBITS:
        raise ValueError(
            f"circuit must act on 1 to {MAX_QUBITS} qubits, but acts on {len(simulated)}."
        )
    require_memory(96 * 16 ** len(simulated), f"The superoperator of {len(simulated)} qubits")

    operations = [(operation, wires) for operation, wires in operations if wires[0] in simulated]
    if noise_model is not None:
        _check_noise_acts(noise_model, operations)
    matrix = _aer_matrix(operations, simulated, noise_model)
    return TransferMatrix(_restrict(matrix, simulated, inputs, outputs), tuple(inputs))


def _flatten(
    circuit: QuantumCircuit, wires: Sequence[int], noisy_keys: set[str]
) -> Iterator[_Placed]:
    """Open nested instructions. An error on one as a whole follows those of its parts."""
    for instruction in circuit.data:
        operation = instruction.operation
        inner = tuple(wires[circuit.find_bit(qubit).index] for qubit in instruction.qubits)
        if isinstance(operation, ControlFlowOp):
            raise ValueError(
                f"circuit has control flow ({operation.name}), which Aer's superoperator method "
                "cannot follow. For if_test, use step_ptm(Reservoir(step), u)."
            )
        if operation.name == "barrier" or not inner:
            continue
        if _is_indivisible(operation):
            yield operation, inner
        elif operation.definition is None:
            raise ValueError(
                f"circuit has the instruction {operation.name!r}, which has no definition."
            )
        else:
            yield from _flatten(operation.definition, inner, noisy_keys)
            if (key := _noise_key(operation)) in noisy_keys:
                yield UnitaryGate(np.eye(2 ** len(inner)), label=key), inner


def _is_indivisible(operation: Operation) -> bool:
    is_native = operation.name in _AER_INSTRUCTIONS and not is_composite(operation)
    return is_native or is_measure(operation) or is_reset(operation) or is_indivisible(operation)


def _noise_key(operation: Operation) -> str:
    if isinstance(operation, PauliEvolutionGate) and str(operation.label).startswith("exp(-it"):
        return operation.name  # its automatic label is not the user's choice
    return lookup_name(operation)


def _ends(
    circuit: QuantumCircuit, qubits: Iterable[int] | None, active: set[int]
) -> tuple[list[int], list[int]]:
    """Where each of the matrix's qubits enters the circuit, and where it leaves."""
    everything = range(circuit.num_qubits)
    if qubits is not None:
        if not isinstance(qubits, Iterable):
            raise TypeError(f"qubits must be a list of indices, got {qubits!r}.")
        chosen = [as_count(qubit, "Each of qubits", minimum=0) for qubit in qubits]
        if not chosen or len(set(chosen)) < len(chosen) or max(chosen) not in everything:
            raise ValueError(
                f"qubits must be one or more distinct indices from 0 to {circuit.num_qubits - 1}, "
                f"got {chosen}."
            )
    elif circuit.layout is not None:
        return (
            circuit.layout.initial_index_layout(filter_ancillas=True),
            circuit.layout.final_index_layout(filter_ancillas=True),
        )
    else:
        chosen = list(everything) if circuit.num_qubits <= MAX_QUBITS else sorted(active)
    return chosen, chosen


def _check_noise_acts(noise_model: "NoiseModel", operations: list[_Placed]) -> None:
    from qiskit_reservoir.device.aer_noise import NoiseModelReader

    actions = [Applied(wires, op, ()) for op, wires in operations]
    NoiseModelReader(noise_model).require_effect(actions, (), "circuit")


def _aer_matrix(
    operations: list[_Placed], simulated: list[int], noise_model: "NoiseModel | None"
) -> np.ndarray:
    from qiskit_aer import AerSimulator
    from qiskit_aer.library import SaveSuperOp

    # Errors are looked up by the original indices; Aer then drops the unused qubits itself.
    circuit = QuantumCircuit(simulated[-1] + 1)
    for operation, wires in operations:
        for instruction in _for_aer(operation):
            circuit.append(instruction, wires)
    circuit.append(SaveSuperOp(len(simulated)), simulated)
    # Aer's default merges gates only on more qubits than a superoperator can have here.
    simulator = AerSimulator(
        method="superop", noise_model=noise_model, fusion_threshold=1, fusion_max_qubit=2
    )
    result = simulator.run(circuit, shots=1).result()
    if not result.success:
        raise ValueError(f"Aer could not run circuit: {result.status}")
    return _in_pauli_basis(result.data()["superop"].data, len(simulated))


def _in_pauli_basis(superoperator: np.ndarray, width: int) -> np.ndarray:
    """What Qiskit's ``PTM`` gives, a qubit at a time instead of by whole matrices."""
    # Each index is a column's bits and then a row's; bring each qubit's two together.
    paired = [axis for qubit in range(width) for axis in (qubit, width + qubit)]
    values = superoperator.reshape((2,) * 4 * width).transpose(
        *paired, *(2 * width + axis for axis in paired)
    )
    for change in [_TO_PAULI] * width + [_TO_PAULI.conj()] * width:
        values = values.reshape(4, -1).T @ change.T  # which also moves that qubit to the end
    return values.real.reshape(superoperator.shape) / 2**width


def _for_aer(operation: Operation) -> list[Instruction]:
    """Say the same in instructions that the superoperator method has, under the same noise key."""
    key = _noise_key(operation)
    if operation.name in _AER_INSTRUCTIONS:
        return [operation]
    if is_measure(operation):
        return [IGate(label=key), _RESET if is_reset(operation) else _DEPHASE]
    if is_reset(operation):
        return [_RESET, IGate(label=key)]
    if isinstance(operation, Initialize):
        identity = UnitaryGate(np.eye(2**operation.num_qubits), label=key)
        return [Kraus(SuperOp(operation)).to_instruction(), identity]
    if isinstance(operation, PauliEvolutionGate):
        return [UnitaryGate(_exact_evolution(operation), label=key)]
    return [UnitaryGate(Operator(operation), label=key)]


def _exact_evolution(gate: PauliEvolutionGate) -> np.ndarray:
    """The gate's own ``to_matrix`` goes through sparse matrices, which makes SciPy warn."""
    terms = gate.operator if isinstance(gate.operator, list) else [gate.operator]
    sums = (
        t if isinstance(t, SparsePauliOp) else SparsePauliOp.from_sparse_observable(t)
        for t in terms
    )
    return scipy.linalg.expm(-1j * float(gate.time) * sum(term.to_matrix() for term in sums))


def _restrict(
    matrix: np.ndarray, simulated: list[int], inputs: list[int], outputs: list[int]
) -> np.ndarray:
    """Reorder the qubits, start those that are no input in zero, and trace out the rest."""
    width = len(simulated)
    # Aer keeps the qubits in ascending order, and an array's last axis is the first qubit.
    row_axis = {qubit: width - 1 - place for place, qubit in enumerate(simulated)}
    column_axis = {qubit: width + axis for qubit, axis in row_axis.items()}
    trace, zero_state = np.array([1.0, 0, 0, 0]), np.array([1.0, 0, 0, 1])
    operands: list = [matrix.reshape((4,) * 2 * width), list(range(2 * width))]
    for qubit in simulated:
        if qubit not in outputs:
            operands += [trace, [row_axis[qubit]]]
        if qubit not in inputs:
            operands += [zero_state, [column_axis[qubit]]]
    kept = [row_axis[q] for q in reversed(outputs)] + [column_axis[q] for q in reversed(inputs)]
    return np.einsum(*operands, kept).reshape(4 ** len(outputs), -1)

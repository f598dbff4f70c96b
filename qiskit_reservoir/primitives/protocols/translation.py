"""Write circuits in the instructions that a sampler takes, exactly."""

import math
from functools import partial
from typing import Any

from qiskit.circuit import Gate, Instruction, QuantumCircuit
from qiskit.circuit.library import HamiltonianGate, PauliEvolutionGate, UnitaryGate
from qiskit.quantum_info import SparseObservable, SparsePauliOp
from qiskit.transpiler import Target, generate_preset_pass_manager

from ...circuits.flatten import synthesised
from ...circuits.kinds import is_composite
from ...device.synthesis import rewritten, synthesise


def for_simulator(circuit: QuantumCircuit, target: Target, argument: str) -> QuantumCircuit:
    """``circuit`` with what a simulator lacks written out. Transpiling would Trotterise."""
    return rewritten(circuit, partial(_append_supported, target, argument))


def _append_supported(
    target: Target, argument: str, result: QuantumCircuit, op: Any, qubits: Any, clbits: Any
) -> None:
    if not is_composite(op) and (op.name in target or op.name == "barrier"):
        result.append(op, qubits, clbits, copy=False)
        return
    if isinstance(op, PauliEvolutionGate | HamiltonianGate):
        definition = QuantumCircuit(len(qubits))
        if op.is_parameterized() or "unitary" not in target:
            definition.append(op, definition.qubits)
            definition = synthesise(definition, argument)
        else:
            definition.append(UnitaryGate(_matrix(op), label=op.label), definition.qubits)
    else:
        definition = op.definition if isinstance(op, Instruction) else synthesised(op)
    if definition is None:
        kind = "gate" if isinstance(op, Gate) else "instruction"
        raise ValueError(f"{argument} has the {kind} '{op.name}', which the sampler cannot run.")
    result.compose(for_simulator(definition, target, argument), qubits, clbits, inplace=True)


def _matrix(op: PauliEvolutionGate | HamiltonianGate) -> Any:
    if isinstance(op, PauliEvolutionGate):  # whose own matrix is slow, and makes SciPy warn
        terms = op.operator if isinstance(op.operator, list) else [op.operator]
        sparse = (
            SparsePauliOp.from_sparse_observable(t) if isinstance(t, SparseObservable) else t
            for t in terms
        )
        op = HamiltonianGate(sum(term.to_matrix() for term in sparse), float(op.time))
    return op.to_matrix()


def rotation_to_z(letter: str, is_placed: bool, target: Target | None) -> QuantumCircuit:
    """The one-qubit gates after which measuring Z measures ``letter``."""
    circuit = QuantumCircuit(1)
    if letter == "Z":
        return circuit
    if not is_placed:
        if letter == "Y":
            circuit.sdg(0)
        circuit.h(0)
        return circuit
    if letter == "X":
        circuit.rz(math.pi / 2, 0)
    circuit.sx(0)
    if target is None or ("rz" in target and "sx" in target):
        return circuit
    return translated(circuit, target)


def one_qubit_gates(target: Target | None) -> tuple[str, ...]:
    """The gates in which to prepare and rotate qubits; by default IBM's."""
    if target is None or all(name in target for name in ("rz", "sx", "x")):
        return "rz", "sx", "x"
    return tuple(op.name for op in target.operations if isinstance(op, Gate) and op.num_qubits == 1)


def translated(circuit: QuantumCircuit, target: Target | None) -> QuantumCircuit:
    """A circuit of one-qubit gates and measurements, in the gates of ``target``."""
    return generate_preset_pass_manager(0, basis_gates=list(one_qubit_gates(target))).run(circuit)

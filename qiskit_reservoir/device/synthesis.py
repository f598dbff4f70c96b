"""Rewrite a step, exactly, in one- and two-qubit gates that a transpiler cannot get wrong."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from qiskit.circuit import ControlFlowOp, Instruction, ParameterExpression, QuantumCircuit
from qiskit.circuit.library import (
    HamiltonianGate,
    PauliEvolutionGate,
    UnitaryGate,
    get_standard_gate_name_mapping,
)
from qiskit.quantum_info import Operator, SparsePauliOp

from ..circuits.actions import Action, Evolution, Unitary, expand
from ..circuits.flatten import flatten, synthesised, terms_commute
from ..circuits.kinds import is_composite, is_measure, is_reset

#: The widest matrix to synthesise; six qubits already take about 1,800 two-qubit gates.
MAX_DENSE_QUBITS = 6
_STANDARD = {gate.base_class for gate in get_standard_gate_name_mapping().values()}

Rule = Callable[[QuantumCircuit, Any, Sequence[Any], Sequence[Any]], None]


def rewritten(circuit: QuantumCircuit, rule: Rule) -> QuantumCircuit:
    """A copy where ``rule(result, op, qubits, clbits)`` adds each instruction, in blocks too."""
    result = circuit.copy_empty_like()
    for instruction in circuit.data:
        op = instruction.operation
        if isinstance(op, ControlFlowOp):
            op = op.replace_blocks([rewritten(block, rule) for block in op.blocks])
            result.append(op, instruction.qubits, instruction.clbits, copy=False)
        else:
            rule(result, op, instruction.qubits, instruction.clbits)
    return result


def synthesise(circuit: QuantumCircuit, argument: str) -> QuantumCircuit:
    """The circuit with no evolution gate, which would be Trotterised, and no wide gate."""
    return rewritten(circuit, partial(_append_exactly, argument))


def _append_exactly(
    argument: str, result: QuantumCircuit, op: Any, qubits: Sequence[Any], clbits: Sequence[Any]
) -> None:
    if is_composite(op):
        result.compose(synthesise(op.definition, argument), qubits, clbits, inplace=True)
        return
    if op.name in ("kraus", "quantum_channel"):
        raise ValueError(
            f"{argument} has a Kraus channel, which no device can run. Remove it, or build it "
            "from gates on an ancilla and a reset."
        )
    is_standard = isinstance(op, Instruction) and op.base_class in _STANDARD
    if (
        is_measure(op)
        or is_reset(op)
        or op.name in ("barrier", "delay")
        or ((is_standard or op.name == "unitary") and len(qubits) <= 2)
    ):
        result.append(op, qubits, clbits, copy=False)
        return
    if isinstance(op, PauliEvolutionGate | HamiltonianGate):
        alone = QuantumCircuit(len(qubits))
        alone.append(op, alone.qubits, copy=False)
        definition = QuantumCircuit(len(qubits))
        for action in expand(flatten(alone, argument)):
            _append_action(definition, action, argument)
    elif isinstance(op, Instruction):
        if op.name == "unitary":
            _require_narrow(len(qubits), argument)
        definition = op.definition
    else:
        definition = synthesised(op)
    result.compose(synthesise(definition, argument), qubits, clbits, inplace=True, copy=False)


def _append_action(circuit: QuantumCircuit, action: Action, argument: str) -> None:
    if isinstance(action, Unitary):
        circuit.append(action.gate, action.qubits)
    elif isinstance(action, Evolution):
        _require_narrow(len(action.qubits), argument)
        h, time, qubits = action.hamiltonian, action.time, action.qubits
        operator = (
            h
            if isinstance(h, SparsePauliOp)
            else SparsePauliOp.from_operator(Operator(h), atol=0, rtol=0)
        )
        if terms_commute(operator):
            circuit.compose(_commuting(operator, time), qubits, inplace=True)
            return
        levels, vectors = np.linalg.eigh(operator.to_matrix())
        if not isinstance(time, ParameterExpression):
            circuit.append(
                UnitaryGate(vectors * np.exp(-1j * time * levels) @ vectors.conj().T), qubits
            )
            return
        # In its eigenbasis the Hamiltonian is a sum of Z strings, which commute.
        diagonal = SparsePauliOp.from_operator(Operator(np.diag(levels)), atol=1e-15, rtol=0)
        circuit.append(UnitaryGate(vectors.conj().T), qubits)
        circuit.compose(_commuting(diagonal, time), qubits, inplace=True)
        circuit.append(UnitaryGate(vectors), qubits)


def _commuting(operator: SparsePauliOp, time: Any) -> QuantumCircuit:
    """One Trotter step, which is exact here."""
    return PauliEvolutionGate(SparsePauliOp(operator.paulis, operator.coeffs.real), time).definition


def _require_narrow(width: int, argument: str) -> None:
    if width > MAX_DENSE_QUBITS:
        raise ValueError(
            f"{argument} has a dense unitary on {width} qubits. Its exact circuit would take "
            f"about {4**width // 2} two-qubit gates, and on_backend never approximates. Use "
            f"local gates, or at most {MAX_DENSE_QUBITS} qubits."
        )

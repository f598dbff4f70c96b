"""Copies of circuits that share nothing with the original."""

from collections.abc import Iterator
from itertools import filterfalse
from typing import Any

import numpy as np
from qiskit.circuit import CircuitInstruction, ControlFlowOp, Instruction, QuantumCircuit
from qiskit.circuit.library import PauliEvolutionGate
from qiskit.quantum_info import SparsePauliOp

from .kinds import is_composite, is_probe

# By the identity of each original, which is held too, so that no identity is used twice.
_Copies = dict[int, tuple[Any, Any]]


def detached_copy(circuit: QuantumCircuit) -> QuantumCircuit:
    """A copy with its own matrices and operators; Qiskit's copies share those.

    Gates that had one operator between them still do, so that it is analysed once.
    """
    copy = circuit.copy()
    copies: _Copies = {}
    for instruction in _not_standard(copy):
        if not instruction.is_control_flow():
            _detach(instruction.operation, copies)
    if not copy.has_control_flow_op():
        return copy
    rebuilt = copy.copy_empty_like()
    for instruction in copy.data:
        op = instruction.operation
        if isinstance(op, ControlFlowOp):
            op = op.replace_blocks([detached_copy(block) for block in op.blocks])
        rebuilt.append(op, instruction.qubits, instruction.clbits, copy=False)
    return rebuilt


def with_probes_exposed(circuit: QuantumCircuit) -> QuantumCircuit:
    """The circuit with each nested instruction that holds a probe written out."""
    if not any(_hides_probe(i.operation) for i in _not_standard(circuit)):
        return circuit
    result = circuit.copy_empty_like()
    for instruction in circuit.data:
        if _hides_probe(instruction.operation):
            inner = with_probes_exposed(instruction.operation.definition)
            result.compose(inner, instruction.qubits, instruction.clbits, inplace=True)
        else:
            result.append(instruction)
    return result


def _not_standard(circuit: QuantumCircuit) -> Iterator[CircuitInstruction]:
    return filterfalse(CircuitInstruction.is_standard_gate, circuit.data)


def _hides_probe(op: Instruction) -> bool:
    return is_composite(op) and any(
        is_probe(inner) or _hides_probe(inner.operation) for inner in op.definition.data
    )


def _copied_once(operator: Any, copies: _Copies) -> Any:
    if id(operator) not in copies:
        copies[id(operator)] = operator, _copied(operator)
    return copies[id(operator)][1]


def _copied(operator: Any) -> Any:
    if isinstance(operator, list):
        return list(map(_copied, operator))
    # The constructor copies the arrays in a third of the time that the generic deep copy takes.
    return SparsePauliOp(operator) if type(operator) is SparsePauliOp else operator.copy()


def _detach(op: Instruction, copies: _Copies) -> None:
    if isinstance(op, PauliEvolutionGate):
        op.operator = _copied_once(op.operator, copies)
    elif is_composite(op):
        op.definition = detached_copy(op.definition)
    elif isinstance(op, Instruction):
        for position, param in enumerate(op.params):
            if isinstance(param, np.ndarray):
                op.params[position] = _copied_once(param, copies)

"""Append one circuit to another.

``QuantumCircuit.compose`` corrupts the conditions of nested ``if_test`` blocks when it moves
clbits, and turns a tested register into an alias that devices do not accept.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from qiskit.circuit import Clbit, IfElseOp, QuantumCircuit, Qubit
from qiskit.circuit.classical import expr

from .conditions import truth_table


def append_circuit(
    target: QuantumCircuit, source: QuantumCircuit, qubits: Sequence[Qubit], clbits: Sequence[Clbit]
) -> None:
    """Append ``source`` on these bits of ``target``. The two then share operations."""
    if not source.has_control_flow_op():
        target.compose(source, qubits, clbits, inplace=True, copy=False)
        return
    target.global_phase += source.global_phase
    moved = dict(zip([*source.qubits, *source.clbits], [*qubits, *clbits], strict=True))
    for instruction in source.data:
        op = instruction.operation
        on, written = [moved[q] for q in instruction.qubits], [moved[c] for c in instruction.clbits]
        if not isinstance(op, IfElseOp):
            target.append(op, on, written, copy=False)
            continue
        bits, truth = truth_table(op.condition, "step")
        tested = [moved[bit] for bit in bits]
        condition = _condition(tested, truth)
        if isinstance(condition, bool):
            for block in op.blocks[:1] if condition else op.blocks[1:]:
                append_circuit(target, block, on, written)
            continue
        every_clbit = list(dict.fromkeys([*written, *tested]))
        bodies = [QuantumCircuit(on, every_clbit) for _ in op.blocks]
        for body, block in zip(bodies, op.blocks, strict=True):
            append_circuit(body, block, on, written)
        if len(tested) == 1:
            condition = tested[0], bool(truth[1])
        target.append(IfElseOp(condition, *bodies, label=op.label), on, every_clbit, copy=False)


def _condition(clbits: Sequence[Clbit], truth: np.ndarray) -> Any:
    """A constant, or an expression on single clbits, with this truth table."""
    if truth.all() or not truth.any():
        return bool(truth[0])
    *others, last = clbits
    low, high = np.split(truth, 2)
    if np.array_equal(low, high):
        return _condition(others, low)
    if low.any() and high.any() and np.array_equal(low, ~high):
        return expr.bit_xor(last, _condition(others, low))
    options = []
    for literal, half in ((expr.logic_not(last), low), (expr.lift(last), high)):
        if half.any():
            options.append(
                literal if half.all() else expr.logic_and(literal, _condition(others, half))
            )
    return options[0] if len(options) == 1 else expr.logic_or(*options)

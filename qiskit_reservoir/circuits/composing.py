"""Append one circuit to another.

``QuantumCircuit.compose`` corrupts the conditions of nested ``if_test`` blocks when it moves
clbits, and turns a tested register into an alias that devices do not accept.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from qiskit.circuit import CircuitInstruction, Clbit, IfElseOp, QuantumCircuit, Qubit
from qiskit.circuit.classical import expr

from .conditions import truth_table


def append_circuit(
    target: QuantumCircuit, source: QuantumCircuit, qubits: Sequence[Qubit], clbits: Sequence[Clbit]
) -> None:
    """Append ``source`` on these bits of ``target``, outside any ``with`` block of its builder.

    The two then share operations.
    """
    if not source.has_control_flow_op():
        target.compose(source, qubits, clbits, inplace=True, copy=False)
        return
    target.global_phase += source.global_phase
    moved = dict(zip([*source.qubits, *source.clbits], [*qubits, *clbits], strict=True))
    for instruction in source.data:
        on = [moved[qubit] for qubit in instruction.qubits]
        written = [moved[clbit] for clbit in instruction.clbits]
        if not (instruction.is_control_flow() and isinstance(instruction.operation, IfElseOp)):
            target._append(instruction.replace(qubits=on, clbits=written))
            continue
        op = instruction.operation
        bits, truth = truth_table(op.condition, "step")
        if truth.all() or not truth.any():
            for block in op.blocks[:1] if truth[0] else op.blocks[1:]:
                append_circuit(target, block, on, written)
        else:
            target._append(moved_branch(op, on, written, [moved[bit] for bit in bits], truth))


def moved_branch(
    op: IfElseOp,
    qubits: Sequence[Qubit],
    clbits: Sequence[Clbit],
    tested: Sequence[Clbit],
    truth: np.ndarray,
) -> CircuitInstruction:
    """The bodies of ``op`` on these bits, under the condition with this truth table."""
    every_clbit = list(dict.fromkeys([*clbits, *tested]))
    bodies = [QuantumCircuit(list(qubits), every_clbit) for _ in op.blocks]
    for body, block in zip(bodies, op.blocks, strict=True):
        append_circuit(body, block, qubits, clbits)
    moved = IfElseOp(condition_on(tested, truth), *bodies, label=op.label)
    return CircuitInstruction(moved, qubits, every_clbit)


def condition_on(clbits: Sequence[Clbit], truth: np.ndarray) -> Any:
    """A condition on single clbits with this truth table, which must not be constant."""
    return (clbits[0], bool(truth[1])) if len(clbits) == 1 else _expression(clbits, truth)


def _expression(clbits: Sequence[Clbit], truth: np.ndarray) -> Any:
    *others, last = clbits
    low, high = np.split(truth, 2)
    if np.array_equal(low, high):
        return _expression(others, low)
    if low.any() and high.any() and np.array_equal(low, ~high):
        return expr.bit_xor(last, _expression(others, low))
    options = []
    for literal, half in ((expr.logic_not(last), low), (expr.lift(last), high)):
        if half.any():
            options.append(
                literal if half.all() else expr.logic_and(literal, _expression(others, half))
            )
    return options[0] if len(options) == 1 else expr.logic_or(*options)

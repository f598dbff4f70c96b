"""The truth table of an ``if_test`` condition."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from qiskit.circuit import ClassicalRegister, Clbit
from qiskit.circuit.classical import expr, types

MAX_CONDITION_BITS = 10

_BINARY: dict[str, Callable[[Any, Any], Any]] = {
    "BIT_AND": operator.and_,
    "BIT_OR": operator.or_,
    "BIT_XOR": operator.xor,
    "LOGIC_AND": operator.and_,
    "LOGIC_OR": operator.or_,
    "EQUAL": operator.eq,
    "NOT_EQUAL": operator.ne,
    "LESS": operator.lt,
    "LESS_EQUAL": operator.le,
    "GREATER": operator.gt,
    "GREATER_EQUAL": operator.ge,
    "SHIFT_LEFT": operator.lshift,
    "SHIFT_RIGHT": operator.rshift,
}


def truth_table(condition: Any, argument: str) -> tuple[list[Clbit], np.ndarray]:
    """The clbits that ``condition`` reads, and its value for each of their assignments."""
    if not isinstance(condition, expr.Expr):
        target, value = condition
        wanted = bool(value) if isinstance(target, Clbit) else int(value)
        if isinstance(target, ClassicalRegister) and wanted >> len(target):
            return [], np.array([False])
        condition = expr.equal(target, wanted)
    clbits = list(dict.fromkeys(_clbits(condition, argument)))
    if len(clbits) > MAX_CONDITION_BITS:
        raise ValueError(
            f"{argument} has an if_test on {len(clbits)} clbits; the limit is {MAX_CONDITION_BITS}."
        )
    rows = np.arange(1 << len(clbits))
    values = {clbit: rows >> position & 1 for position, clbit in enumerate(clbits)}
    return clbits, np.broadcast_to(_evaluate(condition, values), rows.shape).astype(bool)


def _indexed_clbit(node: Any) -> Clbit | None:
    """The clbit that ``node`` stands for, if it is one alone."""
    if isinstance(node, expr.Var) and isinstance(node.var, Clbit):
        return node.var
    if isinstance(node, expr.Index) and isinstance(node.index, expr.Value):
        register = getattr(node.target, "var", None)
        return register[node.index.value] if isinstance(register, ClassicalRegister) else None
    return None


def _clbits(node: Any, argument: str) -> list[Clbit]:
    if (clbit := _indexed_clbit(node)) is not None:
        return [clbit]
    if isinstance(node.type, types.Bool | types.Uint):
        if isinstance(node, expr.Value):
            return []
        if isinstance(node, expr.Var) and isinstance(node.var, ClassicalRegister):
            return list(node.var)
        if isinstance(node, expr.Cast) or (isinstance(node, expr.Unary) and "NOT" in node.op.name):
            return _clbits(node.operand, argument)
        if isinstance(node, expr.Binary) and node.op.name in _BINARY:
            return _clbits(node.left, argument) + _clbits(node.right, argument)
    raise ValueError(
        f"{argument} has an unsupported if_test condition, {node}: use clbits, registers, "
        "constants, comparisons, shifts, and logical or bitwise operators."
    )


def _evaluate(node: Any, values: dict[Clbit, np.ndarray]) -> Any:
    if (clbit := _indexed_clbit(node)) is not None:
        return values[clbit]
    if isinstance(node, expr.Value):
        return int(node.value)
    if isinstance(node, expr.Var):
        return sum(values[clbit] << position for position, clbit in enumerate(node.var))
    is_bool = isinstance(node.type, types.Bool)
    if isinstance(node, expr.Binary):
        result = _BINARY[node.op.name](_evaluate(node.left, values), _evaluate(node.right, values))
    elif isinstance(node, expr.Unary):
        result = ~_evaluate(node.operand, values)
    else:
        result = _evaluate(node.operand, values)
        result = result != 0 if is_bool else result
    return np.asarray(result).astype(np.int64) & (
        (1 << (1 if is_bool else min(node.type.width, 62))) - 1
    )

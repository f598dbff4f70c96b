"""Evaluate functions of the input on many rows at once."""

from collections.abc import Sequence
from functools import lru_cache, reduce

import numpy as np

from ..polynomial import Expression, Monomial, Wave
from .jit import inlined, kernel

#: An argument may leave its function's domain by this much, as round-off.
DOMAIN_TOLERANCE = 1e-12

_NAMES = "input constant add multiply power sin cos tan asin acos atan exp log abs sign complement"
_CODES = {name: code for code, name in enumerate(_NAMES.split())}
(_INPUT, _CONSTANT, _ADD, _MULTIPLY, _POWER, _SIN, _COS, _TAN) = range(8)
(_ASIN, _ACOS, _ATAN, _EXP, _LOG, _ABS, _SIGN, _COMPLEMENT) = range(8, 16)
_ROWS_AT_ONCE = 128


@lru_cache(maxsize=1024)
def monomial_expression(monomial: Monomial) -> Expression:
    """A product of waves as an expression."""
    factors = [_wave_expression(wave) for wave in monomial]
    return reduce(lambda a, b: ("multiply", a, b), factors) if factors else ("constant", 1.0)


def _wave_expression(wave: Wave) -> Expression:
    angle, frequency, is_sine = wave
    if frequency != 1:
        angle = ("multiply", ("constant", frequency), angle)
    elif angle[0] in ("acos", "asin"):
        # The usual encoding; trigonometry would cost more than a small reservoir's whole step.
        return angle[1] if is_sine == (angle[0] == "asin") else ("complement", angle[1])
    return ("sin" if is_sine else "cos", angle)


class Formulas:
    """Expressions compiled together, so that each shared part is computed once."""

    def __init__(self, expressions: Sequence[Expression]) -> None:
        self.expressions = tuple(expressions)
        known: dict[Expression, int] = {}
        nodes: list[tuple[int, int, int]] = []
        constants: list[float] = []

        def visit(expression: Expression) -> int:
            if (index := known.get(expression)) is None:
                name, *operands = expression
                if name == "constant":
                    constants.append(operands[0])
                    operands = [len(constants) - 1]
                elif name != "input":
                    operands = [visit(operand) for operand in operands]
                index = known[expression] = len(nodes)
                nodes.append((_CODES[name], operands[0], operands[-1]))
            return index

        results = np.array([visit(e) for e in expressions], dtype=np.int64)
        #: The nodes, their constants, and the node of each expression.
        self.arrays = (
            np.array(nodes, dtype=np.int64).reshape(-1, 3),
            np.array(constants, dtype=float),
            results,
        )

    def __len__(self) -> int:
        return len(self.arrays[2])

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        """The values, ``(rows, expressions)``; NaN outside a function's domain."""
        table = np.empty((len(inputs), len(self)))
        _evaluate(*self.arrays, inputs, table)
        return table


@lru_cache(maxsize=64)
def shared_formulas(expressions: tuple[Expression, ...]) -> Formulas:
    """`Formulas`, compiled once for all the steps that differ only in their matrices."""
    return Formulas(expressions)


@kernel
def _evaluate(
    nodes: np.ndarray,
    constants: np.ndarray,
    results: np.ndarray,
    inputs: np.ndarray,
    table: np.ndarray,
) -> None:
    values = np.empty((len(nodes), min(len(inputs), _ROWS_AT_ONCE)))
    for first in range(0, len(inputs), _ROWS_AT_ONCE):
        count = min(_ROWS_AT_ONCE, len(inputs) - first)
        evaluate_rows(nodes, constants, inputs, first, count, values)
        for row in range(count):
            for column in range(len(results)):
                table[first + row, column] = values[results[column], row]


@inlined
def evaluate_rows(
    nodes: np.ndarray,
    constants: np.ndarray,
    inputs: np.ndarray,
    first: int,
    count: int,
    values: np.ndarray,
) -> None:
    """Fill ``values[node, :count]`` for the rows of ``inputs`` from ``first`` on."""
    for node in range(len(nodes)):
        code, a, b = nodes[node, 0], nodes[node, 1], nodes[node, 2]
        if code == _INPUT:
            for row in range(count):
                values[node, row] = inputs[first + row, a]
        elif code == _CONSTANT:
            for row in range(count):
                values[node, row] = constants[a]
        elif code == _MULTIPLY:
            for row in range(count):
                values[node, row] = values[a, row] * values[b, row]
        elif code == _COMPLEMENT:
            for row in range(count):
                values[node, row] = np.sqrt(max(0.0, (1 - values[a, row]) * (1 + values[a, row])))
        else:
            for row in range(count):
                values[node, row] = _apply(code, values[a, row], values[b, row])


@inlined
def _apply(code: int, a: float, b: float) -> float:
    if code == _SIN:
        return np.sin(a)
    if code == _COS:
        return np.cos(a)
    if code == _ADD:
        return a + b
    if code in (_ASIN, _ACOS):
        if 1 < abs(a) <= 1 + DOMAIN_TOLERANCE:
            a = np.sign(a)
        return np.arcsin(a) if code == _ASIN else np.arccos(a)
    if code == _POWER:
        if -DOMAIN_TOLERANCE <= a < 0 and b != np.floor(b):
            a = 0.0
        return a**b
    if code == _TAN:
        return np.tan(a)
    if code == _ATAN:
        return np.arctan(a)
    if code == _EXP:
        return np.exp(a)
    if code == _LOG:
        return np.log(a)
    return abs(a) if code == _ABS else np.sign(a)

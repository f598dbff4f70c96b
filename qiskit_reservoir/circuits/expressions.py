"""Turn Qiskit's parameter expressions into the engine's, which evaluate on whole arrays."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from qiskit.circuit import Parameter, ParameterExpression

from ..engine.polynomial import Expression
from .actions import Action, Evolution, walk

_OPERATIONS = {
    "Add": "add",
    "Mul": "multiply",
    "Pow": "power",
    "Abs": "abs",
    **{name: name for name in ("sin", "cos", "tan", "asin", "acos", "atan", "exp", "log", "sign")},
}
_NUMBER = r"-?\d+(?:\.\d+)?(?:e[-+]?\d+)?"
_USUAL = re.compile(
    rf"(?:(?P<add>{_NUMBER}) \+ )?(?:\(?(?P<multiply>{_NUMBER})\)?\*)?"
    r"(?:#|(?P<arc>acos|asin)\(#\))"
)


@dataclass(frozen=True)
class _Hashable:
    """Qiskit fails to hash an expression that has parameters but a constant negative value."""

    text: str
    value: ParameterExpression = field(hash=False)


def varies(value: Any) -> bool:
    """Whether a gate's parameter has free parameters of its own."""
    return isinstance(value, ParameterExpression) and bool(value.parameters)


def angles_of(
    actions: Iterable[Action], channels: Sequence[Parameter]
) -> dict[Evolution, Expression]:
    """The time of each evolution that depends on ``channels``."""
    channel_of = {parameter.name: index for index, parameter in enumerate(channels)}
    return {
        action: to_expression(action.time, channel_of)
        for action in walk(actions)
        if isinstance(action, Evolution) and isinstance(action.time, ParameterExpression)
    }


def to_expression(value: ParameterExpression, channel_of: Mapping[str, int]) -> Expression:
    """``value`` as a function of the channels, which ``channel_of`` numbers by name."""
    if isinstance(value, Parameter):
        return ("input", channel_of[value.name])
    text, channels = str(value), frozenset((p.name, channel_of[p.name]) for p in value.parameters)
    return _usual_encoding(text, channels) or _convert(_Hashable(text, value), channels)


def _usual_encoding(text: str, channels: frozenset[tuple[str, int]]) -> Expression | None:
    """A scaled and shifted input or arc, read without SymPy, which takes longer than most runs."""
    name, channel = min(channels, default=("", 0))
    if len(channels) != 1 or text.count(name) != 1:
        return None
    if not (match := _USUAL.fullmatch(text.replace(name, "#"))):
        return None
    result: Expression = (match["arc"], ("input", channel)) if match["arc"] else ("input", channel)
    for operation in ("multiply", "add"):
        if match[operation]:
            result = (operation, ("constant", float(match[operation])), result)
    return result


@lru_cache(maxsize=1024)
def _convert(source: _Hashable, channels: frozenset[tuple[str, int]]) -> Expression:
    value, channel_of = source.value, dict(channels)

    def convert(node: Any) -> Expression:
        name = type(node).__name__
        if node.is_Symbol:
            return ("input", channel_of[node.name])
        if node.is_Number:
            return ("constant", float(node))
        operands = [convert(argument) for argument in _operands(node)]
        if name == "conjugate":
            return operands[0]
        if name not in _OPERATIONS:
            raise ValueError(f"step has the parameter expression {value}, which is not real.")
        if len(operands) == 1:
            return (_OPERATIONS[name], operands[0])
        return _pairwise(_OPERATIONS[name], operands)

    import sympy

    # Left to simplify, SymPy would take the inputs for complex numbers and spell out their parts.
    with sympy.evaluate(False):
        tree = value.sympify()
    return convert(tree)


def _operands(node: Any) -> Iterator[Any]:
    """A node's arguments, with nested sums, or nested products, written out."""
    pending = list(reversed(node.args))
    while pending:
        argument = pending.pop()
        if (node.is_Add and argument.is_Add) or (node.is_Mul and argument.is_Mul):
            pending += reversed(argument.args)
        else:
            yield argument


def _pairwise(operation: str, operands: Sequence[Expression]) -> Expression:
    """A balanced tree, so that a sum of hundreds of channels is not hundreds of levels deep."""
    if len(operands) == 1:
        return operands[0]
    half = len(operands) // 2
    return (operation, _pairwise(operation, operands[:half]), _pairwise(operation, operands[half:]))

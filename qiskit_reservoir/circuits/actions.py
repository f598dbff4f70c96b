"""The few kinds of action that every supported circuit reduces to."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from qiskit.circuit import Instruction, Operation, ParameterExpression
from qiskit.quantum_info import SparsePauliOp

Qubits = tuple[int, ...]


@dataclass(frozen=True, eq=False, slots=True)
class Unitary:
    """A gate with a constant matrix."""

    qubits: Qubits
    gate: Operation


@dataclass(frozen=True, eq=False, slots=True)
class Evolution:
    """The unitary ``exp(-1j * time * hamiltonian)``."""

    qubits: Qubits
    hamiltonian: SparsePauliOp | np.ndarray
    time: float | ParameterExpression


@dataclass(frozen=True, eq=False, slots=True)
class KrausMap:
    """A channel with ``operators`` of shape ``(count, d, d)``."""

    qubits: Qubits
    operators: np.ndarray


@dataclass(frozen=True, eq=False, slots=True)
class ResetQubit:
    """A reset of one qubit."""

    qubits: Qubits


@dataclass(frozen=True, eq=False, slots=True)
class Measurement:
    """A Z measurement of one qubit; ``confusion`` is indexed ``[true, reported]``."""

    qubits: Qubits
    clbit: int
    confusion: np.ndarray | None = None


@dataclass(frozen=True, eq=False, slots=True)
class Transfer:
    """A constant channel, such as noise, as a Pauli transfer matrix in Qiskit's order."""

    qubits: Qubits
    ptm: np.ndarray


@dataclass(frozen=True, eq=False, slots=True)
class Applied:
    """One instruction of the circuit, and its ``parts``. Noise attaches to these."""

    qubits: Qubits
    instruction: Instruction
    parts: tuple["Action", ...]


@dataclass(frozen=True, eq=False, slots=True)
class ProbeMark:
    """A ``barrier(label="probe")``."""


@dataclass(frozen=True, eq=False, slots=True)
class Branch:
    """An ``if_test``; ``truth`` is indexed by the values of ``clbits``, the first the lowest."""

    clbits: tuple[int, ...]
    truth: np.ndarray
    when_true: tuple["Action", ...]
    when_false: tuple["Action", ...]


Action = (
    Unitary
    | Evolution
    | KrausMap
    | ResetQubit
    | Measurement
    | Transfer
    | ProbeMark
    | Branch
    | Applied
)


def walk(actions: Iterable[Action]) -> Iterator[Action]:
    """Every action, with those inside instructions and branches."""
    for action in actions:
        yield action
        if isinstance(action, Branch):
            yield from walk(action.when_true + action.when_false)
        elif isinstance(action, Applied):
            yield from walk(action.parts)


def expand(
    actions: Iterable[Action], dress: Callable[[Applied, list[Action]], list[Action]] | None = None
) -> list[Action]:
    """Replace each `Applied` by its expanded parts, or by what ``dress`` makes of them."""
    result: list[Action] = []
    for action in actions:
        if isinstance(action, Applied):
            parts = expand(action.parts, dress)
            result += dress(action, parts) if dress else parts
        elif isinstance(action, Branch):
            bodies = (tuple(expand(body, dress)) for body in (action.when_true, action.when_false))
            result.append(Branch(action.clbits, action.truth, *bodies))
        else:
            result.append(action)
    return result


def count_writes(actions: Iterable[Action]) -> Counter[int]:
    """The most times that one pass through ``actions`` can write each clbit."""
    counts: Counter[int] = Counter()
    for action in expand(actions):
        if isinstance(action, Measurement):
            counts[action.clbit] += 1
        elif isinstance(action, Branch):
            counts.update(count_writes(action.when_true) | count_writes(action.when_false))
    return counts

"""The few kinds of action that every supported circuit reduces to."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from qiskit.circuit import Instruction, Operation, ParameterExpression
from qiskit.quantum_info import SparsePauliOp

Qubits = tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Unitary:
    """A gate with a constant matrix."""

    qubits: Qubits
    gate: Operation


@dataclass(frozen=True, eq=False)
class Evolution:
    """The unitary ``exp(-1j * time * hamiltonian)``."""

    qubits: Qubits
    hamiltonian: SparsePauliOp | np.ndarray
    time: float | ParameterExpression


@dataclass(frozen=True, eq=False)
class KrausMap:
    """A channel with ``operators`` of shape ``(count, d, d)``."""

    qubits: Qubits
    operators: np.ndarray


@dataclass(frozen=True, eq=False)
class ResetQubit:
    """A reset of one qubit."""

    qubits: Qubits


@dataclass(frozen=True, eq=False)
class Measurement:
    """A Z measurement of one qubit by the instruction called ``name``."""

    qubits: Qubits
    clbit: int
    name: str


@dataclass(frozen=True, eq=False)
class NoiseSite:
    """Where the error of an instruction would act."""

    qubits: Qubits
    instruction: Instruction


@dataclass(frozen=True, eq=False)
class ProbeMark:
    """A ``barrier(label="probe")``."""


@dataclass(frozen=True, eq=False)
class Branch:
    """An ``if_test``; ``truth`` is indexed by the values of ``clbits``, the first the lowest."""

    clbits: tuple[int, ...]
    truth: np.ndarray
    when_true: tuple["Action", ...]
    when_false: tuple["Action", ...]


Action = Unitary | Evolution | KrausMap | ResetQubit | Measurement | NoiseSite | ProbeMark | Branch


def walk(actions: Iterable[Action]) -> Iterator[Action]:
    """Every action, with those inside branches."""
    for action in actions:
        yield action
        if isinstance(action, Branch):
            yield from walk(action.when_true + action.when_false)


def count_writes(actions: Iterable[Action]) -> dict[int, int]:
    """The most times that one pass can write each clbit."""
    counts: dict[int, int] = {}
    for action in actions:
        if isinstance(action, Measurement):
            counts[action.clbit] = counts.get(action.clbit, 0) + 1
        elif isinstance(action, Branch):
            one, other = count_writes(action.when_true), count_writes(action.when_false)
            for clbit in one.keys() | other.keys():
                counts[clbit] = counts.get(clbit, 0) + max(one.get(clbit, 0), other.get(clbit, 0))
    return counts

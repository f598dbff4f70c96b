"""What one component was found to forget. Shared by the dense and the matrix-free method."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from .components import Component
from .source import Source

#: Variation of a feature up to this fraction of its scale is round-off.
FEATURE_ROUND_OFF = 1e-12
#: A feature cannot be called constant while this much of a transient may be left.
FEATURE_UNKNOWN = 1e-8
#: The chance that a random difference hides a lasting one.
FALSE_POSITIVE = 1e-6
_UNMOVED = 2e-14


@dataclass(frozen=True, eq=False)
class Finding:
    """Whether a component forgets, and where it settles.

    Attributes:
        state_forgets: Whether its whole state does, or ``None`` if undecided.
        forgets: The same for its contribution to each of its features.
        settled: A carried state whose transient has died away.
        uncertainty: For each feature, a bound on the transient that is left, relative to its scale.
        persistent: Orthonormal columns of differences that are never forgotten. With their images
            under later steps they span all such differences. ``None`` if unknown.
    """

    state_forgets: bool | None
    forgets: tuple[bool | None, ...]
    settled: np.ndarray
    uncertainty: np.ndarray
    persistent: np.ndarray | None = None


def all_of(answers: Iterable[bool | None]) -> bool | None:
    """``False`` if any answer is, else ``None`` if any is undecided, else ``True``."""
    seen = set(answers)
    return False if False in seen else None if None in seen else True


def decide(yes: np.ndarray, no: np.ndarray) -> tuple[bool | None, ...]:
    """``True`` where ``yes``, ``False`` where ``no``, and ``None`` where neither."""
    return tuple(True if y else False if n else None for y, n in zip(yes, no, strict=True))


def unmoved_state(component: Component, source: Source) -> np.ndarray | None:
    """The maximally mixed or the ground state, if no input moves it."""
    mixed = np.eye(1, component.size)
    if not component.is_quantum:
        return None if component.part.matrices(np.ones((1, 1)))[0][0, 1, 0] else mixed[0]
    ground = component.product_states(np.tile([1.0, 1, 0, 0], (1, len(component.wires), 1)))
    rows = source.explore(np.random.default_rng(0), component.affordable_steps(1e5, 4, 64), 1)
    for state in (mixed, ground):
        if all(np.abs(component.part.run(state, row)[0] - state).max() < _UNMOVED for row in rows):
            return np.asarray(state[0])
    return None

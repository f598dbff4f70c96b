"""Each part of a reservoir as deviations from its stationary mean."""

from dataclasses import dataclass

import numpy as np

from ....simulation.linear import LinearPart
from ...echo.components import Component
from ...echo.finding import all_of
from ...echo.krylov import find_contraction
from ...echo.source import Source
from ...echo.verdict import examine
from ...moments import Expansion, second_moment
from .solver import DIRECT_UNKNOWNS, eliminate, stationary_mean

# A memory this long cannot be told from an endless one in double precision.
_LONGEST_MEMORY = 1e10
_ADVICE = "echo_state says more."


class NoStationaryStateError(ValueError):
    """The features have no stationary distribution that is the same for every initial state."""


@dataclass(frozen=True)
class CentredPart:
    """A part with ``x' = M x + g`` and ``features = means + R x + h``, where ``E[x] = 0``.

    Each array is a stack of the expansion's terms.

    Attributes:
        expansion: The part, and the functions that the terms go with.
        rows: The features that the part adds to.
        means: What it adds to their means.
        steps: ``M``, with shape ``(terms, size, size)``.
        drives: ``g``, with shape ``(terms, size)``.
        readers: ``R``, with shape ``(terms, rows, size)``.
        direct: ``h``, with shape ``(terms, rows)``.
    """

    expansion: Expansion
    rows: np.ndarray
    means: np.ndarray
    steps: np.ndarray
    drives: np.ndarray
    readers: np.ndarray
    direct: np.ndarray


def centre(expansion: Expansion, weights: np.ndarray, source: Source) -> CentredPart:
    """Centre a part whose reads enter the features with ``weights``.

    Raises:
        NoStationaryStateError: Unless all that the features see of the part is forgotten.
    """
    part = expansion.part
    rows = np.flatnonzero(weights.any(axis=1))
    weights = weights[rows]
    reads = weights @ expansion.reads
    steps, influx = expansion.steps[:, 1:, 1:], expansion.steps[:, 1:, 0]
    readers = reads[:, :, 1:]
    if (part.size - 1) ** 2 > DIRECT_UNKNOWNS:
        _require_forgetting(Component(part, rows, weights, np.abs(weights).sum(axis=1)), source)
        mean = stationary_mean(steps[0], influx[0])
    else:
        if not _contracts(steps):
            seen = _visible_subspace(steps, readers)
            steps, influx, readers = seen @ steps @ seen.T, influx @ seen.T, readers @ seen.T
            if not _contracts(steps):
                raise _no_stationary_state(part)
        mean = eliminate(steps[0], influx[0])
    drives, direct = influx + steps @ mean, reads[:, :, 0] + readers @ mean
    means = direct[0].copy()
    drives[0] = direct[0] = 0
    return CentredPart(expansion, rows, means, steps, drives, readers, direct)


def _contracts(steps: np.ndarray) -> bool:
    """Whether the mean square decays: only then is its sum over all time positive definite."""
    try:
        sizes = np.linalg.eigvalsh(eliminate(second_moment(steps, steps), np.eye(steps.shape[1])))
    except np.linalg.LinAlgError:
        return False
    return not len(sizes) or bool(sizes[0] > 0.5 and sizes[-1] < _LONGEST_MEMORY)


def _visible_subspace(steps: np.ndarray, readers: np.ndarray) -> np.ndarray:
    """Orthonormal rows that span what the features see, at once or any number of steps later."""
    size = steps.shape[1]
    # The rows keep their lengths on the way, since normalising would blow up round-off.
    first = factor = np.linalg.qr(readers.reshape(-1, size), mode="r")
    for _ in range(4 * size):
        factor = np.linalg.qr(np.vstack([first, *(factor @ steps)]), mode="r")
    _, lengths, directions = np.linalg.svd(factor, full_matrices=False)
    return directions[lengths > 1e-11]


def _require_forgetting(component: Component, source: Source) -> None:
    """Refuse a part that is too large for `_contracts`, unless `echo_state` would pass it."""
    if find_contraction(component, source):
        return
    if (forgets := all_of(examine(component, source).forgets)) is False:
        raise _no_stationary_state(component.part)
    if forgets is None:
        raise NoStationaryStateError(
            "reservoir has no stationary state, or forgets too slowly to tell: features on qubits "
            f"{list(component.part.qubits)} still show the initial state. {_ADVICE}"
        )


def _no_stationary_state(part: LinearPart) -> NoStationaryStateError:
    cause = (
        f"features on qubits {list(part.qubits)} do not forget the initial state, "
        f"or take over {_LONGEST_MEMORY:.0e} steps, which round-off hides"
        if part.qubits
        else "the variance of its state grows without end"
    )
    return NoStationaryStateError(
        f"reservoir has no stationary state, and so no capacity: {cause}. {_ADVICE}"
    )

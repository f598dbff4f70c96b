"""The sufficient conditions of Theorem III.4, checked over the input range."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from .components import Component
from .dense import NO_LOSS, SURE_LOSS
from .finding import all_of
from .grids import Grid
from .source import Source
from .worst_case import SEARCHED_SIZE

_WHOLE_QUBITS = 6
_REFINED_PAIRS = 8
# Inputs count as different from this fraction of their range.
_APART = 5e-3
_WORDS = {True: "yes", False: "no", None: "undecided"}


@dataclass(frozen=True)
class TheoremConditions:
    r"""Three conditions that together give the nonstationary ESP of the whole state.

    They are sufficient, not necessary. Each is ``None`` if undecided.

    Attributes:
        invertible: Whether :math:`G(u) = I - M(u)` has an inverse for every input.
        injective: Whether different inputs have different fixed points :math:`G(u)^{-1} b(u)`.
        contracts: Whether the product of the steps vanishes for every series (Eq. 19).
    """

    invertible: bool | None
    injective: bool | None
    contracts: bool | None

    @property
    def satisfied(self) -> bool | None:
        """Whether all three hold."""
        return all_of([self.invertible, self.injective, self.contracts])

    def __str__(self) -> str:
        return (
            f"Conditions of Theorem III.4 satisfied: {_WORDS[self.satisfied]}\n"
            f"  I - M(u) is invertible         {_WORDS[self.invertible]}\n"
            f"  the fixed point is injective   {_WORDS[self.injective]}\n"
            f"  every input series contracts   {_WORDS[self.contracts]}"
        )


def theorem_conditions(
    components: Sequence[Component], source: Source, bounds: tuple[float, float]
) -> TheoremConditions:
    """Check the conditions, given ``bounds`` on the joint spectral radius."""
    source = source.over_range()
    contracts = True if bounds[1] < 1 - SURE_LOSS else False if bounds[0] > 1 - NO_LOSS else None
    invertible = contracts or all_of(_invertible(component, source) for component in components)
    injective = _injective(components, source) if invertible else invertible
    return TheoremConditions(invertible, injective, contracts)


def _invertible(component: Component, source: Source) -> bool | None:
    if component.size == 1:
        return True
    if component.size > SEARCHED_SIZE:
        return None

    def nearness(rows: np.ndarray) -> np.ndarray:
        decay = np.eye(component.size - 1) - component.linear_parts(rows)
        return -np.linalg.svd(decay, compute_uv=False)[:, -1]

    grid = Grid(source, component.part.channels)
    margin = -grid.maximum(nearness)
    return False if margin < 1e-10 else True if margin > 1e-8 and grid.covers else None


def _injective(components: Sequence[Component], source: Source) -> bool | None:
    channels = tuple(range(source.reservoir.num_channels))
    if {channel for c in components for channel in c.part.channels} != set(channels):
        return False
    grid = Grid(source, channels)
    if not channels or not grid.covers:
        return None
    if any(c.size > SEARCHED_SIZE or len(c.part.qubits) > _WHOLE_QUBITS for c in components):
        return None

    def fixed_points(angles: np.ndarray) -> np.ndarray:
        rows = grid.rows(angles)
        return np.hstack([_fixed_points(component, rows) for component in components])

    return _separates(fixed_points, grid.angles)


def _fixed_points(component: Component, rows: np.ndarray) -> np.ndarray:
    steps = component.part.matrices(rows)[0]
    if not component.is_quantum:
        # In units of the influx, whose size changes nothing.
        return np.sign(steps[:, 1:, 0]) / (1 - steps[:, 1:, 1])
    carried = np.linalg.solve(np.eye(component.size - 1) - steps[:, 1:, 1:], steps[:, 1:, :1])
    vectors = np.hstack([np.ones((len(rows), 1)), carried[..., 0]])
    return component.whole_states(vectors, rows).values[:, 1:]


def _separates(function: Callable[[np.ndarray], np.ndarray], angles: np.ndarray) -> bool | None:
    """Look for two inputs with one image: among the grid's pairs, then near the closest ones."""
    from scipy.optimize import least_squares
    from scipy.spatial.distance import pdist

    points = function(angles)
    scale = np.abs(points).max()
    if np.ptp(points, axis=0).max() <= 1e-10 * scale or scale < 1e-13:
        return False
    gaps = pdist(np.sin(angles / 2) ** 2)
    slopes = np.where(gaps > 4 * _APART, pdist(points) / (scale * gaps), np.inf)
    if slopes.min() < 1e-10:
        return False

    def slope(pair: np.ndarray) -> np.ndarray:
        ends = pair.reshape(2, -1)
        gap = np.linalg.norm(np.subtract(*np.sin(ends / 2) ** 2))
        # The last entry keeps the two inputs apart.
        change = np.subtract(*function(ends)) / (scale * max(gap, _APART))
        return np.append(change, 1e3 * max(_APART - gap, 0))

    pairs = np.column_stack(np.triu_indices(len(angles), 1))
    least = slopes.min()
    for _ in range(_REFINED_PAIRS):
        pair = angles[pairs[slopes.argmin()]]
        found = least_squares(slope, pair.ravel(), xtol=1e-14, ftol=1e-10, gtol=1e-15, max_nfev=40)
        least = min(least, np.linalg.norm(found.fun))
        near = [np.abs(angles - end).max(axis=1) < 0.2 for end in pair]
        slopes[near[0][pairs[:, 0]] & near[1][pairs[:, 1]]] = np.inf
    return False if least < 1e-9 else True if least > 1e-7 else None

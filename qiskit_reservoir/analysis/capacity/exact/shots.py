"""How many shots a reservoir needs: its eigentasks, and its capacity against shots."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from ....circuits.inputs import as_real_array
from ....scalars import as_count, as_real
from ...frozen import FrozenArrays, read_only
from ..result import Capacity
from ..targets import MaxDelay
from .api import capacity_from, checked_delays

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from ....simulation.linear import AnyReservoir


@dataclass(frozen=True, eq=False, repr=False)
class Eigentasks(FrozenArrays):
    r"""Combinations of the features whose signals, and whose shot noise, are uncorrelated.

    They solve :math:`V r = \beta^2 C r`, where :math:`C` is the covariance of the exact features
    and :math:`V` the mean covariance of one shot (Hu et al., arXiv:2307.16083). The features are
    centred, so the constant is not among the eigentasks.

    Attributes:
        noise_to_signal: Each eigentask's :math:`\beta^2`, ascending: the shots at which its
            signal equals its noise. Shape ``(rank,)``.
        coefficients: Shape ``(rank, features)``. Each row gives a signal of variance 1.
    """

    noise_to_signal: np.ndarray
    coefficients: np.ndarray

    def __post_init__(self) -> None:
        for name in ("noise_to_signal", "coefficients"):
            object.__setattr__(self, name, read_only(np.array(getattr(self, name), dtype=float)))

    @property
    def rank(self) -> int:
        """The number of eigentasks, which is the total capacity without shot noise."""
        return len(self.noise_to_signal)

    def capacity(self, shots: ArrayLike) -> Any:
        r"""The capacity over all degrees and delays, :math:`\sum 1 / (1 + \beta^2 / S)`."""
        counts = as_real_array(shots, "shots")
        if not (counts > 0).all():
            raise ValueError(f"shots must be positive, got {shots!r}.")
        return (1 / (1 + self.noise_to_signal / counts[..., None])).sum(axis=-1)

    def shots_for(self, capacity: float) -> int:
        """The fewest shots per row, probe and basis that give this total ``capacity``."""
        if not 0 < as_real(capacity, "capacity") < self.rank:
            raise ValueError(
                f"capacity must be above 0 and below the rank, {self.rank}, got {capacity!r}."
            )
        low, high = 0, 1
        while self.capacity(float(high)) < capacity:
            low, high = high, 2 * high
        while high - low > 1:
            middle = (low + high) // 2
            if self.capacity(float(middle)) < capacity:
                low = middle
            else:
                high = middle
        return high

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the total capacity against shots."""
        from qiskit_reservoir.visualization import plot_capacity_against_shots

        shots = np.geomspace(1, 100 * self.noise_to_signal.max(initial=100), 100)
        return plot_capacity_against_shots(shots, self.capacity(shots), limit=self.rank, ax=ax)

    def __repr__(self) -> str:
        if not self.rank:
            return "Eigentasks: none, since no feature responds to the input"
        ratios = ", ".join(f"{ratio:.3g}" for ratio in self.noise_to_signal[:8])
        lines = [
            f"Eigentasks: {self.rank}",
            f"  noise to signal: {ratios}{', ...' * (self.rank > 8)}",
        ]
        for share in (0.5, 0.9, 0.99):
            lines.append(
                f"  {share:.0%} of the capacity: {self.shots_for(share * self.rank):,} shots"
            )
        return "\n".join(lines)


def eigentasks(reservoir: AnyReservoir, *, distribution: Any = None) -> Eigentasks:
    """The eigentasks of a reservoir's features, measured in its own ``bases``.

    Args:
        reservoir: As for `exact_capacity`.
        distribution: As for `exact_capacity`.
    """
    from .stationary import stationary_moments  # loads Numba

    moments = stationary_moments(reservoir, distribution, with_noise=True)
    # Whitening signal plus noise lets a feature with no signal cancel another's noise.
    whitener = moments.whitener(shots=1)
    shares, directions = np.linalg.eigh(whitener @ moments.signal @ whitener.T)
    rank = len(moments.whitener())
    shares, directions = shares[::-1][:rank].clip(1e-24, 1), directions.T[::-1][:rank]
    coefficients = directions @ whitener / np.sqrt(shares)[:, None] / moments.units
    return Eigentasks(1 / shares - 1, coefficients)


@dataclass(frozen=True, eq=False, repr=False)
class ShotCurve:
    """Exact capacities at several numbers of shots.

    Attributes:
        capacities: The result at each number of shots.
        limit: The result without shot noise.
    """

    capacities: tuple[Capacity, ...]
    limit: Capacity

    @property
    def shots(self) -> np.ndarray:
        """The numbers of shots."""
        return np.array([capacity.shots for capacity in self.capacities])

    @property
    def totals(self) -> np.ndarray:
        """The capacity at each, summed over the degrees and delays that were asked for."""
        return np.array([capacity.total for capacity in self.capacities])

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the totals against shots."""
        from qiskit_reservoir.visualization import plot_capacity_against_shots

        return plot_capacity_against_shots(self.shots, self.totals, limit=self.limit.total, ax=ax)

    def __repr__(self) -> str:
        lines = [f"  {c.shots:>13,} shots: {c.total:.6f}" for c in self.capacities]
        return "\n".join([f"Capacity against shots (limit {self.limit.total:.6f})", *lines])


def capacity_against_shots(
    reservoir: AnyReservoir,
    shots: Iterable[int] = (10, 100, 1000, 10_000, 100_000, 1_000_000),
    *,
    max_degree: int = 1,
    max_delay: MaxDelay = None,
    distribution: Any = None,
) -> ShotCurve:
    """`exact_capacity` at each number of ``shots``, with the stationary state solved once."""
    from .stationary import stationary_moments  # loads Numba

    delays = checked_delays(max_degree, max_delay)
    if not isinstance(shots, Iterable):
        raise TypeError(f"shots must be a list of integers, got {shots!r}.")
    counts = [as_count(count, f"shots[{k}]") for k, count in enumerate(shots)]
    if not counts:
        raise ValueError("shots must hold at least one number.")
    moments = stationary_moments(reservoir, distribution, degree=len(delays), with_noise=True)
    capacities = tuple(capacity_from(moments, delays, count) for count in counts)
    return ShotCurve(capacities, capacity_from(moments, delays, None))

"""The entry point, and the checks of its arguments."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ....scalars import as_count
from ..result import Capacity
from ..targets import MaxDelay, parse_delays
from .profiles import MAX_DELAY, capacity_profiles

if TYPE_CHECKING:
    from ....simulation.linear import AnyReservoir
    from .stationary import Stationary


def exact_capacity(
    reservoir: AnyReservoir,
    *,
    max_degree: int = 1,
    max_delay: MaxDelay = None,
    shots: int | None = None,
    distribution: Any = None,
) -> Capacity:
    """The memory and information processing capacity of a reservoir under independent inputs.

    The result is what `estimate_capacity` tends to on an endless series from `simulate`.

    Args:
        reservoir: Qubits that interact may carry at most 4096 numbers from step to step: six
            qubits, not counting those that each step resets.
        max_degree: The highest degree of the targets. Degree 1 gives the memory capacity.
        max_delay: The longest delay, inclusive: one number, one per degree, or ``None`` for all.
            Those beyond 16,384 may then be summed in the result's ``tails``, and not listed.
        shots: The shots per row, probe and basis, as for `simulate`. ``None`` gives the limit of
            many.
        distribution: A frozen SciPy distribution, continuous or discrete, or one per channel.
            The default is uniform on the reservoir's ``input_range``.

    Returns:
        The capacity by degree and delay. Its rank is that of the features without shot noise:
        the combinations whose variance is above round-off and above 1e-12 of the largest.

    Raises:
        ValueError: If the features have no stationary state, or the reservoir is too large.
        ArithmeticError: If a large reservoir forgets too slowly for the solution to converge.
    """
    from .stationary import stationary_moments  # loads Numba

    delays = checked_delays(max_degree, max_delay)
    if shots is not None:
        shots = as_count(shots, "shots")
    moments = stationary_moments(
        reservoir, distribution, degree=len(delays), with_noise=shots is not None
    )
    return capacity_from(moments, delays, shots)


def checked_delays(max_degree: int, max_delay: MaxDelay) -> tuple[int | None, ...]:
    """`parse_delays`, within the limits of the exact method."""
    delays = parse_delays(max_degree, max_delay)
    if any(delay is not None and delay > MAX_DELAY for delay in delays):
        raise ValueError(f"max_delay must be at most {MAX_DELAY:,}, or None, got {max_delay}.")
    return delays


def capacity_from(
    moments: Stationary, delays: tuple[int | None, ...], shots: int | None
) -> Capacity:
    """The capacity of features with these moments."""
    whitener = moments.whitener()
    rank = len(whitener)
    if shots is not None and rank:
        whitener = moments.whitener(shots)
    profiles, tails = zip(*capacity_profiles(moments.parts, whitener, delays), strict=True)
    return Capacity(profiles, rank, shots=shots, tails=tails if any(tails) else None)

"""How far back the features remember: the delays that ``max_delay=None`` stands for."""

from bisect import bisect_right
from collections.abc import Callable, Sequence

import numpy as np
from scipy import special

from qiskit_reservoir.analysis.capacity.estimate.basis import Basis
from qiskit_reservoir.analysis.capacity.estimate.jackknife import Jackknife, Sums

MAX_TARGETS = 500_000
# Each degree is searched this far, even across delays that hold nothing.
_EXPLORED_TARGETS = 1000
# And up to this far, where a lower degree is still strong there.
_FOLLOWED_TARGETS = 30_000
_NEGLIGIBLE = 1e-3
_FALSE_PEAKS = 1e-3
_MARGIN = 4
# The standard errors by which a stretch must stand out when those before it did not.
_SURE = 4


def count_delays(
    limits: Sequence[int | None], basis: Basis, length: int, fit: Callable[[int], Jackknife]
) -> list[int]:
    """Return the number of delays to count for each degree.

    Args:
        limits: Each degree's longest delay, or ``None`` to find it.
        basis: The targets.
        length: The length of the series.
        fit: Gives the regression on the rows that have a given number of delays behind them.
    """
    counts, strong = [], 0
    for degree, limit in enumerate(limits, 1):
        if limit is not None:
            counts.append(limit + 1)
            continue
        most = _affordable(basis, degree, MAX_TARGETS, length // 2)
        span = max(
            _affordable(basis, degree, _EXPLORED_TARGETS, length // 4),
            _affordable(basis, degree, _FOLLOWED_TARGETS, min(strong + _MARGIN, most)),
        )
        while True:
            jackknife = fit(span)
            sums = jackknife.by_delay(degree, span)
            peaks = _peaks(sums, jackknife)
            needed = _needed(sums, peaks)
            if needed <= span or span >= most:
                break
            span = min(max(needed, span + span // 4), most)
        if needed > span and _matters(sums.joined(span - max(span // 8, 1))):
            cause = "half the series" if most >= length // 2 else f"{MAX_TARGETS:,} targets"
            raise ValueError(
                f"The capacity of degree {degree} is not yet negligible at delay {span - 1}, and "
                f"the search ends at {cause}. Set max_delay to count only up to a chosen delay."
            )
        counts.append(min(needed, span))
        if peaks.size:
            strong = max(strong, int(np.flatnonzero(sums.values >= sums.values.max() / 2)[-1]) + 1)
    return counts


def _affordable(basis: Basis, degree: int, targets: int, most: int) -> int:
    """The most delays, from 1 to ``most``, that have no more than this many targets."""
    return max(bisect_right(range(1, most + 1), targets, key=lambda n: basis.count(degree, n)), 1)


def _peaks(sums: Sums, jackknife: Jackknife) -> np.ndarray:
    """The delays whose capacity stands out from chance on its own."""
    freedom = np.maximum(sums.counts * jackknife.rank, 1)
    chance = special.chdtri(freedom, _FALSE_PEAKS / len(freedom)) - freedom
    floor = np.maximum(chance / (jackknife.rows - jackknife.rank), _NEGLIGIBLE / 100)
    return np.flatnonzero(sums.values > np.maximum(floor, 2 * sums.errors))


def _needed(sums: Sums, peaks: np.ndarray) -> int:
    """Go past the last peak, then on for as long as the newest stretch holds capacity."""
    start = int(peaks.max(initial=-1)) + 1
    while True:
        stop = start + start // 3 + _MARGIN
        if stop > len(sums.values):
            return stop
        if not _matters(sums.joined(start, stop)):
            # Memory can be spread too thinly for a short stretch to show it.
            ends = [stop + (len(sums.values) - stop) // 2**k for k in range(4)]
            held = [end for end in ends if _matters(sums.joined(stop, end), _SURE)]
            if not held:
                return stop
            stop = held[-1]
        start = stop


def _matters(stretch: Sums, errors: float = 2) -> bool:
    return bool(stretch.values[0] > max(errors * stretch.errors[0], _NEGLIGIBLE))

"""Capacity from a recording."""

from functools import cache, lru_cache, reduce
from operator import add
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from qiskit_reservoir.analysis.capacity.estimate.basis import Basis
from qiskit_reservoir.analysis.capacity.estimate.horizon import MAX_TARGETS, count_delays
from qiskit_reservoir.analysis.capacity.estimate.independence import require_independent
from qiskit_reservoir.analysis.capacity.estimate.jackknife import Jackknife, require_rows
from qiskit_reservoir.analysis.capacity.estimate.recording import Recording
from qiskit_reservoir.analysis.capacity.result import Capacity
from qiskit_reservoir.analysis.capacity.targets import MaxDelay, parse_delays
from qiskit_reservoir.scalars import as_count

# Finding the loaded libraries takes longer than a small estimate.
_thread_pools = cache(ThreadpoolController)


def estimate_capacity(
    inputs: Any,
    features: Any,
    *,
    max_degree: int = 1,
    max_delay: MaxDelay = None,
    washout: int | None = None,
    seed: int | np.random.Generator | None = None,
    check_inputs: bool = True,
) -> Capacity:
    """Estimate memory and information processing capacity from recorded inputs and features.

    The features can come from any system. The inputs can have any distribution, discrete ones
    included, but must be independent in time and between channels. The targets are products of
    polynomials that are orthonormal over the recorded inputs.

    Finite-sample bias is removed and nothing is thresholded or clipped, so a capacity of zero
    comes out within its standard error of zero, on either side.

    Args:
        inputs: Shape ``(T,)``, ``(T, channels)`` or ``(batch, T, channels)``, a pandas object, or
            a list of series.
        features: Shape ``(T,)``, ``(T, F)`` or ``(batch, T, F)``, a pandas object, or a list of
            series. Row ``t``, by position, holds the features after input ``t``. Their scale,
            offset and redundancy do not matter, but round-off is no feature: a combination that
            varies by under 1e-11 of the features' size, or a feature below 1e-14 that is as far
            below the largest one or has only a few significant bits.
        max_degree: The highest degree, at most 100. Degree 1 is the memory capacity.
        max_delay: The longest delay, inclusive: one number, or one per degree. ``None`` goes on
            until the rest is below 0.001 or cannot be told from chance.
        washout: The rows to drop from the start of each series. The default is a tenth of the
            series, and up to four tenths if the features have visibly not settled. Rows with
            fewer than ``max_delay`` inputs before them are always dropped.
        seed: Has no effect: the estimate draws no random numbers.
        check_inputs: Whether to test the inputs for independence. Turn it off only for inputs
            that you drew independently yourself.

    Returns:
        The capacities, with standard errors.

    Raises:
        ValueError: If the inputs are not independent, the rows are too few for the features and
            degrees, or one degree has more than 500,000 targets.
    """
    limits = parse_delays(max_degree, max_delay)
    recording = Recording.parse(inputs, features)
    washout = None if washout is None else as_count(washout, "washout", minimum=0)
    # The products are small enough to stay in the cache, and threads only slow those down.
    with _thread_pools().limit(limits=1, user_api="blas"):
        result = _estimate(recording, limits, washout, check_inputs)
    if max_degree > 1 and result.total_error > max(result.rank, 1):
        raise ValueError(
            f"The rows do not determine the capacity up to max_degree={max_degree}: its error, "
            f"{result.total_error:.3g}, exceeds the rank, {result.rank}. They are too few, or a "
            "few extreme inputs dominate. Lower max_degree or max_delay, or record more."
        )
    # Independent inputs cannot do this, so it catches dependence of any form that matters much.
    if check_inputs and result.total > 1.05 * result.rank + 6 * result.total_error:
        raise ValueError(
            f"inputs must be independent and identically distributed, but the capacities sum to "
            f"{result.total:.3g}, more than features of rank {result.rank} can hold."
        )
    return result


def _estimate(
    recording: Recording, limits: tuple[int | None, ...], washout: int | None, check_inputs: bool
) -> Capacity:
    start = recording.settling_time() if washout is None else washout
    longest = max(limit or 0 for limit in limits)
    require_rows(len(recording.rows_from(max(start, longest))))
    basis = Basis(recording.inputs, recording.rows_from(start), len(limits))
    for degree, limit in enumerate(limits, 1):
        if (count := basis.count(degree, (limit or 0) + 1)) > MAX_TARGETS:
            raise ValueError(
                f"Degree {degree} has {count:,} targets up to delay {limit or 0}, and the limit is "
                f"{MAX_TARGETS:,}. Lower max_degree, or give a shorter max_delay for this degree."
            )
    if check_inputs:
        require_independent(recording.inputs[recording.rows_from(start)])

    @lru_cache(maxsize=1)
    def fit_from(step: int) -> Jackknife:
        return Jackknife(recording.features, basis, recording.rows_from(step))

    counts = count_delays(limits, basis, recording.length, lambda n: fit_from(max(start, n - 1)))
    jackknife = fit_from(max(start, max(counts) - 1))
    profiles = [jackknife.by_delay(degree, count) for degree, count in enumerate(counts, 1)]
    degrees = [profile.joined() for profile in profiles]
    return Capacity(
        tuple(profile.values for profile in profiles),
        jackknife.rank,
        rows=jackknife.rows,
        profile_errors=tuple(profile.errors for profile in profiles),
        degree_errors=tuple(degree.errors[0] for degree in degrees),
        total_error=float(reduce(add, degrees).errors[0]),
    )

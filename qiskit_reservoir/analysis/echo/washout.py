"""The steps after which the features no longer show the initial state."""

import math
from collections.abc import Callable

import numpy as np

from .components import Component
from .probing import PROBING_CYCLES
from .propagation import gaussian_vectors, propagate
from .source import Source
from .subspaces import readable_projector

_BLOCK_DOUBLES = 2**20


def washout_steps(
    component: Component,
    source: Source,
    tolerances: np.ndarray,
    state_radius: Callable[[], float],
) -> int | None:
    """The first row from which no two initial states differ by more than ``tolerances``.

    A feature's difference is at most the length of its row in the product of the steps, times the
    states' distance. Gaussian probes measure that length's root mean square over the inputs.

    Args:
        component: A system whose features forget.
        source: The inputs.
        tolerances: One for each of its features, relative to their scales.
        state_radius: Gives its mean-square radius, for decays too slow to follow to the end.
    """
    if not component.is_quantum:
        radius = state_radius()
        return (
            max(math.ceil(2 * math.log(tolerances[0]) / math.log(radius)) - 1, 0) if radius else 0
        )
    # The first step also sees what is never carried, such as the coherence of a measured qubit.
    extra = int(not set(component.part.dynamics.needed) <= set(component.part.bits))
    rng = np.random.default_rng(0)
    probes = component.affordable_steps(3e5, 1, 64)
    cycles = PROBING_CYCLES if probes < 64 else PROBING_CYCLES / 10
    budget = component.affordable_steps(cycles / probes, 400, 200_000)
    projector = readable_projector(component, source) if tolerances.min() < 1e-9 else None
    vectors = gaussian_vectors(rng, probes, component.size)
    longest = max(8, _BLOCK_DOUBLES // (probes * len(component.part.columns)))
    log_length, excess, last = math.log(component.diameter), np.empty(0), 0
    while len(excess) < 1.25 * last + 2 * len(component.part.qubits) + 4:
        if len(excess) >= budget:
            return last + extra if last < 0.9 * len(excess) else _extrapolate(excess, state_radius)
        inputs = source.draw(rng, probes, min(max(8, len(excess) // 4), longest))
        run = propagate(component, vectors, inputs, projector)
        with np.errstate(divide="ignore"):
            logs = 0.5 * np.log(np.square(component.relative(run.reads)).mean(axis=0))
        worst = (logs - np.log(tolerances)).max(axis=1) + run.logs + log_length
        excess = np.append(excess, worst)
        vectors, log_length = run.final, log_length + run.log_length
        last = int(np.flatnonzero(excess > 0).max(initial=-1)) + 1
    return last + extra


def _extrapolate(excess: np.ndarray, state_radius: Callable[[], float]) -> int | None:
    """Continue the logarithm of the difference over the tolerance down to zero."""
    quarter = len(excess) // 4
    earlier, later = excess[-2 * quarter : -quarter], excess[-quarter:]
    radius = state_radius()
    if radius < 1:
        rate = math.log(radius) / 2
    elif (drop := later.mean() - earlier.mean()) < -0.1:
        rate = drop / quarter
    else:
        return None
    remaining = (later - rate * np.arange(-quarter, 0)).max()
    return len(excess) + max(math.ceil(remaining / -rate), 0)

"""The steps after which the features no longer show the initial state.

A feature's difference is at most the length of its row in the product of the steps, times the
distance between the states. What is followed here is that length's root mean square over inputs.
"""

import math
from collections.abc import Callable, Iterator

import numpy as np

from ..nilpotent import ERASED
from .components import Component
from .probing import PROBING_CYCLES
from .propagation import gaussian_vectors, propagate
from .rates import moment_terms, radius_of_terms
from .source import Source
from .subspaces import readable_projector

_EXACT_SIZE = 64
_EXACT_STEPS = 1024
_BLOCK_DOUBLES = 2**20


def washout_steps(
    component: Component,
    source: Source,
    tolerances: np.ndarray,
    state_radius: Callable[[], float],
) -> int | None:
    """The first row from which no two initial states differ by more than ``tolerances``.

    Args:
        component: A system whose features forget.
        source: The inputs.
        tolerances: One for each of its features, relative to their scales.
        state_radius: Gives its mean-square radius, for decays too slow to follow to the end.
    """
    qubits = len(component.part.qubits)
    # The first step also sees what is never carried, such as the coherence of a measured qubit.
    extra = int(qubits > 0 and not set(component.part.dynamics.needed) <= set(component.part.bits))
    if component.size == 1:
        return extra
    projector = readable_projector(component, source)
    expansion = moment_terms(component, source) if component.size <= _EXACT_SIZE else None
    if expansion is None:
        probes = component.affordable_steps(1e6, 1, 256)
        budget = component.affordable_steps(PROBING_CYCLES / 10 / probes, 400, 100_000)
        blocks = _sampled_lengths(component, source, probes, projector)
    else:
        keep = np.eye(component.size - 1) if projector is None else projector[1:, 1:]
        steps = keep @ expansion.steps[:, 1:, 1:] @ keep
        reads = component.relative(expansion.reads[:, :, 1:].swapaxes(1, 2)).swapaxes(1, 2)
        budget, blocks = _EXACT_STEPS, _exact_lengths(steps, reads @ keep)

    # The logarithm of the worst feature's difference over its tolerance.
    excess, last = np.empty(0), 0
    while len(excess) < min(1.25 * last + 2 * qubits + 4, budget):
        logs = next(blocks) + math.log(component.diameter) - np.log(tolerances)
        excess = np.append(excess, logs.max(axis=1))
        last = int(np.flatnonzero(excess > 0).max(initial=-1)) + 1
    if last < 0.9 * len(excess):
        return last + extra
    radius = None if expansion is None else radius_of_terms(steps)
    return _extrapolate(excess, state_radius() if radius is None else radius)


def _exact_lengths(steps: np.ndarray, reads: np.ndarray) -> Iterator[np.ndarray]:
    """Blocks of the rows' log lengths, from ``K -> E[M K M.T]`` and ``K = I``."""
    covariance, log_scale = np.eye(steps.shape[1]), 0.0
    while True:
        squares, scales = np.zeros((8, reads.shape[1])), np.zeros((8, 1))
        for t in range(8):
            squares[t], scales[t] = (reads @ covariance * reads).sum(axis=(0, 2)), log_scale
            covariance = (steps @ covariance @ steps.swapaxes(1, 2)).sum(axis=0)
            if (trace := covariance.trace()) < ERASED**2:
                covariance, trace = np.zeros_like(covariance), 1.0
            covariance, log_scale = covariance / trace, log_scale + math.log(trace)
        with np.errstate(divide="ignore"):
            logs = 0.5 * (np.log(squares.clip(0)) + scales)
        yield logs


def _sampled_lengths(
    component: Component, source: Source, probes: int, projector: np.ndarray | None
) -> Iterator[np.ndarray]:
    """The same from Gaussian vectors, each with inputs of its own."""
    rng = np.random.default_rng(0)
    vectors, log_length, done = gaussian_vectors(rng, probes, component.size), 0.0, 0
    longest = max(8, _BLOCK_DOUBLES // (probes * len(component.part.columns)))
    while True:
        inputs = source.draw(rng, probes, min(max(8, done // 4), longest))
        run = propagate(component, vectors, inputs, projector)
        with np.errstate(divide="ignore"):
            logs = 0.5 * np.log(np.square(component.relative(run.reads)).mean(axis=0))
        yield logs + run.logs[:, None] + log_length
        vectors, log_length, done = run.final, log_length + run.log_length, done + len(logs)


def _extrapolate(excess: np.ndarray, radius: float) -> int | None:
    """Continue ``excess`` down to zero, at the mean-square ``radius`` or else at its own slope."""
    quarter = len(excess) // 4
    earlier, later = excess[-2 * quarter : -quarter], excess[-quarter:]
    if math.isnan(radius):
        return None
    if radius < 1:
        rate = math.log(radius) / 2
    elif (drop := later.mean() - earlier.mean()) < -0.1:
        rate = drop / quarter
    else:
        return None
    remaining = (later - rate * np.arange(-quarter, 0)).max()
    return len(excess) + max(math.ceil(remaining / -rate), 0)

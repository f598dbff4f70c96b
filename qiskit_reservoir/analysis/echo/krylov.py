"""Show forgetting by Arnoldi iteration, without waiting for the slowest modes to die away.

Let ``P`` be the product of the steps along one series. If the state does not forget, ``P`` has a
left eigenvector ``y`` with an eigenvalue ``z`` on the unit circle (see `dense`). For any polynomial
``p``, then, ``|p(P) g| >= |p(z)| |y . g|``, and for a standard normal ``g`` the last factor is
hardly ever tiny. So a ``p`` that is large all round the circle, yet nearly annihilates ``g``, shows
that the state forgets. Arnoldi's polynomial puts its roots on the slow modes.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..arnoldi import Projection, arnoldi
from .components import Component
from .dense import DENSE_SIZE
from .finding import FALSE_POSITIVE, Finding, unmoved_state
from .probing import probing_steps
from .propagation import gaussian_vectors
from .source import Source

# Longer series gather more modes near zero, but waste steps where there are few slow ones.
_LENGTHS = (8, 64)
_VECTORS = 32
_BASIS_DOUBLES = 2**27
_LARGEST_SIZE = _BASIS_DOUBLES // _VECTORS
# Any nearer to the circle, and round-off could have moved an eigenvalue off it.
_LEAST_GAP = 1e-6
_ROUND_OFF = 1e-15
_HALF_CIRCLE = np.linspace(0, np.pi, 128)


class Contraction(NamedTuple):
    """A series of inputs whose product of steps has the spectral radius ``1 - gap``, roughly."""

    series: np.ndarray
    gap: float


def find_contraction(component: Component, source: Source) -> Contraction | None:
    """Evidence that a quantum component forgets; ``None`` says nothing either way."""
    rng = np.random.default_rng(0)
    for length in _LENGTHS:
        if length * _VECTORS > probing_steps(component) or component.size > _LARGEST_SIZE:
            break
        series, start = source.explore(rng, length), gaussian_vectors(rng, 1, component.size)[0]
        log_residual = math.log(np.linalg.norm(start))
        for _, matrix, *_ in _projections(component, series, start, _VECTORS):
            roots = np.linalg.eigvals(matrix[:-1])
            gap, gain = 1 - np.abs(roots).max(), np.linalg.norm(matrix[:, -1])
            if min(abs(gap), abs(gain - 1)) < _LEAST_GAP:
                return None  # Something lasts, or nearly so.
            log_residual += math.log(max(matrix[-1, -1], _ROUND_OFF))
            circle = np.exp(1j * np.append(_HALF_CIRCLE, np.angle(roots)))
            least = np.log(np.abs(circle[:, None] - roots)).sum(axis=1).min()
            if gap > 0 and log_residual - least < math.log(FALSE_POSITIVE):
                return Contraction(series, float(gap))
    return None


def examine_by_krylov(component: Component, source: Source) -> Finding | None:
    """The finding for a component that is seen to forget and to settle; else ``None``."""
    if (contraction := find_contraction(component, source)) is None:
        return None
    count = len(component.features)

    def finding(state: np.ndarray, error: float) -> Finding:
        return Finding(True, (True,) * count, state, np.full(count, error))

    if (unmoved := unmoved_state(component, source)) is not None:
        return finding(unmoved, 0.0)
    influx = component.part.run(np.eye(1, component.size), contraction.series)[0][0]
    influx[0] = 0
    if not influx.any():
        return None
    # Once all features clearly vary, more accuracy is not worth a large component's steps.
    goal = 1e-3 if component.size > DENSE_SIZE else 0.0
    inputs = source.explore(np.random.default_rng(1), 6)
    for projection in _projections(component, contraction.series, influx, 2 * _VECTORS):
        error = component.diameter * max(projection.residual, _ROUND_OFF) / contraction.gap
        if (is_final := projection.residual < _ROUND_OFF) or error < goal:
            state = np.append(1.0, projection.fixed_point()[1:])
            reads = component.part.run(state[None], inputs)[1][0]
            if is_final or (np.ptp(component.relative(reads), axis=0) > 12 * error).all():
                return finding(state, error)
            goal = error / 100
    return None


def _projections(
    component: Component, series: np.ndarray, start: np.ndarray, count: int
) -> Iterator[Projection]:
    """Arnoldi's iteration with the product of the steps, on traceless vectors."""

    def apply(vector: np.ndarray) -> np.ndarray:
        image: np.ndarray = component.part.run(vector[None], series)[0][0]
        image[0] = 0
        return image

    return arnoldi(apply, start, min(count, _BASIS_DOUBLES // component.size))

"""How fast differences shrink under i.i.d. inputs: in mean square, and almost surely."""

import math
from typing import NamedTuple

import numpy as np

from ..moments import Expansion, TooManyTermsError, TooSharpError, expand, second_moment
from .components import Component
from .dense import DENSE_SIZE
from .probing import probing_steps
from .propagation import gaussian_vectors, propagate
from .radii import effective_radius, spectral_radii
from .source import Source

_MOMENT_SIZE = 256
_SEGMENTS = 16


class Growth(NamedTuple):
    """The Lyapunov exponent, its standard error, and the variance that each step adds to a log."""

    exponent: float
    error: float
    variance: float = 0.0

    @property
    def mean_square_radius(self) -> float:
        """What a log-normal length would give."""
        return math.exp(2 * self.exponent + 2 * self.variance)


def moment_terms(component: Component, source: Source) -> Expansion | None:
    """The step as a sum over orthonormal functions, or ``None`` if there is no short one."""
    if component.size > _MOMENT_SIZE:
        return None
    try:
        return expand(
            source.reservoir, [component.part], source.distribution, degree=0, max_doubles=2**22
        )[0]
    except (TooManyTermsError, TooSharpError):
        return None


def mean_square_radius(component: Component, source: Source) -> float | None:
    """``rho(E[M (x) M])``, or ``None`` if the component is too large to find it exactly."""
    if component.size == 1:
        return 0.0
    expansion = moment_terms(component, source)
    return None if expansion is None else radius_of_terms(expansion.steps[:, 1:, 1:])


def radius_of_terms(terms: np.ndarray) -> float | None:
    """The spectral radius of ``X -> sum(terms[k] @ X @ terms[k].T)``, if it can be found."""
    terms, size = np.ascontiguousarray(terms), terms.shape[1]
    radius = _iterated_radius(terms) if size >= 16 else None
    return _dense_radius(terms) if radius is None and size < 64 else radius


def _dense_radius(terms: np.ndarray) -> float:
    """The map keeps matrices positive, so its radius shows on symmetric ones."""
    size = terms.shape[1]
    rows, columns = np.triu_indices(size)
    upper, lower = rows * size + columns, columns * size + rows
    matrix = second_moment(terms, terms)[upper]
    return float(spectral_radii((matrix[:, upper] + matrix[:, lower] * (rows < columns))[None])[0])


def _iterated_radius(terms: np.ndarray) -> float | None:
    from scipy.sparse.linalg import ArpackError, LinearOperator, eigs

    size = terms.shape[1]
    stacked = np.hstack(list(terms)).T

    def apply(flat: np.ndarray) -> np.ndarray:
        return np.asarray(np.hstack(list(terms @ flat.reshape(size, size))) @ stacked).ravel()

    start = np.eye(size).ravel()
    for _ in range(12):
        start = apply(start / np.linalg.norm(start))
        if np.linalg.norm(start) < 1e-26:
            return 0.0
    operator = LinearOperator((size**2, size**2), apply, dtype=float)
    restarts = int(np.clip(5e9 / (len(terms) * size**3 * 4), 5, 60))
    try:
        # The radius of a positive map is itself an eigenvalue, so it is the rightmost one.
        values = eigs(operator, 1, which="LR", v0=start, ncv=30, maxiter=restarts, tol=1e-11)[0]
    except ArpackError:
        return None
    return float(abs(values[0]))


def growth(component: Component, source: Source, rng: np.random.Generator) -> Growth:
    """The top Lyapunov exponent, from random series; NaN if it is too slow to find."""
    size = component.size
    if size <= 2:
        # Numbers commute, so the geometric mean is the rate.
        radius = effective_radius([component], source, None)
        return Growth(math.log(radius) if radius else -np.inf, 0.0)
    if size > _MOMENT_SIZE and (found := _growth_of_a_difference(component, source, rng)):
        return found
    if size > DENSE_SIZE:
        return Growth(np.nan, np.nan, np.nan)
    # A product's spectral radius has no transient, which would swamp a slow rate.
    length, logs = component.affordable_steps(2e7 / size, 48, 512), []
    for inputs in source.draw(rng, _SEGMENTS if size <= _MOMENT_SIZE else 3, length):
        run = propagate(component, np.eye(size), inputs)
        radius = spectral_radii(run.final[None])[0]
        logs.append(run.log_length + math.log(radius) if radius else -np.inf)
    return _averaged(logs, length)


def _growth_of_a_difference(
    component: Component, source: Source, rng: np.random.Generator
) -> Growth | None:
    """Follow one difference, if its slowest mode takes over in the time there is."""
    size = component.size
    length = component.affordable_steps(4e9 / _SEGMENTS, 6, 64)
    count = component.affordable_steps(4e9 / length, _SEGMENTS, 512)
    # The slowest mode starts with a share of size**-0.5, and may be hidden until the rest has
    # fallen that far. Where whole matrices are at hand, they are better than a close call.
    if size > DENSE_SIZE:
        goal, most = -0.5 * math.log(size), max(count, probing_steps(component) // length)
    else:
        goal, most = -1.5 * math.log(size), count
    vector = gaussian_vectors(rng, 1, size)
    vector /= np.linalg.norm(vector)
    logs: list[float] = []
    settling, fallen = 0, 0.0
    while len(logs) < count:
        run = propagate(component, vector, source.draw(rng, length))
        vector = run.final
        if run.log_length == -np.inf:
            return Growth(-np.inf, 0.0)
        if settling >= count and fallen < goal:
            logs.append(run.log_length)
            continue
        settling, fallen = settling + 1, fallen + run.log_length
        if settling >= _SEGMENTS and fallen * most / settling > goal:
            return None
    return _averaged(logs, length)


def _averaged(logs: list[float], length: int) -> Growth:
    """The growth per step, from that over segments of ``length`` steps."""
    if -np.inf in logs:
        return Growth(-np.inf, 0.0)
    variance = float(np.var(logs, ddof=1))
    exponent = min(float(np.mean(logs)) / length, 0.0)
    return Growth(exponent, math.sqrt(variance / len(logs)) / length, variance / length)

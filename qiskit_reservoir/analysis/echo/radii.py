"""The spectral radius of a single step, and its geometric mean over inputs (Eq. 23)."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import product

import numpy as np
from numpy.polynomial import legendre

from ..nilpotent import ERASED, SUSPECT_RADIUS, are_nilpotent
from .components import Component
from .dense import DENSE_SIZE
from .propagation import gaussian_vectors
from .source import Source, quantiles

#: Up to this length of the carried vector, a radius is cheap enough to find at every input.
EVERY_INPUT_SIZE = 64
_BATCH_DOUBLES = 2**21
_KRYLOV_SIZE = 40
_KRYLOV_CYCLES = 2e10
_NODES = 8
_LOG_TOLERANCE = 2e-7
_SAMPLES = 4096


def spectral_radii(matrices: np.ndarray) -> np.ndarray:
    """The spectral radius of each matrix in a stack."""
    if matrices.shape[-1] == 3:
        from .kernels import cubic_radii

        radii = cubic_radii(np.ascontiguousarray(matrices))
    else:
        radii = np.full(len(matrices), np.nan)
    if (radii >= SUSPECT_RADIUS).all():
        return np.asarray(radii)
    if (missing := np.isnan(radii)).any():
        radii[missing] = np.abs(np.linalg.eigvals(matrices[missing])).max(axis=-1, initial=0)
    radii[are_nilpotent(matrices, radii)] = 0
    return np.asarray(radii)


def step_radii(component: Component, rows: np.ndarray, tolerance: float = 1e-8) -> np.ndarray:
    """``rho(M(u))`` at each row; NaN where a matrix-free search does not reach ``tolerance``."""
    if component.size > DENSE_SIZE:
        return np.array([_krylov_radius(component, row, tolerance) for row in rows])
    batch = max(1, _BATCH_DOUBLES // component.size**2)
    if len(rows) <= batch:
        return spectral_radii(component.linear_parts(rows))
    chunks = (rows[first : first + batch] for first in range(0, len(rows), batch))
    return np.concatenate([spectral_radii(component.linear_parts(chunk)) for chunk in chunks])


def _krylov_radius(component: Component, row: np.ndarray, tolerance: float) -> float:
    from scipy.sparse.linalg import ArpackError, LinearOperator, eigs

    def apply(vector: np.ndarray) -> np.ndarray:
        traceless = np.append(0.0, vector.ravel()[1:])
        return np.append(0.0, component.part.run(traceless[None], row[None])[0][0, 1:])

    size = component.size
    start = gaussian_vectors(np.random.default_rng(0), 1, size)[0]
    for _ in range(len(component.part.qubits) + 1):
        start = apply(start / np.linalg.norm(start))
        if np.linalg.norm(start) < ERASED:
            return 0.0
    restarts = component.affordable_steps(_KRYLOV_CYCLES, 400, 20_000) // _KRYLOV_SIZE
    operator = LinearOperator((size, size), apply, dtype=float)
    try:
        values = eigs(operator, 2, v0=start, ncv=_KRYLOV_SIZE, maxiter=restarts, tol=tolerance)[0]
    except ArpackError:
        return np.nan
    return float(np.abs(values).max())


def effective_radius(
    components: Sequence[Component], source: Source, inputs: np.ndarray | None
) -> float:
    """The geometric mean of the whole step's radius: over ``inputs``, or else in expectation."""

    def log_radii(rows: np.ndarray) -> np.ndarray:
        radii = np.max([step_radii(component, rows, 1e-3) for component in components], axis=0)
        with np.errstate(divide="ignore"):
            return np.asarray(np.log(radii))

    size = max(component.size for component in components)
    if inputs is not None and size <= EVERY_INPUT_SIZE:
        return float(np.exp(log_radii(inputs).mean()))
    channels = tuple(
        sorted({c for part in components if part.size > 1 for c in part.part.channels})
    )
    marginals = [source.distribution.marginals[channel] for channel in channels]
    if size > EVERY_INPUT_SIZE:
        rows = _spread_rows(source, channels) if inputs is None else inputs
        count = 32 if size <= 256 else 8 if size <= 4096 else 4
        rows, weights = _representatives(rows, channels, count)
        return float(np.exp(weights @ log_radii(rows)))
    if all(marginal.is_discrete for marginal in marginals):
        rules = [marginal.rule(0) for marginal in marginals]
        if np.prod([float(len(rule.nodes)) for rule in rules]) <= _SAMPLES:
            nodes = np.array(list(product(*(rule.nodes for rule in rules))))
            weights = np.array(list(product(*(rule.weights for rule in rules)))).prod(axis=1)
            return float(np.exp(weights @ log_radii(source.rows(channels, nodes))))
    if len(channels) > 1:
        return float(np.exp(log_radii(_spread_rows(source, channels)).mean()))

    def at_fractions(fractions: np.ndarray) -> np.ndarray:
        return log_radii(source.rows(channels, quantiles(marginals[0], fractions)[:, None]))

    return float(np.exp(_adaptive_mean(at_fractions)))


def _spread_rows(source: Source, channels: tuple[int, ...]) -> np.ndarray:
    """A quasi-random sample of the distribution."""
    from scipy.stats import qmc

    if not channels:
        return source.rows((), np.empty((1, 0)))
    fractions = qmc.Sobol(len(channels), seed=0).random(_SAMPLES).T
    marginals = source.distribution.marginals
    columns = [quantiles(marginals[c], f) for c, f in zip(channels, fractions, strict=True)]
    return source.rows(channels, np.column_stack(columns))


def _representatives(
    rows: np.ndarray, channels: tuple[int, ...], count: int
) -> tuple[np.ndarray, np.ndarray]:
    """At most ``count`` rows, with weights, that stand for them all."""
    _, first, repeats = np.unique(rows[:, list(channels)], True, return_counts=True, axis=0)
    if len(first) <= count:
        return rows[first], repeats / len(rows)
    nodes, weights = legendre.leggauss(count)
    order = np.argsort(rows[:, channels[0]])
    return rows[order[((nodes + 1) / 2 * len(rows)).astype(int)]], weights / 2


@lru_cache
def _panel_rule() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Gauss nodes and weights on [0, 1], and what gives the two highest Legendre coefficients."""
    nodes, weights = legendre.leggauss(_NODES)
    highest = np.linalg.inv(legendre.legvander(nodes, _NODES - 1))[-2:]
    return (nodes + 1) / 2, weights / 2, highest.T


def _adaptive_mean(function: Callable[[np.ndarray], np.ndarray]) -> float:
    """The mean over [0, 1] of a function with kinks, where eigenvalues meet, and log poles.

    Unlike SciPy's routines this asks for a whole level of points at once, which is what is cheap.
    """
    nodes, weights, highest = _panel_rule()
    width, starts, total = 1 / 16, np.arange(16) / 16, 0.0
    while len(starts):
        # In this angle, sqrt(1 - u**2) is smooth.
        angles = np.pi * (starts[:, None] + width * nodes)
        fractions = np.clip(np.sin(angles / 2) ** 2, 1e-16, 1 - 1e-16)
        values = function(fractions.ravel()).reshape(angles.shape)
        if not np.isfinite(values).all():
            # Deep inside a pole round-off gives zeros, which carry no weight.
            return total if width < 1e-6 else float(values.sum())
        values = values * np.sin(angles) * (np.pi / 2 * width)
        rough = np.abs(values @ highest).sum(axis=1) > _LOG_TOLERANCE
        if width < 1e-8 or rough.sum() > 256:
            rough[:] = False
        total += float((values[~rough] @ weights).sum())
        width /= 4
        starts = (starts[rough, None] + width * np.arange(4)).ravel()
    return total

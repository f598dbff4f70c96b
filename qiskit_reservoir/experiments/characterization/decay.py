"""The factor by which a measured distance shrinks in each step."""

from typing import NamedTuple

import numpy as np
from scipy import optimize, special

from ..lengths import Z95, Root, Squares

# Squared distances below this multiple of their shot noise count for little in the fit of a decay.
_FLOOR = 4.0
_MAX_FACTOR = 2.0
# The relative sizes of scatter that are weighed, and the most steps from which that is done.
_SCATTERS, _SCATTER_STEPS = np.geomspace(1e-3, 2, 14), 100


class Decay(NamedTuple):
    """The fit of ``amplitude * factor**t`` to distances, for ``t`` from 0.

    Attributes:
        error: The factor's error from shot noise and from the choice of inputs.
        shot_error: That from shot noise alone.
        floor: The squared distance below which steps lose their weight.
    """

    amplitude: float
    factor: float
    error: float
    shot_error: float
    floor: float


def fit_squares(squares: np.ndarray, floor: float) -> tuple[float, float]:
    """The ``a`` and ``q`` for which ``a * q**t`` best fits squared distances.

    This is a gamma fit over a constant background: steps far above ``floor`` count equally, as
    they would on a logarithmic scale, and no cut-off is needed for those lost in the noise.
    """
    steps, scale = np.arange(len(squares)), max(squares.max(), floor)
    observed, background = (squares + floor) / scale, floor / scale

    def misfit(log_amplitude: np.ndarray, factor: np.ndarray) -> np.ndarray:
        model = np.exp(log_amplitude)[..., None] * factor[..., None] ** (2 * steps) + background
        return np.asarray((observed / model + np.log(model)).sum(axis=-1))

    # The misfit can have several minima, so start from the best point of a grid.
    bounds = [(np.log(background) - 5, 3.0), (0.0, min(_MAX_FACTOR, 1e50 ** (1 / len(steps))))]
    grid = np.meshgrid(np.linspace(*bounds[0], 40), np.linspace(0.01, min(1.2, bounds[1][1]), 60))
    best = misfit(*grid).argmin()
    found = optimize.minimize(
        lambda point: misfit(*map(np.asarray, point)),
        [axis.flat[best] for axis in grid],
        method="Nelder-Mead",
        bounds=bounds,
        options={"xatol": 1e-7, "fatol": 1e-12},
    )
    return float(scale * np.exp(found.x[0])), float(found.x[1] ** 2)


def fit_decay(squares: Squares, shots: int) -> Decay:
    """The factor by which a distance shrinks in each step."""
    floor = _FLOOR * max(float(squares.bias.mean()), float(squares.values.max()) / shots**2)
    a, q = fit_squares(squares.values, floor)
    t = np.arange(len(squares.values))
    powers = [q ** np.maximum(t - k, 0) for k in range(3)]
    model = a * powers[0]
    total, residuals = model + floor, squares.values - model
    slopes = np.array([powers[0], a * t * powers[1]])
    bends = np.array([[0 * t, t * powers[1]], [t * powers[1], a * t * (t - 1) * powers[2]]])
    expected = (slopes / total**2) @ slopes.T
    observed = (
        expected + (2 * slopes * residuals / total**3) @ slopes.T - bends @ (residuals / total**2)
    )
    curvature = observed if q > 1e-6 and np.linalg.eigvalsh(observed)[0] > 0 else expected
    sensitivity = np.linalg.solve(curvature, slopes / total**2)[1]
    shot_variance = (squares.noise @ sensitivity).var()
    scatter = _variance_from_inputs(squares, model, floor, sensitivity)
    # A small distance that is measured too small also seems too precise.
    upwards = Z95**2 * np.linalg.norm(np.maximum(sensitivity, 0) * squares.along)
    whole, from_shots = (
        Root.of(q, q - reach, q + reach + upwards)
        for reach in Z95 * np.sqrt([shot_variance + scatter, shot_variance])
    )
    return Decay(np.sqrt(a), whole.value, whole.error, from_shots.error, floor)


def _variance_from_inputs(
    squares: Squares, model: np.ndarray, floor: float, sensitivity: np.ndarray
) -> float:
    """The variance of a fitted number, from the way that the inputs make the distance wander.

    Each input has its own factor, so the logarithm takes a random walk. It also jitters as the
    difference turns between read and unread directions. The walk moves a slope far more than jitter
    of the same size, so each mixture of the two counts by its restricted likelihood.
    """
    # Even steps that are lost in the noise may be needed to fix an amplitude and a slope.
    count = int(np.clip((model > floor / 20).sum(), 3, _SCATTER_STEPS))
    t, total = np.arange(count), model[:count] + floor
    residuals = np.log(np.maximum(squares.values[:count] + floor, floor / 4) / total)
    share = np.maximum(model[:count] / total, 1e-6)
    shots = np.cov((squares.noise[:, :count] / total).T)
    shots += np.diag(squares.at_zero[:count] / total**2 + 1e-12)
    # Only the part of the residuals that no amplitude or slope can change says anything.
    free = np.linalg.svd(np.stack([share, share * t]))[2][2:]
    loaded = free * share
    jitter, walk = (axis.ravel() ** 2 for axis in np.meshgrid(_SCATTERS, _SCATTERS))
    covariances = (
        free @ shots @ free.T
        + jitter[:, None, None] * (loaded @ loaded.T)
        + walk[:, None, None] * (loaded @ np.minimum.outer(t, t) @ loaded.T)
    )
    seen = free @ residuals
    misfits = np.linalg.slogdet(covariances)[1] + np.linalg.solve(covariances, seen) @ seen
    effects = sensitivity * model
    variances = jitter * np.square(effects).sum() + walk * np.square(effects[:0:-1].cumsum()).sum()
    return float(special.softmax(-misfits / 2) @ variances)

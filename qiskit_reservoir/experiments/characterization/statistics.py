"""Estimates from measured features, with errors that hold near zero too."""

from typing import NamedTuple

import numpy as np
from scipy import optimize, signal, stats

from .records import Measured

#: The chance that shot noise alone passes for a signal: three standard deviations.
FALSE_ALARM = 0.0027
_Z95 = 1.96
# Squared distances below this multiple of their shot noise count for little in the fit of a decay.
_FLOOR = 4.0
_MAX_FACTOR = 2.0


class Squares(NamedTuple):
    """Squared lengths along the last axis, without the share that shot noise adds.

    Attributes:
        values: The unbiased estimates, which can be negative.
        bias: What was taken off.
        noise: Draws of their error, along the first axis.
        along: The noise's variance in the measured direction.
        chance: The probability of so large a value if the length were zero.
    """

    values: np.ndarray
    bias: np.ndarray
    noise: np.ndarray
    along: np.ndarray
    chance: np.ndarray

    @classmethod
    def of(cls, measured: Measured) -> "Squares":
        """The squared lengths of measured vectors."""
        raw, bias = np.square(measured.values).sum(axis=-1), measured.variances.sum(axis=-1)
        # With no signal, the raw square is close to a scaled chi-squared variable.
        null = np.square(measured.noise).sum(axis=-1)
        with np.errstate(divide="ignore", invalid="ignore"):
            freedom = np.maximum(2 * null.mean(axis=0) ** 2 / null.var(axis=0), 1)
            chance = np.where(bias > 0, stats.chi2.sf(raw / bias * freedom, freedom), raw == 0)
        # Noise in the measured direction supplies the quadratic part of the variance.
        noise = 2 * np.vecdot(measured.noise, measured.values)
        along = noise.var(axis=0) / 4 / np.maximum(raw, 1e-300)
        along = np.where(raw > 0, along, measured.variances.max(axis=-1))
        return cls(raw - bias, bias, noise, along, chance)


def _root_with_error(square: float, low: float, high: float) -> tuple[float, float]:
    """A square root, and an error such that 1.96 of it reach both ends of the 95% interval."""
    bottom, root, top = np.sqrt(np.maximum([low, square, high], 0))
    return float(root), float(max(root - bottom, top - root) / _Z95)


def length_with_error(vector: Measured) -> tuple[float, float, float]:
    """A vector's length, its error, and the chance that shot noise alone gives as much."""
    square = Squares.of(vector)
    # Noise along the vector adds to its length, and noise across it to its square.
    centre = max(square.values + square.along, 0)
    reach = _Z95 * np.sqrt(square.along)
    null_variance = np.square(vector.noise).sum(axis=-1).var()
    across = _Z95 * np.sqrt(max(null_variance - 2 * square.along**2, 0))
    low = centre - np.hypot(centre - max(np.sqrt(centre) - reach, 0) ** 2, across)
    high = centre + np.hypot((np.sqrt(centre) + reach) ** 2 - centre, across)
    return *_root_with_error(float(square.values), low, high), float(square.chance)


class Decay(NamedTuple):
    """The fit of ``amplitude * factor**t`` to distances, for ``t`` from 0.

    Attributes:
        error: The factor's error from shot noise and from the scatter about the fit.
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
    # The inputs make the distance wander about the exponential, by a share of its size.
    weights = (model / total) ** 2
    excess = weights @ ((residuals**2 - squares.noise.var(axis=0)) / total**2) / (weights @ weights)
    scatter = max(excess, 0) * np.square(sensitivity * model).sum()
    # A small distance that is measured too small also seems too precise.
    upwards = _Z95**2 * np.linalg.norm(np.maximum(sensitivity, 0) * squares.along)
    (factor, error), (_, shot_error) = (
        _root_with_error(q, q - reach, q + reach + upwards)
        for reach in _Z95 * np.sqrt([shot_variance + scatter, shot_variance])
    )
    return Decay(np.sqrt(a), factor, error, shot_error, floor)


class Halves(NamedTuple):
    """Each feature in the early and the late half of a series; all have shape ``(2, features)``.

    Attributes:
        scores: The change of the mean, and then of the spread, as standard normal scores.
    """

    means: np.ndarray
    mean_errors: np.ndarray
    variances: np.ndarray
    scores: np.ndarray

    @classmethod
    def of(cls, rows: np.ndarray) -> "Halves":
        """Compare the halves of ``rows``, allowing for the correlation of neighbouring rows."""
        if len(rows) < 12:
            raise ValueError(f"Comparing early with late needs 12 rows, but {len(rows)} were run.")
        halves = np.stack([rows[: len(rows) // 2], rows[len(rows) - len(rows) // 2 :]])
        means, errors, mean_scores = _compare(halves)
        spread_scores = _compare(np.abs(halves - np.median(halves, axis=1, keepdims=True)))[2]
        return cls(
            means, errors, halves.var(axis=1, ddof=1), np.stack([mean_scores, spread_scores])
        )

    @property
    def chance(self) -> float:
        """The probability of so large a score among so many, if nothing drifts."""
        return float(min(1, 2 * self.scores.size * stats.norm.sf(np.abs(self.scores).max())))


def _compare(halves: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The means of ``(2, rows, features)``, their errors, and the score of their difference."""
    count, means = halves.shape[1], halves.mean(axis=1)
    # Left in, a steady drift would pass for long correlations and so hide itself.
    centred = signal.detrend(halves, axis=1)
    power = np.square(centred).sum(axis=1)
    lagged = (centred[:, 1:] * centred[:, :-1]).sum(axis=(0, 1))
    correlation = lagged / np.maximum(power.sum(axis=0), 1e-300)
    # A short series understates its correlation by about this much.
    correlation = np.clip(correlation + (2 + 6 * correlation) / count, 0, 1)
    independent = np.maximum(count * (1 - correlation) / (1 + correlation), 3)
    errors = np.sqrt(power / count / (independent - 2))
    ratio = (means[1] - means[0]) / np.maximum(np.hypot(*errors), 1e-12)
    tail = np.maximum(stats.t.sf(np.abs(ratio), 2 * independent - 2), 1e-300)
    return means, errors, np.sign(ratio) * stats.norm.isf(tail)

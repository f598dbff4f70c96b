"""The length of a measured vector, with an interval that holds near zero too."""

from typing import NamedTuple

import numpy as np
from scipy import special

#: The chance that shot noise alone passes for a signal: three standard deviations.
FALSE_ALARM = 0.0027
Z95 = 1.96


class Measured(NamedTuple):
    """Values, or differences of them, with their shot noise.

    Attributes:
        values: Shape ``(rows, features)``, or ``(features,)``.
        variances: Their variances, of the same shape.
        noise: Gaussian draws of their error, along a new first axis. They have the shots' own
            correlations, between features and through time.
    """

    values: np.ndarray
    variances: np.ndarray
    noise: np.ndarray

    def minus(self, other: "Measured") -> "Measured":
        """The difference from an independent measurement."""
        return Measured(
            self.values - other.values, self.variances + other.variances, self.noise - other.noise
        )

    def row(self, index: int) -> "Measured":
        """One row."""
        return Measured(self.values[index], self.variances[index], self.noise[:, index])


class Squares(NamedTuple):
    """Squared lengths along the last axis, without the share that shot noise adds.

    Attributes:
        values: The unbiased estimates, which can be negative.
        bias: What was taken off.
        noise: Draws of their error, along the first axis.
        along: The noise's variance in the measured direction.
        at_zero: Their variance if the length were zero.
        chance: The probability of so large a value if the length were zero.
    """

    values: np.ndarray
    bias: np.ndarray
    noise: np.ndarray
    along: np.ndarray
    at_zero: np.ndarray
    chance: np.ndarray

    @classmethod
    def of(cls, measured: Measured) -> "Squares":
        """The squared lengths of measured vectors."""
        raw, bias = np.square(measured.values).sum(axis=-1), measured.variances.sum(axis=-1)
        # With no signal, the raw square is a sum of unequal chi-squared variables. One such
        # variable with the same first three moments has its tail; two moments give too thin a one.
        second, third = _concentration(measured.noise)
        freedom = second**3 / third**2
        scaled = freedom + (raw / np.where(bias > 0, bias, 1) - 1) * np.sqrt(freedom / second)
        chance = np.where(bias > 0, special.chdtrc(freedom, np.maximum(scaled, 0)), raw == 0)
        # Noise in the measured direction supplies the quadratic part of the variance.
        noise = 2 * np.vecdot(measured.noise, measured.values)
        along = noise.var(axis=0) / 4 / np.maximum(raw, 1e-300)
        along = np.where(raw > 0, along, measured.variances.max(axis=-1))
        return cls(raw - bias, bias, noise, along, 2 * second * bias**2, chance)


def _concentration(noise: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The traces of the square and the cube of the noise's covariance, scaled to trace 1."""
    draws, size = len(noise), noise.shape[-1]
    rows = np.moveaxis(noise, 0, -1 if size < draws else -2)
    gram = rows @ rows.swapaxes(-1, -2)
    gram /= np.maximum(np.trace(gram, axis1=-2, axis2=-1), 1e-300)[..., None, None]
    # A finite number of draws spreads the eigenvalues, by known amounts.
    second = np.maximum(np.square(gram).sum(axis=(-2, -1)) - 1 / draws, 1 / size)
    third = (gram @ gram * gram).sum(axis=(-2, -1)) - 3 * second / draws - 1 / draws**2
    return second, np.clip(third, second**2, second**1.5)


class Root(NamedTuple):
    """A square root, an error such that 1.96 of it span its 95% interval, and that interval."""

    value: float
    error: float
    low: float
    high: float

    @classmethod
    def of(cls, square: float, low: float, high: float) -> "Root":
        """From a square and its interval."""
        bottom, root, top = np.sqrt(np.maximum([low, square, high], 0)).tolist()
        return cls(root, max(root - bottom, top - root) / Z95, bottom, top)


def length_of(square: Squares) -> Root:
    """The length of one vector."""
    # Noise along the vector adds to its length, and noise across it to its square.
    centre = max(square.values + square.along, 0)
    reach = Z95 * np.sqrt(square.along)
    across = Z95 * np.sqrt(max(square.at_zero - 2 * square.along**2, 0))
    low = centre - np.hypot(centre - max(np.sqrt(centre) - reach, 0) ** 2, across)
    # A vector that is measured shorter than pure noise says no more than one of that length.
    centre = max(centre, square.along)
    high = centre + np.hypot((np.sqrt(centre) + reach) ** 2 - centre, across)
    return Root.of(float(square.values), low, high)

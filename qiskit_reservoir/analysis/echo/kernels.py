"""Compiled loops for short vectors, where NumPy's cost per call would dominate."""

import math

import numpy as np

from ...engine.kernels.jit import kernel


@kernel
def run_rescaled(
    steps: np.ndarray, readers: np.ndarray, start: np.ndarray, erased: float
) -> tuple[np.ndarray, np.ndarray]:
    """Advance the traceless ``start``, at unit length; return each step's reads and log length."""
    count, size = len(steps), len(start)
    reads, logs = np.zeros((count, readers.shape[1])), np.full(count, -np.inf)
    vector, image = start.copy(), np.zeros(size)
    log_length = 0.0
    for t in range(count):
        square = 0.0
        for j in range(1, size):
            square += vector[j] ** 2
        length = math.sqrt(square)
        if length <= (erased if t else 0.0):
            break
        log_length += math.log(length)
        logs[t] = log_length
        for j in range(1, size):
            vector[j] /= length
        for i in range(readers.shape[1]):
            for j in range(1, size):
                reads[t, i] += readers[t, i, j] * vector[j]
        for i in range(1, size):
            total = 0.0
            for j in range(1, size):
                total += steps[t, i, j] * vector[j]
            image[i] = total
        vector, image = image, vector
    return reads, logs


@kernel
def log_spreads(values: np.ndarray, logs: np.ndarray, window: int, floor: float) -> np.ndarray:
    """``log(sqrt(|Var|))`` of the last ``window`` rows of ``values * exp(logs)``, at each row.

    It is NaN until the window is full, and where every column's deviation is below ``floor``
    times its mean.
    """
    count, width = values.shape
    result = np.full(count, np.nan)
    factors = np.empty(window)
    for t in range(window - 1, count):
        first = t - window + 1
        top = -np.inf
        for k in range(window):
            top = max(top, logs[first + k])
        if top == -np.inf:
            continue
        for k in range(window):
            factors[k] = 1.0 if logs[first + k] == top else math.exp(logs[first + k] - top)
        norm = 0.0
        for column in range(width):
            mean = variance = 0.0
            for k in range(window):
                mean += values[first + k, column] * factors[k]
            mean /= window
            for k in range(window):
                variance += (values[first + k, column] * factors[k] - mean) ** 2
            variance /= window
            if variance > (floor * mean) ** 2:
                norm = math.hypot(norm, variance)
        if norm > 0:
            result[t] = top + 0.5 * math.log(norm)
    return result


@kernel
def cubic_radii(matrices: np.ndarray) -> np.ndarray:
    """The spectral radii of 3 x 3 matrices, by Cardano's formula.

    They are NaN where eigenvalues lie so close together that the formula would lose digits.
    """
    radii = np.full(len(matrices), np.nan)
    for index in range(len(matrices)):
        m = matrices[index]
        centre = (m[0, 0] + m[1, 1] + m[2, 2]) / 3
        a, b, c = m[0, 0] - centre, m[0, 1], m[0, 2]
        d, e, f = m[1, 0], m[1, 1] - centre, m[1, 2]
        g, h, i = m[2, 0], m[2, 1], m[2, 2] - centre
        square = a * a + b * b + c * c + d * d + e * e + f * f + g * g + h * h + i * i
        # The eigenvalues less their centre solve x**3 + 3 p x = 2 q.
        p = (a * e + a * i + e * i - b * d - c * g - f * h) / 3
        q = (a * (e * i - f * h) - b * (d * i - f * g) + c * (d * h - e * g)) / 2
        discriminant = q * q + p**3
        if not abs(discriminant) > 1e-7 * square**3:
            continue
        if discriminant > 0:
            first = np.cbrt(q + math.copysign(math.sqrt(discriminant), q))
            real, imaginary = first - p / first, (first + p / first) * math.sqrt(0.75)
            radii[index] = max(abs(centre + real), math.hypot(centre - real / 2, imaginary))
        else:
            angle, reach = math.atan2(math.sqrt(-discriminant), q) / 3, 2 * math.sqrt(-p)
            lowest = centre + reach * math.cos(angle + 2 * math.pi / 3)
            radii[index] = max(centre + reach * math.cos(angle), -lowest)
    return radii

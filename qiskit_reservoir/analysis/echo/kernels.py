"""Compiled loops for short vectors, where NumPy's cost per call would dominate."""

import math

import numpy as np

from ...engine.kernels.jit import helper, kernel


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
    result, variances = np.full(count, np.nan), np.empty(width)
    # Rows are summed outwards from a pivot that `window` windows share. No sum is ever taken from
    # another, so an early, large transient leaves no round-off in a later, small variance.
    sums, squares = np.zeros((2, window, width)), np.zeros((2, window, width))
    tops = np.empty((2, window))
    for pivot in range(window - 1, count, window):
        ahead = min(window, count - pivot)
        _sum_outwards(values, logs, pivot, -1, sums[0], squares[0], tops[0])
        _sum_outwards(values, logs, pivot, 1, sums[1], squares[1], tops[1, :ahead])
        for after in range(ahead):
            before = window - 1 - after
            top = max(tops[0, before], tops[1, after])
            early, late = _ratio(tops[0, before], top), _ratio(tops[1, after], top)
            origin = _ratio(logs[pivot], top)
            for k in range(width):
                shift = (early * sums[0, before, k] + late * sums[1, after, k]) / window
                square = early**2 * squares[0, before, k] + late**2 * squares[1, after, k]
                variance, mean = square / window - shift**2, origin * values[pivot, k] + shift
                variances[k] = variance if variance > (floor * mean) ** 2 else 0.0
            spread = top + 0.5 * _log_norm(variances)
            result[pivot + after] = spread if spread > -np.inf else np.nan
    return result


@helper
def _sum_outwards(
    values: np.ndarray,
    logs: np.ndarray,
    pivot: int,
    direction: int,
    sums: np.ndarray,
    squares: np.ndarray,
    tops: np.ndarray,
) -> None:
    """Running sums of the rows less the pivot's, and of their squares, over ``exp(tops)``."""
    tops[0] = logs[pivot]
    for n in range(1, len(tops)):
        row = pivot + direction * n
        top = tops[n] = max(tops[n - 1], logs[row])
        kept, own, origin = _ratio(tops[n - 1], top), _ratio(logs[row], top), _ratio(tops[0], top)
        for k in range(values.shape[1]):
            change = own * values[row, k] - origin * values[pivot, k]
            sums[n, k] = kept * sums[n - 1, k] + change
            squares[n, k] = kept**2 * squares[n - 1, k] + change**2


@helper
def _ratio(log: float, top: float) -> float:
    return 1.0 if log == top else math.exp(log - top)


@helper
def _log_norm(vector: np.ndarray) -> float:
    """The logarithm of a vector's length, even where its square would not fit in a double."""
    square = 0.0
    for k in range(len(vector)):
        square += vector[k] ** 2
    if 1e-280 < square < 1e280:
        return 0.5 * math.log(square)
    length = 0.0
    for k in range(len(vector)):
        length = math.hypot(length, vector[k])
    return math.log(length) if length else -np.inf


@kernel
def log_distances(one: np.ndarray, other: np.ndarray, floor: float) -> np.ndarray:
    """The log distance between rows; NaN where they differ by under ``floor`` times their size."""
    result, difference = np.empty(len(one)), np.empty(one.shape[1])
    for t in range(len(one)):
        for k in range(len(difference)):
            a, b = one[t, k], other[t, k]
            difference[k] = a - b if abs(a - b) > floor * max(abs(a), abs(b)) else 0.0
        result[t] = _log_norm(difference)
        if result[t] == -np.inf and one[t].any():
            result[t] = np.nan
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

"""The targets: products of polynomials that are orthonormal over the recorded inputs."""

from collections.abc import Iterator

import numpy as np

# A polynomial with less than this left after orthogonalising adds nothing on the inputs' values.
_EXHAUSTED = 1e-7


def orthonormal_polynomials(values: np.ndarray, weights: np.ndarray, degree: int) -> np.ndarray:
    """Return the polynomials of degree 0, 1, ... at ``values``, orthonormal under ``weights``.

    The weights sum to 1. Data with ``m`` distinct values has no polynomial past degree ``m - 1``.
    """
    polynomials = [np.ones(len(values))]
    counted = values[weights > 0]
    if (low := counted.min()) == (high := counted.max()):
        return np.array(polynomials)
    values = (values - low) / (high - low)
    values -= weights @ values
    values /= np.sqrt(weights @ values**2)
    for _ in range(degree):
        candidate = values * polynomials[-1]
        for lower in 2 * polynomials:  # the second pass removes the first one's round-off
            candidate -= (weights @ (candidate * lower)) * lower
        if (norm := np.sqrt(weights @ candidate**2)) < _EXHAUSTED:
            break
        polynomials.append(candidate / norm)
    return np.array(polynomials)


class Basis:
    """Lists and evaluates targets.

    A target is a row of *factors*. A factor is the offset in ``table`` of a polynomial of one
    channel, less its delay, so that ``table[factor + row]`` is its value at that row. Factor 0 is
    the constant 1, and pads the row.

    Args:
        inputs: Shape ``(rows, channels)``.
        rows: The rows that define the distribution.
        max_degree: The highest degree.
    """

    def __init__(self, inputs: np.ndarray, rows: np.ndarray, max_degree: int) -> None:
        self.length, self.channels = inputs.shape
        weights = np.zeros(self.length)
        weights[rows] = 1 / len(rows)
        tables = [orthonormal_polynomials(column, weights, max_degree)[1:] for column in inputs.T]
        self._powers = [len(table) for table in tables]
        if 0 in self._powers:
            raise ValueError(
                f"inputs must vary, but channel {self._powers.index(0)} is constant after the "
                "washout."
            )
        self._first = np.cumsum([1, *self._powers[:-1]]).tolist()
        self.table = np.concatenate([np.ones(self.length), *map(np.ravel, tables)])

    def count(self, degree: int, delays: int) -> int:
        """The number of targets of this degree on the last ``delays`` rows of inputs."""
        one_row = np.ones(1)
        for power in self._powers:
            one_row = np.convolve(one_row, np.ones(power + 1))[: degree + 1]
        counts = np.eye(1, degree + 1)[0]
        for bit in f"{delays:b}":
            counts = np.convolve(counts, counts)[: degree + 1]
            counts = np.convolve(counts, one_row)[: degree + 1] if bit == "1" else counts
        return int(min(counts[degree], 1e18))

    def targets(self, degree: int, delays: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the targets, of shape ``(count, degree)``, and their delays, which ascend."""
        listed = list(self._products(degree, delays * self.channels))
        factors = [product + (0,) * (degree - len(product)) for _, product in listed]
        ages = np.array([slot // self.channels for slot, _ in listed], dtype=int)
        return np.array(factors, dtype=int).reshape(-1, degree), ages

    def evaluate(self, targets: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """The targets' values at ascending rows, of shape ``(targets, rows)``."""
        if rows[-1] - rows[0] == len(rows) - 1:
            # A sliding window, without the overhead of sliding_window_view.
            shape = (len(self.table) - len(rows) + 1, len(rows))
            windows = np.ndarray(shape, buffer=self.table, strides=2 * self.table.strides)
            factors = (windows[column + rows[0]] for column in targets.T)
        else:
            factors = (self.table.take(column[:, None] + rows) for column in targets.T)
        values = next(factors)
        for factor in factors:
            values *= factor
        return values

    def lowered(self, factor: int) -> Iterator[tuple[int, int, int]]:
        """Yield each factor of lower degree on the same input, the constant included.

        With it come the factors of delay 0 for the given polynomial and for the lower one.
        """
        line = -(-factor // self.length)
        delay = line * self.length - factor
        yield 0, line * self.length, 0
        for lower in range(max(first for first in self._first if first <= line), line):
            yield lower * self.length - delay, line * self.length, lower * self.length

    def _products(self, degree: int, slots: int) -> Iterator[tuple[int, tuple[int, ...]]]:
        """Yield the oldest slot and the factors. A slot is one channel at one delay."""
        for slot in range(slots):
            delay, channel = divmod(slot, self.channels)
            for power in range(1, min(degree, self._powers[channel]) + 1):
                factor = (self._first[channel] + power - 1) * self.length - delay
                if power == degree:
                    yield slot, (factor,)
                else:
                    for _, newer in self._products(degree - power, slot):
                        yield slot, (factor, *newer)

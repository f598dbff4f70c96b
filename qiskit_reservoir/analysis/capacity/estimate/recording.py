"""Recorded inputs and features, and the rows of them that an estimate uses."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from qiskit_reservoir.circuits.columns import count_columns
from qiskit_reservoir.circuits.inputs import as_sequences

_ROWS_AT_ONCE = 2048
# A combination of features that varies by less than this share of their size is round-off.
_RESOLUTION = 1e-11
# An expectation value that vanishes is computed as less than this.
_ZERO = 1e-14


@dataclass(frozen=True)
class Recording:
    """One or more series, end to end.

    Attributes:
        inputs: Shape ``(rows, channels)``.
        features: Shape ``(rows, features)``.
        bounds: Series ``k`` has the rows from ``bounds[k]`` up to ``bounds[k + 1]``.
    """

    inputs: np.ndarray
    features: np.ndarray
    bounds: np.ndarray

    @classmethod
    def parse(cls, inputs: Any, features: Any) -> "Recording":
        """Read both in any form that ``simulate`` takes or returns."""
        given = as_sequences(inputs, count_columns(inputs, "inputs"), "inputs")
        read = as_sequences(features, count_columns(features, "features"), "features")
        if not np.array_equal(given.bounds, read.bounds):
            lengths = [np.array2string(np.diff(s.bounds), threshold=8) for s in (given, read)]
            raise ValueError(
                "features must have one row for each row of inputs, but the series in inputs have "
                f"lengths {lengths[0]} and those in features {lengths[1]}."
            )
        if not len(given.values):
            raise ValueError("inputs and features have no rows.")
        return cls(given.values, read.values, given.bounds)

    @property
    def length(self) -> int:
        """The length of the series in which a typical row lies."""
        lengths = np.diff(self.bounds)
        return int(lengths @ lengths // lengths.sum())

    def rows_from(self, step: int) -> np.ndarray:
        """The rows that lie at least ``step`` rows into their series."""
        spans = pairwise(self.bounds.tolist())
        return np.concatenate([np.arange(start + step, stop) for start, stop in spans])

    def settling_time(self) -> int:
        """A tenth of the series, doubled up to twice while the first row left is an outlier."""
        step = max(self.length // 10, 1)
        for _ in range(2):
            first = self.bounds[:-1][np.diff(self.bounds) > step] + step
            if len(late := self.rows_from(4 * step)) < 4 * (self.features.shape[1] + 1):
                break
            whitened = Whitened(self.features, self.rows_from(step))
            usual = max(np.square(whitened[rows]).sum(axis=1).max() for rows in in_chunks(late))
            if np.square(whitened[first]).sum(axis=1).mean() <= 2 * usual:
                break
            step *= 2
        return step


class Whitened:
    """A constant and a basis of the features' span, orthonormal over the given rows."""

    def __init__(self, features: np.ndarray, rows: np.ndarray) -> None:
        self._features = features
        size = np.max([np.abs(features[chunk]).max(axis=0) for chunk in in_chunks(rows)], axis=0)
        # In units of its size, every feature has the same round-off, whatever its offset.
        self._scale = 1 / np.where(_is_zero(size, features[rows[-_ROWS_AT_ONCE:]]), np.inf, size)
        self._origin = features[rows[len(rows) // 2]]
        # QR resolves directions that the covariance matrix would lose by squaring them.
        triangle = np.empty((0, features.shape[1] + 1))
        for chunk in in_chunks(rows):
            stacked = np.vstack([triangle, self._scaled(chunk)])
            triangle = np.asarray(np.linalg.qr(stacked, mode="r"))
        _, spread, directions = np.linalg.svd(triangle[1:, 1:], full_matrices=False)
        kept = spread > _RESOLUTION * np.sqrt(len(rows))
        self.rank = int(kept.sum())
        self._map = np.zeros((features.shape[1] + 1, self.rank + 1))
        self._map[1:, 1:] = directions[kept].T / spread[kept]
        self._map[0] = -triangle[0, 1:] / triangle[0, 0] @ self._map[1:]
        self._map[0, 0] = len(rows) ** -0.5

    def __getitem__(self, rows: np.ndarray) -> np.ndarray:
        """The basis at these rows, of shape ``(rows, 1 + rank)``, with the constant first."""
        return self._scaled(rows) @ self._map

    def _scaled(self, rows: np.ndarray) -> np.ndarray:
        scaled = np.ones((len(rows), len(self._scale) + 1))
        scaled[:, 1:] = (self._features.take(rows, axis=0) - self._origin) * self._scale
        return scaled


def _is_zero(size: np.ndarray, sample: np.ndarray) -> np.ndarray:
    """Which features are the round-off of zero, as opposed to values in very small units.

    Round-off is tiny beside the other features or, being a difference of ordinary numbers, has
    only a few significant bits.
    """
    zero = size <= _ZERO * min(size.max(), 1)
    tiny = size <= _ZERO
    zero[tiny] |= ~np.fmod(sample[:, tiny], 2.0**-70).any(axis=0)
    return zero


def in_chunks(rows: np.ndarray, size: int = _ROWS_AT_ONCE) -> Iterator[np.ndarray]:
    """Yield consecutive pieces, so that no temporary array grows with the series."""
    for start in range(0, len(rows), size):
        yield rows[start : start + size]

"""Extremes of smooth functions over the input range."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .source import Source, quantiles

#: Points on each axis, by the number of channels. Beyond these a grid is too coarse to trust.
_POINTS = {0: 1, 1: 129, 2: 33, 3: 13}
_REFINED = 6


@dataclass(frozen=True)
class Grid:
    """The range of some ``channels``, as angles from 0 to pi in which ``arccos`` is smooth."""

    source: Source
    channels: tuple[int, ...]

    @property
    def covers(self) -> bool:
        """Whether there are few enough channels for `angles` to be a grid, and no mere sample."""
        return len(self.channels) in _POINTS

    @property
    def angles(self) -> np.ndarray:
        """Shape ``(points, channels)``."""
        count = len(self.channels)
        if not self.covers:
            return np.pi * np.random.default_rng(0).uniform(-0.2, 1.2, (512, count)).clip(0, 1)
        points = _POINTS[count]
        return np.indices((points,) * count).reshape(count, points**count).T * (
            np.pi / max(points - 1, 1)
        )

    def rows(self, angles: np.ndarray) -> np.ndarray:
        """The input rows at any real ``angles``."""
        values = np.empty(angles.shape)
        for place, channel in enumerate(self.channels):
            marginal = self.source.distribution.marginals[channel]
            values[:, place] = quantiles(marginal, np.sin(angles[:, place] / 2) ** 2)
        return self.source.rows(self.channels, values)

    def maximum(self, function: Callable[[np.ndarray], np.ndarray]) -> float:
        """The largest value of a function of input rows: on the grid, then zooming in on peaks."""
        from scipy.ndimage import maximum_filter

        angles, count = self.angles, len(self.channels)
        values = function(self.rows(angles))
        if not count or not self.covers:
            return float(values.max())
        cube = values.reshape((_POINTS[count],) * count)
        (peaks,) = np.nonzero((cube == maximum_filter(cube, 3, mode="mirror")).ravel())
        centres = angles[peaks[np.argsort(-values[peaks])[:_REFINED]]]
        moves = np.indices((3,) * count).reshape(count, -1).T - 1
        best, reach = values.max(), np.pi / (_POINTS[count] - 1)
        while reach > 1e-11 and np.ptp(values) > 1e-14:
            reach /= 2
            tried = centres[:, None] + reach * moves
            values = function(self.rows(tried.reshape(-1, count))).reshape(len(centres), -1)
            centres = tried[np.arange(len(centres)), values.argmax(axis=1)]
            best = max(best, values.max())
            values = np.ptp(values, axis=1, keepdims=True) * [0, 1]
        return float(best)

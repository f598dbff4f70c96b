"""Series that leave their past range, which a reservoir can follow only by their increments."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from qiskit_reservoir.circuits.inputs import Sequences

_BLOCKS = 6
# Six independent block means fit a line this well once in a thousand times.
_STRAIGHT = 0.95
_SMALLEST_RISE = 0.1  # in standard deviations
_WANDERING_SHARE, _WANDERING_ROWS = 0.5, 48


@dataclass(frozen=True, eq=False)
class Differencing:
    """The replacement of some channels by their increments.

    Attributes:
        channels: Booleans that mark those channels.
        drift: Each channel's mean increment, which stands in for the unknown first one.
    """

    channels: np.ndarray
    drift: np.ndarray

    @classmethod
    def from_data(cls, observed: Sequences, difference: bool | None) -> Differencing:
        """Difference all channels, none, or with None those that drift in most of the data."""
        series = observed.split(observed.values)
        increments = np.concatenate([np.diff(part, axis=0) for part in series])
        drift = increments.sum(axis=0) / max(len(increments), 1)
        channels = _drifting(series) if difference is None else np.full(len(drift), difference)
        return cls(channels, drift)

    def apply(self, observed: Sequences, before: np.ndarray | None = None) -> Sequences:
        """Return the series as modelled; ``before`` is the row that precedes a single one."""
        values = observed.values
        increments = np.diff(values, axis=0, prepend=values[:1] if before is None else [before])
        if before is None:
            increments[observed.bounds[:-1]] = self.drift
        return replace(observed, values=np.where(self.channels, increments, values))

    def undo(self, modelled: np.ndarray, before: np.ndarray) -> np.ndarray:
        """Return the rows of shape ``(T, channels)`` that follow on the row ``before``."""
        return np.where(self.channels, before + np.cumsum(modelled, axis=0), modelled)


def _drifting(series: Sequence[np.ndarray]) -> np.ndarray:
    votes = np.array([_drifts(part) for part in series])
    return np.average(votes, axis=0, weights=[len(part) for part in series]) > 0.5


def _drifts(values: np.ndarray) -> np.ndarray:
    """Whether each channel's local mean follows a line, or holds most of the variance."""
    if len(values) < _BLOCKS:
        return np.zeros(values.shape[1], bool)
    spread = np.ptp(values, axis=0)
    scaled = (values - values[0]) / np.where(spread > 0, spread, 1)
    # Tapering keeps a season that does not divide the blocks from hiding a slight trend.
    blocks = np.array_split(np.c_[np.arange(len(values)) / len(values), scaled], _BLOCKS)
    table = np.array([np.average(b, axis=0, weights=np.hanning(len(b) + 2)[1:-1]) for b in blocks])
    table -= table.mean(axis=0)
    time, means = table[:, 0], table[:, 1:]
    rise = time @ means / (time @ time)
    straight = rise**2 * time.var() > _STRAIGHT * means.var(axis=0)
    trends = straight & (np.abs(rise) > _SMALLEST_RISE * scaled.std(axis=0))
    wanders = means.var(axis=0) > _WANDERING_SHARE * scaled.var(axis=0)
    return trends | (wanders & (len(values) >= _WANDERING_ROWS))

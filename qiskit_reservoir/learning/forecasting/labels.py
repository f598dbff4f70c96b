"""The shape, names and index with which a forecast continues a user's series."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from qiskit_reservoir.circuits.inputs import Sequences
from qiskit_reservoir.learning.data import holds_times

_EVEN = 1e-3  # of a step
_SHORT_GAP = 4  # rows, such as a holiday, that a series may skip and still follow on


@dataclass(frozen=True, eq=False)
class Labels:
    """How one series was held.

    Attributes:
        flat: Whether it had one dimension.
        names: Its pandas name or columns, or None for an array.
        last: A pandas index that holds its last label, with the frequency if it has one.
        step: The spacing of a numeric index, if that is even.
    """

    flat: bool
    names: tuple[Any, ...] | None = None
    last: pd.Index | None = None
    step: float | None = None

    @classmethod
    def of(cls, series: Any) -> Labels:
        """Describe one series that is not empty."""
        if not isinstance(series, pd.Series | pd.DataFrame):
            return cls(np.ndim(series) == 1)
        flat, index = series.ndim == 1, series.index
        names = (series.name,) if flat else tuple(series.columns)
        if isinstance(index, pd.DatetimeIndex | pd.TimedeltaIndex) and index.freq is None:
            index = type(index)(index, freq="infer")
        return cls(flat, names, index[-1:].copy(deep=True), _even_step(index))

    def followed_by(self, series: Any) -> Labels:
        """Describe this series once ``series`` has been appended to it."""
        new, expected = Labels.of(series), self._next(len(series))
        if self.last is None:
            return new
        if expected is not None and (new.last is None or _agree(expected, series.index)):
            return replace(self, last=expected[-1:])
        if new.last is None:
            return self
        if _comparable(new.last, self.last) and _overlaps(series.index, self.last[0]):
            raise ValueError(
                f"X begins at {series.index[0]}, so it does not follow the training series, which "
                f"ends at {self.last[0]}. Give only the later rows, or set start='fresh'."
            )
        return new

    def leaves_gap(self, series: Any) -> bool:
        """Return whether the dates of ``series`` begin well after this series' next date."""
        expected = self._next(_SHORT_GAP + 1)
        if expected is None or not isinstance(series, pd.Series | pd.DataFrame):
            return False
        return (
            len(series) > 0
            and _comparable(series.index, expected)
            and series.index[0] > expected[-1]
        )

    def attach(self, rows: np.ndarray) -> Any:
        """Return ``rows``, of shape ``(horizon, channels)``, as the series' continuation."""
        if self.names is None:
            return rows[:, 0] if self.flat else rows
        index = self._next(len(rows))
        if index is None:
            index = pd.RangeIndex(1, len(rows) + 1, name="steps_ahead")
        if self.flat:
            return pd.Series(rows[:, 0], index, name=self.names[0])
        return pd.DataFrame(rows, index, pd.Index(list(self.names)))

    def _next(self, count: int) -> pd.Index | None:
        """The next labels, if the index is regular."""
        if (last := self.last) is None:
            return None
        if self.step is not None:
            return last.repeat(count) + self.step * np.arange(1, count + 1)
        if isinstance(last, pd.DatetimeIndex | pd.TimedeltaIndex) and last.freq is not None:
            make = pd.date_range if isinstance(last, pd.DatetimeIndex) else pd.timedelta_range
            return make(last[0], periods=count + 1, freq=last.freq, name=last.name)[1:]
        return None


def each_series(X: Any, observed: Sequences) -> list[Any]:
    """Return the series in ``X`` as the user holds them."""
    return [X] if observed.form == "single" else list(X)


def _overlaps(index: pd.Index, last: Any) -> bool:
    """Where several rows share a date, a split may fall among them."""
    return bool(index[0] < last or (index[0] == last and index.is_unique))


def _comparable(one: pd.Index, other: pd.Index) -> bool:
    """Whether both hold times of one kind; dates may differ in resolution and in time zone."""
    if isinstance(one, pd.DatetimeIndex) and isinstance(other, pd.DatetimeIndex):
        return (one.tz is None) == (other.tz is None)
    return holds_times(one) and bool(one.dtype == other.dtype)


def _even_step(index: pd.Index) -> float | None:
    if isinstance(index, pd.RangeIndex):
        return index.step
    if isinstance(index, pd.PeriodIndex):
        step = _even_step(pd.Index(index.asi8)) if len(index) > 1 else index.freq.n
        return None if step is None or step % index.freq.n else step // index.freq.n
    if len(index) < 2 or index.dtype.kind not in "iuf" or index.hasnans:
        return None
    if index.dtype.kind in "iu":
        steps = np.unique(np.diff(index.to_numpy(np.int64)))
        return int(steps[0]) if len(steps) == 1 and steps[0] else None
    steps = np.diff(index.to_numpy(float))
    return float(steps.mean()) if np.ptp(steps) < _EVEN * abs(steps.mean()) else None


def _agree(expected: pd.Index, index: pd.Index) -> bool:
    if expected.dtype.kind == index.dtype.kind == "f":
        return bool(np.allclose(expected, index, rtol=1e-9, atol=0))
    return bool(expected.equals(index))

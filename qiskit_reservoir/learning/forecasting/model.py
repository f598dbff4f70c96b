"""A fitted forecaster as plain data, and what can be computed from it without changing it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from qiskit_reservoir.circuits.inputs import Sequences
from qiskit_reservoir.learning.data import check_columns, column_names, is_same_series, read_series
from qiskit_reservoir.learning.forecasting.labels import Labels, each_series
from qiskit_reservoir.learning.forecasting.loop import (
    KEPT_ROWS,
    AffineReadout,
    Loop,
    Origin,
    confine,
)
from qiskit_reservoir.learning.forecasting.trend import Differencing

_SINGLE_PRECISION = 1e-6
_ROUND_OFF = 1e-12


@dataclass(frozen=True, eq=False)
class End:
    """Where a series stops, and so where its forecast begins.

    Attributes:
        origin: The reservoir after the series.
        observed: The series in the user's units; only its tail, if it came in chunks.
        labels: How the user held it.
    """

    origin: Origin
    observed: np.ndarray
    labels: Labels


@dataclass(frozen=True, eq=False)
class Reading:
    """A user's series, ready to drive a reservoir.

    Attributes:
        observed: The series in the user's units.
        positions: The same, differenced and scaled.
        labels: How each was held, together with what it follows.
        follows: What the one series follows on, or None if each begins from the initial state.
    """

    observed: Sequences
    positions: Sequences
    labels: tuple[Labels, ...]
    follows: End | None

    @classmethod
    def of(
        cls,
        X: Any,
        loop: Loop,
        differencing: Differencing,
        end: End | None = None,
        always_new: bool = False,
    ) -> Reading:
        """Read ``X``. One series follows on ``end``, unless it is the series that ends there."""
        check_columns(column_names(X), loop.driver.columns)
        observed = without_empty(read_series(X, loop.driver.reservoir.num_channels))
        repeats = (
            end is not None and not always_new and is_same_series(observed.values, end.observed)
        )
        if end is None or observed.form != "single" or repeats:
            end, labels = None, tuple(map(Labels.of, each_series(X, observed)))
        else:
            labels = (end.labels.followed_by(X),)
        modelled = differencing.apply(observed, None if end is None else end.observed[-1])
        positions = replace(modelled, values=loop.positions(modelled.values))
        outside = np.argwhere(np.abs(positions.values) > 1 + _ROUND_OFF)
        if loop.driver.scaling is None and outside.size:
            raise ValueError(
                "With scaling=None the series must lie in the reservoir's input_range, where "
                f"forecasts are kept, but {observed.describe(outside[0, 0])}, channel "
                f"{outside[0, 1]} of X gives {modelled.values[tuple(outside[0])]}."
            )
        return cls(observed, positions, labels, end)

    def require_constants(self, loop: Loop, differencing: Differencing) -> None:
        """Raise if a channel that the scaling holds constant now moves, which it cannot learn."""
        before = None if self.follows is None else self.follows.observed[-1]
        lost = differencing.apply(self.observed, before).values - loop.values(self.positions.values)
        size = np.abs(self.observed.values).max(axis=0) + np.abs(loop.values(np.ones(1)))
        if (moved := np.any(np.abs(lost) > _SINGLE_PRECISION * size, axis=0)).any():
            raise ValueError(
                f"Channel {moved.argmax()} of X was constant, or rose evenly, in the first "
                "training rows, so it has no scale. Call fit on all the rows."
            )

    def origin(self, loop: Loop, index: int) -> Origin:
        """Return the reservoir before one of the series."""
        return loop.beginning(index) if self.follows is None else self.follows.origin

    def lead_in(self, length: int) -> int:
        """Return how many first rows of a series a backtest observes before it forecasts."""
        return max(length // 4, 1) if self.follows is None else 0

    def ends(self, loop: Loop) -> tuple[End, ...]:
        """Return the end of each series."""
        inputs = self.positions.split(loop.inputs(self.positions.values))
        series = self.observed.split(self.observed.values)
        before = series[0][:0] if self.follows is None else self.follows.observed[-KEPT_ROWS:]
        return tuple(
            End(loop.skip(self.origin(loop, k), inputs[k]), np.r_[before, series[k]], labels)
            for k, labels in enumerate(self.labels)
        )


@dataclass(frozen=True, eq=False)
class Predictor:
    """The way from features to values in the user's units.

    Attributes:
        readout: The fitted regressor, which predicts the next position.
        affine: Its coefficients, if it is linear.
        seen: The lowest and highest position in training, shape ``(2, channels)``.
        differencing: Which channels the positions are increments of.
    """

    readout: Any
    affine: AffineReadout | None
    seen: np.ndarray
    differencing: Differencing

    def forecast(self, loop: Loop, origin: Origin, before: np.ndarray, horizon: int) -> np.ndarray:
        """Return the ``horizon`` rows that follow the observed row ``before``."""

        def rows(positions: np.ndarray) -> np.ndarray:
            return self.differencing.undo(loop.values(confine(positions, self.seen)), before)

        so_far: list[np.ndarray] = []
        try:
            return rows(loop.close(origin, self.affine or self._positions, horizon, so_far))
        except BaseException as error:
            if loop.device is not None and so_far:
                error.forecast = rows(np.concatenate(so_far))  # type: ignore[attr-defined]
                error.add_note(f"This error's forecast holds the {len(so_far)} finished row(s).")
            raise

    def require_familiar(self, loop: Loop, reading: Reading) -> None:
        """Raise if a series ends so far from the training range that no forecast could reach it."""
        before = None if reading.follows is None else reading.follows.observed[-1]
        rows = reading.observed.bounds[1:] - 1
        last = self.differencing.apply(reading.observed, before).values[rows]
        low, high = loop.values(self.seen)
        slack = high - low + _SINGLE_PRECISION * np.abs(reading.observed.values[rows])
        if (far := np.argwhere((last < low - slack) | (last > high + slack))).size:
            series, channel = far[0]
            kind = "an increment" if self.differencing.channels[channel] else "a value"
            raise ValueError(
                f"after ends on {kind} of {last[series, channel]:g} "
                f"({reading.observed.describe(rows[series])}, channel {channel}), far from the "
                f"{low[channel]:g} to {high[channel]:g} of training. Fit on data like it."
            )

    def next_rows(self, loop: Loop, reading: Reading) -> np.ndarray:
        """Return the one-step forecast after each row of all series, end to end."""
        inputs = reading.positions.split(loop.inputs(reading.positions.values))
        features = [loop.read(reading.origin(loop, k), part)[0] for k, part in enumerate(inputs)]
        modelled = loop.values(confine(self._positions(np.concatenate(features)), self.seen))
        return modelled + self.differencing.channels * reading.observed.values

    def backtest(self, loop: Loop, reading: Reading, horizon: int) -> tuple[np.ndarray, np.ndarray]:
        """Return true and forecast rows, from a forecast begun every ``horizon`` rows."""
        inputs = reading.positions.split(loop.inputs(reading.positions.values))
        true, forecast = [], []
        for k, series in enumerate(reading.observed.split(reading.observed.values)):
            origin, done = reading.origin(loop, k), 0
            for row in range(reading.lead_in(len(series)), len(series), horizon):
                origin, done = loop.skip(origin, inputs[k][done:row]), row
                past = reading.follows.observed if reading.follows and not row else series[:row]
                true.append(series[row : row + horizon])
                forecast.append(self.forecast(loop, origin, past[-1], len(true[-1])))
        return np.concatenate(true), np.concatenate(forecast)

    def _positions(self, features: np.ndarray) -> np.ndarray:
        return np.reshape(self.readout.predict(features), (len(features), -1))


def without_empty(observed: Sequences) -> Sequences:
    """Return the series, or refuse them if one is empty."""
    if not (lengths := np.diff(observed.bounds)).all():
        raise ValueError(f"X[{lengths.argmin()}] is empty: it has 0 samples.")
    return observed

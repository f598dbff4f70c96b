"""The regressor's conventions for models whose features come from no plain ``Reservoir``."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils.validation import check_is_fitted

from qiskit_reservoir.circuits.columns import count_columns
from qiskit_reservoir.circuits.inputs import Sequences, as_sequences
from qiskit_reservoir.learning.data import as_targets, check_columns, column_names
from qiskit_reservoir.learning.readout import fit_readout, new_readout, training_rows
from qiskit_reservoir.learning.scaling import InputScaling
from qiskit_reservoir.scalars import as_count

# Single precision, or a pipeline's round-off, must not disguise the training series.
_SAME_SERIES = 1e-6
_FORGOTTEN = 1e-3


class RecursionRegressor(MultiOutputMixin, RegressorMixin, BaseEstimator):
    """A readout on a recursion, which a subclass gives as ``_prepare`` and ``_run``."""

    readout: BaseEstimator | None = None
    start = "continue"
    random_state: int | np.random.Generator | None = None

    def fit(self, X: Any, y: Any) -> Self:
        """Train on series and targets laid out as for ``ReservoirRegressor.fit``."""
        if self.start not in ("continue", "fresh"):
            raise ValueError(f"start must be 'continue' or 'fresh', got {self.start!r}.")
        inputs = as_sequences(X, count_columns(X, "X"), "X")
        if not len(inputs.values):
            raise ValueError("X is empty: it has 0 samples.")
        targets, series = as_targets(y, inputs), inputs.split(inputs.values)
        rng = np.random.default_rng(self.random_state)
        system, washouts = self._prepare(series, rng)
        usable = training_rows(inputs.split(targets), washouts)
        features, ends = zip(*(self._run(system, values, None) for values in series), strict=True)
        readout = new_readout(self.readout, rng)
        self.readout_ = fit_readout(readout, np.concatenate(features), targets, usable)
        self.washout_, self.n_features_in_ = max(washouts), inputs.values.shape[1]
        self._system, self._columns, self._output_shape = system, column_names(X), targets.shape[1:]
        self._history = inputs.values.copy() if inputs.form == "single" else None
        self._end = ends[-1]
        return self

    def predict(self, X: Any) -> Any:
        """Predict every row of ``X``, beginning where ``ReservoirRegressor.predict`` would."""
        predictions, inputs = self._predict_rows(X)
        if inputs.form == "single":
            return predictions
        series = inputs.split(predictions)
        return series if inputs.form == "list" else np.array(series)

    def score(self, X: Any, y: Any) -> float:
        """Return R² over all known targets, averaged over the outputs; it equals 1 − NMSE."""
        predictions, inputs = self._predict_rows(X)
        columns = zip(np.c_[as_targets(y, inputs)].T, np.c_[predictions].T, strict=True)
        return float(np.mean([r2_score(t[~np.isnan(t)], p[~np.isnan(t)]) for t, p in columns]))

    def _predict_rows(self, X: Any) -> tuple[np.ndarray, Sequences]:
        check_is_fitted(self)
        check_columns(column_names(X), self._columns)
        inputs = as_sequences(X, self.n_features_in_, "X")
        if not len(inputs.values):
            raise ValueError("X is empty: it has 0 samples.")
        state = self._end if self._continues(inputs) else None
        features = [self._run(self._system, part, state)[0] for part in inputs.split(inputs.values)]
        predictions = self.readout_.predict(np.concatenate(features))
        return np.reshape(predictions, (-1, *self._output_shape)), inputs

    def _continues(self, inputs: Sequences) -> bool:
        history = self._history
        if self.start != "continue" or history is None or inputs.form != "single":
            return False
        return not is_same_series(inputs.values, history)

    def _prepare(self, series: list[np.ndarray], rng: np.random.Generator) -> tuple[Any, list[int]]:
        """Return what ``_run`` needs, and the rows to leave out of each training series."""
        raise NotImplementedError

    def _run(self, system: Any, values: np.ndarray, state: Any) -> tuple[np.ndarray, Any]:
        """Return one series' features and the state after it; None is the initial state."""
        raise NotImplementedError


def is_same_series(values: np.ndarray, history: np.ndarray) -> bool:
    """Return whether two arrays of shape ``(T, channels)`` agree up to round-off."""
    return values.shape == history.shape and bool(
        np.all(np.abs(values - history) <= _SAME_SERIES * np.ptp(history, axis=0))
    )


def fit_scaling(scaling: Any, series: list[np.ndarray], limits: np.ndarray) -> InputScaling | None:
    """Return the map into ``limits`` that the ``scaling`` option asks for."""
    if scaling not in ("auto", None):
        raise ValueError(f"scaling must be 'auto' or None, got {scaling!r}.")
    return InputScaling.from_data(np.concatenate(series), limits) if scaling else None


def measure_washouts(
    washout: Any, series: list[np.ndarray], run: Callable[[np.ndarray, float], np.ndarray]
) -> list[int]:
    """Return the rows to leave out of each series; ``run(values, x)`` starts with features x."""
    if washout != "auto":
        return [as_count(washout, "washout", minimum=0)] * len(series)
    longest = max(series, key=len)
    inputs = longest[: max(len(longest) // 4, 1)]
    spread = np.ptp([run(inputs, start) for start in (-1.0, 0.0, 1.0)], axis=0).max(axis=1)
    steps = int(np.flatnonzero(spread > _FORGOTTEN).max(initial=-1)) + 1
    return [min(steps, len(part) // 4) for part in series]

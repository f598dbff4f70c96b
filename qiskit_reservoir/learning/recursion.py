"""The regressor's conventions for models whose features come from no plain ``Reservoir``."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from qiskit_reservoir.circuits.inputs import Sequences
from qiskit_reservoir.learning.base import check_start
from qiskit_reservoir.learning.data import (
    as_targets,
    check_columns,
    column_names,
    is_same_series,
    read_series,
    score_known,
    shaped_predictions,
)
from qiskit_reservoir.learning.readout import fit_readout, new_readout, training_rows
from qiskit_reservoir.learning.washout import apply_washout, checked_washout

_FORGOTTEN = 1e-3


class RecursionRegressor(MultiOutputMixin, RegressorMixin, BaseEstimator):
    """A readout on a recursion, which a subclass gives as ``_prepare`` and ``_run``."""

    readout: BaseEstimator | None = None
    start = "continue"
    random_state: int | np.random.Generator | None = None

    def fit(self, X: Any, y: Any) -> Self:
        """Train on series and targets laid out as for ``ReservoirRegressor.fit``."""
        check_start(self.start)
        inputs = read_series(X)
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
        inputs = self._inputs(X)
        return shaped_predictions(self._predict_rows(inputs), inputs, self._output_shape)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return R² over all known targets, as ``ReservoirRegressor.score`` does."""
        inputs = self._inputs(X)
        rows = self._predict_rows(inputs)
        return score_known(
            lambda wanted: rows[wanted], inputs, y, self._output_shape, sample_weight
        )

    def _inputs(self, X: Any) -> Sequences:
        check_is_fitted(self)
        check_start(self.start)
        check_columns(column_names(X), self._columns)
        return read_series(X, self.n_features_in_)

    def _predict_rows(self, inputs: Sequences) -> np.ndarray:
        state = self._end if self._continues(inputs) else None
        features = [self._run(self._system, part, state)[0] for part in inputs.split(inputs.values)]
        return np.asarray(self.readout_.predict(np.concatenate(features)))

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


def measure_washouts(
    washout: Any, series: list[np.ndarray], run: Callable[[np.ndarray, float], np.ndarray]
) -> list[int]:
    """Return the rows to leave out of each series; ``run(values, x)`` starts with features x."""
    if washout != "auto":
        return apply_washout(checked_washout(washout), False, map(len, series))
    longest = max(series, key=len)
    inputs = longest[: max(len(longest) // 4, 1)]
    spread = np.ptp([run(inputs, start) for start in (-1.0, 0.0, 1.0)], axis=0).max(axis=1)
    steps = int(np.flatnonzero(spread > _FORGOTTEN).max(initial=-1)) + 1
    return apply_washout(steps, True, map(len, series))

"""The regressor's conventions for models whose features come from no plain ``Reservoir``."""

from __future__ import annotations

from typing import Any, Literal, Self

import numpy as np
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from qiskit_reservoir.circuits.inputs import Sequences
from qiskit_reservoir.learning.data import check_columns, column_names, is_sequel, read_series
from qiskit_reservoir.learning.options import check_start, generator_of
from qiskit_reservoir.learning.readout import fit_readout, new_readout
from qiskit_reservoir.learning.targets import (
    as_targets,
    score_known,
    shaped_predictions,
    usable_targets,
)
from qiskit_reservoir.learning.washout import apply_washout


class RecursionRegressor(MultiOutputMixin, RegressorMixin, BaseEstimator):
    """A readout on a recursion, which a subclass gives as ``_prepare`` and ``_run``."""

    readout: BaseEstimator | None = None
    washout: int | Literal["auto"] = "auto"
    start: Literal["continue", "fresh"] = "continue"
    random_state: int | np.random.Generator | np.random.RandomState | None = None

    def fit(self, X: Any, y: Any) -> Self:
        """Train on series and targets laid out as for ``ReservoirRegressor.fit``."""
        check_start(self.start)
        inputs = read_series(X)
        targets, series = as_targets(y, X, inputs), inputs.split(inputs.values)
        rng = generator_of(self.random_state)
        system, washouts = self._prepare(inputs, rng)
        usable = usable_targets(targets, inputs, washouts)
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
        rows, washouts = self._predict_rows(inputs), [0]
        if not self._continues(inputs):
            washouts = apply_washout(self.washout_, self.washout == "auto", np.diff(inputs.bounds))
        return score_known(
            lambda wanted: rows[wanted], X, inputs, washouts, y, self._output_shape, sample_weight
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
        return self.start == "continue" and is_sequel(inputs, self._history)

    def _prepare(self, inputs: Sequences, rng: np.random.Generator) -> tuple[Any, list[int]]:
        """Return what ``_run`` needs, and the rows to leave out of each training series."""
        raise NotImplementedError

    def _run(self, system: Any, values: np.ndarray, state: Any) -> tuple[np.ndarray, Any]:
        """Return one series' features and the state after it; None is the initial state."""
        raise NotImplementedError

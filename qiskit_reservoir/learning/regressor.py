"""Regression from one time series to another."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
from sklearn.base import MultiOutputMixin, RegressorMixin
from sklearn.metrics import r2_score

from qiskit_reservoir.circuits.inputs import Sequences
from qiskit_reservoir.learning.base import BaseReservoirModel
from qiskit_reservoir.learning.data import as_targets
from qiskit_reservoir.learning.readout import fit_readout, new_readout, training_rows
from qiskit_reservoir.learning.washout import choose_washouts


class ReservoirRegressor(MultiOutputMixin, RegressorMixin, BaseReservoirModel):
    """Predicts a target at each time step from a reservoir driven by the inputs so far.

    Rows are time steps, so their order matters: split data by time, never by shuffling.

    Args:
        reservoir: The reservoir. The default is ``chain_reservoir`` for the data's channels, with
            12 qubits, or more if there are over four channels.
        readout: Any scikit-learn regressor; it is copied. The default is :class:`TimeSeriesRidge`.
        washout: The rows at the start of each series that drive the reservoir but do not train the
            readout. ``"auto"`` is the steps after which different initial states give the same
            features to 1e-3, but at most a quarter of each series.
        scaling: ``"auto"`` maps each channel's training range onto the middle 80% of the
            reservoir's ``input_range``, and squeezes new extremes into the rest. ``None`` feeds
            raw values.
        start: With ``"continue"``, a model fitted on one series takes a new series to follow
            directly on it. The training series itself, a list or batch of series, and anything
            with ``"fresh"`` begin from the initial state.
        shots: Shots for each row, as in ``simulate``. The default is exact expectation values.
        random_state: Seeds the default reservoir, the shots, and a readout that has no seed of its
            own. Without it the default reservoir is always the same one.

    Attributes:
        reservoir_: The reservoir in use.
        readout_: The fitted readout. If it cannot take several outputs, or they have different
            gaps, ``readout_.estimators`` holds one regressor for each.
        scaling_: The function from the user's units to the reservoir's, or None.
        washout_: The rows left out of the longest training series.
        n_features_in_: The number of input channels.
        feature_names_in_: The columns of ``X``, if they are all strings.
    """

    def fit(self, X: Any, y: Any) -> Self:
        """Train the readout.

        Args:
            X: One series, ``(T,)`` or ``(T, channels)``; a list of series of any lengths; or a
                batch, ``(batch, T, channels)``.
            y: The target for each row: ``(T,)`` or ``(T, outputs)``, or one such array for each
                series. NaN marks a target that is not known; its row still drives the reservoir.

        Returns:
            The model.
        """
        driver, inputs, rng = self._prepare(X)
        targets = as_targets(y, inputs)
        readout = new_readout(self.readout, rng)
        washouts = choose_washouts(self.washout, driver.reservoir, inputs.split(inputs.values))
        usable = training_rows(inputs.split(targets), washouts)
        features, driver = driver.train(inputs, self._device(), usable.any(axis=1))
        self.readout_ = fit_readout(readout, features, targets, usable)
        self._output_shape = targets.shape[1:]
        self._adopt(driver, washouts)
        return self

    def predict(self, X: Any) -> Any:
        """Predict every row of ``X``. The model never changes, so a repeat gives the same result.

        Args:
            X: Series as for :meth:`fit`. The ``start`` option says from which state they begin.

        Returns:
            For each series, shape ``(T,)`` or ``(T, outputs)`` as in training. A list of series
            gives a list, and a batch gives one array.
        """
        predictions, inputs = self._predict_rows(X)
        if inputs.form == "single":
            return predictions
        series = inputs.split(predictions)
        return series if inputs.form == "list" else np.array(series)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return R² over all known targets, averaged over the outputs; it equals 1 − NMSE.

        Args:
            X: Series as for :meth:`predict`.
            y: Targets as for :meth:`fit`.
            sample_weight: A weight for each row, laid out as ``y`` is for one output.
        """
        predictions, inputs = self._predict_rows(X)
        rows = len(predictions)
        predicted, true = predictions.reshape(rows, -1), as_targets(y, inputs).reshape(rows, -1)
        if true.shape != predicted.shape:
            raise ValueError(
                f"y has {true.shape[1]} output(s), but the model has {predicted.shape[1]}."
            )
        weights = (
            np.ones(rows)
            if sample_weight is None
            else as_targets(sample_weight, inputs, "sample_weight").reshape(rows)
        )
        if (~np.isnan(true)).sum(axis=0).min() < 2:
            raise ValueError("y must have at least two known targets for each output.")
        scores = [
            r2_score(true[known, k], predicted[known, k], sample_weight=weights[known])
            for k, known in enumerate(~np.isnan(true).T)
        ]
        return float(np.mean(scores))

    def _predict_rows(self, X: Any) -> tuple[np.ndarray, Sequences]:
        features, inputs = self._features(X)
        # Some readouts flatten a single column.
        return np.reshape(self.readout_.predict(features), (-1, *self._output_shape)), inputs

"""Regression from one time series to another."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import MultiOutputMixin, RegressorMixin
from sklearn.utils.metaestimators import available_if

from qiskit_reservoir.features import Parity
from qiskit_reservoir.learning.base import BaseReservoirModel
from qiskit_reservoir.learning.data import column_names, is_sequel, read_series
from qiskit_reservoir.learning.opening import Opening
from qiskit_reservoir.learning.readout import (
    fit_readout,
    learns_online,
    new_readout,
    update_readout,
)
from qiskit_reservoir.learning.ridge import TimeSeriesRidge, bears_noise
from qiskit_reservoir.learning.targets import (
    as_targets,
    check_outputs,
    score_known,
    shaped_predictions,
    usable_targets,
)
from qiskit_reservoir.learning.washout import apply_washout, choose_washouts
from qiskit_reservoir.reservoir import specification_of


class ReservoirRegressor(MultiOutputMixin, RegressorMixin, BaseReservoirModel):
    """Predicts a target at each time step from a reservoir driven by the inputs so far.

    Rows are time steps, so their order matters: split data by time, never by shuffling. A model
    fitted on one series keeps a scaled copy of its inputs, to recognise them.

    Args:
        reservoir: The reservoir. The default is ``chain_reservoir`` for the data's channels, with
            12 qubits, or more if there are over four channels.
        readout: Any scikit-learn regressor; it is copied. The default is :class:`TimeSeriesRidge`.
        washout: The rows at the start of each series that drive the reservoir but do not train the
            readout. ``"auto"`` is the steps after which different initial states give the same
            features to 1e-3, but at most a quarter of each series. If ``washout_`` is that quarter,
            the reservoir may not have forgotten.
        scaling: ``"auto"`` maps each channel's training range onto the middle 80% of the
            reservoir's ``input_range``. The map is affine over the middle 95%, and squeezes larger
            values into the rest. A value does not count towards the range if it is among the most
            extreme one in 500, and over ten times the others' range beyond them. ``None`` feeds raw
            values.
        start: With ``"continue"``, a model fitted on one series takes a new series to follow
            directly on it. The training series itself, a list or batch of series, and anything
            with ``"fresh"`` begin from the initial state.
        shots: Shots for each row, as in ``simulate``. The default is exact expectation values.
        estimator: A ``ReservoirEstimator`` that measures the features in place of the engine. Each
            ``fit``, ``predict`` or ``score`` is one run of it, with ``shots`` or else the
            sampler's default. The washout is still found on the engine, and the default reservoir
            is placed on the sampler's backend. To continue from training, a device replays the last
            ``window - 1`` inputs, or with no window twice the automatic washout. If that is unknown
            it replays all that the model kept, which after :meth:`partial_fit` is 1,024.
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

    _opening: Opening | None = None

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
        self._fit(X, y, column_names(X), online=False)
        self._opening = None
        return self

    @available_if(learns_online)
    def partial_fit(self, X: Any, y: Any) -> Self:
        """Train on more rows, in memory that does not grow with their number.

        One series follows on from the last one, unless ``start="fresh"``. A list or batch holds new
        series, each with its own washout.

        An automatic scaling and washout are fixed once one series has 256 rows; until then each
        call fits them again. With an ``estimator``, ``start="fresh"`` or several series, the first
        call fixes them. Given those two, the default readout equals that of one :meth:`fit` to all
        the rows. Another readout needs a ``partial_fit`` of its own.

        Args:
            X: Series as for :meth:`fit`, down to a single row.
            y: Targets as for :meth:`fit`.

        Returns:
            The model. It can predict once it has enough rows to train on.
        """
        self._check_options()
        earlier, fitted = self._opening, self.__sklearn_is_fitted__()
        if fitted and earlier is None:
            return self._extend(X, y)
        if fitted:
            self._inputs(X)
        raw = read_series(X, None if earlier is None else earlier.values.shape[1])
        if raw.form != "single" or self.start == "fresh" or self.estimator is not None:
            if fitted:
                return self._extend(X, y)
            self._fit(X, y, column_names(X), online=True)
            self._opening = None
            return self
        rows = Opening(raw.values.copy(), as_targets(y, X, raw).copy(), column_names(X))
        rows = rows if earlier is None else earlier.then(rows)
        settled = rows.is_settled(self.washout)
        if fitted or settled or rows.can_train(self.washout):
            self._fit(rows.values, rows.targets, rows.columns, online=True)
        self._opening = None if settled else rows
        return self

    def predict(self, X: Any) -> Any:
        """Predict every row of ``X``. The model never changes, so a repeat gives the same result.

        Args:
            X: Series as for :meth:`fit`. The ``start`` option says from which state they begin.

        Returns:
            For each series, shape ``(T,)`` or ``(T, outputs)`` as in training. A list of series
            gives a list, and a batch gives one array.
        """
        inputs = self._inputs(X)
        predictions = self.readout_.predict(self._features(inputs))
        return shaped_predictions(predictions, inputs, self._output_shape)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return R² over the known targets, averaged over the outputs; it equals 1 − NMSE.

        As in training, a series that begins from the initial state counts only after its washout.

        Args:
            X: Series as for :meth:`predict`.
            y: Targets as for :meth:`fit`.
            sample_weight: A weight for each row, laid out as ``y`` is for one output.
        """
        inputs = self._inputs(X)

        def predict(wanted: np.ndarray) -> Any:
            return self.readout_.predict(self._features(inputs, wanted)[wanted])

        washouts = [0]
        if self.start == "fresh" or not is_sequel(inputs, self._driver.history):
            washouts = apply_washout(self.washout_, self.washout == "auto", np.diff(inputs.bounds))
        return score_known(predict, X, inputs, washouts, y, self._output_shape, sample_weight)

    def _fit(self, X: Any, y: Any, columns: tuple[Any, ...] | None, *, online: bool) -> None:
        driver, inputs, rng = self._prepare(X)
        targets = as_targets(y, X, inputs)
        readout = new_readout(self.readout, rng)
        washouts = choose_washouts(self.washout, driver.reservoir, inputs)
        usable = usable_targets(targets, inputs, washouts)
        train = partial(fit_readout, readout, targets=targets, usable=usable, online=online)
        self._rehearse(train, driver, inputs)
        features, driver = driver.train(inputs, self._device(), np.asarray(usable.any(axis=1)))
        self.readout_ = train(features)
        self._output_shape = targets.shape[1:]
        self._adopt(replace(driver, columns=columns), washouts)

    def _extend(self, X: Any, y: Any) -> Self:
        driver, inputs = self._driver, self._inputs(X)
        if driver.scaling is not None and driver.scaling.has_constants:
            driver.scaling.require_constants(read_series(X, self.n_features_in_).values)
        targets = check_outputs(as_targets(y, X, inputs), self._output_shape)
        resume = self.start == "continue" and driver.history is not None and inputs.form == "single"
        washouts = [0] if resume else choose_washouts(self.washout, driver.reservoir, inputs)
        usable = usable_targets(targets, inputs, washouts, fewest=0)
        train = partial(update_readout, self.readout_, targets=targets, usable=usable)
        self._rehearse(train, driver, inputs)
        wanted = np.asarray(usable.any(axis=1))
        features, driver = driver.extend(inputs, self._trained_device(), wanted, resume=resume)
        self.readout_ = train(features)
        self._driver, self._opening = driver, None
        self.washout_ = max(self.washout_, *washouts)
        return self

    def _tolerates(self, shots: int) -> bool:
        # One shot of a feature is at most this far from the feature's constant term.
        reach = [
            1 if isinstance(f, Parity) else sum(abs(weight) for weight, string in f.terms if string)
            for f in specification_of(self.reservoir_).features
        ]
        return all(
            isinstance(ridge, TimeSeriesRidge) and bears_noise(ridge, np.square(reach) / shots)
            for ridge in getattr(self.readout_, "estimators", [self.readout_])
        )

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "readout_")

"""The estimator that continues a series."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal, Self

import numpy as np
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from qiskit_reservoir.engine.memory import require_memory
from qiskit_reservoir.learning.base import BaseReservoirModel
from qiskit_reservoir.learning.data import (
    check_table,
    check_width,
    column_names,
    read_training_series,
)
from qiskit_reservoir.learning.forecasting.drive import gently
from qiskit_reservoir.learning.forecasting.loop import AffineReadout, Loop, Origin
from qiskit_reservoir.learning.forecasting.model import Predictor, Reading, without_empty
from qiskit_reservoir.learning.forecasting.search import JITTERS, TrainingSet, choose_regularisation
from qiskit_reservoir.learning.forecasting.trend import Differencing
from qiskit_reservoir.learning.readout import (
    fit_readout,
    learns_online,
    new_readout,
    update_readout,
)
from qiskit_reservoir.learning.ridge import TimeSeriesRidge
from qiskit_reservoir.learning.washout import choose_washouts
from qiskit_reservoir.scalars import as_count, as_real

_FEWEST_ROWS, _FEWEST_ROWS_TO_SEARCH = 4, 12
# On fewer rows the whole input range wins the search only by luck.
_FEWEST_ROWS_TO_DRIVE_HARD = 400
_UNSEARCHED_JITTER = 1e-2
_LONGEST_VALIDATION = 100


@dataclass(eq=False, repr=False, kw_only=True)
class ReservoirForecaster(BaseReservoirModel):
    """Continues a series by feeding a reservoir its own one-step predictions.

    A forecast never leaves the range seen in training by more than an eighth of that range. For a
    differenced channel this bounds the increments. Only the fitting methods change the model.

    Args:
        reservoir: The reservoir. The default is ``chain_reservoir`` with 36 qubits, or more if
            there are over six channels. Unless ``readout``, ``shots`` or ``estimator`` is set, or
            ``scaling`` is None, its ``input_range`` is ±0.25, where it is only mildly nonlinear,
            or ±1 if that forecasts a series of over 400 rows clearly better.
        readout: Any scikit-learn regressor; it is copied. The default is ridge regression, with
            its penalty chosen together with ``jitter``. A readout that is not linear costs a call
            to its ``predict`` for every step.
        washout: As for ``ReservoirRegressor``.
        scaling: As for ``ReservoirRegressor``. With ``None`` the series must lie in the
            reservoir's ``input_range``.
        start: With ``"continue"``, one new series follows directly on the one training series.
            The training series itself, a list or batch of series, and anything with ``"fresh"``
            begin from the initial state. So does a series longer than the washout whose dates
            skip more than four rows.
        difference: Whether to forecast increments and add them up, which lets a forecast leave
            the training range. ``"auto"`` does so for each channel that trends or wanders, unless
            ``scaling`` is None.
        jitter: The standard deviation of noise added to the training inputs, in half widths of the
            reservoir's ``input_range``. It teaches the loop to recover from its own errors.
            ``"auto"`` picks the value that best forecasts the last quarter of the training data;
            with ``readout``, ``shots`` or ``estimator`` set it is 0.01.
        validation_horizon: The length of the trial forecasts in that search and in :meth:`score`.
            ``"auto"`` is a tenth of the longest training series, but at most 100.
        shots: As for ``ReservoirRegressor``.
        estimator: As for ``ReservoirRegressor``.
        max_device_steps: The most closed-loop steps that one call may run on ``estimator``'s
            sampler. Each step is a job that waits for the one before, so the default allows none.
        random_state: Seeds the default reservoir, the jitter, the shots, and a readout that has no
            seed of its own. Without it the default reservoir and the jitter are always the same.

    Attributes:
        reservoir_: The reservoir in use.
        readout_: The fitted readout. It predicts the next row on the scale where the reservoir's
            ``input_range`` is -1 to 1.
        differenced_: Booleans that mark the channels forecast by their increments.
        jitter_: The jitter in use.
        validation_horizon_: The validation horizon in use.
        scaling_: The function from the series, once differenced, to the reservoir's units.
        washout_: The rows left out of the longest training series.
        n_features_in_: The number of channels.
        feature_names_in_: The columns of ``X``, if they are all strings.
    """

    difference: bool | Literal["auto"] = "auto"
    jitter: float | Literal["auto"] = "auto"
    validation_horizon: int | Literal["auto"] = "auto"
    max_device_steps: int = 0

    # A closed loop compounds its errors, so it needs more features than a one-step regression.
    _FEWEST_QUBITS, _QUBITS_PER_CHANNEL = 36, 6

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn to predict each row of ``X`` from the rows before it.

        Args:
            X: One series, ``(T,)`` or ``(T, channels)``; a list of series of any lengths; or a
                batch, ``(batch, T, channels)``. Rows are evenly spaced in time, oldest first.
            y: Ignored, as scikit-learn's conventions ask: the series is its own target.

        Returns:
            The model.
        """
        self._check_options()
        observed = without_empty(read_training_series(X, self.reservoir))
        automatic = None if self.scaling else False
        difference = automatic if self.difference == "auto" else bool(self.difference)
        differencing = Differencing.from_data(observed, difference)
        modelled = differencing.apply(observed)
        driver, inputs, rng = self._prepare(modelled.shaped(modelled.values))
        loop = Loop(replace(driver, columns=column_names(X)), self._device())
        reading, readout = Reading.of(X, loop, differencing), new_readout(self.readout, rng)

        washouts = choose_washouts(self.washout, driver.reservoir, inputs)
        seed = 0 if self.random_state is None else int(rng.integers(2**63))
        # Only an outlier lies beyond the input range; as a target it would swamp all the others.
        positions = replace(reading.positions, values=np.clip(reading.positions.values, -1, 1))
        data = TrainingSet.of(positions, washouts, np.random.default_rng(seed))
        if len(data.rows) < _FEWEST_ROWS:
            raise ValueError(
                f"X has {len(observed.values)} sample(s), of which {len(data.rows)} lie between "
                f"the washout ({max(washouts)} rows) and the last row; training needs at least "
                f"{_FEWEST_ROWS}."
            )
        horizon = self.validation_horizon
        if horizon == "auto":
            horizon = int(np.clip(np.diff(inputs.bounds).max() // 10, 1, _LONGEST_VALIDATION))
        jitter = _UNSEARCHED_JITTER if self.jitter == "auto" else self.jitter
        is_plain = self.readout is None and self.shots is None and self.estimator is None
        if is_plain and len(data.rows) >= _FEWEST_ROWS_TO_SEARCH:
            jitters = JITTERS if self.jitter == "auto" else [jitter]
            loops = [loop]
            if self.reservoir is None and self.scaling:
                loops = [gently(loop)] + loops * (len(data.rows) >= _FEWEST_ROWS_TO_DRIVE_HARD)
            loop, jitter, alpha = choose_regularisation(
                loops, data, jitters, horizon, differencing.channels
            )
            readout = TimeSeriesRidge([alpha])

        usable = np.ones(data.targets.shape, bool)
        train = partial(fit_readout, readout, targets=data.targets, usable=usable)
        self._rehearse(lambda features: train(features[data.rows]), driver, inputs)
        features, trained, shaken = data.run(loop, jitter)
        readout = train(features)
        affine = AffineReadout.of(readout, features)
        self._remember(
            loop, reading, Predictor(readout, affine, data.extremes, differencing), shaken
        )
        self._adopt(trained, washouts)
        self._driver = replace(self._driver, history=None, end=None)
        self._seed, self._rows_seen = seed, len(observed.values)
        self.differenced_, self.jitter_ = differencing.channels.copy(), jitter
        self.validation_horizon_ = horizon
        return self

    @available_if(learns_online)
    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Train on further rows; forecasts then begin at their end.

        The first call is :meth:`fit`. It fixes the reservoir, scaling, differencing, jitter and
        penalty, so give it enough rows. Later ones may be of any length.

        Args:
            X: Series as for :meth:`fit`. The ``start`` option says from which state they begin.
            y: Ignored.

        Returns:
            The model.
        """
        if not hasattr(self, "readout_"):
            return self.fit(X, y)
        loop, reading = self._reading(X, always_new=True)
        reading.require_constants(loop, self._predictor.differencing)
        rng = np.random.default_rng([self._seed, self._rows_seen])
        positions = reading.positions
        if reading.follows is None or self._shaken is None:
            series = replace(positions, values=loop.inputs(positions.values))
            washouts = choose_washouts(self.washout, self.reservoir_, series)
            data = TrainingSet.of(positions, washouts, rng)
            reseeded = replace(loop.driver, seeds=tuple(rng.integers(2**63, size=2).tolist()))
            features, _, shaken = data.run(replace(loop, driver=reseeded), self.jitter_)
            targets = data.targets
        else:
            data = TrainingSet.of(positions, [0], rng)
            later, shaken = loop.read(self._shaken, data.jittered(loop, self.jitter_).values)
            features, targets = np.r_[[self._shaken.features], later[:-1]], positions.values
        seen = np.r_[self._predictor.seen, data.extremes]
        predictor = replace(self._predictor, seen=np.array([seen.min(axis=0), seen.max(axis=0)]))
        if len(features):
            readout = update_readout(self.readout_, features, targets, np.ones(targets.shape, bool))
            affine = predictor.affine and AffineReadout.of(readout, features)
            predictor = replace(predictor, readout=readout, affine=affine)
        self._remember(loop, reading, predictor, shaken)
        self._rows_seen += len(positions.values)
        return self

    def forecast(self, horizon: int, *, after: Any = None) -> Any:
        """Return the next ``horizon`` rows.

        Args:
            horizon: The number of rows.
            after: Observations to forecast from, as for :meth:`fit`, in place of the training
                series. The ``start`` option says from which state they begin.

        Returns:
            For each series, shape ``(horizon,)`` or ``(horizon, channels)`` as it had. A pandas
            object keeps its names, and its index continues; if that index is irregular the new one
            is ``steps_ahead``, from 1. A list of series gives a list, and a batch one array.

        Raises:
            ValueError: If ``after`` ends further from the training range than that range is wide.
        """
        check_is_fitted(self)
        self._check_options()
        horizon = as_count(horizon, "horizon")
        loop, reading = Loop(self._driver, self._trained_device()), None
        if after is not None:
            try:
                loop, reading = self._reading(after)
            except (TypeError, ValueError) as error:
                error.add_note("X is the data given as after.")
                raise
            self._predictor.require_familiar(loop, reading)
        ends = self._ends if reading is None else reading.ends(loop)
        self._check_steps(horizon * len(ends))
        width = self.reservoir_.num_features + (4 + len(ends)) * self.n_features_in_
        require_memory(8 * horizon * width, f"A forecast with horizon={horizon}")
        forecasts = [
            end.labels.attach(self._predictor.forecast(loop, end.origin, end.observed[-1], horizon))
            for end in ends
        ]
        form = self._form if reading is None else reading.observed.form
        if form == "list":
            return forecasts
        return forecasts[0] if form == "single" else np.array(forecasts)

    def predict(self, X: Any) -> Any:
        """Return one-step forecasts: row ``t`` predicts the row after ``X[t]``.

        Args:
            X: Series as for :meth:`fit`. The ``start`` option says from which state they begin.

        Returns:
            An array with the shape of ``X``, or a list of them.
        """
        loop, reading = self._reading(X)
        rows = self._predictor.next_rows(loop, reading)
        flat = all(labels.flat for labels in reading.labels)
        return reading.observed.shaped(rows[:, 0] if flat else rows)

    def score(self, X: Any, y: Any = None) -> float:
        """Return the R² of closed-loop forecasts of ``X``, averaged over the channels.

        A forecast of ``validation_horizon_`` rows begins every that many rows, from the true rows
        before it. A series that begins from the initial state is scored after its first quarter.

        Args:
            X: Series as for :meth:`fit`. The ``start`` option says from which state they begin.
            y: Ignored.
        """
        from sklearn.metrics import r2_score

        loop, reading = self._reading(X)
        steps = sum(n - reading.lead_in(n) for n in np.diff(reading.observed.bounds).tolist())
        if steps < 2:
            raise ValueError(f"X leaves {steps} row(s) to forecast, but R² needs at least 2.")
        self._check_steps(steps)
        true, forecast = self._predictor.backtest(loop, reading, self.validation_horizon_)
        return float(r2_score(true, forecast))

    def _reading(self, X: Any, *, always_new: bool = False) -> tuple[Loop, Reading]:
        check_is_fitted(self)
        self._check_options()
        check_table(X)
        check_width(X, self, "Time runs along the rows, and each channel is a column.")
        loop = Loop(self._driver, self._trained_device())
        end = self._ends[0] if self.start == "continue" and self._form == "single" else None
        # A series too short to wash out the initial state is still better off with the stale one.
        if end is not None and end.labels.leaves_gap(X) and len(X) > self.washout_:
            end = None
        return loop, Reading.of(X, loop, self._predictor.differencing, end, always_new)

    def _remember(
        self, loop: Loop, reading: Reading, predictor: Predictor, shaken: Origin | None
    ) -> None:
        self._ends, self._form = reading.ends(loop), reading.observed.form
        self._predictor, self.readout_, self._shaken = predictor, predictor.readout, shaken

    def _check_steps(self, steps: int) -> None:
        on_sampler = self.estimator is not None and self.estimator.sampler is not None
        if on_sampler and steps > self.max_device_steps:
            raise ValueError(
                f"This call would run {steps} closed-loop steps on the sampler, each a job that "
                f"waits for the last, but max_device_steps is {self.max_device_steps}. Allow it "
                f"with set_params(max_device_steps={steps}), or simulate the forecast with "
                "set_params(estimator=None). Nothing was submitted."
            )

    def _check_options(self) -> None:
        super()._check_options()
        if self.difference not in ("auto", True, False):
            raise ValueError(f"difference must be 'auto', True or False, got {self.difference!r}.")
        if self.jitter != "auto" and as_real(self.jitter, "jitter") < 0:
            raise ValueError(f"jitter must be 'auto' or at least 0, got {self.jitter}.")
        if self.validation_horizon != "auto":
            as_count(self.validation_horizon, "validation_horizon")
        as_count(self.max_device_steps, "max_device_steps", minimum=0)

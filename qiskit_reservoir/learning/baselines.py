"""Classical models to report beside a reservoir, with the same conventions for time series."""

from __future__ import annotations

from typing import Any, Literal, Self

import numpy as np
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.dummy import DummyRegressor
from sklearn.metrics import r2_score
from sklearn.utils.validation import check_is_fitted

from qiskit_reservoir.circuits.columns import count_columns
from qiskit_reservoir.circuits.inputs import Sequences, as_sequences
from qiskit_reservoir.learning.data import as_targets, column_names
from qiskit_reservoir.learning.readout import fit_readout, new_readout, training_rows
from qiskit_reservoir.learning.scaling import InputScaling
from qiskit_reservoir.scalars import as_count, as_real

_SAME_SERIES = 1e-6
_FORGOTTEN = 1e-3


class _Baseline(MultiOutputMixin, RegressorMixin, BaseEstimator):
    """A readout on a classical recursion, which a subclass gives as ``_prepare`` and ``_run``."""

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
        columns = column_names(X)
        if None not in (columns, self._columns) and columns != self._columns:
            raise ValueError(
                f"X has the columns {columns}, but the model was fitted on {self._columns}; they "
                "must be the same, in the same order."
            )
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
        return history.shape != inputs.values.shape or bool(
            np.any(np.abs(inputs.values - history) > _SAME_SERIES * np.ptp(history, axis=0))
        )

    def _prepare(self, series: list[np.ndarray], rng: np.random.Generator) -> tuple[Any, list[int]]:
        """Return what ``_run`` needs, and the rows to leave out of each training series."""
        raise NotImplementedError

    def _run(self, system: Any, values: np.ndarray, state: Any) -> tuple[np.ndarray, Any]:
        """Return one series' features and the state after it; None is the initial state."""
        raise NotImplementedError


class MeanBaseline(_Baseline):
    """Predict the mean of the known training targets. A useful model must beat this one."""

    readout = DummyRegressor()

    def _prepare(self, series: list[np.ndarray], rng: np.random.Generator) -> tuple[Any, list[int]]:
        return None, [0] * len(series)

    def _run(self, system: Any, values: np.ndarray, state: Any) -> tuple[np.ndarray, Any]:
        return values, None


class LinearBaseline(_Baseline):
    """A linear model of the present input and the inputs just before it.

    Inputs before the start of a series count as the training mean.

    Args:
        max_delay: The oldest input used; 0 is the present input alone. As many first rows, but at
            most a quarter of each series, do not train the readout.
        readout: Any scikit-learn regressor. The default is ``TimeSeriesRidge``.
        start: As for ``ReservoirRegressor``.
    """

    def __init__(
        self,
        max_delay: int = 20,
        *,
        readout: BaseEstimator | None = None,
        start: Literal["continue", "fresh"] = "continue",
    ) -> None:
        self.max_delay = max_delay
        self.readout = readout
        self.start = start

    def _prepare(self, series: list[np.ndarray], rng: np.random.Generator) -> tuple[Any, list[int]]:
        delay = as_count(self.max_delay, "max_delay", minimum=0)
        values = np.concatenate(series)
        # The readout takes tiny features for round-off, so the user's units must not reach it.
        spread = np.ptp(values, axis=0)
        system = delay, values.mean(axis=0), np.where(spread > 0, spread, np.inf)
        return system, [min(delay, len(part) // 4) for part in series]

    def _run(self, system: Any, values: np.ndarray, state: Any) -> tuple[np.ndarray, Any]:
        delay, mean, spread = system
        past = np.zeros((delay, len(mean))) if state is None else state
        padded = np.concatenate([past, (values - mean) / spread])
        delayed = [padded[delay - k : len(padded) - k] for k in range(delay + 1)]
        return np.hstack(delayed), padded[len(values) :].copy()


class EchoStateBaseline(_Baseline):
    """reservoirpy's echo state network, with a reservoir model's scaling and readout.

    It needs ``pip install 'qiskit-reservoir[baselines]'``. The state follows
    ``x = (1 - leak_rate) x + leak_rate tanh(W x + W_in u + b)``.

    Args:
        units: The number of neurons, and so of features.
        spectral_radius: That of ``W``, in which each neuron hears about ten others.
        leak_rate: Above 0 and at most 1; smaller is slower.
        input_scaling: The entries of ``W_in`` are uniform within plus or minus this.
        bias_scaling: The same for ``b``. Without a bias, features are odd functions of the inputs.
        readout: Any scikit-learn regressor. The default is ``TimeSeriesRidge``.
        washout: As for ``ReservoirRegressor``.
        scaling: ``"auto"`` maps the training range into [-1, 1], as for ``ReservoirRegressor``.
            ``None`` feeds raw values.
        start: As for ``ReservoirRegressor``.
        random_state: Seeds the weights. Without it the network is always the same one.
    """

    def __init__(
        self,
        units: int = 100,
        *,
        spectral_radius: float = 0.9,
        leak_rate: float = 1.0,
        input_scaling: float = 0.2,
        bias_scaling: float = 0.5,
        readout: BaseEstimator | None = None,
        washout: int | Literal["auto"] = "auto",
        scaling: Literal["auto"] | None = "auto",
        start: Literal["continue", "fresh"] = "continue",
        random_state: int | np.random.Generator | None = None,
    ) -> None:
        self.units = units
        self.spectral_radius = spectral_radius
        self.leak_rate = leak_rate
        self.input_scaling = input_scaling
        self.bias_scaling = bias_scaling
        self.readout = readout
        self.washout = washout
        self.scaling = scaling
        self.start = start
        self.random_state = random_state

    def _prepare(self, series: list[np.ndarray], rng: np.random.Generator) -> tuple[Any, list[int]]:
        if self.scaling not in ("auto", None):
            raise ValueError(f"scaling must be 'auto' or None, got {self.scaling!r}.")
        values = np.concatenate(series)
        channels = values.shape[1]
        limits = np.tile([-1.0, 1.0], (channels, 1))
        scaling = InputScaling.from_data(values, limits) if self.scaling else None
        source = np.random.default_rng(0) if self.random_state is None else rng
        system = scaling, self._draw_weights(channels, source)
        if self.washout != "auto":
            return system, [as_count(self.washout, "washout", minimum=0)] * len(series)
        longest = max(series, key=len)
        one, other = (
            self._run(system, longest[: len(longest) // 4], np.full(self.units, value))[0]
            for value in (0.0, 1.0)
        )
        (remembering,) = np.nonzero(np.abs(one - other).max(axis=1) > _FORGOTTEN)
        steps = int(remembering.max(initial=-1)) + 1
        return system, [min(steps, len(part) // 4) for part in series]

    def _draw_weights(self, channels: int, rng: np.random.Generator) -> dict[str, Any]:
        units = as_count(self.units, "units")
        radius, leak, gain, bias = (
            as_real(getattr(self, name), name)
            for name in ("spectral_radius", "leak_rate", "input_scaling", "bias_scaling")
        )
        if not 0 < leak <= 1:
            raise ValueError(f"leak_rate must be above 0 and at most 1, got {leak}.")
        if radius < 0:
            raise ValueError(f"spectral_radius must be at least 0, got {radius}.")
        # Dense eigenvalues are reproducible, which reservoirpy's iterative ones are not.
        recurrent = rng.normal(size=(units, units)) * (rng.random((units, units)) < 10 / units)
        return {
            "W": recurrent * (radius / np.abs(np.linalg.eigvals(recurrent)).max()),
            "Win": gain * rng.uniform(-1, 1, (units, channels)),
            "bias": bias * rng.uniform(-1, 1, units),
            "lr": leak,
        }

    def _run(self, system: Any, values: np.ndarray, state: Any) -> tuple[np.ndarray, Any]:
        try:
            from reservoirpy.nodes import Reservoir as Network
        except ImportError as error:
            raise ImportError(
                "EchoStateBaseline needs reservoirpy: pip install 'qiskit-reservoir[baselines]'"
            ) from error
        scaling, weights = system
        if not len(values):
            return np.empty((0, len(weights["W"]))), state
        network = Network(**weights, seed=0)
        network.initialize(values)
        if state is not None:
            network.state = {"out": state}
        features = np.asarray(network.run(values if scaling is None else scaling(values)))
        return features, features[-1].copy()

"""Classical models to report beside a reservoir, with the same conventions for time series."""

from __future__ import annotations

from functools import partial
from typing import Any, Literal

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.dummy import DummyRegressor

from qiskit_reservoir.circuits.inputs import Sequences
from qiskit_reservoir.learning.recursion import RecursionRegressor
from qiskit_reservoir.learning.scaling import fit_scaling
from qiskit_reservoir.learning.washout import apply_washout, choose_washouts, recursion_steps
from qiskit_reservoir.scalars import as_count, as_real


class MeanBaseline(RecursionRegressor):
    """Predict the mean of the known training targets. A useful model must beat this one."""

    readout = DummyRegressor()

    def _prepare(self, inputs: Sequences, rng: np.random.Generator) -> tuple[Any, list[int]]:
        return None, [0] * (len(inputs.bounds) - 1)

    def _run(self, system: Any, values: np.ndarray, state: Any) -> tuple[np.ndarray, Any]:
        return values, None


class LinearBaseline(RecursionRegressor):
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

    def _prepare(self, inputs: Sequences, rng: np.random.Generator) -> tuple[Any, list[int]]:
        delay = as_count(self.max_delay, "max_delay", minimum=0)
        values = inputs.values
        # The readout takes tiny features for round-off, so the user's units must not reach it.
        spread = np.ptp(values, axis=0)
        system = delay, values.mean(axis=0), np.where(spread > 0, spread, np.inf)
        return system, apply_washout(delay, True, np.diff(inputs.bounds))

    def _run(self, system: Any, values: np.ndarray, state: Any) -> tuple[np.ndarray, Any]:
        delay, mean, spread = system
        past = np.zeros((delay, len(mean))) if state is None else state
        padded = np.concatenate([past, (values - mean) / spread])
        delayed = [padded[delay - k : len(padded) - k] for k in range(delay + 1)]
        return np.hstack(delayed), padded[len(values) :].copy()


class EchoStateBaseline(RecursionRegressor):
    """reservoirpy's echo state network, with a reservoir model's scaling and readout.

    It needs ``pip install reservoirpy``. The state follows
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

    def _prepare(self, inputs: Sequences, rng: np.random.Generator) -> tuple[Any, list[int]]:
        channels = inputs.values.shape[1]
        scaling = fit_scaling(self.scaling, inputs.values, np.tile([-1.0, 1.0], (channels, 1)))
        source = np.random.default_rng(0) if self.random_state is None else rng
        system = scaling, self._draw_weights(channels, source)

        def run(rows: np.ndarray, start: float) -> np.ndarray:
            return self._run(system, rows, np.full(self.units, start))[0]

        return system, choose_washouts(self.washout, partial(recursion_steps, run), inputs)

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
            raise ImportError("EchoStateBaseline needs `pip install reservoirpy`.") from error
        scaling, weights = system
        if not len(values):
            return np.empty((0, len(weights["W"]))), state
        network = Network(**weights, seed=0)
        network.initialize(values)
        if state is not None:
            network.state = {"out": state}
        features = np.asarray(network.run(values if scaling is None else scaling(values)))
        return features, features[-1].copy()

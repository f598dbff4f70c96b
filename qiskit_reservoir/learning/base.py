"""The options and the fitting steps that all reservoir estimators share."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from qiskit_reservoir.circuits.columns import count_columns
from qiskit_reservoir.circuits.inputs import Sequences, as_sequences
from qiskit_reservoir.learning.data import check_table, check_width, column_names
from qiskit_reservoir.learning.device import Device
from qiskit_reservoir.learning.driver import Driver
from qiskit_reservoir.learning.scaling import InputScaling
from qiskit_reservoir.library import chain_reservoir
from qiskit_reservoir.reservoir import Reservoir
from qiskit_reservoir.scalars import as_count

if TYPE_CHECKING:
    from qiskit_reservoir.primitives import ReservoirEstimator

# The default reservoir has a chain of three for each channel, within these bounds. Past the upper
# one it still has a qubit for each channel, which it needs to tell them apart.
_FEWEST_QUBITS, _MOST_QUBITS = 12, 96


class BaseReservoirModel(BaseEstimator):
    """A scikit-learn estimator on a reservoir; ``ReservoirRegressor`` describes the options.

    A subclass's ``fit`` calls ``_prepare``, trains on the driver's features and ends with
    ``_adopt``, so a fit that fails leaves the model as it was.
    """

    def __init__(
        self,
        reservoir: Reservoir | None = None,
        *,
        readout: BaseEstimator | None = None,
        washout: int | Literal["auto"] = "auto",
        scaling: Literal["auto"] | None = "auto",
        start: Literal["continue", "fresh"] = "continue",
        shots: int | None = None,
        estimator: ReservoirEstimator | None = None,
        random_state: int | np.random.Generator | np.random.RandomState | None = None,
    ) -> None:
        self.reservoir = reservoir
        self.readout = readout
        self.washout = washout
        self.scaling = scaling
        self.start = start
        self.shots = shots
        self.estimator = estimator
        self.random_state = random_state

    def _prepare(self, X: Any) -> tuple[Driver, Sequences, np.random.Generator]:
        """Return a driver for ``X``, the series in its units, and this fit's generator."""
        self._check_options()
        try:
            rng = np.random.default_rng(self.random_state)
        except (TypeError, ValueError) as error:
            raise type(error)(
                "random_state must be a non-negative integer, a generator or None, got "
                f"{self.random_state!r}."
            ) from error
        check_table(X)
        channels = count_columns(X, "X") if self.reservoir is None else self.reservoir.num_channels
        values = as_sequences(X, channels, "X").values
        if not len(values):
            raise ValueError("X is empty: it has 0 samples.")
        reservoir = self.reservoir
        if reservoir is None:
            seed = None if self.random_state is None else rng
            reservoir = self._default_reservoir(channels, seed)
            if (device := self._device()) is not None:
                reservoir = device.place(reservoir)
        scaling = InputScaling.from_data(values, reservoir.input_range) if self.scaling else None
        seeds = tuple(rng.integers(2**63, size=2).tolist())
        driver = Driver(reservoir, scaling, column_names(X), self.shots, seeds)
        return driver, driver.read(X), rng

    def _default_reservoir(self, channels: int, seed: np.random.Generator | None) -> Reservoir:
        qubits = max(_FEWEST_QUBITS, min(3 * channels, _MOST_QUBITS), channels)
        return chain_reservoir(qubits, channels=channels, seed=seed)

    def _device(self) -> Device | None:
        """Return where features are measured, or None for the engine."""
        return None if self.estimator is None else Device(self.estimator, self.shots)

    def _adopt(self, driver: Driver, washouts: Sequence[int]) -> None:
        """Keep a trained driver, and set the fitted attributes that describe it."""
        rows = 0 if driver.history is None else len(driver.history)
        if self.washout == "auto" and max(washouts) < rows // 4:
            # Twice the washout takes what is left of the initial state from 1e-3 to about 1e-6.
            driver = replace(driver, memory=2 * max(washouts))
        self._set_driver(driver)
        self.washout_ = max(washouts)

    def _set_driver(self, driver: Driver) -> None:
        self._driver = driver
        self.reservoir_ = driver.reservoir
        self.scaling_ = driver.scaling
        self._name_columns(driver.reservoir.num_channels, driver.columns)

    def _name_columns(self, count: int, columns: Sequence[Any] | None) -> None:
        self.n_features_in_ = count
        if columns and all(isinstance(column, str) for column in columns):
            self.feature_names_in_ = np.array(columns, dtype=object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_

    def _rehearse(
        self, train: Callable[[np.ndarray], Any], driver: Driver, inputs: Sequences
    ) -> None:
        """Before shots are spent, ``train`` on random features, so that a bad readout fails now."""
        if self.estimator is not None:
            shape = len(inputs.values), driver.reservoir.num_features
            with warnings.catch_warnings(action="ignore"):
                train(np.random.default_rng(0).uniform(size=shape))

    def _inputs(self, X: Any) -> Sequences:
        """Return the series in ``X`` in the units of the fitted model's reservoir."""
        check_is_fitted(self)
        self._check_options()
        check_table(X)
        channels = self.reservoir_.num_channels
        check_width(X, self, f"Time runs along the rows, and it has {channels} input channel(s).")
        inputs = self._driver.read(X)
        if not len(inputs.values):
            raise ValueError("X is empty: it has 0 samples.")
        return inputs

    def _features(self, inputs: Sequences, wanted: np.ndarray | None = None) -> np.ndarray:
        """Return the fitted model's features, end to end; a device reads only ``wanted`` rows."""
        resume = self.start == "continue"
        return self._driver.features(inputs, resume=resume, device=self._device(), wanted=wanted)

    def _check_options(self) -> None:
        if not isinstance(self.reservoir, Reservoir | None):
            raise TypeError(
                f"reservoir must be a Reservoir or None, got {type(self.reservoir).__name__}."
            )
        if self.estimator is not None:
            from qiskit_reservoir.primitives import ReservoirEstimator

            if not isinstance(self.estimator, ReservoirEstimator):
                raise TypeError(
                    "estimator must be a ReservoirEstimator, such as ReservoirEstimator(sampler), "
                    f"or None, got {type(self.estimator).__name__}. A scikit-learn estimator goes "
                    "in readout."
                )
        if self.shots is not None:
            as_count(self.shots, "shots")
        if self.scaling not in ("auto", None):
            raise ValueError(f"scaling must be 'auto' or None, got {self.scaling!r}.")
        if self.start not in ("continue", "fresh"):
            raise ValueError(f"start must be 'continue' or 'fresh', got {self.start!r}.")

"""The fitting steps that all reservoir estimators share."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from qiskit_reservoir.circuits.inputs import Sequences
from qiskit_reservoir.learning.data import (
    check_table,
    check_width,
    column_names,
    read_training_series,
)
from qiskit_reservoir.learning.device import Device
from qiskit_reservoir.learning.driver import Driver
from qiskit_reservoir.learning.options import ReservoirOptions, check_start, generator_of
from qiskit_reservoir.learning.scaling import check_scaling, fit_scaling
from qiskit_reservoir.library import chain_reservoir
from qiskit_reservoir.reservoir import Reservoir
from qiskit_reservoir.scalars import as_count

if TYPE_CHECKING:
    from qiskit_reservoir.primitives import ReservoirEstimator

# Past this the default reservoir has only the qubit for each channel that tells them apart.
_MOST_QUBITS = 96
# Reservoirs are immutable, so the fits of a cross-validation can share one and its compiled step.
_unseeded_chains = lru_cache(maxsize=8)(chain_reservoir)


@dataclass(eq=False, repr=False, kw_only=True)
class BaseReservoirModel(ReservoirOptions[Reservoir]):
    """A scikit-learn estimator on a reservoir; ``ReservoirRegressor`` describes the options.

    A subclass's ``fit`` calls ``_prepare``, trains on the driver's features and ends with
    ``_adopt``, so a fit that fails leaves the model as it was.
    """

    estimator: ReservoirEstimator | None = None

    _FEWEST_QUBITS, _QUBITS_PER_CHANNEL = 12, 3

    def _prepare(self, X: Any) -> tuple[Driver, Sequences, np.random.Generator]:
        """Return a driver for ``X``, the series in its units, and this fit's generator."""
        self._check_options()
        rng, reservoir = generator_of(self.random_state), self.reservoir
        raw = read_training_series(X, reservoir)
        if reservoir is None:
            seed = None if self.random_state is None else rng
            reservoir = self._default_reservoir(raw.values.shape[1], seed)
            if (device := self._device()) is not None:
                reservoir = device.place(reservoir)
        scaling = fit_scaling(self.scaling, raw.values, reservoir.input_range)
        seeds = tuple(rng.integers(2**63, size=2).tolist())
        exact = self.shots is None and getattr(self.estimator, "sampler", None) is None
        driver = Driver(reservoir, scaling, column_names(X), self.shots, seeds, exact=exact)
        return driver, driver.scaled(raw), rng

    def _default_reservoir(self, channels: int, seed: np.random.Generator | None) -> Reservoir:
        wanted = min(self._QUBITS_PER_CHANNEL * channels, _MOST_QUBITS)
        qubits = max(self._FEWEST_QUBITS, wanted, channels)
        if seed is None:
            return _unseeded_chains(qubits, channels=channels)
        return chain_reservoir(qubits, channels=channels, seed=seed)

    def _device(self) -> Device | None:
        """Return where features are measured, or None for the engine."""
        return None if self.estimator is None else Device(self.estimator, self.shots)

    def _trained_device(self) -> Device | None:
        """As ``_device``, for a fitted readout, which must be able to take its shot noise."""
        device = self._device()
        if device is None or self.readout is not None or not self._driver.exact:
            return device
        if (shots := device.effective_shots) is not None and not self._tolerates(shots):
            raise ValueError(
                "The model was fitted without shots, so the estimator's shot noise could swamp its "
                "predictions. Fit it with the shots that the estimator will use. Nothing was "
                "submitted."
            )
        return device

    def _tolerates(self, shots: int) -> bool:
        """Whether a default readout that was fitted to exact features is known to bear shots."""
        return False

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
        return self._driver.read(X)

    def _features(self, inputs: Sequences, wanted: np.ndarray | None = None) -> np.ndarray:
        """Return the fitted model's features, end to end; a device reads only ``wanted`` rows."""
        resume = self.start == "continue"
        return self._driver.features(
            inputs, resume=resume, device=self._trained_device(), wanted=wanted
        )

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
        check_scaling(self.scaling)
        check_start(self.start)

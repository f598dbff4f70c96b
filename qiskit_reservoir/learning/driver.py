"""The part of a fitted model that turns the user's series into features."""

from __future__ import annotations

import zlib
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from qiskit_reservoir.circuits.inputs import Sequences
from qiskit_reservoir.features import Parity
from qiskit_reservoir.learning.data import (
    check_columns,
    column_names,
    is_sequel,
    one_series,
    read_series,
)
from qiskit_reservoir.learning.device import Device
from qiskit_reservoir.learning.scaling import InputScaling
from qiskit_reservoir.reservoir import Reservoir, specification_of
from qiskit_reservoir.simulation import Stream, simulate

_KEPT_ROWS = 1024


@dataclass(frozen=True, eq=False)
class Driver:
    """A reservoir with the scaling of its inputs and, once trained, the state that training left.

    Attributes:
        reservoir: What runs.
        scaling: The map into the reservoir's units, or None for raw values.
        columns: The columns of the training data, if it had any.
        shots: As for ``simulate``.
        seeds: The seeds of the training run's shots and of later runs' shots.
        history: The training inputs in the reservoir's units, if they were one series.
        end: The simulation at the end of ``history``. Only copies of it ever run.
        memory: After how many steps the reservoir has forgotten, if that is known.
        exact: Whether training began on the engine, without shots.
    """

    reservoir: Reservoir
    scaling: InputScaling | None
    columns: tuple[Any, ...] | None
    shots: int | None
    seeds: tuple[int, int]
    history: np.ndarray | None = None
    end: Stream | None = None
    memory: int | None = None
    exact: bool = False

    def read(self, X: Any) -> Sequences:
        """Return the user's series in the reservoir's units, once sure that it can take them."""
        check_columns(column_names(X), self.columns)
        return self.scaled(read_series(X, self.reservoir.num_channels))

    def scaled(self, inputs: Sequences) -> Sequences:
        """As :meth:`read`, for series that are already arrays."""
        if self.scaling is not None:
            inputs = replace(inputs, values=self.scaling(inputs.values))
        return specification_of(self.reservoir).parse_inputs(inputs, "X")

    def train(
        self, inputs: Sequences, device: Device | None = None, wanted: np.ndarray | None = None
    ) -> tuple[np.ndarray, Driver]:
        """Return the training features, end to end, and a driver that can continue from them.

        A device reads only the ``wanted`` rows, and leaves NaN in the others.
        """
        stream = None
        if device is not None:
            features = device.measure(self.reservoir, inputs, wanted)
        elif inputs.form == "single":
            stream = Stream(self.reservoir, shots=self.shots, seed=self.seeds[0])
            features = stream.run(inputs.values)
        else:
            features = self._from_initial_state(inputs, self.seeds[0])
        history = inputs.values.copy() if inputs.form == "single" else None
        return features, replace(self, history=history, end=stream)

    def features(
        self,
        inputs: Sequences,
        *,
        resume: bool,
        device: Device | None = None,
        wanted: np.ndarray | None = None,
    ) -> np.ndarray:
        """Return the features of all series, end to end, with shape ``(rows, features)``.

        With ``resume``, one new series follows on from one training series. Everything else begins
        from the initial state. ``device`` and ``wanted`` are as for :meth:`train`.
        """
        if resume and is_sequel(inputs, self.history):
            return self._follow(inputs.values, device, wanted)[0]
        if device is not None:
            return device.measure(self.reservoir, inputs, wanted)
        # The same data repeat their shots, and other data get shots of their own.
        return self._from_initial_state(inputs, self.seeds[1] ^ zlib.crc32(inputs.values.data))

    def extend(
        self, inputs: Sequences, device: Device | None, wanted: np.ndarray, *, resume: bool
    ) -> tuple[np.ndarray, Driver]:
        """As :meth:`train`, for more training data. The new driver keeps a bounded history."""
        if resume and self.history is not None and inputs.form == "single":
            features, end = self._follow(inputs.values, device, wanted)
            driver = replace(self, history=np.concatenate([self.history, inputs.values]), end=end)
        else:
            seeds = int(np.random.default_rng(self.seeds[0]).integers(2**63)), self.seeds[1]
            features, driver = replace(self, seeds=seeds).train(inputs, device, wanted)
        if driver.history is not None:
            driver = replace(driver, history=driver.history[-_KEPT_ROWS:].copy())
        return features, driver

    def tail(self, device: Device) -> np.ndarray:
        """Return the last training inputs, which bring a device to where training ended."""
        if self.history is None:
            return np.empty((0, self.reservoir.num_channels))
        steps, window = self.memory, device.estimator.window
        features = specification_of(self.reservoir).features
        if window is not None and not any(isinstance(feature, Parity) for feature in features):
            steps = window - 1
        elif window is not None and steps is not None:
            steps = max(steps, window - 1)
        return self.history[0 if steps is None else max(len(self.history) - steps, 0) :]

    def _follow(
        self, values: np.ndarray, device: Device | None, wanted: np.ndarray | None
    ) -> tuple[np.ndarray, Stream | None]:
        """The features of rows that follow the history, and the simulation after them."""
        if device is not None:
            tail = self.tail(device)
            read = np.ones(len(values), bool) if wanted is None else wanted
            read = np.r_[np.zeros(len(tail), bool), read]
            rows = device.measure(self.reservoir, one_series(np.r_[tail, values]), read)
            return rows[len(tail) :], None
        if self.end is None:  # a device did the training
            stream = Stream(self.reservoir, shots=self.shots, seed=self.seeds[1])
            stream.run(self.history)
        else:
            stream = self.end.copy()
        return stream.run(values), stream

    def _from_initial_state(self, inputs: Sequences, seed: int) -> np.ndarray:
        end_to_end = replace(inputs, form="single")
        return simulate(self.reservoir, end_to_end, shots=self.shots, seed=seed)

"""The part of a fitted model that turns the user's series into features."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from qiskit_reservoir.circuits.inputs import Sequences, as_sequences
from qiskit_reservoir.learning.data import column_names
from qiskit_reservoir.learning.scaling import InputScaling
from qiskit_reservoir.reservoir import Reservoir, specification_of
from qiskit_reservoir.simulation import Stream, simulate

# Single precision, or a pipeline's round-off, must not disguise the training series.
_SAME_SERIES = 1e-6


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
    """

    reservoir: Reservoir
    scaling: InputScaling | None
    columns: tuple[Any, ...] | None
    shots: int | None
    seeds: tuple[int, int]
    history: np.ndarray | None = None
    end: Stream | None = None

    def read(self, X: Any) -> Sequences:
        """Return the user's series in the reservoir's units, once sure that it can take them."""
        columns = column_names(X)
        if None not in (columns, self.columns) and columns != self.columns:
            raise ValueError(
                f"X has the columns {columns}, but the model was fitted on {self.columns}; they "
                "must be the same, in the same order."
            )
        inputs = as_sequences(X, self.reservoir.num_channels, "X")
        if self.scaling is not None:
            inputs = replace(inputs, values=self.scaling(inputs.values))
        specification_of(self.reservoir).parse_inputs(inputs.shaped(inputs.values), "X")
        return inputs

    def train(self, inputs: Sequences) -> tuple[np.ndarray, Driver]:
        """Return the training features, end to end, and a driver that can continue from them."""
        if inputs.form != "single":
            return self._from_initial_state(inputs, self.seeds[0]), self
        stream = Stream(self.reservoir, shots=self.shots, seed=self.seeds[0])
        return stream.run(inputs.values), replace(self, history=inputs.values.copy(), end=stream)

    def features(self, inputs: Sequences, *, resume: bool) -> np.ndarray:
        """Return the features of all series, end to end, with shape ``(rows, features)``.

        With ``resume``, one new series follows on from one training series. Everything else begins
        from the initial state.
        """
        if resume and self.end and inputs.form == "single" and not self._is_history(inputs.values):
            return self.end.copy().run(inputs.values)
        return self._from_initial_state(inputs, self.seeds[1])

    def _from_initial_state(self, inputs: Sequences, seed: int) -> np.ndarray:
        features = simulate(
            self.reservoir, inputs.shaped(inputs.values), shots=self.shots, seed=seed
        )
        if inputs.form == "list":
            return np.concatenate(features)
        return features.reshape(len(inputs.values), self.reservoir.num_features)

    def _is_history(self, values: np.ndarray) -> bool:
        if self.history is None or values.shape != self.history.shape:
            return False
        tolerance = _SAME_SERIES * np.ptp(self.history, axis=0)
        return bool(np.all(np.abs(values - self.history) <= tolerance))

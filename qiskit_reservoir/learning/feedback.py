"""Regression on a reservoir with feedback."""

from __future__ import annotations

import zlib
from functools import partial
from typing import Any

import numpy as np

from qiskit_reservoir.circuits.inputs import Sequences
from qiskit_reservoir.learning.options import ReservoirOptions
from qiskit_reservoir.learning.recursion import RecursionRegressor
from qiskit_reservoir.learning.scaling import fit_scaling
from qiskit_reservoir.learning.washout import choose_washouts, recursion_steps
from qiskit_reservoir.library import FeedbackReservoir, feedback_reservoir
from qiskit_reservoir.simulation import Stream

_FEWEST_QUBITS = 4


class FeedbackRegressor(RecursionRegressor, ReservoirOptions[FeedbackReservoir]):
    """``ReservoirRegressor`` for a ``FeedbackReservoir``, which runs on the engine only.

    Args:
        reservoir: The default is ``feedback_reservoir`` with four qubits, or one for each channel
            if there are more.
        readout: As for ``ReservoirRegressor``.
        washout: As for ``ReservoirRegressor``.
        scaling: As for ``ReservoirRegressor``.
        start: As for ``ReservoirRegressor``.
        shots: Shots for each row. The sampled means are what is fed back.
        random_state: As for ``ReservoirRegressor``.
    """

    def _prepare(self, inputs: Sequences, rng: np.random.Generator) -> tuple[Any, list[int]]:
        loop, channels = self.reservoir, inputs.values.shape[1]
        if loop is None:
            seed = None if self.random_state is None else rng
            loop = feedback_reservoir(max(_FEWEST_QUBITS, channels), channels=channels, seed=seed)
        elif not isinstance(loop, FeedbackReservoir):
            raise TypeError(
                f"reservoir must be a FeedbackReservoir or None, got {type(loop).__name__}."
            )
        if channels != loop.num_channels:
            raise ValueError(
                f"X has {channels} channel(s), but the reservoir takes {loop.num_channels}."
            )
        scaling = fit_scaling(self.scaling, inputs.values, loop.input_range)

        def run_exactly(values: np.ndarray, start: float) -> np.ndarray:
            """Both the qubits and the fed-back features remember, so both start apart."""
            label = {-1: "1", 0: "+", 1: "0"}[round(start)] * loop.reservoir.num_qubits
            state = Stream(loop.reservoir, initial_state=label)
            previous = np.full(loop.reservoir.num_features, start)
            return self._run((loop, scaling, None, 0), values, (state, previous))[0]

        system = loop, scaling, self.shots, int(rng.integers(2**63))
        return system, choose_washouts(self.washout, partial(recursion_steps, run_exactly), inputs)

    def _run(self, system: Any, values: np.ndarray, state: Any) -> tuple[np.ndarray, Any]:
        loop, scaling, shots, seed = system
        if state is None:
            # The same series repeats its shots, and another gets shots of its own.
            state = Stream(loop.reservoir, shots=shots, seed=seed ^ zlib.crc32(values.data)), None
        features, stream = loop.advance(values if scaling is None else scaling(values), *state)
        return features, (stream, features[-1].copy() if len(features) else state[1])

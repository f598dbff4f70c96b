"""Reservoirs whose last measured means set some of the next step's angles."""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector
from qiskit.quantum_info import SparsePauliOp

from qiskit_reservoir.circuits.inputs import Sequences, as_real_array, as_sequences
from qiskit_reservoir.library.encoding import input_channels
from qiskit_reservoir.reservoir import Reservoir, specification_of
from qiskit_reservoir.scalars import as_count, as_real
from qiskit_reservoir.simulation import Stream
from qiskit_reservoir.simulation.feedback import run_closed_loop

_ROUND_OFF = 1e-12


@dataclass(frozen=True, eq=False)
class FeedbackReservoir:
    """A reservoir whose last channels are set by its own features. Immutable.

    In row ``t`` those channels take ``weights @ features[t - 1]``, clipped to their
    ``input_range``; the features before the first row are zero. The other channels take the input.
    The step is then nonlinear in the state, so the exact analyses do not apply to it.

    Attributes:
        reservoir: Any reservoir, with noise or a placement if wanted. Its input channels come
            first, and the fed-back ones after them.
        weights: Shape ``(fed-back channels, features)``, in those channels' own units.
    """

    reservoir: Reservoir
    weights: np.ndarray

    def __post_init__(self) -> None:
        specification_of(self.reservoir)  # refuses anything else
        weights = as_real_array(self.weights, "weights").copy()
        channels, features = self.reservoir.num_channels, self.reservoir.num_features
        if weights.shape[1:] != (features,) or not 0 < len(weights) < channels:
            raise ValueError(
                f"weights must have a column for each of the {features} features and a row for "
                f"each fed-back channel, leaving some of the {channels} channel(s) for the input, "
                f"but it has shape {weights.shape}."
            )
        if not np.isfinite(weights).all():
            raise ValueError("weights must be finite.")
        weights.flags.writeable = False
        object.__setattr__(self, "weights", weights)

    @property
    def num_channels(self) -> int:
        """The number of channels that take the input."""
        return self.reservoir.num_channels - len(self.weights)

    @property
    def input_range(self) -> np.ndarray:
        """The limits of those channels, with shape ``(num_channels, 2)``."""
        return self.reservoir.input_range[: self.num_channels]

    def with_noise(self, noise_model: Any) -> FeedbackReservoir:
        """Return the same loop around ``reservoir.with_noise(noise_model)``."""
        return replace(self, reservoir=self.reservoir.with_noise(noise_model))

    def on_backend(self, backend: Any, qubits: Any = None) -> FeedbackReservoir:
        """Return the same loop around ``reservoir.on_backend(backend, qubits)``."""
        return replace(self, reservoir=self.reservoir.on_backend(backend, qubits))

    def simulate(
        self,
        inputs: Any,
        *,
        shots: int | None = None,
        seed: int | np.random.Generator | None = None,
    ) -> Any:
        """Return the features after each input, in the forms that ``simulate`` takes and gives.

        Args:
            inputs: Series with ``num_channels`` channels, within ``input_range``.
            shots: As for ``simulate``. The sampled means are what is fed back.
            seed: Seeds the shots.
        """
        sequences = as_sequences(inputs, self.num_channels)
        self._check_range(sequences)
        stream = Stream(self.reservoir, shots=shots, seed=seed)
        features = np.empty((len(sequences.values), self.reservoir.num_features))
        for values, out in zip(*map(sequences.split, (sequences.values, features)), strict=True):
            stream.reset()
            out[:], stream = self.advance(values, stream)
        return sequences.shaped(features)

    def advance(
        self, chunk: Any, stream: Stream, previous: np.ndarray | None = None
    ) -> tuple[np.ndarray, Stream]:
        """Run one chunk of a series.

        Args:
            chunk: Shape ``(T,)`` or ``(T, num_channels)``.
            stream: A stream of ``reservoir``, in the state before the chunk. It does not change.
            previous: The features of the row before the chunk; zero by default.

        Returns:
            The features, of shape ``(T, features)``, and the stream after them.
        """
        sequences = as_sequences(chunk, self.num_channels, "chunk")
        if sequences.form != "single":
            raise ValueError("chunk must be one series, of shape (T,) or (T, channels).")
        if not isinstance(stream, Stream) or stream.reservoir != self.reservoir:
            raise ValueError("stream must be a Stream of this object's reservoir.")
        self._check_range(sequences)
        low, high = self.reservoir.input_range.T
        centre, radius = (low + high) / 2, (high - low) / 2
        weights = np.pad(self.weights, ((self.num_channels, 0), (0, 0))) / radius[:, None]
        offsets = (np.pad(sequences.values, ((0, 0), (0, len(self.weights)))) - centre) / radius
        if previous is None:
            previous = np.zeros(self.reservoir.num_features)
        return run_closed_loop(stream, previous, weights, offsets)[1:]

    def _check_range(self, inputs: Sequences) -> None:
        """The loop clips every channel, which must not change an input unnoticed."""
        low, high = self.input_range.T
        excess = np.maximum(low - inputs.values, inputs.values - high)
        if (outside := np.argwhere(excess > _ROUND_OFF * (high - low))).size:
            row, channel = outside[0]
            raise ValueError(
                f"A feedback reservoir's inputs must lie in its input_range, but "
                f"{inputs.describe(row)}, channel {channel} is {inputs.values[row, channel]}, "
                f"outside [{low[channel]}, {high[channel]}]."
            )


def feedback_reservoir(
    num_qubits: int = 4,
    *,
    channels: int = 1,
    gain: float = 0.5,
    feedback: float = 0.8,
    seed: int | np.random.Generator | None = None,
) -> FeedbackReservoir:
    """Return a reservoir that remembers only through feedback, as Kobayashi et al. (2024) propose.

    Every step resets all qubits. Each is turned from the equator by the last step's mean Z of the
    qubit before it, so that information travels round a ring; the first qubit also takes the
    input. Fixed RXX gates then join neighbours. On a device each step is one shallow circuit,
    however long the memory.

    Args:
        num_qubits: The number of qubits, at least 2.
        channels: The number of input channels, at most one for each qubit. They enter at qubits
            spread evenly round the ring.
        gain: The angle, in radians, by which an input of 1 turns its qubit.
        feedback: The angle by which a mean of 1 turns the next qubit. At 0 there is no memory.
            From about 1 up the reservoir may never forget.
        seed: Draws the fixed angles. Without one, every call returns the same reservoir.

    Returns:
        A reservoir that reads Z on each qubit, and then ZZ on each pair.
    """
    width = as_count(num_qubits, "num_qubits", minimum=2)
    if as_count(channels, "channels") > width:
        raise ValueError(f"channels must be at most num_qubits ({width}), got {channels}.")
    gain, feedback = as_real(gain, "gain"), as_real(feedback, "feedback")
    rng = np.random.default_rng(0 if seed is None else seed)
    inputs, means = input_channels(channels), ParameterVector("z", width)
    drives = {k * width // channels: gain * u for k, u in enumerate(inputs)}

    step = QuantumCircuit(width)
    step.reset(range(width))
    for qubit in range(width):
        offset = np.pi / 2 + rng.uniform(-0.4, 0.4)
        step.ry(offset + feedback * means[qubit - 1] + drives.get(qubit, 0), qubit)
    for qubit in range(width - 1):
        step.rxx(rng.uniform(0.1, 0.4), qubit, qubit + 1)
    supports = [qubits for size in (1, 2) for qubits in combinations(range(width), size)]
    observables = [
        SparsePauliOp.from_sparse_list([("Z" * len(qubits), qubits, 1)], width)
        for qubits in supports
    ]
    reservoir = Reservoir(step, observables, channels=[*inputs, *means])
    return FeedbackReservoir(reservoir, np.eye(width, len(supports)))

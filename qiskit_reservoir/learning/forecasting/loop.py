"""Drive a reservoir with observations, and then with its readout's predictions.

Predictions are *positions*: values on the scale where each channel's input range is -1 to 1.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from qiskit_reservoir.engine.saturation import saturate
from qiskit_reservoir.learning.data import one_series
from qiskit_reservoir.learning.device import Device
from qiskit_reservoir.learning.driver import Driver
from qiskit_reservoir.learning.readout import PerOutputReadout
from qiskit_reservoir.learning.scaling import CORE
from qiskit_reservoir.simulation import Stream
from qiskit_reservoir.simulation.feedback import run_closed_loop

# A forecast may pass the observed range by this share of it.
_MARGIN = 0.125
# A series that arrives in chunks keeps this many earlier rows, so that memory stays bounded.
KEPT_ROWS = 10_000


@dataclass(frozen=True, eq=False)
class Origin:
    """A reservoir after some inputs.

    Attributes:
        inputs: Those inputs, in the reservoir's units, from which a device replays the state.
        stream: The simulation after them, if the engine ran them. Only copies of it ever run.
        features: The features of the last row, if they have been read.
    """

    inputs: np.ndarray
    stream: Stream | None = None
    features: np.ndarray | None = None


@dataclass(frozen=True, eq=False)
class AffineReadout:
    """``features @ weights.T + intercept``, which the engine can loop inside one kernel."""

    weights: np.ndarray
    intercept: np.ndarray

    def __call__(self, features: np.ndarray) -> np.ndarray:
        """Return positions of shape ``(rows, channels)``."""
        return features @ self.weights.T + self.intercept

    @classmethod
    def of(cls, readout: Any, features: np.ndarray) -> AffineReadout | None:
        """Return a fitted readout's coefficients, if they are all there is to its predictions."""
        parts = readout.estimators if isinstance(readout, PerOutputReadout) else (readout,)
        if not all(hasattr(part, "coef_") and hasattr(part, "intercept_") for part in parts):
            return None
        predicted = np.reshape(readout.predict(features), (len(features), -1))
        weights = np.concatenate([np.ravel(part.coef_) for part in parts])
        intercept = np.concatenate([np.ravel(part.intercept_) for part in parts])
        outputs = predicted.shape[1]
        if len(weights) != outputs * features.shape[1] or len(intercept) not in (1, outputs):
            return None
        affine = cls(weights.reshape(outputs, -1), np.resize(intercept, outputs))
        round_off = 1e-12 * (1 + np.abs(affine.weights) @ np.abs(features).max(axis=0))
        return affine if np.all(np.abs(affine(features) - predicted) <= round_off) else None


@dataclass(frozen=True, eq=False)
class Loop:
    """A driver's reservoir on the engine or on a device. It lasts for one call to the model."""

    driver: Driver
    device: Device | None = None

    def positions(self, values: np.ndarray) -> np.ndarray:
        """Return the positions of values in the user's units; new extremes are not squeezed."""
        centre, unit = self._user_scale()
        return (values - centre) / np.where(unit > 0, unit, np.inf)

    def values(self, positions: np.ndarray) -> np.ndarray:
        """Return positions in the user's units."""
        centre, unit = self._user_scale()
        return centre + positions * unit

    def inputs(self, positions: np.ndarray) -> np.ndarray:
        """Return positions as legal inputs in the reservoir's units."""
        low, high = self.driver.reservoir.input_range.T
        scaled = (low + high) / 2 + saturate(positions, self._core) * (high - low) / 2
        return np.clip(scaled, low, high)

    def beginning(self, index: int = 0) -> Origin:
        """Return the initial state; each ``index`` has shots of its own."""
        driver = self.driver
        nothing = np.empty((0, driver.reservoir.num_channels))
        if self.device is not None:
            return Origin(nothing)
        seed = np.random.default_rng([driver.seeds[1], index])
        return Origin(nothing, Stream(driver.reservoir, shots=driver.shots, seed=seed))

    def read(self, origin: Origin, inputs: np.ndarray) -> tuple[np.ndarray, Origin]:
        """Return the features of ``inputs``, which follow on ``origin``, and the new origin."""
        stream = None
        if self.device is None:
            stream = self._stream(origin)
            features = stream.run(inputs)
        else:
            tail = replace(self.driver, history=origin.inputs).tail(self.device)
            wanted = np.arange(len(tail) + len(inputs)) >= len(tail)
            series = one_series(np.r_[tail, inputs])
            features = self.device.measure(self.driver.reservoir, series, wanted)[wanted]
        return features, Origin(
            np.r_[origin.inputs[-KEPT_ROWS:], inputs], stream, features[-1].copy()
        )

    def skip(self, origin: Origin, inputs: np.ndarray) -> Origin:
        """Return the origin after ``inputs``, which costs a device nothing."""
        if self.device is None:
            return self.read(origin, inputs)[1] if len(inputs) else origin
        return Origin(np.r_[origin.inputs[-KEPT_ROWS:], inputs])

    def close(
        self,
        origin: Origin,
        readout: Callable[[np.ndarray], np.ndarray],
        horizon: int,
        so_far: list[np.ndarray] | None = None,
    ) -> np.ndarray:
        """Return the next ``horizon`` positions, each predicted from those before it.

        A device's steps also go into the empty list ``so_far``, where they outlast a failure.
        """
        if self.device is not None or origin.stream is None or origin.features is None:
            origin = self.read(Origin(origin.inputs[:-1]), origin.inputs[-1:])[1]
        last = np.array([origin.features])
        if isinstance(readout, AffineReadout) and origin.stream is not None:
            offsets = np.broadcast_to(readout.intercept, (horizon - 1, len(readout.weights)))
            later = run_closed_loop(origin.stream, last[0], readout.weights, offsets, self._core)[1]
            return np.r_[readout(last), readout(later)]
        predictions = [] if so_far is None else so_far
        predictions.append(readout(last))
        for _ in range(horizon - 1):
            if self.device is None:  # the engine replays nothing, so the inputs need not pile up
                origin = replace(origin, inputs=origin.inputs[:0])
            last, origin = self.read(origin, self.inputs(predictions[-1]))
            predictions.append(readout(last))
        return np.concatenate(predictions)

    @property
    def _core(self) -> float:
        return 1.0 if self.driver.scaling is None else self.driver.scaling.affine

    def _user_scale(self) -> tuple[np.ndarray, np.ndarray]:
        """The value at position 0, and the size of one unit: zero for a constant channel."""
        if (scaling := self.driver.scaling) is None:
            low, high = self.driver.reservoir.input_range.T
            return (low + high) / 2, (high - low) / 2
        return scaling.centre, np.where(np.isinf(scaling.radius), 0, scaling.radius / CORE)

    def _stream(self, origin: Origin) -> Stream:
        if origin.stream is not None:
            return origin.stream.copy()
        stream = Stream(self.driver.reservoir, shots=self.driver.shots, seed=self.driver.seeds[1])
        stream.run(origin.inputs)
        return stream


def confine(positions: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """Clip predictions to a little beyond ``seen``, the lowest and the highest observed row."""
    low, high = seen
    return np.clip(positions, low - _MARGIN * (high - low), high + _MARGIN * (high - low))

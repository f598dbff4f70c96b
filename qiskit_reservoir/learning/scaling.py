"""The map from the user's units into a reservoir's input range."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from qiskit_reservoir.engine.saturation import saturate

# The training range fills this share of the input range.
CORE = 0.8
_ROUND_OFF = 16 * np.finfo(float).eps
# An outlier is one of very few values, and lies many times the range of the others beyond them.
_ROWS_PER_OUTLIER, _FEWEST_ROWS, _FAR = 500, 20, 10


@dataclass(frozen=True, eq=False)
class InputScaling:
    """An affine map on and near the training range, with tails that approach the range's ends.

    The map is smooth and strictly increasing, so values beyond the training range stay apart and
    stay legal. A channel that was constant in training is held at the middle of its input range,
    since the readout cannot have learnt what its changes mean.

    Attributes:
        centre: The middle of each channel's training range, shape ``(channels,)``.
        radius: Half the width of that range, infinite for a constant channel.
        input_range: The range to map into, shape ``(channels, 2)``.
        affine: The share of that range over which the map is affine. Test data often pass the
            training range by a little, and a bend there would move the features off the trained
            path, which a weakly penalised readout magnifies.
    """

    centre: np.ndarray
    radius: np.ndarray
    input_range: np.ndarray
    affine: float = 0.95

    @classmethod
    def from_data(cls, values: np.ndarray, input_range: np.ndarray) -> InputScaling:
        """Fit the map to training values of shape ``(rows, channels)``, less any outliers."""
        low, high = np.transpose([_usual_range(channel) for channel in values.T])
        centre, radius = low / 2 + high / 2, high / 2 - low / 2
        varies = radius > _ROUND_OFF * np.abs(centre)
        return cls(centre, np.where(varies, radius, np.inf), input_range)

    @property
    def has_constants(self) -> bool:
        """Whether the map ignores some channel."""
        return bool(np.isinf(self.radius).any())

    def require_constants(self, values: np.ndarray) -> None:
        """Refuse more training values in which a channel that the map ignores has changed."""
        changed = np.isinf(self.radius) & ~np.isclose(values, self.centre, 1e-6, 0).all(axis=0)
        if changed.any():
            raise ValueError(
                f"Channel {changed.argmax()} of X was constant when the scaling was fixed, so the "
                "model ignores it, but now it changes. Fit again on rows in which it varies."
            )

    def __call__(self, values: np.ndarray) -> np.ndarray:
        """Return values of shape ``(rows, channels)`` in the reservoir's units."""
        low, high = self.input_range.T
        with np.errstate(over="ignore"):
            position = CORE * (values - self.centre) / self.radius
            if not np.abs(position).max(initial=0) <= self.affine:
                beyond = np.abs(position) > self.affine
                position[beyond] = saturate(position[beyond], self.affine)
        return np.minimum(np.maximum((low + high) / 2 + position * (high - low) / 2, low), high)


def check_scaling(scaling: object) -> None:
    """Refuse a bad value of the ``scaling`` option."""
    if scaling not in ("auto", None):
        raise ValueError(f"scaling must be 'auto' or None, got {scaling!r}.")


def fit_scaling(scaling: object, values: np.ndarray, limits: np.ndarray) -> InputScaling | None:
    """Return the map from ``values`` into ``limits`` that the ``scaling`` option asks for."""
    check_scaling(scaling)
    return InputScaling.from_data(values, limits) if scaling else None


def _usual_range(values: np.ndarray) -> tuple[float, float]:
    """The range without outliers, one of which would squeeze all other values into a point."""
    if len(values) >= _FEWEST_ROWS:
        spared = 1 + len(values) // _ROWS_PER_OUTLIER
        low, high = np.partition(values, [spared, -1 - spared])[[spared, -1 - spared]].tolist()
        # Where the others are constant, the rare values are the signal.
        if high - low > 2 * _ROUND_OFF * abs(high):
            reach = _FAR * (high - low)
            values = values[(values >= low - reach) & (values <= high + reach)]
    return values.min(), values.max()

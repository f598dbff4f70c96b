"""The errors of a ridge readout on later rows, when it is trained on earlier ones."""

from __future__ import annotations

from collections.abc import Callable
from itertools import pairwise

import numpy as np

# The normal equations are far quicker than TimeSeriesRidge's factorisation, and accurate enough for
# derivatives down to the smallest of these penalties.
ALPHAS = np.logspace(2, -10, 25)
FEWEST_ROWS = 16
_QUARTERS = 4
_ROUND_OFF = 1e-12


class Validation:
    """Predicts each of the last three quarters of the usable rows from all the rows before it.

    Args:
        targets: Shape ``(rows, outputs)``.
        usable: Which entries of ``targets`` take part.

    Raises:
        ValueError: If an output has too few usable rows, or is constant on the validated ones.
    """

    def __init__(self, targets: np.ndarray, usable: np.ndarray) -> None:
        # Outputs with the same gaps share their decompositions.
        groups: dict[bytes, list[int]] = {}
        for output, mask in enumerate(usable.T):
            groups.setdefault(mask.tobytes(), []).append(output)
        self._groups = []
        for outputs in groups.values():
            rows = np.flatnonzero(usable[:, outputs[0]])
            if len(rows) < FEWEST_ROWS:
                raise ValueError(
                    f"y has {len(rows)} known targets after the washout; tuning needs at least "
                    f"{FEWEST_ROWS} for each output."
                )
            values = targets[rows][:, outputs]
            values = values / np.maximum(np.abs(values).max(axis=0), np.finfo(float).tiny)
            validated = values[len(rows) // _QUARTERS :]
            deviation = validated.std(axis=0)
            if deviation.min() <= _ROUND_OFF:
                raise ValueError(
                    f"Output {outputs[deviation.argmin()]} of y is constant on the validation "
                    "rows, so there is nothing to tune for."
                )
            unit = deviation * np.sqrt(len(validated) * targets.shape[1])
            self._groups.append((rows, (values - values.mean(axis=0)) / unit))

    def __call__(
        self, features: np.ndarray
    ) -> tuple[np.ndarray, Callable[[np.ndarray], np.ndarray]]:
        """Score features of shape ``(draws, rows, features)`` at each output's best penalty.

        Returns:
            Errors whose squares sum to the NMSE, averaged over outputs and draws, and a function
            that gives such errors for other features at the same penalties.
        """
        chosen = []
        for rows, values in self._groups:
            errors = _errors(features[:, rows], values, ALPHAS[:, None])
            chosen.append(ALPHAS[np.square(errors).sum(axis=(0, 1)).argmin(axis=0)][None])

        def residuals(features: np.ndarray) -> np.ndarray:
            parts = [
                _errors(features[:, rows], values, alphas).ravel()
                for (rows, values), alphas in zip(self._groups, chosen, strict=True)
            ]
            return np.asarray(np.concatenate(parts) / np.sqrt(len(features)))

        return residuals(features), residuals


def _errors(features: np.ndarray, targets: np.ndarray, alphas: np.ndarray) -> np.ndarray:
    """Errors ``(draws, validated rows, penalties, outputs)`` for ``(penalties, outputs)``."""
    draws, rows, width = features.shape
    blocks = []
    for start, stop in pairwise(rows * k // _QUARTERS for k in range(1, _QUARTERS + 1)):
        centred = features[:, :stop] - features[:, :start].mean(axis=1, keepdims=True)
        past, level = centred[:, :start], targets[:start].mean(axis=0)
        gram = past.mT @ past / start
        deviation = np.sqrt(np.diagonal(gram, axis1=1, axis2=2))[:, :, None]
        gain = np.divide(1, deviation, out=np.zeros_like(deviation), where=deviation > _ROUND_OFF)
        levels, axes = np.linalg.eigh(gain * gram * gain.mT)
        axes = gain * axes
        overlap = axes.mT @ (past.mT @ (targets[:start] - level)) / start
        weights = overlap[:, :, None] / (np.maximum(levels, 0)[:, :, None, None] + alphas)
        predicted = centred[:, start:] @ (axes @ weights.reshape(draws, width, -1))
        predicted = predicted.reshape(draws, stop - start, len(alphas), -1)
        blocks.append(predicted + level - targets[start:stop, None])
    return np.concatenate(blocks, axis=1)

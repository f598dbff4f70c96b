"""Error measures for predicted series."""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from qiskit_reservoir.tasks.frames import read_numbers, require_same_order

_ROUND_OFF = 16 * np.finfo(float).eps


def nmse(
    y_true: ArrayLike, y_pred: ArrayLike, *, normalize: Literal["variance", "power"] = "variance"
) -> float:
    """Return the normalised mean squared error.

    Each output is normalised by itself and the results are averaged, so units do not matter.

    Args:
        y_true: The target: ``(T,)``, ``(T, outputs)``, ``(batch, T, outputs)`` or a list of
            series. The rows of several series are pooled.
        y_pred: The prediction, with the same series, rows and outputs.
        normalize: ``"variance"`` divides by the target's variance, so predicting its mean scores
            1. ``"power"`` divides by its mean square, as Suzuki et al. (2022) do; that is small
            for any prediction near the mean of a target that varies little.

    Raises:
        ValueError: If the shapes differ, a value is not finite, or the divisor is zero.
    """
    if normalize not in ("variance", "power"):
        raise ValueError(f"normalize must be 'variance' or 'power', got {normalize!r}.")
    true, predicted = read_numbers(y_true, "y_true"), read_numbers(y_pred, "y_pred")
    for axis in "index", "columns":
        require_same_order(y_true, y_pred, ("y_true", "y_pred"), axis)
    if true.values.shape != predicted.values.shape:
        raise ValueError(
            "y_true and y_pred must match, but their (rows, outputs) are "
            f"{true.values.shape} and {predicted.values.shape}."
        )
    if "single" not in (true.form, predicted.form) and not np.array_equal(
        true.bounds, predicted.bounds
    ):
        raise ValueError("y_true and y_pred must match, but their series differ in length.")
    if not true.values.size:
        raise ValueError("y_true is empty.")

    # In units of each output's largest value, squares neither overflow nor vanish.
    largest = np.abs(true.values).max(axis=0)
    unit = np.where(largest > 0, largest, 1)
    target, error = true.values / unit, (predicted.values - true.values) / unit
    divisor = target.var(axis=0) if normalize == "variance" else np.mean(target**2, axis=0)
    if divisor.min() <= _ROUND_OFF**2:
        name = "y_true" if len(divisor) == 1 else f"Output {divisor.argmin()} of y_true"
        raise ValueError(f"{name} has no {normalize}, so its NMSE is undefined.")
    return float(np.mean(np.mean(error**2, axis=0) / divisor))

"""Targets and column names, read to match a model's inputs."""

from typing import Any

import numpy as np

from qiskit_reservoir.circuits.inputs import Sequences, as_real_array


def as_targets(y: Any, inputs: Sequences, argument: str = "y") -> np.ndarray:
    """Return one target for each input row, end to end: ``(rows,)`` or ``(rows, outputs)``.

    NaN stays, and marks a target that is not known.
    """
    if y is None:
        raise ValueError("The model requires y to be passed, but the target y is None.")
    lengths = np.diff(inputs.bounds)
    if inputs.form == "single":
        return _as_target_series(y, lengths[0], argument, "")
    if not isinstance(y, list | tuple | np.ndarray) or len(y) != len(lengths):
        raise ValueError(
            f"X holds {len(lengths)} series, so {argument} must be a list of {len(lengths)} series."
        )
    series = [
        _as_target_series(y[k], length, argument, f"[{k}]") for k, length in enumerate(lengths)
    ]
    if len(shapes := {target.shape[1:] for target in series}) > 1:
        raise ValueError(
            f"The series in {argument} must have the same outputs, but their rows have shapes "
            f"{sorted(shapes)}."
        )
    return np.concatenate(series)


def column_names(X: Any) -> tuple[Any, ...] | None:
    """Return the columns of a data frame, or those that a list's frames share; else None."""
    tables = X if isinstance(X, list | tuple) else [X]
    names = list(dict.fromkeys(tuple(item.columns) for item in tables if hasattr(item, "columns")))
    if len(names) > 1:
        raise ValueError(
            f"The series in X must have the same columns in the same order, but one has "
            f"{names[0]} and another {names[1]}."
        )
    return names[0] if names else None


def end_to_end(features: np.ndarray | list[np.ndarray]) -> np.ndarray:
    """Return the features of one series, a batch or a list as ``(rows, features)``."""
    if isinstance(features, list):
        return np.concatenate(features)
    return features.reshape(-1, features.shape[-1])


def one_series(values: np.ndarray) -> Sequences:
    """Return checked values of shape ``(T, channels)`` as a single series."""
    return Sequences(values, np.array([0, len(values)]), "single")


def _as_target_series(y: Any, length: int, argument: str, index: str) -> np.ndarray:
    name = argument + index
    target = as_real_array(y, name)
    if target.ndim not in (1, 2) or len(target) != length or 0 in target.shape[1:]:
        raise ValueError(
            f"X{index} has {length} rows, so {name} must have shape ({length},) or "
            f"({length}, outputs), but it has shape {target.shape}."
        )
    if (infinite := np.argwhere(np.isinf(target))).size:
        raise ValueError(
            f"{name} is infinite at row {infinite[0, 0]}. Use NaN for a target that is not known."
        )
    return target

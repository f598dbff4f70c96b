"""Targets and column names, read to match a model's inputs."""

import math
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.base import BaseEstimator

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


def check_table(X: Any) -> None:
    """Refuse an array that is no series of numbers, in the words that scikit-learn expects."""
    if issparse(X):
        raise TypeError("X is sparse, which is not supported. Pass X.toarray().")
    if not isinstance(X, np.ndarray) or X.ndim < 2:
        return
    if X.dtype.kind == "c":
        raise ValueError("Complex data not supported: X must be real.")
    if X.dtype == object:
        try:
            as_real_array(X, "X")
        except TypeError as error:
            raise TypeError(
                f"{error} The argument must be free of strings and all else but numbers."
            ) from error
    if not X.shape[-1]:
        raise ValueError(
            f"X must have at least one column, but it has 0 feature(s) (shape={X.shape}) while a "
            "minimum of 1 is required."
        )


def check_width(X: Any, model: BaseEstimator, advice: str) -> None:
    """Refuse a table of another width than the model was fitted on, or other column names."""
    shape, width = tuple(getattr(X, "shape", [])), model.n_features_in_
    if len(shape) == 2 and shape[1] != width:
        raise ValueError(
            f"X has {shape[1]} features, but {type(model).__name__} is expecting {width} features "
            f"as input. {advice}"
        )
    if len(shape) == 1 and shape[0] and width > 1 and X.dtype != object:
        raise ValueError(f"X has shape {shape}. Reshape your data to {width} columns. {advice}")
    check_columns(column_names(X), getattr(model, "feature_names_in_", None))


def check_columns(columns: Any, fitted: Any) -> None:
    """Refuse column names that differ from those of the training data, if both have names."""
    if columns is not None and fitted is not None and tuple(columns) != tuple(fitted):
        raise ValueError(
            f"X has the columns {tuple(columns)}, but the model was fitted on {tuple(fitted)}; "
            "they must be the same, in the same order."
        )


def check_outputs(targets: np.ndarray, row_shape: tuple[int, ...]) -> np.ndarray:
    """Return ``targets`` with rows of a fitted model's shape, or refuse another output count."""
    given, expected = math.prod(targets.shape[1:]), math.prod(row_shape)
    if given != expected:
        raise ValueError(f"y has {given} output(s), but the model has {expected}.")
    return targets.reshape(-1, *row_shape)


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

"""A user's series, targets and column names, read to match a model."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.base import BaseEstimator
from sklearn.metrics import r2_score

from qiskit_reservoir.circuits.columns import count_columns
from qiskit_reservoir.circuits.inputs import Sequences, as_real_array, as_sequences

# Single precision, or a pipeline's round-off, must not disguise the training series.
_SAME_SERIES = 1e-6
# Newest-first or shuffled rows step back in time more often than this; a change of clocks does not.
_BACKWARD_SHARE = 0.25


def read_series(X: Any, channels: int | None = None) -> Sequences:
    """Return the series in ``X``, which must have some rows; by default, of any one width."""
    check_table(X)
    for series in X if isinstance(X, list | tuple) else [X]:
        if not (isinstance(series, pd.Series | pd.DataFrame) and holds_times(series.index)):
            continue
        if np.sum(series.index[1:] < series.index[:-1]) > _BACKWARD_SHARE * len(series):
            raise ValueError("X must run from its oldest row to its newest: call sort_index().")
    inputs = as_sequences(X, count_columns(X, "X") if channels is None else channels, "X")
    if not len(inputs.values):
        raise ValueError("X is empty: it has 0 samples.")
    return inputs


def holds_times(index: pd.Index) -> bool:
    """Return whether the labels are dates, durations or periods."""
    return isinstance(index, pd.DatetimeIndex | pd.TimedeltaIndex | pd.PeriodIndex)


def is_same_series(values: np.ndarray, history: np.ndarray | None) -> bool:
    """Return whether two arrays of shape ``(T, channels)`` agree up to round-off."""
    if history is None or values.shape != history.shape:
        return False
    return bool(np.all(np.abs(values - history) <= _SAME_SERIES * np.ptp(history, axis=0)))


def shaped_predictions(rows: Any, inputs: Sequences, row_shape: tuple[int, ...]) -> Any:
    """Return a readout's predictions in the form of ``inputs``, with rows as in training."""
    rows = np.reshape(rows, (-1, *row_shape))  # some readouts flatten a single column
    if inputs.form == "single":
        return rows
    return inputs.split(rows) if inputs.form == "list" else np.array(inputs.split(rows))


def score_known(
    predict: Callable[[np.ndarray], Any],
    inputs: Sequences,
    y: Any,
    row_shape: tuple[int, ...],
    sample_weight: Any,
) -> float:
    """Return the mean R² of the outputs; ``predict(wanted)`` gives the rows that have a target."""
    rows = len(inputs.values)
    true = check_outputs(as_targets(y, inputs), row_shape).reshape(rows, -1)
    weights = (
        np.ones(rows)
        if sample_weight is None
        else as_targets(sample_weight, inputs, "sample_weight").reshape(rows)
    )
    known = ~np.isnan(true)
    if known.sum(axis=0).min() < 2:
        raise ValueError("y must have at least two known targets for each output.")
    predicted, wanted = np.empty_like(true), known.any(axis=1)
    predicted[wanted] = np.reshape(predict(wanted), (-1, true.shape[1]))
    scores = [
        r2_score(true[kept, k], predicted[kept, k], sample_weight=weights[kept])
        for k, kept in enumerate(known.T)
    ]
    return float(np.mean(scores))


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
    if isinstance(X, pd.Series) and len(X) and np.ndim(X.iloc[0]):
        raise TypeError(
            "X is a pandas Series of arrays, which could be several series or the rows of one. "
            "Pass a list of arrays for several series, or np.stack(X) for one."
        )
    if isinstance(X, pd.DataFrame):
        for name, column in X.select_dtypes(exclude=["number", "bool"]).items():
            as_real_array(column, f"Column {name!r} of X")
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

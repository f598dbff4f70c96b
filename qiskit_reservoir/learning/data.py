"""A user's series and column names, read to match a model."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.base import BaseEstimator

from qiskit_reservoir.circuits.inputs import Sequences, as_real_array
from qiskit_reservoir.reservoir import Reservoir
from qiskit_reservoir.tasks.frames import pandas_objects, read_numbers

# Single precision, or a pipeline's round-off, must not disguise the training series.
_SAME_SERIES = 1e-6
_CLOCK_CHANGE = np.timedelta64(1, "h")


def read_series(X: Any, channels: int | None = None) -> Sequences:
    """Return the series in ``X``, which must have some rows; by default, of any one width."""
    check_table(X)
    require_time_order(X, "X")
    inputs = read_numbers(X, "X", channels)
    if not len(inputs.values):
        raise ValueError("X is empty: it has 0 samples.")
    return inputs


def read_training_series(X: Any, reservoir: Reservoir | None) -> Sequences:
    """Return the series in ``X``, whose columns go to the channels of ``reservoir`` in order."""
    columns = column_names(X)
    if reservoir is None:
        return read_series(X)
    names = tuple(channel.name for channel in reservoir.channels)
    if columns is not None and columns != names and set(columns) == set(names):
        raise ValueError(
            f"X has the columns {columns}, but the reservoir's channels are {names}; put the "
            "columns in that order."
        )
    return read_series(X, len(names))


def require_time_order(data: Any, argument: str) -> None:
    """Refuse dated rows that step back in time, unless that is local clocks going back an hour."""
    for name, series in pandas_objects(data, argument):
        for level in range(series.index.nlevels):
            times = series.index.get_level_values(level)
            if times.dtype == object and times.inferred_type in ("date", "datetime"):
                times = pd.to_datetime(times, utc=times.inferred_type == "datetime")
            if not holds_times(times):
                continue
            if (back := _steps_back(times.dropna())).size:
                earlier, later = times.dropna()[back[0] : back[0] + 2]
                raise ValueError(
                    f"{name} must run from its oldest row to its newest, but {later} follows "
                    f"{earlier}. Call sort_index(), or pass separate series as a list."
                )
            break  # A later level, such as the time of day, may start again.


def holds_times(index: pd.Index) -> bool:
    """Return whether the labels are dates, durations or periods."""
    return isinstance(index, pd.DatetimeIndex | pd.TimedeltaIndex | pd.PeriodIndex)


def is_same_series(values: np.ndarray, history: np.ndarray | None) -> bool:
    """Return whether two arrays of shape ``(T, channels)`` agree up to round-off."""
    if history is None or values.shape != history.shape:
        return False
    return bool(np.all(np.abs(values - history) <= _SAME_SERIES * np.ptp(history, axis=0)))


def is_sequel(inputs: Sequences, history: np.ndarray | None) -> bool:
    """Return whether ``inputs`` is one series, and new after the one training series."""
    if history is None or inputs.form != "single":
        return False
    return not is_same_series(inputs.values, history)


def check_table(X: Any) -> None:
    """Refuse an array that is no series of numbers, in the words that scikit-learn expects."""
    if issparse(X):
        raise TypeError("X is sparse, which is not supported. Pass X.toarray().")
    if isinstance(X, pd.Series) and len(X) and np.ndim(X.iloc[0]):
        raise TypeError(
            "X is a pandas Series of arrays, which could be several series or the rows of one. "
            "Pass a list of arrays for several series, or np.stack(X) for one."
        )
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
    if hasattr(model, "feature_names_in_"):
        check_columns(column_names(X), model.feature_names_in_)
    shape, width = tuple(getattr(X, "shape", [])), model.n_features_in_
    if len(shape) == 2 and shape[1] != width:
        raise ValueError(
            f"X has {shape[1]} features, but {type(model).__name__} is expecting {width} features "
            f"as input. {advice}"
        )
    if len(shape) == 1 and shape[0] and width > 1 and X.dtype != object:
        raise ValueError(f"X has shape {shape}. Reshape your data to {width} columns. {advice}")


def check_columns(columns: Any, fitted: Any) -> None:
    """Refuse column names that differ from those of the training data, if both have names."""
    if columns is not None and fitted is not None and tuple(columns) != tuple(fitted):
        raise ValueError(
            f"X has the columns {tuple(columns)}, but the model was fitted on {tuple(fitted)}; "
            "they must be the same, in the same order."
        )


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


def _steps_back(times: pd.Index) -> np.ndarray:
    if times.is_monotonic_increasing:
        return np.empty(0, int)
    back = times[1:] < times[:-1]
    if isinstance(times, pd.DatetimeIndex) and times.tz is None:
        steps = np.diff(times.to_numpy())
        really = steps + _CLOCK_CHANGE
        back &= (really <= np.timedelta64(0, "s")) | (really > 2 * np.median(steps))
    return np.flatnonzero(back)

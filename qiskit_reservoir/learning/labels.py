"""Sequences and their labels, as a classifier's users hold them."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from qiskit_reservoir.circuits.inputs import as_real_array
from qiskit_reservoir.learning.data import check_table, require_time_order
from qiskit_reservoir.tasks.frames import naming_columns, read_numbers


def as_sequence_list(X: Any) -> Any:
    """Return ``X`` as a batch ``(n, T, channels)`` or a list, so that each item is a sequence."""
    if getattr(X, "ndim", None) == 1 and X.dtype == object:
        X = list(X)
    if isinstance(X, list | tuple):
        require_time_order(X, "X")
        items = [
            item if _is_array(item) else as_real_array(item, f"X[{k}]") for k, item in enumerate(X)
        ]
        for k, item in enumerate(items):
            if item.ndim not in (1, 2) or 0 in item.shape:
                raise ValueError(
                    f"X[{k}] must be a sequence of shape (T,) or (T, channels) with at least one "
                    f"row, but it has shape {item.shape}."
                )
        # Columns, so that sequences of one step are not taken for the rows of one series.
        return [item[:, None] if item.ndim == 1 else item for item in items]
    check_table(X)
    with naming_columns(X, "X", finite=False):
        array = as_real_array(X, "X")
    if hasattr(X, "iloc") and array.ndim == 2 and not np.isfinite(array).all():
        read_numbers(X, "X")  # names the column
    if array.ndim not in (2, 3) or 0 in array.shape[1:]:
        raise ValueError(
            f"X must be (sequences, T), (sequences, T, channels) or a list of sequences, but it "
            f"has shape {array.shape}. Reshape your data: even one sequence goes in a list."
        )
    return array[:, :, None] if array.ndim == 2 else array


def _is_array(sequence: Any) -> bool:
    return type(sequence) is np.ndarray or hasattr(sequence, "columns")


def as_labels(y: Any, count: int) -> np.ndarray:
    """Return ``count`` labels of shape ``(count,)``, none of them missing."""
    if y is None:
        raise ValueError("The model requires y to be passed, but the target y is None.")
    labels = np.asarray(y)
    if labels.dtype.kind == "U" and isinstance(y, list | tuple):
        given = np.array(y, dtype=object)  # NumPy turns every item of a mixed list into text
        labels = labels if all(isinstance(label, str) for label in given.flat) else given
    if labels.shape not in ((count,), (count, 1)):
        raise ValueError(
            f"X holds {count} sequences, so y must hold {count} labels, but it has shape "
            f"{labels.shape}."
        )
    labels = column_or_1d(labels, warn=True)
    if (missing := np.flatnonzero(pd.isna(labels))).size:
        raise ValueError(f"y[{missing[0]}] is missing (NaN or None); every sequence needs a label.")
    if labels.dtype.kind == "f":
        if np.isinf(labels).any():
            raise ValueError("y must hold labels, but it holds infinity.")
        check_classification_targets(labels)
    return labels


def encode(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the classes, sorted if they can be, and each label's index among them."""
    try:
        classes, codes = np.unique(labels, return_inverse=True)
    except TypeError:
        codes, classes = pd.factorize(labels)
    if len(classes) < 2:
        raise ValueError(f"y has {len(classes)} class, but a classifier needs at least two.")
    return classes, codes


def codes_among(labels: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Return each label's index in ``classes``, which must hold them all."""
    codes = pd.Index(classes, dtype=object).get_indexer(pd.Index(labels, dtype=object))
    if codes.min() < 0:
        raise ValueError(
            f"y[{codes.argmin()}] is {labels.tolist()[codes.argmin()]!r}, which is not among the "
            f"classes {classes.tolist()}. List them all in classes, in the first call."
        )
    return np.asarray(codes)

"""Training any scikit-learn regressor on targets that have several outputs or gaps."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.utils import get_tags

from qiskit_reservoir.learning.ridge import TimeSeriesRidge

_MIN_ROWS = 4


@dataclass(frozen=True)
class PerOutputReadout:
    """A fitted readout made of one regressor for each output.

    Attributes:
        estimators: The regressors, in the order of the outputs.
    """

    estimators: tuple[BaseEstimator, ...]

    def predict(self, features: np.ndarray) -> np.ndarray:
        """Return predictions of shape ``(T, outputs)``."""
        return np.column_stack([estimator.predict(features) for estimator in self.estimators])


def new_readout(readout: BaseEstimator | None, rng: np.random.Generator) -> BaseEstimator:
    """Return an unfitted copy of ``readout``, or the default, with any unset seed drawn."""
    if readout is None:
        return TimeSeriesRidge()
    if isinstance(readout, type) or not (hasattr(readout, "fit") and hasattr(readout, "predict")):
        raise TypeError(
            f"readout must be a scikit-learn estimator such as Ridge(), got {readout!r}."
        )
    copy = clone(readout)
    unset = [
        name
        for name, value in copy.get_params().items()
        if name.rpartition("__")[2] == "random_state" and value is None
    ]
    return copy.set_params(**{name: int(rng.integers(2**31)) for name in unset})


def training_rows(targets: Sequence[np.ndarray], washouts: Sequence[int]) -> np.ndarray:
    """Mark the entries of the joined targets that are past their series' washout and not NaN.

    Args:
        targets: One array of shape ``(T,)`` or ``(T, outputs)`` for each series.
        washouts: The rows to leave out at the start of each series.

    Returns:
        Booleans of shape ``(total rows, outputs)``.

    Raises:
        ValueError: If some output has too few such entries to train on.
    """
    masks = [~np.isnan(np.c_[target]) for target in targets]
    for mask, washout in zip(masks, washouts, strict=True):
        mask[:washout] = False
    usable = np.concatenate(masks)
    counts = usable.sum(axis=0)
    if counts.min() < _MIN_ROWS:
        name = "y" if len(counts) == 1 else f"Output {counts.argmin()} of y"
        raise ValueError(
            f"{name} has {counts.min()} sample(s) left after the washout ({max(washouts)} rows) "
            f"and NaN targets are left out; training needs at least {_MIN_ROWS}."
        )
    return usable


def fit_readout(
    readout: BaseEstimator, features: np.ndarray, targets: np.ndarray, usable: np.ndarray
) -> BaseEstimator | PerOutputReadout:
    """Fit copies of ``readout`` to the usable entries of ``targets``.

    One copy serves all outputs if it can and they have the same gaps; otherwise each gets its own.

    Args:
        readout: An unfitted regressor.
        features: Shape ``(T, features)``.
        targets: Shape ``(T,)`` or ``(T, outputs)``.
        usable: The result of :func:`training_rows`.
    """
    accepts = get_tags(readout).target_tags
    rows = usable[:, 0]
    if usable.shape[1] == 1 and accepts.single_output:
        targets = targets.ravel()
    if targets.ndim == 1 or (accepts.multi_output and np.all(usable == rows[:, None])):
        return clone(readout).fit(features[rows], targets[rows])
    columns = targets.T if accepts.single_output else targets.T[:, :, None]
    return PerOutputReadout(
        tuple(
            clone(readout).fit(features[rows], column[rows])
            for column, rows in zip(columns, usable.T, strict=True)
        )
    )

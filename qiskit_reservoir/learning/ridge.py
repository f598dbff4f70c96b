"""The default readout: ridge regression whose penalty is validated in time order."""

from __future__ import annotations

import copy
from typing import Any, Self, TypeGuard

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from qiskit_reservoir.learning.data import require_time_order
from qiskit_reservoir.learning.row_summary import RowSummary
from qiskit_reservoir.tasks.frames import read_numbers, require_same_order

_DEFAULT_ALPHAS = np.logspace(4, -14, 37)
# Standardising a feature that varies less than this would only magnify its round-off.
_ROUND_OFF = 1e-12
# The share of the predictions' variance that noise may add.
_BEARABLE = 0.1
_SOLUTION = "alpha_", "coef_", "intercept_"


class TimeSeriesRidge(MultiOutputMixin, RegressorMixin, BaseEstimator):
    """Ridge regression that picks each output's penalty by predicting later rows from earlier ones.

    It minimises the mean squared error plus ``alpha`` times the squared weights of the standardised
    features. The rows are cut into at most 12 blocks, whose length is a power of two, and each
    block of the later half is predicted from all the rows before it. The whole search costs about
    one QR decomposition of the data.

    Features that vary by less than 1e-12 count as constant and get no weight.

    Args:
        alphas: The positive penalties to try. The default runs from 1e-14 to 1e4.

    Attributes:
        alpha_: The chosen penalty: a number, or shape ``(outputs,)``.
        coef_: Weights in the features' own units, ``(features,)`` or ``(outputs, features)``.
        intercept_: A number, or shape ``(outputs,)``.
    """

    _summary: RowSummary
    coef_: np.ndarray

    def __init__(self, alphas: ArrayLike | None = None) -> None:
        self.alphas = alphas

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit features ``(T, features)``, oldest row first, to ``(T,)`` or ``(T, outputs)``."""
        features, targets = self._training_rows(X, y, reset=True)
        summary = RowSummary.of(features, targets.reshape(len(targets), -1))
        return self._solve(summary, flat=targets.ndim == 1)

    def partial_fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Add later rows. The result is that of one :meth:`fit` to all rows, in bounded memory."""
        if not self.__sklearn_is_fitted__():
            return self.fit(X, y)
        self._checked_alphas()
        features, targets = self._training_rows(X, y, reset=False)
        targets = targets.reshape(len(targets), -1)
        if targets.shape[1] != (outputs := len(self._summary.origin) - self._summary.width):
            raise ValueError(f"y has {targets.shape[1]} output(s), but the model has {outputs}.")
        self._summary = self._summary.extended(features, targets)
        # Solving costs far more than adding a few rows, so it waits until the weights are read.
        if "coef_" in vars(self):
            self._is_flat = self.coef_.ndim == 1
        for name in _SOLUTION:
            self.__dict__.pop(name, None)
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Return the prediction for each row of features."""
        if self._is_clean(X) and X.shape[1] == getattr(self, "n_features_in_", None):
            with np.errstate(invalid="ignore"):
                predictions = X @ self.coef_.T + self.intercept_
            if np.isfinite(predictions).all():
                return np.asarray(predictions)
        check_is_fitted(self)
        X = validate_data(self, _plain(X, "X"), dtype=float, reset=False)
        return np.asarray(X @ self.coef_.T + self.intercept_)

    def _training_rows(self, X: Any, y: Any, *, reset: bool) -> tuple[np.ndarray, np.ndarray]:
        fewest = 2 if reset else 1
        are_clean = self._is_clean(X) and _is_doubles(y) and len(y) == len(X) >= fewest
        if are_clean and np.isfinite(X).all() and np.isfinite(y).all():
            if reset:
                self.n_features_in_ = X.shape[1]
            if X.shape[1] == self.n_features_in_:
                return X, y
        require_same_order(X, y, ("X", "y"))
        require_time_order(X, "X")
        require_time_order(y, "y")
        options = {"multi_output": True, "y_numeric": True, "ensure_min_samples": fewest}
        X, y = validate_data(
            self, _plain(X, "X"), _plain(y, "y"), dtype=float, reset=reset, **options
        )
        return X, np.asarray(y, dtype=float)

    def _is_clean(self, X: Any) -> TypeGuard[np.ndarray]:
        """Whether ``X`` can skip scikit-learn's checks, which cost more than a small job does."""
        return _is_doubles(X) and X.ndim == 2 and "feature_names_in_" not in vars(self)

    def _solve(self, summary: RowSummary, *, flat: bool) -> Self:
        alphas, width = self._checked_alphas(), summary.width
        first = len(summary.blocks) // 2
        pasts = [summary.merge(*summary.blocks[:first])]
        for block in summary.blocks[first:]:
            pasts.append(summary.merge(pasts[-1], block))
        whole = pasts.pop()
        mean = (summary.origin + whole[0] / whole[0, 0])[1:width]
        deviation = np.linalg.norm(whole[1:, 1:width], axis=0) / np.sqrt(summary.rows)
        gain = standardising_gain(mean, deviation)

        errors = np.zeros((len(alphas), whole.shape[1] - width))
        # A lone penalty needs no validation.
        for index, past in enumerate(pasts if len(alphas) > 1 else [], start=first):
            weights = _ridge_path(past, gain, index * summary.size * alphas)
            block = summary.blocks[index]
            errors += np.square(block[:, :width] @ weights - block[:, width:]).sum(axis=1)

        best = errors.argmin(axis=0)
        weights = _ridge_path(whole, gain, summary.rows * alphas)[best, :, np.arange(len(best))]
        coef, origin = weights[:, 1:], summary.origin
        outputs = 0 if flat else slice(None)
        self._summary = summary
        self.alpha_ = alphas[best][outputs]
        self.coef_ = coef[outputs]
        self.intercept_ = (origin[width:] + weights[:, 0] - coef @ origin[1:width])[outputs]
        return self

    def _checked_alphas(self) -> np.ndarray:
        """The penalties from the largest down, so that a tie goes to the simplest model."""
        if self.alphas is None:
            return _DEFAULT_ALPHAS
        alphas = np.unique(np.asarray(self.alphas, dtype=float))[::-1]
        if not (alphas.size and np.all((alphas > 0) & np.isfinite(alphas))):
            raise ValueError(f"alphas must be positive, finite numbers, got {self.alphas!r}.")
        return alphas

    def __getattr__(self, name: str) -> Any:
        if name not in _SOLUTION or "_is_flat" not in vars(self):
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        return vars(self._solve(self._summary, flat=self._is_flat))[name]

    def __sklearn_is_fitted__(self) -> bool:
        return "_summary" in vars(self)


def split_outputs(ridge: TimeSeriesRidge) -> tuple[TimeSeriesRidge, ...]:
    """Return the fitted model that each output would have had alone."""
    summary = ridge._summary
    outputs = range(len(summary.origin) - summary.width)
    return tuple(copy.copy(ridge)._solve(summary.for_output(k), flat=True) for k in outputs)


def bears_noise(ridge: TimeSeriesRidge, variances: np.ndarray) -> bool:
    """Return whether independent noise in the features stays small beside each fitted output."""
    summary = ridge._summary
    weights = np.atleast_2d(ridge.coef_).T
    centred = summary.merge(*summary.blocks)[1:, 1 : summary.width]
    signal = np.square(centred @ weights).sum(axis=0) / summary.rows
    return bool(np.all(variances @ np.square(weights) <= _BEARABLE * signal))


def standardising_gain(mean: np.ndarray, deviation: np.ndarray) -> np.ndarray:
    """Return one over each feature's deviation, or 0 for a feature that is only round-off."""
    varies = deviation > _ROUND_OFF * np.maximum(np.abs(mean), 1)
    return np.asarray(np.divide(1, deviation, out=np.zeros_like(deviation), where=varies))


def _is_doubles(data: Any) -> bool:
    is_plain = type(data) is np.ndarray and data.dtype == float and data.ndim in (1, 2)
    return bool(is_plain and data.size)


def _plain(data: Any, argument: str) -> Any:
    """``data``, less the column types and masks that scikit-learn misreads or does not name."""
    if not isinstance(data, pd.DataFrame | pd.Series | np.ma.MaskedArray) or not data.size:
        return data
    values = read_numbers(data, argument).values.reshape(data.shape)
    return pd.DataFrame(values, columns=data.columns) if isinstance(data, pd.DataFrame) else values


def _ridge_path(triangle: np.ndarray, gain: np.ndarray, penalties: np.ndarray) -> np.ndarray:
    """Return the intercept and weights for each penalty, shape ``(penalties, width, outputs)``.

    Below its first row, the factor of [1, features, targets] is the factor of the centred data.
    """
    width = 1 + len(gain)
    left, singular, right = np.linalg.svd(triangle[1:, 1:width] * gain, full_matrices=False)
    shrinkage = singular / (singular**2 + penalties[:, None])
    weights = (right * gain).T @ (shrinkage[:, :, None] * (left.T @ triangle[1:, width:]))
    intercept = (triangle[0, width:] - triangle[0, 1:width] @ weights) / triangle[0, 0]
    return np.concatenate([intercept[:, None], weights], axis=1)

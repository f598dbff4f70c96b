"""The default readout: ridge regression whose penalty is validated in time order."""

from __future__ import annotations

from itertools import pairwise
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

_DEFAULT_ALPHAS = np.logspace(4, -14, 37)
_FOLDS = 5
# Standardising a feature that varies less than this would only magnify its round-off.
_ROUND_OFF = 1e-12
_CHUNK_ROWS = 4096


class TimeSeriesRidge(MultiOutputMixin, RegressorMixin, BaseEstimator):
    """Ridge regression that picks each output's penalty by predicting later rows from earlier ones.

    It minimises the mean squared error plus ``alpha`` times the squared weights of the standardised
    features. The later half of the rows is cut into five blocks, and each block is predicted from
    all the rows before it. The whole search costs about one QR decomposition of the data.

    Features that vary by less than 1e-12 count as constant and get no weight.

    Args:
        alphas: The positive penalties to try. The default runs from 1e-14 to 1e4.

    Attributes:
        alpha_: The chosen penalty: a number, or shape ``(outputs,)``.
        coef_: Weights in the features' own units, ``(features,)`` or ``(outputs, features)``.
        intercept_: A number, or shape ``(outputs,)``.
    """

    def __init__(self, alphas: ArrayLike | None = None) -> None:
        self.alphas = alphas

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit features ``(T, features)``, oldest row first, to ``(T,)`` or ``(T, outputs)``."""
        alphas = self._checked_alphas()
        features, y = validate_data(
            self, X, y, dtype=float, multi_output=True, y_numeric=True, ensure_min_samples=2
        )
        targets = np.asarray(y, dtype=float).reshape(len(features), -1)
        mean, target_mean = features.mean(axis=0), targets.mean(axis=0)
        deviation = features.std(axis=0)
        varies = deviation > _ROUND_OFF * np.maximum(np.abs(mean), 1)
        gain = np.divide(1, deviation, out=np.zeros_like(deviation), where=varies)
        width = 1 + len(mean)

        def factor(start: int, stop: int) -> np.ndarray:
            """The triangular factor of [1, features, targets], which stands in for those rows."""
            triangle = np.empty((0, width + targets.shape[1]))
            for first in range(start, stop, _CHUNK_ROWS):
                rows = slice(first, min(first + _CHUNK_ROWS, stop))
                scaled = (features[rows] - mean) * gain
                table = np.c_[np.ones(len(scaled)), scaled, targets[rows] - target_mean]
                triangle = _merge(triangle, table)
            return triangle

        edges = np.unique(np.linspace(len(features) // 2, len(features), _FOLDS + 1, dtype=int))
        past = factor(0, edges[0])
        errors = np.zeros((len(alphas), targets.shape[1]))
        for start, stop in pairwise(edges):
            block = factor(start, stop)
            weights = _ridge_path(past, width, start * alphas)
            errors += np.square(block[:, :width] @ weights - block[:, width:]).sum(axis=1)
            past = _merge(past, block)

        best = errors.argmin(axis=0)
        weights = _ridge_path(past, width, len(features) * alphas)[best, :, np.arange(len(best))]
        coef = weights[:, 1:] * gain
        outputs = 0 if np.ndim(y) == 1 else slice(None)
        self.alpha_ = alphas[best][outputs]
        self.coef_ = coef[outputs]
        self.intercept_ = (target_mean + weights[:, 0] - coef @ mean)[outputs]
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Return the prediction for each row of features."""
        check_is_fitted(self)
        return validate_data(self, X, dtype=float, reset=False) @ self.coef_.T + self.intercept_

    def _checked_alphas(self) -> np.ndarray:
        """The penalties from the largest down, so that a tie goes to the simplest model."""
        if self.alphas is None:
            return _DEFAULT_ALPHAS
        alphas = np.unique(np.asarray(self.alphas, dtype=float))[::-1]
        if not (alphas.size and np.all((alphas > 0) & np.isfinite(alphas))):
            raise ValueError(f"alphas must be positive, finite numbers, got {self.alphas!r}.")
        return alphas


def _merge(upper: np.ndarray, lower: np.ndarray) -> np.ndarray:
    # QR keeps the weak directions that the normal equations would lose to round-off.
    return np.asarray(np.linalg.qr(np.vstack([upper, lower]), mode="r"))


def _ridge_path(triangle: np.ndarray, width: int, penalties: np.ndarray) -> np.ndarray:
    """Return the intercept and weights for each penalty, shape ``(penalties, width, outputs)``.

    Below its first row, the factor of [1, features, targets] is the factor of the centred data.
    """
    left, singular, right = np.linalg.svd(triangle[1:, 1:width], full_matrices=False)
    shrinkage = singular / (singular**2 + penalties[:, None])
    weights = right.T @ (shrinkage[:, :, None] * (left.T @ triangle[1:, width:]))
    intercept = (triangle[0, width:] - triangle[0, 1:width] @ weights) / triangle[0, 0]
    return np.concatenate([intercept[:, None], weights], axis=1)

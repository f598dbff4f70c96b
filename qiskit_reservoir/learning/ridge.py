"""The default readout: ridge regression whose penalty is validated in time order."""

from __future__ import annotations

import copy
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from qiskit_reservoir.learning.row_summary import RowSummary

_DEFAULT_ALPHAS = np.logspace(4, -14, 37)
# Standardising a feature that varies less than this would only magnify its round-off.
_ROUND_OFF = 1e-12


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

    def __init__(self, alphas: ArrayLike | None = None) -> None:
        self.alphas = alphas

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit features ``(T, features)``, oldest row first, to ``(T,)`` or ``(T, outputs)``."""
        features, y = validate_data(
            self, X, y, dtype=float, multi_output=True, y_numeric=True, ensure_min_samples=2
        )
        return self._solve(RowSummary.of(features, _columns(y)), flat=np.ndim(y) == 1)

    def partial_fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Add later rows. The result is that of one :meth:`fit` to all rows, in bounded memory."""
        if not hasattr(self, "coef_"):
            return self.fit(X, y)
        features, y = validate_data(
            self, X, y, dtype=float, multi_output=True, y_numeric=True, reset=False
        )
        targets, outputs = _columns(y), np.size(self.intercept_)
        if targets.shape[1] != outputs:
            raise ValueError(f"y has {targets.shape[1]} output(s), but the model has {outputs}.")
        return self._solve(self._summary.extended(features, targets), flat=self.coef_.ndim == 1)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Return the prediction for each row of features."""
        check_is_fitted(self)
        return validate_data(self, X, dtype=float, reset=False) @ self.coef_.T + self.intercept_

    def for_output(self, output: int) -> Self:
        """Return the fitted model that one of several outputs would have had alone."""
        check_is_fitted(self)
        return copy.copy(self)._solve(self._summary.for_output(output), flat=True)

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


def standardising_gain(mean: np.ndarray, deviation: np.ndarray) -> np.ndarray:
    """Return one over each feature's deviation, or 0 for a feature that is only round-off."""
    varies = deviation > _ROUND_OFF * np.maximum(np.abs(mean), 1)
    return np.asarray(np.divide(1, deviation, out=np.zeros_like(deviation), where=varies))


def _columns(y: ArrayLike) -> np.ndarray:
    return np.asarray(np.c_[y], dtype=float)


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

"""The classifier's default readouts: ridge regression whose penalty is chosen by leave-one-out."""

from __future__ import annotations

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import RidgeCV
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.utils.validation import check_is_fitted, validate_data

from qiskit_reservoir.learning.ridge import standardising_gain

_ALPHAS = np.logspace(-6, 2, 17)
# The kernel is exact up to this many rows; past it, time and memory grow only linearly.
_LANDMARKS = 512
# On rows of unit mean square length, the kernel of two typical rows is exp(-1).
_GAMMA = 0.5


class ClassRidge(MultiOutputMixin, RegressorMixin, BaseEstimator):
    """Ridge regression on standardised features, which are independent rows.

    Args:
        gaussian: Whether to use a Gaussian kernel; otherwise the model is linear.
        weights: The columns form this many equal blocks, each scaled by its weight.
    """

    def __init__(self, *, gaussian: bool = False, weights: tuple[float, ...] = (1.0,)) -> None:
        self.gaussian = gaussian
        self.weights = weights

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        """Fit features ``(rows, features)`` to targets ``(rows, outputs)``."""
        X, y = validate_data(self, X, y, dtype=float, multi_output=True, ensure_min_samples=2)
        self.mean_ = X.mean(axis=0)
        gain = standardising_gain(self.mean_, X.std(axis=0))
        weights = np.repeat(self.weights, len(gain) // len(self.weights)) * (gain > 0)
        self.gain_ = gain * weights / (np.linalg.norm(weights) or 1)
        table = (X - self.mean_) * self.gain_
        if self.gaussian:
            count = min(len(X), _LANDMARKS)
            kernel = Nystroem(gamma=_GAMMA, n_components=count, random_state=0)
            table = kernel.fit_transform(table)
            self.landmarks_ = kernel.components_
        ridge = RidgeCV(_ALPHAS).fit(table, y)
        self.coef_ = ridge.coef_ @ kernel.normalization_ if self.gaussian else ridge.coef_
        self.alpha_, self.intercept_ = ridge.alpha_, ridge.intercept_
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        """Return the outputs for each row of features."""
        check_is_fitted(self)
        table = (validate_data(self, X, dtype=float, reset=False) - self.mean_) * self.gain_
        if self.gaussian:
            table = rbf_kernel(table, self.landmarks_, gamma=_GAMMA)
        return np.asarray(table @ self.coef_.T + self.intercept_)

"""The classifier's default readouts: ridge regression whose penalty is chosen by leave-one-out."""

from __future__ import annotations

from typing import Self

import numpy as np
from scipy.linalg import lapack
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin

from qiskit_reservoir.learning.ridge import standardising_gain

_ALPHAS = np.logspace(-6, 2, 17)
# The kernel is exact up to this many rows; past it, time and memory grow only linearly.
_LANDMARKS = 512
# On rows of unit mean square length, the kernel of two typical rows is exp(-1).
_GAMMA = 0.5
# A landmark is dropped if the others give its kernel column to within this.
_REDUNDANT = 1e-12
# This many rows, spread evenly, are enough to compare penalties.
_LEFT_OUT = 4096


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
        self.mean_ = X.mean(axis=0)
        table = X - self.mean_
        gain = standardising_gain(self.mean_, np.sqrt(np.einsum("ij,ij->j", table, table) / len(X)))
        weights = np.repeat(self.weights, len(gain) // len(self.weights)) * (gain > 0)
        self.gain_ = gain * weights / (np.linalg.norm(weights) or 1)
        table *= self.gain_
        centre = np.zeros(len(gain))
        if self.gaussian:
            self.landmarks_, factor = _landmarks(table)
            kernel = _kernel(table, self.landmarks_)
            kernel -= (centre := kernel.mean(axis=0))
            # SciPy's triangular solver has its own BLAS threads, which would fight NumPy's.
            table = kernel @ (whitening := np.linalg.inv(factor))
        level = y.mean(axis=0)
        self.alpha_, coef = _ridge(table, y - level)
        self.coef_ = (whitening @ coef if self.gaussian else coef).T
        self.intercept_ = level - self.coef_ @ centre
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        """Return the outputs for each row of features."""
        table = (X - self.mean_) * self.gain_
        if self.gaussian:
            table = _kernel(table, self.landmarks_)
        return np.asarray(table @ self.coef_.T + self.intercept_)


def _kernel(rows: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    """``rbf_kernel``, whose checks take longer than a small prediction does."""
    own, others = (np.einsum("ij,ij->i", table, table) for table in (rows, landmarks))
    return np.asarray(np.exp(_GAMMA * (2 * (rows @ landmarks.T) - own[:, None] - others)))


def _landmarks(table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows of a Nyström approximation, and the upper Cholesky factor of their kernel."""
    drawn = table[np.random.default_rng(0).permutation(len(table))[:_LANDMARKS]]
    factor, pivots, rank, _ = lapack.dpstrf(_kernel(drawn, drawn), tol=_REDUNDANT)
    return drawn[pivots[:rank] - 1], np.triu(factor[:rank, :rank])


def _ridge(table: np.ndarray, targets: np.ndarray) -> tuple[float, np.ndarray]:
    """What ``RidgeCV`` gives for centred data, several times as fast: the penalty and weights."""
    levels, axes = np.linalg.eigh(table.T @ table)
    inverses = 1 / (np.maximum(levels, 0)[:, None] + _ALPHAS)
    paths = inverses[:, :, None] * (axes.T @ (table.T @ targets))[:, None]
    sample = slice(None, None, -(-len(table) // _LEFT_OUT))
    rotated = table[sample] @ axes
    fitted = (rotated @ paths.reshape(len(axes), -1)).reshape(len(rotated), len(_ALPHAS), -1)
    leverage = 1 / len(table) + np.square(rotated) @ inverses
    errors = np.square(fitted - targets[sample, None]).sum(axis=2) / np.square(1 - leverage)
    best = errors.sum(axis=0).argmin()
    return float(_ALPHAS[best]), axes @ paths[:, best]

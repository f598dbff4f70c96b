"""Training any scikit-learn regressor on targets that have several outputs or gaps."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.utils import get_tags

from qiskit_reservoir.learning.class_ridge import ClassRidge
from qiskit_reservoir.learning.ridge import TimeSeriesRidge, split_outputs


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
    twin = clone(readout)
    unset = [
        name
        for name, value in twin.get_params().items()
        if name.rpartition("__")[2] == "random_state" and value is None
    ]
    return twin.set_params(**{name: int(rng.integers(2**31)) for name in unset})


def learns_online(model: BaseEstimator) -> bool:
    """The condition for ``available_if`` under which a model has ``partial_fit``."""
    if model.readout is not None and not hasattr(model.readout, "partial_fit"):
        raise AttributeError(
            f"partial_fit needs a readout that has it, which {type(model.readout).__name__} does "
            "not. Use TimeSeriesRidge(), TimeSeriesRidge([alpha]) or an SGD model."
        )
    return True


def fit_readout(
    readout: BaseEstimator,
    features: np.ndarray,
    targets: np.ndarray,
    usable: np.ndarray,
    *,
    online: bool = False,
) -> BaseEstimator | PerOutputReadout:
    """Fit copies of ``readout`` to the usable entries of ``targets``.

    One copy serves all outputs if it can and they have the same gaps; otherwise each gets its own.

    Args:
        readout: An unfitted regressor.
        features: Shape ``(T, features)``.
        targets: Shape ``(T,)`` or ``(T, outputs)``.
        usable: The result of ``usable_targets``.
        online: Whether to train by ``partial_fit``.
    """
    method = "partial_fit" if online else "fit"
    if usable.shape[1] == 1 or (get_tags(readout).target_tags.multi_output and _same_gaps(usable)):
        return _train(clone(readout), method, features, targets, usable[:, 0])
    return _train_each([clone(readout) for _ in usable.T], method, features, targets, usable)


def update_readout(
    fitted: BaseEstimator | PerOutputReadout,
    features: np.ndarray,
    targets: np.ndarray,
    usable: np.ndarray,
) -> BaseEstimator | PerOutputReadout:
    """Return a copy of what :func:`fit_readout` gave, after ``partial_fit`` on more rows."""
    if not usable.any():
        return fitted
    # The default readout never changes its arrays, so its copies can share them.
    fitted = copy.copy(fitted) if type(fitted) is TimeSeriesRidge else copy.deepcopy(fitted)
    if isinstance(fitted, PerOutputReadout):
        each = fitted.estimators
    elif _same_gaps(usable):
        return _train(fitted, "partial_fit", features, targets, usable[:, 0])
    elif isinstance(fitted, TimeSeriesRidge):
        each = split_outputs(fitted)
    else:
        raise ValueError(
            f"The outputs of y have NaN in different rows, but one {type(fitted).__name__} has "
            "learnt them together so far. Use the default readout, or a model for each output."
        )
    return _train_each(each, "partial_fit", features, targets, usable)


def _same_gaps(usable: np.ndarray) -> bool:
    return bool(np.all(usable == usable[:, :1]))


def _train(
    readout: BaseEstimator, method: str, features: np.ndarray, targets: np.ndarray, rows: np.ndarray
) -> BaseEstimator:
    if targets.size == len(targets):
        flat = get_tags(readout).target_tags.single_output
        targets = targets.reshape(-1) if flat else targets.reshape(-1, 1)
    if count := np.count_nonzero(rows):
        # One series with no gaps needs no copy, where the readout is known not to write to it.
        can_share = isinstance(readout, TimeSeriesRidge | ClassRidge) and rows[-count:].all()
        kept = slice(-count, None) if can_share else rows
        getattr(readout, method)(features[kept], targets[kept])
    return readout


def _train_each(
    readouts: Sequence[BaseEstimator],
    method: str,
    features: np.ndarray,
    targets: np.ndarray,
    usable: np.ndarray,
) -> PerOutputReadout:
    each = zip(readouts, targets.T, usable.T, strict=True)
    return PerOutputReadout(tuple(_train(r, method, features, y, rows) for r, y, rows in each))

"""Readouts that score the classes at some rows of a sequence, and average those scores."""

from __future__ import annotations

import copy
from dataclasses import dataclass
from functools import partial

import numpy as np
from sklearn.base import BaseEstimator, clone, is_classifier

from qiskit_reservoir.learning.readout import PerOutputReadout, fit_readout, update_readout

_FOLDS = 5


@dataclass(frozen=True, eq=False)
class Tables:
    """Some rows for each sequence, end to end.

    Attributes:
        rows: Shape ``(rows, features)``.
        lengths: How many of them each sequence has.
    """

    rows: np.ndarray
    lengths: np.ndarray

    def of(self, chosen: np.ndarray) -> Tables:
        """Return the tables of the sequences that the booleans mark."""
        return Tables(self.rows[np.repeat(chosen, self.lengths)], self.lengths[chosen])


def fit_votes(
    readout: BaseEstimator, tables: Tables, codes: np.ndarray
) -> BaseEstimator | PerOutputReadout:
    """Fit a copy of ``readout`` to give each row of table ``k`` the class ``codes[k]``.

    A regressor learns one output for each class, which is 1 for the right class and 0 otherwise.
    """
    features, classes, targets = _rows(tables, codes, codes.max() + 1)
    if is_classifier(readout):
        return clone(readout).fit(features, classes)
    return fit_readout(readout, features, targets, np.ones(targets.shape, bool))


def update_votes(
    readout: BaseEstimator | PerOutputReadout,
    tables: Tables,
    codes: np.ndarray,
    count: int,
    *,
    is_new: bool,
) -> BaseEstimator | PerOutputReadout:
    """As :func:`fit_votes`, by ``partial_fit``; the tables need not show all ``count`` classes."""
    features, classes, targets = _rows(tables, codes, count)
    if not isinstance(readout, PerOutputReadout) and is_classifier(readout):
        return copy.deepcopy(readout).partial_fit(features, classes, classes=np.arange(count))
    train = partial(fit_readout, online=True) if is_new else update_readout
    return train(readout, features, targets, np.ones(targets.shape, bool))


def mean_votes(readout: BaseEstimator | PerOutputReadout, tables: Tables) -> np.ndarray:
    """Return each table's mean score for each class, with shape ``(tables, classes)``."""
    scores, lengths = _scores(readout, tables.rows), tables.lengths
    return np.asarray(np.add.reduceat(scores, lengths.cumsum() - lengths) / lengths[:, None])


def held_out_accuracy(readout: BaseEstimator, tables: Tables, codes: np.ndarray) -> float:
    """Return the accuracy over stratified folds of whole tables; each class needs two tables."""
    from sklearn.model_selection import StratifiedKFold

    folds = StratifiedKFold(min(_FOLDS, np.bincount(codes).min()))
    right = 0
    for _, held_out in folds.split(codes, codes):
        test = np.isin(np.arange(len(codes)), held_out)
        fitted = fit_votes(readout, tables.of(~test), codes[~test])
        right += np.sum(mean_votes(fitted, tables.of(test)).argmax(axis=1) == codes[test])
    return float(right / len(codes))


def _rows(
    tables: Tables, codes: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The features, the class and the one-hot target of every row."""
    classes = np.repeat(codes, tables.lengths)
    return tables.rows, classes, (classes[:, None] == np.arange(count)).astype(float)


def _scores(readout: BaseEstimator, features: np.ndarray) -> np.ndarray:
    if isinstance(readout, PerOutputReadout) or not is_classifier(readout):
        return np.asarray(readout.predict(features))
    if hasattr(readout, "predict_proba"):
        return np.asarray(readout.predict_proba(features))
    pairwise = "ovo" in map(str, readout.get_params().values())  # a column for each pair of classes
    if hasattr(readout, "decision_function") and not pairwise:
        scores = readout.decision_function(features)
        return np.c_[-scores, scores] / 2 if scores.ndim == 1 else np.asarray(scores)
    return np.asarray(readout.predict(features)[:, None] == readout.classes_, dtype=float)

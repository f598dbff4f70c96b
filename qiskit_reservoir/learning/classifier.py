"""One label for each sequence."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from qiskit_reservoir.circuits.inputs import Sequences
from qiskit_reservoir.learning.base import BaseReservoirModel
from qiskit_reservoir.learning.class_ridge import ClassRidge
from qiskit_reservoir.learning.data import check_width, column_names, read_series
from qiskit_reservoir.learning.driver import Driver
from qiskit_reservoir.learning.labels import as_labels, as_sequence_list, codes_among, encode
from qiskit_reservoir.learning.pooling import pooled, pooled_readout
from qiskit_reservoir.learning.readout import learns_online, new_readout
from qiskit_reservoir.learning.voting import (
    Tables,
    fit_votes,
    held_out_accuracy,
    mean_votes,
    update_votes,
)
from qiskit_reservoir.learning.washout import apply_washout, choose_washouts, past_washouts


def _learns_online(model: ReservoirClassifier) -> bool:
    if model.readout is None:
        raise AttributeError(
            "The default readout needs all the sequences at once. For partial_fit, set "
            "readout=TimeSeriesRidge() or another readout that has it."
        )
    return learns_online(model)


@dataclass(eq=False, repr=False, kw_only=True)
class ReservoirClassifier(ClassifierMixin, BaseReservoirModel):
    """Gives each sequence a label, from a reservoir that the sequence drives.

    Every sequence begins from the initial state, so ordinary cross-validation applies.

    Args:
        reservoir: As for :class:`ReservoirRegressor`.
        strategy: ``"per_step"`` scores the classes at every row, and the highest mean score wins.
            ``"pooled"`` scores them once, from each feature's mean and deviation over the whole
            sequence and over its halves, quarters and eighths. ``"auto"`` takes the more accurate
            in five-fold validation on the training set. It is pooled on a tie, with a ``readout``
            of your own, or if a class has only one sequence.
        readout: Any scikit-learn classifier, or a regressor, which learns one-hot targets; it is
            copied. The default is ridge regression: linear per step, with a Gaussian kernel when
            pooled, which is approximated past 512 sequences.
        washout: The rows at the start of each sequence that the readout does not see. ``"auto"``
            is as for :class:`ReservoirRegressor` per step, and 0 when pooled.
        scaling: As for :class:`ReservoirRegressor`, with one map for all sequences.
        start: Has no effect, since no sequence continues another.
        shots: As for :class:`ReservoirRegressor`.
        estimator: As for :class:`ReservoirRegressor`.
        random_state: As for :class:`ReservoirRegressor`.

    Attributes:
        classes_: The labels, in the order of the scores' columns.
        strategy_: The strategy in use.
        validation_scores_: The accuracy of each strategy that ``"auto"`` compared.
        reservoir_: The reservoir in use.
        readout_: The fitted readout. It numbers the classes from 0.
        scaling_: The function from the user's units to the reservoir's, or None.
        washout_: The rows left out of the longest training sequence.
        n_features_in_: The number of columns: ``T`` for a table ``(n, T)``, else the channels.
        feature_names_in_: The names of those columns, if they are all strings.
    """

    strategy: Literal["auto", "pooled", "per_step"] = "auto"

    def fit(self, X: Any, y: Any) -> Self:
        """Train the readout.

        Args:
            X: Sequences: ``(n, T)``, ``(n, T, channels)``, or a list of any lengths.
            y: A label of any type for each sequence.

        Returns:
            The model.
        """
        driver, inputs, rng = self._prepare(as_sequence_list(X))
        classes, codes = encode(as_labels(y, len(inputs.bounds) - 1))
        readouts = {name: self._new_readout(name, rng) for name in self._candidates(codes)}
        washouts = {name: self._washouts(name, driver, inputs) for name in readouts}

        def train(features: np.ndarray) -> tuple[str, dict[str, float], Any]:
            tables = {name: _tables(name, features, inputs, washouts[name]) for name in readouts}
            name, scores = next(iter(readouts)), {}
            if len(readouts) > 1:
                scores = {s: held_out_accuracy(readouts[s], tables[s], codes) for s in readouts}
                name = max(scores, key=scores.__getitem__)
            return name, scores, fit_votes(readouts[name], tables[name], codes)

        self._rehearse(train, driver, inputs)
        wanted = past_washouts(inputs, np.min(list(washouts.values()), axis=0))
        features, driver = driver.train(inputs, self._device(), wanted)
        self.strategy_, self.validation_scores_, self.readout_ = train(features)
        self.classes_ = classes
        self._adopt(driver, washouts[self.strategy_])
        self._note_columns(X, inputs)
        return self

    @available_if(_learns_online)
    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> Self:
        """Train on more sequences, with a ``readout`` that has ``partial_fit``.

        The first call fixes the scaling and the washout, so make it representative. It can also
        carry on from :meth:`fit`.

        Args:
            X: Sequences as for :meth:`fit`.
            y: Their labels.
            classes: All the labels that will ever come; by default, those of the first call.

        Returns:
            The model.
        """
        given = None if classes is None else encode(as_labels(classes, len(classes)))[0]
        is_new = not hasattr(self, "readout_")
        if is_new:
            driver, inputs, rng = self._prepare(as_sequence_list(X))
            labels = as_labels(y, len(inputs.bounds) - 1)
            known = encode(labels)[0] if given is None else given
            codes = codes_among(labels, known)
            strategy, readout = self._candidates(codes)[0], new_readout(self.readout, rng)
            washouts = self._washouts(strategy, driver, inputs)
        else:
            inputs, washouts = self._read(X)
            driver, known = self._driver, self.classes_
            strategy, readout = self.strategy_, self.readout_
            if given is not None and set(given) != set(known):
                raise ValueError(f"classes must stay {known.tolist()}, got {given.tolist()}.")
            if driver.scaling is not None and driver.scaling.has_constants:
                raw = read_series(as_sequence_list(X), driver.reservoir.num_channels)
                driver.scaling.require_constants(raw.values)
            codes = codes_among(as_labels(y, len(washouts)), known)

        def train(features: np.ndarray) -> Any:
            tables = _tables(strategy, features, inputs, washouts)
            return update_votes(readout, tables, codes, len(known), is_new=is_new)

        self._rehearse(train, driver, inputs)
        wanted = past_washouts(inputs, washouts)
        features, driver = driver.extend(inputs, self._device(), wanted, resume=False)
        self.readout_, self._driver = train(features), driver
        if is_new:
            self.strategy_, self.validation_scores_, self.classes_ = strategy, {}, known
            self._adopt(driver, washouts)
            self._note_columns(X, inputs)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Return the label of each sequence in ``X``, which is as for :meth:`fit`."""
        winners = self._scores(X).argmax(axis=1)
        return self.classes_[winners]

    def decision_function(self, X: Any) -> np.ndarray:
        """Return scores of shape ``(n, classes)``; the highest wins.

        With two classes the shape is ``(n,)``, and a positive score means ``classes_[1]``.
        """
        scores = self._scores(X)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    @available_if(lambda self: hasattr(self.readout, "predict_proba"))
    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the readout's probabilities, ``(n, classes)``; per step, their mean over time.

        Only a readout that gives probabilities, such as ``LogisticRegression``, provides this.
        """
        return self._scores(X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the share of the sequences that get the right label."""
        labels = as_labels(y, len(as_sequence_list(X)))
        right = self.predict(X).astype(object) == labels.astype(object)
        return float(np.average(right, weights=sample_weight))

    def _note_columns(self, X: Any, inputs: Sequences) -> None:
        self._is_table = _is_table(X)
        if self._is_table:
            names = column_names(X) if hasattr(X, "columns") else None
            self._name_columns(int(inputs.bounds[1]), names)

    def _washouts(self, strategy: str, driver: Driver, inputs: Sequences) -> list[int]:
        if (strategy, self.washout) == ("pooled", "auto"):
            return [0] * (len(inputs.bounds) - 1)
        return choose_washouts(self.washout, driver.reservoir, inputs)

    def _read(self, X: Any) -> tuple[Sequences, list[int]]:
        """The sequences in the fitted reservoir's units, and their washouts."""
        check_is_fitted(self)
        sequences = as_sequence_list(X)
        if self._is_table and _is_table(X) and not isinstance(X, list | tuple):
            check_width(X, self, "Pass sequences of another length as a list.")
        inputs = self._inputs(sequences)
        return inputs, apply_washout(self.washout_, self.washout == "auto", np.diff(inputs.bounds))

    def _scores(self, X: Any) -> np.ndarray:
        inputs, washouts = self._read(X)
        device, wanted = self._trained_device(), past_washouts(inputs, washouts)
        features = self._driver.features(inputs, resume=False, device=device, wanted=wanted)
        return mean_votes(self.readout_, _tables(self.strategy_, features, inputs, washouts))

    def _candidates(self, codes: np.ndarray) -> tuple[str, ...]:
        if self.strategy not in ("auto", "pooled", "per_step"):
            raise ValueError(
                f"strategy must be 'auto', 'pooled' or 'per_step', got {self.strategy!r}."
            )
        if self.strategy != "auto":
            return (self.strategy,)
        comparable = self.readout is None and np.bincount(codes).min() > 1
        return ("pooled", "per_step") if comparable else ("pooled",)

    def _new_readout(self, strategy: str, rng: np.random.Generator) -> BaseEstimator:
        if self.readout is None:
            return pooled_readout() if strategy == "pooled" else ClassRidge()
        return new_readout(self.readout, rng)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags


def _tables(strategy: str, features: np.ndarray, inputs: Sequences, washouts: list[int]) -> Tables:
    """The rows that the readout sees of each sequence."""
    starts, stops = inputs.bounds[:-1] + washouts, inputs.bounds[1:]
    if strategy == "pooled":
        return Tables(pooled(features, starts, stops), np.ones(len(starts), int))
    return Tables(features[past_washouts(inputs, washouts)], stops - starts)


def _is_table(X: Any) -> bool:
    """Whether ``X`` has a row for each sequence and a column for each step."""
    if isinstance(X, list | tuple):
        are_rows = all(isinstance(row, list | tuple) and len(row) == len(X[0]) for row in X)
        return are_rows and np.ndim(X[:1]) == 2
    return np.asarray(X).ndim == 2

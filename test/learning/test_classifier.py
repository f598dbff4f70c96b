import enum
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import (
    LinearRegression,
    LogisticRegression,
    Ridge,
    RidgeClassifier,
    RidgeCV,
    SGDClassifier,
    SGDRegressor,
)
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.svm import SVC, SVR

from qiskit_reservoir import simulate
from qiskit_reservoir.learning import ReservoirClassifier, TimeSeriesRidge
from qiskit_reservoir.learning.class_ridge import _ALPHAS, ClassRidge
from qiskit_reservoir.learning.pooling import pooled
from qiskit_reservoir.library import chain_reservoir, natural_reservoir

CHAIN = chain_reservoir(3)
Shape = enum.Enum("Shape", "CUBE BALL CONE")

# scikit-learn 1.10 replaces C by its inverse.
WEAK_PENALTY = {"alpha": 0.01} if "alpha" in LogisticRegression().get_params() else {"C": 100}


def tones(count, seed, length=None):
    """Noisy sines of three frequencies and any phase, which only memory tells apart."""
    rng, labels = np.random.default_rng(seed), np.arange(count) % 3
    times = [np.arange(length or rng.integers(30, 60)) for _ in labels]
    return [
        np.sin((0.3, 0.9, 1.8)[k] * t + rng.uniform(0, 7)) + rng.normal(0, 0.1, len(t))
        for k, t in zip(labels, times, strict=True)
    ], labels


X, Y = tones(30, 0)
NEW, TRUE = tones(30, 1)


class TestStrategies:
    def test_per_step_is_least_squares_and_winner_takes_all(self):
        def rows(sequences):
            return [np.c_[f, np.ones(len(f))][10:] for f in simulate(CHAIN, sequences)]

        targets = np.eye(3)[np.repeat(Y, [len(x) - 10 for x in X])]
        weights = np.linalg.pinv(np.concatenate(rows(X))) @ targets
        expected = np.array([(table @ weights).mean(axis=0) for table in rows(NEW)])
        model = ReservoirClassifier(
            CHAIN, strategy="per_step", readout=LinearRegression(), washout=10, scaling=None
        ).fit(X, Y)
        assert_allclose(model.decision_function(NEW), expected, atol=1e-8)
        assert_array_equal(model.predict(NEW), expected.argmax(axis=1))

    @pytest.mark.parametrize("length", [1, 3, 8, 21])
    def test_pooling_shares_rows_between_parts(self, length):
        features = np.random.default_rng(length).normal(size=(length, 2))
        stretched = np.repeat(features, 8, axis=0)
        parts = [part for count in (1, 2, 4, 8) for part in np.split(stretched, count)]
        expected = np.ravel([[part.mean(axis=0), part.std(axis=0)] for part in parts])
        assert_allclose(
            pooled(np.r_[features[:1], features], [1], [1 + length])[0], expected, atol=1e-12
        )

    def test_the_kernel_readout_is_kernel_ridge_with_an_intercept(self):
        rng = np.random.default_rng(0)
        rows, targets = rng.normal(3, 5, size=(60, 4)), rng.normal(size=(40, 2))
        model = ClassRidge(gaussian=True).fit(rows[:40], targets)
        unit = (rows - rows[:40].mean(axis=0)) / rows[:40].std(axis=0) / 2
        slow = KernelRidge(model.alpha_, kernel="rbf", gamma=0.5)
        slow.fit(unit[:40], targets - model.intercept_)
        assert_allclose(model.predict(rows), slow.predict(unit) + model.intercept_, atol=1e-7)

    @pytest.mark.parametrize("shape", [(12, 30), (200, 8)])
    @pytest.mark.parametrize("noise", [0.01, 1, 5])
    def test_the_linear_readout_is_scikit_learns_leave_one_out_ridge(self, shape, noise):
        rng = np.random.default_rng(0)
        rows = rng.normal(size=(shape[0], 3)) @ rng.normal(size=(3, shape[1]))
        rows += rng.normal(3, 0.1, shape)
        targets = rows[:, :2] + rng.normal(0, noise, (len(rows), 2))
        unit = (rows - rows.mean(axis=0)) / rows.std(axis=0) / np.sqrt(shape[1])
        model, slow = ClassRidge().fit(rows, targets), RidgeCV(_ALPHAS).fit(unit, targets)
        assert model.alpha_ == slow.alpha_
        # Older releases of RidgeCV lose digits at small penalties.
        refitted = Ridge(slow.alpha_, solver="svd").fit(unit, targets)
        assert_allclose(model.predict(rows), refitted.predict(unit), atol=1e-7)

    def test_auto_pools_when_only_the_order_of_events_matters(self):
        rng, labels = np.random.default_rng(0), np.arange(40) % 2
        pulses = rng.normal(0, 0.1, (40, 80))
        pulses[np.arange(40), 30 + 30 * labels] += 3
        model = ReservoirClassifier().fit(pulses, labels)
        assert model.strategy_ == "pooled"
        assert model.validation_scores_["per_step"] < 0.9 < model.validation_scores_["pooled"]

    def test_auto_goes_per_step_when_few_sequences_differ_in_one_direction(self):
        rng, labels = np.random.default_rng(0), np.arange(12) % 2
        sequences = rng.normal(size=(12, 100, 1)) + rng.normal(0, 0.02, (12, 100, 2))
        sequences[labels == 1, :, 0] += 0.05
        model = ReservoirClassifier().fit(sequences, labels)
        assert model.strategy_ == "per_step"
        assert model.score(sequences, labels) == 1

    @pytest.mark.parametrize("strategy", ["pooled", "per_step"])
    @pytest.mark.parametrize(
        "readout",
        [
            None,
            LogisticRegression(max_iter=1000, **WEAK_PENALTY),
            RidgeClassifier(1e-3),
            SVC(decision_function_shape="ovo"),
            SVR(),
        ],
    )
    def test_any_readout_learns_ragged_sequences(self, strategy, readout):
        model = ReservoirClassifier(strategy=strategy, readout=readout).fit(X, Y)
        predicted = pickle.loads(pickle.dumps(model)).predict(NEW)
        assert np.mean(predicted == TRUE) > 0.9
        assert_array_equal(model.decision_function(NEW).argmax(axis=1), predicted)
        assert hasattr(model, "predict_proba") == isinstance(readout, LogisticRegression)
        if hasattr(model, "predict_proba"):
            assert_allclose(model.predict_proba(NEW).sum(axis=1), 1)

    @pytest.mark.parametrize("strategy", ["pooled", "per_step"])
    def test_a_sequence_does_not_depend_on_its_neighbours(self, strategy):
        model = ReservoirClassifier(CHAIN, strategy=strategy).fit(X, Y)
        sequences = [NEW[0][:1], NEW[1][:5], *NEW[2:5]]
        alone = [model.decision_function([sequence])[0] for sequence in sequences]
        assert_allclose(model.decision_function(sequences), alone, atol=1e-8)

    @pytest.mark.parametrize("strategy", ["pooled", "per_step"])
    def test_no_signal_gives_the_commonest_class(self, strategy):
        sequences, _ = tones(9, 0, length=20)
        model = ReservoirClassifier(natural_reservoir(1), strategy=strategy)
        assert set(model.fit(sequences, list("abbabbabb")).predict(NEW)) == {"b"}


class TestData:
    @pytest.mark.parametrize(
        "hold",
        [
            list,
            lambda a: a.tolist(),
            lambda a: a.astype(np.int16),
            lambda a: a.astype(np.float32)[:, :, None],
            lambda a: pd.DataFrame(a).add_prefix("t"),
            lambda a: pd.Series(list(a), index=np.arange(len(a))[::-1]),
            lambda a: [pd.DataFrame({"force": row}) for row in a],
        ],
    )
    def test_containers_give_the_result_of_a_clean_array(self, hold):
        table = np.round(100 * np.array(tones(12, 0, length=20)[0]))
        expected = ReservoirClassifier(CHAIN).fit(table, Y[:12]).decision_function(table[:5])
        model = ReservoirClassifier(CHAIN).fit(hold(table), Y[:12])
        assert_allclose(model.decision_function(hold(table[:5])), expected, atol=1e-9)

    @pytest.mark.parametrize("hold", [list, pd.Series, lambda a: pd.Series(a, dtype="category")])
    @pytest.mark.parametrize("names", [["z", "a", "m"], [7, -1, 3], list(Shape), [1, "b", 2.5]])
    def test_labels_come_back_as_given(self, names, hold):
        labels = [names[k] for k in Y]
        model = ReservoirClassifier(CHAIN, strategy="pooled").fit(X, hold(labels))
        assert list(model.predict(X)) == labels
        assert model.score(X, hold(labels)) == 1

    def test_one_sequence_for_each_class(self):
        assert_array_equal(ReservoirClassifier().fit(X[:3], Y[:3]).predict(X[:3]), Y[:3])

    def test_cross_validation_over_ragged_sequences(self):
        assert cross_val_score(ReservoirClassifier(), X, Y, cv=3).mean() > 0.9
        grid = {"reservoir": [natural_reservoir(1), CHAIN]}
        search = GridSearchCV(ReservoirClassifier(), grid, cv=2, scoring="roc_auc")
        assert search.fit(X, Y == 2).best_params_ == {"reservoir": CHAIN}

    def test_after_fitting_names_and_widths_are_checked(self):
        frames = [pd.DataFrame({"a": x, "b": -x}) for x in X]
        model = ReservoirClassifier(strategy="pooled").fit(frames, Y)
        with pytest.raises(ValueError, match="same order"):
            model.predict([frames[0][["b", "a"]]])
        with pytest.raises(ValueError, match="2 input channel"):
            model.predict(frames[0].to_numpy())
        table = np.array([x[:30] for x in X])
        assert len(model.fit(table, Y).predict(X)) == 30
        with pytest.raises(ValueError, match="another length as a list"):
            model.predict(table[:, :20])

    @pytest.mark.parametrize(
        ("sequences", "labels", "options", "message"),
        [
            (X, Y[1:], {}, "30 sequences, so y must hold 30 labels"),
            (X, np.r_[Y[1:], np.nan], {}, r"y\[29\] is missing"),
            (X, [None, *Y[1:]], {}, r"y\[0\] is missing"),
            (X, np.zeros(30), {}, "1 class"),
            (X, Y / 7, {}, "continuous"),
            ([X[0], []], [0, 1], {}, r"X\[1\] must be a sequence"),
            ([X[0], [0, np.nan]], [0, 1], {}, "sequence 1, row 1"),
            (X[0], X[0] > 0, {}, "even one sequence goes in a list"),
            ([], [], {}, "X is empty"),
            (X, Y, {"washout": 40}, "washout=40 leaves nothing of series"),
            (X, Y, {"strategy": "vote"}, "strategy must be"),
        ],
    )
    def test_bad_input(self, sequences, labels, options, message):
        with pytest.raises(ValueError, match=message):
            ReservoirClassifier(**options).fit(sequences, labels)


class TestPartialFit:
    @pytest.mark.parametrize("strategy", ["pooled", "per_step"])
    @pytest.mark.parametrize("first", ["fit", "partial_fit"])
    def test_chunks_equal_one_fit(self, strategy, first):
        def new():
            options = {"strategy": strategy, "washout": 5, "scaling": None}
            return ReservoirClassifier(CHAIN, readout=TimeSeriesRidge([1e-3]), **options)

        names = np.array(["c", "a", "b"])[Y]
        model = getattr(new(), first)(X[:9], names[:9])
        model.partial_fit(X[9:10], names[9:10]).partial_fit(X[10:], names[10:])
        whole = new().fit(X, names)
        assert_allclose(model.decision_function(NEW), whole.decision_function(NEW), atol=1e-7)
        assert_array_equal(model.predict(NEW), whole.predict(NEW))

    def test_a_class_may_come_later_if_it_is_announced(self):
        model = ReservoirClassifier(readout=TimeSeriesRidge())
        model.partial_fit(X[:2], Y[:2], classes=[2, 1, 0]).partial_fit(X[2:], Y[2:])
        assert model.score(NEW, TRUE) > 0.9

    @pytest.mark.parametrize("kind", [SGDClassifier, SGDRegressor])
    def test_a_readout_gets_each_chunk_once(self, kind):
        rows = np.vstack(
            [pooled(features, [0], [len(features)]) for features in simulate(CHAIN, X)]
        )
        model = ReservoirClassifier(CHAIN, readout=kind(random_state=0), scaling=None)
        alone = kind(random_state=0)
        for chunk in slice(2), slice(2, None):
            model.partial_fit(X[chunk], Y[chunk], classes=[0, 1, 2])
            if kind is SGDClassifier:
                alone.partial_fit(rows[chunk], Y[chunk], classes=[0, 1, 2])
            else:
                alone.partial_fit(rows[chunk], Y[chunk] == 2)
        expected = (
            alone.decision_function(rows)[:, 2] if kind is SGDClassifier else alone.predict(rows)
        )
        assert_allclose(model.decision_function(X)[:, 2], expected, atol=1e-6)

    def test_an_unknown_class_is_refused_and_changes_nothing(self):
        model = ReservoirClassifier(CHAIN, readout=TimeSeriesRidge()).partial_fit(X[:2], Y[:2])
        before = model.decision_function(NEW)
        with pytest.raises(ValueError, match=r"y\[2\] is 2, which is not among"):
            model.partial_fit(X, Y)
        with pytest.raises(ValueError, match="classes must stay"):
            model.partial_fit(X, Y, classes=[0, 1, 2])
        assert_array_equal(model.decision_function(NEW), before)

    @pytest.mark.parametrize("readout", [None, SVC()])
    def test_it_needs_a_readout_that_learns_online(self, readout):
        assert not hasattr(ReservoirClassifier(readout=readout), "partial_fit")

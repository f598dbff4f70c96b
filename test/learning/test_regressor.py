import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestRegressor
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression, MultiTaskLasso, Ridge
from sklearn.model_selection import GridSearchCV, TimeSeriesSplit, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR

from qiskit_reservoir import simulate
from qiskit_reservoir.learning import ReservoirRegressor
from qiskit_reservoir.library import chain_reservoir, natural_reservoir
from qiskit_reservoir.tasks import narma, nmse

U, Y = narma(2, 400, seed=0)
TRAIN, TEST = slice(0, 300), slice(300, 400)
CHAIN = chain_reservoir(3)


def plain(**options):
    """A model that a few lines of NumPy can reproduce."""
    defaults = {"readout": LinearRegression(), "washout": 20, "scaling": None}
    return ReservoirRegressor(CHAIN, **(defaults | options))


def by_hand(features, targets):
    return LinearRegression().fit(features, targets).predict


class TestState:
    def test_a_new_series_continues_the_training_series(self):
        features = simulate(CHAIN, U)
        expected = by_hand(features[20:300], Y[20:300])(features[TEST])
        assert_allclose(plain().fit(U[TRAIN], Y[TRAIN]).predict(U[TEST]), expected, atol=1e-9)

    def test_everything_else_begins_from_the_initial_state(self):
        readout = by_hand(simulate(CHAIN, U)[20:300], Y[20:300])
        train, test = (readout(simulate(CHAIN, U[rows])) for rows in (TRAIN, TEST))
        model = plain().fit(U[TRAIN], Y[TRAIN])
        assert_allclose(model.predict(U[TRAIN]), train, atol=1e-9)
        assert_allclose(model.predict(U[TRAIN].astype(np.float32)), train, atol=1e-5)
        assert_allclose(model.predict([U[TEST]])[0], test, atol=1e-9)
        assert_allclose(plain().fit([U[TRAIN]], [Y[TRAIN]]).predict(U[TEST]), test, atol=1e-9)
        fresh = plain(start="fresh").fit(U[TRAIN], Y[TRAIN])
        assert_allclose(fresh.predict(U[TEST]), test, atol=1e-9)

    def test_a_new_series_as_long_as_the_training_series_continues(self):
        model = plain().fit(U[:200], Y[:200])
        assert_allclose(model.predict(U[200:])[:50], model.predict(U[200:250]), atol=1e-12)

    @pytest.mark.parametrize("start", ["continue", "fresh"])
    @pytest.mark.parametrize("shots", [None, 100])
    def test_predict_never_changes_the_model(self, start, shots):
        model = plain(start=start, shots=shots).fit(U[TRAIN], Y[TRAIN])
        first = model.predict(U[TEST])
        model.predict(U[::-1])
        assert_array_equal(model.predict(U[TEST]), first)
        assert_allclose(pickle.loads(pickle.dumps(model)).predict(U[TEST]), first, atol=1e-12)

    def test_the_model_keeps_no_view_of_the_data(self):
        inputs = U[TRAIN].copy()
        model = plain().fit(inputs, Y[TRAIN])
        expected = model.predict(U[TRAIN])
        inputs[:] = 0
        assert_array_equal(model.predict(U[TRAIN]), expected)

    def test_a_second_fit_forgets_the_first(self):
        model = plain().fit(pd.DataFrame({"u": U[TEST]}), Y[TEST]).fit([U[TRAIN]], [Y[TRAIN]])
        assert not hasattr(model, "feature_names_in_")
        assert_array_equal(model.predict(U), plain().fit([U[TRAIN]], [Y[TRAIN]]).predict(U))

    def test_a_failed_fit_leaves_the_model_as_it_was(self):
        model = ReservoirRegressor().fit(U[TRAIN], Y[TRAIN])
        expected = model.predict(U[TEST])
        with pytest.raises(ValueError, match="alpha"):
            model.set_params(readout=Ridge(alpha=-1)).fit(np.c_[U, Y], Y)
        assert_array_equal(model.predict(U[TEST]), expected)


class TestDefaults:
    def test_they_beat_linear_regression_on_narma(self):
        model = ReservoirRegressor().fit(U[TRAIN], Y[TRAIN])
        assert model.reservoir_ == chain_reservoir()
        assert 0 < model.washout_ < 75
        lags = np.transpose([np.roll(U, delay) for delay in range(10)])
        linear = by_hand(lags[20:300], Y[20:300])(lags[TEST])
        assert nmse(Y[TEST], model.predict(U[TEST])) < nmse(Y[TEST], linear) / 2

    @pytest.mark.parametrize("channels", [3, 6])
    def test_the_reservoir_follows_the_channels(self, channels):
        inputs = np.random.default_rng(0).uniform(size=(1200, channels))
        target = np.roll(inputs[:, -1], 1) + inputs[:, 0]
        model = ReservoirRegressor().fit(inputs[:1000], target[:1000])
        assert model.n_features_in_ == model.reservoir_.num_channels == channels
        assert model.score(inputs[1000:], target[1000:]) > 0.8

    def test_units_do_not_matter(self):
        expected = ReservoirRegressor().fit(U[TRAIN], Y[TRAIN]).predict(U[TEST])
        inputs, target = 3e4 * U - 1e5, 1e-9 * Y
        actual = ReservoirRegressor().fit(inputs[TRAIN], target[TRAIN]).predict(inputs[TEST])
        assert_allclose(1e9 * actual, expected, rtol=1e-6)

    def test_new_extremes_reach_an_arccos_encoding(self, leaky):
        model = ReservoirRegressor(leaky(0.0)).fit(U, U)
        assert np.all(np.diff(model.predict([-1e6, -1, 0.25, 0.6, 1, 1e6])) > 0)

    def test_a_constant_column_is_ignored(self):
        constant, changed = np.c_[U, np.full(400, 7)], np.c_[U, np.arange(400)]
        model = ReservoirRegressor().fit(constant[TRAIN], Y[TRAIN])
        assert_array_equal(model.predict(changed[TEST]), model.predict(constant[TEST]))
        assert model.score(constant[TEST], Y[TEST]) > 0.5

    def test_a_reservoir_with_no_signal_predicts_the_mean(self):
        model = ReservoirRegressor(natural_reservoir(2), washout=0).fit(U[TRAIN], Y[TRAIN])
        assert_allclose(model.predict(U[TEST]), Y[TRAIN].mean(), rtol=1e-12)

    def test_a_constant_target(self):
        assert_allclose(ReservoirRegressor().fit(U, np.full(400, 3)).predict(U[TEST]), 3)


class TestSeeds:
    @pytest.mark.parametrize("seed", [int, np.random.default_rng, np.random.RandomState])
    def test_one_seed_fixes_reservoir_shots_and_readout(self, seed):
        def run(value):
            readout = make_pipeline(StandardScaler(), RandomForestRegressor(3))
            model = ReservoirRegressor(readout=readout, shots=200, random_state=seed(value))
            return model.fit(U[TRAIN], Y[TRAIN]).predict(U[TEST])

        assert_array_equal(run(1), run(1))
        assert not np.allclose(run(1), run(2))

    def test_more_shots_are_better(self):
        models = [ReservoirRegressor(shots=s, random_state=0) for s in (10, 1000, None)]
        scores = [model.fit(U[TRAIN], Y[TRAIN]).score(U[TEST], Y[TEST]) for model in models]
        assert scores[0] < scores[1] < scores[2]

    def test_predictions_do_not_reuse_the_shots_of_training(self):
        """With more features than rows, a readout would reproduce the targets from those shots."""
        model = ReservoirRegressor(readout=LinearRegression(), washout=0, shots=50, random_state=0)
        assert model.fit(U[:20], Y[:20]).score(U[:20], Y[:20]) < 0.99


class TestSeveralSeries:
    def test_each_has_its_own_start_and_washout(self):
        inputs, targets = np.split(U, [90, 250]), np.split(Y, [90, 250])
        features = [simulate(CHAIN, series) for series in inputs]
        readout = by_hand(*(np.concatenate([s[20:] for s in part]) for part in (features, targets)))
        predictions = plain().fit(inputs, targets).predict(inputs)
        assert isinstance(predictions, list)
        for actual, rows in zip(predictions, features, strict=True):
            assert_allclose(actual, readout(rows), atol=1e-9)

    def test_a_batch_is_a_list_of_equal_lengths(self):
        inputs, targets = U.reshape(4, 100), Y.reshape(4, 100)
        expected = ReservoirRegressor().fit(list(inputs), list(targets)).predict(list(inputs))
        actual = ReservoirRegressor().fit(inputs[..., None], targets).predict(inputs[..., None])
        assert actual.shape == (4, 100)
        assert_allclose(actual, expected, atol=1e-9)

    def test_very_short_and_empty_series_are_no_obstacle(self):
        inputs, targets = np.split(U, [0, 1]), np.split(Y, [0, 1])
        predictions = ReservoirRegressor().fit(inputs, targets).predict(inputs)
        assert [len(series) for series in predictions] == [0, 1, 399]

    def test_score_pools_the_known_targets_after_each_washout(self):
        inputs, gappy = np.split(U, [150]), np.where(np.arange(400) % 3, Y, np.nan)
        model = plain().fit(inputs, np.split(Y, [150]))
        known, predicted = ~np.isnan(gappy), np.concatenate(model.predict(inputs))
        counted = known & ~np.isin(np.arange(400), np.r_[:20, 150:170])
        expected = 1 - nmse(Y[counted], predicted[counted])
        assert model.score(inputs, np.split(gappy, [150])) == pytest.approx(expected)
        weights = np.split(known.astype(float), [150])
        assert model.score(inputs, np.split(Y, [150]), weights) == pytest.approx(expected)


class TestTargets:
    def test_rows_without_a_target_still_drive_the_reservoir(self):
        known = (np.arange(400) >= 20) & (np.arange(400) % 3 > 0)
        features = simulate(CHAIN, U)
        actual = plain().fit(U, np.where(known, Y, np.nan)).predict(U)
        assert_allclose(actual, by_hand(features[known], Y[known])(features), atol=1e-9)

    @pytest.mark.parametrize("gaps", [False, True])
    @pytest.mark.parametrize("readout", [None, Ridge(), SVR(epsilon=1e-3)])
    def test_outputs_are_learnt_as_if_alone(self, readout, gaps):
        targets = np.c_[Y, np.roll(U, 2)]
        if gaps:
            targets[::2, 0] = targets[100:150, 1] = np.nan
        alone = [plain(readout=readout).fit(U, target).predict(U[TEST]) for target in targets.T]
        together = plain(readout=readout).fit(U, targets).predict(U[TEST])
        assert_allclose(together, np.transpose(alone), atol=1e-7)

    def test_a_readout_that_only_takes_columns(self):
        targets = np.c_[Y, np.where(U > 0.1, U, np.nan)]
        assert plain(readout=MultiTaskLasso(1e-3)).fit(U, targets).predict(U).shape == (400, 2)

    @pytest.mark.parametrize("readout", [None, Ridge(), SVR(), RandomForestRegressor(2)])
    def test_a_column_gives_a_column(self, readout):
        assert plain(readout=readout).fit(U, Y[:, None]).predict(U).shape == (400, 1)


class TestContainers:
    @pytest.mark.parametrize(
        "hold",
        [
            list,
            lambda a: a.astype(np.uint8),
            lambda a: a.astype(np.float32),
            lambda a: [[value] for value in a],
            lambda a: pd.Series(a, index=pd.date_range("2020", periods=len(a))),
            lambda a: pd.Series(a, dtype="Int64"),
            lambda a: pd.DataFrame({"load": a}),
        ],
    )
    def test_they_give_the_result_of_a_clean_array(self, hold):
        inputs, target = np.round(500 * U), np.round(500 * Y)
        expected = ReservoirRegressor().fit(inputs[TRAIN], target[TRAIN]).predict(inputs[TEST])
        model = ReservoirRegressor().fit(hold(inputs[TRAIN]), hold(target[TRAIN]))
        assert_allclose(model.predict(hold(inputs[TEST])).ravel(), expected, rtol=1e-9)

    def test_missing_values_of_pandas_are_gaps(self):
        gappy = np.where(U > 0.1, Y, np.nan)
        actual = plain().fit(U, pd.DataFrame({"a": gappy, "b": Y}, dtype="Float64")).predict(U)
        assert_array_equal(actual, plain().fit(U, np.c_[gappy, Y]).predict(U))

    def test_columns_are_checked(self):
        frame = pd.DataFrame({"load": U, "heat": Y})
        swapped = frame[["heat", "load"]]
        model = ReservoirRegressor().fit([frame[TRAIN], frame[TEST]], [Y[TRAIN], Y[TEST]])
        assert list(model.feature_names_in_) == ["load", "heat"]
        with pytest.raises(ValueError, match="same order"):
            model.predict(swapped)
        with pytest.raises(ValueError, match="same order"):
            model.fit([frame, swapped], [Y, Y])


class TestScikitLearn:
    def test_clone_copies_options_and_fit_leaves_them(self):
        readout = Ridge()
        model = plain(readout=readout, shots=10).fit(U, Y)
        assert not hasattr(readout, "coef_")
        assert readout.random_state is None
        twin = clone(model)
        assert (twin.reservoir, twin.shots, twin.washout) == (CHAIN, 10, 20)
        with pytest.raises(NotFittedError):
            twin.predict(U)

    def test_time_series_split_scores_one_unbroken_run(self):
        features, split = simulate(CHAIN, U), TimeSeriesSplit(3)
        expected = [
            1 - nmse(Y[test], by_hand(features[train[20:]], Y[train[20:]])(features[test]))
            for train, test in split.split(U)
        ]
        assert_allclose(cross_val_score(plain(), U, Y, cv=split), expected, atol=1e-8)

    def test_grid_search_over_a_pipeline(self):
        pipeline = make_pipeline(StandardScaler(), ReservoirRegressor(readout=Ridge()))
        grid = {
            "reservoirregressor__reservoir": [natural_reservoir(1), CHAIN],
            "reservoirregressor__readout__alpha": [1e3, 1e-6],
        }
        search = GridSearchCV(pipeline, grid, cv=TimeSeriesSplit(2), error_score="raise")
        search.fit(U[TRAIN, None], Y[TRAIN])
        assert search.best_params_ == {name: values[1] for name, values in grid.items()}
        best = ReservoirRegressor(CHAIN, readout=Ridge(1e-6)).fit(U[TRAIN], Y[TRAIN])
        assert_allclose(search.predict(U[TEST, None]), best.predict(U[TEST]), atol=1e-8)

    def test_a_pipeline_recognises_its_training_series(self):
        inputs = np.c_[U, U[::-1]]
        models = [make_pipeline(PCA(), ReservoirRegressor(start=s)) for s in ("continue", "fresh")]
        assert_array_equal(*(model.fit(inputs, Y).predict(inputs) for model in models))


class TestErrors:
    @pytest.mark.parametrize(
        ("inputs", "target", "message"),
        [
            (U, Y[:-1], r"X has 400 rows, so y must have shape \(400,\)"),
            (U, None, "y is None"),
            ([U, U], [Y], "X holds 2 series"),
            ([U, U], [Y, Y[1:]], r"X\[1\] has 400 rows, so y\[1\]"),
            ([U[:10], U[:20]], [Y[:20], Y[:10]], r"X\[0\] has 10 rows"),
            ([U, U], [Y, np.c_[Y, Y]], "same outputs"),
            (U, np.full(400, np.nan), "y has 0 sample"),
            (U, np.c_[Y, np.r_[Y[:3], np.full(397, np.nan)]], "Output 1 of y has 0 sample"),
            (U, np.r_[Y[:-1], np.inf], "y is infinite at row 399"),
            (U, 1j * Y, "y must be real"),
            (np.r_[U[:-1], np.nan], Y, "X must be finite, but row 399"),
            (U[:3], Y[:3], "3 sample.* at least 4"),
            ([], [], "X is empty"),
            (0.5, 0.5, "X must be a series"),
            (np.empty((400, 0)), Y, "at least one column"),
        ],
    )
    def test_bad_data(self, inputs, target, message):
        with pytest.raises(ValueError, match=message):
            ReservoirRegressor().fit(inputs, target)

    @pytest.mark.parametrize(
        "option",
        [
            {"reservoir": "chain"},
            {"readout": Ridge},
            {"readout": StandardScaler()},
            {"washout": -1},
            {"washout": 0.1},
            {"washout": None},
            {"washout": 400},
            {"scaling": "minmax"},
            {"start": "resume"},
            {"shots": 0},
            {"random_state": "seed"},
        ],
    )
    def test_bad_options_are_named(self, option):
        with pytest.raises((TypeError, ValueError), match=next(iter(option))):
            ReservoirRegressor(**option).fit(U, Y)

    def test_wrong_channels_or_outputs_after_fitting(self):
        model = plain().fit(U, Y)
        with pytest.raises(ValueError, match="1 input channel"):
            model.predict(np.c_[U, U])
        with pytest.raises(ValueError, match="y has 2 output"):
            model.score(U, np.c_[Y, Y])

    def test_raw_inputs_outside_the_domain_are_located(self, leaky):
        inputs = U.copy()
        inputs[70] = 1.2
        with pytest.raises(ValueError, match="X sequence 1, row 70"):
            ReservoirRegressor(leaky(0.9), scaling=None).fit([U[:50], inputs], [Y[:50], Y])

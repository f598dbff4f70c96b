import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from qiskit.primitives import BaseSamplerV2
from sklearn.base import clone
from sklearn.linear_model import PoissonRegressor, Ridge, SGDRegressor
from sklearn.metrics import r2_score
from sklearn.model_selection import GridSearchCV, TimeSeriesSplit
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVR
from sklearn.utils.estimator_checks import parametrize_with_checks

from qiskit_reservoir.learning import ReservoirForecaster, TimeSeriesRidge
from qiskit_reservoir.learning.forecasting.loop import AffineReadout
from qiskit_reservoir.learning.forecasting.search import _ALPHAS, _ridges
from qiskit_reservoir.library import chain_reservoir
from qiskit_reservoir.primitives import ReservoirEstimator, ReservoirSampler
from qiskit_reservoir.tasks import lorenz, mackey_glass, nmse
from test.learning.forecasting.sunspots import SUNSPOTS
from test.learning.test_scikit_learn import ROWS_ARE_TIME
from test.reference import reference_features

T = np.arange(600)
SINE = 5 + 2 * np.sin(0.37 * T)
TRENDING = SINE + 0.05 * T


def quick(channels=1, **options):
    """A small model that needs no search."""
    defaults = {"readout": TimeSeriesRidge([1e-8]), "jitter": 1e-3}
    return ReservoirForecaster(chain_reservoir(9, channels=channels), **defaults | options)


class TestDefaults:
    @pytest.mark.parametrize(
        ("series", "rows", "limit"),
        [
            (SINE, 200, 1e-4),
            (TRENDING, 300, 1e-4),
            (mackey_glass(1600, seed=3)[0], 1500, 0.05),
            (lorenz(1550, seed=3)[0], 1500, 0.01),
        ],
        ids=["sine", "trend", "mackey_glass", "lorenz"],
    )
    def test_they_forecast_well(self, series, rows, limit):
        model = ReservoirForecaster().fit(series[:rows])
        assert nmse(series[rows:], model.forecast(len(series) - rows)) < limit
        if not model.differenced_.any():
            assert_allclose(model.forecast(5000)[-2000:].std(axis=0), series.std(axis=0), rtol=0.2)

    @pytest.mark.parametrize("seed", [None, 0])
    def test_they_beat_the_mean_on_a_short_noisy_series_whose_cycles_grow(self, seed):
        model = ReservoirForecaster(random_state=seed).fit(SUNSPOTS[:250])
        starts = np.arange(250, 299, 3)
        forecasts = model.forecast(11, after=[SUNSPOTS[:start] for start in starts])
        true = SUNSPOTS[starts[:, None] + np.arange(11)]
        assert np.mean((forecasts - true) ** 2) < np.mean((SUNSPOTS[:250].mean() - true) ** 2)

    def test_a_long_clean_series_may_get_the_whole_input_range(self):
        series = lorenz(2050, seed=0)[0][:, 0]
        model = ReservoirForecaster().fit(series[:2000])
        assert model.reservoir_.input_range.tolist() == [[-1, 1]]
        assert nmse(series[2000:], model.forecast(50)) < 0.01

    @pytest.mark.parametrize("option", [{"shots": 100}, {"readout": Ridge()}, {"scaling": None}])
    def test_what_needs_a_strong_signal_keeps_the_whole_input_range(self, option):
        model = ReservoirForecaster(jitter=0.01, **option).fit(SINE[:20] / 10)
        assert model.reservoir_.input_range.tolist() == [[-1, 1]]

    @pytest.mark.parametrize("series", [np.full(40, 3.3), 2.0 * T[:40], 7 - 0.1 * T[:40]])
    @pytest.mark.parametrize("rows", [8, 30])
    def test_constants_and_lines_continue_exactly(self, series, rows):
        assert_allclose(ReservoirForecaster().fit(series[:rows]).forecast(40 - rows), series[rows:])


class TestLoop:
    def test_against_the_reference(self):
        reservoir = chain_reservoir(2)
        series = list(0.5 * np.sin(0.9 * T[:30]))
        model = ReservoirForecaster(reservoir, readout=Ridge(1e-3), scaling=None).fit(series)
        for _ in range(5):
            features = reference_features(reservoir.step, series, observables=["IZ", "ZI", "ZZ"])
            series.append(model.readout_.predict(features[-1:])[0])
        assert_allclose(model.forecast(5), series[30:], atol=1e-9)

    @pytest.mark.parametrize("series", [SINE, np.c_[TRENDING, np.cos(0.37 * T)]])
    def test_a_forecast_is_a_chain_of_one_step_predictions(self, series):
        model = quick(series.ndim).fit(series[:200])
        forecast = model.forecast(30)
        assert_allclose(model.predict(series[:200])[-1], forecast[0], atol=1e-8)
        assert_allclose(model.predict(forecast[:-1]), forecast[1:], atol=1e-8)
        assert_allclose(model.forecast(20, after=forecast[:10]), forecast[10:], atol=1e-8)

    def test_the_compiled_loop_agrees_with_the_stepped_one(self):
        compiled, stepped = (
            quick(readout=readout).fit(SINE[:200]) for readout in (Ridge(), make_pipeline(Ridge()))
        )
        assert compiled._predictor.affine is not None
        assert stepped._predictor.affine is None
        assert_allclose(compiled.forecast(40), stepped.forecast(40), atol=1e-10)

    def test_coefficients_behind_a_link_function_are_not_taken_for_linear(self):
        features = np.random.default_rng(0).uniform(size=(30, 2))
        readout = PoissonRegressor().fit(features, 1 + features[:, 0])
        assert AffineReadout.of(readout, features) is None

    @pytest.mark.parametrize("readout", [KNeighborsRegressor(1), SVR(C=10, epsilon=0.005)])
    def test_any_readout(self, readout):
        circle = np.c_[SINE, np.cos(0.37 * T)]
        assert (
            nmse(circle[300:320], quick(2, readout=readout).fit(circle[:300]).forecast(20)) < 0.05
        )

    def test_an_unstable_readout_stays_near_the_data(self):
        class Amplifier(Ridge):
            def predict(self, X):
                return 50 * super().predict(X)

        forecast = quick(readout=Amplifier()).fit(SINE).forecast(50)
        assert np.abs(forecast - 5).max() == pytest.approx(2.5, abs=1e-2)

    @pytest.mark.parametrize("shots", [None, 10_000])
    def test_using_the_model_never_changes_it(self, shots):
        model = quick(shots=shots, random_state=0).fit(SINE[:200])
        first = model.forecast(10)
        model.forecast(3, after=SINE[200:210]), model.predict(SINE[:9]), model.score(SINE[200:210])
        for same in (model, pickle.loads(pickle.dumps(model)), clone(model).fit(SINE[:200])):
            assert_allclose(same.forecast(10), first, atol=1e-9)

    def test_the_search_tries_the_readouts_that_the_ridge_fits(self):
        rng = np.random.default_rng(0)
        features, targets = rng.normal(size=(40, 4)) * [1, 10, 0.1, 0], rng.normal(size=(40, 2))
        for alpha, tried in zip(_ALPHAS, _ridges(features, targets), strict=True):
            fitted = TimeSeriesRidge([alpha]).fit(features, targets)
            assert_allclose(tried(features), fitted.predict(features), atol=1e-10)


class TestData:
    @pytest.mark.parametrize("hold", [list, pd.Series, lambda x: x.astype(np.uint8), np.float32])
    def test_the_container_does_not_matter(self, hold):
        counts = np.round(20 * SINE[:100])
        assert_allclose(quick().fit(hold(counts)).forecast(5), quick().fit(counts).forecast(5))

    @pytest.mark.parametrize("unit", [1e-150, 1e150])
    def test_units_do_not_matter(self, unit):
        expected = quick().fit(TRENDING).forecast(5)
        assert_allclose(quick().fit(unit * TRENDING).forecast(5) / unit, expected, rtol=1e-7)

    def test_a_frame_keeps_its_names_and_continues_its_dates(self):
        dates = pd.date_range("2020-01-01", periods=600)
        frame = pd.DataFrame({"a": SINE, "b": TRENDING, "c": 1.0}, dates)
        model = quick(3).fit(frame[:500])
        assert model.differenced_.tolist() == [False, True, False]
        assert model.feature_names_in_.tolist() == ["a", "b", "c"]
        pd.testing.assert_frame_equal(model.forecast(10), frame[500:510], atol=0.05)
        later = model.forecast(10, after=frame[500:501])
        pd.testing.assert_frame_equal(later, frame[501:511], atol=0.05)
        with pytest.raises(ValueError, match="same order"):
            model.forecast(1, after=frame[["b", "a", "c"]])

    def test_each_series_of_a_list_gets_its_own_forecast(self):
        model = ReservoirForecaster(chain_reservoir(9)).fit([TRENDING[:150], TRENDING[300:380]])
        assert_allclose(model.forecast(10), [TRENDING[150:160], TRENDING[380:390]], atol=0.05)
        batch = TRENDING[:200].reshape(2, 100, 1)
        assert model.forecast(4, after=batch).shape == (2, 4, 1)

    def test_the_model_keeps_no_view_of_the_data(self):
        series = TRENDING.copy()
        model = quick().fit(series)
        expected, series[:] = model.forecast(3), 0
        assert_array_equal(model.forecast(3), expected)

    @pytest.mark.parametrize(
        ("options", "series", "message"),
        [
            ({}, [], "empty"),
            ({}, [SINE, SINE[:0]], r"X\[1\] is empty"),
            ({}, [1.0], "at least 4"),
            ({}, np.r_[SINE, np.nan], "row 600, channel 0 is NaN"),
            ({"scaling": None}, SINE, "must lie in the reservoir's input_range"),
            ({"jitter": -1}, SINE, "jitter"),
            ({"difference": "yes"}, SINE, "difference"),
            ({"validation_horizon": 0}, SINE, "validation_horizon"),
        ],
    )
    def test_a_bad_fit_is_explained_and_loses_nothing(self, options, series, message):
        model = quick().fit(SINE[:50])
        expected, before = model.forecast(3), model.get_params(deep=False)
        with pytest.raises(ValueError, match=message):
            model.set_params(**options).fit(series)
        assert_array_equal(model.set_params(**before).forecast(3), expected)

    def test_bad_calls(self):
        for series in SINE, np.full(50, 5.0):
            with pytest.raises(ValueError, match="after ends on a value of 15"):
                quick().fit(series).forecast(1, after=[5, 15])
        with pytest.raises(ValueError, match=r"(?s)row 1.* is NaN.*given as after"):
            quick().fit(SINE).forecast(1, after=[5, np.nan])
        with pytest.raises(ValueError, match="horizon"):
            quick().fit(SINE).forecast(0)
        with pytest.raises(MemoryError, match="horizon"):
            quick().fit(SINE).forecast(10**13)


class TestScore:
    def test_it_is_the_r2_of_consecutive_forecasts(self):
        series = TRENDING + np.random.default_rng(0).normal(size=600) / 10
        model = quick(validation_horizon=8).fit(series[:300])
        parts = [model.forecast(8, after=[series[:start]])[0] for start in (300, 308, 316)]
        expected = r2_score(series[300:320], np.concatenate(parts)[:20])
        assert model.score(series[300:320]) == pytest.approx(expected)

    def test_a_grid_search_finds_that_a_trend_needs_differencing(self):
        search = GridSearchCV(quick(), {"difference": [False, True]}, cv=TimeSeriesSplit(2))
        assert search.fit(TRENDING).best_params_ == {"difference": True}
        assert search.best_score_ > 0.999


class TestPartialFit:
    @pytest.mark.parametrize("series", [SINE, TRENDING])
    def test_chunks_equal_one_fit(self, series):
        # Both see the extremes in their first rows, so they scale alike.
        series = np.r_[series[0] + [0, 3, -3, 0], series[:300]]
        options = {"jitter": 0, "washout": 40, "difference": series[-1] > 10}
        model = quick(readout=TimeSeriesRidge([1e-4]), **options)
        whole = clone(model).fit(series)
        for chunk in np.split(series, [150, 151, 152, 200]):
            model.partial_fit(chunk)
        assert_allclose(model.forecast(10), whole.forecast(10), atol=1e-6)

    def test_a_repeated_chunk_is_new_data(self):
        period = np.sin(2 * np.pi * T[:100] / 20)
        model = quick().partial_fit(pd.Series(period, name="x")).partial_fit(period)
        expected = pd.Series(period[:5], pd.RangeIndex(200, 205), name="x")
        pd.testing.assert_series_equal(model.forecast(5), expected, atol=0.01)

    def test_new_series_and_other_readouts(self):
        model = quick(readout=SGDRegressor(), random_state=0).fit(SINE[:100])
        before = copy.copy(model)
        assert len(model.partial_fit([SINE[:50], SINE[:70]]).forecast(3)) == 2
        assert model.readout_.t_ > before.readout_.t_
        assert not hasattr(quick(readout=Ridge()), "partial_fit")

    def test_a_channel_that_was_constant_cannot_be_learnt(self):
        with pytest.raises(ValueError, match="Channel 0 of X was constant"):
            quick().fit(np.ones(20)).partial_fit(SINE)


@parametrize_with_checks(
    [ReservoirForecaster(readout=TimeSeriesRidge(), washout=0)],
    expected_failed_checks=lambda _: ROWS_ARE_TIME,
)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


class CountingSampler(BaseSamplerV2):
    def __init__(self):
        self.inner, self.jobs = ReservoirSampler(seed=0), 0

    def run(self, pubs, *, shots=None):
        self.jobs += 1
        return self.inner.run(pubs, shots=shots)


def test_a_sampler_runs_a_job_per_step_and_only_when_allowed():
    sampler = CountingSampler()
    model = ReservoirForecaster(
        chain_reservoir(2),
        readout=Ridge(0.01),
        estimator=ReservoirEstimator(sampler),
        shots=200_000,
    ).fit(SINE[:30])
    assert sampler.jobs == 1
    for call in (lambda: model.forecast(3), lambda: model.score(SINE[30:33])):
        with pytest.raises(ValueError, match=r"set_params\(max_device_steps=3\)"):
            call()
    assert sampler.jobs == 1
    measured = model.set_params(max_device_steps=3).forecast(3)
    assert sampler.jobs == 4
    assert_allclose(measured, model.set_params(estimator=None).forecast(3), atol=0.15)
    assert sampler.jobs == 4

import zipfile

import numpy as np
import pandas as pd
import pytest
from qiskit_ibm_runtime.fake_provider import FakeManilaV2
from sklearn.base import clone, is_classifier
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import (
    LinearRegression,
    LogisticRegression,
    Ridge,
    RidgeCV,
    SGDClassifier,
    SGDRegressor,
)
from sklearn.model_selection import TimeSeriesSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from qiskit_reservoir import save
from qiskit_reservoir.learning import (
    FeedbackRegressor,
    LinearBaseline,
    MeanBaseline,
    ReservoirClassifier,
    ReservoirForecaster,
    ReservoirRegressor,
    ReservoirTransformer,
    TimeSeriesRidge,
)
from qiskit_reservoir.library import chain_reservoir
from qiskit_reservoir.primitives import ReservoirEstimator, ReservoirSampler
from qiskit_reservoir.storage.schemas import readouts

RESERVOIR = chain_reservoir(3)
RNG = np.random.default_rng(0)
X, LATER = RNG.uniform(0, 5, 120), RNG.uniform(0, 6, 30)
Y = X * np.roll(X, 1)
WAVE = np.sin(np.arange(120) / 3)
SEQUENCES = RNG.normal(size=(12, 10)) + np.arange(12)[:, None] % 3


def assert_same(ours, theirs):
    assert type(ours) is type(theirs)
    np.testing.assert_array_equal(ours, theirs, strict=True)


@pytest.mark.parametrize(
    "model",
    [
        ReservoirRegressor(),
        ReservoirRegressor(RESERVOIR, shots=100, random_state=np.random.RandomState(1)),
        ReservoirRegressor(RESERVOIR, readout=Ridge(1e-3), start="fresh", washout=np.int64(5)),
        ReservoirRegressor(RESERVOIR, readout=RidgeCV(cv=TimeSeriesSplit(2))),
        ReservoirRegressor(RESERVOIR, readout=make_pipeline(StandardScaler(), LinearRegression())),
        FeedbackRegressor(shots=100, washout=5, random_state=np.random.default_rng(1)),
        LinearBaseline(3),
        MeanBaseline(),
    ],
    ids=lambda model: type(model).__name__,
)
def test_a_regressor_predicts_the_same(reloaded, model):
    unfitted = reloaded(model)
    model = clone(model).fit(X, Y)
    twin = reloaded(model)
    assert vars(twin).keys() == vars(model).keys()
    for series in (LATER, X):
        assert_same(twin.predict(series), model.predict(series))
    assert_same(unfitted.fit(X, Y).predict(LATER), model.predict(LATER))


@pytest.mark.parametrize("readout", [None, SGDRegressor(average=True)])
@pytest.mark.parametrize("repeats", [1, 3])
def test_online_training_carries_on(reloaded, readout, repeats):
    frame = pd.DataFrame({"=cost": np.tile(X, repeats)})
    targets = np.tile(np.c_[Y, np.where(X > 1, X, np.nan)], (repeats, 1))
    model = ReservoirRegressor(RESERVOIR, readout=readout, random_state=0)
    twin = reloaded(model.partial_fit(frame, targets))
    assert_same(twin.feature_names_in_, model.feature_names_in_)
    ours, theirs = (m.partial_fit(frame[:20], targets[:20]) for m in (model, twin))
    assert_same(theirs.predict(frame[50:60]), ours.predict(frame[50:60]))


@pytest.mark.parametrize(
    ("options", "classes"),
    [
        ({}, ["ä", "1", "__import__('os')"]),
        ({"strategy": "pooled"}, [1, "1", 2.5]),
        ({"strategy": "per_step", "readout": LogisticRegression()}, [3, 1, 2]),
    ],
)
def test_a_classifier_gives_the_same_labels(reloaded, options, classes):
    model = ReservoirClassifier(RESERVOIR, **options).fit(SEQUENCES, classes * 4)
    twin = reloaded(model)
    assert_same(twin.predict(SEQUENCES + 0.2), model.predict(SEQUENCES + 0.2))
    assert_same(twin.decision_function(SEQUENCES), model.decision_function(SEQUENCES))
    assert twin.validation_scores_ == model.validation_scores_


def test_a_classifier_carries_on_learning(reloaded):
    model = ReservoirClassifier(RESERVOIR, readout=TimeSeriesRidge())
    model.partial_fit(SEQUENCES, list("abc") * 4)
    ours, theirs = (m.partial_fit(-SEQUENCES[:3], list("cab")) for m in (reloaded(model), model))
    assert_same(theirs.decision_function(SEQUENCES), ours.decision_function(SEQUENCES))


def test_a_transformer_keeps_its_output_format_and_its_pipeline(reloaded, tmp_path):
    transformer = ReservoirTransformer(RESERVOIR, shots=64).set_output(transform="pandas")
    frame = pd.DataFrame({"x": X})
    pipeline = make_pipeline(transformer, TimeSeriesRidge()).fit(frame, Y)
    twin = reloaded(pipeline.set_params(memory=str(tmp_path)))
    pd.testing.assert_frame_equal(twin[0].transform(frame), pipeline[0].transform(frame))
    assert_same(twin.predict(frame), pipeline.predict(frame))
    assert twin.memory is None


@pytest.mark.parametrize(
    "index",
    [
        pd.date_range("2020-03-20", periods=120, freq="D", tz="Europe/Paris", name="day"),
        pd.period_range("2001-01", periods=120, freq="M"),
        pd.Index(np.arange(120) * 0.5),
    ],
    ids=lambda index: type(index).__name__,
)
def test_a_forecast_continues_the_same_index(reloaded, index):
    series = pd.Series(WAVE + np.arange(120) / 10, index, name="level")
    model = ReservoirForecaster(RESERVOIR, jitter=0.01).fit(series.iloc[:100])
    twin = reloaded(model)
    pd.testing.assert_series_equal(twin.forecast(9), model.forecast(9), check_exact=True)
    ours, theirs = (m.partial_fit(series.iloc[100:]) for m in (model, twin))
    pd.testing.assert_series_equal(theirs.forecast(9), ours.forecast(9), check_exact=True)


def test_a_forecaster_of_several_series_with_shots(reloaded):
    model = ReservoirForecaster(RESERVOIR, readout=Ridge(), shots=200).fit([WAVE, WAVE[7:60]])
    twin = reloaded(model)
    assert_same(twin.forecast(5), model.forecast(5))
    assert twin.reservoir is twin.reservoir_


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", sorted(set(readouts._CLASSES) - {"LabelBinarizer"}))
def test_each_listed_scikit_learn_class(reloaded, name):
    model, features = readouts._CLASSES[name](), np.random.default_rng(1).normal(size=(18, 3))
    targets = np.arange(18) % 3 if is_classifier(model) else np.exp(features[:, 0] / 3)
    model.fit(features, np.c_[targets, features[:, 1]] if "MultiTask" in name else targets)
    twin = reloaded(model)
    assert twin.get_params() == model.get_params()
    method = "predict" if hasattr(model, "predict") else "transform"
    assert_same(getattr(twin, method)(features), getattr(model, method)(features))


class OwnRidge(Ridge):
    def predict(self, X):
        return 2 * super().predict(X)


@pytest.mark.parametrize("readout", [RandomForestRegressor(2), OwnRidge()])
def test_a_readout_that_cannot_be_stored_is_named(path, readout):
    model = ReservoirRegressor(RESERVOIR, readout=readout).fit(X, Y)
    with pytest.raises(TypeError, match=f"readout.*{type(readout).__name__}"):
        save(model, path)
    assert not list(path.parent.iterdir())


def test_nothing_is_dropped_from_a_model_in_silence(path):
    model = ReservoirRegressor(RESERVOIR)
    model.note = "mine"
    with pytest.raises(TypeError, match="note would be lost"):
        save(model, path)
    ridge = Ridge().fit(SEQUENCES, np.arange(12))
    ridge.predict = lambda rows: np.zeros(len(rows))
    with pytest.raises(TypeError, match="would predict otherwise"):
        save(ridge, path)


@pytest.mark.parametrize("kind", [ReservoirRegressor, ReservoirForecaster])
def test_a_device_model_needs_its_estimator_again(reloaded, path, kind):
    backend = FakeManilaV2()

    def estimator():
        sampler = ReservoirSampler(backend, seed=1)
        sampler.token = "a-secret-token"
        return ReservoirEstimator(sampler, window=2)

    model = kind(chain_reservoir(2).on_backend(backend), estimator=estimator(), washout=2, shots=64)
    data = (X[:12], Y[:12]) if kind is ReservoirRegressor else (WAVE[:12],)
    twin = reloaded(reloaded(model.fit(*data)))
    with zipfile.ZipFile(path) as archive:
        assert not any(b"a-secret-token" in archive.read(name) for name in archive.namelist())
    uses = [lambda: twin.predict(WAVE[:3]), lambda: clone(twin).fit(*data)]
    for use in uses + [lambda: twin.forecast(2)] * (kind is ReservoirForecaster):
        with pytest.raises(RuntimeError, match=r"ReservoirEstimator\(sampler, window=2\)"):
            use()
    for replacement in (estimator, lambda: None):
        ours, theirs = (m.set_params(estimator=replacement()) for m in (model, twin))
        assert_same(theirs.predict(WAVE[:3]), ours.predict(WAVE[:3]))


@pytest.mark.parametrize("average", [False, True, 100, 10**6])
@pytest.mark.parametrize("classes", ["ab", "abc"])
def test_a_classifiers_online_training_carries_on(reloaded, average, classes):
    labels = list(classes) * 4
    sequences = np.random.default_rng(0).uniform(-1, 1, (len(labels), 10))
    model = ReservoirClassifier(RESERVOIR, readout=SGDClassifier(average=average), random_state=0)
    for _ in range(3):
        twin = reloaded(model.partial_fit(sequences, labels))
        for each in (model, twin):
            each.partial_fit(sequences / 2, labels)
        assert_same(twin.decision_function(sequences), model.decision_function(sequences))


def test_a_range_of_penalties_is_stored(reloaded):
    model = ReservoirRegressor(RESERVOIR, readout=RidgeCV(alphas=range(1, 9, 2)))
    assert reloaded(model).readout.alphas == range(1, 9, 2)

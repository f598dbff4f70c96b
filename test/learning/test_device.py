import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from qiskit_ibm_runtime import SamplerV2
from qiskit_ibm_runtime.fake_provider import FakeGuadalupeV2, FakeManilaV2
from sklearn.base import clone
from sklearn.linear_model import LinearRegression, Ridge

from qiskit_reservoir import simulate
from qiskit_reservoir.learning import (
    ReservoirClassifier,
    ReservoirForecaster,
    ReservoirRegressor,
    ReservoirTransformer,
)
from qiskit_reservoir.library import chain_reservoir
from qiskit_reservoir.primitives import ReservoirEstimator, ReservoirSampler
from qiskit_reservoir.tasks import narma

U, Y = narma(2, 400, seed=0)
CHAIN = chain_reservoir(2)


class Recording(ReservoirEstimator):
    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        self.runs = []

    def run(self, pubs, **options):
        self.runs.append((len(pubs[0][1]), options["shots"]))
        return super().run(pubs, **options)


def plain(reservoir=CHAIN, **options):
    return ReservoirRegressor(
        reservoir, **{"readout": LinearRegression(), "scaling": None} | options
    )


@pytest.mark.parametrize("washout", ["auto", 0])
def test_a_replayed_tail_continues_the_training_series(leaky, washout):
    estimator, reservoir = Recording(), leaky(0.6)
    expected = plain(reservoir, washout=washout).fit(U[:300], Y[:300]).predict(U[300:])
    model = clone(plain(reservoir, washout=washout, estimator=estimator)).fit(U[:300], Y[:300])
    assert_allclose(model.predict(U[300:]), expected, atol=1e-6)
    tail = 2 * model.washout_ if washout == "auto" else 300
    assert estimator.runs == [(300, None), (tail + 100, None)]


def test_a_window_sees_the_inputs_of_one_unbroken_run():
    rewound = ReservoirEstimator(window=3).run([(CHAIN, U)]).result()[0].data.evs
    expected = LinearRegression().fit(rewound[5:300], Y[5:300]).predict(rewound[300:])
    model = plain(washout=5, estimator=Recording(window=3)).fit(U[:300], Y[:300])
    assert_allclose(model.predict(U[300:]), expected, atol=1e-9)
    assert model.estimator.runs[-1] == (102, None)


def test_a_model_can_move_between_engine_and_estimator():
    on_engine = plain().fit(U[:300], Y[:300])
    expected = on_engine.predict(U[300:])
    measured = pickle.loads(pickle.dumps(plain(estimator=Recording()).fit(U[:300], Y[:300])))
    assert_allclose(measured.set_params(estimator=None).predict(U[300:]), expected, atol=1e-9)
    on_engine.set_params(estimator=Recording(seed=0), shots=10**12)
    assert_allclose(on_engine.predict(U[300:]), expected, atol=1e-4)
    assert [shots for _, shots in on_engine.estimator.runs] == [10**12]


@pytest.mark.parametrize(
    ("kind", "data", "use"),
    [
        (ReservoirRegressor, (U, Y), lambda model: model.predict(U[:5])),
        (ReservoirClassifier, ([U, Y], [0, 1]), lambda model: model.predict([U[:5]])),
        (ReservoirForecaster, (U[:12],), lambda model: model.forecast(2)),
    ],
)
def test_a_readout_trained_without_shots_is_not_given_them(kind, data, use):
    estimator = Recording(seed=0)
    with pytest.raises(ValueError, match="fitted without shots"):
        use(kind(CHAIN).fit(*data).set_params(estimator=estimator, shots=100))
    exact = kind(CHAIN, estimator=ReservoirEstimator())
    with pytest.raises(ValueError, match="fitted without shots"):
        use(exact.fit(*data).set_params(estimator=estimator, shots=100))
    assert not estimator.runs
    use(kind(CHAIN, shots=100).fit(*data).set_params(estimator=estimator))
    assert estimator.runs


def test_partial_fit_measures_each_chunk_once():
    options = {"readout": None, "washout": 5}
    online = plain(estimator=Recording(window=4), **options)
    online.partial_fit(U[:50], Y[:50]).partial_fit(U[50:300], Y[50:300])
    assert online.estimator.runs == [(50, None), (253, None)]
    batch = plain(estimator=Recording(window=4), **options).fit(U[:300], Y[:300])
    assert_allclose(online.predict(U[300:]), batch.predict(U[300:]), atol=1e-9)


def test_the_classifier_compares_its_strategies_on_one_run():
    sequences, labels, estimator = U.reshape(20, 20), np.arange(20) % 2, Recording()
    model = ReservoirClassifier(CHAIN, estimator=estimator).fit(sequences, labels)
    assert len(estimator.runs) == 1
    expected = ReservoirClassifier(CHAIN).fit(sequences, labels).decision_function(sequences)
    assert_allclose(model.decision_function(sequences), expected, atol=1e-8)


def test_mistakes_are_found_before_anything_runs():
    estimator = Recording()
    ReservoirTransformer(estimator=estimator).fit(U)
    with pytest.raises(ValueError, match="alpha"):
        plain(readout=Ridge(-1), estimator=estimator).fit(U, Y)
    with pytest.raises(ValueError, match="alpha"):
        ReservoirClassifier(readout=Ridge(-1), estimator=estimator).fit([U, U], [0, 1])
    with pytest.raises(ValueError, match="y has 0 sample"):
        plain(estimator=estimator).fit(U, Y * np.nan)
    with pytest.raises(ValueError, match="X has 400 rows"):
        plain().fit(U, Y).set_params(estimator=estimator).score(U, Y[1:])
    assert not estimator.runs
    with pytest.raises(TypeError, match="estimator must be a ReservoirEstimator"):
        plain(estimator=Ridge()).fit(U, Y)


def test_a_simulated_device_agrees_with_its_twin():
    backend = FakeManilaV2()
    placed, estimator = CHAIN.on_backend(backend), Recording(ReservoirSampler(backend, seed=0))
    model = ReservoirTransformer(placed, scaling=None, shots=40_000, estimator=estimator)
    assert_allclose(model.fit_transform(U[:6]), simulate(placed, U[:6]), atol=0.02)


def test_the_default_reservoir_is_placed_on_the_device():
    backend = FakeGuadalupeV2()
    model = ReservoirTransformer(estimator=ReservoirEstimator(ReservoirSampler(backend)))
    assert model.fit(U).reservoir_.backend_name == backend.name


@pytest.mark.parametrize(("sampler", "expected"), [(SamplerV2, False), (ReservoirSampler, True)])
def test_the_default_reservoir_has_only_resets_that_the_sampler_runs(boston, sampler, expected):
    estimator = ReservoirEstimator(sampler(boston))
    reservoir = ReservoirTransformer(estimator=estimator).fit(U).reservoir_
    assert ("reset_2" in reservoir.step.count_ops()) is expected
    assert estimator.cost([(reservoir, U[:2])]).circuits == 2


def test_an_exact_readout_takes_shots_whose_noise_it_bears():
    model = ReservoirRegressor(CHAIN).fit(U[:300], Y[:300])
    exact, borne = model.predict(U[300:]), []
    for shots in 10 ** np.arange(1, 9):
        model.set_params(estimator=ReservoirEstimator(seed=0), shots=shots)
        try:
            borne.append((model.predict(U[300:]) - exact).var() / exact.var())
        except ValueError:
            assert not borne
    assert 0.002 < borne[0] < 0.15

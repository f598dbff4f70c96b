import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from qiskit_reservoir import Reservoir, simulate
from qiskit_reservoir.analysis import echo_indicators, echo_state
from qiskit_reservoir.analysis.echo import propagation
from qiskit_reservoir.analysis.echo.components import Component
from qiskit_reservoir.library import multiplex
from test.analysis.echo import cases
from test.analysis.echo.cases import damping, depolarising, driven

INPUTS = np.random.default_rng(0).uniform(-1, 1, 3000)


@pytest.fixture(params=["compiled", "chunked"], autouse=True)
def path(request, monkeypatch):
    if request.param == "chunked":
        monkeypatch.setattr(propagation, "_COMPILED_SIZE", 0)


def test_measured_trajectories_follow_the_formula():
    first, second = np.random.default_rng(1).normal(size=(2, 40, 3)) * [1, 5, 0.1] + 7
    result = echo_indicators(first.tolist(), pd.DataFrame(second), window=6, initial_distance=2)

    def spread(t):
        return np.sqrt(min(np.linalg.norm(f[t - 5 : t + 1].var(axis=0)) for f in (first, second)))

    decay = np.array([np.nan] * 5 + [spread(t) / spread(5) for t in range(5, 40)])
    traditional = np.linalg.norm(first - second, axis=1) / 2
    assert_allclose(result.variance_decay, decay)
    assert_allclose(result.log_traditional_indicator, np.log(traditional))
    assert_allclose(result.log_indicator, np.log(traditional / decay))
    plain = echo_indicators(first, second, window=6)
    assert plain.log_traditional_indicator[0] == 0
    for scale in (1e-250, 1e250):
        scaled = echo_indicators(first * scale, second * scale, window=6)
        assert_allclose(scaled.log_indicator, plain.log_indicator, atol=1e-10)


def test_round_off_in_measured_trajectories_is_undefined():
    runs = [simulate(cases.r2(), INPUTS[:200], initial_state=state) for state in ("00", "1+")]
    result = echo_indicators(*runs)
    assert np.isfinite(result.log_indicator[19:50]).all()
    assert np.isnan(result.log_indicator[120:]).mean() > 0.9


@pytest.mark.parametrize("build", [cases.r3, lambda: multiplex([cases.r2(), cases.r3()])])
def test_the_indicator_is_that_of_two_simulations(build, monkeypatch):
    zero_and_plus = np.array([[[1.0, 1, 0, 0]], [[1, 0, 1, 0]]])

    def fixed(self, rng, count):
        return self.product_states(np.repeat(zero_and_plus, len(self.wires), axis=1))

    monkeypatch.setattr(Component, "random_states", fixed)
    reservoir = build()
    runs = [simulate(reservoir, INPUTS[:80], initial_state=s * reservoir.num_qubits) for s in "0+"]
    distance = np.sqrt(6 if reservoir.num_qubits == 3 else 8)
    expected = echo_indicators(*runs, window=10, initial_distance=distance)
    result = echo_state(reservoir, INPUTS[:80], window=10)
    assert_allclose(result.log_indicator, expected.log_indicator, atol=1e-6)
    assert_allclose(result.variance_decay, expected.variance_decay, atol=1e-10)


def test_indicators_stay_accurate_below_the_smallest_double():
    result = echo_state(driven("rx", depolarising(0.5)), INPUTS, seed=0)
    expected = np.log(0.5) * np.arange(1, 3001)
    assert_allclose(result.log_traditional_indicator, expected, rtol=1e-9)
    # The variance fades as fast as the distance, so the nonstationary indicator stays put.
    assert np.abs(result.indicators.log_variance_decay[19:] - expected[:-19]).max() < 3
    assert np.ptp(result.log_indicator[19:]) < 3


def test_the_variance_decays_accurately_towards_a_state_that_is_not_mixed():
    result = echo_state(driven("rz", damping(0.5), ["Z"]), INPUTS, seed=0)
    expected = np.log(0.5) * np.arange(2981)
    assert_allclose(result.indicators.log_variance_decay[19:], expected, atol=1e-6)
    assert np.ptp(result.log_indicator[19:]) < 1e-6


def test_an_unread_memory_does_not_bury_the_indicator():
    hidden = echo_state(cases.hidden_memory(["IZ"]), INPUTS[:600], seed=0).log_indicator
    alone = echo_state(driven("rx", damping(0.5), ["Z"]), INPUTS[:600], seed=0).log_indicator
    assert alone[-1] < np.log(1e-100)
    assert abs(np.median((hidden - alone)[-50:])) < 4


def test_constant_features_have_no_indicator():
    reservoir = driven("rz", None, ["Z"])
    assert np.isnan(echo_state(reservoir, seed=0).log_indicator).all()
    assert np.isnan(echo_state(Reservoir(reservoir.step, ["I"]), seed=0).log_indicator).all()


@pytest.mark.parametrize(
    ("first", "second", "options", "message"),
    [
        (np.ones((30, 2)), np.zeros((30, 3)), {}, "same shape"),
        (np.ones(5), np.zeros(5), {}, "only 5 rows"),
        (np.ones(30), np.ones(30), {}, "initial_distance must be given"),
        (np.ones(30), np.zeros(30), {"initial_distance": 0}, "positive"),
        (np.ones(30), np.full(30, np.nan), {}, "second must be finite"),
        ([], [], {}, "first must have shape"),
        (pd.DataFrame({"a": INPUTS}), pd.DataFrame({"b": -INPUTS}), {}, "same columns"),
    ],
)
def test_bad_trajectories(first, second, options, message):
    with pytest.raises(ValueError, match=message):
        echo_indicators(first, second, **options)

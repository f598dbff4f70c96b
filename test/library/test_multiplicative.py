import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from qiskit_reservoir import simulate
from qiskit_reservoir.analysis import echo_state, estimate_capacity, exact_capacity, step_ptm
from qiskit_reservoir.library import multiplicative_reservoir
from qiskit_reservoir.simulation import step_matrix
from qiskit_reservoir.simulation.linear import as_linear_model, input_range, parse_inputs


def uniform(*shape):
    return np.random.default_rng(0).uniform(-1, 1, shape)


def by_loop(a, b, inputs, x=0.0):
    return np.array([x := a * u * x + b for u in inputs]).reshape(-1, 1)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(a=st.floats(-2, 2), b=st.floats(-5, 5), start=st.floats(-5, 5), length=st.integers(0, 50))
def test_simulate_follows_the_recurrence(a, b, start, length):
    inputs = uniform(length)
    states = simulate(multiplicative_reservoir(a, b), inputs, initial_state=start)
    assert_allclose(states, by_loop(a, b, inputs, start), atol=1e-11)


def test_each_series_starts_afresh_in_whatever_form_it_is_given():
    reservoir, batch = multiplicative_reservoir(0.9, 0.5), uniform(3, 7, 1)
    expected = [by_loop(0.9, 0.5, series[:, 0]) for series in batch]
    assert_allclose(simulate(reservoir, batch), expected)
    short, long = simulate(reservoir, [batch[0, :2, 0].tolist(), pd.Series(batch[1, :, 0])])
    assert_allclose(short, expected[0][:2])
    assert_allclose(long, expected[1])
    assert_allclose(simulate(reservoir, [1, -1]), [[0.5], [0.05]])


def capacities(a, degrees):
    q = a**2 / 3
    return (1 - q) * q ** np.arange(degrees)


@pytest.mark.parametrize("a", [1e-3, 0.3, 0.9, -1.2, 1.73])
@pytest.mark.parametrize("b", [0.5, -1e6, 1e-6])
def test_the_exact_capacity_of_each_degree_has_its_closed_form(a, b):
    capacity = exact_capacity(multiplicative_reservoir(a, b), max_degree=5)
    assert_allclose(list(capacity.by_degree.values()), capacities(a, 5), atol=1e-10)
    assert capacity.by_delay[0] == pytest.approx(1 - a**2 / 3)


@pytest.mark.parametrize("a", [0.5, -0.9])
def test_the_estimated_capacity_of_each_degree_has_its_closed_form(a):
    inputs = uniform(100_000)
    states = simulate(multiplicative_reservoir(a, 0.5), inputs)
    capacity = estimate_capacity(inputs, states, max_degree=3, max_delay=4, washout=50, seed=0)
    # The sampling error of a share of variance is below 1 / sqrt(rows) = 0.003.
    assert_allclose(list(capacity.by_degree.values()), capacities(a, 3), atol=0.008)


@pytest.mark.parametrize("a", [1.74, -3])
def test_an_infinite_variance_has_no_capacity(a):
    with pytest.raises(ValueError, match="stationary"):
        exact_capacity(multiplicative_reservoir(a))


@pytest.mark.parametrize(
    ("a", "b", "holds"), [(0.9, 1, True), (-1.7, 1, True), (1.75, 1, False), (0.9, 0, False)]
)
def test_the_verdict_and_the_rates_have_their_closed_forms(a, b, holds):
    verdict = echo_state(multiplicative_reservoir(a, b), seed=0)
    assert verdict.holds is holds
    assert verdict.mean_square_radius == pytest.approx(a**2 / 3)
    assert verdict.lyapunov_exponent == pytest.approx(np.log(abs(a)) - 1, abs=1e-6)
    assert verdict.joint_radius_bounds == pytest.approx((abs(a), abs(a)))


def test_the_step_has_a_transfer_matrix_but_is_no_channel():
    step = step_ptm(multiplicative_reservoir(-0.9, 0.5), 0.5)
    assert_allclose(step.matrix, [[1, 0], [0.5, -0.45]])
    assert step.spectral_radius == pytest.approx(0.45)
    assert_allclose(step.fixed_point, [0.5 / 1.45])
    with pytest.raises(ValueError, match="not a quantum channel"):
        step.to_channel()


def test_overflow_is_an_error_that_names_the_place():
    with pytest.raises(OverflowError, match=r"diverges.*sequence 1, row 1023"):
        simulate(multiplicative_reservoir(2), [np.zeros(5), np.ones(2000)])


def test_a_finite_but_diverging_series_warns_at_the_callers_line():
    with pytest.warns(RuntimeWarning, match="diverges") as caught:
        states = simulate(multiplicative_reservoir(4), uniform(200))
    assert caught[0].filename == __file__
    assert_allclose(states, by_loop(4, 1, uniform(200)))


@pytest.mark.parametrize(("b", "start"), [(1, 0), (1e12, 0), (0, 1e12), (0, 0)])
def test_a_stable_series_of_any_scale_gives_no_warning(b, start):
    states = simulate(multiplicative_reservoir(1.7, b), uniform(100_000), initial_state=start)
    assert states[1000:].mean() == pytest.approx(b, rel=0.1, abs=1e-9)


def test_the_linear_part_advances_any_vectors():
    reservoir = multiplicative_reservoir(-1.3, 0.5)
    assert_array_equal(step_matrix(reservoir, 0.5), [[1, 0], [0.5, -0.65]])
    assert_array_equal(input_range(reservoir), [[-1, 1]])
    (part,) = as_linear_model(reservoir).parts
    vectors, batch = uniform(3, part.size), uniform(3, 4, 1)
    for inputs in batch, parse_inputs(reservoir, batch[0]).values:
        final, reads = part.run(vectors, inputs)
        for k, (identity, x) in enumerate(vectors):
            series = np.broadcast_to(inputs, batch.shape)[k]
            assert_allclose(reads[k], by_loop(-1.3, 0.5 * identity, series[:, 0], x))
            steps, readers = part.matrices(series)
            assert_allclose(final[k], np.linalg.multi_dot([*steps[::-1], vectors[k]]))
            assert_allclose(reads[k, 0], readers[0] @ vectors[k])


def test_it_is_an_immutable_value():
    reservoir = multiplicative_reservoir(np.float32(0.5), 1)
    assert {pickle.loads(pickle.dumps(reservoir))} == {multiplicative_reservoir(0.5)}
    with pytest.raises(AttributeError):
        reservoir.a = 2


@pytest.mark.parametrize("value", [np.nan, np.inf, 1j, [1, 2], "1", None])
def test_parameters_must_be_finite_real_numbers(value):
    with pytest.raises((TypeError, ValueError), match=r"^a must"):
        multiplicative_reservoir(value)
    with pytest.raises((TypeError, ValueError), match=r"^b must"):
        multiplicative_reservoir(1, value)


@pytest.mark.parametrize(
    "arguments",
    [{"shots": 100}, {"initial_state": "0"}, {"inputs": [np.nan]}, {"inputs": np.ones((3, 2))}],
)
def test_simulate_names_what_the_model_cannot_take(arguments):
    with pytest.raises((TypeError, ValueError), match=next(iter(arguments))):
        simulate(multiplicative_reservoir(0.5), **{"inputs": [0.1], **arguments})


def test_parameters_that_would_overflow_are_refused():
    with pytest.raises(ValueError, match=r"^a must be at most"):
        multiplicative_reservoir(1e200)
    with pytest.raises(ValueError, match=r"^b must be at most"):
        multiplicative_reservoir(0.5, -1e200)
    largest = multiplicative_reservoir(1e20, 1e20)
    assert echo_state(largest).holds is False
    assert echo_state(largest).joint_radius_bounds == pytest.approx((1e20, 1e20))
    with pytest.raises(ValueError, match="stationary"):
        exact_capacity(largest)


@pytest.mark.parametrize("b", [1e-200, -1e-15, 1e15, 1e20])
def test_the_size_of_the_influx_changes_nothing_else(b):
    reservoir = multiplicative_reservoir(0.9, b)
    result = echo_state(reservoir)
    assert result.holds is result.conditions.satisfied is True
    assert result.mean_square_radius == pytest.approx(0.27)
    assert (result.influx_norm, result.influx_retention) == (abs(b), 0.9)
    assert step_ptm(reservoir, 1).influx_retention == 0.9
    assert exact_capacity(reservoir).total == pytest.approx(0.73)


def test_a_step_that_only_adds_has_no_fixed_point():
    assert np.isnan(step_ptm(multiplicative_reservoir(2), 0.5).fixed_point).all()

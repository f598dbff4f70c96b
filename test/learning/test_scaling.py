import numpy as np
import pytest

from qiskit_reservoir.learning.scaling import InputScaling

RANGES = np.array([[-1.0, 1.0], [0.0, 10.0]])


@pytest.fixture
def scaling():
    return InputScaling.from_data(np.array([[0.0, -4.0], [50.0, 0.0], [100.0, -2.0]]), RANGES)


def test_training_range_maps_affinely_into_each_channels_range(scaling):
    values = np.linspace([0, -4], [100, 0], 9)
    np.testing.assert_allclose(scaling(values), np.linspace([-0.8, 1], [0.8, 9], 9), atol=1e-14)


def test_new_extremes_stay_apart_and_inside(scaling):
    scaled = scaling(np.linspace([-1e4, -400], [1e4, 400], 5001))
    assert np.all(np.diff(scaled, axis=0) > 0)
    assert np.all((scaled > RANGES[:, 0]) & (scaled < RANGES[:, 1]))


def test_the_tail_joins_without_a_kink(scaling):
    below, edge, above = scaling(np.array([[109.3749, 0], [109.375, 0], [109.3751, 0]]))[:, 0]
    assert edge == pytest.approx(0.95)
    assert above - edge == pytest.approx(edge - below, rel=1e-3)


def test_the_largest_floats_reach_the_ends(scaling):
    huge = np.finfo(float).max
    np.testing.assert_array_equal(scaling(np.array([[-huge, -huge], [huge, huge]])), RANGES.T)


def test_channels_constant_up_to_round_off_are_held_at_the_middle():
    scaling = InputScaling.from_data(np.array([[0.0, 0.3], [0.0, 0.1 + 0.2]]), RANGES)
    np.testing.assert_array_equal(scaling(np.array([[7.0, -3.0]])), [[0, 5]])


def test_tiny_units_are_not_mistaken_for_constants():
    values = np.array([[1e-30, 1e9], [3e-30, 1e9 + 1]])
    np.testing.assert_allclose(
        InputScaling.from_data(values, RANGES)(values), [[-0.8, 1], [0.8, 9]]
    )


@pytest.mark.parametrize("outliers", [[1e9], [-9999], [1e3, 1e9, -1e6]])
def test_outliers_leave_the_map_of_the_other_values_alone(outliers):
    usual = np.linspace(0, 1, 1000)[:, None]
    scaling = InputScaling.from_data(np.r_[usual, np.c_[outliers]], RANGES[:1])
    np.testing.assert_allclose(scaling(usual), 1.6 * usual - 0.8, atol=1e-14)


@pytest.mark.parametrize(
    "values",
    [
        np.eye(1000)[7],
        np.random.default_rng(0).lognormal(size=1000),
        np.random.default_rng(0).normal(size=1000) + 1e4 * (np.arange(1000) % 100 == 0),
    ],
    ids=["one event", "heavy tail", "pulses"],
)
def test_rare_values_that_are_the_signal_stay_in_the_range(values):
    scaled = InputScaling.from_data(values[:, None], RANGES[:1])(values[:, None])
    np.testing.assert_allclose([scaled.min(), scaled.max()], [-0.8, 0.8])

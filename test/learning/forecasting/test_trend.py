import numpy as np
import pytest

from qiskit_reservoir.learning.data import one_series
from qiskit_reservoir.learning.forecasting.trend import Differencing

T = np.arange(600)
NOISE = np.random.default_rng(0).normal(size=(600, 200))


def differenced(values):
    return Differencing.from_data(one_series(np.c_[values]), None).channels


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (T, True),
        (np.exp(T / 200), True),
        (np.sin(0.3 * T) + T / 1000, True),
        (np.sin(0.3 * T), False),
        (np.full(600, 0.1), False),
    ],
)
def test_trends_are_told_from_seasons(values, expected):
    assert differenced(values).tolist() == [expected]


def test_walks_are_told_from_noise():
    assert differenced(NOISE).mean() < 0.02
    assert differenced(NOISE.cumsum(axis=0)).mean() > 0.9

"""Table 2 and the linear column of Table 1 of Suzuki et al. (2022), to the digits printed."""

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression

from qiskit_reservoir.tasks import narma, nmse

PHASES = {"training": slice(10, 80), "test": slice(80, 100)}


def statistic(order, phase, function):
    return function(narma(order, 100, signal="sines")[1][PHASES[phase]])


def rounded(value, digits):
    return float(f"{value:.{digits}g}")


@pytest.mark.parametrize(
    ("order", "phase", "function", "printed"),
    [
        (2, "training", np.mean, 0.193),
        (5, "training", np.mean, 0.178),
        (10, "training", np.mean, 0.192),
        (2, "test", np.mean, 0.193),
        (5, "test", np.mean, 0.182),
        (10, "test", np.mean, 0.197),
        (2, "test", np.var, 9.14e-7),
        (5, "test", np.var, 4.35e-5),
    ],
)
def test_entries_of_table_2_that_match(order, phase, function, printed):
    assert rounded(statistic(order, phase, function), 3) == printed


def test_the_printed_test_variance_of_narma10_is_ten_times_the_true_one():
    assert rounded(10 * statistic(10, "test", np.var), 3) == 6.46e-4


@pytest.mark.parametrize(("order", "printed"), [(5, 1.61e-4), (10, 1.74e-4)])
def test_training_variances_are_one_off_in_the_last_digit(order, printed):
    assert abs(rounded(statistic(order, "training", np.var), 3) - printed) == pytest.approx(1e-6)


def test_the_printed_training_variance_of_narma2_follows_from_other_starting_values():
    u, _ = narma(2, 100, signal="sines")
    y = [0.196, 0.196]
    for t in range(1, 99):
        y.append(0.4 * y[t] + 0.4 * y[t] * y[t - 1] + 0.6 * u[t] ** 3 + 0.1)
    assert rounded(np.var(y[PHASES["training"]]), 3) == 1.71e-6
    assert rounded(statistic(2, "training", np.var), 3) == 1.47e-6


@pytest.mark.parametrize(("order", "printed"), [(2, 1.8e-5), (5, 2.6e-3), (10, 9.7e-4)])
def test_the_linear_column_of_table_1(order, printed):
    u, y = narma(order, 100, signal="sines")
    train, test = PHASES.values()
    predicted = LinearRegression().fit(u[train, None], y[train]).predict(u[test, None])
    assert rounded(nmse(y[test], predicted, normalize="power"), 2) == printed

import numpy as np
import pytest

from qiskit_reservoir.tasks import narma, nmse

TRAIN, TEST = slice(10, 80), slice(80, 100)


def recurrence(order, u):
    """The defining equations, term by term; infinite from where they diverge."""
    y = np.zeros(len(u))
    with np.errstate(over="ignore"):
        for t in range(1, len(u) - 1):
            if order == 2:
                y[t + 1] = 0.4 * y[t] + 0.4 * y[t] * y[t - 1] + 0.6 * u[t] ** 3 + 0.1
            else:
                past = sum(y[t - j] for j in range(order) if t - j >= 0)
                y[t + 1] = 0.3 * y[t] + 0.05 * y[t] * past + 1.5 * u[t - order + 1] * u[t] + 0.1
    return y


@pytest.mark.parametrize(
    ("order", "train_mean", "train_variance", "test_mean", "test_variance", "linear_error"),
    [
        (2, 0.1928, 1.475e-6, 0.1932, 9.138e-7, 1.778e-5),
        (5, 0.1776, 1.600e-4, 0.1821, 4.345e-5, 2.592e-3),
        (10, 0.1923, 1.754e-4, 0.19705, 6.458e-5, 9.696e-4),
    ],
)
def test_sines_give_the_statistics_of_suzuki_et_al(
    order, train_mean, train_variance, test_mean, test_variance, linear_error
):
    """Table 2 and the linear column of Table 1, recomputed to four digits.

    The paper prints 6.46e-4 for NARMA10's test variance, a slip in the exponent, and 1.71e-6 for
    NARMA2's training variance, which depends on starting values that it does not state.
    """
    u, y = narma(order, 100, signal="sines")
    line = np.polyfit(u[TRAIN], y[TRAIN], 1)
    measured = [
        y[TRAIN].mean(),
        y[TRAIN].var(),
        y[TEST].mean(),
        y[TEST].var(),
        nmse(y[TEST], np.polyval(line, u[TEST]), normalize="power"),
    ]
    expected = [train_mean, train_variance, test_mean, test_variance, linear_error]
    np.testing.assert_allclose(measured, expected, rtol=4e-4)


@pytest.mark.parametrize("signal", ["uniform", "sines"])
@pytest.mark.parametrize("order", [2, 3, 5, 10])
def test_target_obeys_the_equation(order, signal):
    u, y = narma(order, 300, signal=signal, seed=1)
    assert u.shape == y.shape == (300,)
    np.testing.assert_allclose(y, recurrence(order, u), rtol=1e-12)


def test_uniform_inputs_follow_the_seed():
    u, _ = narma(5, 1000, seed=7)
    np.testing.assert_array_equal(u, np.random.default_rng(7).uniform(0, 0.5, 1000))
    np.testing.assert_array_equal(u, narma(5, 1000, seed=np.random.default_rng(7))[0])


@pytest.mark.parametrize("seed", [83, 262, 279])
def test_a_draw_that_diverges_is_mended_wherever_the_series_ends(seed):
    diverging = recurrence(10, np.random.default_rng(seed).uniform(0, 0.5, 1500))
    assert np.isinf(diverging[-1])
    blow_up = int(np.argmax(diverging > 10))
    for length in [*range(blow_up - 10, blow_up + 10), 1500]:
        u, y = narma(10, length, seed=seed)
        assert y.max() < 1.2
        np.testing.assert_allclose(y, recurrence(10, u), rtol=1e-10)


def test_a_long_series_keeps_uniform_inputs():
    u, y = narma(10, 400_000, seed=0)
    assert y.max() < 1.5
    assert u.mean() == pytest.approx(0.25, abs=1e-3)
    assert u.var() == pytest.approx(0.25 / 12, rel=5e-3)


def test_sines_are_stable_up_to_order_twenty():
    assert narma(20, 20_000, signal="sines")[1].max() < 0.5


@pytest.mark.parametrize(("order", "signal"), [(20, "uniform"), (30, "sines")])
@pytest.mark.parametrize("length", [20, 2000])
def test_unstable_orders_are_refused(order, signal, length):
    with pytest.raises(ValueError, match="diverges"):
        narma(order, length, signal=signal, seed=0)


@pytest.mark.parametrize("length", [1, 2, 5])
def test_series_shorter_than_the_order(length):
    u, y = narma(10, length, seed=0)
    assert u.shape == y.shape == (length,)
    assert not y[:2].any()


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"order": 1}, ValueError, "order must be at least 2"),
        ({"order": 2.5}, TypeError, "order must be an integer"),
        ({"length": 0}, ValueError, "length must be at least 1"),
        ({"signal": "sine"}, ValueError, "signal must be"),
    ],
)
def test_bad_arguments(arguments, error, message):
    with pytest.raises(error, match=message):
        narma(**{"order": 2, "length": 10, **arguments})

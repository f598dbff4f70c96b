import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.integrate import solve_ivp

from qiskit_reservoir.tasks import lorenz, mackey_glass

TIGHT = {"method": "DOP853", "rtol": 1e-12, "atol": 1e-12, "dense_output": True}


def by_steps(times, tau, initial):
    """Mackey-Glass as one ordinary differential equation for each delay."""
    pieces = [lambda t: [initial]]
    for start in np.arange(0, times[-1] + 1e-9, tau):

        def slope(t, x, past=pieces[-1]):
            delayed = past(t - tau)[0]
            return 0.2 * delayed / (1 + delayed**10) - 0.1 * x

        pieces.append(solve_ivp(slope, (start, start + tau), pieces[-1](start), **TIGHT).sol)
    return np.array([pieces[1 + int(t // tau)](t)[0] for t in times])


@pytest.mark.parametrize(("tau", "dt"), [(17, 1), (30, 3), (5.03, 0.77), (500, 1)])
def test_mackey_glass_solves_its_equation(tau, dt):
    u, _ = mackey_glass(120, tau=tau, dt=dt, initial=1.2, transient=2)
    assert_allclose(u, by_steps(2 + dt * np.arange(120), tau, 1.2), atol=1e-7)


def test_mackey_glass_relaxes_exponentially_during_the_first_delay():
    level = 2 * 0.7 / (1 + 0.7**10)
    expected = level + (0.7 - level) * np.exp(-0.1 * np.arange(17))
    assert_allclose(mackey_glass(17, initial=0.7, transient=0)[0], expected, atol=1e-10)


@pytest.mark.parametrize("transient", [0, 1])
def test_lorenz_solves_its_equation(transient):
    def flow(_, p):
        return [10 * (p[1] - p[0]), 28 * p[0] - p[0] * p[2] - p[1], p[0] * p[1] - 8 / 3 * p[2]]

    exact = solve_ivp(flow, (0, 6), [1, 2, 3], **TIGHT).sol(transient + 0.02 * np.arange(200)).T
    assert_allclose(lorenz(200, initial=(1, 2, 3), transient=transient)[0], exact, atol=1e-6)


def test_lorenz_settles_on_its_fixed_point_below_chaos():
    (point,), _ = lorenz(1, rho=10, transient=60, seed=0)
    assert_allclose(np.abs(point), [24**0.5, 24**0.5, 9], atol=1e-7)


@pytest.mark.parametrize("task", [mackey_glass, lorenz])
def test_the_target_is_the_input_later_and_the_seed_fixes_the_path(task):
    u, y = task(300, horizon=7, seed=1)
    assert len(u) == len(y) == 300
    assert not np.shares_memory(u, y)
    assert_array_equal(u[7:], y[:-7])
    assert_allclose(task(100, seed=1)[0], u[:100], atol=1e-12)
    assert np.abs(task(300, seed=2)[0] - u).max() > 0.1


@pytest.mark.parametrize("task", [mackey_glass, lorenz])
@pytest.mark.parametrize(
    "bad", [{"horizon": 0}, {"dt": 0}, {"dt": 1e12}, {"transient": -1}, {"initial": -1}]
)
def test_bad_arguments_are_named(task, bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        task(10, **bad)

"""Chaotic series to predict: the Mackey–Glass delay equation and the Lorenz flow."""

from __future__ import annotations

import math

import numpy as np

from qiskit_reservoir.scalars import as_count, as_real

_MACKEY_GLASS_GRID = 0.1
_LORENZ_TOLERANCE = 1e-11
_MOST_SOLVER_STEPS = 10**8


def mackey_glass(
    length: int,
    *,
    horizon: int = 1,
    tau: float = 17.0,
    dt: float = 1.0,
    initial: float | None = None,
    transient: float = 1000.0,
    seed: int | np.random.Generator | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    r"""Return a Mackey–Glass series, and the same series ``horizon`` rows later.

    .. math:: \dot x(t) = \frac{0.2\, x(t - \tau)}{1 + x(t - \tau)^{10}} - 0.1\, x(t)

    Args:
        length: The number of rows.
        horizon: How many rows the target is ahead of the input.
        tau: The delay, at least 1. The series is chaotic from about 17 up.
        dt: The time between rows.
        initial: The positive value of :math:`x` up to time 0. The default is drawn from [0.5, 1.3].
        transient: The time of the first row, by which the series has reached its attractor.
        seed: The source of the initial value.

    Returns:
        ``(u, y)``, each of shape ``(length,)``.
    """
    from qiskit_reservoir.tasks.delay_equation import integrate

    times = _sample_times(length, horizon, dt, transient, _MACKEY_GLASS_GRID)
    if (tau := as_real(tau, "tau")) < 1:
        raise ValueError(f"tau must be at least 1, got {tau}.")
    if initial is None:
        initial = np.random.default_rng(seed).uniform(0.5, 1.3)
    if (initial := as_real(initial, "initial")) <= 0:
        raise ValueError(f"initial must be positive, got {initial}.")

    step = tau / math.ceil(tau / _MACKEY_GLASS_GRID)
    span = min(round(tau / step), math.ceil(times[-1] / step) + 1)
    series = np.empty_like(times)
    integrate(np.full(span + 1, initial), np.zeros(span + 1), step, times, series)
    return series[:length].copy(), series[horizon:]


def lorenz(
    length: int,
    *,
    horizon: int = 1,
    dt: float = 0.02,
    rho: float = 28.0,
    initial: tuple[float, float, float] | None = None,
    transient: float = 20.0,
    seed: int | np.random.Generator | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    r"""Return a path of the Lorenz system, and the same path ``horizon`` rows later.

    .. math:: \dot x = 10 (y - x), \quad \dot y = x (\rho - z) - y, \quad \dot z = x y - 8 z / 3

    Args:
        length: The number of rows.
        horizon: How many rows the target is ahead of the input.
        dt: The time between rows. At the default ``rho``, errors grow by a factor e in time 1.1.
        rho: The Rayleigh number.
        initial: The point at time 0. The default is drawn from the cube [-10, 10]³.
        transient: The time of the first row, by which the path has reached its attractor.
        seed: The source of the initial point.

    Returns:
        ``(u, y)``, each of shape ``(length, 3)``.
    """
    from scipy.integrate import odeint

    times = _sample_times(length, horizon, dt, transient, 0.005)
    rho = as_real(rho, "rho")
    if initial is None:
        initial = tuple(np.random.default_rng(seed).uniform(-10, 10, 3))
    if np.shape(initial) != (3,):
        raise ValueError(f"initial must be three numbers, got {initial!r}.")

    def flow(point: np.ndarray, _: float) -> tuple[float, float, float]:
        x, y, z = point.tolist()
        return 10 * (y - x), x * (rho - z) - y, x * y - 8 * z / 3

    # Left to itself, the solver would size its first step by the first sample's time.
    path, report = odeint(
        flow,
        [as_real(value, "initial") for value in initial],
        np.r_[0, times],
        rtol=_LORENZ_TOLERANCE,
        atol=_LORENZ_TOLERANCE,
        h0=1e-6,
        mxstep=round(10**4 * (1 + transient + dt)),
        full_output=True,
    )
    if report["tcur"][-1] < times[-1] or not np.isfinite(path).all():
        raise ValueError(f"The path from {initial} with rho={rho} is too fast to integrate.")
    return path[1 : length + 1].copy(), path[horizon + 1 :]


def _sample_times(
    length: int, horizon: int, dt: float, transient: float, solver_step: float
) -> np.ndarray:
    rows = as_count(length, "length") + as_count(horizon, "horizon")
    if as_real(dt, "dt") <= 0:
        raise ValueError(f"dt must be positive, got {dt}.")
    if as_real(transient, "transient") < 0:
        raise ValueError(f"transient must be at least 0, got {transient}.")
    if (duration := transient + rows * dt) > (limit := _MOST_SOLVER_STEPS * solver_step):
        raise ValueError(
            f"transient + (length + horizon) * dt must be at most {limit:g}, got {duration:g}."
        )
    return transient + dt * np.arange(rows, dtype=float)

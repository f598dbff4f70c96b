"""The compiled Mackey–Glass integrator. Importing this module loads Numba."""

import math

import numpy as np

from qiskit_reservoir.engine.kernels.jit import inlined, kernel

_DECAY = 0.1


@inlined
def _production(delayed: float) -> float:
    return 0.2 * delayed / (1 + delayed**10)


@kernel
def integrate(
    past: np.ndarray, past_slopes: np.ndarray, step: float, times: np.ndarray, out: np.ndarray
) -> None:
    """Fill ``out`` with the solution at the increasing ``times``.

    Over one delay the equation is linear with a known drive, which Simpson's rule integrates. Cubic
    Hermite interpolation gives values between grid points, on which all the solution's kinks fall.

    Args:
        past: The values over one delay, ``step`` apart, up to time 0. It is overwritten.
        past_slopes: Their slopes; also overwritten.
        step: The grid's spacing.
        times: When to sample.
        out: The samples.
    """
    half, done, row = math.exp(-_DECAY * step / 2), 0, 0
    x, slopes = np.empty_like(past), np.empty_like(past)
    while row < len(times):
        drive = _production(past[0])
        x[0], slopes[0] = past[-1], drive - _DECAY * past[-1]
        for k in range(1, len(x)):
            middle = (past[k - 1] + past[k]) / 2 + step / 8 * (past_slopes[k - 1] - past_slopes[k])
            earlier, drive = drive, _production(past[k])
            gain = step / 6 * (half**2 * earlier + 4 * half * _production(middle) + drive)
            x[k] = half**2 * x[k - 1] + gain
            slopes[k] = drive - _DECAY * x[k]
        while row < len(times) and times[row] / step - done < len(x) - 1:
            position = times[row] / step - done
            k = int(position)
            s, rise = position - k, x[k + 1] - x[k]
            bend = (1 - s) * (step * slopes[k] - rise) + s * (rise - step * slopes[k + 1])
            out[row] = x[k] + s * rise + s * (1 - s) * bend
            row += 1
        done += len(x) - 1
        past, x, past_slopes, slopes = x, past, slopes, past_slopes

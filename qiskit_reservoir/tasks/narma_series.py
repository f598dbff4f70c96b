"""The NARMA family of benchmark series."""

from __future__ import annotations

from typing import Literal

import numpy as np

from qiskit_reservoir.scalars import as_count

_UNIFORM_RANGE = (0.0, 0.5)
_SINE_FREQUENCIES = np.array([2.11, 3.73, 4.11]) / 100
# Above this value the quadratic term has won for good; bounded series stay near or below 1.
_DIVERGED = 10.0
# A divergence builds up within this many steps, so it is how far to look ahead and to rewind.
_RUN_UP = 200
# Redrawing more often than this would visibly bend the input distribution.
_STEPS_PER_REDRAW = 5000
_SPARE_REDRAWS = 5


def narma(
    order: int,
    length: int,
    *,
    signal: Literal["uniform", "sines"] = "uniform",
    seed: int | np.random.Generator | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    r"""Return the input and the target of a NARMA task.

    Order 2 is

    .. math:: y_{t+1} = 0.4 y_t + 0.4 y_t y_{t-1} + 0.6 u_t^3 + 0.1

    and any higher order :math:`n` is

    .. math:: y_{t+1} = 0.3 y_t + 0.05 y_t \sum_{j=0}^{n-1} y_{t-j} + 1.5 u_{t-n+1} u_t + 0.1.

    The target is zero up to and including ``y[1]``, and inputs before ``u[0]`` wrap round to the
    end of ``u``. ``y[t]`` is the target for the row of ``u[t]``; it follows from earlier inputs.

    With uniform inputs, order 10 diverges now and then. The short stretch of inputs that led to a
    divergence is drawn again, so the series returned is bounded and obeys the equation throughout.

    Args:
        order: The order :math:`n`, at least 2.
        length: The number of time steps.
        signal: ``"uniform"`` draws each input from [0, 0.5]. ``"sines"`` is the fixed input of
            Suzuki et al. (2022), :math:`0.1 (1 + \prod_f \sin(2 \pi f t / 100))` with
            :math:`f` = 2.11, 3.73 and 4.11.
        seed: The source of the uniform inputs.

    Returns:
        ``(u, y)``, each of shape ``(length,)``.

    Raises:
        ValueError: If an argument is out of range, or the order is unstable with this signal.
    """
    as_count(order, "order", minimum=2)
    as_count(length, "length")
    rng = np.random.default_rng(seed)
    # The steps past the end show whether the last values are the start of a divergence.
    total = length + _RUN_UP
    if signal == "uniform":
        inputs = rng.uniform(*_UNIFORM_RANGE, total).tolist()
        redraws = _SPARE_REDRAWS + length // _STEPS_PER_REDRAW
    elif signal == "sines":
        phases = 2 * np.pi * np.outer(np.arange(total), _SINE_FREQUENCIES)
        inputs = (0.1 * (np.sin(phases).prod(axis=1) + 1)).tolist()
        redraws = 0
    else:
        raise ValueError(f"signal must be 'uniform' or 'sines', got {signal!r}.")

    targets = [0.0, 0.0]
    while not _extend(targets, inputs, order, length):
        if redraws == 0:
            raise ValueError(
                f"order={order} is unstable with signal={signal!r}: the series diverges. Orders "
                "up to 10 work with 'uniform', and up to 20 with 'sines'."
            )
        redraws -= 1
        stop = len(targets)
        start = max(stop - _RUN_UP, 0)
        inputs[start:stop] = rng.uniform(*_UNIFORM_RANGE, stop - start).tolist()
        # The last inputs wrap round, so changing them changes the series from its beginning.
        del targets[2 if stop > length - order else max(start, 2) :]
    return np.array(inputs[:length]), np.array(targets[:length])


def _extend(y: list[float], u: list[float], order: int, length: int) -> bool:
    """Append to ``y`` until it is as long as ``u``; stop and return False if it diverges."""
    for t in range(len(y) - 1, len(u) - 1):
        if order == 2:
            value = 0.4 * y[t] + 0.4 * y[t] * y[t - 1] + 0.6 * u[t] ** 3 + 0.1
        else:
            oldest = t - order + 1
            delayed = u[oldest if oldest >= 0 else oldest % length]
            value = (0.3 + 0.05 * sum(y[max(oldest, 0) :])) * y[t] + 1.5 * delayed * u[t] + 0.1
        if value > _DIVERGED:
            return False
        y.append(value)
    return True

"""Tasks that ask for past inputs: as they were, or multiplied together."""

from __future__ import annotations

import numpy as np

from qiskit_reservoir.scalars import as_count


def delay(
    steps: int, length: int, *, seed: int | np.random.Generator | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Return inputs uniform on [-1, 1], and the target ``y[t] = u[t - steps]``.

    The first ``steps`` targets are inputs from before the series, which no model can know.

    Args:
        steps: The delay; 0 is the input just applied.
        length: The number of time steps.
        seed: The source of the inputs.

    Returns:
        ``(u, y)``, each of shape ``(length,)``.
    """
    steps, length = as_count(steps, "steps", minimum=0), as_count(length, "length")
    _check_reach(steps, length, f"steps={steps}")
    drawn = np.random.default_rng(seed).uniform(-1, 1, steps + length)
    return drawn[steps:].copy(), drawn[:length]


def parity(
    order: int, length: int, *, delay: int = 0, seed: int | np.random.Generator | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Return random inputs of ±1, and the product of the last ``order`` of them.

    The target is ``y[t] = u[t - delay] * ... * u[t - delay - order + 1]``. From order 2 up it is
    uncorrelated with every input, so no linear model beats the mean. The first
    ``delay + order - 1`` targets involve inputs from before the series.

    Args:
        order: How many consecutive inputs are multiplied.
        length: The number of time steps.
        delay: The age of the newest of them.
        seed: The source of the inputs.

    Returns:
        ``(u, y)``, each of shape ``(length,)``.
    """
    order, length = as_count(order, "order"), as_count(length, "length")
    reach = as_count(delay, "delay", minimum=0) + order - 1
    _check_reach(reach, length, f"order={order} with delay={delay}")
    drawn = np.random.default_rng(seed).choice([-1.0, 1.0], reach + length)
    products = np.r_[1.0, np.cumprod(drawn)]
    return drawn[reach:], products[order : order + length] * products[:length]


def _check_reach(reach: int, length: int, cause: str) -> None:
    if reach >= length:
        raise ValueError(
            f"{cause} reaches {reach} steps back, so no target would follow from the inputs; "
            f"length must be above that, got {length}."
        )

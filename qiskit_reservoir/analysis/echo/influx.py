"""The size of the coherence influx, and how much of it one more step keeps."""

import math
from collections.abc import Sequence

import numpy as np

from ...engine.pauli import PauliState
from .components import Component

_ROUND_OFF = 1e-12


def influx_norms(components: Sequence[Component], row: np.ndarray) -> tuple[float, float]:
    """``|b|`` and ``|W b| / |b|`` of the whole step, without forming the tensor product.

    One step takes the mixed state to ``(1, b)``, and a second adds ``(0, W b)``. The ratio is NaN
    for a unital step.
    """
    if not components[0].is_quantum:
        influx, gain = np.abs(components[0].part.matrices(row[None])[0][0, 1]).tolist()
        return influx, gain if influx else math.nan
    # |b|^2, b . Wb and |Wb|^2 of the components so far.
    bb = bw = ww = 0.0
    for component in components:
        b, w = _influx_and_image(component, row)
        first, cross, added = b @ b, b @ w, w @ w
        # With x = (1, b) and y = x + w, the joint w is w_old (x) y + x_old (x) w.
        xy, yy = 1 + first + cross, 1 + first + 2 * cross + added
        ww = ww * yy + 2 * bw * (cross + added) + (1 + bb) * added
        bw = bw * xy + (1 + bb) * cross
        bb = bb + first + bb * first
    if bb < _ROUND_OFF**2:
        return 0.0, math.nan
    return math.sqrt(bb), math.sqrt(max(ww, 0) / bb)


def _influx_and_image(component: Component, row: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    once = component.whole_step(PauliState((), np.ones((1, 1))), row[None])
    influx = PauliState(once.bits, once.values - np.eye(1, once.values.shape[1]))
    image = component.whole_step(influx, row[None])
    bits = sorted({bit for bit in (*once.bits, *image.bits) if bit is not None})
    return influx.over(bits)[0, 1:], image.over(bits)[0, 1:]

"""Keep a signal within limits without making its extremes equal."""

from typing import Any

import numpy as np


def saturate(position: Any, core: float) -> Any:
    """``position`` within ``[-core, core]``; beyond, a smooth tail that approaches -1 or 1.

    With a ``core`` of 1 this clips. It takes numbers and arrays, and Numba can compile it.
    """
    excess = np.maximum(np.abs(position) - core, 0.0)
    tail = 1 - core
    squeezed = tail * (1 - 1 / (1 + excess / max(tail, 1e-100)))
    return np.minimum(np.maximum(position, -core), core) + np.sign(position) * squeezed

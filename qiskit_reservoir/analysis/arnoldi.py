"""Arnoldi's iteration, one vector at a time.

SciPy's solvers neither show their projected matrix nor resume, and on vectors of millions of
numbers their orthogonalisation, a vector at a time, costs more than the map itself.
"""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from ..engine.memory import require_memory

Map = Callable[[np.ndarray], np.ndarray]


class Projection(NamedTuple):
    """A map ``T`` on the span of ``b``, ``T b``, ``T T b`` and so on.

    Attributes:
        basis: Orthonormal rows, of which the first is along ``b``.
        matrix: The images of those rows, as columns. Its last row is for the next one.
        length: The length of ``b``.
        residual: The length of ``b + T x - x`` at `fixed_point`.
    """

    basis: np.ndarray
    matrix: np.ndarray
    length: float
    residual: float

    def fixed_point(self) -> np.ndarray:
        """The ``x`` in the span that comes nearest to ``x = T x + b``, as in GMRES."""
        identity = np.eye(*self.matrix.shape)
        weights = np.linalg.lstsq(identity - self.matrix, identity[:, 0])[0]
        return self.length * (weights.astype(self.basis.dtype) @ self.basis).astype(float)


def arnoldi(apply: Map, start: np.ndarray, count: int, dtype: type = float) -> Iterator[Projection]:
    """Up to ``count`` growing projections of ``apply``, which must return a new vector."""
    needed = count * len(start) * np.dtype(dtype).itemsize + 4 * start.nbytes
    require_memory(needed, "The Krylov basis that analyses this reservoir")
    basis: np.ndarray = np.empty((count, len(start)), dtype)
    matrix, length = np.zeros((count + 1, count)), float(np.linalg.norm(start))
    # Orthogonal to all that the span can take off the residual, which thus lies along it.
    normal = np.eye(1, count + 1)[0]
    image, rest = start, length
    for size in range(1, count + 1):
        known, column = basis[:size], matrix[:size, size - 1]
        np.divide(image, rest, out=known[-1], casting="same_kind")
        image = apply(known[-1]).astype(dtype, copy=False)
        for _ in range(2):
            overlaps = known @ image
            image -= overlaps @ known
            column += overlaps
            rest = math.sqrt(image @ image)
            # Only heavy cancellation leaves round-off that needs a second pass.
            if rest > 0.3 * np.linalg.norm(overlaps):
                break
        matrix[size, size - 1] = rest
        is_complete = rest <= np.finfo(dtype).eps * np.linalg.norm(column)
        normal[size] = np.inf if is_complete else (normal[size - 1] - normal[:size] @ column) / rest
        yield Projection(known, matrix[: size + 1, :size], length, length / math.hypot(*normal))
        if is_complete:
            return

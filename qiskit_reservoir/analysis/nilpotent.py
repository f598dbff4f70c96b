"""Tell matrices whose powers vanish from those with small eigenvalues.

Round-off of 1e-16 gives a matrix with ``M**k = 0`` eigenvalues of size ``1e-16 ** (1 / k)``.
"""

import numpy as np

#: What is left of a unit vector after one step is round-off below this.
ERASED = 1e-14
#: A computed spectral radius below this may be such round-off.
SUSPECT_RADIUS = 0.05


def are_nilpotent(matrices: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """Which matrices in a stack have computed ``radii`` that should be zero."""
    found, size = np.zeros(len(matrices), dtype=bool), matrices.shape[-1]
    (suspects,) = np.nonzero((radii < SUSPECT_RADIUS) & (radii > 0) & (size > 1))
    if len(suspects):
        factors = matrices[suspects]
        powers = np.broadcast_to(np.eye(size), factors.shape)
        for _ in range(min(size, 12)):
            powers = factors @ powers
            peaks = np.abs(powers).max(axis=(1, 2), keepdims=True)
            found[suspects[peaks.ravel() < ERASED]] = True
            powers = powers / np.maximum(peaks, ERASED)
    return found

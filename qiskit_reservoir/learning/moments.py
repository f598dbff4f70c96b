"""A compiled pass over many sequences. Importing this module loads Numba."""

import numpy as np

from qiskit_reservoir.engine.kernels.jit import kernel


@kernel
def halved_moments(features: np.ndarray, spans: np.ndarray, moments: np.ndarray) -> None:
    """Add the means and variances of each span of rows, its halves and so on, to zeros.

    Args:
        features: Shape ``(rows, features)``.
        spans: The start and stop of each sequence.
        moments: Shape ``(sequences, parts, 2, features)``. The halves of part ``k`` are the parts
            ``2k + 1`` and ``2k + 2``.
    """
    coarse, width = moments.shape[1] // 2, features.shape[1]
    for item in range(len(spans)):
        first, out = spans[item, 0], moments[item]
        size = (spans[item, 1] - first) / (coarse + 1)
        for part in range(coarse + 1):
            start, stop = part * size, (part + 1) * size
            mean, variance = out[coarse + part, 0], out[coarse + part, 1]
            for row in range(int(start), int(np.ceil(stop))):
                weight = (min(row + 1.0, stop) - max(row + 0.0, start)) / size
                for k in range(width):
                    mean[k] += weight * features[first + row, k]
            for row in range(int(start), int(np.ceil(stop))):
                weight = (min(row + 1.0, stop) - max(row + 0.0, start)) / size
                for k in range(width):
                    variance[k] += weight * (features[first + row, k] - mean[k]) ** 2
        for part in range(coarse - 1, -1, -1):
            left, right = 2 * part + 1, 2 * part + 2
            for k in range(width):
                gap = (out[left, 0, k] - out[right, 0, k]) / 2
                out[part, 0, k] = (out[left, 0, k] + out[right, 0, k]) / 2
                out[part, 1, k] = (out[left, 1, k] + out[right, 1, k]) / 2 + gap**2

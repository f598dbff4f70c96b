"""One row of fixed width that describes a sequence of any length."""

from itertools import pairwise

import numpy as np

from qiskit_reservoir.learning.class_ridge import ClassRidge

# The whole sequence, then its halves, quarters and eighths; chosen by cross-validation on the
# training sets of test/benchmarks/classification.py.
_PARTS = (1, 2, 4, 8)
_DEVIATION_WEIGHT = 0.5


def pooled_readout() -> ClassRidge:
    """Return the default readout for :func:`pooled` rows, in which each level counts equally."""
    weights = [weight / parts**0.5 for parts in _PARTS for weight in (1, _DEVIATION_WEIGHT) * parts]
    return ClassRidge(gaussian=True, weights=tuple(weights))


def pooled(features: np.ndarray) -> np.ndarray:
    """Return each feature's mean and deviation over each part of a sequence ``(T, features)``.

    A row that straddles two parts counts towards each by its overlap, so any ``T`` from 1 works.
    """
    statistics = []
    for parts in _PARTS:
        for start, stop in pairwise(len(features) * k / parts for k in range(parts + 1)):
            rows = np.arange(int(start), int(np.ceil(stop)))
            weights = (np.minimum(rows + 1, stop) - np.maximum(rows, start)) / (stop - start)
            part = features[rows]
            mean = weights @ part
            statistics += [mean, np.sqrt(weights @ np.square(part - mean))]
    return np.concatenate(statistics)

"""One row of fixed width that describes a sequence of any length."""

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


def pooled(features: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """Return each feature's mean and deviation over each part of each ``features[start:stop]``.

    A row that straddles two parts counts towards each by its overlap, so any length from 1 works.
    """
    from qiskit_reservoir.learning.moments import halved_moments

    moments = np.zeros((len(starts), sum(_PARTS), 2, features.shape[1]))
    halved_moments(np.ascontiguousarray(features), np.c_[starts, stops].astype(np.int64), moments)
    np.sqrt(moments[:, :, 1], out=moments[:, :, 1])
    return moments.reshape(len(starts), -1)

"""Pauli transfer matrices of a device's errors, in Qiskit's order."""

import math
from collections.abc import Sequence
from functools import reduce

import numpy as np


def relaxation(duration: float, lifetimes: Sequence[tuple[float, float]]) -> np.ndarray:
    """Decay towards ``|0>`` of qubits with these T1 and T2."""
    factors = []
    for t1, t2 in reversed(lifetimes):
        population, coherence = math.exp(-duration / t1), math.exp(-duration / t2)
        factor = np.diag([1, coherence, coherence, population])
        factor[3, 0] = -math.expm1(-duration / t1)
        factors.append(factor)
    return reduce(np.kron, factors)


def gate_error(relaxing: np.ndarray, error: float) -> np.ndarray:
    """Depolarising and then ``relaxing``, with average infidelity ``error`` together.

    Where relaxation alone is worse than that, there is no depolarising.
    """
    size = len(relaxing)
    dimension = math.isqrt(size)
    fidelity = (np.trace(relaxing) / dimension + 1) / (dimension + 1)
    excess = min(error, dimension / (dimension + 1)) - (1 - fidelity)
    if excess <= 0:
        return relaxing
    strength = min(dimension * excess / (dimension * fidelity - 1), size / (size - 1))
    return np.asarray(relaxing * np.array([1, *[1 - strength] * (size - 1)]))


def bit_flip(probability: float) -> np.ndarray:
    """An X with this probability."""
    return np.diag([1, 1, 1 - 2 * probability, 1 - 2 * probability])


def confusion(one_for_zero: float, zero_for_one: float) -> np.ndarray:
    """The chances of each ``[true, reported]`` outcome."""
    return np.array([[1 - one_for_zero, one_for_zero], [zero_for_one, 1 - zero_for_one]])

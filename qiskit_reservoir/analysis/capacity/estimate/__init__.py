"""Capacities estimated from recorded inputs and features."""

from qiskit_reservoir.analysis.capacity.estimate.estimator import estimate_capacity

__all__ = ["estimate_capacity"]

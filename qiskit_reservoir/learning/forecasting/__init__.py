"""Closed-loop forecasting: the reservoir is fed its own predictions."""

from qiskit_reservoir.learning.forecasting.forecaster import ReservoirForecaster

__all__ = ["ReservoirForecaster"]

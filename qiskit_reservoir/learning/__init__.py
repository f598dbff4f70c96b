"""scikit-learn estimators that train a readout on a reservoir's features."""

from qiskit_reservoir.learning.classifier import ReservoirClassifier
from qiskit_reservoir.learning.regressor import ReservoirRegressor
from qiskit_reservoir.learning.ridge import TimeSeriesRidge

__all__ = ["ReservoirClassifier", "ReservoirRegressor", "TimeSeriesRidge"]

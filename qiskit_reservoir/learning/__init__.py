"""scikit-learn estimators that train a readout on a reservoir's features."""

from qiskit_reservoir.learning.baselines import EchoStateBaseline, LinearBaseline, MeanBaseline
from qiskit_reservoir.learning.classifier import ReservoirClassifier
from qiskit_reservoir.learning.feedback import FeedbackRegressor
from qiskit_reservoir.learning.forecasting import ReservoirForecaster
from qiskit_reservoir.learning.regressor import ReservoirRegressor
from qiskit_reservoir.learning.ridge import TimeSeriesRidge
from qiskit_reservoir.learning.transformer import ReservoirTransformer
from qiskit_reservoir.learning.tuning import TuningResult, tune

__all__ = [
    "EchoStateBaseline",
    "FeedbackRegressor",
    "LinearBaseline",
    "MeanBaseline",
    "ReservoirClassifier",
    "ReservoirForecaster",
    "ReservoirRegressor",
    "ReservoirTransformer",
    "TimeSeriesRidge",
    "TuningResult",
    "tune",
]

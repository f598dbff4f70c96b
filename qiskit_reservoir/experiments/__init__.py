"""Experiments that characterise a reservoir on a device, built on qiskit-experiments."""

from .reservoir_analysis import ReservoirAnalysis
from .reservoir_experiment import ReservoirExperiment
from .survey import ChipSurvey
from .survey_result import SurveyResult
from .tomography import StepTomography
from .tomography_analysis import StepTomographyAnalysis
from .tomography_fit import MeasuredTransferMatrix

__all__ = [
    "ChipSurvey",
    "MeasuredTransferMatrix",
    "ReservoirAnalysis",
    "ReservoirExperiment",
    "StepTomography",
    "StepTomographyAnalysis",
    "SurveyResult",
]

"""Experiments that characterise a reservoir on a device, built on qiskit-experiments."""

from .reservoir_analysis import ReservoirAnalysis
from .reservoir_experiment import ReservoirExperiment

__all__ = ["ReservoirAnalysis", "ReservoirExperiment"]

"""Tuning a reservoir's free parameters for a task or a capacity profile."""

from qiskit_reservoir.learning.tuning.api import tune
from qiskit_reservoir.learning.tuning.result import TuningResult

__all__ = ["TuningResult", "tune"]

"""Benchmark series and the error measures reported on them."""

from qiskit_reservoir.tasks.metrics import nmse
from qiskit_reservoir.tasks.narma_series import narma

__all__ = ["narma", "nmse"]

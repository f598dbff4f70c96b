"""Benchmark series and the error measures reported on them."""

from qiskit_reservoir.tasks.chaotic_series import lorenz, mackey_glass
from qiskit_reservoir.tasks.memory_series import delay, parity
from qiskit_reservoir.tasks.metrics import nmse
from qiskit_reservoir.tasks.narma_series import narma

__all__ = ["delay", "lorenz", "mackey_glass", "narma", "nmse", "parity"]

"""What a reservoir's step does to states, without simulating a series."""

from qiskit_reservoir.analysis.extraction import extract_ptm
from qiskit_reservoir.analysis.ptm import TransferMatrix, step_ptm

__all__ = ["TransferMatrix", "extract_ptm", "step_ptm"]

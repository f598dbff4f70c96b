"""What a reservoir's step does to states, without simulating a series."""

from qiskit_reservoir.analysis.capacity.estimate import estimate_capacity
from qiskit_reservoir.analysis.capacity.exact import (
    Eigentasks,
    ShotCurve,
    capacity_against_shots,
    eigentasks,
    exact_capacity,
)
from qiskit_reservoir.analysis.capacity.result import Capacity
from qiskit_reservoir.analysis.echo import (
    EchoState,
    Indicators,
    SchurCertificate,
    TheoremConditions,
    echo_indicators,
    echo_state,
)
from qiskit_reservoir.analysis.extraction import extract_ptm
from qiskit_reservoir.analysis.ptm import TransferMatrix, step_ptm

__all__ = [
    "Capacity",
    "EchoState",
    "Eigentasks",
    "Indicators",
    "SchurCertificate",
    "ShotCurve",
    "TheoremConditions",
    "TransferMatrix",
    "capacity_against_shots",
    "echo_indicators",
    "echo_state",
    "eigentasks",
    "estimate_capacity",
    "exact_capacity",
    "extract_ptm",
    "step_ptm",
]

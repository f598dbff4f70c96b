import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter
from qiskit.quantum_info import SparsePauliOp

from qiskit_reservoir import Reservoir
from test.fake_backends import boston  # noqa: F401


@pytest.fixture
def leaky():
    """Make reservoirs whose one feature is z[t] = keep * z[t-1] + (1 - keep) * u[t], from z = 1."""

    def make(keep, unit=1.0):
        step = QuantumCircuit(3)
        step.reset([0, 2])
        step.ry(Parameter("u").arccos(), 0)
        step.ry(2 * np.arccos(np.sqrt(keep)), 2)
        step.cswap(2, 0, 1)
        return Reservoir(step, [SparsePauliOp("IZI", unit)])

    return make

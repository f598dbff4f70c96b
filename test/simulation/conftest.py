import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter

from qiskit_reservoir import Reservoir


@pytest.fixture
def step():
    """Three connected qubits with memory, and one channel that must lie in [-1, 1]."""
    circuit = QuantumCircuit(3)
    circuit.reset(0)
    circuit.ry(Parameter("u").arccos(), 0)
    circuit.rxx(0.9, 0, 1)
    circuit.ry(0.5, 1)
    circuit.ryy(0.7, 1, 2)
    circuit.cry(1.1, 0, 2)
    return circuit


@pytest.fixture
def reservoir(step):
    return Reservoir(step)


@pytest.fixture
def two_channels():
    """Channel "a" takes any number, and channel "b" only those in [-1, 1]."""
    circuit = QuantumCircuit(2)
    circuit.rx(Parameter("a"), 0)
    circuit.ry(Parameter("b").arccos(), 1)
    circuit.cx(0, 1)
    return Reservoir(circuit)


@pytest.fixture
def rng():
    return np.random.default_rng(0)

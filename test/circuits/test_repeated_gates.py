"""Gates that are copied, bound or analysed once for many uses each keep their own values."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter
from qiskit.circuit.library import PauliEvolutionGate, RYGate
from qiskit.quantum_info import Pauli, SparsePauliOp, Statevector
from scipy.linalg import expm

from qiskit_reservoir import Reservoir, simulate

U = Parameter("u")


def test_one_operator_at_other_times_and_on_other_qubits():
    operator = SparsePauliOp(["XY", "ZI", "IX"], [0.3, -1.1, 0.7])
    other = SparsePauliOp(["XY", "ZI", "IX"], [0.9, 0.2, -0.4])
    uses = [(operator, 0.5, [0, 1])] * 2 + [(operator, 0.8, [0, 1]), (operator, 0.5, [2, 0])]
    step, state = QuantumCircuit(3), Statevector.from_label("000")
    for hamiltonian, time, qubits in [*uses, (other, 0.5, [0, 1])]:
        gate = PauliEvolutionGate(hamiltonian, time)
        gate.operator = hamiltonian
        step.append(gate, qubits, copy=False)
        state = state.evolve(expm(-1j * time * hamiltonian.to_matrix()), qubits)
    labels = ["IIZ", "IXI", "YII", "ZXY"]
    reservoir = Reservoir(step, labels)
    operator.coeffs[:] = 0
    reservoir.step[0].operation.operator.coeffs[:] = 0
    expected = [state.expectation_value(Pauli(label)).real for label in labels]
    assert_allclose(simulate(reservoir, np.empty((1, 0))), [expected], atol=1e-12)


@pytest.mark.parametrize("branches", [False, True])
def test_an_unrolled_circuit_gives_its_operations_their_angles(branches):
    step = QuantumCircuit(2, 1)
    step.append(RYGate(2 * U), [0], copy=False)
    step.measure(0, 0)
    if branches:
        with step.if_test((0, 1)):
            step.x(1)
    circuit = Reservoir(step).circuit([0.1, 0.3])
    assert [i.operation.params for i in circuit.data if i.name == "ry"] == [[0.2], [0.6]]

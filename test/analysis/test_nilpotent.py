import numpy as np
from qiskit import QuantumCircuit
from qiskit.quantum_info import random_unitary

from qiskit_reservoir import Reservoir
from qiskit_reservoir.analysis import TransferMatrix, echo_state, step_ptm
from qiskit_reservoir.library import reset_encoding


def test_a_shift_register_in_any_basis_has_no_spectral_radius():
    step, turn = QuantumCircuit(3), random_unitary(8, seed=1)
    step.unitary(turn, range(3))
    step.compose(reset_encoding(3), inplace=True)
    step.swap([1, 0], [2, 1])
    step.unitary(turn.adjoint(), range(3))
    assert step_ptm(Reservoir(step), 0.3).spectral_radius == 0
    assert echo_state(Reservoir(step), reference_input=0.3).spectral_radius == 0


def test_a_small_radius_is_kept():
    assert TransferMatrix(np.diag([1, 1e-9, 1e-10, 0]), (0,)).spectral_radius == 1e-9

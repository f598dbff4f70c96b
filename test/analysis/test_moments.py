import numpy as np
import pytest
from numpy.testing import assert_allclose
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter

from qiskit_reservoir import Reservoir
from qiskit_reservoir.analysis import exact_capacity, moments
from qiskit_reservoir.library import hamiltonian_reservoir, reset_encoding, sk_hamiltonian

U = Parameter("u")


def driven(angle, input_range):
    step = QuantumCircuit(2)
    step.reset(0)
    step.ry(angle, 0)
    step.rxx(0.8, 0, 1)
    step.ryy(0.5, 0, 1)
    step.rx(0.4, 1)
    return Reservoir(step, input_range=input_range)


def test_a_shared_basis_gives_each_reservoir_what_its_own_sketch_gives(monkeypatch):
    def capacities():
        return [
            exact_capacity(driven(angle, limits), max_degree=degree, max_delay=5).profiles
            for angle in (U.arccos(), U.arcsin(), U, 2 * U, U * U)
            for limits in ((-1, 1), (0, 1), (0.2, 0.21))
            for degree in (1, 3)
        ]

    before = moments._basis_of_waves.cache_info()
    shared = capacities()
    after = moments._basis_of_waves.cache_info()
    assert after.hits + after.misses == before.hits + before.misses + len(shared)
    monkeypatch.setattr(moments, "_MAX_WAVES", 0)
    for ours, sketched in zip(shared, capacities(), strict=True):
        assert_allclose(ours, sketched, atol=1e-9)


def test_a_shared_basis_does_not_skip_the_check_of_the_domain():
    exact_capacity(driven(U, (-1, 1)))
    step = QuantumCircuit(2)
    step.rx(U.log(), 0)  # the reset hides it from the step's matrix
    step.compose(driven(U, (-1, 1)).step, inplace=True)
    with pytest.raises(ValueError, match="inputs that the step cannot take"):
        exact_capacity(Reservoir(step))


def test_changing_what_the_library_returned_changes_nothing_else():
    hamiltonian = sk_hamiltonian(2, disorder=1.0, seed=0)
    reservoir = hamiltonian_reservoir(hamiltonian)
    hamiltonian.coeffs[:] = 0
    hamiltonian.paulis.x[:] = False
    reset_encoding(2).h(1)
    reservoir.initial.h(1)
    again = sk_hamiltonian(2, disorder=1.0, seed=0)
    assert again.paulis.to_labels() == ["XX", "IZ", "ZI"]
    assert reservoir.step.data[-1].operation.operator == again
    assert np.all(again.coeffs != 0)
    assert len(reset_encoding(2)) == 2
    assert not hamiltonian_reservoir(again).initial.data

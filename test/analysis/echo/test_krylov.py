"""Arnoldi's shortcut, against the whole matrices that it spares."""

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.quantum_info import SparsePauliOp, random_unitary

from qiskit_reservoir import Reservoir
from qiskit_reservoir.analysis.distributions import input_distribution
from qiskit_reservoir.analysis.echo.components import components_of
from qiskit_reservoir.analysis.echo.dense import examine_densely
from qiskit_reservoir.analysis.echo.krylov import examine_by_krylov, find_contraction
from qiskit_reservoir.analysis.echo.source import Source
from qiskit_reservoir.library import hamiltonian_reservoir, reset_encoding, sk_hamiltonian


def parts(reservoir):
    return components_of(reservoir)[0], Source(reservoir, input_distribution([(-1, 1)]))


def with_a_spectator(leak):
    """Without a leak, Z on the last qubit is conserved: one lasting mode among 255."""
    coupling = SparsePauliOp(["ZIIZI", "XIIIX"], [0.3, leak])
    return hamiltonian_reservoir(sk_hamiltonian(4, seed=1).apply_layout(None, 5) + coupling)


@pytest.mark.parametrize("disorder", [0, 1, 5])
def test_the_settled_state_is_restored_by_the_series(disorder):
    component, source = parts(hamiltonian_reservoir(sk_hamiltonian(5, disorder=disorder, seed=2)))
    series = find_contraction(component, source).series
    product = component.part.run(np.eye(256), series)[0].T
    expected = np.linalg.solve(np.eye(255) - product[1:, 1:], product[1:, 0])
    finding = examine_by_krylov(component, source)
    assert np.abs(finding.settled[1:] - expected).max() < finding.uncertainty.min() < 1e-10


def test_one_slow_mode_is_told_from_one_that_lasts():
    component, source = parts(with_a_spectator(1e-3))
    series, gap = find_contraction(component, source)
    product = component.part.run(np.eye(256), series)[0][1:, 1:]
    assert gap == pytest.approx(1 - np.abs(np.linalg.eigvals(product)).max(), rel=0.01)
    assert gap < 1e-3
    assert find_contraction(*parts(with_a_spectator(0))) is None


@pytest.mark.parametrize("seed", range(6))
def test_a_hidden_rotating_qubit_is_never_taken_for_forgetting(seed):
    rng, step = np.random.default_rng(seed), QuantumCircuit(4)
    disguise = random_unitary(16, rng)
    step.unitary(disguise, range(4))
    step.compose(reset_encoding(4), inplace=True)
    step.unitary(random_unitary(8, rng), range(3))
    step.unitary(random_unitary(2, rng), [3])
    step.unitary(disguise.adjoint(), range(4))
    component, source = parts(Reservoir(step))
    assert find_contraction(component, source) is None
    assert seed or examine_densely(component, source).state_forgets is False

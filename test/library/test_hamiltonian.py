import numpy as np
import pytest
import scipy.linalg
from numpy.testing import assert_allclose
from qiskit.circuit.library import PauliEvolutionGate
from qiskit.quantum_info import DensityMatrix, Operator, Pauli, SparsePauliOp, random_density_matrix

from qiskit_reservoir import simulate
from qiskit_reservoir.analysis import step_ptm
from qiskit_reservoir.library import hamiltonian_reservoir, reset_encoding, sk_hamiltonian


def spins(couplings, fields):
    terms = [("XX", pair, value) for pair, value in couplings.items()]
    terms += [("Z", [qubit], field / 2) for qubit, field in enumerate(fields)]
    return SparsePauliOp.from_sparse_list(terms, len(fields))


def test_reset_encoding_replaces_only_the_targets():
    before = random_density_matrix(2, seed=0)
    circuit = reset_encoding(3, (0, 2)).assign_parameters([0.6])
    after = random_density_matrix(2, seed=1).tensor(before).tensor(before).evolve(circuit)
    encoded = DensityMatrix(np.sqrt([0.8, 0.2]))
    assert_allclose(after.data, encoded.tensor(before).tensor(encoded).data, atol=1e-12)


@pytest.mark.parametrize("targets", [(), (2,), (-1,), (0, 0), (0.5,), 0], ids=str)
def test_bad_targets_are_refused(targets):
    with pytest.raises((ValueError, TypeError), match="targets"):
        reset_encoding(2, targets)


def test_sk_coefficients_fill_their_ranges():
    terms = sk_hamiltonian(60, coupling=2, field=5, disorder=3, seed=0).to_sparse_list()
    couplings = {tuple(qubits): value.real for label, qubits, value in terms if label == "XX"}
    fields = [2 * value.real for label, _, value in terms if label == "Z"]
    assert (len(couplings), len(fields), len(terms)) == (1770, 60, 1830)
    assert -1 <= min(couplings.values()) < -0.99
    assert 0.99 < max(couplings.values()) <= 1
    assert 2 <= min(fields) < 2.5
    assert 7.5 < max(fields) <= 8


def test_sk_seed():
    assert sk_hamiltonian(3, seed=1) == sk_hamiltonian(3, seed=np.random.default_rng(1))
    assert sk_hamiltonian(3, seed=1) != sk_hamiltonian(3, seed=2)


@pytest.mark.parametrize(
    ("hamiltonian", "radius"),
    [
        (spins({(0, 1): 0.4}, (1.1, 0.6)), 0.529853),
        (spins({(0, 1): 0.4, (0, 2): -0.25, (1, 2): 0.15}, (1.1, 0.6, 0.85)), 0.959887),
    ],
    ids=["two spins", "three spins"],
)
def test_known_spectral_radii(hamiltonian, radius):
    ptm = step_ptm(hamiltonian_reservoir(hamiltonian), 1.0)
    assert ptm.spectral_radius == pytest.approx(radius, abs=1e-6)
    assert ptm.spectral_norm == pytest.approx(np.sqrt(2))


@pytest.mark.parametrize("nodes", [1, 4])
@pytest.mark.parametrize(
    "form",
    [SparsePauliOp, Operator, SparsePauliOp.to_matrix, lambda h: h.to_matrix(sparse=True)],
    ids=["sum", "operator", "matrix", "sparse matrix"],
)
def test_features_match_a_loop_over_matrices(form, nodes):
    hamiltonian = sk_hamiltonian(3, disorder=1, seed=0) + SparsePauliOp("IYZ", 0.3)
    inputs = np.random.default_rng(0).uniform(-1, 1, 6)
    unitary = scipy.linalg.expm(-7j / nodes * hamiltonian.to_matrix())
    state, reads = DensityMatrix.from_label("000"), []
    for u in inputs:
        half = np.arccos(u) / 2
        turn = Operator([[np.cos(half), -np.sin(half)], [np.sin(half), np.cos(half)]])
        state = state.reset([2]).evolve(turn, [2])
        for _ in range(nodes):
            state = state.evolve(Operator(unitary))
            reads += [state.expectation_value(Pauli("Z"), [qubit]).real for qubit in range(3)]
    reservoir = hamiltonian_reservoir(form(hamiltonian), 7, targets=(2,), virtual_nodes=nodes)
    assert_allclose(simulate(reservoir, inputs), np.reshape(reads, (6, -1)), atol=1e-10)


def test_observables_can_be_chosen():
    reservoir = hamiltonian_reservoir(Pauli("ZI"), observables=["IX", "IZ"])
    assert_allclose(simulate(reservoir, [0.6]), [[0.8, 0.6]])


def test_a_pauli_sum_stays_symbolic():
    hamiltonian = sk_hamiltonian(40, seed=0)
    step = hamiltonian_reservoir(hamiltonian, virtual_nodes=2).step
    gates = [item.operation for item in step.data if isinstance(item.operation, PauliEvolutionGate)]
    assert [(gate.operator, gate.time) for gate in gates] == [(hamiltonian, 5.0)] * 2


def test_equal_calls_give_equal_reservoirs():
    first, second, other = (hamiltonian_reservoir(sk_hamiltonian(2, seed=s)) for s in (0, 0, 1))
    assert first == second != other


def test_imaginary_terms_that_cancel_are_accepted():
    hamiltonian = sk_hamiltonian(2, seed=0)
    square, inputs = hamiltonian @ hamiltonian, [0.3, -0.5]
    assert square.coeffs.imag.any()
    expected = simulate(hamiltonian_reservoir(square.to_matrix()), inputs)
    assert_allclose(simulate(hamiltonian_reservoir(square), inputs), expected, atol=1e-10)


@pytest.mark.parametrize(
    "hamiltonian",
    [
        SparsePauliOp("XX", 1j),
        SparsePauliOp("XX", np.nan),
        [[0, 1], [0, 0]],
        np.eye(3),
        np.ones(4),
        "XX",
        None,
    ],
    ids=["complex", "NaN", "not Hermitian", "no qubits", "vector", "text", "nothing"],
)
def test_bad_hamiltonians_are_refused(hamiltonian):
    with pytest.raises((ValueError, TypeError), match="hamiltonian"):
        hamiltonian_reservoir(hamiltonian)


@pytest.mark.parametrize(
    ("name", "value"),
    [("time", np.inf), ("time", 1j), ("virtual_nodes", 0), ("virtual_nodes", 2.5)],
)
def test_bad_options_are_refused(name, value):
    with pytest.raises((ValueError, TypeError), match=name):
        hamiltonian_reservoir(Pauli("XX"), **{name: value})

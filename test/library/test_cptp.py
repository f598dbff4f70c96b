import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from qiskit.quantum_info import (
    PTM,
    Chi,
    Choi,
    DensityMatrix,
    Kraus,
    Operator,
    Pauli,
    Stinespring,
    SuperOp,
    pauli_basis,
    random_quantum_channel,
    random_unitary,
)

from qiskit_reservoir import simulate
from qiskit_reservoir.analysis import step_ptm
from qiskit_reservoir.library import nearest_channel, random_cptp_reservoir, reset_encoding


def ptm_of(channel):
    return PTM(channel).data.real


def choi_of(matrix):
    """Eq. 28 of the paper, with the factor 1 / 2**n that it lacks."""
    paulis = pauli_basis(len(matrix).bit_length() // 2).to_matrix(array=True)
    terms = np.einsum("ij,jba,icd->acbd", matrix, paulis, paulis, optimize=True)
    return terms.reshape(matrix.shape) / len(paulis[0])


def dykstra(choi, iterations):
    side = round(len(choi) ** 0.5)
    identity, correction = np.eye(side), 0
    for _ in range(iterations):
        traced = np.einsum("ikjk->ij", choi.reshape((side,) * 4))
        shifted = choi + np.kron(identity - traced, identity) / side + correction
        weights, vectors = np.linalg.eigh(shifted)
        choi = (vectors * weights.clip(0)) @ vectors.conj().T
        correction = shifted - choi
    return choi


@pytest.mark.parametrize("num_qubits", [1, 2])
def test_the_projection_agrees_with_dykstras_method(num_qubits):
    matrix = np.random.default_rng(5).uniform(-1, 1, (4**num_qubits,) * 2)
    expected = dykstra(choi_of(matrix), 1000)
    assert_allclose(Choi(nearest_channel(matrix)).data, expected, atol=1e-10)
    drawn = random_cptp_reservoir(num_qubits, seed=5).step.data[-1].operation
    assert_allclose(Choi(drawn).data, expected, atol=1e-10)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    num_qubits=st.integers(1, 3),
    centre=st.sampled_from([0, 1, -1]),
    scale=st.sampled_from([0, 1e-12, 1e-8, 1e-4, 0.1, 1, 99]),
    seed=st.integers(0, 2**32),
)
def test_no_channel_is_nearer(num_qubits, centre, scale, seed):
    side, rng = 2**num_qubits, np.random.default_rng(seed)
    matrix = centre * ptm_of(random_unitary(side, rng)) + rng.uniform(-scale, scale, (side**2,) * 2)
    channel = nearest_channel(matrix)
    assert channel.is_cptp(atol=1e-13, rtol=0)
    # With G = C - X, any Y bounds <G, X'> over all channels X' by d max eig(G - Y ⊗ I) + tr Y.
    # X is the nearest exactly when that maximum is <G, X>, which Y = tr_out(G X) certifies.
    nearest = choi_of(ptm_of(channel))
    residual = choi_of(matrix) - nearest
    multiplier = np.einsum("ikjk->ij", (residual @ nearest).reshape((side,) * 4))
    slack = residual - np.kron((multiplier + multiplier.conj().T) / 2, np.eye(side))
    assert np.linalg.eigvalsh(slack).max() < 1e-9 * max(1, scale**2)


@pytest.mark.parametrize("rank", [1, 3, 16])
def test_a_channel_is_its_own_nearest(rank):
    channel = PTM(random_quantum_channel(4, rank=rank, seed=rank))
    nearest = nearest_channel(channel)
    assert_allclose(ptm_of(nearest), channel.data.real, atol=1e-12)
    assert len(nearest.data) == rank


def test_the_channel_nearest_to_the_universal_not_is_the_optimal_one():
    nearest = nearest_channel(np.diag([1, -1, -1, -1]).tolist())
    assert_allclose(ptm_of(nearest), np.diag([1, -1 / 3, -1 / 3, -1 / 3]), atol=1e-12)


def test_the_reservoir_encodes_and_then_applies_the_channel():
    labels, inputs = ["IIZ", "XYI"], [0.3, -0.8, 0.5]
    reservoir = random_cptp_reservoir(3, targets=[1], observables=labels, seed=2)
    channel = nearest_channel(np.random.default_rng(2).uniform(-1, 1, (64, 64)))
    state, expected = DensityMatrix.from_label("000"), []
    for u in inputs:
        state = state.evolve(reset_encoding(3, [1]).assign_parameters([u])).evolve(channel)
        expected.append([state.expectation_value(Pauli(label)).real for label in labels])
    assert_allclose(simulate(reservoir, inputs), expected, atol=1e-12)


def test_the_seed_fixes_the_draw():
    first = random_cptp_reservoir(2, seed=1)
    assert first == random_cptp_reservoir(2, seed=np.random.default_rng(1))
    assert first != random_cptp_reservoir(2, seed=2)


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        (np.eye(8), "shape"),
        (np.ones(4), "shape"),
        (np.eye(4) * 1j, "must be real"),
        (np.full((4, 4), np.nan), "finite"),
        (np.eye(4) * 1e9, "at most 100"),
    ],
)
def test_bad_matrices_are_refused(matrix, message):
    with pytest.raises(ValueError, match=f"matrix.*{message}"):
        nearest_channel(matrix)


@pytest.mark.parametrize("num_qubits", [0, 6, 40])
def test_widths_outside_the_limits_are_refused(num_qubits):
    with pytest.raises(ValueError, match="num_qubits"):
        random_cptp_reservoir(num_qubits)


@pytest.mark.parametrize("form", [Chi, Choi, Kraus, Stinespring, SuperOp])
def test_a_channel_in_another_form_is_not_read_as_a_transfer_matrix(form):
    damping = Kraus([np.diag([1, 0.8]), np.diag([0.6], k=1)])
    assert_allclose(ptm_of(nearest_channel(form(damping))), ptm_of(damping), atol=1e-12)


def test_a_unitary_and_a_transfer_matrix_are_channels_too():
    gate, step = Operator(np.eye(4)[[0, 3, 2, 1]]), step_ptm(random_cptp_reservoir(1, seed=0), 0.3)
    assert_allclose(ptm_of(nearest_channel(gate)), ptm_of(gate), atol=1e-12)
    assert_allclose(ptm_of(nearest_channel(step)), step.matrix, atol=1e-12)

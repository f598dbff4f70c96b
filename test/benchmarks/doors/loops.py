"""What a careful researcher writes by hand: NumPy loops, vectorised wherever time allows."""

import numpy as np
from qiskit.quantum_info import Pauli

from test.benchmarks.workloads import z_means


def evolution(hamiltonian, time):
    matrix = hamiltonian.to_matrix()
    energies, vectors = np.linalg.eigh(matrix if matrix.imag.any() else matrix.real)
    return vectors * np.exp(-1j * time * energies) @ vectors.conj().T


def product_kets(angles):
    """RY(angle)|0> on each of ``(..., qubits)``; the first qubit is the least significant."""
    kets = np.ones((*angles.shape[:-1], 1))
    for angle in np.moveaxis(angles, -1, 0):
        ket = np.stack([np.cos(angle / 2), np.sin(angle / 2)], axis=-1)
        kets = (ket[..., :, None] * kets[..., None, :]).reshape(*angle.shape, -1)
    return kets


def ground_state(size, *batch):
    state = np.zeros((*batch, size, size), complex)
    state[..., 0, 0] = 1
    return state


def replaced(state, ket):
    """``state``, or a batch of them, with its highest qubits replaced by ``ket``."""
    levels = ket.shape[-1]
    rest = state.shape[-1] // levels
    kept = np.einsum("...aiaj->...ij", state.reshape(*state.shape[:-2], levels, rest, levels, rest))
    encoded = ket[..., :, None] * ket[..., None, :]
    return (encoded[..., :, None, :, None] * kept[..., None, :, None, :]).reshape(state.shape)


def reset_states(unitary, kets):
    """The state after each of ``kets``, which has time on its first axis."""
    state, adjoint = ground_state(len(unitary), *kets.shape[1:-1]), unitary.conj().T.copy()
    for ket in kets:
        state = unitary @ replaced(state, ket) @ adjoint
        yield state


def populations(states):
    return np.array([np.einsum("...ii->...i", state).real.copy() for state in states])


def z_of(states):
    return z_means(populations(states))


def pauli_means(states, labels):
    """Each string has one entry in a row, so its mean is a short weighted sum."""
    sparse = [Pauli(label).to_matrix(sparse=True).tocoo() for label in labels]
    entries = np.array([matrix.col * matrix.shape[0] + matrix.row for matrix in sparse])
    weights = np.array([matrix.data for matrix in sparse])
    return np.array([np.einsum("ij,ij->i", state.take(entries), weights).real for state in states])


def rotations(angles):
    """RY(angle) on each of ``(steps, qubits)`` as one real matrix for each step."""
    matrices = np.ones((len(angles), 1, 1))
    for angle in angles.T:
        cos, sin = np.cos(angle / 2), np.sin(angle / 2)
        turn = np.moveaxis(np.array([[cos, -sin], [sin, cos]]), -1, 0)
        side = 2 * matrices.shape[1]
        matrices = (turn[:, :, None, :, None] * matrices[:, None, :, None, :]).reshape(
            -1, side, side
        )
    return matrices

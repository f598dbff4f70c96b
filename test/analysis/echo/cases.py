"""Reservoirs whose forgetting is known, and slow references."""

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter
from qiskit.quantum_info import Kraus, Pauli, SparsePauliOp

from qiskit_reservoir import Reservoir
from qiskit_reservoir.analysis import step_ptm
from qiskit_reservoir.library import hamiltonian_reservoir

U = Parameter("u")


def spins(couplings, fields, **options):
    terms = [("XX", pair, value) for pair, value in couplings.items()]
    terms += [("Z", [qubit], field / 2) for qubit, field in enumerate(fields)]
    return hamiltonian_reservoir(SparsePauliOp.from_sparse_list(terms, len(fields)), **options)


def r2(**options):
    return spins({(0, 1): 0.4}, (1.1, 0.6), **options)


def r3(**options):
    return spins({(0, 1): 0.4, (0, 2): -0.25, (1, 2): 0.15}, (1.1, 0.6, 0.85), **options)


def damping(gamma):
    return Kraus([np.diag([1, np.sqrt(1 - gamma)]), np.array([[0, np.sqrt(gamma)], [0, 0]])])


def pauli_channel(**probabilities):
    return Kraus([np.sqrt(p) * Pauli(label).to_matrix() for label, p in probabilities.items()])


def depolarising(shrink):
    p = (1 - shrink) / 4
    return pauli_channel(I=1 - 3 * p, X=p, Y=p, Z=p)


def driven(gate, channel, observables=("X", "Y", "Z"), **options):
    step = QuantumCircuit(1)
    getattr(step, gate)(U, 0)
    if channel is not None:
        step.append(channel, [0])
    return Reservoir(step, list(observables), **options)


def noisy_line(width, channel, gate="ry"):
    step = QuantumCircuit(width)
    getattr(step, gate)(U, range(width))
    for qubit in range(width - 1):
        step.rzz(0.7 + 0.1 * qubit, qubit, qubit + 1)
    for qubit in range(width if channel is not None else 0):
        step.append(channel, [qubit])
    return Reservoir(step)


def with_spectator(observables):
    """Qubit 0 is driven and damped; qubit 1's Z is conserved and only turns qubit 0 about Z."""
    step = QuantumCircuit(2)
    step.rzz(0.9, 0, 1)
    step.ry(U, 0)
    step.append(damping(0.3), [0])
    return Reservoir(step, observables)


def hidden_memory(observables):
    """In a rotated frame: a damped qubit, read by ``IZ`` there, and one that never forgets."""
    frame = QuantumCircuit(2)
    frame.rxx(0.8, 0, 1)
    frame.ry(0.5, 0)
    frame.rzz(1.1, 0, 1)
    step = frame.inverse()
    step.rx(U, [0, 1])
    step.append(damping(0.5), [0])
    step.compose(frame, inplace=True)
    unitary = Kraus(frame).data[0]
    turned = (unitary @ Pauli(label).to_matrix() @ unitary.conj().T for label in observables)
    return Reservoir(step, [SparsePauliOp.from_operator(m, atol=0, rtol=0) for m in turned])


def switching():
    """Inputs 0 and 1 each erase everything in three steps, but alternating them erases nothing."""
    step = QuantumCircuit(2)
    for qubit, angle in enumerate([np.pi * U, np.pi * (1 - U)]):
        # A Hadamard gate for the angle pi, and the identity for 0.
        step.ry(-np.pi / 4, qubit)
        step.rz(angle, qubit)
        step.ry(np.pi / 4, qubit)
    step.swap(0, 1)
    for qubit in range(2):
        step.append(pauli_channel(I=0.5, Z=0.5), [qubit])
    return Reservoir(step, input_range=(0, 1))


def reference_second_moment(reservoir, nodes=24):
    """``E[M (x) M]`` of the whole state of a one-channel reservoir."""
    angles, weights = np.polynomial.legendre.leggauss(nodes)
    angles = np.pi * (angles + 1) / 2
    weights = weights * np.sin(angles)
    low, high = reservoir.input_range[0]
    steps = [
        step_ptm(reservoir, u).linear_part for u in low + (high - low) * np.sin(angles / 2) ** 2
    ]
    return sum(w * np.kron(m, m) for w, m in zip(weights / weights.sum(), steps, strict=True))


def ring(width, channel):
    """Driven qubits that change places, so that they are connected but have one qubit's rates."""
    step = QuantumCircuit(width)
    step.ry(U, range(width))
    for qubit in range(width - 1):
        step.swap(qubit, qubit + 1)
    for qubit in range(width):
        step.append(channel, [qubit])
    return Reservoir(step)

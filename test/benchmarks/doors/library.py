"""The library's builders, against writing the same operators and circuits in Qiskit.

The peers stop at the circuit and its observables. Ours also check them and make a ``Reservoir``.
"""

import numpy as np
from numpy.testing import assert_allclose
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter, ParameterVector
from qiskit.circuit.library import PauliEvolutionGate
from qiskit.quantum_info import PTM, Choi, SparsePauliOp

from qiskit_reservoir.library import (
    chain_reservoir,
    hamiltonian_reservoir,
    multiplex,
    natural_reservoir,
    nearest_channel,
    sk_hamiltonian,
)

from .race import SIZES, Door, Race


def by_size(size, *values):
    return values[SIZES.index(size)]


def same_shape(reservoir, built):
    step, observables = built
    assert reservoir.step.count_ops() == step.count_ops()
    assert (reservoir.num_qubits, reservoir.num_features) == (step.num_qubits, len(observables))


def z_strings(supports, width):
    terms = [("Z" * len(qubits), qubits, 1) for qubits in supports]
    return SparsePauliOp.from_sparse_list(terms, width, do_checks=False).paulis


def spin_glasses(size):
    width, seeds = by_size(size, (3, range(1)), (21, range(30)), (21, range(300)))

    def by_hand(seed):
        rng = np.random.default_rng(seed)
        pairs = [[i, j] for i in range(width) for j in range(i)]
        couplings, fields = np.split(rng.uniform(-0.5, 0.5, len(pairs) + width), [len(pairs)])
        terms = [("XX", pair, weight) for pair, weight in zip(pairs, couplings, strict=True)]
        terms += [("Z", [qubit], 0.5 + field) for qubit, field in enumerate(fields)]
        return SparsePauliOp.from_sparse_list(terms, width, do_checks=False)

    def check(ours, expected):
        assert ours == expected

    return Race(
        lambda: [sk_hamiltonian(width, disorder=2, seed=seed) for seed in seeds],
        {"Qiskit": lambda: [by_hand(seed) for seed in seeds]},
        check,
    )


def evolutions(size):
    width, nodes = by_size(size, (3, 1), (9, 20), (9, 200))
    hamiltonian, targets = sk_hamiltonian(width, seed=0), [0, 2]
    observables = z_strings([list({i, j}) for i in range(width) for j in range(i + 1)], width)

    def by_hand():
        step, gate = QuantumCircuit(width), PauliEvolutionGate(hamiltonian, 10 / nodes)
        step.reset(targets)
        step.ry(Parameter("u").arccos(), targets)
        for node in range(nodes):
            if node:
                step.barrier(label="probe")
            step.append(gate, step.qubits)
        return step, list(observables) * nodes

    return Race(
        lambda: hamiltonian_reservoir(
            hamiltonian, targets=targets, virtual_nodes=nodes, observables=observables
        ),
        {"Qiskit": by_hand},
        same_shape,
    )


def chains(size):
    width, channels = by_size(size, (9, 1), (99, 3), (990, 3))

    def by_hand():
        rng, inputs = np.random.default_rng(0), ParameterVector("u", channels)
        step, supports = QuantumCircuit(width), []
        for head in range(0, width, 3):
            chain, angles = [head, head + 1, head + 2], rng.normal(size=8).tolist()
            drive = sum(w * u for w, u in zip(rng.normal(size=channels), inputs, strict=True))
            step.reset(head)
            step.ry(angles[0] + angles[1] * drive, head)
            step.sx(chain)
            for qubit, hop in zip(chain[1::-1], angles[2:4], strict=True):
                step.cx(qubit, qubit + 1)
                step.rx(hop, qubit)
                step.rz(hop, qubit + 1)
                step.cx(qubit, qubit + 1)
            step.sxdg(chain)
            step.rz(angles[4], head + 1)
            for qubit, tilt in zip(chain, angles[5:], strict=True):
                step.ry(tilt, qubit)
            supports += [[q for q in chain if mask >> (q - head) & 1] for mask in range(1, 8)]
        return step, z_strings(supports, width)

    return Race(
        lambda: chain_reservoir(width, channels=channels, seed=1), {"Qiskit": by_hand}, same_shape
    )


def pairs(size):
    width = 2 * by_size(size, 3, 39, 390)

    def by_hand():
        step, angle = QuantumCircuit(width), 2 * Parameter("u")
        for first in range(0, width, 2):
            step.rx(angle, [first, first + 1])
            step.cx(first, first + 1)
            step.rz(angle, first + 1)
            step.cx(first, first + 1)
        QuantumCircuit(width).h(range(width))
        return step, z_strings([[qubit] for qubit in range(width)], width)

    return Race(lambda: natural_reservoir(width // 2), {"Qiskit": by_hand}, same_shape)


def members(size):
    reservoirs = [chain_reservoir(3, seed=seed) for seed in range(by_size(size, 3, 30, 300))]
    steps, width = [reservoir.step for reservoir in reservoirs], 3 * len(reservoirs)

    def by_hand():
        step, supports = QuantumCircuit(width), []
        for head, member in zip(range(0, width, 3), steps, strict=True):
            step.compose(member, range(head, head + 3), inplace=True)
            supports += [[head + q for q in range(3) if mask >> q & 1] for mask in range(1, 8)]
        return step, z_strings(supports, width)

    return Race(lambda: multiplex(reservoirs), {"Qiskit": by_hand}, same_shape)


def projections(size):
    side, count = by_size(size, (2, 1), (4, 3), (4, 30))
    matrices = np.random.default_rng(0).uniform(-1, 1, (count, side**2, side**2))

    def dykstra(matrix):
        choi, identity, correction = Choi(PTM(matrix)).data, np.eye(side), 0
        while True:
            deficit = identity - np.einsum("ikjk->ij", choi.reshape((side,) * 4))
            if np.abs(deficit).max() < 1e-12:
                return choi
            shifted = choi + np.kron(deficit, identity) / side + correction
            weights, vectors = np.linalg.eigh(shifted)
            choi = (vectors * weights.clip(0)) @ vectors.conj().T
            correction = shifted - choi

    return Race(
        lambda: [nearest_channel(matrix) for matrix in matrices],
        {"Dykstra in NumPy": lambda: [dykstra(matrix) for matrix in matrices]},
        lambda ours, expected: assert_allclose([Choi(c).data for c in ours], expected, atol=1e-9),
    )


DOORS = [
    Door("sk_hamiltonian, many draws", spin_glasses),
    Door("hamiltonian_reservoir, many nodes", evolutions),
    Door("chain_reservoir, several channels", chains),
    Door("natural_reservoir, many pairs", pairs),
    Door("multiplex, many members", members),
    Door("nearest_channel", projections),
]

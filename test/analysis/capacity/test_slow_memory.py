"""Memories far too long to list, against the same sums in 40-digit arithmetic."""

import mpmath as mp
import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter
from qiskit.quantum_info import Kraus, Pauli, SparsePauliOp

from qiskit_reservoir import Reservoir
from qiskit_reservoir.analysis import exact_capacity
from qiskit_reservoir.analysis.capacity.exact.stationary import stationary_moments
from qiskit_reservoir.library import hamiltonian_reservoir, sk_hamiltonian


def precise_capacity(hamiltonian):
    """The memory capacity of Z0 and Z1 for two qubits, of which the first takes the input."""

    def pauli(label):
        return mp.matrix(Pauli(label).to_matrix().tolist())

    def fixed(pairs, source):
        """The X with X = sum(a X a.T) + source."""
        system = mp.eye(9) - mp.matrix(sum(np.kron(a, a) for a in pairs).tolist())
        return np.array(list(mp.lu_solve(system, source.ravel().tolist()))).reshape(3, 3)

    with mp.workdps(40):
        terms = hamiltonian.to_list()
        unitary = mp.expm(-10j * sum((mp.mpf(w.real) * pauli(p) for p, w in terms), mp.zeros(4)))
        seen = [unitary.H * pauli(label) * unitary for label in ("XI", "YI", "ZI", "IZ")]
        one, cosine, sine = (
            np.array(
                [[mp.re(np.trace((s * pauli(p + q)).tolist())) / 4 for p in "IXYZ"] for s in seen]
            )
            for q in "IZX"
        )
        # The terms of 1, u and sqrt(1 - u**2), made orthonormal.
        mean = mp.pi / 4
        maps = [one + mean * sine, cosine / mp.sqrt(3), sine * mp.sqrt(mp.mpf(2) / 3 - mean**2)]
        steps, readers = [m[:3, 1:] for m in maps], [m[2:, 1:] for m in maps]
        centre = mp.lu_solve(mp.eye(3) - mp.matrix(steps[0].tolist()), maps[0][:3, 0].tolist())
        drives = [m @ [1, *centre] for m in maps[1:]]
        state = fixed(steps, sum(np.outer(d[:3], d[:3]) for d in drives))
        covariance = sum(r @ state @ r.T for r in readers)
        covariance += sum(np.outer(d[2:], d[2:]) for d in drives)
        memory = readers[0] @ fixed(steps[:1], np.outer(*[drives[0][:3]] * 2)) @ readers[0].T
        memory += np.outer(*[drives[0][2:]] * 2)
        return float(np.trace((mp.matrix(covariance.tolist()) ** -1).tolist() @ memory))


@pytest.mark.parametrize("coupling", [0.3, 1e-2, 1e-3, 1e-4, 5e-5])
def test_weak_coupling(coupling):
    hamiltonian = SparsePauliOp(["XX", "IZ", "ZI"], [coupling, 0.9, 0.23])
    result = exact_capacity(hamiltonian_reservoir(hamiltonian))
    assert result.rank == 2
    assert result.total == pytest.approx(
        precise_capacity(hamiltonian), abs=1e-15 / coupling**2 + 1e-9
    )


def test_a_memory_that_round_off_hides_is_refused():
    with pytest.raises(ValueError, match=r"or take over 1e\+10 steps"):
        exact_capacity(hamiltonian_reservoir(SparsePauliOp(["XX", "IZ", "ZI"], [1e-7, 0.9, 0.23])))


def leaky_copy(gamma, width, angle=None):
    """Qubit 1 keeps a running mean of the input. Further qubits never forget, and are not read."""
    step = QuantumCircuit(width)
    step.reset(0)
    step.ry(Parameter("u").arccos() if angle is None else angle, 0)
    swap = np.eye(4)[[0, 2, 1, 3]]
    step.append(Kraus([np.sqrt(1 - gamma) * np.eye(4), np.sqrt(gamma) * swap]), [0, 1])
    for qubit in range(2, width):
        step.rzz(0.4, qubit - 1, qubit)
    return Reservoir(step, ["I" * (width - 2) + "ZI"])


@pytest.mark.parametrize(("gamma", "width"), [(1e-5, 2), (1e-9, 2), (1e-4, 4)])
def test_the_tail_holds_what_is_not_listed(gamma, width):
    result = exact_capacity(leaky_copy(gamma, width))
    assert result.tails == pytest.approx([(1 - gamma) ** (2 * len(result.by_delay))], abs=1e-6)
    assert result.total == pytest.approx(1, abs=1e-6)
    assert "from later ones" in repr(result)


def test_each_degree_has_its_own_tail_unless_it_has_a_limit():
    reservoir = leaky_copy(5e-5, 2, Parameter("u") + 0.7)
    listed = exact_capacity(reservoir, max_degree=3, max_delay=(500_000, 500_000, 7))
    summed = exact_capacity(reservoir, max_degree=3, max_delay=(None, None, 7))
    assert listed.tails is None
    assert min(summed.tails[:2]) > 1e-4
    assert summed.tails[2] == 0
    assert summed.by_degree == pytest.approx(listed.by_degree, abs=1e-9)


@pytest.mark.parametrize(("field", "disorder"), [(0.01, 0.01), (100, 100)])
def test_the_slowest_corners_of_four_spins_match_elimination(field, disorder):
    reservoir = hamiltonian_reservoir(sk_hamiltonian(4, field=field, disorder=disorder, seed=1))
    moments = stationary_moments(reservoir, None)
    (part,) = moments.parts
    # The covariance is symmetric, which quarters the equations' matrix.
    rows, columns = np.triu_indices(63)
    upper = sum(a[rows][:, :, None] * a[columns][:, None] for a in part.steps)
    system = upper[:, rows, columns] + upper[:, columns, rows] * (rows < columns)
    state = np.empty((63, 63))
    state[rows, columns] = state[columns, rows] = np.linalg.solve(
        np.eye(len(rows)) - system, (part.drives.T @ part.drives)[rows, columns]
    )
    covariance = part.direct.T @ part.direct + sum(r @ state @ r.T for r in part.readers)
    whitener = moments.whitener()
    np.testing.assert_allclose(whitener @ covariance @ whitener.T, np.eye(4), atol=1e-6)

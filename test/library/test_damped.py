import numpy as np
import pytest
import scipy.linalg
from numpy.testing import assert_allclose
from qiskit.quantum_info import PTM, Operator, Pauli, SparsePauliOp

from qiskit_reservoir import simulate
from qiskit_reservoir.analysis import step_ptm
from qiskit_reservoir.library import damped_reservoir, sk_hamiltonian

HAMILTONIAN = sk_hamiltonian(2, disorder=1, seed=3)


def damping_matrix(gamma):
    """Eq. 22 of the paper."""
    matrix = np.diag([1, np.sqrt(1 - gamma), np.sqrt(1 - gamma), 1 - gamma])
    matrix[3, 0] = gamma
    return matrix


def evolution(generator, time):
    return Operator(scipy.linalg.expm(-1j * time * generator.to_matrix()))


@pytest.mark.parametrize("axis", "xyz")
def test_the_encoding_turns_only_the_targets(axis):
    reservoir = damped_reservoir(np.eye(8), 0, damping=0, axis=axis, targets=(0, 1))
    circuit = reservoir.step.assign_parameters([0.6])
    turn = evolution(Pauli(axis.upper()), np.arccos(0.6) / 2)
    assert Operator(circuit) == Operator.from_label("I").tensor(turn).tensor(turn)


@pytest.mark.parametrize("axis", "xyz")
@pytest.mark.parametrize("damping", [0.2, (0.1, 0.4), (0, 1)])
def test_the_step_is_encoding_then_evolution_then_damping(axis, damping):
    reservoir = damped_reservoir(HAMILTONIAN, 1.5, damping=damping, axis=axis, targets=[1])
    first, second = np.broadcast_to(damping, 2)
    unitary = evolution(HAMILTONIAN, 1.5) @ evolution(Pauli(axis.upper() + "I"), np.arccos(0.3) / 2)
    expected = np.kron(damping_matrix(second), damping_matrix(first)) @ PTM(unitary).data.real
    assert_allclose(step_ptm(reservoir, 0.3).matrix, expected, atol=1e-12)


def test_without_damping_there_is_no_influx_and_no_forgetting():
    step = step_ptm(damped_reservoir(HAMILTONIAN, damping=0), 0.3)
    assert_allclose(step.coherence_influx, 0, atol=1e-14)
    assert step.spectral_radius == pytest.approx(1)


def test_an_encoding_that_fixes_the_ground_state_leaves_no_signal():
    inputs = np.random.default_rng(0).uniform(-1, 1, 200)

    def spread(axis):
        reservoir = damped_reservoir(SparsePauliOp("ZZ"), damping=0.3, axis=axis)
        return np.ptp(simulate(reservoir, inputs, initial_state="++")[100:])

    assert spread("z") < 1e-12
    assert spread("y") > 0.5


@pytest.mark.parametrize(
    "options",
    [
        {"damping": -0.1},
        {"damping": 1.1},
        {"damping": np.nan},
        {"damping": [0.1] * 3},
        {"axis": "w"},
        {"targets": [2]},
    ],
)
def test_bad_options_are_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        damped_reservoir(HAMILTONIAN, **options)

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter
from qiskit.quantum_info import (
    PTM,
    Kraus,
    pauli_basis,
    random_density_matrix,
    random_quantum_channel,
)

from qiskit_reservoir import Reservoir
from qiskit_reservoir.analysis import TransferMatrix, step_ptm
from test.reference import STRUCTURES, random_step, reference_state


def from_channel(channel):
    return TransferMatrix(PTM(channel).data.real, tuple(range(channel.num_qubits)))


@pytest.fixture
def damping():
    return from_channel(Kraus([np.diag([1, 0.8]), np.array([[0, 0.6], [0, 0]])]))


def test_fields_of_amplitude_damping(damping):
    assert_allclose(damping.coherence_influx, [0, 0, 0.36], atol=1e-12)
    assert_allclose(damping.linear_part, np.diag([0.8, 0.8, 0.64]), atol=1e-12)
    assert_allclose(damping.fixed_point, [0, 0, 1], atol=1e-12)
    assert (damping.spectral_radius, damping.spectral_norm) == pytest.approx((0.8, 0.8))
    assert str(damping).splitlines()[1:] == [
        "  spectral radius       0.8",
        "  spectral norm         0.8",
        "  coherence influx |b|  0.36",
    ]


def test_fixed_point_is_where_the_channel_leads():
    channel = random_quantum_channel(4, seed=0)
    state = random_density_matrix(4, seed=0)
    for _ in range(100):
        state = state.evolve(channel)
    expected = [state.expectation_value(pauli).real for pauli in pauli_basis(2)[1:]]
    assert_allclose(from_channel(channel).fixed_point, expected, atol=1e-10)


def test_of_several_fixed_points_it_is_the_one_reached_from_the_mixed_state():
    # 00, 01 and 10 all go to 00, and 11 stays: three quarters of the mixed state end in 00.
    basis = np.eye(4)
    ptm = from_channel(Kraus([np.outer(basis[0 if k < 3 else 3], basis[k]) for k in range(4)]))
    expected = {"IZ": 0.5, "ZI": 0.5, "ZZ": 1}
    labels = pauli_basis(2).to_labels()[1:]
    assert_allclose(ptm.fixed_point, [expected.get(label, 0) for label in labels], atol=1e-12)


def test_a_unitary_has_no_influx():
    step = QuantumCircuit(1)
    step.rx(Parameter("u"), 0)
    ptm = step_ptm(Reservoir(step), 0.3)
    assert ptm.spectral_radius == pytest.approx(1)
    assert_allclose(ptm.fixed_point, 0, atol=1e-12)
    assert "unital" in str(ptm)


def test_it_is_frozen_even_after_pickling(damping):
    restored = pickle.loads(pickle.dumps(damping))
    assert restored == damping
    with pytest.raises(AttributeError):
        restored.spectral_radius = 0
    for array in (
        restored.matrix,
        restored.linear_part,
        restored.coherence_influx,
        restored.fixed_point,
    ):
        assert not array.flags.writeable


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("structure", STRUCTURES)
def test_step_ptm_moves_a_state_as_the_reference_does(structure, seed):
    rng = np.random.default_rng([3, seed, STRUCTURES.index(structure)])
    case = random_step(rng, 1 + seed, structure=structure)
    inputs, state = case.inputs(rng, 1), random_density_matrix(2 ** (1 + seed), seed=rng)
    expected = reference_state(case.step, inputs, **case.options, initial_state=state)
    channel = step_ptm(case.reservoir(), inputs[0]).to_channel()
    assert_allclose(state.evolve(channel).data, expected.data, atol=1e-10)


@pytest.mark.parametrize("u", [np.nan, 1.2, [0.1, 0.2], [], 1j], ids=str)
def test_a_bad_input_is_refused(u):
    step = QuantumCircuit(1)
    step.rx(Parameter("u").arccos(), 0)
    with pytest.raises((ValueError, TypeError), match=r"\bu\b|input"):
        step_ptm(Reservoir(step), u)


@pytest.mark.timeout(20)
def test_a_matrix_too_large_for_memory_is_refused():
    step = QuantumCircuit(12)
    step.rx(Parameter("u"), range(12))
    with pytest.raises(MemoryError):
        step_ptm(Reservoir(step), 0.1)


def test_the_summary_tells_slow_forgetting_from_none():
    slow = TransferMatrix(np.diag([1, *[1 - 1e-7] * 3]), (0,))
    assert "spectral radius       1 - 1e-07" in str(slow)

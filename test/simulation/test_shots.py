"""With shots, features are distributed as a device's would be. Tolerances are about 5 sigma."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter
from qiskit_aer.noise import NoiseModel, ReadoutError, amplitude_damping_error

from qiskit_reservoir import Reservoir, Stream, simulate
from test.aer import aer_outcomes
from test.reference import STRUCTURES, random_step, reference_features

INPUTS = np.array([0.5, -0.3, 0.2, 0.6])


def repeated(inputs, times):
    return np.tile(np.reshape(inputs, (1, -1, 1)), (times, 1, 1))


def second_moments(samples):
    flat = samples.reshape(len(samples), -1)
    flat = np.column_stack([np.ones(len(flat)), flat])
    return flat.T @ flat / len(flat)


def fresh_pair(*, probe=False):
    """Every step prepares the same entangled pair, whose qubits always agree in Z."""
    step = QuantumCircuit(2)
    step.reset([0, 1])
    step.ry(Parameter("u"), 0)
    step.cx(0, 1)
    if probe:
        step.barrier(label="probe")
        step.id(0)
    return step


@pytest.fixture
def noise():
    model = NoiseModel()
    model.add_all_qubit_quantum_error(amplitude_damping_error(0.1), ["ry", "measure"])
    model.add_all_qubit_readout_error(ReadoutError([[0.95, 0.05], [0.2, 0.8]]))
    return model


def measuring_step(*, feedback):
    """Slow rotations, so that one step's outcomes say much about the next step's."""
    u = Parameter("u")
    step = QuantumCircuit(3, 2)
    step.ry(u, 0)
    step.ry(0.4, 1)
    step.cry(2.0, 0, 2)
    step.measure(2, 0)
    step.reset(2)
    if feedback:
        with step.if_test((step.clbits[0], 1)):
            step.ry(1.5, 1)
    step.cry(0.7, 0, 1)
    step.measure(1, 1)
    return step


def test_a_seed_fixes_the_result(reservoir):
    first = simulate(reservoir, INPUTS, shots=100, seed=1)
    assert_array_equal(simulate(reservoir, INPUTS, shots=100, seed=1), first)
    assert_array_equal(simulate(reservoir, INPUTS, shots=100, seed=np.random.default_rng(1)), first)
    assert not np.array_equal(simulate(reservoir, INPUTS, shots=100, seed=2), first)


def test_without_shots_the_seed_is_irrelevant():
    reservoir = Reservoir(measuring_step(feedback=True))
    assert_array_equal(simulate(reservoir, INPUTS, seed=1), simulate(reservoir, INPUTS, seed=2))


@pytest.mark.parametrize("shots", [0, -5, 2.5, "many"])
def test_shots_must_be_a_positive_integer(reservoir, shots):
    with pytest.raises((ValueError, TypeError), match="shots"):
        simulate(reservoir, INPUTS, shots=shots)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("structure", STRUCTURES)
def test_means_are_the_exact_features(structure, seed):
    rng, shots = np.random.default_rng([2, seed, STRUCTURES.index(structure)]), 10_000
    case = random_step(rng, 3, structure=structure, depth=8)
    inputs = case.inputs(rng, 3)
    expected = reference_features(case.step, inputs, **case.options)
    sampled = simulate(case.reservoir(), inputs, shots=shots, seed=seed)
    weights = [np.abs(getattr(term, "coeffs", 1)).sum() for term in case.observables or []]
    assert_allclose(sampled, expected, atol=5 * max([1, *weights]) / np.sqrt(shots))


def test_one_basis_is_sampled_jointly():
    reservoir = Reservoir(fresh_pair(), ["IZ", "ZI", "ZZ"])
    features = simulate(reservoir, np.full(4000, 1.0), shots=25, seed=0)
    assert_allclose(features[:, 0], features[:, 1], atol=1e-12)
    assert_allclose(features[:, 2], 1)
    counts = (features[:, 0] + 1) * 25 / 2
    assert_allclose(counts, counts.round(), atol=1e-9)
    assert features[:, 0].var() == pytest.approx(np.sin(1.0) ** 2 / 25, rel=0.12)


def test_rows_probes_and_bases_each_get_their_own_shots():
    reservoir = Reservoir(fresh_pair(probe=True), ["IZ", "XX"])
    features = simulate(reservoir, np.full(8000, 1.0), shots=25, seed=0)
    variances = np.tile([np.sin(1.0) ** 2, np.cos(1.0) ** 2], 2) / 25
    assert_allclose(features.var(axis=0), variances, rtol=0.1)
    assert_allclose(np.corrcoef(features.reshape(4000, 8).T), np.eye(8), atol=0.08)


def test_observables_with_readout_error_match_aer(noise):
    reservoir = Reservoir(fresh_pair(), ["IZ", "ZI", "ZZ"]).with_noise(noise)
    sampled = simulate(reservoir, np.full(20_000, 1.3), shots=1, seed=0)
    measured = fresh_pair().measure_all(inplace=False)
    outcomes = aer_outcomes(measured, [1.3], shots=20_000, noise_model=noise)[:, 0]
    expected = np.column_stack([outcomes, outcomes.prod(axis=1)])
    assert_allclose(second_moments(sampled), second_moments(expected), atol=0.05)


def test_an_observable_across_independent_qubits_is_the_product_of_their_outcomes():
    step = QuantumCircuit(2)
    step.ry(Parameter("u"), [0, 1])
    features = simulate(Reservoir(step, ["IZ", "ZI", "ZZ"]), np.ones(200), shots=1, seed=0)
    assert_allclose(features[:, 2], features[:, 0] * features[:, 1])


@pytest.mark.parametrize("feedback", [False, True])
@pytest.mark.parametrize("noisy", [False, True])
def test_single_records_are_correlated_in_time_as_in_aer(noise, feedback, noisy):
    step, count = measuring_step(feedback=feedback), 5000
    reservoir = Reservoir(step).with_noise(noise) if noisy else Reservoir(step)
    records = simulate(reservoir, repeated(INPUTS, count), shots=1, seed=0)
    expected = aer_outcomes(step, INPUTS, shots=count, noise_model=noise if noisy else None)
    assert np.corrcoef(expected[:, 2, 1], expected[:, 3, 1])[0, 1] > 0.2
    assert_allclose(second_moments(records), second_moments(expected), atol=0.07)


def test_means_over_many_shots_keep_the_correlation_in_time():
    step, shots = measuring_step(feedback=True), 40
    means = simulate(Reservoir(step), repeated(INPUTS, 1500), shots=shots, seed=0).reshape(1500, -1)
    records = aer_outcomes(step, INPUTS, shots=5000).reshape(5000, -1)
    assert_allclose(shots * np.cov(means.T), np.cov(records.T), atol=0.15)


def test_a_collapse_outlives_the_chunk():
    step, initial = QuantumCircuit(1, 1), QuantumCircuit(1)
    step.rz(Parameter("u"), 0)
    step.measure(0, 0)
    initial.h(0)
    stream = Stream(Reservoir(step, initial=initial), shots=1001, seed=0)
    rows = np.concatenate([stream.run(INPUTS), stream.copy().run(INPUTS), stream.run(INPUTS)])
    assert_array_equal(rows, rows[0, 0])
    assert 0 < abs(rows[0, 0]) < 0.16

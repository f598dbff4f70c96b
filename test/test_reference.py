"""The reference simulator is only worth trusting if it agrees with Aer."""

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter
from qiskit.circuit.library import XGate
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel, ReadoutError, amplitude_damping_error, pauli_error

from test.aer import aer_outcomes, aer_state
from test.random_steps import QUANTUM_KINDS
from test.reference import random_step, reference_features, reference_state


@pytest.mark.parametrize("seed", range(16))
def test_state_without_measurement_matches_aer(seed):
    rng = np.random.default_rng(seed)
    case = random_step(rng, 1 + seed % 4, kinds=QUANTUM_KINDS, noise=seed >= 4)
    inputs = case.inputs(rng, 2)
    expected = aer_state(case.step, inputs, initial=case.initial, noise_model=case.noise_model)
    actual = reference_state(case.step, inputs, **case.options)
    np.testing.assert_allclose(actual.data, expected.data, rtol=0, atol=1e-10)


@pytest.mark.parametrize("seed", range(12))
def test_feedback_matches_aer_within_shot_noise(seed):
    rng, shots = np.random.default_rng(seed), 2000
    kinds = ("small_gate", "measure", "if_test")
    case = random_step(rng, 2, kinds=kinds, depth=7, noise=True, for_aer=True)
    inputs = case.inputs(rng, 2)
    setup = {"initial": case.initial, "noise_model": case.noise_model}
    outcomes = aer_outcomes(case.step, inputs, shots=shots, last_only=True, **setup)
    parities = [(0,), (1,), (2,), (0, 1), (0, 1, 2, 3)]
    means = np.stack(
        [outcomes[:, :, parity].prod(axis=2).mean(axis=0) for parity in parities], axis=1
    )
    actual = reference_features(case.step, inputs, parities=parities, **setup)
    np.testing.assert_allclose(actual[-1:], means, rtol=0, atol=4 / np.sqrt(shots))


def test_observable_is_a_rotated_noisy_measurement():
    step = QuantumCircuit(2)
    step.ry(Parameter("u"), 0)
    step.rx(0.9, 1)
    step.cx(0, 1)
    noise = NoiseModel()
    noise.add_quantum_error(amplitude_damping_error(0.4), "measure", [0])
    noise.add_readout_error(ReadoutError([[0.95, 0.05], [0.3, 0.7]]), [1])
    measured = step.copy()
    measured.h(0)
    measured.sdg(1)
    measured.h(1)
    measured.measure_all()
    outcomes = aer_outcomes(measured, [1.1], shots=20_000, noise_model=noise)[:, 0]
    actual = reference_features(step, [1.1], observables=["IX", "YI", "YX"], noise_model=noise)
    np.testing.assert_allclose(
        actual[0], [*outcomes.mean(axis=0), outcomes.prod(axis=1).mean()], atol=0.03
    )


@pytest.mark.parametrize("label", [None, "known", "unknown"])
def test_a_label_replaces_the_name_as_in_aer(label):
    noise = NoiseModel()
    noise.add_all_qubit_quantum_error(pauli_error([("X", 0.1), ("I", 0.9)]), "x")
    noise.add_all_qubit_quantum_error(pauli_error([("X", 0.3), ("I", 0.7)]), "known")
    step = QuantumCircuit(1)
    step.ry(Parameter("u"), 0)
    step.append(XGate(label=label), [0])
    circuit = step.assign_parameters([0.2])
    circuit.save_density_matrix()
    expected = AerSimulator(method="density_matrix", noise_model=noise).run(circuit).result().data()
    actual = reference_state(step, [0.2], noise_model=noise)
    np.testing.assert_allclose(actual.data, expected["density_matrix"].data, atol=1e-12)

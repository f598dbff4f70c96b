"""Exact features and states against the reference simulator and Aer."""

import numpy as np
import pytest

from qiskit_reservoir import Stream, simulate
from test.aer import aer_state
from test.random_steps import QUANTUM_KINDS
from test.reference import STRUCTURES, random_step, reference_features, reference_state


def assert_exact(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-10)


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("structure", STRUCTURES)
def test_random_step_matches_the_reference(structure, seed):
    rng = np.random.default_rng([STRUCTURES.index(structure), seed])
    case = random_step(rng, 1 + seed % 5, structure=structure)
    inputs = case.inputs(rng, 3)
    stream = Stream(case.reservoir())
    assert_exact(stream.run(inputs), reference_features(case.step, inputs, **case.options))
    assert_exact(stream.state.data, reference_state(case.step, inputs, **case.options).data)


@pytest.mark.parametrize("structure", STRUCTURES)
def test_six_qubits_match_the_reference(structure):
    rng = np.random.default_rng([6, STRUCTURES.index(structure)])
    case = random_step(rng, 6, structure=structure, depth=12)
    inputs = case.inputs(rng, 2)
    expected = reference_features(case.step, inputs, **case.options)
    assert_exact(simulate(case.reservoir(), inputs), expected)


@pytest.mark.parametrize("structure", STRUCTURES)
def test_the_length_of_the_series_does_not_change_its_rows(structure):
    # The planner weighs set-up against running time, so a long series takes another path.
    rng = np.random.default_rng([7, STRUCTURES.index(structure)])
    case = random_step(rng, 3, structure=structure, depth=8)
    inputs = case.inputs(rng, 3000)
    expected = reference_features(case.step, inputs[:4], **case.options)
    assert_exact(simulate(case.reservoir(), inputs)[:4], expected)


@pytest.mark.parametrize("seed", range(12))
def test_random_step_matches_aer(seed):
    rng = np.random.default_rng([8, seed])
    case = random_step(rng, 1 + seed % 4, kinds=QUANTUM_KINDS, noise=True)
    inputs = case.inputs(rng, 3)
    stream = Stream(case.reservoir())
    stream.run(inputs)
    expected = aer_state(case.step, inputs, initial=case.initial, noise_model=case.noise_model)
    assert_exact(stream.state.data, expected.data)


@pytest.mark.parametrize("value", [-1.0, 0.0, 1.0])
def test_inputs_at_the_ends_and_middle_of_the_range(value):
    case = random_step(9, 3, structure="gates", depth=30)
    inputs = np.full((2, case.step.num_parameters), value)
    expected = reference_features(case.step, inputs, **case.options)
    assert_exact(simulate(case.reservoir(), inputs), expected)

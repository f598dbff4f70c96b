"""Reservoirs side by side give their features side by side."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from qiskit_reservoir import simulate
from qiskit_reservoir.library import multiplex, natural_reservoir
from test.reference import STRUCTURES, random_step, reference_features


@pytest.mark.parametrize("seed", range(8))
def test_columns_stay_together_and_channels_join_by_position(seed):
    rng = np.random.default_rng(seed)
    cases = [
        random_step(rng, width, structure=rng.choice(STRUCTURES), channels=2, depth=8)
        for width in (2, 1, 3)
    ]
    inputs = cases[0].inputs(rng, 3)
    joined = multiplex([case.reservoir() for case in cases])
    expected = np.hstack([reference_features(case.step, inputs, **case.options) for case in cases])
    assert (joined.num_qubits, joined.num_channels) == (6, 2)
    assert len(set(joined.feature_names)) == expected.shape[1]
    assert_allclose(simulate(joined, inputs), expected, atol=1e-10)


def test_many_members_cost_no_joint_state(step, reservoir):
    inputs = [0.3, -0.6, 0.9]
    expected = np.tile(reference_features(step, inputs), 52)
    assert_allclose(simulate(multiplex([reservoir] * 52), inputs), expected, atol=1e-12)


def test_a_multiplexed_reservoir_can_be_a_member(reservoir):
    measuring, inputs = natural_reservoir(1, readout="mid_circuit"), [0.3, -0.6]
    nested = multiplex([multiplex([reservoir, measuring]), reservoir])
    flat = multiplex([reservoir, measuring, reservoir])
    assert_allclose(simulate(nested, inputs), simulate(flat, inputs), atol=1e-12)


def test_equal_members_draw_different_shots(reservoir):
    features = simulate(multiplex([reservoir] * 2), np.zeros(3000), shots=20, seed=0)[100:]
    assert abs(np.corrcoef(features[:, 0], features[:, 3])[0, 1]) < 0.1


def test_no_members_is_an_error():
    with pytest.raises(ValueError, match="reservoirs"):
        multiplex([])

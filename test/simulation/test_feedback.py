import numpy as np
import pytest
from numpy.testing import assert_allclose

from qiskit_reservoir import Stream, simulate
from qiskit_reservoir.engine.saturation import saturate
from qiskit_reservoir.library import (
    chain_reservoir,
    hamiltonian_reservoir,
    multiplex,
    sk_hamiltonian,
)
from qiskit_reservoir.simulation.feedback import run_closed_loop


def spins(width):
    return hamiltonian_reservoir(sk_hamiltonian(width, seed=width))


@pytest.mark.parametrize("core", [0.8, 1.0])
@pytest.mark.parametrize("steps", [1, 2, 3, 30])
@pytest.mark.parametrize(
    ("reservoir", "is_compiled"),
    [
        (chain_reservoir(6, channels=2), True),
        (multiplex([spins(1), spins(2), spins(4)]), True),
        (multiplex([spins(5), spins(2)]), True),
        (hamiltonian_reservoir(sk_hamiltonian(5, seed=0), virtual_nodes=3), False),
    ],
)
def test_the_inputs_follow_from_the_features_that_they_cause(reservoir, is_compiled, steps, core):
    rng = np.random.default_rng(steps)
    weights = rng.normal(size=(reservoir.num_channels, reservoir.num_features)) / 3
    offsets, previous = (
        rng.normal(size=(steps, len(weights))),
        rng.normal(size=reservoir.num_features),
    )
    stream = Stream(reservoir)
    assert (stream._runner.joint is not None) == is_compiled
    inputs, features, after = run_closed_loop(stream, previous, weights, offsets, core)
    assert_allclose(features, simulate(reservoir, inputs), atol=1e-12)
    fed_back = np.vstack([previous, features[:-1]]) @ weights.T
    assert_allclose(inputs, saturate(offsets + fed_back, core), atol=1e-12)
    assert_allclose(stream.run(inputs), features, atol=1e-12)
    assert_allclose(after.state.data, stream.state.data, atol=1e-12)


def test_saturation():
    assert_allclose(
        saturate(np.array([-np.inf, -1.0, 0.5, 0.8, 1.4]), 0.8), [-1, -0.9, 0.5, 0.8, 0.95]
    )
    assert_allclose(saturate(np.array([-7, 0.5, 1]), 1.0), [-1, 0.5, 1])

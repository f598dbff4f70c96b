import numpy as np
import pytest
from numpy.testing import assert_allclose
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter
from qiskit_aer.noise import NoiseModel, amplitude_damping_error

from qiskit_reservoir import Reservoir, Stream
from qiskit_reservoir.library import FeedbackReservoir, feedback_reservoir
from test.reference import reference_features

U = np.random.default_rng(0).uniform(0, 1, 8)


def by_reference(loop, inputs, **options):
    """Replay the whole past through the slow reference, for every row."""
    inner = loop.reservoir
    limits = inner.input_range[loop.num_channels :].T
    rows, features = [], np.zeros((1, inner.num_features))
    for row in np.c_[inputs]:
        rows.append([*row, *np.clip(loop.weights @ features[-1], *limits)])
        features = reference_features(
            inner.step, np.array(rows), channels=inner.channels, **options
        )
    return features


@pytest.mark.parametrize("noisy", [False, True])
def test_a_loop_with_quantum_memory_clipping_and_uneven_ranges(noisy):
    u, angle = Parameter("u"), Parameter("angle")
    step = QuantumCircuit(2)
    step.reset(0)
    step.ry(2 * u, 0)
    step.rx(angle, 1)
    step.rxx(0.9, 0, 1)
    labels = ["IZ", "ZI", "YI"]
    inner = Reservoir(step, labels, channels=[u, angle], input_range=[(0, 1), (-0.5, 2)])
    loop, noise = FeedbackReservoir(inner, [[3, -2, 1]]), None
    if noisy:
        noise = NoiseModel()
        noise.add_all_qubit_quantum_error(amplitude_damping_error(0.2), "rx")
        loop = loop.with_noise(noise)
    expected = by_reference(loop, U, observables=labels, noise_model=noise)
    assert np.any(expected[:-1] @ [3, -2, 1] < -0.5)
    assert_allclose(loop.simulate(U), expected, atol=1e-12)


@pytest.mark.parametrize("channels", [1, 2])
def test_the_library_reservoir_against_the_reference(channels):
    loop, inputs = feedback_reservoir(3, channels=channels, seed=1), U.reshape(-1, channels)
    labels = ["IIZ", "IZI", "ZII", "IZZ", "ZIZ", "ZZI"]
    assert_allclose(
        loop.simulate(inputs), by_reference(loop, inputs, observables=labels), atol=1e-12
    )


def test_chunks_join_and_each_series_starts_afresh():
    loop = feedback_reservoir(2)
    whole, short = loop.simulate([U, U[:5]])
    first, stream = loop.advance(U[:3], Stream(loop.reservoir))
    assert_allclose(np.r_[first, loop.advance(U[3:], stream, first[-1])[0]], whole, atol=1e-12)
    assert_allclose(short, whole[:5], atol=1e-12)


def test_the_sampled_means_are_fed_back():
    u, angle = Parameter("u"), Parameter("angle")
    step = QuantumCircuit(2)
    step.reset([0, 1])
    step.ry(u + np.pi / 2, 0)
    step.ry(angle.arccos(), 1)
    loop = FeedbackReservoir(Reservoir(step, channels=[u, angle]), [[1, 0]])
    coin, echo = loop.simulate(np.zeros(30), shots=1, seed=0).T
    assert set(coin) == {-1, 1}
    assert_allclose(echo[1:], coin[:-1])


@pytest.mark.parametrize("seed", [None, 1, 2, 3])
def test_the_default_forgets(seed):
    loop, inputs = feedback_reservoir(seed=seed), np.random.default_rng(0).uniform(-1, 1, 100)
    stream = Stream(loop.reservoir)
    one, other = (loop.advance(inputs, stream, np.full(10, x))[0] for x in (-1.0, 1.0))
    assert np.abs(one - other)[0].max() > 0.5
    assert np.abs(one - other)[-1].max() < 1e-6


def test_bad_arguments():
    loop = feedback_reservoir(2)
    with pytest.raises(ValueError, match=r"row 1, channel 0 is 1\.5"):
        loop.simulate([0, 1.5])
    for weights in (np.ones((3, 3)), np.ones((1, 2)), np.ones(3), np.full((1, 3), np.nan)):
        with pytest.raises(ValueError, match="weights must"):
            FeedbackReservoir(loop.reservoir, weights)
    with pytest.raises(ValueError, match="stream must"):
        loop.advance([0.0], Stream(feedback_reservoir(2, seed=5).reservoir))

import numpy as np
import pytest
from qiskit.circuit import Parameter, QuantumCircuit
from qiskit_ibm_runtime.fake_provider import FakeManilaV2

from qiskit_reservoir import Reservoir, simulate
from qiskit_reservoir.library import chain_reservoir, natural_reservoir, weakly_measured

THETA, PHI = 0.8, 0.5
BLOCH = np.array([np.sin(THETA) * np.cos(PHI), np.sin(THETA) * np.sin(PHI), np.cos(THETA)])


@pytest.mark.parametrize("axis", "xyz")
@pytest.mark.parametrize("strength", [0, 0.3, 1])
def test_signal_and_back_action_have_their_closed_forms(strength, axis):
    initial = QuantumCircuit(2)
    initial.u(THETA, PHI, 0, 0)
    step = weakly_measured(Reservoir(QuantumCircuit(1)), strength, axis=axis).step
    reservoir = Reservoir(step, ["IX", "IY", "IZ"], parities=[(0,)], initial=initial)
    features, measured = simulate(reservoir, np.empty((3, 0))), "xyz".index(axis)
    shrinkage = np.where(np.arange(3) == measured, 1, np.sqrt(1 - strength**2))
    np.testing.assert_allclose(features[:, 0], strength * BLOCH[measured], atol=1e-12)
    np.testing.assert_allclose(features[:, 1:], BLOCH * shrinkage ** np.c_[1:4], atol=1e-7)


def test_a_faint_measurement_reads_the_undisturbed_reservoir():
    chain = chain_reservoir(3, seed=1)
    reservoir = Reservoir(chain.step, ["ZII", "IIZ"], initial=chain.initial)
    inputs = np.random.default_rng(0).uniform(-1, 1, 20)
    weak = weakly_measured(reservoir, 1e-4, [2, 0])
    assert (weak.num_qubits, weak.bases) == (5, ())
    np.testing.assert_allclose(
        simulate(weak, inputs) / 1e-4, simulate(reservoir, inputs), atol=1e-6
    )


def test_parities_channels_and_ranges_are_kept():
    a, b = Parameter("a"), Parameter("b")
    step = QuantumCircuit(1, 1)
    step.ry(a + 2 * b, 0)
    step.measure(0, 0)
    with step.if_test((0, 1)):
        step.ry(0.4, 0)
    reservoir = Reservoir(step, "Z", parities=[(0,)], channels=[b, a], input_range=[(0, 1), (2, 3)])
    weak, inputs = weakly_measured(reservoir, 0.5), [[0.1, 2.2]]
    np.testing.assert_array_equal(weak.input_range, reservoir.input_range)
    np.testing.assert_allclose(simulate(weak, inputs), simulate(reservoir, inputs) * [1, 0.5])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"strength": 1.1}, "strength"),
        ({"strength": np.nan}, "strength"),
        ({"strength": 0.5, "targets": [2]}, "targets"),
        ({"strength": 0.5, "axis": "w"}, "axis"),
    ],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        weakly_measured(natural_reservoir(1), **options)


def test_noise_is_not_dropped():
    with pytest.raises(ValueError, match="afterwards"):
        weakly_measured(natural_reservoir(1).on_backend(FakeManilaV2()), 0.5)

import numpy as np
import pytest
from numpy.testing import assert_allclose
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel
from qiskit_ibm_runtime.fake_provider import FakeManilaV2

from qiskit_reservoir import Reservoir, Stream, simulate
from qiskit_reservoir.library import chain_reservoir, natural_reservoir

U = Parameter("u")
INPUTS = np.random.default_rng(0).uniform(-1, 1, 5)


@pytest.fixture(scope="module")
def manila():
    return FakeManilaV2()


def final_state(reservoir, inputs, **options):
    stream = Stream(reservoir, **options)
    stream.run(inputs)
    return stream.state


def waiting(width, clbits=0):
    """A step whose input, a virtual Z turn, takes no time and has no error."""
    step = QuantumCircuit(width, clbits)
    step.rz(U, 0)
    return step


def test_without_the_extra_terms_it_is_aers_device_model(manila):
    step = chain_reservoir(3).step
    step.delay(800, 1)
    twin = Reservoir(step).on_backend(manila, [3, 2, 1], extra_noise=False)
    circuit = QuantumCircuit(5).compose(twin.circuit(INPUTS), twin.physical_qubits)
    circuit.save_density_matrix(list(twin.physical_qubits))
    simulator = AerSimulator(method="density_matrix", noise_model=NoiseModel.from_backend(manila))
    expected = simulator.run(circuit).result().data()["density_matrix"]
    assert_allclose(final_state(twin, INPUTS).data, expected.data, rtol=0, atol=1e-10)


def test_readout_is_aers_too(manila):
    twin = natural_reservoir(2, readout="mid_circuit").on_backend(
        manila, range(4), extra_noise=False
    )
    through_aer = twin.with_noise(NoiseModel.from_backend(manila))
    assert through_aer.physical_qubits == (0, 1, 2, 3)
    assert_allclose(simulate(twin, INPUTS), simulate(through_aer, INPUTS), rtol=0, atol=1e-10)


@pytest.mark.parametrize("scale", [1, 2.5])
def test_a_measured_qubit_and_its_idle_neighbour_relax(manila, scale):
    step = waiting(2, 1)
    step.measure(0, 0)
    twin = Reservoir(step).on_backend(manila, [1, 2], noise_scale=scale)
    duration = manila.target["measure"][(1,)].duration
    t1 = np.array([manila.target.qubit_properties[qubit].t1 for qubit in (1, 2)])
    state = final_state(twin, np.zeros(3), initial_state="11")
    excited = [state.probabilities([qubit])[1] for qubit in range(2)]
    assert_allclose(excited, np.exp(-3 * scale * duration / t1))


def test_readout_is_asymmetric(manila):
    twin = Reservoir(waiting(1)).on_backend(manila, [2])
    report = manila.properties().qubit_property(2)
    assert_allclose(simulate(twin, [0]), [[1 - 2 * report["prob_meas1_prep0"][0]]])
    assert_allclose(
        simulate(twin, [0], initial_state="1"), [[2 * report["prob_meas0_prep1"][0] - 1]]
    )


def test_reset_fails_as_often_as_readout(manila):
    step = waiting(1)
    step.reset(0)
    state = final_state(Reservoir(step).on_backend(manila, [2]), [0])
    assert_allclose(state.probabilities()[1], manila.target["measure"][(2,)].error)


def test_a_skipped_branch_still_takes_its_time(torino):
    step = waiting(2, 1)
    step.measure(0, 0)
    step.barrier()
    with step.if_test((0, 1)):
        step.delay(50, 1, unit="us")
    twin = Reservoir(step).on_backend(torino, [1, 2])
    duration = 50e-6 + torino.target["measure"][(1,)].duration
    excited = final_state(twin, [0], initial_state="10").probabilities([1])[1]
    assert_allclose(excited, np.exp(-duration / torino.target.qubit_properties[2].t1))


@pytest.mark.parametrize("crosstalk", [2e4, {(2, 1): 2e4}])
def test_crosstalk_shifts_a_qubit_by_its_neighbours_state(manila, crosstalk):
    step = waiting(3)
    step.delay(3.2, 0, unit="us")
    twin = Reservoir(step).on_backend(manila, [1, 2, 4], crosstalk=crosstalk, extra_noise=False)
    assert twin.components() == ((0, 1), (2,))
    states = (final_state(twin, [0, 0], initial_state=label).data for label in ("00+", "01+"))
    phases = [np.angle(rho[1, 0] + rho[3, 2]) for rho in states]
    assert_allclose(phases[0] - phases[1], 2 * np.pi * 2e4 * 6.4e-6)


def test_device_noise_wakes_the_natural_reservoir(toronto):
    twin = natural_reservoir(2).on_backend(toronto)
    assert simulate(twin, INPUTS).std(axis=0).min() > 1e-3
    assert_allclose(simulate(twin.with_noise(None), INPUTS), 0, atol=1e-12)


@pytest.mark.parametrize(
    "options",
    [
        {"noise_scale": -1},
        {"noise_scale": np.nan},
        {"crosstalk": "high"},
        {"crosstalk": {3: 1e4}},
        {"crosstalk": {(0, 1): 1e4, (1, 0): 2e4}},
        {"crosstalk": {(3, 4): 1e4}},
    ],
)
def test_bad_settings(manila, options):
    with pytest.raises(ValueError, match=next(iter(options))):
        natural_reservoir(1).on_backend(manila, [0, 1], **options)


def test_reading_x_meets_the_error_of_its_rotation(manila):
    twin = Reservoir(waiting(1), ["X"]).on_backend(manila, [2], noise_scale=5)
    rotated = waiting(1, 1)
    rotated.rz(np.pi / 2, 0)
    rotated.sx(0)
    rotated.measure(0, 0)
    by_hand = Reservoir(rotated).on_backend(manila, [2], noise_scale=5)
    assert_allclose(*(simulate(r, [0.4], initial_state="+") for r in (twin, by_hand)), rtol=1e-12)

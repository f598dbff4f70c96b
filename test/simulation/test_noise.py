"""Where ``with_noise`` puts each error, against closed forms and Aer."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter
from qiskit.circuit.library import RYGate
from qiskit_aer.noise import NoiseModel, ReadoutError, amplitude_damping_error, pauli_error
from qiskit_ibm_runtime.fake_provider import FakeManilaV2

from qiskit_reservoir import Reservoir, Stream, simulate
from test.aer import aer_state


def flips(probability, keys, qubits=None):
    model, error = NoiseModel(), pauli_error([("X", probability), ("I", 1 - probability)])
    if qubits is None:
        model.add_all_qubit_quantum_error(error, keys)
    else:
        model.add_quantum_error(error, keys, qubits)
    return model


def misreads(up, down):
    model = NoiseModel()
    model.add_all_qubit_readout_error(ReadoutError([[1 - up, up], [down, 1 - down]]))
    return model


@pytest.fixture
def turn():
    step = QuantumCircuit(2, 1)
    step.ry(Parameter("u"), 0)
    return step


def test_new_noise_replaces_the_old_and_leaves_the_original(turn):
    ideal = Reservoir(turn)
    weak = ideal.with_noise(flips(0.1, "ry"))
    strong = weak.with_noise(flips(0.3, "ry"))
    assert ideal.noise is None
    assert ideal != weak != strong
    assert_allclose([simulate(r, [0.0])[0, 0] for r in (ideal, weak, strong)], [1, 0.8, 0.4])


def test_the_model_is_copied(turn):
    model = flips(0.1, "ry")
    reservoir = Reservoir(turn).with_noise(model)
    model.reset()
    assert_allclose(simulate(reservoir, [0.0]), [[0.8, 1]])


def test_a_label_replaces_the_name(turn):
    turn.append(RYGate(0.0, label="marked"), [1])
    assert_allclose(simulate(Reservoir(turn).with_noise(flips(0.1, "ry")), [0.0]), [[0.8, 1]])
    assert_allclose(simulate(Reservoir(turn).with_noise(flips(0.1, "marked")), [0.0]), [[1, 0.8]])


def test_errors_follow_a_reset_and_act_on_the_initial_circuit(turn):
    turn.reset(0)
    initial = QuantumCircuit(2)
    initial.x(1)
    reservoir = Reservoir(turn, initial=initial).with_noise(flips(0.1, ["reset", "x"]))
    assert_allclose(simulate(reservoir, [0.5, 0.5]), [[0.8, -0.8]] * 2)


def test_errors_precede_a_measurement_and_stay_in_the_state(turn):
    turn.measure(0, 0)
    features = simulate(Reservoir(turn).with_noise(flips(0.1, "measure")), [0.0, 0.0])
    assert_allclose(features, [[0.8], [0.64]])


def test_readout_error_changes_the_record_and_not_the_state(turn):
    turn.measure(0, 0)
    features = simulate(Reservoir(turn).with_noise(misreads(0.1, 0.3)), [0.0, 0.0, np.pi])
    assert_allclose(features, [[0.8], [0.8], [-0.4]])


def test_an_observable_is_rotated_and_then_measured_with_errors(turn):
    model = misreads(0.1, 0.3)
    model.add_all_qubit_quantum_error(amplitude_damping_error(0.25), "measure")
    features = simulate(Reservoir(turn, ["IX", "IY"]).with_noise(model), [-np.pi / 2, 0.0])
    true_means = np.array([-1, 0])
    assert_allclose(features, [0.2 + 0.6 * (0.25 + 0.75 * true_means)] * 2)


def test_feedback_sees_the_misread_bit(turn):
    turn.measure(0, 0)
    with turn.if_test((turn.clbits[0], 1)):
        turn.x(1)
    stream = Stream(Reservoir(turn).with_noise(misreads(0.1, 0.3)))
    stream.run([0.0])
    assert_allclose(stream.state.probabilities(), [0.9, 0, 0.1, 0], atol=1e-12)


def test_a_backend_model_relaxes_delays_as_in_aer():
    step = QuantumCircuit(2)
    step.sx(0)
    step.rz(Parameter("u"), 0)
    step.cx(0, 1)
    step.delay(20, 1, unit="us")
    step.delay(16_000, 0, unit="dt")
    model = NoiseModel.from_backend(FakeManilaV2())
    stream = Stream(Reservoir(step).with_noise(model))
    stream.run([0.3, 0.8])
    assert_allclose(
        stream.state.data, aer_state(step, [0.3, 0.8], noise_model=model).data, atol=1e-10
    )


@pytest.mark.parametrize(
    "model",
    [NoiseModel(), flips(0.1, "sx"), flips(0.1, "ry", [1]), flips(0.1, "ry", [7])],
    ids=["empty", "other gate", "other qubit", "absent qubit"],
)
def test_noise_that_touches_nothing_is_an_error(turn, model):
    with pytest.raises(ValueError, match="noise"):
        Reservoir(turn).with_noise(model)


def test_an_error_is_not_a_noise_model(turn):
    with pytest.raises(TypeError, match="NoiseModel"):
        Reservoir(turn).with_noise(amplitude_damping_error(0.1))

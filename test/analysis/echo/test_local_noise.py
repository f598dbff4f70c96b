import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.quantum_info import Kraus, random_unitary
from qiskit_aer.noise import NoiseModel, amplitude_damping_error

from qiskit_reservoir import Reservoir
from qiskit_reservoir.analysis import echo_state
from qiskit_reservoir.analysis.echo.dense import examine_densely
from qiskit_reservoir.analysis.echo.local_noise import examine_by_local_noise
from test.analysis.echo.cases import U, damping, depolarising, noisy_line, pauli_channel, ring


def weakly_damped_by_a_model():
    noise = NoiseModel()
    noise.add_all_qubit_quantum_error(amplitude_damping_error(1e-4), "ry")
    return noisy_line(7, None).with_noise(noise)


@pytest.mark.parametrize(
    ("build", "holds"),
    [
        (lambda: noisy_line(7, damping(1e-4)), True),
        (weakly_damped_by_a_model, True),
        (lambda: noisy_line(7, damping(1e-4), "rz"), False),
        (lambda: noisy_line(7, depolarising(0.9999)), False),
    ],
)
def test_slow_forgetting_of_large_states_is_decided(build, holds):
    result = echo_state(build())
    assert (result.holds, result.state_forgets, result.responds) == (holds, True, holds)


def test_a_moving_state_with_constant_features_does_not_respond():
    result = echo_state(Reservoir(ring(6, damping(0.2)).step, ["IIIIIY"]))
    assert (result.holds, result.forgets, result.responds) == (False, True, False)


def test_round_off_in_dephasing_proves_nothing():
    dephasing = pauli_channel(I=0.5, Z=0.5, X=1e-16, Y=1e-16)
    assert echo_state(noisy_line(6, dephasing, "rz")).forgets is False


def random_noisy_step(rng):
    """Steps that often conserve something, with noise on only some qubits."""
    step = QuantumCircuit(3, 1)
    turn = random_unitary(2, seed=rng).data
    turned = Kraus([turn @ k @ turn.conj().T for k in pauli_channel(I=0.7, Z=0.3).data])
    channels = [damping(0.2), depolarising(0.8), pauli_channel(I=0.7, Z=0.3), turned]
    getattr(step, rng.choice(["ry", "rz"]))(U, 0)
    step.cz([0, 1], [1, 2])
    for kind in rng.integers(9, size=7):
        a, b = rng.permutation(3)[:2].tolist()
        if kind < 4:
            step.append(channels[kind], [a])
        elif kind == 8:
            step.measure(a, 0)
        else:
            getattr(step, ["reset", "swap", "cx", "reset"][kind - 4])(*[a, b][: 1 + (4 < kind < 7)])
    return Reservoir(step, ["IIZ", "IZI", "ZII"])


def test_what_it_proves_agrees_with_whole_matrices():
    rng, proved, lasting = np.random.default_rng(0), 0, 0
    for _ in range(120):
        analyses = echo_state(random_noisy_step(rng))._analyses
        (component,) = analyses.components
        forgets = examine_densely(component, analyses.source).state_forgets
        lasting += not forgets
        if component.size > 1 and examine_by_local_noise(component, analyses.source):
            proved += 1
            assert forgets is True
    assert min(proved, lasting) >= 10

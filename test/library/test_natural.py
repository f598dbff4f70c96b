import numpy as np
import pytest
from numpy.testing import assert_allclose
from qiskit.quantum_info import DensityMatrix, Operator, Pauli
from qiskit_aer.noise import (
    NoiseModel,
    amplitude_damping_error,
    depolarizing_error,
    phase_damping_error,
)

from qiskit_reservoir import simulate
from qiskit_reservoir.library import natural_reservoir

READOUTS = ["final", "mid_circuit", "ancilla"]
INPUTS = np.random.default_rng(0).uniform(-1, 1, 30)


def after_gates(error):
    model = NoiseModel()
    model.add_all_qubit_quantum_error(error, ["rx", "rz"])
    model.add_all_qubit_quantum_error(error.tensor(error), "cx")
    return model


@pytest.mark.parametrize("readout", READOUTS)
@pytest.mark.parametrize(
    "error",
    [None, phase_damping_error(0.1), depolarizing_error(0.1, 1)],
    ids=["ideal", "dephasing", "depolarising"],
)
def test_z_is_zero_without_damping(readout, error):
    reservoir = natural_reservoir(2, readout=readout)
    if error is not None:
        reservoir = reservoir.with_noise(after_gates(error))
    assert_allclose(simulate(reservoir, INPUTS), np.zeros((30, 4)), atol=1e-12)


@pytest.mark.parametrize("readout", READOUTS)
def test_z_responds_with_amplitude_damping(readout):
    reservoir = natural_reservoir(2, readout=readout)
    features = simulate(reservoir.with_noise(after_gates(amplitude_damping_error(0.05))), INPUTS)
    assert (features.std(axis=0) > 0.01).all()


@pytest.mark.parametrize("readout", READOUTS)
def test_the_pair_follows_its_equations(readout):
    damping = amplitude_damping_error(0.2)
    model = NoiseModel()
    model.add_all_qubit_quantum_error(damping, "rx")
    state, expected = DensityMatrix.from_label("++"), []
    for angle in 1.3 * INPUTS:
        x, zz = (
            Operator(
                np.cos(angle / 2) * np.eye(2 ** len(p))
                - 1j * np.sin(angle / 2) * Pauli(p).to_matrix()
            )
            for p in ("X", "ZZ")
        )
        for qubit in range(2):
            state = state.evolve(x, [qubit]).evolve(damping.to_quantumchannel(), [qubit])
        state = state.evolve(zz)
        if readout != "final":
            state = DensityMatrix(np.diag(state.probabilities()))
        expected.append([state.expectation_value(Pauli(label)).real for label in ("IZ", "ZI")])
    features = simulate(natural_reservoir(3, 1.3, readout=readout).with_noise(model), INPUTS)
    assert_allclose(features, np.tile(expected, 3), atol=1e-10)


def test_pairs_are_independent():
    assert natural_reservoir(2).components() == ((0, 1), (2, 3))
    assert natural_reservoir(2, readout="ancilla").components() == ((0, 1, 4, 5), (2, 3, 6, 7))


@pytest.mark.parametrize(
    ("name", "value"), [("num_pairs", 0), ("scale", np.nan), ("readout", "weak")]
)
def test_bad_arguments_are_refused(name, value):
    with pytest.raises(ValueError, match=name):
        natural_reservoir(**{"num_pairs": 1, name: value})

"""What `aer_noise` assumes of the private tables of Aer's ``NoiseModel``, against Aer itself."""

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import Delay, Parameter
from qiskit.quantum_info import DensityMatrix, PauliList, random_quantum_channel
from qiskit_aer import AerSimulator
from qiskit_aer.noise import (
    NoiseModel,
    PauliError,
    PauliLindbladError,
    QuantumError,
    ReadoutError,
    RelaxationNoisePass,
    amplitude_damping_error,
    reset_error,
)

from qiskit_reservoir import Reservoir, Stream, simulate

U = Parameter("u")


def error(width, seed):
    return QuantumError(random_quantum_channel(2**width, rank=2, seed=seed))


def own_before_default(model):
    model.add_all_qubit_quantum_error(error(1, 0), ["ry", "h"])
    model.add_quantum_error(error(1, 1), "ry", [0])


def added_twice(model):
    for seed in (2, 3):
        model.add_all_qubit_quantum_error(error(2, seed), "cx")


def ordered_qubits(model):
    model.add_quantum_error(error(2, 4), "cx", [1, 0])


def pauli_errors(model):
    model.add_all_qubit_quantum_error(PauliError(PauliList(["II", "XY"]), [0.7, 0.3]), "cx")
    model.add_all_qubit_quantum_error(PauliLindbladError(PauliList(["X", "Z"]), [0.1, 0.2]), "h")


def resets(model):
    model.add_all_qubit_quantum_error(reset_error(0.1, 0.3), ["ry", "reset"])


def with_a_relaxation_pass(model):
    model.add_all_qubit_quantum_error(amplitude_damping_error(0.3), "delay")
    relaxing = RelaxationNoisePass([1e-5] * 2, [1e-5] * 2, 1e-9, Delay, [0.2, 0.4])
    model._custom_noise_passes.append(relaxing)


@pytest.mark.parametrize(
    "fill",
    [own_before_default, added_twice, ordered_qubits, pauli_errors, resets, with_a_relaxation_pass],
)
def test_each_error_acts_where_aer_puts_it(fill):
    fill(model := NoiseModel())
    step = QuantumCircuit(2)
    step.reset(0)
    step.ry(U, [0, 1])
    step.cx(0, 1)
    step.h(1)
    step.delay(5, 1, unit="us")
    step.cx(1, 0)
    reservoir = Reservoir(step).with_noise(model)
    stream, circuit = Stream(reservoir), reservoir.circuit([0.4, 1.3])
    stream.run([0.4, 1.3])
    circuit.save_density_matrix()
    result = AerSimulator(method="density_matrix", noise_model=model).run(circuit).result()
    expected = DensityMatrix(result.data()["density_matrix"])
    np.testing.assert_allclose(stream.state.data, expected.data, atol=1e-10)


def test_a_qubits_own_readout_error_replaces_the_default():
    model = NoiseModel()
    model.add_all_qubit_readout_error(ReadoutError([[0.9, 0.1], [0.3, 0.7]]))
    model.add_readout_error(ReadoutError([[0.6, 0.4], [0.05, 0.95]]), [1])
    step = QuantumCircuit(2, 2)
    step.ry(U, [0, 1])
    step.measure([0, 1], [0, 1])
    reservoir = Reservoir(step, parities=[(0,), (1,), (0, 1)]).with_noise(model)
    job = AerSimulator(noise_model=model).run(
        reservoir.circuit([2.0]), shots=20_000, seed_simulator=1
    )
    counts = job.result().get_counts()
    signs = np.array([[1, 1, 1], [-1, 1, -1], [1, -1, -1], [-1, -1, 1]])
    expected = np.array([counts[f"{k:02b}"] for k in range(4)]) @ signs / 20_000
    np.testing.assert_allclose(simulate(reservoir, [2.0])[0], expected, atol=0.025)


def test_the_model_has_no_table_that_we_do_not_read():
    tables = {name for name in vars(NoiseModel()) if "error" in name or "pass" in name}
    assert tables == {
        "_default_quantum_errors",
        "_local_quantum_errors",
        "_default_readout_error",
        "_local_readout_errors",
        "_custom_noise_passes",
    }

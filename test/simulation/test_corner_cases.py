"""Unusual steps and runs, each against Aer or a closed form."""

import itertools

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from qiskit import QuantumCircuit
from qiskit.circuit import Measure, Parameter
from qiskit.circuit.library import DiagonalGate, PauliEvolutionGate, RYGate
from qiskit.quantum_info import SparsePauliOp, Statevector, random_statevector
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel, depolarizing_error, pauli_error
from qiskit_ibm_runtime.fake_provider import FakeManilaV2

from qiskit_reservoir import Reservoir, Stream, simulate
from qiskit_reservoir.analysis import extract_ptm, step_ptm
from qiskit_reservoir.library import chain_reservoir, natural_reservoir
from qiskit_reservoir.simulation import progress
from qiskit_reservoir.simulation.runner import Runner
from test.reference import STRUCTURES, random_step

U, V = Parameter("u"), Parameter("v")


def turned(width, clbits=0):
    step = QuantumCircuit(width, clbits)
    step.ry(U, 0)
    return step


def model_with(**errors):
    model = NoiseModel()
    for name, error in errors.items():
        model.add_all_qubit_quantum_error(error, name)
    return model


@pytest.mark.parametrize("structure", STRUCTURES)
def test_long_runs_with_shots_scatter_around_the_exact_values(structure):
    rng = np.random.default_rng([8, STRUCTURES.index(structure)])
    case = random_step(rng, 4, structure=structure)
    reservoir = Reservoir(case.step, ["IIII", "ZZZZ", "IXYZ"])
    inputs = case.inputs(rng, 20)
    sampled = simulate(reservoir, inputs, shots=10_000, seed=0)
    assert_allclose(sampled, simulate(reservoir, inputs), atol=0.05)
    assert_array_equal(simulate(reservoir, inputs[:5], shots=10_000, seed=0), sampled[:5])


class TestNoise:
    @pytest.mark.parametrize(
        "add",
        [
            lambda step: step.cx(0, 1, ctrl_state=0),
            lambda step: step.append(DiagonalGate([1, 1j, 1, -1]), [0, 1]),
        ],
    )
    def test_gates_are_divided_as_aer_divides_them(self, add):
        step, model = turned(2), model_with(cx=depolarizing_error(0.1, 2))
        step.cx(0, 1)
        add(step)
        reservoir = Reservoir(step).with_noise(model)
        circuit, stream = reservoir.circuit([0.7]), Stream(reservoir)
        assert_allclose(
            extract_ptm(circuit, noise_model=model).matrix,
            step_ptm(reservoir, 0.7).matrix,
            atol=1e-12,
        )
        circuit.save_density_matrix()
        expected = AerSimulator(method="density_matrix", noise_model=model).run(circuit).result()
        stream.run([0.7])
        assert_allclose(stream.state.data, expected.data()["density_matrix"].data, atol=1e-12)

    def test_fixing_a_parameter_leaves_the_noise_as_it_was(self):
        step = turned(2)
        step.x(1)
        step.cry(V, 0, 1, ctrl_state=0)
        reservoir = Reservoir(step).with_noise(model_with(x=depolarizing_error(0.1, 1)))
        fixed = reservoir.assign_parameters({V: 0.9})
        assert_allclose(simulate(fixed, [0.2]), simulate(reservoir, [[0.2, 0.9]]))

    def test_a_labelled_measurement_keeps_its_error(self):
        step = turned(1, 1)
        step.append(Measure(label="m"), [0], [0])
        model = model_with(measure=pauli_error([("X", 0.3), ("I", 0.7)]))
        assert_allclose(simulate(Reservoir(step).with_noise(model), [0]), [[0.4]])

    def test_readout_error_does_not_excuse_gate_errors_that_miss(self):
        model = model_with(cnot=depolarizing_error(0.5, 2))
        model.add_all_qubit_readout_error([[0.99, 0.01], [0.01, 0.99]])
        with pytest.raises(ValueError, match="touches no gate"):
            natural_reservoir(1).with_noise(model)

    def test_a_devices_model_must_reach_the_two_qubit_gates(self):
        step = turned(2)
        step.sx(0)
        step.cz(0, 1)
        with pytest.raises(ValueError, match=r"no multi-qubit gate.*on_backend"):
            Reservoir(step).with_noise(NoiseModel.from_backend(FakeManilaV2()))

    def test_the_noise_cannot_be_changed(self):
        reservoir = Reservoir(turned(1)).with_noise(model_with(ry=depolarizing_error(0.5, 1)))
        reservoir.noise.channels.clear()
        assert_allclose(simulate(reservoir, [0]), [[0.5]])


@pytest.mark.parametrize("scale", [1e-14, 1.23456789e-9, np.pi / 1000, 1e9])
def test_a_hamiltonian_may_be_in_any_units(scale):
    step = QuantumCircuit(1)
    step.append(
        PauliEvolutionGate(SparsePauliOp(["X", "Y"], [0.6 * scale, 0.8 * scale]), U / scale), [0]
    )
    expected = np.cos(2 * 1.1 * np.arange(1, 1001))
    assert_allclose(simulate(Reservoir(step), np.full(1000, 1.1))[:, 0], expected, atol=1e-10)


def test_a_gain_of_zero():
    step = QuantumCircuit(1)
    step.ry(V * U - 1, 0)
    assert_allclose(simulate(Reservoir(step).assign_parameters({V: 0}), [0.3]), [[np.cos(1)]])


def test_an_annotated_gate_may_hold_the_input():
    step = QuantumCircuit(3)
    step.x([0, 1])
    step.append(RYGate(U).control(2, annotated=True), range(3))
    assert_allclose(simulate(Reservoir(step), [0.3]), [[-1, -1, np.cos(0.3)]])


@pytest.mark.parametrize("name", ["reset_0", "measure_0", "kraus"])
def test_a_nested_circuits_name_means_nothing(name):
    inner = QuantumCircuit(1, name=name)
    inner.ry(U, 0)
    step = QuantumCircuit(1)
    step.append(inner.to_instruction(), [0])
    assert_allclose(simulate(Reservoir(step), [1.0]), [[np.cos(1)]])


def test_overlapping_parities_keep_few_clbits_alive():
    step = turned(2, 60)
    for clbit in range(60):
        step.ry(0.2, 0)
        step.cx(0, 1)
        step.measure(1, clbit)
        step.reset(1)
    reservoir = Reservoir(step, parities=list(itertools.pairwise(range(60))))
    assert_allclose(simulate(reservoir, [0.3, 0.5]), np.full((2, 59), np.cos(0.2)))


def test_a_wide_product_state_is_never_one_density_matrix():
    parts = [random_statevector(8, seed=seed) for seed in range(6)]
    state = Statevector([1])
    for part in parts:
        state = Statevector(np.kron(part.data, state.data))
    preparation = QuantumCircuit(18)
    for index, part in enumerate(parts):
        preparation.prepare_state(part, range(3 * index, 3 * index + 3))
    results = [
        simulate(chain_reservoir(18), [0.1, 0.2], initial_state=s) for s in (state, preparation)
    ]
    assert_allclose(*results, atol=1e-10)


def test_a_frame_whose_columns_are_the_channels_is_read_by_name():
    step = turned(2)
    step.ry(V, 1)
    frame = pd.DataFrame({"v": [0.8], "u": [0.3]})
    assert_allclose(simulate(Reservoir(step), frame), np.cos([[0.3, 0.8]]))
    assert_allclose(simulate(Reservoir(step), [frame, frame])[1], np.cos([[0.3, 0.8]]))


@pytest.mark.parametrize("shown", [True, False])
def test_a_long_run_shows_a_progress_bar(monkeypatch, capsys, shown):
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 0)
    simulate(Reservoir(turned(1)), np.zeros(50_000), progress=shown)
    assert ("/50000" in capsys.readouterr().err) == shown


def test_an_interrupted_stream_is_as_it_was(monkeypatch):
    reservoir, inputs = natural_reservoir(1, readout="ancilla"), np.linspace(0, 1, 20_000)
    stream = Stream(reservoir, shots=8, seed=1)
    stream.run(inputs[:3])
    twin, chunk = stream.copy(), Runner._chunk

    def interrupted(*arguments):
        chunk(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        patch.setattr(Runner, "_chunk", interrupted)
        stream.run(inputs)
    assert stream.state == twin.state
    assert_array_equal(stream.run(inputs[:9]), twin.run(inputs[:9]))


@pytest.mark.parametrize("length", [2, 3, 4])
def test_an_initial_coherence_travels_down_a_shift_register_that_ends_in_a_reset(length):
    """Qubit k takes the state of k + 1, so only the first steps see anything but |0>."""
    step = QuantumCircuit(length + 1)
    for qubit in range(length):
        step.swap(qubit, qubit + 1)
    step.rz(U, 0)
    step.reset(length)
    reservoir = Reservoir(step, ["I" * length + "X"])
    features = simulate(reservoir, np.full(length + 1, 0.3), initial_state="+" * (length + 1))
    assert_allclose(features[:, 0], [np.cos(0.3)] * length + [0], atol=1e-12)

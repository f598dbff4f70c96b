"""State vectors against the slow reference. Statistical tolerances are about 5 sigma."""

import pickle
from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter
from qiskit.circuit.library import PauliEvolutionGate, UnitaryGate
from qiskit.quantum_info import (
    Operator,
    Pauli,
    SparsePauliOp,
    Statevector,
    random_density_matrix,
    random_statevector,
    random_unitary,
)
from qiskit_aer.noise import NoiseModel, ReadoutError, depolarizing_error
from scipy.linalg import expm

from qiskit_reservoir import Reservoir, Stream, load, save, simulate
from qiskit_reservoir.engine import vectors
from qiskit_reservoir.engine.dynamics import Dynamics
from qiskit_reservoir.engine.kernels.vector import VectorKernel
from qiskit_reservoir.primitives import ReservoirSampler
from test.random_steps import UNITARY_KINDS, random_noise_model, random_step
from test.reference import STRUCTURES, reference_features, reference_state

U = Parameter("u")
INPUTS = np.array([0.5, -0.9, 0.2])


@pytest.fixture
def runs(monkeypatch):
    """Whether each run of a vector kernel was by shot."""
    seen, run = [], VectorKernel.run
    monkeypatch.setattr(
        VectorKernel, "run", lambda self, *a: (seen.append(self.shot_bits > 0), run(self, *a))[1]
    )
    return seen


@pytest.fixture
def forced(monkeypatch, runs):
    """As ``runs``, with vectors taken wherever they can be."""
    monkeypatch.setattr(vectors, "_MIN_QUBITS", 1)
    monkeypatch.setattr(Dynamics, "rough_cost", np.inf)
    return runs


def ladder(width, *, measured=()):
    step = QuantumCircuit(width, len(measured))
    for qubit in range(width):
        step.ry((0.4 + 0.1 * qubit) * U, qubit)
        step.rx(0.3 + qubit / 20, qubit)
    for qubit in range(width):
        step.cry(0.8, qubit, (qubit + 1) % width)
    if measured:
        step.measure(measured, range(len(measured)))
    return step


@pytest.mark.parametrize("resets", ["none", "first", "last"])
@pytest.mark.parametrize("width", [2, 3, 5])
def test_pure_steps_match_the_reference(forced, width, resets):
    for seed in range(3):
        rng = np.random.default_rng([seed, width, len(resets)])
        case = random_step(rng, width, noise=False, kinds=(*UNITARY_KINDS, "probe"))
        step = case.step.copy_empty_like()
        if resets == "first":
            step.reset(range(width))
        step.compose(case.step, inplace=True)
        if resets == "last":
            step.reset(range(width))
            step.h(0)
        options = {"observables": case.observables, "initial": case.initial}
        inputs, stream = case.inputs(rng, 3), Stream(Reservoir(step, **options))
        expected = reference_features(step, inputs, **options)
        assert_allclose(stream.run(inputs), expected, rtol=0, atol=1e-10)
        assert_allclose(stream.state, reference_state(step, inputs, **options), rtol=0, atol=1e-10)
        ragged = simulate(stream.reservoir, [inputs[:1], inputs, inputs[:2]])
        assert_allclose(ragged[1], expected, rtol=0, atol=1e-10)
    assert forced


def test_a_step_that_ends_by_resetting_every_qubit_is_read_at_its_probe(forced):
    step = ladder(5)
    step.barrier(label="probe")
    step.reset(range(5))
    features = simulate(Reservoir(step), INPUTS, initial_state="+-1rl")
    start = Statevector.from_label("+-1rl")
    assert_allclose(features, reference_features(step, INPUTS, initial_state=start), atol=1e-12)
    assert forced


def test_wide_gates_and_many_strings(runs):
    step = ladder(6)
    step.append(UnitaryGate(random_unitary(32, seed=0)), [5, 0, 3, 1, 2])
    hamiltonian = SparsePauliOp(["XYIZXI", "ZZXIIY", "IXZYZX"], [0.7, -0.4, 1.1])
    step.append(PauliEvolutionGate(hamiltonian, 2 * U), range(6))
    labels = ["".join(letters) for letters in product("IZ", repeat=6)]
    labels += ["".join(letters) for letters in product("XY", repeat=6)]
    start = random_statevector(64, seed=1)
    features = simulate(Reservoir(step, labels), INPUTS, initial_state=start)
    gates = step.copy()
    gates.data.pop()
    expected = []
    for u in INPUTS:
        start = start.evolve(gates.assign_parameters([u]))
        start = start.evolve(Operator(expm(-2j * u * hamiltonian.to_matrix())))
        expected.append([start.expectation_value(Pauli(label)).real for label in labels])
    assert_allclose(features, expected, rtol=0, atol=1e-12)
    assert runs


def test_a_mixed_start_is_not_taken_for_a_pure_one(runs):
    start = random_density_matrix(32, rank=2, seed=0)
    features = simulate(Reservoir(ladder(5)), INPUTS, initial_state=start)
    assert_allclose(
        features, reference_features(ladder(5), INPUTS, initial_state=start), atol=1e-12
    )
    assert not runs


def test_a_unitary_step_too_wide_for_a_density_matrix():
    state, expected = Statevector.from_int(0, 2**17), []
    for u in INPUTS[:2]:
        state = state.evolve(ladder(17).assign_parameters([u]))
        expected.append([2 * state.probabilities([qubit])[0] - 1 for qubit in range(17)])
    assert_allclose(simulate(Reservoir(ladder(17)), INPUTS[:2]), expected, rtol=0, atol=1e-12)


def test_a_slightly_wrong_unitary_does_not_grow_the_state(runs):
    step = ladder(5)
    step.append(UnitaryGate(np.eye(2) * (1 + 1e-9), check_input=False), [0])
    features = simulate(Reservoir(step, ["IIIII", "ZIIII"]), np.zeros(20_000))
    assert_allclose(features[:, 0], 1, rtol=0, atol=1e-8)
    assert runs


@pytest.mark.parametrize("structure", STRUCTURES)
def test_trajectories_average_to_the_exact_parities(forced, structure):
    shots = 10_000
    for seed, width in enumerate((2, 3, 4)):
        rng = np.random.default_rng([seed, *structure.encode()])
        case = random_step(rng, width, structure=structure, depth=10)
        step, first = case.step.copy(), case.step.num_clbits
        step.measure_all()
        parities = [(first + qubit,) for qubit in range(width)]
        parities += [(first, first + 1), *(case.parities or ())]
        options = case.options | {"observables": [], "parities": parities}
        reservoir = Reservoir(step, [], parities=parities, initial=case.initial)
        if case.noise_model:
            reservoir = reservoir.with_noise(case.noise_model)
        inputs = case.inputs(rng, 3)
        sampled = simulate(reservoir, inputs, shots=shots, seed=seed)
        assert_allclose(sampled, reference_features(step, inputs, **options), atol=5 / shots**0.5)
    assert any(forced)


def test_trajectories_keep_the_records_correlated_in_time(forced):
    step, shots, count = ladder(3, measured=[0]), 16, 1500
    with step.if_test((step.clbits[0], 1)):
        step.ry(1.2, 1)
    batch = np.tile(INPUTS[:, None], (count, 1, 1))
    means = simulate(Reservoir(step), batch, shots=shots, seed=0).reshape(count, -1)
    unrolled = Reservoir(step).circuit(INPUTS)
    pairs = [(0, 1), (0, 2), (1, 2)]
    exact = reference_features(unrolled, np.zeros((1, 0)), parities=[(0,), (1,), (2,), *pairs])[0]
    covariances = [exact[3 + k] - exact[i] * exact[j] for k, (i, j) in enumerate(pairs)]
    assert max(np.abs(covariances)) > 0.2
    assert_allclose([shots * np.cov(means.T)[pair] for pair in pairs], covariances, atol=0.1)
    assert any(forced)


@pytest.mark.parametrize("start", ["mixed", "noisy circuit", "matrix"])
def test_each_shot_draws_its_own_initial_state(forced, start):
    step, initial, options = ladder(3, measured=[0, 2]), None, {}
    noise = NoiseModel()
    noise.add_all_qubit_quantum_error(depolarizing_error(0.6, 1), ["x", "rx"])
    if start == "noisy circuit":
        initial = QuantumCircuit(3)
        initial.x([0, 2])
    else:
        options["initial_state"] = random_density_matrix(8, seed=0) if start == "matrix" else start
    reservoir = Reservoir(step, initial=initial).with_noise(noise)
    exact = simulate(reservoir, INPUTS, **options)
    assert_allclose(simulate(reservoir, INPUTS, shots=20_000, seed=0, **options), exact, atol=0.035)
    assert any(forced)


@pytest.mark.parametrize("shots", [None, 50])
def test_a_stream_on_vectors_chunks_copies_and_saves(runs, shots, tmp_path):
    reservoir = Reservoir(ladder(7, measured=[0, 3] if shots else ()))
    inputs = np.linspace(-1, 1, 6)
    whole = simulate(reservoir, inputs, shots=shots, seed=3)
    stream = Stream(reservoir, shots=shots, seed=3)
    assert_array_equal(stream.run(inputs[:2]), whole[:2])
    save(stream, tmp_path / "stream")
    for twin in (stream.copy(), pickle.loads(pickle.dumps(stream)), load(tmp_path / "stream")):
        assert_allclose(twin.state, stream.state, atol=1e-14)
        assert_array_equal(twin.run(inputs[2:]), whole[2:])
    assert set(runs) == {bool(shots)}


@pytest.mark.parametrize("shots", [None, 50])
def test_a_saved_stream_keeps_its_form_when_the_planner_changes(monkeypatch, shots, tmp_path):
    with monkeypatch.context() as patch:
        patch.setattr(vectors, "_MIN_QUBITS", 99)
        stream = Stream(Reservoir(ladder(6, measured=[1] if shots else ())), shots=shots, seed=0)
        stream.run(INPUTS)
    save(stream, tmp_path / "stream")
    resumed = pickle.loads(pickle.dumps(load(tmp_path / "stream")))
    assert_allclose(resumed.run(INPUTS), stream.run(INPUTS), atol=1e-12)


def test_records_of_a_step_too_wide_for_a_density_matrix():
    step, shots = ladder(16, measured=[3, 9]), 100
    before = Statevector(ladder(16).assign_parameters([2.0]))
    expected = [2 * before.probabilities([qubit])[0] - 1 for qubit in (3, 9)]
    sampled = simulate(Reservoir(step), [2.0], shots=shots, seed=0)
    assert_allclose(sampled[0], expected, atol=4 / shots**0.5)


@pytest.mark.parametrize("noise", ["none", "readout", "gates"])
def test_the_sampler_on_vectors_matches_the_reference(forced, noise):
    circuit, shots = QuantumCircuit(5, 3).compose(ladder(5)), 20_000
    circuit.append(UnitaryGate(random_unitary(8, seed=0)), [1, 3, 0])
    circuit.measure([4, 0, 2], range(3))
    model = None if noise == "none" else NoiseModel()
    if noise == "readout":
        model.add_all_qubit_readout_error(ReadoutError([[0.9, 0.1], [0.3, 0.7]]))
    if noise == "gates":
        model = random_noise_model(np.random.default_rng(0), 5, {"cry": [(0, 1), (1, 2)]})
    sampler = ReservoirSampler(noise_model=model, seed=0)
    bits = sampler.run([(circuit, INPUTS[:, None])], shots=shots).result()[0].data.c
    signs = 1.0 - 2 * bits.to_bool_array("little")
    parities = [(0,), (1,), (2,), (0, 1), (0, 1, 2)]
    for u, outcomes in zip(INPUTS, signs, strict=True):
        expected = reference_features(circuit, [u], parities=parities, noise_model=model)[0]
        sampled = [outcomes[:, parity].prod(axis=1).mean() for parity in parities]
        assert_allclose(sampled, expected, atol=5 / shots**0.5)
    assert set(forced) == {noise == "gates"}


def test_round_off_in_thousands_of_merged_gates_does_not_drop_them(runs):
    circuit = ladder(6).assign_parameters([0.3])
    circuit.barrier()
    circuit.x(5)
    expected = Statevector(circuit).probabilities([5])[1]
    for _ in range(4000):
        circuit.barrier()
        circuit.h(5)
    circuit.measure_all()
    bits = ReservoirSampler(seed=0).run([circuit], shots=4000).result()[0].data.meas
    assert bits.to_bool_array("little")[:, 5].mean() == pytest.approx(expected, abs=0.04)
    assert expected > 0.7
    assert runs == [False]


def test_a_wide_shallow_circuit_keeps_to_its_light_cone(runs):
    circuit = QuantumCircuit(40, 1)
    circuit.ry(1.0, range(40))
    circuit.cx(range(0, 39, 2), range(1, 40, 2))
    circuit.cx(range(1, 39, 2), range(2, 40, 2))
    circuit.append(UnitaryGate(np.eye(32)), range(20, 25))
    step = QuantumCircuit(40, 1)
    step.reset(range(40))
    features = simulate(Reservoir(step.compose(circuit)), np.zeros((2, 0)))
    assert_allclose(features[:, 2], np.cos(1.0) ** 3)
    circuit.measure(2, 0)
    bits = ReservoirSampler(seed=0).run([circuit], shots=4000).result()[0].data.c
    assert 1 - 2 * bits.array.mean() == pytest.approx(np.cos(1.0) ** 3, abs=0.08)
    assert not runs

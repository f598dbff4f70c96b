"""The planner finds each structure in a hand-written step."""

import threading

import numba
import numpy as np
import pytest
from numpy.testing import assert_allclose
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter
from qiskit.quantum_info import Kraus, Statevector, random_unitary
from qiskit_aer.noise import NoiseModel, amplitude_damping_error

from qiskit_reservoir import Reservoir, Stream, simulate
from qiskit_reservoir.compiler.program import compile_program
from qiskit_reservoir.compiler.readouts import exact_readout
from qiskit_reservoir.engine import polynomial
from qiskit_reservoir.engine.dynamics import Dynamics
from qiskit_reservoir.engine.kernels import fields, tiled
from qiskit_reservoir.engine.kernels.compact import CompactKernel
from qiskit_reservoir.engine.kernels.tiled import TiledKernel
from qiskit_reservoir.reservoir import specification_of
from test.aer import aer_state
from test.reference import reference_features

U = Parameter("u")
FULL_DAMPING = Kraus([np.diag([1, 0]), np.array([[0, 1], [0, 0]])])


def dynamics_of(reservoir):
    specification = specification_of(reservoir)
    (operations,) = exact_readout(compile_program(specification), specification.features).operations
    return Dynamics(operations, reservoir.num_qubits)


def kinds(kernel):
    return kernel.arrays[0][:, fields.KIND].tolist()


def driven(width, *, before=(), after=(), nodes=1):
    step = QuantumCircuit(width, 1)
    for action in before:
        action(step)
    step.ry(U, 0)
    for node in range(nodes):
        step.unitary(random_unitary(2**width, seed=node), range(width))
        step.barrier(label="probe")
    for action in after:
        action(step)
    return step


def reset(step):
    step.reset(0)


@pytest.mark.parametrize(
    ("options", "carried_bits"),
    [
        ({}, 6),
        ({"before": [reset]}, 4),
        ({"before": [lambda step: step.append(FULL_DAMPING, [0])]}, 4),
        ({"after": [reset]}, 4),
        ({"after": [reset, lambda step: step.h(0)]}, 4),
        ({"after": [lambda step: step.measure(0, 0)]}, 5),
        ({"before": [lambda step: step.measure(0, 0)]}, 5),
    ],
)
def test_only_what_survives_the_steps_edge_is_carried(options, carried_bits):
    dynamics = dynamics_of(Reservoir(driven(3, **options)))
    assert len(dynamics.carried) == carried_bits
    assert carried_bits > 4 or isinstance(dynamics.steady, CompactKernel)


@pytest.mark.parametrize("options", [{"before": [reset]}, {"after": [reset]}])
def test_virtual_nodes_take_one_kraus_product(options):
    reservoir = Reservoir(driven(6, nodes=4, **options))
    found = kinds(dynamics_of(reservoir).steady)
    assert (found.count(fields.DENSE), found.count(fields.TAP)) == (1, 1)
    inputs = np.random.default_rng(0).uniform(-1, 1, (17, 1))
    expected = reference_features(reservoir.step, inputs)
    assert_allclose(simulate(reservoir, inputs), expected, rtol=0, atol=1e-10)


def test_ancillas_are_never_all_alive_together():
    step = QuantumCircuit(41, 40)
    step.ry(U, 0)
    step.reset(range(1, 41))
    step.cry(0.3, 0, range(1, 41))
    step.measure(range(1, 41), range(40))
    excited = np.sin(0.8 / 2) ** 2
    expected = np.full((1, 40), 1 - excited * (1 - np.cos(0.3)))
    assert_allclose(simulate(Reservoir(step), [0.8]), expected)


@pytest.mark.parametrize("width", [9, 10], ids=["own product", "BLAS"])
def test_a_wide_kraus_product_matches_the_reference(width):
    step = driven(width, before=[reset])
    inputs = np.array([[0.3], [-0.9]])
    assert_allclose(simulate(Reservoir(step), inputs), reference_features(step, inputs), atol=1e-10)


def test_full_size_tiles_match_aer():
    step = QuantumCircuit(9)
    for qubit in range(9):
        step.rx(U * (1 + qubit / 7), qubit)
    for pair in [(0, 8), (3, 1), (2, 7), (4, 5), (6, 0), (8, 3), (1, 2), (7, 4), (5, 6)]:
        step.cx(*pair)
    noise = NoiseModel()
    noise.add_all_qubit_quantum_error(amplitude_damping_error(0.1), "rx")
    reservoir = Reservoir(step).with_noise(noise)
    assert isinstance(dynamics_of(reservoir).steady, TiledKernel)
    stream, inputs = Stream(reservoir), [[0.4], [-0.7], [0.9]]
    stream.run(inputs)
    assert_allclose(stream.state.data, aer_state(step, inputs, noise_model=noise).data, atol=1e-10)


def test_tiles_keep_to_numbas_thread_limit(monkeypatch):
    step = QuantumCircuit(9)
    step.rx(U, range(9))
    step.cx(range(8), range(1, 9))
    workers, run_tiles, before = set(), tiled.run_tiles, numba.get_num_threads()

    def recorded(*arguments):
        workers.add(threading.get_ident())
        run_tiles(*arguments)

    monkeypatch.setattr(tiled, "run_tiles", recorded)
    numba.set_num_threads(1)
    try:
        simulate(Reservoir(step), [0.3, 0.4], initial_state="mixed")
    finally:
        numba.set_num_threads(before)
    assert workers == {threading.get_ident()}


@pytest.mark.parametrize(("width", "spacing"), [(9, 3), (11, 2)])
def test_shallow_gates_around_many_reset_qubits_stay_local(width, spacing):
    step = QuantumCircuit(width)
    step.reset(range(0, width, spacing))
    for layer in range(2):
        for qubit in range(width):
            step.ry((1 + layer + qubit / 7) * U, qubit)
        step.cz(range(0, width - 1, 2), range(1, width, 2))
        step.cz(range(1, width - 1, 2), range(2, width, 2))
    assert fields.DENSE not in kinds(dynamics_of(Reservoir(step)).steady)


def test_many_angles_before_a_wide_gate_do_not_multiply_its_size():
    step, inputs = QuantumCircuit(8), np.array([0.4, -0.7])
    step.reset(range(7))
    for qubit in range(7):
        step.ry((1 + qubit / 7) * U, qubit)
        step.rz((2 + qubit / 7) * U, qubit)
    step.unitary(random_unitary(256, seed=0), range(8))
    stream = Stream(Reservoir(step))
    assert stream._runner.parts[0].kernel.arrays[2].nbytes < 2**23
    stream.run(inputs)
    assert_allclose(stream.state.data, aer_state(step, inputs[:, None]).data, atol=1e-10)


@pytest.mark.parametrize("wide_gate", [False, True])
def test_an_angle_for_each_reset_qubit_is_never_squared_into_a_matrix(monkeypatch, wide_gate):
    step, sizes, multiply = QuantumCircuit(5, 5), [0], polynomial._multiply_varying
    step.reset(range(5))
    for qubit in range(5):
        step.ry((1 + qubit / 7) * U, qubit)
        step.rx((2 + qubit / 7) * U, qubit)
    step.cx(range(4), range(1, 5))
    if wide_gate:
        step.unitary(random_unitary(32, seed=0), range(5))
    step.measure(range(5), range(5))

    def counted(left, right):
        assert len(left) * len(right) < 2**12
        sizes.append(len(left))
        return multiply(left, right)

    monkeypatch.setattr(polynomial, "_multiply_varying", counted)
    features = simulate(Reservoir(step), np.full(16, 0.4))
    state = Statevector(step.remove_final_measurements(inplace=False).assign_parameters([0.4]))
    assert_allclose(
        features[-1], [2 * state.probabilities([q])[0] - 1 for q in range(5)], atol=1e-12
    )
    assert max(sizes) > 1

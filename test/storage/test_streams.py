import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter
from qiskit.quantum_info import random_density_matrix, random_statevector

from qiskit_reservoir import Reservoir, Stream, load, save
from qiskit_reservoir.engine import dynamics
from qiskit_reservoir.library import natural_reservoir
from qiskit_reservoir.simulation import system
from test.random_steps import STRUCTURES, random_step


@pytest.mark.parametrize("seed", range(16))
def test_a_stream_carries_on_exactly(reloaded, seed):
    case = random_step(seed, 2 + seed % 2, structure=STRUCTURES[seed // 2])
    inputs, done = case.inputs(np.random.default_rng(seed), 9), (5, 1, 0, 4)[seed % 4]
    stream = Stream(case.reservoir(), shots=(37, None, 300)[seed % 3], seed=seed)
    stream.run(inputs[:done])
    twin = reloaded(stream)
    assert twin.state == stream.state
    np.testing.assert_array_equal(twin.run(inputs[done:]), stream.run(inputs[done:]))
    assert twin.state == stream.state


@pytest.mark.parametrize(
    "initial_state",
    [
        "+0r1",
        "mixed",
        random_statevector(16, seed=1),
        random_density_matrix(16, seed=1),
        np.eye(16)[3].tolist(),
        natural_reservoir(2).circuit([0.3]),
    ],
    ids=lambda state: type(state).__name__,
)
def test_reset_returns_to_the_given_initial_state(reloaded, initial_state):
    stream = Stream(natural_reservoir(2), initial_state=initial_state)
    first = stream.run([0.1, 0.5])
    twin = reloaded(stream)
    np.testing.assert_array_equal(twin.run([0.2]), stream.run([0.2]))
    twin.reset()
    np.testing.assert_array_equal(twin.run([0.1, 0.5]), first)


def with_resets():
    """Qubit 0 is reset first, qubit 2 ends in a fixed state, and qubit 3 stands apart."""
    u, step = Parameter("u"), QuantumCircuit(4, 1)
    step.reset(0)
    step.ry(u, [0, 3])
    step.cry(1.1, 0, 1)
    step.rxx(0.9, 1, 2)
    step.rzz(0.7, 1, 2)
    step.measure(2, 0)
    step.reset(2)
    step.ry(0.8, 2)
    return Reservoir(step, ["IIZI", "ZIXI", "IIYZ"], parities=[(0,)])


def join_components(patch):
    compile_program = system.compile_program
    patch.setattr(system, "compile_program", lambda own, _: compile_program(own, ((0, 1, 2, 3),)))


def ignore_final_resets(patch):
    patch.setattr(dynamics, "_final_preparations", lambda *_: [])


@pytest.mark.parametrize("replan", [ignore_final_resets, join_components])
@pytest.mark.parametrize("when", ["saving", "loading"])
@pytest.mark.parametrize("shots", [None, 20_000])
def test_a_file_does_not_depend_on_the_planning(path, replan, when, shots):
    def carried(stream):
        return [part.dynamics.carried for part in stream._runner.parts]

    before, after = [1.0, -0.8, 0.9], [0.7, 0.2]
    exact = Stream(with_resets())
    exact.run(before)
    with pytest.MonkeyPatch.context() as patch:
        if when == "saving":
            replan(patch)
        stream = Stream(with_resets(), shots=shots, seed=1)
        stream.run(before)
        save(stream, path)
    with pytest.MonkeyPatch.context() as patch:
        if when == "loading":
            replan(patch)
        twin = load(path)
        assert carried(twin) != carried(stream)
        assert twin.state == exact.state
        tolerance = 1e-12 if shots is None else 4 / np.sqrt(shots)
        np.testing.assert_allclose(twin.run(after), exact.run(after), atol=tolerance)


def test_saving_leaves_the_stream_and_its_shots_alone(reloaded):
    stream = Stream(natural_reservoir(1, readout="ancilla"), shots=50, seed=3)
    stream.run([0.2, 0.9])
    untouched = stream.copy()
    reloaded(stream).run([0.5])
    np.testing.assert_array_equal(stream.run([0.5, 0.1]), untouched.run([0.5, 0.1]))

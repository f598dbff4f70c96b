"""State that is carried between chunks, and where it starts."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter
from qiskit.quantum_info import (
    DensityMatrix,
    Statevector,
    partial_trace,
    random_density_matrix,
    random_statevector,
)

from qiskit_reservoir import Reservoir, Stream, simulate
from qiskit_reservoir.engine.planning import lowering
from qiskit_reservoir.library import hamiltonian_reservoir, multiplex, sk_hamiltonian
from test.reference import STRUCTURES, random_step, reference_features, reference_state


def ghz_circuit():
    circuit = QuantumCircuit(3)
    circuit.ry(0.8, 0)
    circuit.cx([0, 1], [1, 2])
    return circuit


INITIAL_STATES = {
    "statevector": random_statevector(8, seed=1),
    "density matrix": random_density_matrix(8, seed=2),
    "vector": random_statevector(8, seed=3).data,
    "matrix": random_density_matrix(8, seed=4).data,
    "integer list": [0, 0, 1, 0, 0, 0, 0, 0],
    "label": "1r+",
    "mixed": "mixed",
    "circuit": ghz_circuit(),
}


@pytest.mark.parametrize("structure", STRUCTURES)
def test_chunks_join_into_the_whole_series(structure):
    rng = np.random.default_rng(STRUCTURES.index(structure))
    case = random_step(rng, 3, structure=structure, depth=8)
    reservoir, inputs = case.reservoir(), case.inputs(rng, 300)
    stream = Stream(reservoir)
    chunks = [stream.run(chunk) for chunk in np.split(inputs, [1, 1, 3, 290])]
    assert_allclose(np.concatenate(chunks), simulate(reservoir, inputs), atol=1e-10)


def test_state_is_the_full_density_matrix(step, reservoir):
    stream = Stream(reservoir)
    assert stream.state == DensityMatrix.from_label("000")
    stream.run([0.3, -0.6])
    assert_allclose(stream.state.data, reference_state(step, [0.3, -0.6]).data, atol=1e-12)


def test_changing_the_returned_state_leaves_the_stream_alone(step, reservoir):
    stream = Stream(reservoir)
    stream.run([0.3])
    stream.state.data[:] = 0
    assert_allclose(stream.run([0.4]), reference_features(step, [0.3, 0.4])[1:], atol=1e-12)


def test_reset_returns_to_the_given_initial_state(reservoir):
    stream = Stream(reservoir, initial_state="1+0")
    first = stream.run([0.3, -0.6])
    stream.reset()
    assert_allclose(stream.run([0.3, -0.6]), first, atol=1e-14)


@pytest.mark.parametrize(
    "duplicate", [Stream.copy, lambda stream: pickle.loads(pickle.dumps(stream))]
)
def test_a_duplicate_goes_its_own_way(step, reservoir, duplicate):
    stream = Stream(reservoir)
    stream.run([0.3])
    other = duplicate(stream)
    assert_allclose(other.run([0.9]), reference_features(step, [0.3, 0.9])[1:], atol=1e-12)
    assert_allclose(stream.run([-0.5]), reference_features(step, [0.3, -0.5])[1:], atol=1e-12)


@pytest.mark.parametrize("shots", [None, 50])
@pytest.mark.parametrize(
    "chunk",
    [[0.1, np.nan], [0.1, 1.2], [0.1, 1j], np.zeros((3, 2)), np.r_[np.zeros(200_000), 1.2]],
    ids=["NaN", "domain", "complex", "channels", "far along"],
)
def test_a_refused_chunk_leaves_the_stream_as_it_was(reservoir, chunk, shots):
    stream, untouched = (Stream(reservoir, shots=shots, seed=1) for _ in range(2))
    assert_array_equal(stream.run([0.3]), untouched.run([0.3]))
    with pytest.raises((ValueError, TypeError)):
        stream.run(chunk)
    assert_array_equal(stream.state.data, untouched.state.data)
    assert_array_equal(stream.run([0.5, 0.6]), untouched.run([0.5, 0.6]))


@pytest.mark.parametrize("form", INITIAL_STATES)
def test_initial_state_replaces_the_initial_circuit(step, form):
    initial = QuantumCircuit(3)
    initial.x(1)
    state, inputs = INITIAL_STATES[form], [0.3, -0.6]
    features = simulate(Reservoir(step, initial=initial), inputs, initial_state=state)
    assert_allclose(features, reference_features(step, inputs, initial_state=state), atol=1e-12)


@pytest.mark.parametrize("structure", STRUCTURES)
def test_an_entangled_initial_state_suits_every_structure(structure):
    rng = np.random.default_rng([1, STRUCTURES.index(structure)])
    case = random_step(rng, 4, structure=structure, depth=8)
    inputs, state = case.inputs(rng, 2), random_density_matrix(16, seed=rng)
    options = case.options | {"initial_state": state}
    stream = Stream(case.reservoir(), initial_state=state)
    assert_allclose(stream.state.data, state.data, atol=1e-12)
    assert_allclose(
        stream.run(inputs), reference_features(case.step, inputs, **options), atol=1e-10
    )
    assert_allclose(
        stream.state.data, reference_state(case.step, inputs, **options).data, atol=1e-10
    )


@pytest.mark.parametrize("state", ["mixed", "1" * 60])
def test_a_product_initial_state_needs_no_joint_matrix(state):
    step = QuantumCircuit(1)
    step.rx(Parameter("u"), 0)
    features = simulate(multiplex([Reservoir(step)] * 60), [0.4], initial_state=state)
    assert_allclose(features, 0 if state == "mixed" else -np.cos(0.4), atol=1e-12)


@pytest.mark.parametrize(
    "state",
    [
        "01",
        "01q",
        Statevector.from_label("0"),
        np.ones(8),
        np.eye(8),
        np.full(8, np.nan),
        np.diag([2, -1, 0, 0, 0, 0, 0, 0]),
    ],
    ids=["short label", "bad letter", "narrow", "norm", "trace", "NaN", "negative"],
)
def test_what_is_not_a_state_is_refused(reservoir, state):
    with pytest.raises(ValueError, match="initial_state"):
        simulate(reservoir, [0.1], initial_state=state)


@pytest.mark.parametrize("structure", STRUCTURES)
@pytest.mark.parametrize("width", [2, 4])
def test_short_chunks_match_the_reference(structure, width):
    rng = np.random.default_rng([width, *structure.encode()])
    case = random_step(rng, width, structure=structure, depth=10)
    inputs, stream = case.inputs(rng, 5), Stream(case.reservoir())
    chunks = inputs[:1], inputs[1:2].tolist(), np.asfortranarray(inputs[2:4]), tuple(inputs[4:])
    features = np.concatenate([stream.run(chunk) for chunk in chunks])
    assert_allclose(features, reference_features(case.step, inputs, **case.options), atol=1e-10)
    assert_allclose(stream.state, reference_state(case.step, inputs, **case.options), atol=1e-10)
    more = case.inputs(rng, 20)
    expected = simulate(stream.reservoir, np.vstack([inputs, more]))[5:]
    assert_allclose(pickle.loads(pickle.dumps(stream)).run(more), expected, atol=1e-12)


@pytest.mark.parametrize(
    ("chunk", "message"),
    [([0.1, 1.5], "row 1, channel 0 is 1.5"), ([np.nan], "NaN"), ([[0.1, 0.2]], "shape")],
)
def test_a_bad_short_chunk_is_named_and_changes_nothing(chunk, message):
    stream = Stream(hamiltonian_reservoir(sk_hamiltonian(3, seed=0)))
    stream.run([0.3])
    stream.run([0.4])
    twin = stream.copy()
    assert isinstance(stream._held, np.ndarray)
    with pytest.raises(ValueError, match=message):
        stream.run(chunk)
    assert_allclose(stream.run([0.2]), twin.run([0.2]), rtol=0, atol=0)


def test_component_states_are_the_reduced_states_of_the_independent_groups():
    step = QuantumCircuit(3)
    step.reset(0)
    step.ry(Parameter("u"), [0, 1])
    step.cry(0.9, 0, 2)
    stream = Stream(Reservoir(step))
    stream.run([0.4, 1.1])
    whole, states = reference_state(step, [0.4, 1.1]), stream.component_states
    assert set(states) == {(0, 2), (1,)}
    assert_allclose(states[0, 2].data, partial_trace(whole, [1]).data, atol=1e-12)
    assert_allclose(states[1,].data, partial_trace(whole, [0, 2]).data, atol=1e-12)


def test_a_pickled_stream_survives_another_plan(monkeypatch):
    reservoir = hamiltonian_reservoir(sk_hamiltonian(5, seed=0), virtual_nodes=2)
    stream = Stream(reservoir)
    stream.run([0.3, -0.5])
    pickled = pickle.dumps(stream)
    monkeypatch.setattr(lowering, "has_memory", lambda _: False)
    twin = pickle.loads(pickled)
    assert twin._runner.parts[0].kernel.layout != stream._runner.parts[0].kernel.layout
    assert_allclose(twin.run([0.1, 0.8]), stream.run([0.1, 0.8]), atol=1e-12)

import numpy as np
import pytest
from numpy.testing import assert_allclose
from qiskit import QuantumCircuit, transpile
from qiskit.circuit import Gate, Instruction, Parameter
from qiskit.circuit.library import PauliEvolutionGate
from qiskit.quantum_info import PTM, Operator, SparsePauliOp, random_clifford
from qiskit.transpiler import CouplingMap
from qiskit_aer.noise import NoiseModel, amplitude_damping_error, pauli_error
from qiskit_ibm_runtime.fake_provider import FakeManilaV2, FakeTorontoV2

from qiskit_reservoir import Reservoir
from qiskit_reservoir.analysis import extract_ptm, step_ptm
from test.random_steps import QUANTUM_KINDS
from test.reference import random_step


def lopsided():
    """No reordering of these qubits leaves the channel as it is."""
    circuit = QuantumCircuit(3)
    circuit.reset(0)
    circuit.ry(0.4, 0)
    circuit.cx(0, 1)
    circuit.crx(0.9, 1, 2)
    circuit.cx(2, 0)
    return circuit


def damping_after(key, qubit):
    model = NoiseModel()
    model.add_quantum_error(amplitude_damping_error(0.36), key, [qubit])
    return model


@pytest.mark.parametrize("seed", range(18))
def test_aer_and_the_engine_agree(seed):
    rng = np.random.default_rng(seed)
    case = random_step(
        rng, 1 + seed % 3, kinds=(*QUANTUM_KINDS, "measure", "probe"), noise=seed > 5
    )
    u = case.inputs(rng, 1)[0]
    from_aer = extract_ptm(case.step.assign_parameters(u), noise_model=case.noise_model)
    assert_allclose(from_aer.matrix, step_ptm(case.reservoir(), u).matrix, atol=1e-10)


def test_order_is_qiskits_and_idle_qubits_stay():
    circuit = QuantumCircuit(2)
    circuit.reset(1)
    ptm = extract_ptm(circuit)
    assert ptm.matrix.dtype == np.float64
    assert_allclose(ptm.matrix, PTM(circuit).data.real, atol=1e-12)
    assert np.flatnonzero(ptm.coherence_influx).tolist() == [11]  # ZI


def test_measurement_dephases_after_its_error():
    circuit = QuantumCircuit(1, 1)
    circuit.measure(0, 0)
    ptm = extract_ptm(circuit, noise_model=damping_after("measure", 0))
    assert_allclose(ptm.linear_part, np.diag([0, 0, 0.64]), atol=1e-12)
    assert_allclose(ptm.coherence_influx, [0, 0, 0.36], atol=1e-12)


def test_evolution_is_exact_inside_a_nested_gate():
    hamiltonian = SparsePauliOp(["XX", "ZI", "IY"], [0.4, 0.55, 0.3])
    inner, circuit = QuantumCircuit(2), QuantumCircuit(2)
    inner.append(PauliEvolutionGate(hamiltonian, 10), [0, 1])
    circuit.append(inner.to_gate(), [0, 1])
    energies, vectors = np.linalg.eigh(hamiltonian.to_matrix())
    unitary = Operator(vectors * np.exp(-10j * energies) @ vectors.conj().T)
    assert_allclose(extract_ptm(circuit).matrix, PTM(unitary).data.real, atol=1e-10)


def test_operations_that_are_no_instruction():
    circuit = QuantumCircuit(2)
    circuit.append(random_clifford(2, seed=0), [1, 0])
    assert_allclose(extract_ptm(circuit).matrix, PTM(Operator(circuit)).data.real, atol=1e-12)


@pytest.mark.parametrize("key", ["ry", "box"])
def test_noise_on_or_inside_a_nested_instruction_agrees_with_the_engine(key):
    inner, step = QuantumCircuit(1, name="box"), QuantumCircuit(2)
    inner.reset(0)
    inner.ry(2.0, 0)
    inner.sx(0)
    step.rx(Parameter("u"), 0)
    step.append(inner.to_instruction(), [1])
    model = damping_after(key, 1)
    expected = step_ptm(Reservoir(step).with_noise(model), 0.3)
    actual = extract_ptm(step.assign_parameters([0.3]), noise_model=model)
    assert_allclose(actual.matrix, expected.matrix, atol=1e-10)


def test_a_backend_model_agrees_with_the_engine():
    step = QuantumCircuit(2)
    step.sx(0)
    step.rz(Parameter("u"), 0)
    step.cx(0, 1)
    step.delay(20, 1, unit="us")
    model = NoiseModel.from_backend(FakeManilaV2())
    actual = extract_ptm(step.assign_parameters([0.3]), noise_model=model)
    assert_allclose(
        actual.matrix, step_ptm(Reservoir(step).with_noise(model), 0.3).matrix, atol=1e-10
    )


@pytest.mark.parametrize("layout", [[7, 6, 5], [5, 7, 6], [8, 5, 6]])
def test_placement_and_routing_are_undone(layout):
    wide = transpile(
        lopsided(),
        coupling_map=CouplingMap.from_line(30),
        basis_gates=["rz", "sx", "cx", "reset"],
        initial_layout=layout,
        optimization_level=0,
        seed_transpiler=0,
    )
    ptm = extract_ptm(wide)
    assert ptm.qubits == tuple(layout)
    assert_allclose(ptm.matrix, PTM(lopsided()).data.real, atol=1e-10)


def test_a_wide_circuit_gives_its_active_qubits_or_those_asked_for():
    wide = QuantumCircuit(133).compose(lopsided(), [100, 5, 40])
    assert extract_ptm(wide).qubits == (5, 40, 100)
    assert_allclose(
        extract_ptm(wide, qubits=[100, 5, 40]).matrix, PTM(lopsided()).data.real, atol=1e-10
    )


def test_qubits_left_out_start_in_zero_and_are_traced_out():
    circuit = QuantumCircuit(2)
    circuit.swap(0, 1)
    ptm = extract_ptm(circuit, qubits=[1])
    assert_allclose(ptm.linear_part, 0, atol=1e-12)
    assert_allclose(ptm.coherence_influx, [0, 0, 1], atol=1e-12)


def test_a_scheduled_circuit_relaxes_at_its_physical_qubits_rates():
    backend, circuit = FakeTorontoV2(), QuantumCircuit(2)
    circuit.delay(32_000, [0, 1])
    scheduled = transpile(
        circuit, backend, initial_layout=[8, 5], optimization_level=0, scheduling_method="alap"
    )
    ptm = extract_ptm(scheduled, noise_model=NoiseModel.from_backend(backend))
    decay = [np.exp(-32_000 * backend.dt / backend.qubit_properties(q).t1) for q in (8, 5)]
    assert_allclose(ptm.matrix.diagonal()[[3, 12]], decay, atol=1e-10)


@pytest.mark.parametrize("model", [NoiseModel(), damping_after("sx", 0), damping_after("ry", 1)])
def test_noise_that_touches_nothing_is_an_error(model):
    with pytest.raises(ValueError, match="noise"):
        extract_ptm(lopsided(), noise_model=model)


def test_what_cannot_be_extracted_is_refused():
    feedback, free, opaque, wide = (QuantumCircuit(n, 1) for n in (1, 1, 1, 7))
    feedback.measure(0, 0)
    with feedback.if_test((feedback.clbits[0], 1)):
        feedback.x(0)
    free.rx(Parameter("phi"), 0)
    opaque.append(Gate("mystery", 1, []), [0])
    wide.h(range(7))
    for circuit, cause in [(feedback, "step_ptm"), (free, "phi"), (opaque, "mystery"), (wide, "7")]:
        with pytest.raises(ValueError, match=cause):
            extract_ptm(circuit)
    with pytest.raises(ValueError, match="qubits"):
        extract_ptm(lopsided(), qubits=[0, 0])


@pytest.mark.parametrize("name", ["measure_2", "reset_2", "measure_reset"])
def test_a_devices_other_measurements_and_resets_agree_with_the_engine(name):
    circuit, clbits = QuantumCircuit(1, 1), [0] * name.startswith("measure")
    circuit.ry(0.7, 0)
    circuit.append(Instruction(name, 1, len(clbits), []), [0], clbits)
    flip = NoiseModel()
    flip.add_all_qubit_quantum_error(pauli_error([("X", 0.2), ("I", 0.8)]), name)
    expected = step_ptm(Reservoir(circuit).with_noise(flip), [])
    assert_allclose(extract_ptm(circuit, noise_model=flip).matrix, expected.matrix, atol=1e-12)

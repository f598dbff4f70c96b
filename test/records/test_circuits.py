"""Circuits come back whole, in files and in the experiments' JSON alike."""

import json

import numpy as np
import pytest
from qiskit import AncillaRegister, ClassicalRegister, QuantumCircuit, QuantumRegister
from qiskit.circuit import Clbit, Gate, Instruction, Parameter, ParameterVector, Qubit
from qiskit.circuit import library as lib
from qiskit.circuit.classical import expr
from qiskit.quantum_info import (
    SparseObservable,
    SparsePauliOp,
    random_clifford,
    random_hermitian,
    random_statevector,
    random_unitary,
)
from qiskit.synthesis import LieTrotter, MatrixExponential, QDrift, SuzukiTrotter
from qiskit_aer.noise import NoiseModel, amplitude_damping_error, depolarizing_error
from qiskit_experiments.framework import ExperimentDecoder, ExperimentEncoder
from qiskit_ibm_runtime.circuit import MeasureReset, MidCircuitMeasure, MidCircuitReset
from qiskit_ibm_runtime.fake_provider import FakeManilaV2

from qiskit_reservoir import Reservoir, load, save, simulate
from qiskit_reservoir.experiments.serialization import StoredReservoir
from qiskit_reservoir.library import chain_reservoir, multiplex, natural_reservoir
from test.random_steps import STRUCTURES, random_step

U = Parameter("u")
INPUTS = np.array([0.3, -0.7, 0.9])
PAULIS = SparsePauliOp(["XY", "ZI", "IX"], [0.3, -1.1, 0.7])


@pytest.fixture(params=["file", "experiment"])
def reloaded(request, tmp_path):
    def through_file(reservoir):
        save(reservoir, tmp_path / "r.qres")
        return load(tmp_path / "r.qres")

    def through_json(reservoir):
        text = json.dumps(StoredReservoir(reservoir), cls=ExperimentEncoder)
        return json.loads(text, cls=ExperimentDecoder).reservoir

    return through_file if request.param == "file" else through_json


def details(circuit):
    """What Qiskit's equality overlooks."""
    return [
        (type(op), op.name, getattr(op, "label", None), getattr(op, "unit", None))
        for op in (instruction.operation for instruction in circuit.data)
    ]


@pytest.mark.parametrize("seed", range(16))
def test_random_steps_come_back_equal(reloaded, seed):
    case = random_step(seed, 1 + seed % 3, structure=STRUCTURES[seed // 2])
    reservoir, inputs = case.reservoir(), case.inputs(np.random.default_rng(seed), 3)
    twin = reloaded(reservoir)
    assert twin == reservoir
    assert details(twin.step) == details(reservoir.step)
    np.testing.assert_array_equal(simulate(twin, inputs), simulate(reservoir, inputs))


def boxed(angle, name="box"):
    box = QuantumCircuit(2, name=name, global_phase=0.4)
    box.ry(angle, 0)
    box.cx(0, 1)
    return box.to_gate(label="a box")


class Defined(Gate):
    def __init__(self, angle):
        super().__init__("defined", 2, [angle])

    def _define(self):
        self.definition = boxed(self.params[0]).definition


class WithMatrix(Defined):
    def __array__(self, dtype=None, copy=None):
        return np.asarray(lib.CRYGate(self.params[0]).to_matrix(), dtype)

    def _define(self):
        self.definition = lib.CRYGate(self.params[0]).definition


class OnlyMatrix(Gate):
    def __init__(self):
        super().__init__("only_matrix", 1, [], label="mine")

    def __array__(self, dtype=None, copy=None):
        return np.asarray(random_unitary(2, seed=1).data, dtype)


EXACT = {
    "delay_ns": lambda: lib.get_standard_gate_name_mapping()["delay"].base_class(20_000, "ns"),
    "delay_s": lambda: lib.get_standard_gate_name_mapping()["delay"].base_class(1.5e-6, "s"),
    "hamiltonian": lambda: lib.HamiltonianGate(random_hermitian(4, seed=1), 2 * U, label="free"),
    "evolution": lambda: lib.PauliEvolutionGate(PAULIS, U.arccos()),
    "evolution_list": lambda: lib.PauliEvolutionGate([PAULIS, SparsePauliOp("ZZ")], 0.3),
    "evolution_projector": lambda: lib.PauliEvolutionGate(SparseObservable("+1"), U),
    "open_cx": lambda: lib.CXGate(label="open", ctrl_state=0),
    "open_cu": lambda: lib.CUGate(U, 0.2, 0.3, 0.4, ctrl_state=0),
    "open_ccx": lambda: lib.CCXGate(ctrl_state="01"),
    "open_mcx": lambda: lib.MCXGate(2, ctrl_state=2),
    "open_mcphase": lambda: lib.MCPhaseGate(U, 2, ctrl_state=1),
    "controlled_box": lambda: boxed(U).control(1, ctrl_state=0, annotated=False),
    "controlled_h": lambda: lib.HGate().control(2, label="cch", annotated=False),
    "annotated": lambda: lib.RYGate(U).control(2, ctrl_state=1, annotated=True),
    "annotated_power": lambda: lib.SXGate().power(0.3, annotated=True).inverse(annotated=True),
    "box_with_a_standard_name": lambda: boxed(U, "rx"),
    "clifford": lambda: random_clifford(2, seed=3),
    "kraus": lambda: amplitude_damping_error(0.2).to_quantumchannel().to_instruction(),
    "initialize_label": lambda: lib.Initialize("+r"),
    "initialize_number": lambda: lib.Initialize(2, 2),
    "preparation": lambda: lib.StatePreparation(random_statevector(4, seed=2)),
    "diagonal": lambda: lib.DiagonalGate([1, 1j, -1, 1j]),
    "permutation": lambda: lib.PermutationGate([2, 0, 1]),
    "pauli": lambda: lib.PauliGate("XY"),
    "qft": lambda: lib.QFTGate(3),
    "rv": lambda: lib.RVGate(0.1, 0.2, 0.3),
    "ucry": lambda: lib.UCRYGate([0.3, 1.2]),
    "measure_2": lambda: MidCircuitMeasure(label="mid"),
    "plain_measure_2": lambda: Instruction("measure_2", 1, 1, []),
    "reset_2": MidCircuitReset,
    "measure_reset": MeasureReset,
}
BY_EFFECT = {
    "defined": lambda: Defined(U),
    "with_matrix": lambda: WithMatrix(0.7),
    "with_matrix_and_input": lambda: WithMatrix(U),
    "only_matrix": OnlyMatrix,
    "controlled_custom": lambda: Defined(0.4).control(1, annotated=False),
    "controlled_unitary": lambda: lib.UnitaryGate(random_unitary(2, seed=1)).control(2),
    "aer_error": lambda: depolarizing_error(0.2, 2).to_instruction(),
    "aer_kraus_error": lambda: amplitude_damping_error(0.2).to_instruction(),
    "inverse_preparation": lambda: lib.StatePreparation(random_statevector(4, seed=2)).inverse(),
    "isometry": lambda: lib.Isometry(random_unitary(4, seed=1).data, 0, 0),
    "mcmt": lambda: lib.MCMTGate(lib.HGate(), 1, 2),
    "graph_state": lambda: lib.GraphStateGate(np.array([[0, 1], [1, 0]])),
}


def noisy_around(op):
    """Noise on common gates shows whether those that define ``op`` are exposed as before."""
    step = QuantumCircuit(3, op.num_clbits)
    step.ry(U, range(3))
    step.append(op, range(op.num_qubits), range(op.num_clbits))
    model = NoiseModel()
    model.add_all_qubit_quantum_error(amplitude_damping_error(0.1), ["ry", "x", "h", "u", "mine"])
    model.add_all_qubit_quantum_error(depolarizing_error(0.1, 2), ["cx", "cz", "defined", "a box"])
    return Reservoir(step, ["IIZ", "IXI", "ZYX"]).with_noise(model)


@pytest.mark.parametrize("name", EXACT)
def test_instructions_come_back_as_they_were(reloaded, name):
    reservoir = noisy_around(EXACT[name]())
    twin = reloaded(reservoir)
    # Qiskit finds two such gates unequal even when they are made alike.
    assert twin == reservoir or name in ("diagonal", "ucry")
    assert details(twin.step) == details(reservoir.step)
    np.testing.assert_array_equal(simulate(twin, INPUTS), simulate(reservoir, INPUTS))


@pytest.mark.parametrize("name", BY_EFFECT)
def test_other_classes_keep_their_effect_and_their_noise(reloaded, name):
    reservoir = noisy_around(BY_EFFECT[name]())
    twin = reloaded(reservoir)
    assert [d[1:] for d in details(twin.step)] == [d[1:] for d in details(reservoir.step)]
    np.testing.assert_allclose(simulate(twin, INPUTS), simulate(reservoir, INPUTS), atol=1e-12)
    np.testing.assert_array_equal(simulate(reloaded(twin), INPUTS), simulate(twin, INPUTS))
    ours, theirs = (r.assign_parameters({"u": 0.4}) for r in (reservoir, twin))
    nothing = np.empty((2, 0))
    np.testing.assert_allclose(simulate(theirs, nothing), simulate(ours, nothing), atol=1e-12)


@pytest.mark.parametrize(
    "synthesis",
    [
        LieTrotter(reps=3, preserve_order=False),
        SuzukiTrotter(order=4, cx_structure="fountain"),
        MatrixExponential(),
        QDrift(reps=2, seed=5),
    ],
    ids=lambda synthesis: type(synthesis).__name__,
)
def test_an_evolution_keeps_its_synthesis(reloaded, synthesis):
    reservoir = noisy_around(lib.PauliEvolutionGate(PAULIS, 0.8, synthesis=synthesis))
    twin = reloaded(reservoir)
    assert twin.step[-1].operation.definition == reservoir.step[-1].operation.definition


def test_registers_loose_bits_and_nested_conditions(reloaded):
    a, b, loose = ClassicalRegister(2, "a"), ClassicalRegister(1, "b"), Clbit()
    step = QuantumCircuit([Qubit()], QuantumRegister(1, "data"), AncillaRegister(1, "helper"))
    step.add_bits([loose])
    step.add_register(a, b, ClassicalRegister(name="alias", bits=[a[1], loose]))
    step.name, step.metadata = "näme", {"__type__": "text", 3: (1.5, None), "type": "array"}
    step.global_phase = U / 2
    step.ry(U, range(3))
    step.measure([0, 1, 2, 0], [*a, *b, loose])
    with step.if_test(expr.logic_or(expr.greater(a, 1), loose), label="outer") as otherwise:
        step.h(0)
        with step.if_test((step.cregs[2], 2)):
            step.rx(U**2, 1)
    with otherwise, step.if_test(expr.equal(expr.cast(b, expr.lift(a).type), a)):
        step.x(2)
    reservoir = Reservoir(step, ["IIX", "IYI", "ZII"])
    twin = reloaded(reservoir)
    assert twin == reservoir
    copy = twin.step
    assert (copy.name, copy.metadata, copy.num_ancillas) == (step.name, step.metadata, 1)
    assert details(copy) == details(step)
    assert set(copy[-1].operation.blocks[0].clbits) <= set(copy.clbits)
    np.testing.assert_array_equal(simulate(twin, INPUTS), simulate(reservoir, INPUTS))


def test_parameters_keep_their_identity_and_order(reloaded):
    vector, gain, other_gain = ParameterVector("x", 12), Parameter("g"), Parameter("g")
    step, initial = QuantumCircuit(1), QuantumCircuit(1)
    for k, element in enumerate(vector):
        step.ry(gain * element / (k + 1), 0)
        step.rz((1j * element).conjugate() * 1j, 0)
    initial.rx(other_gain, 0)
    reservoir = Reservoir(step, initial=initial, channels=vector[::-1])
    twin = reloaded(reservoir)
    assert twin.channels == tuple(vector[::-1])
    assert list(twin.step.parameters) == [gain, *vector]
    ours, theirs = (r.assign_parameters({gain: 0.3, other_gain: 1.2}) for r in (reservoir, twin))
    inputs = np.random.default_rng(0).uniform(-1, 1, (3, 12))
    np.testing.assert_allclose(simulate(theirs, inputs), simulate(ours, inputs), atol=1e-14)


def test_a_placed_reservoir_keeps_its_noise_and_its_logical_delay(reloaded):
    step = natural_reservoir(1, readout="mid_circuit").step
    step.delay(20, 0, unit="us")
    backend = FakeManilaV2()
    placed = Reservoir(step).on_backend(backend, [2, 1], noise_scale=2, crosstalk=4e4)
    twin = reloaded(placed)
    assert twin == placed
    assert (twin.backend_name, twin.physical_qubits) == (backend.name, (2, 1))
    for ours, theirs in [(placed, twin), (placed.on_backend(backend), twin.on_backend(backend))]:
        np.testing.assert_array_equal(simulate(theirs, INPUTS), simulate(ours, INPUTS))


def test_a_multiplexed_reservoir(reloaded):
    model = NoiseModel()
    model.add_all_qubit_quantum_error(depolarizing_error(0.1, 2), "cx")
    reservoir = multiplex([chain_reservoir(3), natural_reservoir(1).with_noise(model)])
    twin = reloaded(reservoir)
    assert twin == reservoir
    np.testing.assert_array_equal(simulate(twin, INPUTS), simulate(reservoir, INPUTS))


def test_a_subclass_of_quantum_circuit(reloaded):
    class Step(QuantumCircuit):
        pass

    step = Step(1)
    step.ry(U, 0)
    assert reloaded(Reservoir(step)) == Reservoir(step)


def test_a_gate_that_could_not_be_rebuilt_is_refused_on_saving(reloaded):
    gate = lib.HamiltonianGate(np.eye(2), U)
    gate.params[0] = np.array([[1, 1e-3], [0, 1]], dtype=complex)
    with pytest.raises(TypeError, match="could not be read back"):
        reloaded(noisy_around(gate))


def test_code_in_a_circuit_is_refused(reloaded):
    synthesis = LieTrotter(atomic_evolution=lambda circuit, pauli, time: None)
    with pytest.raises(TypeError, match="code is never stored"):
        reloaded(noisy_around(lib.PauliEvolutionGate(PAULIS, 0.8, synthesis=synthesis)))

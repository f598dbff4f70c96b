import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from qiskit import QuantumCircuit, transpile
from qiskit.circuit import Parameter
from qiskit.quantum_info import Kraus
from qiskit_aer import AerSimulator
from qiskit_ibm_runtime.fake_provider import FakeMelbourneV2, FakeSherbrooke

from qiskit_reservoir import Reservoir, simulate
from qiskit_reservoir.circuits.actions import KrausMap, walk
from qiskit_reservoir.circuits.flatten import flatten
from qiskit_reservoir.library import (
    chain_reservoir,
    hamiltonian_reservoir,
    multiplex,
    natural_reservoir,
    sk_hamiltonian,
)
from test.random_steps import ALL_KINDS
from test.reference import random_step

U = Parameter("u")
INPUTS = np.random.default_rng(0).uniform(-1, 1, 6)


def assert_runs_on(target, circuit, qubits):
    physical = dict(zip(circuit.qubits, qubits, strict=True))
    for instruction in circuit.data:
        on = tuple(physical[qubit] for qubit in instruction.qubits)
        if instruction.is_control_flow():
            for block in instruction.operation.blocks:
                assert_runs_on(target, block, on)
        elif instruction.name != "barrier":
            assert target.instruction_supported(instruction.name, on)
            assert len(on) == 1 or target[instruction.name][on].error < 0.5


def has_kraus(step):
    return any(isinstance(action, KrausMap) for action in walk(flatten(step, "step")))


@pytest.mark.filterwarnings("ignore:Duration is rounded")
@pytest.mark.parametrize("seed", range(24))
def test_a_perfect_device_runs_any_step_exactly(boston, seed):
    rng = np.random.default_rng([4, seed])
    kinds = [kind for kind in ALL_KINDS if kind != "kraus"]
    cases = (random_step(rng, 1 + seed % 4, noise=False, kinds=kinds, depth=8) for _ in range(99))
    case = next(case for case in cases if not has_kraus(case.step))
    reservoir, inputs = case.reservoir(), case.inputs(rng, 3)
    twin = reservoir.on_backend(boston, noise_scale=0)
    assert twin.feature_names == reservoir.feature_names
    assert_runs_on(boston.target, twin.circuit(inputs), twin.physical_qubits)
    assert_allclose(simulate(twin, inputs), simulate(reservoir, inputs), rtol=0, atol=1e-8)


@pytest.mark.parametrize("qubits", [None, [2, 0, 1]])
@pytest.mark.parametrize("make_backend", [FakeSherbrooke, lambda: None])
def test_a_hamiltonian_is_not_trotterised_and_its_qubits_return(toronto, make_backend, qubits):
    backend = make_backend() or toronto
    reservoir = hamiltonian_reservoir(sk_hamiltonian(3, disorder=1, seed=2), virtual_nodes=2)
    twin = reservoir.on_backend(backend, qubits, noise_scale=0)
    assert_runs_on(backend.target, twin.step, twin.physical_qubits)
    assert_allclose(simulate(twin, INPUTS), simulate(reservoir, INPUTS), rtol=0, atol=1e-8)


def test_the_step_is_not_optimised_even_at_an_input_of_zero(toronto):
    twin = natural_reservoir(1).on_backend(toronto)
    assert twin.circuit([0.0] * 10).count_ops()["cx"] == 20


def test_a_users_own_transpile_keeps_the_steps_apart(toronto):
    circuit = natural_reservoir(1).circuit(np.full(10, 0.3))
    assert transpile(circuit, toronto, seed_transpiler=0).count_ops()["cx"] == 20


def test_default_qubits_have_the_least_error(torino):
    twin = natural_reservoir(20).on_backend(torino)
    assert_runs_on(torino.target, twin.step, twin.physical_qubits)
    readout = [torino.target["measure"][(q,)].error for q in range(torino.num_qubits)]
    chosen = np.take(readout, twin.physical_qubits)
    assert chosen.mean() < np.median(readout) < 0.05
    assert chosen.max() < 0.05 < np.quantile(readout, 0.8)
    assert twin.components() == natural_reservoir(20).components()


def test_a_crowded_device_is_packed(boston):
    twin = natural_reservoir(64).on_backend(boston)
    assert len(set(twin.physical_qubits)) == 128
    assert twin.step.count_ops()["cz"] == 128
    with pytest.raises(ValueError, match="no room"):
        natural_reservoir(78).on_backend(boston)


def test_mid_circuit_instructions_are_used_where_they_exist(boston, torino):
    reservoir = natural_reservoir(1, readout="ancilla")
    assert {"measure_2", "reset_2"} <= set(reservoir.on_backend(boston).step.count_ops())
    for twin in (
        reservoir.on_backend(torino),
        reservoir.on_backend(boston, mid_circuit_instructions=False),
    ):
        assert {"measure", "reset"} <= set(twin.step.count_ops())


def test_placing_again_starts_from_the_logical_step(toronto, torino):
    phi, step = Parameter("phi"), QuantumCircuit(2)
    step.ry(U, 0)
    step.rxx(phi, 0, 1)
    reservoir = Reservoir(step, channels=[U])
    moved = reservoir.on_backend(toronto).assign_parameters({phi: 0.4}).on_backend(torino)
    direct = reservoir.assign_parameters({phi: 0.4}).on_backend(torino)
    assert (moved.backend_name, moved.physical_qubits) == ("fake_torino", direct.physical_qubits)
    assert moved == direct == pickle.loads(pickle.dumps(direct))


class TestRefusals:
    def test_missing_instructions(self, toronto):
        with pytest.raises(ValueError, match="fake_melbourne has no 'reset'"):
            chain_reservoir(3).on_backend(FakeMelbourneV2())
        step = QuantumCircuit(1, 1)
        step.ry(U, 0)
        step.measure(0, 0)
        with step.if_test((0, 1)):
            step.x(0)
        with pytest.raises(ValueError, match="fake_toronto has no 'if_else'"):
            Reservoir(step).on_backend(toronto)

    def test_a_dead_coupler(self, torino):
        dead = next(pair for pair, gate in torino.target["cz"].items() if gate.error == 1)
        with pytest.raises(ValueError, match="no working couplers"):
            natural_reservoir(1).on_backend(torino, dead)

    @pytest.mark.parametrize("qubits", [[0], [0, 0], [0, 27], [-1, 0], [0, 5], [0.0, 1.0], 3])
    def test_bad_qubits(self, toronto, qubits):
        with pytest.raises((ValueError, TypeError), match="qubits"):
            natural_reservoir(1).on_backend(toronto, qubits)

    def test_what_no_device_can_run(self, toronto):
        step = QuantumCircuit(1)
        step.ry(U, 0)
        step.append(Kraus([np.diag([1, 0]), np.diag([0, 1])]), [0])
        with pytest.raises(ValueError, match="Kraus"):
            Reservoir(step).on_backend(toronto)
        with pytest.raises(ValueError, match="dense unitary on 8 qubits"):
            hamiltonian_reservoir(sk_hamiltonian(8, seed=0)).on_backend(toronto)
        with pytest.raises(ValueError, match="27 qubits"):
            natural_reservoir(14).on_backend(toronto)

    def test_what_is_no_device(self):
        with pytest.raises(ValueError, match="no calibrated qubits"):
            natural_reservoir(1).on_backend(AerSimulator())
        with pytest.raises(TypeError, match="backend"):
            natural_reservoir(1).on_backend("ibm_torino")

    def test_multiplexing_placed_reservoirs(self, toronto):
        with pytest.raises(ValueError, match="multiplex them first"):
            multiplex([natural_reservoir(1).on_backend(toronto)] * 2)

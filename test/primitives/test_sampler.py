import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from qiskit import ClassicalRegister, QuantumCircuit, QuantumRegister
from qiskit.circuit import Parameter
from qiskit.primitives import BaseSamplerV2, StatevectorSampler
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel, depolarizing_error
from qiskit_ibm_runtime.fake_provider import FakeManilaV2

from qiskit_reservoir import Reservoir, simulate
from qiskit_reservoir.library import chain_reservoir, natural_reservoir
from qiskit_reservoir.primitives import ReservoirSampler
from test.benchmarks.devices import means, on_device
from test.reference import STRUCTURES, random_step, reference_features

SHOTS = 20_000
FIVE_SIGMA = 5 / np.sqrt(SHOTS)
INPUTS = np.random.default_rng(0).uniform(-1, 1, 12)


def signs(result):
    return 1 - 2.0 * result.join_data().to_bool_array(order="little")


def coin():
    circuit = QuantumCircuit(1, 1)
    circuit.h(0)
    circuit.measure(0, 0)
    return circuit


@pytest.mark.parametrize("shots", [4, SHOTS], ids=["shot by shot", "from the distribution"])
@pytest.mark.parametrize("structure", STRUCTURES)
def test_records_of_random_circuits_match_the_reference(structure, shots):
    rng = np.random.default_rng([5, STRUCTURES.index(structure)])
    case = random_step(rng, 3, structure=structure)
    circuit = case.step.copy()
    circuit.add_register(final := ClassicalRegister(3, "final"))
    circuit.measure(range(3), final)
    circuit.add_register(again := ClassicalRegister(1, "again"))
    circuit.h(0)
    circuit.measure(0, again)
    values = case.inputs(rng, 1)
    sampler = ReservoirSampler(noise_model=case.noise_model, seed=1)
    result = sampler.run(
        [(circuit, np.repeat(values, 4000 // shots or 1, axis=0))], shots=shots
    ).result()[0]
    outcomes = signs(result).reshape(-1, circuit.num_clbits)
    last = range(circuit.num_clbits - 4, circuit.num_clbits)
    parities = [(a,) for a in last] + [(a, b) for a in last for b in range(a)]
    expected = reference_features(circuit, values, parities=parities, noise_model=case.noise_model)
    sampled = [outcomes[:, parity].prod(axis=1).mean() for parity in parities]
    assert_allclose(sampled, expected[0], atol=5 / np.sqrt(len(outcomes)))


@pytest.mark.parametrize(
    "options", [{}, {"noise_scale": 4, "crosstalk": 5e4}, {"extra_noise": False}]
)
@pytest.mark.parametrize("readout", ["final", "mid_circuit", "ancilla"])
def test_it_agrees_with_the_twin(boston, readout, options):
    reservoir = (
        natural_reservoir(1, readout=readout)
        if readout != "final"
        else Reservoir(chain_reservoir(6).step)
    )
    twin = reservoir.on_backend(boston, **options)
    lengths = [len(INPUTS)] if readout != "final" else range(1, len(INPUTS) + 1)
    circuits = [on_device(twin, boston, INPUTS[:length]) for length in lengths]
    results = ReservoirSampler(boston, seed=2, **options).run(circuits, shots=SHOTS).result()
    assert_allclose(means(results, twin.num_features), simulate(twin, INPUTS), atol=FIVE_SIGMA)


def test_a_record_is_correlated_through_time():
    circuit = QuantumCircuit(1, 40)
    circuit.h(0)
    for clbit in range(40):
        circuit.rx(0.3, 0)
        circuit.measure(0, clbit)
        circuit.barrier()
    outcomes = signs(ReservoirSampler(seed=0).run([circuit], shots=SHOTS).result()[0])
    assert_allclose(
        outcomes[:, 0] @ outcomes / SHOTS, np.cos(0.3) ** np.arange(40), atol=FIVE_SIGMA
    )


def test_a_whole_chip(boston):
    twin = natural_reservoir(64, readout="mid_circuit").on_backend(boston)
    results = (
        ReservoirSampler(boston, seed=3)
        .run([on_device(twin, boston, INPUTS[:4])], shots=SHOTS)
        .result()
    )
    assert_allclose(means(results, 128), simulate(twin, INPUTS[:4]), atol=FIVE_SIGMA)


def test_results_have_the_shape_and_bit_order_of_qiskits_sampler():
    theta, first, second = Parameter("theta"), ClassicalRegister(9, "a"), ClassicalRegister(2, "b")
    circuit = QuantumCircuit(QuantumRegister(3), first, second, metadata={"step": 3})
    circuit.rx(theta, 0)
    circuit.x(2)
    circuit.measure([0, 1, 2], [first[8], second[0], first[1]])
    pubs = [(circuit, np.pi * np.array([[[0], [1], [1]], [[1], [0], [0]]]), 5), (circuit, [np.pi])]
    sampler = ReservoirSampler(default_shots=7)
    job = sampler.run(pubs)
    assert isinstance(sampler, BaseSamplerV2)
    assert job.done()
    theirs = StatevectorSampler(default_shots=7).run(pubs).result()
    for ours, expected in zip(pickle.loads(pickle.dumps(job)).result(), theirs, strict=True):
        assert ours.metadata == expected.metadata
        assert dict(ours.data.items()) == dict(expected.data.items())


def test_the_last_write_to_a_clbit_wins():
    circuit = QuantumCircuit(2, 1)
    circuit.x(0)
    circuit.measure(1, 0)
    circuit.measure(0, 0)
    assert ReservoirSampler().run([circuit], shots=9).result()[0].data.c.get_counts() == {"1": 9}


@pytest.mark.parametrize(("measured", "flipped"), [(0, 1), (1, 0)])
def test_a_condition_counts_even_if_its_body_does_not_hold_the_clbit(measured, flipped):
    circuit, body = QuantumCircuit(2, 2), QuantumCircuit(1)
    body.x(0)
    circuit.x(measured)
    circuit.measure(measured, 0)
    circuit.if_test((circuit.clbits[0], 1), body, [flipped], [])
    circuit.measure(flipped, 1)
    assert ReservoirSampler().run([circuit], shots=9).result()[0].data.c.get_counts() == {"11": 9}


def test_qubits_wait_at_a_barrier_for_one_that_only_delays():
    backend, circuit = FakeManilaV2(), QuantumCircuit(5, 1)
    circuit.x(0)
    circuit.barrier(0, 1)
    circuit.delay(80, 1, unit="us")
    circuit.barrier(0, 1)
    circuit.measure(0, 0)
    itself = circuit.copy()
    itself.data[2] = itself.data[2].replace(qubits=itself.qubits[:1])
    results = ReservoirSampler(backend, seed=1).run([circuit, itself], shots=SHOTS).result()
    waited, delayed = (signs(result).mean() for result in results)
    assert delayed > -0.5
    assert waited == pytest.approx(delayed, abs=FIVE_SIGMA)


@pytest.mark.parametrize("noisy", [False, True])
def test_a_simulator_as_backend_brings_its_own_noise(noisy):
    model, circuit = NoiseModel(), QuantumCircuit(1, 1)
    model.add_all_qubit_quantum_error(depolarizing_error(0.4, 1), "x")
    circuit.x(0)
    circuit.measure(0, 0)
    sampler = ReservoirSampler(AerSimulator(noise_model=model if noisy else None), seed=1)
    mean = signs(sampler.run([circuit], shots=SHOTS).result()[0]).mean()
    assert mean == pytest.approx(-0.6 if noisy else -1, abs=FIVE_SIGMA)


def test_a_seed_repeats_a_sequence_of_runs_but_no_shots_within_it():
    def shots(sampler):
        return [r.data.c.array for _ in range(2) for r in sampler.run([coin(), coin()]).result()]

    arrays = shots(ReservoirSampler(seed=5))
    assert_array_equal(arrays, shots(ReservoirSampler(seed=5)))
    assert len({array.tobytes() for array in arrays}) == 4


class TestRefusals:
    def test_circuits_that_the_device_would_refuse(self):
        sampler = ReservoirSampler(FakeManilaV2())
        with pytest.raises(ValueError, match=r"pubs\[0\] has 'h'"):
            sampler.run([coin()])
        circuit = QuantumCircuit(5, 1)
        circuit.cx(0, 4)
        with pytest.raises(ValueError, match=r"'cx' on qubits \(0, 4\)"):
            sampler.run([circuit])

    def test_a_noise_model_that_misses(self):
        model = NoiseModel()
        model.add_all_qubit_quantum_error(depolarizing_error(0.1, 2), "cx")
        with pytest.raises(ValueError, match="touches nothing"):
            ReservoirSampler(noise_model=model).run([coin()])

    def test_a_value_outside_the_domain(self):
        circuit = QuantumCircuit(1, 1)
        circuit.ry(Parameter("u").arccos(), 0)
        circuit.measure(0, 0)
        with pytest.raises(ValueError, match="row 1"):
            ReservoirSampler().run([(circuit, [[0.5], [1.5]])])

    def test_a_part_that_is_too_wide(self):
        circuit = QuantumCircuit(40)
        for _ in range(40):
            circuit.ry(0.3, range(40))
            circuit.cx(range(39), range(1, 40))
        circuit.measure_all()
        with pytest.raises(MemoryError, match="too large"):
            ReservoirSampler().run([circuit])

    @pytest.mark.parametrize("options", [{"default_shots": 0}, {"crosstalk": 1e4}])
    def test_bad_options(self, options):
        with pytest.raises(ValueError, match=next(iter(options))):
            ReservoirSampler(**options)

import json
import pickle

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter
from qiskit.quantum_info import PTM, Choi, random_quantum_channel, random_unitary
from qiskit.transpiler import InstructionProperties
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel, ReadoutError, pauli_error
from qiskit_aer.primitives import SamplerV2 as AerSampler
from qiskit_experiments.framework import (
    ExperimentData,
    ExperimentDecoder,
    ExperimentEncoder,
    ParallelExperiment,
)
from qiskit_experiments.library.tomography.fitters import linear_inversion as stock_inversion
from qiskit_ibm_runtime import SamplerV2
from qiskit_ibm_runtime.fake_provider import FakeArmonkV2, FakeLimaV2, FakeManilaV2

from qiskit_reservoir import Reservoir
from qiskit_reservoir.analysis import TransferMatrix, step_ptm
from qiskit_reservoir.experiments import StepTomography, StepTomographyAnalysis
from qiskit_reservoir.experiments.tomography_fit import (
    MEASUREMENTS,
    PREPARATIONS,
    fit_steps,
    linear_inversion,
)
from qiskit_reservoir.library import chain_reservoir, natural_reservoir
from qiskit_reservoir.primitives import ReservoirSampler

U = Parameter("u")
BLOCH = np.array([[0, 0, 1], [0, 0, -1], [1, 0, 0], [-1, 0, 0], [0, 1, 0], [0, -1, 0]])


def run(experiment, sampler, shots=1024):
    experiment.analysis.set_options(plot=False)
    return rows(experiment.run(sampler=sampler, shots=shots))


def rows(data):
    data.block_for_results()
    assert not data.errors()
    return data.analysis_results(dataframe=True).set_index("name")


def assert_matches(measured, matrix, precision=0.03):
    scores = (measured.matrix - matrix)[1:] / measured.errors[1:]
    assert abs(scores).max() < 4.5
    assert measured.errors.max() < precision


def damped_qubit(wait=90_000):
    step = QuantumCircuit(1)
    step.ry(U, 0)
    step.delay(wait, 0, unit="dt")
    return Reservoir(step)


def draw_counts(matrix, rng, shots=256):
    """Two qubits with a faulty initialisation, and an offset, lossy readout."""
    states = np.vstack([np.ones(6), 0.98 * BLOCH.T])
    effects = np.array([[[1, *(s * BLOCH[2 * m])] for s in (1, -1)] for m in range(3)]) / 2
    readout = np.diag([1, 0.9, 0.9, 0.9])
    readout[1:, 0] = 0.05
    states, effects = np.kron(states, states), np.kron(effects @ readout, effects @ readout)
    chances = np.array(
        [np.einsum("moi,ip->pmo", effects, o @ states) for o in (np.eye(16), matrix)]
    )
    return rng.multinomial(shots, chances.clip(0) / chances.clip(0).sum(axis=-1, keepdims=True))


def _matrices():
    shift = QuantumCircuit(2)
    shift.reset(0)
    shift.swap(0, 1)
    turn = PTM(random_unitary(4, seed=1)).data.real
    return {
        "depolarising": np.diag([1] + [0.4] * 15),
        "equal moduli": turn @ np.diag([1] + [0.5] * 15),
        "random": PTM(random_quantum_channel(4, rank=3, seed=2)).data.real,
        "unitary": turn,
        "erasing": np.diag([1.0] + [0] * 15),
        "nilpotent": turn @ PTM(shift).data.real @ turn.T,
    }


class TestFit:
    def test_inversion_is_the_frameworks(self):
        counts = np.random.default_rng(0).multinomial(50, [0.25] * 4, size=(36, 9))
        p, m = np.divmod(np.arange(324), 9)
        choi, _ = stock_inversion(
            counts.reshape(1, -1, 4),
            None,
            np.stack([m % 3, m // 3], axis=1),
            np.stack([p % 6, p // 6], axis=1),
            MEASUREMENTS,
            PREPARATIONS,
        )
        np.testing.assert_allclose(linear_inversion(counts / 50), PTM(Choi(choi)).data, atol=1e-12)

    @pytest.mark.parametrize("name", list(_matrices()))
    def test_intervals_cover_and_noise_is_never_good(self, name):
        matrix, rng = _matrices()[name], np.random.default_rng(3)
        fits = [fit_steps(draw_counts(matrix, rng), 1, (0, 0)) for _ in range(20)]
        radius = 0 if name == "nilpotent" else TransferMatrix(matrix, (0, 1)).spectral_radius
        influx = np.linalg.norm(matrix[1:, 0])
        for quantity, truth, is_resolved in (
            ("spectral_radius", radius, 0.1 < radius < 0.9),
            ("coherence_influx", influx, influx > 0.1),
        ):
            found = [getattr(fit, quantity) for fit in fits]
            slack = 0.03 * truth if quantity == "coherence_influx" else 1e-9  # the initialisation
            assert sum(e.low - slack <= truth <= e.high + slack for e in found) >= 18
            good = sum(e.quality == "good" for e in found)
            assert good >= 12 if is_resolved else good == 0

    def test_a_qubit_that_always_reads_zero_gives_a_reason_and_no_number(self):
        counts = draw_counts(np.eye(16), np.random.default_rng(0))
        counts[..., :2] += counts[..., 2:]
        counts[..., 2:] = 0
        fit = fit_steps(counts, 1, (0, 0))
        assert fit.transfer is None
        assert np.isnan(fit.spectral_radius.value)
        assert "readout" in fit.spectral_radius.problem

    def test_relaxation_in_the_preparation_does_not_pass_as_influx(self):
        shift, flip = np.eye(4), np.kron(np.eye(4), np.diag([1, 1, -1, -1]))
        shift[3, 0] = 0.005
        gauge = np.kron(np.eye(4), shift)
        seen = 0.9 * np.linalg.inv(gauge) @ flip @ gauge + 0.1 * np.diag([1] + [0] * 15)
        counts = draw_counts(seen, np.random.default_rng(0), shots=10**5)
        assert fit_steps(counts, 1, (0, 0)).coherence_influx.quality == "good"
        assert fit_steps(counts, 1, (0.005, 0)).coherence_influx.quality == "bad"


class TestOnSimulatedDevices:
    def test_a_reset_step_on_reversed_qubits_matches_its_twin(self, manila):
        placed = chain_reservoir(2, seed=1).on_backend(manila, [3, 2])
        found = run(StepTomography(placed, 0.3), ReservoirSampler(manila, seed=1))
        twin, measured = step_ptm(placed, 0.3), found.value["ptm"]
        assert isinstance(measured, TransferMatrix)
        assert_matches(measured, twin.matrix)
        for name, truth in (
            ("spectral_radius", twin.spectral_radius),
            ("coherence_influx", np.linalg.norm(twin.coherence_influx)),
        ):
            assert abs(found.value[name].n - truth) < 3 * found.value[name].s < 0.2
            assert found.quality[name] == "good"

    def test_a_unital_step_has_no_influx_or_forgetting_despite_bad_readout(self, manila):
        noise = NoiseModel()
        noise.add_all_qubit_readout_error(ReadoutError([[0.99, 0.01], [0.2, 0.8]]))
        noise.add_all_qubit_quantum_error(pauli_error([("X", 0.005), ("I", 0.995)]), "sx")
        step = QuantumCircuit(1)
        step.rz(U, 0)
        sampler = ReservoirSampler(manila, noise_model=noise, seed=2)
        found = run(StepTomography(Reservoir(step), 1, manila), sampler, shots=20_000)
        assert_matches(found.value["ptm"], step_ptm(Reservoir(step), 1).matrix)
        assert found.low["coherence_influx"] == 0 < found.high["coherence_influx"] < 0.015
        assert found.high["spectral_radius"] == 1 > found.low["spectral_radius"] > 0.96
        assert list(found.quality) == ["good", "bad", "bad"]

    def test_measurement_and_nested_feedback_on_aer(self):
        step = QuantumCircuit(1, 2)
        step.ry(U, 0)
        step.measure(0, 1)
        with step.if_test((step.clbits[1], 1)):
            step.h(0)
            step.measure(0, 0)
            with step.if_test((step.cregs[0], 3)):
                step.ry(0.7, 0)
        reservoir = Reservoir(step, "Z")
        experiment = StepTomography(reservoir, 0.6, AerSimulator(), num_steps=2)
        found = run(experiment, AerSampler(seed=5), shots=1000)
        twice = np.linalg.matrix_power(step_ptm(reservoir, 0.6).matrix, 2)
        assert_matches(found.value["ptm"], twice, precision=0.05)

    def test_runtimes_local_mode_is_the_default(self):
        backend = FakeArmonkV2()
        placed = damped_qubit(450_000).on_backend(backend, extra_noise=False)
        experiment = StepTomography(placed, 0.5, backend)
        experiment.analysis.set_options(plot=False)
        found = rows(experiment.run(shots=500))
        scores = found.value["ptm"].matrix - step_ptm(placed, 0.5).matrix
        assert (abs(scores) <= 6 * found.value["ptm"].errors).all()
        assert found.quality["coherence_influx"] == "good"

    def test_in_a_parallel_experiment(self, manila):
        twins = [damped_qubit().on_backend(manila, [qubit]) for qubit in (4, 0)]
        parts = [StepTomography(twin, 0.5, num_steps=3) for twin in twins]
        data = ParallelExperiment(parts).run(sampler=ReservoirSampler(manila, seed=3), shots=4000)
        for twin, measured in zip(twins, rows(data).value["ptm"], strict=True):
            assert_matches(measured, np.linalg.matrix_power(step_ptm(twin, 0.5).matrix, 3))


def test_no_input_lets_the_step_vanish_and_circuits_suit_the_target(boston):
    experiment = StepTomography(natural_reservoir(1), 0, boston, num_steps=2)
    circuits = experiment._transpiled_circuits()
    assert [c.count_ops().get("cz", 0) for c in circuits] == [0, 4] * 324
    for circuit in circuits[::37]:
        for instruction in (i for i in circuit.data if i.name != "barrier"):
            on = tuple(circuit.find_bit(qubit).index for qubit in instruction.qubits)
            assert boston.target.instruction_supported(instruction.name, on)
    with pytest.raises(ValueError, match="never transpiled"):
        experiment.set_transpile_options(optimization_level=3)
    experiment.set_run_options(shots=50_000)
    assert experiment.job_info()["Maximum number of circuits per job"] == 200


def test_json_reanalysis_and_missing_data(manila):
    experiment = StepTomography(damped_qubit(), 0.5, manila, [2], num_steps=2)
    data = experiment.run(sampler=ReservoirSampler(manila, seed=1))
    measured = rows(data).value["ptm"]
    assert data.figure_names

    def stored(value):
        return json.loads(json.dumps(value, cls=ExperimentEncoder), cls=ExperimentDecoder)

    copy = stored(experiment)
    copy.backend = manila
    assert copy.circuits() == experiment.circuits()
    for again in (stored(measured), pickle.loads(pickle.dumps(measured))):
        assert again == measured
        assert again.num_steps == 2
        np.testing.assert_array_equal(again.errors, measured.errors)

    def reanalysed(records):
        fresh = ExperimentData()
        fresh.add_data(records)
        return rows(StepTomographyAnalysis().run(fresh, plot=False))

    assert reanalysed(stored(data.data())[::-1]).value["ptm"] == measured
    partial = reanalysed(data.data()[:30])
    assert set(partial.quality) == {"bad"}
    assert set(partial.problem) == {"6 of the 36 circuits have no data"}


def test_a_refused_submission_names_the_jobs_that_went(manila):
    class RefusesTheSecond(ReservoirSampler):
        first = None

        def run(self, pubs, *, shots=None):
            if self.first:
                raise ConnectionError("refused")
            self.first = super().run(pubs, shots=shots)
            return self.first

    experiment, sampler = StepTomography(damped_qubit(), 0.5, manila), RefusesTheSecond(manila)
    experiment.set_experiment_options(max_circuits=20)
    with pytest.raises(ConnectionError) as caught:
        experiment.run(sampler=sampler)
    assert sampler.first.job_id() in caught.value.__notes__[0]


def test_jobs_keep_to_the_samplers_time(manila):
    experiment = StepTomography(damped_qubit(), 0.5, manila)
    cost = experiment.cost()
    assert (cost.circuits, cost.shots, cost.jobs) == (len(experiment.circuits()), 36 * 256, 1)
    hurried = experiment.cost(SamplerV2(manila, options={"max_execution_time": 10}), shots=10_000)
    assert 6 < hurried.qpu_seconds / hurried.jobs <= 8


def test_a_coupler_that_has_died_gets_no_shots():
    backend = FakeManilaV2()
    experiment = StepTomography(natural_reservoir(1).on_backend(backend, [0, 1]), 0, backend)
    backend.target.update_instruction_properties("cx", (0, 1), InstructionProperties(3e-7, 1))
    with pytest.raises(ValueError, match="broken"):
        experiment.cost()


def test_bad_arguments(manila):
    pair = natural_reservoir(1)
    for error, message, arguments, options in (
        (ValueError, "at most 3", (natural_reservoir(2), 0), {}),
        (ValueError, "u must have one value", (pair, [0, 1]), {}),
        (ValueError, "num_steps", (pair, 0), {"num_steps": 0}),
        (TypeError, "Reservoir", (pair.step, 0), {}),
        (
            ValueError,
            "physical_qubits is",
            (pair.on_backend(manila, [0, 1]), 0, manila, [1, 0]),
            {},
        ),
        (ValueError, "placed on", (pair.on_backend(manila), 0, FakeLimaV2()), {}),
    ):
        with pytest.raises(error, match=message):
            StepTomography(*arguments, **options)

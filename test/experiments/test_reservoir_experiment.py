import json
from functools import cache

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter
from qiskit.primitives import StatevectorSampler
from qiskit.providers import JobStatus
from qiskit.quantum_info import SparsePauliOp
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel, ReadoutError, amplitude_damping_error
from qiskit_aer.primitives import SamplerV2 as AerSampler
from qiskit_experiments.framework import (
    BatchExperiment,
    ExperimentData,
    ExperimentDecoder,
    ExperimentEncoder,
    ParallelExperiment,
)
from qiskit_ibm_runtime import RuntimeDecoder, RuntimeEncoder, SamplerV2
from qiskit_ibm_runtime.fake_provider import FakeLimaV2

from qiskit_reservoir import Reservoir, simulate
from qiskit_reservoir.experiments import ReservoirAnalysis, ReservoirExperiment
from qiskit_reservoir.experiments.reservoir_analysis import RESULTS
from qiskit_reservoir.library import (
    chain_reservoir,
    hamiltonian_reservoir,
    natural_reservoir,
    sk_hamiltonian,
)
from qiskit_reservoir.primitives import ReservoirSampler
from test.benchmarks import experiment_coverage as benchmark

SHORT = {"num_steps": 36, "washout": 6, "window": 8, "max_delay": 2, "echo_steps": 6}
U = Parameter("u")


def short(reservoir, *args, plot=False, **options):
    experiment = ReservoirExperiment(reservoir, *args)
    experiment.set_experiment_options(**{**SHORT, "influx_steps": 3, **options})
    experiment.analysis.set_options(plot=plot)
    return experiment


def table(data):
    data.block_for_results()
    assert not data.analysis_errors()
    return data.analysis_results(dataframe=True).set_index("name")


def numbers(data):
    return [repr((value.n, value.s)) for value in table(data).value]  # NaN equals NaN as text


def round_trip(value):
    return json.loads(json.dumps(value, cls=ExperimentEncoder), cls=ExperimentDecoder)


def damped(gamma, measures=False):
    """One qubit whose Z moves by the share ``gamma`` towards 1 in each step."""
    step = QuantumCircuit(1, int(measures))
    step.rz(U, 0)
    step.append(amplitude_damping_error(gamma).to_quantumchannel().to_instruction(), [0])
    if measures:
        step.measure(0, 0)
    return Reservoir(step)


def lopsided_readout():
    noise = NoiseModel()
    noise.add_all_qubit_readout_error(ReadoutError([[0.99, 0.01], [0.15, 0.85]]))
    return noise


def with_feedback():
    step = QuantumCircuit(2, 1)
    step.ry(U + 0.5, 0)
    step.cx(0, 1)
    step.measure(1, 0)
    with step.if_test((step.clbits[0], 1)):
        step.x(1)
    step.rx(0.4, 0)
    return Reservoir(step, ["IZ", "IY"], parities=[(0,)])


def with_everything():
    v = Parameter("v")
    step = QuantumCircuit(3, 1)
    step.reset(0)
    step.ry(U.arccos(), 0)
    step.rxx(0.9, 0, 1)
    step.barrier(label="probe")
    step.ry(v, 1)
    step.cry(0.8, 1, 2)
    step.measure(2, 0)
    observables = ["IIZ", SparsePauliOp(["IXI", "IZZ", "III"], [0.5, -1, 2])]
    return Reservoir(step, observables, parities=[(0,)], input_range=[(-1, 1), (0, 2)])


def assert_matches_twin(data, twin, tolerance=5):
    """The recorded features are the twin's, row by row, within shot noise."""
    assert list(table(data).index) == list(RESULTS)
    memory, echo = (data.artifacts(name).data for name in RESULTS[:2])
    shots = table(data).shots.iloc[0]
    exact = simulate(twin, memory["inputs"])[6:]
    assert (
        abs(memory["features"][6:] - exact) < tolerance * (memory["errors"][6:] + 1 / shots)
    ).all()
    first, second = (
        simulate(twin, echo["inputs"], initial_state=letter * twin.num_qubits) for letter in "01"
    )
    np.testing.assert_allclose(
        echo["first"] - echo["second"], first - second, atol=1.5 * tolerance / shots**0.5
    )


@pytest.mark.parametrize("measures", [False, True])
def test_damping_has_its_closed_form_despite_readout_error(measures):
    sampler = ReservoirSampler(noise_model=lopsided_readout(), seed=1)
    results = table(short(damped(0.2, measures), echo_steps=12).run(sampler=sampler, shots=8192))
    decay, influx = results.value["echo_state_decay"], results.value["coherence_influx"]
    assert abs(decay.n - 0.8) < 3 * decay.s < 0.03
    assert abs(influx.n - 0.84 * (1 - 0.8**3)) < 3 * influx.s < 0.04
    assert list(results.quality[:3]) == ["bad", "good", "good"]
    assert "zero" in results.comment["memory_capacity"]


@cache
def recorded(build):
    experiment = short(build(), window=None, num_steps=26)
    return experiment.run(sampler=ReservoirSampler(seed=2), shots=4096).block_for_results()


@pytest.mark.parametrize("build", [with_everything, with_feedback])
def test_features_are_the_twins(build):
    assert_matches_twin(recorded(build), build())


def test_influx_is_the_change_from_the_mixed_state():
    reservoir, data = with_everything(), recorded(with_everything)
    influx = data.artifacts("coherence_influx").data
    exact = simulate(reservoir, influx["inputs"], initial_state="mixed")[-1] - [0, 0, 2, 0, 2]
    assert (abs(influx["change"] - exact) < 4 * influx["change_error"]).all()
    assert abs(exact).max() > 20 * influx["change_error"].max()


def measured_twice():
    step = QuantumCircuit(2, 3)
    step.measure(0, 0)
    step.ry(U + 1, 0)
    step.cx(0, 1)
    step.measure([0, 1], [1, 2])
    return Reservoir(step, parities=[(0, 1), (1, 2), (2,)])


def wide_unitary():
    step = QuantumCircuit(5)
    step.ry(U, range(5))
    step.cx(range(4), range(1, 5))
    return Reservoir(step, ["ZZZZZ", "IIIIZ", "ZIZZZ", "ZIIII"])


@pytest.mark.parametrize(
    "build", [measured_twice, wide_unitary, lambda: natural_reservoir(2, readout="mid_circuit")]
)
def test_a_unital_step_has_no_influx(build):
    sampler = ReservoirSampler(noise_model=lopsided_readout(), seed=4)
    influx = table(short(build(), window=1).run(sampler=sampler, shots=2048)).loc[RESULTS[2]]
    assert influx.quality == "bad"
    assert influx.value.n < 3 * influx.value.s < 0.09


def test_a_reservoir_that_forgets_at_once_has_no_decay():
    step = QuantumCircuit(1)
    step.reset(0)
    step.ry(U + 1.5, 0)
    results = table(short(Reservoir(step), plot=True).run(sampler=ReservoirSampler(seed=5)))
    assert results.value["memory_capacity"].n == pytest.approx(1, abs=0.2)
    assert np.isnan(results.value["echo_state_decay"].n)
    assert list(results.quality) == ["good", "bad", "good", "bad", "good"]


def test_features_that_never_vary_give_a_full_table_and_figure():
    step = QuantumCircuit(1)
    step.rz(U, 0)
    data = short(Reservoir(step), plot=True).run(sampler=ReservoirSampler(seed=5))
    assert table(data).value["echo_state_decay"].n == pytest.approx(1, abs=1e-4)
    assert not any(table(data).comment.str.contains("Failed"))
    assert "<svg" in str(round_trip(data).figure(0).figure)


def test_a_run_that_is_not_washed_out_says_so():
    excited = QuantumCircuit(1)
    excited.x(0)
    experiment = short(Reservoir(damped(0.02).step, initial=excited), num_steps=66, window=None)
    results = table(experiment.run(sampler=ReservoirSampler(seed=6), shots=4096))
    assert results.quality["stationarity"] == "bad"
    assert "not forgotten" in results.comment["memory_capacity"]


def test_intervals_cover_the_twins_values(manila):
    brief = {"num_steps": 60, "washout": 10, "echo_steps": 8, "influx_steps": 3}
    covered = benchmark.coverage(benchmark.measured_pair(), manila, range(20), **brief)
    assert min(covered[name] for name in benchmark.RESULTS) >= 17
    assert benchmark.unital_influx(range(10))[0] == 0


@pytest.mark.parametrize("route", ["backend", "runtime", "aer", "engine"])
def test_every_route_to_a_device_agrees_with_its_twin(manila, route):
    reservoir = benchmark.measured_pair()
    # Aer's device model has none of the extra terms.
    twin = reservoir.on_backend(manila, [1, 2], extra_noise=False)
    experiment = short(reservoir, manila if route == "backend" else None, [1, 2], num_steps=21)
    samplers = {
        "backend": lambda: None,
        "runtime": lambda: SamplerV2(manila, options={"simulator": {"seed_simulator": 7}}),
        "aer": lambda: AerSampler.from_backend(manila, seed=7),
        "engine": lambda: ReservoirSampler(manila, extra_noise=False, seed=7),
    }
    seeded = {"seed_simulator": 7} if route == "backend" else {}
    data = experiment.run(sampler=samplers[route](), shots=128, **seeded)
    assert_matches_twin(data, twin)
    assert len(data.job_ids) == 1


def test_an_evolution_is_exact_on_aer():
    reservoir = hamiltonian_reservoir(sk_hamiltonian(2, seed=1))
    experiment = short(reservoir, window=None)
    assert_matches_twin(experiment.run(sampler=AerSampler(seed=8), shots=512), reservoir)


def test_a_simulator_is_a_backend():
    data = short(damped(0.2, measures=True), AerSimulator()).run()
    assert table(data).shots.iloc[0] == 1024
    assert table(data).value["echo_state_decay"].n == pytest.approx(0.8, abs=0.08)


def test_an_aer_noise_model_meets_the_steps_own_gates():
    noise = NoiseModel()
    noise.add_all_qubit_quantum_error(amplitude_damping_error(0.2), "ry")
    step = QuantumCircuit(1, 1)
    step.rx(0.3, 0)
    step.ry(U, 0)
    step.measure(0, 0)
    data = short(Reservoir(step)).run(
        sampler=AerSampler.from_backend(AerSimulator(noise_model=noise), seed=1)
    )
    assert_matches_twin(data, Reservoir(step).with_noise(noise))


def test_circuits_suit_the_target_and_runtimes_serialisation(boston):
    backend = boston
    experiment = short(with_feedback().on_backend(backend), backend, echo_states=["+0", "-1"])
    circuits = experiment._transpiled_circuits()
    for circuit in circuits:
        for instruction in circuit.data:
            on = tuple(circuit.find_bit(qubit).index for qubit in instruction.qubits)
            assert set(on) <= set(experiment.physical_qubits)
            if instruction.name not in ("barrier", "if_else"):
                assert backend.target.instruction_supported(instruction.name, on)
    assert "measure_2" in circuits[0].count_ops()
    sent = json.loads(json.dumps(circuits[:2], cls=RuntimeEncoder), cls=RuntimeDecoder)
    assert [circuit.metadata for circuit in sent] == [c.metadata for c in circuits[:2]]
    with pytest.raises(ValueError, match="measure_2"):
        experiment.run()
    own = short(with_feedback(), backend)
    assert "measure_2" not in own.circuits()[0].count_ops()


def test_defaults_fit_a_small_budget_and_jobs_the_limits(boston):
    experiment = ReservoirExperiment(chain_reservoir(3), boston)
    cost = experiment.cost()
    assert (cost.circuits, cost.jobs) == (len(experiment.circuits()), 1)
    assert cost.shots * 250e-6 < cost.qpu_seconds < 90
    assert experiment.cost(shots=100_000).jobs == 2
    experiment.set_experiment_options(max_circuits=50)
    assert experiment.job_info()["Total number of jobs"] == 4
    with pytest.raises(ValueError, match="executions"):
        experiment.run(shots=10_000_001)


class Unreliable(ReservoirSampler):
    """Keeps its jobs by id; one of them fails, or is refused."""

    def __init__(self, fails=None, refuses=None):
        super().__init__(seed=9)
        self.jobs, self._fails, self._refuses = {}, fails, refuses

    def run(self, pubs, *, shots=None):
        if len(self.jobs) == self._refuses:
            raise ConnectionError("refused")
        job = super().run(pubs, shots=shots)
        if len(self.jobs) == self._fails:
            job.status, job.result = lambda: JobStatus.ERROR, lambda: 1 / 0
        self.jobs[job.job_id()] = job
        return job


@pytest.mark.parametrize(("fails", "lost"), [(0, "memory"), (4, "mixed")])
def test_a_failed_job_costs_only_the_results_that_need_it(fails, lost):
    experiment = short(chain_reservoir(2), max_circuits=11, plot=True)
    data = experiment.run(sampler=Unreliable(fails))
    results = table(data)
    name = "memory_capacity" if lost == "memory" else "coherence_influx"
    assert f"{lost} run have no data" in results.comment[name]
    assert results.quality[name] == "bad"
    assert results.quality["echo_state_decay"] == "good"
    assert data.figure_names


def test_a_run_with_no_data_explains_itself():
    with pytest.warns(UserWarning, match="empty"):
        results = table(short(chain_reservoir(2)).run(sampler=Unreliable(0)))
    assert list(results.quality) == ["bad"] * 5
    assert all(results.comment.str.contains("jobs succeeded"))


def test_a_refused_job_names_those_already_sent():
    sampler = Unreliable(refuses=2)
    with pytest.raises(ConnectionError) as caught:
        short(chain_reservoir(2), max_circuits=10).run(sampler=sampler)
    assert all(job_id in caught.value.__notes__[0] for job_id in sampler.jobs)


def test_job_ids_alone_recover_the_results():
    sampler = Unreliable()
    data = short(chain_reservoir(2), max_circuits=20, seed=None).run(sampler=sampler)
    recovered = ExperimentData()
    recovered.add_jobs([sampler.jobs[job_id] for job_id in reversed(data.job_ids)])
    assert numbers(ReservoirAnalysis().run(recovered, plot=False)) == numbers(data)
    other = short(chain_reservoir(2), seed=1).run(sampler=sampler).block_for_results()
    recovered.add_data(other.data())
    assert "mixes 2" in table(ReservoirAnalysis().run(recovered)).comment.iloc[0]


def test_stored_data_is_reanalysed(manila):
    experiment = short(chain_reservoir(2), manila, plot=True)
    data = experiment.run(sampler=ReservoirSampler(manila, seed=10)).block_for_results()
    loaded = round_trip(data)
    assert numbers(loaded) == numbers(data) == numbers(ReservoirAnalysis().run(loaded, plot=False))
    assert loaded.experiment.reservoir == experiment.reservoir
    again = ReservoirAnalysis().run(loaded, max_delay=5, washout=8, plot=False)
    assert list(table(again).loc["memory_capacity", ["max_delay", "rows"]]) == [5, 28]
    too_early = table(ReservoirAnalysis().run(loaded, washout=2, plot=False))
    assert "not measured" in too_early.comment["memory_capacity"]


@pytest.mark.parametrize(
    "build",
    [
        lambda *_: with_everything(),
        lambda *_: damped(0.1).with_noise(lopsided_readout()),
        lambda *_: hamiltonian_reservoir(sk_hamiltonian(2, seed=1), virtual_nodes=2),
        lambda manila, _: chain_reservoir(3, channels=2).on_backend(manila, crosstalk=5e4),
        lambda _, boston: with_feedback().on_backend(boston),
    ],
)
def test_the_config_survives_json(build, manila, boston):
    reservoir = build(manila, boston)
    experiment = short(reservoir, num_steps=8, seed=np.random.default_rng(1))
    for loaded in (round_trip(experiment), round_trip(experiment.config()).experiment()):
        assert loaded.reservoir == reservoir
        assert loaded.config() == experiment.config()
        assert loaded.circuits()[0].metadata == experiment.circuits()[0].metadata
    inputs = np.full((4, reservoir.num_channels), 0.3)
    np.testing.assert_allclose(simulate(loaded.reservoir, inputs), simulate(reservoir, inputs))


@pytest.mark.parametrize("composite", [ParallelExperiment, BatchExperiment])
def test_composites(manila, composite):
    parts = [
        short(chain_reservoir(2), None, [0, 1], window=None),
        short(benchmark.measured_pair(), None, [4, 3]),
    ]
    experiment = composite(parts, manila, flatten_results=False)
    assert len(experiment.circuits()) == len(experiment._transpiled_circuits())
    data = experiment.run(sampler=ReservoirSampler(manila, seed=11), shots=2048).block_for_results()
    for child, part in zip(data.child_data(), parts, strict=True):
        assert_matches_twin(child, part.reservoir)
    assert [part.reservoir.physical_qubits for part in parts] == [(0, 1), (4, 3)]
    assert numbers(round_trip(data).child_data(1)) == numbers(data.child_data(1))


def test_a_batch_keeps_feedback_and_can_separate_its_jobs():
    parts = [short(with_feedback(), window=None, num_steps=21), short(damped(0.2), num_steps=21)]
    experiment = BatchExperiment(parts, flatten_results=False)
    experiment.set_experiment_options(separate_jobs=True)
    data = experiment.run(sampler=AerSampler(seed=12), shots=256).block_for_results()
    assert len(data.job_ids) == 2
    assert_matches_twin(data.child_data(0), with_feedback())


def test_contradictions_and_bad_arguments_are_refused(manila):
    placed = chain_reservoir(2).on_backend(manila, [1, 2])
    with pytest.raises(ValueError, match="physical_qubits"):
        ReservoirExperiment(placed, manila, [2, 1])
    with pytest.raises(ValueError, match="fake_lima"):
        ReservoirExperiment(placed).run(sampler=ReservoirSampler(FakeLimaV2()))
    with pytest.raises(ValueError, match="physical_qubits"):
        ReservoirExperiment(chain_reservoir(2), manila, [4, 5])
    with pytest.raises(TypeError, match="reservoir"):
        ReservoirExperiment(QuantumCircuit(1))
    with pytest.raises(ValueError, match="trajectory"):
        short(chain_reservoir(2)).run(sampler=StatevectorSampler())
    with pytest.raises(ValueError, match="washout"):
        short(placed, washout=36).circuits()
    with pytest.warns(UserWarning, match="memory_capacity"):
        data = short(chain_reservoir(2), num_steps=9).run(sampler=ReservoirSampler())
    assert "Too few rows" in table(data).comment["memory_capacity"]


@pytest.mark.parametrize(
    "option",
    [{"num_steps": 0}, {"window": 1.5}, {"seed": -1}, {"echo_states": ["00", "00"]}, {"steps": 3}],
)
def test_bad_options_are_named(option):
    with pytest.raises((TypeError, ValueError, AttributeError), match=next(iter(option))):
        ReservoirExperiment(chain_reservoir(2)).set_experiment_options(**option)

import json
from itertools import chain, combinations

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter
from qiskit.providers import JobStatus
from qiskit.transpiler import InstructionProperties
from qiskit_aer.noise import NoiseModel, ReadoutError
from qiskit_ibm_runtime import RuntimeDecoder, RuntimeEncoder, SamplerV2
from qiskit_ibm_runtime.fake_provider import FakeFez, FakeLimaV2, FakeManilaV2

from qiskit_reservoir import Reservoir
from qiskit_reservoir.analysis import step_ptm
from qiskit_reservoir.experiments import ChipSurvey
from qiskit_reservoir.experiments.survey_plan import pairs_to_measure, parallel_rounds
from qiskit_reservoir.library import chain_reservoir, natural_reservoir
from qiskit_reservoir.primitives import ReservoirSampler
from qiskit_reservoir.primitives.estimator import IncompleteRunError, JobLimits
from qiskit_reservoir.primitives.finished_job import FinishedJob


class FailedJob(FinishedJob):
    def result(self):
        raise RuntimeError("the job failed")

    def status(self):
        return JobStatus.ERROR


class Service(ReservoirSampler):
    """Takes PUBs through Runtime's serialisation, keeps its jobs, and fails on cue."""

    def __init__(self, backend, failing=(), refusing=()):
        super().__init__(backend, seed=1)
        self.failing, self.refusing, self.calls = failing, refusing, 0
        self.jobs, self.executions, self.circuits = {}, [], []

    def run(self, pubs, *, shots=None):
        self.calls += 1
        if self.calls in self.refusing:
            raise ConnectionError("refused")
        pubs = json.loads(json.dumps(pubs, cls=RuntimeEncoder), cls=RuntimeDecoder)
        self.executions.append(shots * sum(len(values) for _, values in pubs))
        self.circuits += [(circuit, len(values)) for circuit, values in pubs]
        job = FailedJob(None) if self.calls in self.failing else super().run(pubs, shots=shots)
        self.jobs[job.job_id()] = job
        return job


def assert_matches_twins(result, reservoir, backend, u, pairs):
    for pair in pairs:
        twin = step_ptm(reservoir.on_backend(backend, pair), u).matrix
        measured = result.ptm(pair)
        excess = (measured.matrix - np.linalg.matrix_power(twin, result.num_steps))[1:]
        scores = excess / measured.errors[1:]
        assert abs(scores).max() < 4.5
        assert 0.75 < scores.std() < 1.2


def test_the_default_survey_matches_the_twins_and_its_cost(manila):
    survey, service = ChipSurvey(manila), Service(manila)
    cost = survey.cost(service)
    assert not service.calls
    result = survey.run(service).result()
    table = result.to_dataframe()
    assert list(table.index) == [(0, 1), (1, 2), (2, 3), (3, 4)]
    assert_matches_twins(result, natural_reservoir(1), manila, 0, table.index)
    for name in ("spectral_radius", "coherence_influx"):
        assert (abs(table[name] - table[f"{name}_predicted"]) < 3 * table[f"{name}_error"]).all()
        assert set(table[f"{name}_quality"]) == {"good"}
    assert (cost.jobs, cost.shots) == (service.calls, sum(service.executions))
    tallies = [(circuit.count_ops(), rows) for circuit, rows in service.circuits]
    assert cost.two_qubit_gates == sum(ops.get("cx", 0) * rows for ops, rows in tallies)
    assert cost.two_qubit_gates == 4 * 324 * 2 * survey.num_steps
    assert cost.gates == sum(ops.get(g, 0) * n for ops, n in tallies for g in ("rz", "sx", "cx"))
    assert cost.qpu_seconds > cost.shots * manila.default_rep_delay
    assert "4 measured" in str(result)


def test_a_lopsided_step_keeps_each_pairs_order(manila):
    reservoir, pairs = chain_reservoir(2, seed=1), [(1, 0), (2, 3)]
    survey = ChipSurvey(manila, reservoir, u=0.3, pairs=pairs)
    result = survey.run(ReservoirSampler(manila, seed=2)).result()
    assert_matches_twins(result, reservoir, manila, 0.3, pairs)
    assert result.to_dataframe()["status"].to_dict() == {
        (1, 0): "measured",
        (1, 2): "not chosen",
        (2, 3): "measured",
        (3, 4): "not chosen",
    }


def test_feedback_with_a_devices_mid_circuit_instructions(boston):
    backend, step = boston, QuantumCircuit(2, 1)
    step.ry(Parameter("u"), 0)
    step.cry(1.0, 0, 1)
    step.measure(1, 0)
    step.reset(1)
    with step.if_test((step.clbits[0], 1)):
        step.rx(0.8, 0)
    reservoir, pairs = Reservoir(step), [(1, 0), (4, 5)]
    survey = ChipSurvey(backend, reservoir, u=0.7, num_steps=3, pairs=pairs)
    result = survey.run(Service(backend)).result()
    assert_matches_twins(result, reservoir, backend, 0.7, pairs)
    with pytest.raises(ValueError, match="measure_2"):
        survey.cost(SamplerV2(backend))


def test_runtimes_local_mode(manila):
    reservoir = chain_reservoir(2, seed=1)
    survey = ChipSurvey(manila, reservoir, u=1, num_steps=1, pairs=[(3, 2)])
    sampler = SamplerV2(manila)
    sampler.options.simulator.seed_simulator = 1
    measured = survey.run(sampler).result().ptm((3, 2))
    twin = step_ptm(reservoir.on_backend(manila, (3, 2), extra_noise=False), 1)
    assert (abs(measured.matrix - twin.matrix) <= 4.5 * measured.errors + 1e-12).all()


def test_asymmetric_readout_is_neither_influx_nor_forgetting(manila):
    noise = NoiseModel()
    noise.add_all_qubit_readout_error(ReadoutError([[0.99, 0.01], [0.15, 0.85]]))
    step = QuantumCircuit(2)
    step.rz(Parameter("u"), [0, 1])
    survey = ChipSurvey(manila, Reservoir(step), u=0.5, num_steps=1)
    table = survey.run(ReservoirSampler(manila, noise_model=noise, seed=1)).result().to_dataframe()
    assert {*table["coherence_influx_quality"], *table["spectral_radius_quality"]} == {"bad"}
    assert (table["coherence_influx"] < 3 * table["coherence_influx_error"]).all()
    assert table["coherence_influx"].max() < 0.1  # uncorrected, it would be 0.2
    assert (table["spectral_radius_high"] == 1).all()


def test_dead_parts_are_left_out_and_shown():
    backend = FakeManilaV2()
    for on in ((0, 1), (1, 0)):
        backend.target.update_instruction_properties("cx", on, InstructionProperties(3e-7, 1))
    backend.target.update_instruction_properties("measure", (4,), InstructionProperties(5e-6, 0.6))
    survey = ChipSurvey(backend)
    assert sorted(chain(*survey.rounds)) == [(1, 2), (2, 3)]
    result = survey.run(ReservoirSampler(backend, seed=1)).result()
    table = result.to_dataframe()
    assert list(table["status"]) == ["dead coupler", "measured", "measured", "dead qubit"]
    assert list(table["spectral_radius"].isna()) == [True, False, False, True]
    ax = result.plot(Figure().subplots(), quantity="coherence_influx")
    (coloured,) = (c for c in ax.collections if c.get_gid() == "values")
    np.testing.assert_array_equal(coloured.get_array(), table["coherence_influx"].dropna())
    assert {"Dead coupler", "Dead qubit"} <= {t.get_text() for t in ax.get_legend().get_texts()}


def test_rounds_are_few_and_share_no_qubit():
    target = FakeFez().target
    working = pairs_to_measure(target, None)
    assert {*working} == {on for on, p in target["cz"].items() if on[0] < on[1] and p.error < 0.5}
    for pairs, most in ((working, 3), (list(combinations(range(5), 2)), 5)):
        rounds = parallel_rounds(pairs)
        assert len(rounds) == most
        assert sorted(chain(*rounds)) == pairs
        assert all(len({*chain(*group)}) == 2 * len(group) for group in rounds)


class TestJobs:
    @pytest.fixture
    def survey(self, manila):
        limits = JobLimits(executions=324 * 256)
        return ChipSurvey(manila, num_steps=5, pairs=[(0, 1), (1, 2)], limits=limits)

    def test_a_failed_job_costs_only_its_own_shots(self, survey, manila):
        service = Service(manila, failing={3})
        job = survey.run(service)
        assert service.executions == [324 * 256] * 4
        with pytest.raises(IncompleteRunError, match="the job failed"):
            job.result()
        partial = job.result(partial=True).to_dataframe()
        assert sorted(partial["status"][:2]) == ["failed", "measured"]
        assert "324 of the 648 circuits have no data" in set(partial["problem"])
        table = job.retry().result().to_dataframe()
        assert service.executions == [324 * 256] * 5
        kept = partial["status"] == "measured"
        pd.testing.assert_frame_equal(table[kept], partial[kept])
        assert list(table["status"][:2]) == ["measured"] * 2

    def test_restoring_needs_only_the_jobs(self, survey, manila):
        service, ids = Service(manila), []
        table = survey.run(service, on_submit=ids.append).result().to_dataframe()
        restored = ChipSurvey.restore([service.jobs[i] for i in [*ids[::-1], ids[0]]])
        pd.testing.assert_frame_equal(restored.result().to_dataframe(), table)
        other = survey.run(service)
        with pytest.raises(ValueError, match="another run"):
            ChipSurvey.restore([service.jobs[ids[0]], *other.jobs])

    def test_a_refused_submission_is_completed_after_restoring(self, survey, manila):
        service = Service(manila, refusing={2})
        with pytest.raises(IncompleteRunError) as caught:
            survey.run(service)
        jobs = [service.jobs[i] for i in caught.value.job.job_ids]
        with pytest.raises(ValueError, match="another reservoir"):
            ChipSurvey.restore(jobs, chain_reservoir(2, seed=1)).retry(service)
        result = ChipSurvey.restore(jobs).retry(service).result()
        assert sum(service.executions) == survey.cost(service).shots
        assert_matches_twins(result, natural_reservoir(1), manila, 0, [(0, 1), (1, 2)])


def test_bad_arguments(manila):
    for error, message, options in (
        (ValueError, "two qubits", {"reservoir": natural_reservoir(2)}),
        (ValueError, "not coupled", {"pairs": [(0, 2)]}),
        (ValueError, "twice", {"pairs": [(0, 1), (1, 0)]}),
        (TypeError, "pairs", {"pairs": (0, 1)}),
        (ValueError, "no working pair", {"pairs": []}),
        (ValueError, "num_steps", {"num_steps": 10**6}),
        (ValueError, "u", {"u": np.nan}),
    ):
        with pytest.raises(error, match=message):
            ChipSurvey(manila, **options)
    survey = ChipSurvey(manila, pairs=np.array([[0, 1]]))
    with pytest.raises(TypeError, match="V2 sampler"):
        survey.run(manila)
    with pytest.raises(ValueError, match="shots"):
        survey.run(ReservoirSampler(manila), shots=0)
    with pytest.raises(ValueError, match="fake_lima"):
        survey.run(ReservoirSampler(FakeLimaV2()))
    with pytest.raises(TypeError, match=r"service\.job"):
        ChipSurvey.restore(["an id"])

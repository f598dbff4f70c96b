"""Splitting, failures and restoring: no shot is lost, and none is bought twice."""

import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.providers import JobStatus
from qiskit_ibm_runtime.fake_provider import FakeManilaV2

from qiskit_reservoir import simulate
from qiskit_reservoir.primitives import IncompleteRunError, JobLimits, ReservoirEstimator
from test.primitives.estimator_cases import (
    INPUTS,
    SUM,
    CuedSampler,
    assert_within_shot_noise,
    exchange,
)

SHOTS = 1000
LIMITS = JobLimits(executions=2 * SHOTS)
PUBS = [(exchange(["ZI"]), INPUTS)]
EXACT = simulate(*PUBS[0])


def three_jobs(cues=None, **options):
    sampler = CuedSampler(cues)
    return sampler, ReservoirEstimator(sampler, limits=LIMITS).run(PUBS, shots=SHOTS, **options)


@pytest.mark.parametrize(
    ("limits", "jobs"),
    [
        ({}, 1),
        ({"executions": 3 * 1001}, 3),
        ({"executions": 400}, 21),
        ({"circuits": 2}, 4),
        ({"payload_bytes": 1}, 7),
        ({"control_instructions": 300}, 3),
    ],
)
def test_splitting_buys_exactly_the_stated_cost(limits, jobs):
    sampler, reservoir = CuedSampler(), exchange(["ZI"], measure=True)
    estimator = ReservoirEstimator(sampler, window=2, limits=JobLimits(**limits))
    cost = estimator.cost([(reservoir, INPUTS)], shots=1001)
    assert sampler.calls == 0
    job = estimator.run([(reservoir, INPUTS)], shots=1001)
    assert len(job.job_ids) == cost.jobs == jobs
    assert sum(sampler.executions) == cost.shots == 7 * 1001
    assert max(sampler.executions) <= JobLimits(**limits).executions
    assert all(len({pub.shots for pub in pubs}) == 1 for pubs in sampler.accepted)
    sent = [pub for pubs in sampler.accepted for pub in pubs]
    assert cost.circuits == sum(pub.size for pub in sent)
    assert cost.gates == sum(p.size * p.circuit.size(lambda i: i.is_standard_gate()) for p in sent)
    data = job.result()[0].data
    exact = ReservoirEstimator(window=2).run([(reservoir, INPUTS)]).result()[0].data.evs
    assert_within_shot_noise(data, exact, 1001)
    np.testing.assert_allclose(data.stds, np.sqrt((1 - data.evs**2) / 1001))


def test_the_default_limit_is_ten_million_executions():
    estimator = ReservoirEstimator(CuedSampler(), window=1)
    jobs = [estimator.cost([(PUBS[0][0], np.zeros(n))], shots=8192).jobs for n in (1220, 1221)]
    assert jobs == [1, 2]


def test_a_circuit_that_no_job_can_hold_is_refused_first():
    sampler = CuedSampler()
    estimator = ReservoirEstimator(sampler, limits=JobLimits(control_instructions=100))
    with pytest.raises(ValueError, match="shorter window"):
        estimator.run(PUBS)
    assert sampler.calls == 0


@pytest.mark.parametrize("state", ["ERROR", "CANCELLED"])
def test_only_a_failed_job_is_run_again_and_only_on_request(state):
    sampler, job = three_jobs({1: state})
    with pytest.raises(IncompleteRunError, match=job.job_ids[1]):
        job.result()
    assert job.status() == JobStatus[state]
    kept = job.result(partial=True)[0].data.evs
    assert np.isnan(kept[:, 0]).tolist() == [False, False, True, True, False, False]
    assert (job.retry_cost().shots, sampler.calls) == (2 * SHOTS, 3)
    data = job.retry().retry().result()[0].data
    assert sampler.executions == [2 * SHOTS] * 4
    np.testing.assert_array_equal(data.evs[~np.isnan(kept)], kept[~np.isnan(kept)])
    assert_within_shot_noise(data, EXACT, SHOTS)
    assert [j.fetches for j in sampler.jobs] == [1, 0, 1, 1]
    assert job.done()


@pytest.mark.parametrize(
    ("cue", "raised"), [(OSError("quota"), IncompleteRunError), (KeyboardInterrupt(),) * 2]
)
def test_a_failed_submission_keeps_the_earlier_jobs(cue, raised):
    ids = []
    with pytest.raises(raised if isinstance(raised, type) else type(raised)) as caught:
        three_jobs({0: "QUEUED", 1: cue}, on_submit=ids.append)
    job = caught.value.job
    assert job.job_ids == ids
    assert caught.match(ids[0])
    fresh = CuedSampler()
    job.retry(fresh)
    assert (fresh.executions, len(ids)) == ([2 * SHOTS] * 2, 3)
    assert_within_shot_noise(job.result()[0].data, EXACT, SHOTS)


def test_a_failure_with_nothing_to_keep_is_the_samplers_own():
    with pytest.raises(OSError, match="quota"):
        three_jobs({0: OSError("quota")})


def test_a_failed_download_is_not_bought_again():
    sampler, job = three_jobs()
    sampler.jobs[1].is_reachable = False
    with pytest.raises(IncompleteRunError, match="has not failed"):
        job.result()
    job.retry()
    restored = ReservoirEstimator.restore(PUBS, sampler.jobs)
    with pytest.raises(IncompleteRunError, match="has not failed"):
        restored.retry(sampler)
    assert sampler.calls == 3
    sampler.jobs[1].is_reachable = True
    np.testing.assert_array_equal(job.result()[0].data.evs, restored.result()[0].data.evs)


def test_lost_shots_of_a_split_circuit_widen_its_error_until_retried():
    sampler = CuedSampler({0: "ERROR"})
    job = ReservoirEstimator(sampler, limits=LIMITS).run([(PUBS[0][0], [0.2])], shots=4 * SHOTS)
    half = job.result(partial=True)[0].data.stds
    assert half / job.retry().result()[0].data.stds == pytest.approx(2**0.5, rel=0.05)
    assert sum(sampler.executions) == 6 * SHOTS


def test_cancelling_keeps_finished_data():
    sampler, job = three_jobs({1: "RUNNING", 2: "QUEUED"})
    assert (job.running(), job.in_final_state()) == (True, False)
    job.cancel()
    assert [j.state for j in sampler.jobs] == ["DONE", "CANCELLED", "CANCELLED"]
    assert (job.cancelled(), job.in_final_state()) == (True, True)
    assert np.isfinite(job.result(partial=True)[0].data.evs).sum() == 2


def test_changing_the_inputs_later_does_not_change_a_retry():
    inputs = INPUTS.copy()
    job = ReservoirEstimator(CuedSampler({0: "ERROR"})).run([(PUBS[0][0], inputs)], shots=SHOTS)
    inputs[:] = 0
    assert_within_shot_noise(job.retry().result()[0].data, EXACT, SHOTS)


def test_a_restored_run_completes_and_restores_again():
    sampler, _ = three_jobs({0: "ERROR", 2: "QUEUED"})
    restored = ReservoirEstimator.restore(PUBS, sampler.jobs[::-1] + sampler.jobs)
    assert sampler.jobs[2].state == "QUEUED"
    with pytest.raises(ValueError, match="sampler is needed"):
        restored.retry()
    evs = restored.retry(sampler).result()[0].data.evs
    assert sampler.executions[3:] == [2 * SHOTS]
    again = ReservoirEstimator.restore(PUBS, sampler.jobs)
    np.testing.assert_array_equal(again.result()[0].data.evs, evs)
    assert again.retry_cost(sampler).shots == 0


def test_missing_jobs_are_noticed():
    sampler, _ = three_jobs({0: "ERROR"})
    with pytest.raises(IncompleteRunError, match="not given to restore"):
        ReservoirEstimator.restore(PUBS, sampler.jobs[1:]).result()
    with pytest.raises(IncompleteRunError, match="failed"):
        ReservoirEstimator.restore(PUBS, sampler.jobs[:1]).result(partial=True)


@pytest.mark.parametrize(
    ("pubs", "message"),
    [
        ([(PUBS[0][0], INPUTS[::-1])], "other inputs"),
        ([(PUBS[0][0], [INPUTS[:2], INPUTS[2:]])], "other inputs"),
        ([(exchange(["IZ"]), INPUTS)], "another reservoir"),
        ([(exchange(["ZI"], angle=0.91), INPUTS)], "another reservoir"),
        (PUBS * 2, "2 entries"),
    ],
)
def test_other_pubs_are_refused(pubs, message):
    sampler, _ = three_jobs()
    with pytest.raises(ValueError, match=message):
        ReservoirEstimator.restore(pubs, sampler.jobs)


def test_other_jobs_are_refused():
    (sampler, job), (other, _) = three_jobs(), three_jobs({0: "QUEUED"})
    late = ReservoirEstimator.restore(PUBS, other.jobs[:1] + sampler.jobs[1:])
    with pytest.raises(ValueError, match="another run"):
        late.result()
    circuit = QuantumCircuit(1)
    circuit.measure_all()
    with pytest.raises(ValueError, match="did not submit"):
        ReservoirEstimator.restore(PUBS, [other.run([circuit], shots=1)])
    with pytest.raises(TypeError, match=r"service\.job"):
        ReservoirEstimator.restore(PUBS, job.job_ids)
    with pytest.raises(TypeError, match="on_submit"):
        ReservoirEstimator.restore(PUBS, job.jobs, on_submit=[])


def test_a_retry_stays_on_the_same_qubits():
    backend, logical = FakeManilaV2(), PUBS[0][0]
    sampler = CuedSampler({1: "ERROR"}, backend)
    placed = logical.on_backend(backend, [3, 2])
    ReservoirEstimator(sampler, limits=LIMITS).run([(placed, INPUTS)], shots=SHOTS)
    with pytest.raises(ValueError, match=r"qubits=\[3, 2\]"):
        ReservoirEstimator.restore([(logical.on_backend(backend, [0, 1]), INPUTS)], sampler.jobs)
    unplaced = ReservoirEstimator.restore(PUBS, sampler.jobs)
    assert unplaced.result(partial=True)[0].metadata["physical_qubits"] == (3, 2)
    with pytest.raises(ValueError, match=r"qubits=\[3, 2\]"):
        unplaced.retry(CuedSampler())


def two_pubs():
    placed = exchange([SUM], probe=True, measure=True).on_backend(FakeManilaV2())
    return [(placed, INPUTS), (exchange(), [INPUTS[:2], INPUTS[1:]])]


def test_another_process_decodes_the_jobs(tmp_path):
    sampler = CuedSampler()
    job = ReservoirEstimator(sampler, window=2, limits=LIMITS).run(two_pubs(), shots=200)
    (tmp_path / "jobs").write_bytes(pickle.dumps(sampler.jobs))
    code = f"""
import pickle, sys
from test.primitives.test_estimator_jobs import ReservoirEstimator, two_pubs
jobs = pickle.load(open({str(tmp_path / "jobs")!r}, "rb"))
results = ReservoirEstimator.restore(two_pubs(), jobs).result()
pickle.dump([(r.data.evs, r.data.stds, r.metadata) for r in results], sys.stdout.buffer)
"""
    root = Path(__file__).parents[2]
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True, cwd=root)
    expected = [(r.data.evs, r.data.stds, r.metadata) for r in job.result()]
    np.testing.assert_equal(pickle.loads(run.stdout), expected)

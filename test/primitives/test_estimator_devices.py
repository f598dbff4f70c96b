"""The estimator on simulated devices, and what it would send to real ones."""

import copy

import numpy as np
import pytest
from qiskit.primitives import BackendSamplerV2
from qiskit.providers import BackendV2, Options
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit.transpiler import InstructionProperties
from qiskit_aer import AerSimulator
from qiskit_aer.primitives import SamplerV2 as AerSampler
from qiskit_ibm_runtime import Batch, SamplerV2, Session

from qiskit_reservoir import simulate
from qiskit_reservoir.library import natural_reservoir
from qiskit_reservoir.primitives import JobLimits, ReservoirEstimator, ReservoirSampler
from test.primitives.estimator_cases import (
    INPUTS,
    SUM,
    CuedSampler,
    assert_within_shot_noise,
    exchange,
    with_feedback,
)

SHOTS = 4000
SEEDED = {"simulator": {"seed_simulator": 7}}


class StandInDevice(BackendV2):
    """A device as the service would report it, which runs nothing."""

    max_circuits = None

    def __init__(self, like):
        super().__init__(name=like.name)
        self._target = copy.deepcopy(like.target)

    @property
    def target(self):
        return self._target

    @classmethod
    def _default_options(cls):
        return Options()

    def run(self, *_):
        raise NotImplementedError


def check(sampler, placed, inputs, window=None, shots=SHOTS):
    pubs = [(placed, inputs)]
    job = ReservoirEstimator(sampler, window=window).run(pubs, shots=shots)
    twin = ReservoirEstimator(window=window).run(pubs).result()[0].data.evs
    assert_within_shot_noise(job.result()[0].data, twin, shots)
    return job


@pytest.mark.parametrize("window", [None, 2])
def test_the_sampler_agrees_with_the_twin_on_a_whole_chip(boston, window):
    options = {"noise_scale": 3, "crosstalk": 3e4}
    placed = with_feedback([SUM, "YX"]).on_backend(boston, **options)
    assert "measure_2" in placed.step.count_ops()
    check(ReservoirSampler(boston, seed=0, **options), placed, INPUTS[:4], window, 20_000)


def test_aers_device_model_agrees_without_the_extra_noise(manila):
    reservoir = exchange([SUM, "YX"], probe=True)
    placed = reservoir.on_backend(manila, [2, 1], extra_noise=False)
    data = check(AerSampler.from_backend(manila, seed=0), placed, INPUTS[:3]).result()[0].data
    assert (abs(data.evs - simulate(reservoir, INPUTS[:3])) > 6 * data.stds).any()


@pytest.mark.parametrize("mode", [None, Batch, Session])
def test_runtime_modes_agree_with_the_twin_and_restore(manila, mode):
    # Inputs of 1 and -1 are in parametrised PUBs, where local mode rounds the values.
    placed = exchange(["ZI", "IY"], measure=True).on_backend(manila, [3, 4], extra_noise=False)
    sampler = SamplerV2(mode(backend=manila) if mode else manila, options=SEEDED)
    before = copy.deepcopy(sampler.options)
    job = check(sampler, placed, INPUTS[:4], window=2, shots=1000)
    assert sampler.options == before
    restored = ReservoirEstimator.restore([(placed, INPUTS[:4])], job.jobs)
    np.testing.assert_array_equal(restored.result()[0].data.evs, job.result()[0].data.evs)
    assert (restored.job_ids, restored.done()) == (job.job_ids, True)


@pytest.mark.parametrize("options", [SEEDED, None])
def test_equal_circuits_get_their_own_shots_in_local_mode(manila, options):
    pubs = [(exchange(["ZI"]).on_backend(manila), [0.1])] * 3
    job = ReservoirEstimator(SamplerV2(manila, options=options)).run(pubs, shots=500)
    records = {result.data.c.array.tobytes() for j in job.jobs for result in j.result()}
    assert (len(records), len(job.jobs)) == (3, 1)


def test_other_samplers_and_other_gates(boston):
    backend = GenericBackendV2(3, ["u", "cx"], seed=1)
    placed = exchange(["XY"]).on_backend(backend, extra_noise=False)
    check(BackendSamplerV2(backend=backend, options={"seed_simulator": 1}), placed, INPUTS[:2])
    check(SamplerV2(AerSimulator(), options=SEEDED), exchange(["XY"]), INPUTS[:2])
    far = exchange().on_backend(boston, [150, 151], noise_scale=0, mid_circuit_instructions=False)
    check(AerSampler(seed=0), far, INPUTS[:2])


def test_qpu_time_is_the_schedule_and_the_delay_and_reset_between_shots(manila):
    placed = exchange(probe=True, measure=True).on_backend(manila)
    pubs, recorder = [(placed, INPUTS)], CuedSampler(backend=manila)
    ReservoirEstimator(recorder).run(pubs, shots=1)
    durations = [pub.circuit.estimate_duration(manila.target) for pub in recorder.accepted[0]]
    reset = manila.target["reset"][0,].duration
    for sampler, delay in [
        (SamplerV2(manila), 250e-6),
        (SamplerV2(manila, options=SEEDED), 250e-6),
        (AerSampler.from_backend(manila), 250e-6),
        (SamplerV2(manila, options={"execution": {"rep_delay": 1e-4}}), 1e-4),
    ]:
        cost = ReservoirEstimator(sampler).cost(pubs, shots=SHOTS)
        shot = sum(reset + duration + delay for duration in durations)
        assert cost.qpu_seconds == pytest.approx(2 + SHOTS * shot)
    assert "QPU seconds" in str(cost)
    assert ReservoirEstimator().cost(pubs).qpu_seconds is None


def test_jobs_fit_their_time_limit(manila):
    pubs = [(natural_reservoir(1, readout="mid_circuit").on_backend(manila), INPUTS)]
    for estimator in (
        ReservoirEstimator(SamplerV2(manila, options={"max_execution_time": 10})),
        ReservoirEstimator(SamplerV2(manila), limits=JobLimits(qpu_seconds=10)),
    ):
        cost = estimator.cost(pubs, shots=100_000)
        assert cost.shots == 100_000
        assert 6 < cost.qpu_seconds / cost.jobs <= 8


def test_what_would_waste_shots_is_refused(manila, boston):
    logical = exchange()
    placed = logical.on_backend(manila, [0, 1])
    broken, rewired = (
        StandInDevice(manila),
        GenericBackendV2(5, coupling_map=[[0, 2], [1, 2], [3, 2], [4, 2]], seed=0),
    )
    for pair in [(0, 1), (1, 0)]:
        broken.target.update_instruction_properties("cx", pair, InstructionProperties(1e-7, 1.0))
    rewired.name = manila.name
    for sampler, reservoir, message in [
        (SamplerV2(manila), logical, "not placed"),
        (AerSampler.from_backend(manila), logical, "not placed"),
        (ReservoirSampler(manila), logical, "not placed"),
        (SamplerV2(boston), placed, "placed on fake_manila"),
        (SamplerV2(rewired), placed, "does not support"),
        (CuedSampler(backend=broken), placed, "broken"),
        (SamplerV2(boston), logical.on_backend(boston), "mid_circuit_instructions=False"),
        (SamplerV2(manila, options={"execution": {"init_qubits": False}}), placed, "init_qubits"),
        (SamplerV2(manila, options={"execution": {"meas_type": "kerneled"}}), placed, "meas_type"),
    ]:
        with pytest.raises(ValueError, match=message):
            ReservoirEstimator(sampler).run([(reservoir, INPUTS)])
    for mistaken in (manila, Batch(backend=manila)):
        with pytest.raises(TypeError, match=r"SamplerV2\(mode="):
            ReservoirEstimator(mistaken)


@pytest.mark.parametrize("name", ["sx", "measure"])
def test_a_qubit_that_has_died_gets_no_shots(manila, name):
    device = StandInDevice(manila)
    pubs, sampler = [(exchange().on_backend(device, [0, 1]), INPUTS)], CuedSampler(backend=device)
    device.target.update_instruction_properties(name, (1,), InstructionProperties(1e-7, 1.0))
    with pytest.raises(ValueError, match=f"'{name}' on qubit 1.*broken"):
        ReservoirEstimator(sampler).run(pubs)
    assert not sampler.calls


def test_a_backend_and_aers_copy_of_it_are_one_device(manila):
    placed = exchange(["ZI"]).on_backend(AerSimulator.from_backend(manila))
    check(ReservoirSampler(manila, seed=0), placed, INPUTS[:2])


def test_a_rehearsal_cannot_fill_in_for_a_device(manila):
    device = StandInDevice(manila)
    estimator = ReservoirEstimator(CuedSampler({0: "ERROR"}, device))
    job = estimator.run([(exchange().on_backend(device), [0.1])])
    with pytest.raises(ValueError, match="mix simulated shots"):
        job.retry(ReservoirSampler(device))

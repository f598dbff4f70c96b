"""What we assume of Runtime, checked against its own code for real devices. Nothing is sent."""

import math

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter
from qiskit_ibm_runtime import SamplerV2
from qiskit_ibm_runtime.exceptions import IBMInputValueError
from qiskit_ibm_runtime.executor_sampler.prepare import prepare
from qiskit_ibm_runtime.fake_provider import FakeBoston, FakeFractionalBackend, FakeManilaV2

from qiskit_reservoir import Reservoir, simulate
from qiskit_reservoir.primitives import (
    IncompleteRunError,
    JobLimits,
    ReservoirEstimator,
    ReservoirSampler,
)
from qiskit_reservoir.primitives.estimator.destination import Destination
from test import ibm_service
from test.primitives.estimator_cases import (
    INPUTS,
    SUM,
    assert_within_shot_noise,
    exchange,
    with_feedback,
)

# Runtime's own deprecation warnings name the caller, so these fail if we use what is deprecated.
pytestmark = pytest.mark.filterwarnings("error::DeprecationWarning:qiskit_ibm_runtime")

SHOTS = 2000
U = Parameter("u")


@pytest.fixture(scope="module")
def heron():
    return ibm_service.device(FakeBoston)


@pytest.fixture
def falcon():
    return ibm_service.device(FakeManilaV2)


def with_fractional_angles():
    step = QuantumCircuit(2)
    step.reset(0)
    step.rx(7 * U, 0)
    step.rzz(-4 * U, 0, 1)
    step.rzz(2.5, 0, 1)
    step.rx(0.9, 1)
    step.delay(20, 1, unit="us")
    return Reservoir(step, ["ZI", "YX"])


def with_a_wide_record():
    """Eleven clbits span two bytes, and each differs from its neighbours."""
    step = QuantumCircuit(1, 11)
    for clbit in range(11):
        step.reset(0)
        step.ry(U + (5 * clbit % 11) / 4, 0)
        step.measure(0, clbit)
    return Reservoir(step)


@pytest.mark.parametrize(
    ("reservoir", "sizes", "instruction"),
    [
        (with_feedback([SUM, "YX"]), {1}, "if_else"),
        (exchange([SUM], probe=True, measure=True), {1, 3}, "reset_2"),
        (with_a_wide_record(), {1}, "measure_2"),
    ],
)
def test_features_survive_the_way_to_a_device_and_back(heron, reservoir, sizes, instruction):
    placed, service = reservoir.on_backend(heron), heron.service
    pubs, estimator = [(placed, INPUTS[:4])], ReservoirEstimator(SamplerV2(heron), window=2)
    cost, job = estimator.cost(pubs, shots=SHOTS), estimator.run(pubs, shots=np.int64(SHOTS))
    twin = ReservoirEstimator(window=2).run(pubs).result()[0].data.evs
    assert_within_shot_noise(job.result()[0].data, twin, SHOTS)

    sent, options = service.received[-1]
    assert {pub.size for pub in sent} == sizes
    assert instruction in sent[-1].circuit.count_ops()
    assert cost.shots == sum(pub.size * pub.shots for pub in sent)
    assert (options.execution.init_qubits, options.execution.rep_delay) == (True, None)
    # By default nothing is twirled or decoupled: the gates are ours, one for one.
    gates = [p.size * p.circuit.size(lambda i: i.is_standard_gate()) for p in sent]
    assert instruction == "if_else" or cost.gates == sum(gates)

    restored = ReservoirEstimator.restore([(reservoir, INPUTS[:4])], map(service.job, job.job_ids))
    np.testing.assert_array_equal(restored.result()[0].data.evs, job.result()[0].data.evs)
    assert restored.result()[0].metadata == job.result()[0].metadata


def test_fractional_gates_and_delays_arrive_as_the_device_takes_them():
    backend = ibm_service.device(FakeFractionalBackend, fractional=True)
    assert {"rx", "rzz"} <= set(backend.target)
    pubs = [(with_fractional_angles().on_backend(backend), INPUTS)]
    job = ReservoirEstimator(SamplerV2(backend), window=2).run(pubs, shots=SHOTS)
    twin = ReservoirEstimator(window=2).run(pubs).result()[0].data.evs
    assert_within_shot_noise(job.result()[0].data, twin, SHOTS)
    # Runtime's upload drops a delay's unit.
    (delay,) = backend.service.received[0][0][0].circuit.get_instructions("delay")
    assert delay.operation.duration * backend.dt == pytest.approx(20e-6, rel=1e-3)


def test_the_sampler_checks_no_instruction_so_we_must(falcon):
    circuit = QuantumCircuit(5, 1)
    circuit.cx(0, 4)
    circuit.measure(0, 0)
    with pytest.raises(IBMInputValueError, match="not supported"):
        SamplerV2(falcon).run([circuit])
    assert falcon.service.uploads


@pytest.mark.parametrize("state", [ibm_service.FAILED, ibm_service.RAN_TOO_LONG])
def test_a_lost_job_is_found_and_bought_again_from_ids(state):
    backend = ibm_service.device(FakeManilaV2, states={1: state})
    pubs, service = [(exchange(["ZI"]).on_backend(backend), INPUTS)], backend.service
    estimator = ReservoirEstimator(SamplerV2(backend), limits=JobLimits(circuits=2))
    ids = estimator.run(pubs, shots=SHOTS).job_ids
    restored = ReservoirEstimator.restore(pubs, map(service.job, ids))
    with pytest.raises(IncompleteRunError, match=state["reason"]):
        restored.result()
    with pytest.raises(ValueError, match="mix simulated"):
        restored.retry(ReservoirSampler(backend))
    data = restored.retry(SamplerV2(backend)).result()[0].data
    assert [len(sent) for sent, _ in service.received] == [2] * 4
    assert_within_shot_noise(data, simulate(*pubs[0]), SHOTS)


def test_qubits_that_are_not_operational_are_avoided(falcon):
    best = exchange().on_backend(falcon)
    backend = ibm_service.device(FakeManilaV2, faulty=best.physical_qubits[:1])
    estimator = ReservoirEstimator(SamplerV2(backend))
    with pytest.raises(ValueError, match="does not support"):
        estimator.run([(best, INPUTS)])
    estimator.run([(exchange().on_backend(backend), INPUTS[:1])], shots=10).result()
    assert len(backend.service.received) == 1


def test_the_upload_is_smaller_than_we_estimate(falcon):
    inputs, limit = np.random.default_rng(0).uniform(-1, 1, 800), 100_000
    estimator = ReservoirEstimator(
        SamplerV2(falcon), window=12, limits=JobLimits(payload_bytes=limit)
    )
    estimator.run([(exchange(["ZI"]).on_backend(falcon), inputs)], shots=1)
    assert len(falcon.service.uploads) > 1
    assert max(map(len, falcon.service.uploads)) < limit


@pytest.mark.parametrize("shots", [1, 1000, 2049, 8192])
@pytest.mark.parametrize("sizes", [{}, {"num_randomizations": 7}, {"shots_per_randomization": 300}])
def test_twirling_rounds_shots_up_as_we_count_them(falcon, shots, sizes):
    sampler = SamplerV2(falcon, options={"twirling": {"enable_gates": True, **sizes}})
    circuit = QuantumCircuit(1)
    circuit.measure_all()
    program, _ = prepare([circuit], sampler.options, shots)
    assert Destination(sampler).batches(shots) == (program.items[0].shape[0], program.shots)
    estimator = ReservoirEstimator(sampler, limits=JobLimits(executions=5000))
    cost = estimator.cost([(exchange(["ZI"]).on_backend(falcon), [0.1])], shots=shots)
    assert max(shots, program.shots) <= cost.shots <= 5000 * cost.jobs
    assert cost.jobs > 1 or cost.shots == math.prod(Destination(sampler).batches(shots))


def test_a_twirled_run_agrees_with_the_twin_in_seeded_local_mode():
    backend = FakeManilaV2()
    placed = exchange(["ZI", "IZ"]).on_backend(backend, extra_noise=False)
    options = {"twirling": {"enable_measure": True}, "simulator": {"seed_simulator": 1}}
    job = ReservoirEstimator(SamplerV2(backend, options=options)).run([(placed, [0.3])], shots=500)
    assert_within_shot_noise(job.result()[0].data, simulate(placed, [0.3]), 500)
    assert job.done()


def inside_an_if_test(add):
    step = QuantumCircuit(2, 2)
    step.ry(U, 0)
    step.measure(0, 0)
    with step.if_test((0, 1)):
        add(step)
    return Reservoir(step, "ZI")


def nest(step):
    with step.if_test((0, 1)):
        step.x(1)


TWIRLED = {"enable_gates": True}


@pytest.mark.parametrize(
    ("reservoir", "options", "message"),
    [
        (exchange(), {"execution": {"rep_delay": 1.0}}, "rep_delay must be from 0 to 0.0005"),
        (exchange(measure=True), {"twirling": TWIRLED}, "cannot twirl"),
        (
            exchange(),
            {"twirling": {**TWIRLED, "num_randomizations": 2, "shots_per_randomization": 2}},
            "ignore shots",
        ),
        (with_feedback("ZI"), {"dynamical_decoupling": {"enable": True}}, "cannot decouple"),
        (inside_an_if_test(lambda step: step.reset(1)), None, "inside an if_test"),
        (inside_an_if_test(lambda step: step.measure(1, 1)), None, "inside an if_test"),
        (inside_an_if_test(nest), None, "inside an if_test"),
    ],
)
def test_what_would_fail_after_other_jobs_have_gone_is_refused(falcon, reservoir, options, message):
    estimator = ReservoirEstimator(SamplerV2(falcon, options=options))
    for method in (estimator.cost, estimator.run):
        with pytest.raises(ValueError, match=message):
            method([(reservoir.on_backend(falcon), INPUTS)])
    assert not falcon.service.uploads


def test_a_job_holds_at_most_2400_conditions(falcon):
    placed = inside_an_if_test(lambda step: step.x(1)).on_backend(falcon)
    estimator = ReservoirEstimator(SamplerV2(falcon), window=10)
    # The first ten rows have 55 conditions, and each later one has 10.
    assert [estimator.cost([(placed, np.zeros(n))], shots=1).jobs for n in (244, 245)] == [1, 2]
    with pytest.raises(ValueError, match=r"2,401 if_test conditions.*shorter series"):
        estimator.cost([(with_feedback("ZI").on_backend(falcon), np.zeros(2401))])

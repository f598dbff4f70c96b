"""What we assume of qiskit-experiments, and the experiments on Runtime's path for real devices."""

import inspect

import numpy as np
import pytest
from qiskit_experiments.framework import BaseExperiment, ExperimentData
from qiskit_experiments.library import T1
from qiskit_ibm_runtime import SamplerV2
from qiskit_ibm_runtime.fake_provider import FakeManilaV2

from qiskit_reservoir.analysis import step_ptm
from qiskit_reservoir.experiments import (
    ChipSurvey,
    ReservoirAnalysis,
    ReservoirExperiment,
    StepTomography,
)
from qiskit_reservoir.experiments.placed_experiment import PlacedExperiment, ReservoirData
from qiskit_reservoir.library import chain_reservoir
from qiskit_reservoir.primitives import ReservoirSampler
from test import ibm_service
from test.benchmarks.experiment_coverage import measured_pair
from test.experiments.test_reservoir_experiment import (
    assert_matches_twin,
    damped,
    numbers,
    short,
    table,
    wide_unitary,
)
from test.experiments.test_tomography import assert_matches, damped_qubit


@pytest.mark.parametrize(
    ("ours", "theirs", "names"),
    [
        (ReservoirData, ExperimentData, "_wait_for_futures"),
        (
            PlacedExperiment,
            BaseExperiment,
            "run _set_backend _run_jobs _initialize_experiment_data",
        ),
        (ReservoirExperiment, BaseExperiment, "_transpiled_circuits _finalize _metadata"),
    ],
)
def test_what_we_override_still_takes_our_arguments(ours, theirs, names):
    for name in names.split():
        own, base = (list(inspect.signature(getattr(c, name)).parameters) for c in (ours, theirs))
        assert own == base or own == [*base[: len(own) - 2], "args", "kwargs"]


def test_the_private_attributes_that_we_use_keep_their_meaning(manila):
    experiment = short(chain_reservoir(2), manila, max_circuits=7)
    assert experiment.physical_qubits == experiment.reservoir.physical_qubits != (0, 1)
    assert experiment.job_info()["Maximum number of circuits per job"] == 7
    direct = short(measured_pair(), manila, num_steps=21).run(backend_run=True, shots=8)
    assert type(direct.jobs()[0]).__name__ == "AerJob"
    assert table(direct).shots.iloc[0] == 8
    # The framework's own experiments read ``_backend`` from ReservoirSampler.
    stock = T1([0], [0.0, 1e-5, 1e-4]).run(sampler=ReservoirSampler(manila), analysis=None)
    assert len(stock.block_for_results().data()) == 3


def test_the_framework_alone_would_drop_the_analysis_of_a_failed_job():
    backend = ibm_service.device(FakeManilaV2, states={1: ibm_service.FAILED})
    data = short(measured_pair(), backend, max_circuits=10).run()
    assert table(data).quality["echo_state_decay"] == "good"
    assert "have no data" in table(data).comment["coherence_influx"]
    plain = ExperimentData()
    plain.add_jobs(list(map(backend.service.job, data.job_ids)))
    assert ReservoirAnalysis().run(plain).block_for_results().analysis_status().name == "CANCELLED"


def test_an_experiment_survives_the_way_to_a_device_and_back():
    backend = ibm_service.device(FakeManilaV2)
    experiment = short(chain_reservoir(2), backend, window=None, num_steps=24, max_circuits=30)
    data = experiment.run(rep_delay=1e-4)
    assert_matches_twin(data, experiment.reservoir)
    assert [options.execution.rep_delay for _, options in backend.service.received] == [1e-4] * 2
    recovered = ExperimentData()
    recovered.add_jobs(list(map(backend.service.job, data.job_ids)))
    assert numbers(ReservoirAnalysis().run(recovered, plot=False)) == numbers(data)


def test_no_result_depends_on_the_order_of_registers():
    """The framework joins a result's registers in the order in which they come."""
    assert {len(c.cregs) for c in short(wide_unitary())._transpiled_circuits()} == {1}
    backend = ibm_service.device(FakeManilaV2)
    experiment = StepTomography(damped_qubit(), 0.5, backend)
    experiment.analysis.set_options(plot=False)
    measured = table(experiment.run(shots=4000)).value["ptm"]
    assert_matches(measured, step_ptm(experiment.reservoir, 0.5).matrix)


def test_a_survey_survives_the_way_to_a_device_and_back():
    backend = ibm_service.device(FakeManilaV2)
    survey = ChipSurvey(backend, measured_pair(), num_steps=1, pairs=[(1, 0), (3, 4)])
    job = survey.run(SamplerV2(backend))
    restored = ChipSurvey.restore(map(backend.service.job, job.job_ids)).result()
    assert restored.to_dataframe().equals(job.result().to_dataframe())
    twin = step_ptm(measured_pair().on_backend(backend, (1, 0)), [0, 0])
    assert_matches(restored.ptm((1, 0)), twin.matrix, precision=0.06)


def test_tomography_takes_a_sampler_with_no_backend():
    experiment = StepTomography(damped(0.3), 0.5)
    experiment.analysis.set_options(plot=False)
    found = table(experiment.run(sampler=ReservoirSampler(seed=1), shots=4000)).value
    np.testing.assert_allclose(found["coherence_influx"].n, 0.3, atol=0.03)

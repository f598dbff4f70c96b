"""What the estimator and the experiments bring back from a device."""

from qiskit.primitives import DataBin, PrimitiveResult, PubResult

from ...experiments import MeasuredTransferMatrix, SurveyResult
from ...experiments.survey_plan import SurveyPlan
from ...experiments.tomography_fit import Estimate, StepFit
from ...records.codec import Schema, by_attributes

SCHEMAS = (
    Schema(
        "primitive_result",
        (PrimitiveResult,),
        lambda result: {"results": list(result), "metadata": result.metadata},
        lambda results, metadata: PrimitiveResult(results, metadata),
    ),
    by_attributes("pub_result", PubResult, "data metadata"),
    Schema(
        "data_bin",
        (DataBin,),
        lambda data: {"shape": list(data.shape), "values": dict(data.items())},
        lambda shape, values: DataBin(shape=tuple(shape), **values),
    ),
    by_attributes(
        "measured_transfer_matrix", MeasuredTransferMatrix, "matrix qubits errors num_steps"
    ),
    by_attributes("estimate", Estimate, "value error low high problem"),
    by_attributes("step_fit", StepFit, "transfer spectral_radius coherence_influx"),
    by_attributes(
        "survey_plan",
        SurveyPlan,
        "id backend_name is_hardware reservoir mid_circuit_instructions u num_steps shots rounds "
        "predictions pulse_decay couplers dead_couplers dead_qubits",
    ),
    Schema(
        "survey_result",
        (SurveyResult,),
        lambda result: {"plan": result._plan, "fits": result._fits, "job_ids": result.job_ids},
        lambda plan, fits, job_ids: SurveyResult(plan, fits, job_ids),
    ),
)

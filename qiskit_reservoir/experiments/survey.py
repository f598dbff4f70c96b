"""Tomography of a two-qubit step on every working pair of a chip."""

import uuid
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..analysis import step_ptm
from ..device.calibration import target_of
from ..library import natural_reservoir
from ..primitives.estimator import Cost, JobLimits, ReservoirJob
from ..primitives.estimator.destination import Destination, checked_sampler
from ..primitives.estimator.job import checked_jobs
from ..primitives.estimator.packing import checked_limits
from ..reservoir import Reservoir
from ..scalars import as_count
from .survey_ledger import SurveyLedger, digest_of
from .survey_plan import (
    Pair,
    SurveyPlan,
    chip_health,
    pairs_to_measure,
    parallel_rounds,
    steps_to_forget,
)
from .tomography_process import bare_step, checked_input, checked_steps, pulse_decay

_DEFAULT_SHOTS = 256


class ChipSurvey:
    """Measure how a two-qubit step forgets, and what flows in, on every working pair of a chip.

    Each pair gets the measurement of `StepTomography`. Pairs that share no qubit run together, so
    a heavy-hex chip of any size takes three rounds. Dead couplers and qubits are left out.

    Args:
        backend: The chip.
        reservoir: One of two qubits; by default ``natural_reservoir(1)``. Only its logical step
            is used.
        u: The input; by default the middle of the reservoir's input range.
        num_steps: How often the step is repeated. By default a typical pair keeps about half of
            its memory, by the calibration, up to 100 steps.
        pairs: The couplers to measure, each with the step's qubit 0 first. By default these are
            all, with the lower qubit first.
        limits: The most that one job may hold; by default IBM's limits.
        mid_circuit_instructions: As for ``Reservoir.on_backend``.

    Raises:
        ValueError: If the reservoir has not two qubits or cannot run on the chip, or if no chosen
            pair works.
    """

    def __init__(
        self,
        backend: Any,
        reservoir: Reservoir | None = None,
        *,
        u: Any = None,
        num_steps: int | None = None,
        pairs: Iterable[Sequence[int]] | None = None,
        limits: JobLimits | None = None,
        mid_circuit_instructions: bool = True,
    ) -> None:
        target, step = target_of(backend), _checked_reservoir(reservoir)
        row = checked_input(step, step.input_range.mean(axis=1) if u is None else u)
        steps = None if num_steps is None else checked_steps(num_steps)
        self._backend, self._reservoir, self._limits = backend, step, checked_limits(limits)
        self._placed = {
            pair: step.on_backend(backend, pair, mid_circuit_instructions=mid_circuit_instructions)
            for pair in pairs_to_measure(target, pairs)
        }
        twins = {pair: step_ptm(placed, row) for pair, placed in self._placed.items()}
        steps = steps or steps_to_forget([twin.spectral_radius for twin in twins.values()])

        def predicted(pair: Pair) -> list[float]:
            influx = np.linalg.matrix_power(twins[pair].matrix, steps)[1:, 0]
            return [twins[pair].spectral_radius, float(np.linalg.norm(influx))]

        rounds = parallel_rounds(list(self._placed))
        couplers, dead_couplers, dead_qubits = chip_health(target)
        self._plan = SurveyPlan(
            id="",
            backend_name=backend.name,
            is_hardware=False,
            reservoir=digest_of(step, row.tolist()),
            mid_circuit_instructions=bool(mid_circuit_instructions),
            u=row.tolist(),
            num_steps=steps,
            shots=_DEFAULT_SHOTS,
            rounds=[[list(pair) for pair in group] for group in rounds],
            predictions=[[predicted(pair) for pair in group] for group in rounds],
            pulse_decay=pulse_decay(target, range(target.num_qubits)),
            couplers=[list(pair) for pair in couplers],
            dead_couplers=[list(pair) for pair in dead_couplers],
            dead_qubits=dead_qubits,
        )

    @property
    def rounds(self) -> list[list[Pair]]:
        """The pairs that run together."""
        return [[(a, b) for a, b in group] for group in self._plan.rounds]

    @property
    def num_steps(self) -> int:
        """How often the step is repeated."""
        return self._plan.num_steps

    def cost(self, sampler: Any, *, shots: int = _DEFAULT_SHOTS) -> Cost:
        """What `run` would take. It makes the same checks and submits nothing."""
        return self._job(sampler, shots, None).retry_cost()

    def run(
        self,
        sampler: Any,
        *,
        shots: int = _DEFAULT_SHOTS,
        on_submit: Callable[[str], Any] | None = None,
    ) -> ReservoirJob:
        """Check every pair against the sampler, then submit every job.

        Args:
            sampler: A V2 sampler on the survey's backend.
            shots: For each of a round's 648 circuits.
            on_submit: Called with each job's id as soon as it is known, in retries too.

        Returns:
            A job whose ``result`` is a `SurveyResult`. With ``partial=True``, the pairs whose
            circuits are missing have no numbers and say so.

        Raises:
            ValueError: If the survey cannot run on the sampler. Nothing is then submitted.
            IncompleteRunError: If a submission fails after others succeeded. Its ``job`` has those.
        """
        return self._job(sampler, shots, on_submit).retry()  # as yet, every shot is owed

    @staticmethod
    def restore(
        jobs: Iterable[Any],
        reservoir: Reservoir | None = None,
        *,
        limits: JobLimits | None = None,
        on_submit: Callable[[str], Any] | None = None,
    ) -> ReservoirJob:
        """Collect a survey from its jobs alone, in any process. It neither submits nor waits.

        Args:
            jobs: The sampler's jobs in any order, such as ``[service.job(i) for i in job_ids]``.
            reservoir: The survey's; needed only to retry one that did not use the default.
            limits: For the jobs of a retry.
            on_submit: As for `run`, for the jobs of a retry.
        """
        listed = checked_jobs(jobs)
        ledger = SurveyLedger(None, _checked_reservoir(reservoir))
        return ReservoirJob(ledger, listed, limits=checked_limits(limits), on_submit=on_submit)

    def __repr__(self) -> str:
        plan = self._plan
        return (
            f"<ChipSurvey: {len(self._placed)} pairs of {plan.backend_name} in "
            f"{len(plan.rounds)} rounds, {plan.num_steps} steps>"
        )

    def _job(self, sampler: Any, shots: int, on_submit: Any) -> ReservoirJob:
        plan = replace(
            self._plan,
            id=str(uuid.uuid4()),
            is_hardware=Destination(checked_sampler(sampler)).is_hardware,
            shots=as_count(shots, "shots"),
        )
        ledger = SurveyLedger(plan, self._reservoir, self._backend, self._placed)
        return ReservoirJob(ledger, sampler=sampler, limits=self._limits, on_submit=on_submit)


def _checked_reservoir(reservoir: Any) -> Reservoir:
    step = bare_step(natural_reservoir(1) if reservoir is None else reservoir)
    if step.num_qubits != 2:
        raise ValueError(f"reservoir must have two qubits, but has {step.num_qubits}.")
    return step

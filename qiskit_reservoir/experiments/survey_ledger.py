"""What a survey asked for and what has come back. Its jobs and retries are the estimator's."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from ..primitives.estimator.destination import Destination
from ..primitives.estimator.ledger import owed_groups, read_tags, require_same_run
from ..primitives.estimator.packing import Group, Parcel
from ..primitives.protocols import Readings, bit_planes, count_ones
from ..reservoir import Reservoir
from ..simulation.progress import progress_bar
from .survey_plan import Pair, SurveyPlan
from .survey_result import SurveyResult
from .survey_round import NUM_SETTINGS, READOUT, SHAPE, Round
from .tomography_fit import fit_steps
from .tomography_process import as_pub

_KEY, _VERSION = "qiskit_reservoir_survey", 1


def digest_of(reservoir: Reservoir, u: Sequence[float]) -> str:
    """What identifies the logical step, in any process."""
    return as_pub(reservoir, np.array(u), "reservoir").reservoir_digest


class SurveyLedger:
    """Counts each job's shots towards the pairs.

    Args:
        plan: The run's, or ``None`` to read it from restored jobs.
        reservoir: The logical one.
        backend: The chip; for restored jobs it is that of a retry's sampler.
        placed: The reservoir on each pair, as far as that is known.
    """

    def __init__(
        self,
        plan: SurveyPlan | None,
        reservoir: Reservoir,
        backend: Any = None,
        placed: dict[Pair, Reservoir] | None = None,
    ) -> None:
        self.run, self._reservoir, self._backend = plan, reservoir, backend
        self._placed = dict(placed or {})
        # For each round: by reference or steps, setting, pair and outcome.
        self._counts: dict[int, np.ndarray] = {}
        self._fitted: SurveyResult | None = None

    def workloads(self, destination: Destination) -> list[Any]:
        """Each round, checked against the sampler."""
        plan, backend = self._plan(), self._backend or destination.device
        if backend is None or backend.name != plan.backend_name:
            raise ValueError(f"sampler must run on {plan.backend_name}, as the survey did.")
        if destination.is_hardware != plan.is_hardware:
            kind = "a real device" if plan.is_hardware else "a simulator"
            raise ValueError(f"sampler must be {kind}, like the one that gave the other shots.")
        takes_u = self._reservoir.num_channels == len(plan.u)
        if not takes_u or digest_of(self._reservoir, plan.u) != plan.reservoir:
            raise ValueError(
                "The survey ran another reservoir. To retry, give restore that one as reservoir."
            )
        rounds = []
        for pairs in plan.rounds:
            for a, b in pairs:
                if (a, b) not in self._placed:
                    self._placed[a, b] = self._reservoir.on_backend(
                        backend, (a, b), mid_circuit_instructions=plan.mid_circuit_instructions
                    )
            placed = [self._placed[a, b] for a, b in pairs]
            rounds.append(Round(placed, np.array(plan.u), backend, destination))
        return rounds

    def tags(self, parcel: Parcel) -> list[dict[str, Any]]:
        """The metadata of each circuit of a job."""
        tags: list[dict[str, Any]] = [
            {"round": index, "steps": readings.steps, "settings": readings.starts.tolist()}
            for index, readings in parcel.groups
        ]
        tags[0].update(version=_VERSION, plan=asdict(self._plan()))
        return [{_KEY: tag} for tag in tags]

    def add(self, job_id: str, result: Any, parcel: Parcel | None) -> None:
        """Count a job's result, wholly or not at all. Without ``parcel`` its metadata is used."""
        results = list(result) if isinstance(result, Iterable) else []
        tags = [t[_KEY] for t in self.tags(parcel)] if parcel else self._recognise(job_id, results)
        records: list[Any] = [getattr(one.data, READOUT, None) for one in results]
        if [getattr(r, "shape", None) for r in records] != [(len(t["settings"]),) for t in tags]:
            raise ValueError(f"Job {job_id} does not have the shots of its circuits.")
        for tag, record in zip(tags, records, strict=True):
            counts = self._round(tag["round"])[int(tag["steps"] > 0)]
            planes = bit_planes(record.array, record.num_bits)
            low, high = planes[::2], planes[1::2]
            ones = np.stack([count_ones(p) for p in (low & ~high, high & ~low, low & high)]).T
            counts[tag["settings"], :, 1:] += ones
            counts[tag["settings"], :, 0] += record.num_shots - ones.sum(axis=-1)
        self._fitted = None

    def owed(self, on_the_way: Iterable[Parcel] = ()) -> list[tuple[int, Group]]:
        """The shots that have not come back, and that these jobs will not bring."""
        plan = self._plan()
        shots = np.array([self._round(k)[:, :, 0].sum(axis=-1) for k in range(len(plan.rounds))])
        for parcel in on_the_way:
            for index, readings in parcel.groups:
                shots[index, int(readings.steps > 0), readings.starts] += parcel.shots
        return [
            entry
            for index, halves in enumerate(plan.shots - shots)
            for steps, missing in zip((0, plan.num_steps), halves, strict=True)
            for entry in owed_groups(index, Readings(steps, 0, np.arange(NUM_SETTINGS)), missing)
        ]

    def result(self, job_ids: Sequence[str]) -> SurveyResult:
        """The fits so far."""
        plan = self._plan()
        if self._fitted is None or self._fitted.job_ids != tuple(job_ids):
            fits = {}
            with progress_bar(sum(map(len, plan.rounds)), "pair") as report:
                for index, pairs in enumerate(plan.rounds):
                    for k, (a, b) in enumerate(pairs):
                        counts = self._round(index)[:, :, k].reshape(2, *SHAPE, 4)
                        decay = plan.pulse_decay[a], plan.pulse_decay[b]
                        fits[a, b] = fit_steps(counts, plan.num_steps, decay)
                        report(1)
            self._fitted = SurveyResult(plan, fits, job_ids)
        return self._fitted

    def _plan(self) -> SurveyPlan:
        if self.run is None:
            raise ValueError("None of the jobs has a result, so there is nothing to keep.")
        return self.run

    def _round(self, index: int) -> np.ndarray:
        if index not in self._counts:
            pairs = len(self._plan().rounds[index])
            self._counts[index] = np.zeros((2, NUM_SETTINGS, pairs, 4), dtype=np.int64)
        return self._counts[index]

    def _recognise(self, job_id: str, results: Sequence[Any]) -> list[dict[str, Any]]:
        tags = read_tags(job_id, results, _KEY, _VERSION, "ChipSurvey")
        plan = SurveyPlan(**tags[0]["plan"])
        require_same_run(job_id, self.run, plan)
        self.run = plan
        return tags

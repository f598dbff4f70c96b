"""One run of the estimator or of a survey, as the sampler's jobs."""

import uuid
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from qiskit.primitives import BasePrimitiveJob
from qiskit.providers import JobStatus

from .destination import Destination, checked_sampler
from .packing import Cost, Group, JobLimits, Parcel, cost_of, pack
from .seeding import run_independently
from .workload import Workload

_FAILED = ("ERROR", "CANCELLED")


class IncompleteRunError(RuntimeError):
    """Some of a run's shots are missing. The others are safe in ``job``.

    Attributes:
        job: The `ReservoirJob`.
    """

    def __init__(self, message: str, job: "ReservoirJob | None" = None) -> None:
        super().__init__(message)
        self.job = job


class _Accounts(Protocol):
    """What a run asked for and what has come back; `Ledger` describes each method."""

    run: Any

    def workloads(self, destination: Destination) -> Sequence[Any]: ...
    def tags(self, parcel: Parcel) -> list[dict[str, Any]]: ...
    def add(self, job_id: str, result: Any, parcel: Parcel | None) -> None: ...
    def owed(self, on_the_way: Iterable[Parcel] = ()) -> list[tuple[int, Group]]: ...
    def result(self, job_ids: Sequence[str]) -> Any: ...


@dataclass
class _Part:
    """One of the sampler's jobs. A restored one has no ``parcel``: only its result tells."""

    job: Any
    id: str
    parcel: Parcel | None
    is_counted: bool = False
    has_failed: bool = False
    error: Exception | None = None

    def status(self) -> str:
        if self.is_counted:
            return "DONE"
        # Runtime's statuses are strings, and Qiskit's an enumeration.
        status = self.job.status()
        name = str(getattr(status, "name", status))
        self.has_failed = name in _FAILED
        return name


class ReservoirJob(BasePrimitiveJob):
    """The jobs of one run of `ReservoirEstimator` or ``ChipSurvey``. Only `retry` submits more."""

    def __init__(
        self,
        ledger: _Accounts,
        jobs: Sequence[Any] = (),
        *,
        sampler: Any = None,
        limits: JobLimits,
        on_submit: Callable[[str], Any] | None = None,
    ) -> None:
        super().__init__(str(uuid.uuid4()) if ledger.run is None else ledger.run.id)
        self._ledger, self._sampler = ledger, sampler
        self._limits, self._on_submit = limits, checked_callback(on_submit)
        by_id = {str(job.job_id()): job for job in jobs}
        self._parts = [_Part(job, job_id, None) for job_id, job in by_id.items()]
        self._collect([part for part in self._parts if part.status() == "DONE"])

    @property
    def job_ids(self) -> list[str]:
        """The id of each job so far, failed ones too. Keep them for ``restore``."""
        return [part.id for part in self._parts]

    @property
    def jobs(self) -> list[Any]:
        """The sampler's jobs, in the order of `job_ids`."""
        return [part.job for part in self._parts]

    def result(self, *, partial: bool = False) -> Any:
        """Wait for every job, and decode them.

        Args:
            partial: Whether to accept missing shots. A feature with none is then NaN, and one with
                fewer has a larger standard error.

        Returns:
            A ``PrimitiveResult``: for each PUB, ``data.evs`` and ``data.stds`` in the shape that
            ``simulate`` gives. A survey's job gives a ``SurveyResult``.

        Raises:
            IncompleteRunError: If shots are missing.
            ValueError: If a restored job does not belong to the PUBs.
        """
        self._collect(self._parts)
        if self._ledger.run is None or (not partial and self._ledger.owed()):
            raise self._incomplete()
        return self._ledger.result(self.job_ids)

    def retry_cost(self, sampler: Any = None) -> Cost:
        """What `retry` would take now."""
        return cost_of(*self._plan(sampler))

    def retry(self, sampler: Any = None) -> "ReservoirJob":
        """Submit the shots of jobs that failed, were cancelled or were never submitted.

        A job that is queued, running or done is not repeated, even if fetching its result failed.
        Restored jobs are waited for first, since only their results tell what they hold.

        Args:
            sampler: Replaces the run's, as after its ``Batch`` or ``Session`` has closed. A
                restored run needs one.

        Returns:
            This job, with more `job_ids`.

        Raises:
            IncompleteRunError: If a submission fails.
        """
        parcels, workloads, destination = self._plan(sampler)
        self._sampler = destination.sampler
        for parcel in parcels:
            try:
                self._submit(parcel, workloads, destination)
            except Exception as error:
                if not self._parts:
                    raise
                raise IncompleteRunError(
                    f"Submitting stopped at {error!r}. The jobs so far are {self.job_ids}. This "
                    "error's job keeps them, and its retry() submits only the rest.",
                    self,
                ) from error
            except BaseException as interruption:
                interruption.add_note(f"The jobs submitted so far are {self.job_ids}.")
                interruption.job = self  # type: ignore[attr-defined]
                raise
        return self

    def status(self) -> JobStatus:
        """``DONE`` once every shot is there; ``ERROR`` or ``CANCELLED`` if no more will come."""
        statuses = [part.status() for part in self._parts]
        if waiting := set(statuses) - {"DONE", *_FAILED}:
            has_begun = "RUNNING" in waiting or "DONE" in statuses
            return JobStatus.RUNNING if has_begun else JobStatus.QUEUED
        self._collect([p for p in self._parts if p.parcel is None and not p.has_failed])
        if self._ledger.run is not None and not self._ledger.owed(self._on_the_way()):
            return JobStatus.DONE
        is_cancelled = "CANCELLED" in statuses and "ERROR" not in statuses
        return JobStatus.CANCELLED if is_cancelled else JobStatus.ERROR

    def done(self) -> bool:
        """Whether every shot is there."""
        return bool(self.status() == JobStatus.DONE)

    def running(self) -> bool:
        """Whether the work has begun and not ended."""
        return bool(self.status() == JobStatus.RUNNING)

    def cancelled(self) -> bool:
        """Whether shots are missing only because jobs were cancelled."""
        return bool(self.status() == JobStatus.CANCELLED)

    def in_final_state(self) -> bool:
        """Whether every job has ended."""
        return all(part.status() in ("DONE", *_FAILED) for part in self._parts)

    def cancel(self) -> None:
        """Cancel the jobs that have not ended. Finished ones keep their data."""
        errors = []
        # Last first, so that a queued job does not start as the running one stops.
        for part in reversed(self._parts):
            try:
                if part.status() not in ("DONE", *_FAILED):
                    part.job.cancel()
            except Exception as error:
                error.add_note(f"While cancelling job {part.id}.")
                errors.append(error)
        if errors:
            raise ExceptionGroup("Some jobs could not be cancelled.", errors)

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: job_ids {self.job_ids}>"

    def _plan(self, sampler: Any) -> tuple[list[Parcel], Sequence[Workload], Destination]:
        if sampler is None and self._sampler is None:
            raise ValueError("sampler is needed, since these jobs were restored.")
        destination = Destination(self._sampler if sampler is None else checked_sampler(sampler))
        restored = [part for part in self._parts if part.parcel is None]
        self._collect(restored)
        if any(not part.is_counted and not part.has_failed for part in restored):
            raise self._incomplete()
        workloads = self._ledger.workloads(destination)
        for part in self._parts:
            part.status()
        demand = self._ledger.owed(self._on_the_way())
        return pack(demand, workloads, destination, self._limits), workloads, destination

    def _on_the_way(self) -> list[Parcel]:
        return [p.parcel for p in self._parts if p.parcel and not (p.is_counted or p.has_failed)]

    def _submit(
        self, parcel: Parcel, workloads: Sequence[Workload], destination: Destination
    ) -> None:
        pubs = [
            workloads[pub].sampler_pub(readings, tag)
            for (pub, readings), tag in zip(parcel.groups, self._ledger.tags(parcel), strict=True)
        ]
        job = run_independently(destination, pubs, parcel.shots, len(self._parts))
        self._parts.append(part := _Part(job, str(job.job_id()), parcel))
        if self._on_submit:
            self._on_submit(part.id)

    def _collect(self, parts: Sequence[_Part]) -> None:
        for part in parts:
            if part.is_counted:
                continue
            try:
                result = part.job.result()
            except Exception as error:
                part.error = error
                _refresh(part)
                continue
            try:
                self._ledger.add(part.id, result, part.parcel)
            except ValueError as error:
                if part.parcel is None:
                    raise
                part.error = error  # a garbled result must not hide the other jobs' data
                continue
            part.is_counted, part.error = True, None

    def _incomplete(self) -> IncompleteRunError:
        troubled = [part for part in self._parts if part.error]
        lines = ["Some of the run's shots are missing."]
        for part in troubled:
            lines.append(
                f"Job {part.id} failed: {part.error!r}."
                if part.has_failed
                else f"Job {part.id} has not failed, but fetching its result did: {part.error!r}. "
                "Try again."
            )
        if not troubled:
            lines.append("Their jobs were never submitted, or were not given to restore.")
        if self._ledger.run is not None:
            lines.append(
                "The other shots are kept: retry() submits only those that are lost, and "
                "result(partial=True) gives what there is."
            )
        error = IncompleteRunError("\n".join(lines), self)
        error.__cause__ = troubled[0].error if troubled else None
        return error


def checked_jobs(jobs: Any) -> list[Any]:
    """A user's ``jobs`` argument."""
    listed = list(jobs) if isinstance(jobs, Iterable) and not isinstance(jobs, str) else [jobs]
    if not listed:
        raise ValueError("jobs is empty.")
    for job in listed:
        if isinstance(job, ReservoirJob) or not hasattr(job, "job_id"):
            raise TypeError(
                f"jobs must hold the sampler's jobs, not {type(job).__name__}. Look each id up "
                "with service.job(id)."
            )
    return listed


def checked_callback(on_submit: Any) -> Any:
    """A user's ``on_submit`` argument."""
    if on_submit is not None and not callable(on_submit):
        raise TypeError(f"on_submit must be a function of a job's id, not {on_submit!r}.")
    return on_submit


def _refresh(part: _Part) -> None:
    try:
        part.status()
    except Exception:
        part.has_failed = False  # with the service out of reach, the job may well be fine

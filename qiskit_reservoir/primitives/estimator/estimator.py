"""`ReservoirEstimator`."""

import uuid
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from qiskit.primitives import PrimitiveResult

from ...scalars import as_count
from ..finished_job import FinishedJob
from ..protocols import checked_window
from .destination import Destination, checked_sampler, default_shots
from .job import ReservoirJob, checked_callback, checked_jobs
from .ledger import Ledger, Run
from .on_engine import estimate
from .packing import Cost, Group, JobLimits, checked_limits, cost_of, pack
from .pubs import parse_pubs
from .workload import Workload


class _EngineJob(FinishedJob):
    """A run with no sampler, which submits nothing."""

    @property
    def job_ids(self) -> list[str]:
        return []

    @property
    def jobs(self) -> list[Any]:
        return []

    def result(self, *, partial: bool = False) -> Any:
        return super().result()


class ReservoirEstimator:
    """Estimates a reservoir's features, with standard errors, on any V2 sampler.

    Parities take one circuit for a whole series (the online protocol). Observables take a circuit
    for each row and each of ``reservoir.bases``, which replays all the inputs so far (restart) or
    the last ``window`` of them (rewind).

    With a sampler, all noise comes from the sampler, and the reservoir's own is ignored. The
    estimator adds no twirling, dynamical decoupling or mitigation.

    Circuits of equal length and basis go as the rows of one parametrised PUB. A step with an
    ``if_test``, or with an input on a controlled or custom gate, goes as bound circuits.

    Args:
        sampler: Any V2 sampler. One on a device needs reservoirs placed there by ``on_backend``.
            For a ``Batch`` or ``Session``, pass ``SamplerV2(mode=...)``. With ``None`` the engine
            runs the same protocols, with the reservoir's own noise.
        window: How many of the latest inputs an observable's circuit replays.
        limits: The most that one job may hold; by default IBM's limits.
        seed: Seeds the engine's shots. A sampler has its own seed.
    """

    def __init__(
        self,
        sampler: Any = None,
        *,
        window: int | None = None,
        limits: JobLimits | None = None,
        seed: int | np.random.Generator | None = None,
    ) -> None:
        if sampler is not None and seed is not None:
            raise ValueError("seed is for runs with no sampler. Seed the sampler itself.")
        self._sampler = None if sampler is None else checked_sampler(sampler)
        self._window, self._limits = checked_window(window), checked_limits(limits)
        self._generator = np.random.default_rng(seed)

    @property
    def sampler(self) -> Any:
        """The sampler, or ``None`` for the engine."""
        return self._sampler

    @property
    def window(self) -> int | None:
        """How many inputs an observable's circuit replays, or ``None`` for all."""
        return self._window

    def cost(self, pubs: Iterable[Any], *, shots: int | None = None) -> Cost:
        """What `run` would take with these arguments. It makes the same checks and submits nothing.

        With no sampler it counts the circuits that a sampler would get.
        """
        parsed, destination = parse_pubs(pubs), Destination(self._sampler)
        each = _checked_shots(shots) or default_shots(self._sampler)
        workloads = [Workload(pub, destination) for pub in parsed]
        demand = (
            (each, Group(k, r)) for k, pub in enumerate(parsed) for r in pub.readings(self._window)
        )
        cost = cost_of(pack(demand, workloads, destination, self._limits), workloads, destination)
        return replace(cost, jobs=0) if self._sampler is None else cost

    def run(
        self,
        pubs: Iterable[Any],
        *,
        shots: int | None = None,
        on_submit: Callable[[str], Any] | None = None,
    ) -> Any:
        """Check every PUB, then submit every job.

        Args:
            pubs: Pairs ``(reservoir, inputs)``, with inputs in any form that ``simulate`` takes.
                A third item, a boolean for each row of all its series, says which rows to read.
                The other rows drive the reservoir, get no circuits of their own, and give NaN.
            shots: For each circuit; by default the sampler's. With no sampler and no shots the
                result is exact.
            on_submit: Called with each job's id as soon as it is known, in retries too.

        Returns:
            A `ReservoirJob`. With no sampler the job is finished, and has no ``job_ids``.

        Raises:
            ValueError: If a PUB cannot run on the sampler. Nothing is then submitted.
            IncompleteRunError: If a submission fails after others succeeded. Its ``job`` has those.
        """
        parsed, shots = parse_pubs(pubs), _checked_shots(shots)
        checked_callback(on_submit)
        if self._sampler is None:
            results = [
                pub.result(
                    *estimate(pub.reservoir, pub.inputs, self._window, shots, self._generator),
                    shots=shots,
                    window=self._window,
                    backend_name=pub.reservoir.backend_name,
                    physical_qubits=pub.reservoir.physical_qubits,
                )
                for pub in parsed
            ]
            return _EngineJob(PrimitiveResult(results, {"version": 2, "job_ids": []}))
        destination = Destination(self._sampler)
        shots = shots or default_shots(self._sampler)
        run = Run(str(uuid.uuid4()), self._window, shots, destination.is_hardware)
        job = ReservoirJob(
            Ledger(parsed, run), sampler=self._sampler, limits=self._limits, on_submit=on_submit
        )
        return job.retry()  # as yet, every shot is owed

    @staticmethod
    def restore(
        pubs: Iterable[Any],
        jobs: Iterable[Any],
        *,
        limits: JobLimits | None = None,
        on_submit: Callable[[str], Any] | None = None,
    ) -> ReservoirJob:
        """Collect a run from its jobs, in any process. It neither submits nor waits.

        Args:
            pubs: The run's. The reservoirs need not be placed, unless jobs are to be retried. The
                window and the shots come from the jobs.
            jobs: The sampler's jobs in any order, such as ``[service.job(i) for i in job_ids]``.
            limits: For the jobs of a retry.
            on_submit: As for `run`, for the jobs of a retry.

        Raises:
            ValueError: If a finished job is from other PUBs or from another run than the rest.
                ``result`` checks the jobs that finish later.
        """
        ledger, listed = Ledger(parse_pubs(pubs), None), checked_jobs(jobs)
        return ReservoirJob(ledger, listed, limits=checked_limits(limits), on_submit=on_submit)

    def __deepcopy__(self, _memo: Any) -> "ReservoirEstimator":
        # scikit-learn's clone copies parameters. A copied sampler would copy a connection to the
        # service, or repeat its random numbers.
        return self

    def __repr__(self) -> str:
        sampler = "the engine" if self._sampler is None else type(self._sampler).__name__
        return f"<ReservoirEstimator: on {sampler}, window {self._window}>"


def _checked_shots(shots: Any) -> int | None:
    return None if shots is None else as_count(shots, "shots")

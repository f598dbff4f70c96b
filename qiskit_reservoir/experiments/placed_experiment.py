"""What a reservoir's experiments share: placement, cost and submission.

This module alone goes beyond the hooks that qiskit-experiments offers to subclasses. It uses
``_physical_qubits``, ``_backend_run``, ``_max_circuits`` and ``ExperimentData._wait_for_futures``.
"""

from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from concurrent import futures
from dataclasses import replace
from types import SimpleNamespace
from typing import Any

from qiskit.circuit import QuantumCircuit
from qiskit.providers import BackendV2
from qiskit.transpiler import Target
from qiskit_experiments.framework import (
    BaseAnalysis,
    BaseExperiment,
    ExperimentConfig,
    ExperimentData,
)

from ..device.calibration import is_device, is_same_device, target_of
from ..device.transpiling import checked_qubits
from ..primitives.estimator import Cost
from ..primitives.estimator.destination import (
    Destination,
    checked_sampler,
    default_shots,
    is_simulated,
)
from ..primitives.estimator.pubs import Pub
from ..primitives.protocols import Layout
from ..reservoir import Reservoir
from ..scalars import as_count
from .serialization import StoredReservoir
from .submission import Submission, default_sampler

_SHOTS = 1024
_ANY_WIDTH = 2**16


class ReservoirData(ExperimentData):
    """Experiment data that is still analysed when a job fails.

    The framework cancels the analysis instead, and so hides what the other jobs measured. It has no
    public switch for that.
    """

    def _wait_for_futures(self, futs: Iterable[futures.Future], *args: Any, **kwargs: Any) -> bool:
        super()._wait_for_futures(futs := list(futs), *args, **kwargs)
        return all(future.done() for future in futs)


class PlacedExperiment(BaseExperiment):
    """An experiment that places its reservoir on the device that it meets."""

    def __init__(
        self,
        reservoir: Reservoir,
        analysis: BaseAnalysis,
        backend: BackendV2 | None,
        physical_qubits: Sequence[int] | None,
    ) -> None:
        self._reservoir = reservoir
        placed, qubits = reservoir.physical_qubits, None
        available = _ANY_WIDTH if backend is None else target_of(backend).num_qubits or _ANY_WIDTH
        if physical_qubits is not None:
            qubits = checked_qubits(
                physical_qubits, reservoir.num_qubits, available, "physical_qubits"
            )
        if placed and qubits not in (None, placed):
            raise ValueError(f"physical_qubits is {qubits}, but reservoir is placed on {placed}.")
        self._keeps_placement, self._picks_qubits = bool(placed), not (placed or qubits)
        super().__init__(placed or qubits or range(reservoir.num_qubits), analysis)
        if backend is not None:
            self._move_to(backend)

    @property
    def reservoir(self) -> Reservoir:
        """What is run. On a device it is the placed reservoir, and so the device's twin."""
        return self._reservoir

    def run(
        self,
        backend: BackendV2 | None = None,
        sampler: Any = None,
        analysis: BaseAnalysis | str | None = "default",
        timeout: float | None = None,
        backend_run: bool | None = None,
        **run_options: Any,
    ) -> ExperimentData:
        """Submit the jobs and queue the analysis, as ``BaseExperiment.run`` does.

        Without a run option for them, the shots are the sampler's default, or else 1024. A sampler
        needs no backend.
        """
        experiment = self._prepared(backend, sampler, run_options)
        if sampler is None or backend_run:
            return BaseExperiment.run(experiment, None, None, analysis, timeout, backend_run)

        # The framework would look for the sampler's backend in a private attribute.
        if analysis != "default":
            experiment.analysis = analysis
        experiment._finalize()
        submission = experiment._submission(sampler, vars(experiment.run_options))
        data = experiment._initialize_experiment_data()
        data.add_jobs(submission.run(experiment._transpiled_circuits()), timeout=timeout)
        return experiment.analysis.run(data) if experiment.analysis else data

    def cost(self, sampler: Any = None, *, shots: int | None = None) -> Cost:
        """The circuits, shots, jobs and QPU seconds that `run` would take. Nothing is submitted.

        The few pulses that prepare a state are not counted.
        """
        experiment = self._prepared(None, sampler, {"shots": shots})
        return experiment._submission(sampler, vars(experiment.run_options)).cost

    def job_info(self, backend: BackendV2 | None = None) -> dict[str, int]:
        """How the circuits divide among jobs, under the framework's names."""
        experiment = self._prepared(backend, None, {})
        sizes = experiment._submission(None, vars(experiment.run_options)).sizes
        return {
            "Total number of circuits in the experiment": sum(sizes),
            "Maximum number of circuits per job": max(sizes),
            "Total number of jobs": len(sizes),
        }

    def config(self) -> ExperimentConfig:
        """The arguments and options, with the reservoir as it is placed."""
        is_free = self._picks_qubits and not self._reservoir.backend_name
        qubits = None if is_free else list(self.physical_qubits)
        return replace(
            super().config(),
            args=(StoredReservoir(self._reservoir),),
            kwargs={"backend": self.backend, "physical_qubits": qubits},
        )

    @abstractmethod
    def _workload(self) -> tuple[Pub, Sequence[tuple[int, int | None]]]:
        """The first two arguments of a `Submission`."""

    @property
    def _target(self) -> Target | None:
        return Destination(SimpleNamespace(backend=self.backend)).target

    @property
    def _layout(self) -> Layout:
        qubits = self.physical_qubits
        return Layout(
            qubits, self.backend.num_qubits if is_device(self.backend) else max(qubits) + 1
        )

    def _prepared(
        self, backend: BackendV2 | None, sampler: Any, run_options: dict[str, Any]
    ) -> "PlacedExperiment":
        """A copy with the backend and options of one run."""
        experiment: PlacedExperiment = self.copy()
        if (shots := run_options.get("shots")) is None:
            shots = self.run_options.get("shots") or default_shots(sampler, _SHOTS)
        experiment.set_run_options(**{**run_options, "shots": as_count(shots, "shots", minimum=2)})
        own = None if sampler is None else Destination(checked_sampler(sampler)).backend
        if (chosen := own or backend) is not None:
            experiment._move_to(chosen)
        return experiment

    def _move_to(self, backend: BackendV2) -> None:
        """Set the backend, and pick qubits if free to. A composite's parts must keep theirs."""
        if self._picks_qubits and is_device(backend) and not self._is_placed_on(backend):
            self._place(backend, None)
        self._set_backend(backend)

    def _set_backend(self, backend: BackendV2 | None) -> None:
        if backend is not None and is_device(backend) and not self._is_placed_on(backend):
            if self._keeps_placement:
                raise ValueError(
                    f"The reservoir is placed on {self._reservoir.backend_name}, but the backend "
                    f"is {backend.name}. Use reservoir.on_backend to move it."
                )
            self._place(backend, self.physical_qubits)
        super()._set_backend(backend)

    def _place(self, backend: BackendV2, qubits: Sequence[int] | None) -> None:
        # Simulated devices run on Aer, which lacks the mid-circuit measure and reset.
        self._reservoir = self._reservoir.on_backend(
            backend, qubits, mid_circuit_instructions=not is_simulated(backend)
        )
        self._physical_qubits = self._reservoir.physical_qubits

    def _is_placed_on(self, backend: BackendV2) -> bool:
        return is_same_device(self._reservoir.backend_name, backend)

    def _initialize_experiment_data(self) -> ExperimentData:
        return ReservoirData(experiment=self)

    def _run_jobs(
        self, circuits: list[QuantumCircuit], sampler: Any = None, **run_options: Any
    ) -> list[Any]:
        if self._backend_run:
            return list(super()._run_jobs(circuits, sampler, **run_options))
        return self._submission(sampler, run_options).run(circuits)

    def _submission(self, sampler: Any, run_options: Mapping[str, Any]) -> Submission:
        shots = run_options.get("shots") or default_shots(sampler, _SHOTS)
        if sampler is None:
            sampler = default_sampler(self.backend, run_options)
        most = self._max_circuits() if self.backend else self.experiment_options.max_circuits
        return Submission(*self._workload(), sampler, shots, most)

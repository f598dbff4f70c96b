"""`ReservoirExperiment`."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from types import SimpleNamespace
from typing import Any

from qiskit.circuit import QuantumCircuit
from qiskit.providers import BackendV2
from qiskit_experiments.framework import (
    BaseAnalysis,
    BaseExperiment,
    ExperimentConfig,
    ExperimentData,
    Options,
)

from ..analysis.capacity.estimate.jackknife import require_rows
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
from ..primitives.protocols import widen
from ..reservoir import Reservoir, specification_of
from ..scalars import as_count
from .characterization.circuits import DesignCircuits
from .characterization.design import Design
from .characterization.options import checked_option, draw_design
from .characterization.submission import ReservoirData, Submission, default_sampler
from .reservoir_analysis import ReservoirAnalysis
from .serialization import StoredReservoir

_SHOTS = 1024
_ANY_WIDTH = 2**16


class ReservoirExperiment(BaseExperiment):
    """Measure a reservoir's memory, forgetting and coherence influx.

    The experiment has three runs, whose inputs are uniform in the reservoir's ``input_range``: one
    long series, one short series from two initial states, and a few steps from the maximally mixed
    state. `ReservoirAnalysis` describes the results, and `_default_experiment_options` the options.
    Noise comes from the backend or sampler alone.

    Args:
        reservoir: What to measure. One that is not yet placed is placed on the device that it
            meets; one that is keeps its placement.
        backend: Where ``run()`` sends the circuits.
        physical_qubits: The device qubit for each of the step's qubits. By default these are the
            placement's, or else the device's best.

    Raises:
        ValueError: If ``backend`` or ``physical_qubits`` contradicts the reservoir's placement.
    """

    def __init__(
        self,
        reservoir: Reservoir | StoredReservoir,
        backend: BackendV2 | None = None,
        physical_qubits: Sequence[int] | None = None,
    ) -> None:
        if isinstance(reservoir, StoredReservoir):
            reservoir = reservoir.reservoir
        specification_of(reservoir)
        if not reservoir.num_channels:
            raise ValueError("reservoir has no input channel, so it has nothing to remember.")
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
        qubits = placed or qubits or tuple(range(reservoir.num_qubits))
        super().__init__(qubits, analysis=ReservoirAnalysis())
        if backend is not None:
            self._move_to(backend)

    @classmethod
    def _default_experiment_options(cls) -> Options:
        """Default experiment options.

        Experiment Options:
            num_steps (int | None): The length of the memory run, washout included. By default
                100 rows, or four for each feature if that is more, follow the washout.
            washout (int | None): The first rows, which are not analysed. By default 20, and at
                most a quarter of ``num_steps``.
            window (int | None): How many of the latest inputs each circuit of the memory run
                replays to read observables; ``None`` replays all. Parities need no replay.
            max_delay (int | None): The longest delay in the memory capacity, inclusive. ``None``
                goes on until the rest cannot be told from chance.
            echo_steps (int): The length of the run from two initial states.
            echo_states (list[str] | None): Their two labels, of ``0``, ``1``, ``+`` and ``-`` in
                Qiskit's order. By default all zeros and all ones.
            influx_steps (int): The steps taken from the maximally mixed state.
            seed (int | Generator | None): Draws the inputs. ``None`` draws a seed, once.
        """
        options = super()._default_experiment_options()
        options.update_options(
            num_steps=None,
            washout=None,
            window=100,
            max_delay=10,
            echo_steps=20,
            echo_states=None,
            influx_steps=10,
            seed=0,
        )
        return options

    def set_experiment_options(self, **fields: Any) -> None:
        """Set the options that `_default_experiment_options` lists."""
        super().set_experiment_options(
            **{name: checked_option(name, value, self.num_qubits) for name, value in fields.items()}
        )

    @property
    def reservoir(self) -> Reservoir:
        """What is run. On a device it is the placed reservoir, and so the device's twin."""
        return self._reservoir

    def circuits(self) -> list[QuantumCircuit]:
        """The circuits on qubits 0 to N-1; on a device they are already in its instructions."""
        design = self._design()
        builder = DesignCircuits(design, self._reservoir, _destination(self.backend).target)
        return [builder.build(index) for index in range(len(design.settings))]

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

        ``shots`` defaults to the sampler's own default, or to 1024 without a sampler. A sampler
        needs no backend.
        """
        experiment = self._prepared(backend, sampler, run_options)
        if sampler is None or getattr(sampler, "_backend", None) is not None:
            return BaseExperiment.run(experiment, None, sampler, analysis, timeout, backend_run)

        # The framework refuses a sampler that has no backend.
        experiment._finalize()
        circuits, data = experiment._transpiled_circuits(), experiment._initialize_experiment_data()
        jobs = experiment._run_jobs(circuits, sampler, shots=experiment.run_options.shots)
        data.add_jobs(jobs, timeout=timeout)
        chosen: Any = experiment.analysis if analysis == "default" else analysis
        return chosen.run(data) if chosen else data

    def cost(self, sampler: Any = None, *, shots: int | None = None) -> Cost:
        """The circuits, shots, jobs and QPU seconds that `run` would take. Nothing is submitted."""
        experiment = self._prepared(None, sampler, {"shots": shots})
        return experiment._submission(sampler, vars(experiment.run_options)).cost

    def job_info(self, backend: BackendV2 | None = None) -> dict[str, int]:
        """How the circuits divide among jobs, under the framework's names."""
        experiment = self._prepared(backend, None, {})
        sizes = list(map(len, experiment._submission(None, vars(experiment.run_options)).jobs))
        return {
            "Total number of circuits in the experiment": sum(sizes),
            "Maximum number of circuits per job": max(sizes),
            "Total number of jobs": len(sizes),
        }

    def config(self) -> ExperimentConfig:
        """The arguments and options, with the reservoir as it is placed."""
        qubits = (
            None
            if self._picks_qubits and not self._reservoir.backend_name
            else self.physical_qubits
        )
        return replace(
            super().config(),
            args=(StoredReservoir(self._reservoir),),
            kwargs={"backend": self.backend, "physical_qubits": qubits and list(qubits)},
        )

    def _prepared(
        self, backend: BackendV2 | None, sampler: Any, run_options: dict[str, Any]
    ) -> "ReservoirExperiment":
        """A copy with the backend and options of one run."""
        experiment: ReservoirExperiment = self.copy()
        if (shots := run_options.get("shots")) is None:
            shots = self.run_options.get("shots") or default_shots(sampler, _SHOTS)
        experiment.set_run_options(**{**run_options, "shots": as_count(shots, "shots", minimum=2)})
        own_backend = (
            None if sampler is None else getattr(checked_sampler(sampler), "_backend", None)
        )
        if (chosen := own_backend or backend) is not None:
            experiment._move_to(chosen)
        return experiment

    def _design(self) -> Design:
        return draw_design(self._reservoir, self.experiment_options)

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

    def _finalize(self) -> None:
        design = self._design()
        rows = len(design.inputs) - max(design.washout, design.max_delay or 0)
        try:
            require_rows(max(rows, 0), len(design.features))
        except ValueError as error:
            warnings.warn(f"This run cannot give memory_capacity. {error}", stacklevel=2)

    def _transpiled_circuits(self) -> list[QuantumCircuit]:
        if self._set_transpile_options:
            return list(super()._transpiled_circuits())
        qubits = self.physical_qubits
        width = self.backend.num_qubits if is_device(self.backend) else max(qubits) + 1
        return [widen(circuit, qubits, width) for circuit in self.circuits()]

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
        design = self._design()
        inputs = specification_of(self._reservoir).parse_inputs(design.inputs)
        pub = Pub("The experiment", self._reservoir, inputs)
        return Submission(pub, [s.reading for s in design.settings], sampler, shots, most)

    def _metadata(self) -> dict[str, Any]:
        return {**super()._metadata(), "reservoir_design": self._design().text}


def _destination(backend: BackendV2 | None) -> Destination:
    """What the estimator would find out about a sampler on ``backend``."""
    return Destination(SimpleNamespace(backend=backend))

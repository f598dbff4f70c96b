"""Process tomography of a reservoir's step, as an experiment."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from qiskit.circuit import QuantumCircuit
from qiskit.transpiler import Target
from qiskit_experiments.framework import BaseExperiment, ExperimentConfig, Options
from qiskit_experiments.library.tomography import ProcessTomography

from ..device.calibration import is_device, is_same_device
from ..device.transpiling import checked_qubits
from ..primitives.estimator import Cost, JobLimits
from ..primitives.estimator.destination import checked_sampler, is_simulated
from ..primitives.protocols import Reading, translated, widen
from ..reservoir import Reservoir
from ..scalars import as_count
from .characterization.submission import ReservoirData, Submission, default_sampler
from .serialization import StoredReservoir
from .tomography_analysis import StepTomographyAnalysis
from .tomography_fit import MEASUREMENTS, NUM_MEASUREMENTS, NUM_PREPARATIONS, PREPARATIONS
from .tomography_process import (
    as_pub,
    bare_step,
    checked_input,
    checked_steps,
    pulse_decay,
    repeated_step,
)

_MOST_QUBITS = 3


class StepTomography(BaseExperiment):
    """Measure a step's transfer matrix, coherence influx and spectral radius at one input.

    The framework's ``ProcessTomography`` runs twice, interleaved: with the step and with nothing.
    Dividing one result by the other removes the errors of preparation and readout. That takes
    ``2 * 18**n`` circuits for ``n`` qubits. They are built in the backend's instructions and never
    transpiled, so no input lets the step be optimised away. Measurements in the step are averaged
    over their outcomes; the reservoir's initial circuit and features play no part.

    The results are described in `StepTomographyAnalysis`.

    Args:
        reservoir: One of up to three qubits. Noise comes from the backend alone.
        u: The input: a number, or one for each channel.
        backend: Where to run. A reservoir that is not placed is placed on it.
        physical_qubits: The device qubit of each of the step's qubits. By default these are the
            reservoir's own, or the best on ``backend``, or else the first ones.
        num_steps: How often the step is repeated. A step that forgets slowly needs many for its
            forgetting to show. This sets the experiment option of the same name.

    Raises:
        ValueError: If the reservoir is too wide, or is placed elsewhere.
    """

    def __init__(
        self,
        reservoir: Reservoir,
        u: Any,
        backend: Any = None,
        physical_qubits: Sequence[int] | None = None,
        *,
        num_steps: int = 1,
    ) -> None:
        if isinstance(reservoir, StoredReservoir):
            reservoir = reservoir.reservoir
        self._u, self._reservoir = checked_input(reservoir, u), bare_step(reservoir)
        width, placed = reservoir.num_qubits, reservoir.physical_qubits
        if width > _MOST_QUBITS:
            raise ValueError(
                f"reservoir has {width} qubits, but tomography takes at most {_MOST_QUBITS}. "
                "ReservoirExperiment takes any number."
            )
        if physical_qubits is not None:
            available = backend.num_qubits if is_device(backend) else 2**31
            physical_qubits = checked_qubits(physical_qubits, width, available, "physical_qubits")
            if placed not in (None, physical_qubits):
                raise ValueError(
                    f"physical_qubits is {physical_qubits}, but the reservoir is on {placed}."
                )
        qubits = self._placed(backend, physical_qubits).physical_qubits or physical_qubits
        super().__init__(qubits or range(width), StepTomographyAnalysis(), backend)
        self.set_experiment_options(num_steps=num_steps)

    @classmethod
    def _default_experiment_options(cls) -> Options:
        options = super()._default_experiment_options()
        options.num_steps = 1
        return options

    @classmethod
    def _default_run_options(cls) -> Options:
        options = super()._default_run_options()
        options.shots = 256
        return options

    def set_experiment_options(self, **fields: Any) -> None:
        """Set ``num_steps``, or the framework's ``max_circuits``."""
        if "num_steps" in fields:
            fields["num_steps"] = checked_steps(fields["num_steps"])
        super().set_experiment_options(**fields)

    def set_transpile_options(self, **fields: Any) -> None:
        """Refuse them, since they could only change the step that is to be measured."""
        if fields and fields != {"optimization_level": 0}:
            raise ValueError(
                f"StepTomography is never transpiled, so it cannot take {', '.join(fields)}. "
                "Choose the step's instructions with Reservoir.on_backend."
            )

    def circuits(self) -> list[QuantumCircuit]:
        """The circuits on qubits 0 to ``n - 1``, in the backend's instructions."""
        reservoir = self._placed(self.backend, self.physical_qubits)
        target = None if self.backend is None else self.backend.target
        bases = {
            "preparation_basis": _TranslatedBasis(PREPARATIONS, target),
            "measurement_basis": _TranslatedBasis(MEASUREMENTS, target),
        }
        decay, halves = pulse_decay(target, self.physical_qubits), []
        for steps in (0, self.experiment_options.num_steps):
            process = repeated_step(reservoir, self._u, steps, target)
            process.metadata = {"steps": steps, "u": self._u.tolist(), "pulse_decay": decay}
            halves.append(ProcessTomography(process, analysis=None, **bases).circuits())
        # Side by side in time, the two see the same readout even if it drifts.
        return [circuit for pair in zip(*halves, strict=True) for circuit in pair]

    def cost(self, sampler: Any = None, *, shots: int | None = None) -> Cost:
        """The circuits, shots, jobs and QPU seconds that ``run`` would take; nothing is submitted.

        The pulses that prepare and rotate each qubit are not counted.
        """
        options = {**vars(self.run_options), **({} if shots is None else {"shots": shots})}
        return self._submission(sampler, options).cost

    def config(self) -> ExperimentConfig:
        """The arguments and options, in a form that the framework's JSON encoder keeps."""
        return replace(
            super().config(),
            args=(StoredReservoir(self._reservoir), self._u.tolist()),
            kwargs={"physical_qubits": list(self.physical_qubits)},
        )

    def _initialize_experiment_data(self) -> ReservoirData:
        return ReservoirData(experiment=self)

    def _transpiled_circuits(self) -> list[QuantumCircuit]:
        width = (
            self.backend.num_qubits if is_device(self.backend) else max(self.physical_qubits) + 1
        )
        return [widen(circuit, self.physical_qubits, width) for circuit in self.circuits()]

    def _max_circuits(self, backend: Any = None) -> int:
        by_shots = max(1, JobLimits().executions // (self.run_options.shots or 1))
        return min(by_shots, super()._max_circuits(backend) or by_shots)

    def _run_jobs(self, circuits: Any, sampler: Any = None, **run_options: Any) -> Any:
        if self._backend_run:
            return super()._run_jobs(circuits, sampler, **run_options)
        return self._submission(sampler, run_options).run(circuits)

    def _submission(self, sampler: Any, run_options: Mapping[str, Any]) -> Submission:
        if sampler is None:
            sampler = default_sampler(self.backend, run_options)
        backend = getattr(checked_sampler(sampler), "_backend", None) or self.backend
        pub = as_pub(self._placed(backend, self.physical_qubits), self._u, "The experiment")
        halves = [Reading(0, steps, 0) for steps in (0, self.experiment_options.num_steps)]
        settings = (NUM_PREPARATIONS * NUM_MEASUREMENTS) ** self.num_qubits
        shots = as_count(run_options["shots"], "shots")
        most = super()._max_circuits(backend) if backend else self.experiment_options.max_circuits
        return Submission(pub, halves * settings, sampler, shots, most)

    def _placed(self, backend: Any, qubits: Sequence[int] | None) -> Reservoir:
        reservoir = self._reservoir
        if not is_device(backend):
            return reservoir
        if (name := reservoir.backend_name) is None:
            # Simulated devices run on Aer, which lacks the mid-circuit measure and reset.
            is_real = not is_simulated(backend)
            return reservoir.on_backend(backend, qubits, mid_circuit_instructions=is_real)
        if not is_same_device(name, backend):
            raise ValueError(f"backend is {backend.name}, but the reservoir is placed on {name}.")
        return reservoir


class _TranslatedBasis:
    """One of the framework's bases, whose circuits come in a target's gates."""

    def __init__(self, basis: Any, target: Target | None) -> None:
        self.index_shape = basis.index_shape
        self.circuit = cache(lambda index, qubits: translated(basis.circuit(index, qubits), target))

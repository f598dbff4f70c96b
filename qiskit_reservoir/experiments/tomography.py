"""Process tomography of a reservoir's step, as an experiment."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from qiskit.circuit import QuantumCircuit
from qiskit.transpiler import Target
from qiskit_experiments.framework import ExperimentConfig, Options
from qiskit_experiments.library.tomography import ProcessTomography

from ..primitives.estimator.pubs import Pub
from ..primitives.protocols import translated
from ..reservoir import Reservoir
from .placed_experiment import PlacedExperiment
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


class StepTomography(PlacedExperiment):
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
        self._u = checked_input(reservoir, u)
        if reservoir.num_qubits > _MOST_QUBITS:
            raise ValueError(
                f"reservoir has {reservoir.num_qubits} qubits, but tomography takes at most "
                f"{_MOST_QUBITS}. ReservoirExperiment takes any number."
            )
        super().__init__(bare_step(reservoir), StepTomographyAnalysis(), backend, physical_qubits)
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
        reservoir, target = self._reservoir, self._target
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

    def config(self) -> ExperimentConfig:
        """The arguments and options, with the reservoir as it is placed."""
        config = super().config()
        return replace(config, args=(*config.args, self._u.tolist()))

    def _transpiled_circuits(self) -> list[QuantumCircuit]:
        return list(map(self._layout.widened, self.circuits()))

    def _workload(self) -> tuple[Pub, list[tuple[int, int | None]]]:
        settings = (NUM_PREPARATIONS * NUM_MEASUREMENTS) ** self.num_qubits
        halves: list[tuple[int, int | None]] = [(0, 0), (self.experiment_options.num_steps, 0)]
        return as_pub(self._reservoir, self._u, "The experiment"), halves * settings


class _TranslatedBasis:
    """One of the framework's bases, whose circuits come in a target's gates."""

    def __init__(self, basis: Any, target: Target | None) -> None:
        self.index_shape = basis.index_shape
        self.circuit = cache(lambda index, qubits: translated(basis.circuit(index, qubits), target))

"""`ReservoirExperiment`."""

import warnings
from collections.abc import Sequence
from typing import Any

from qiskit.circuit import QuantumCircuit
from qiskit.providers import BackendV2
from qiskit_experiments.framework import Options

from ..analysis.capacity.estimate.jackknife import require_rows
from ..primitives.estimator.pubs import Pub
from ..primitives.protocols import Layout
from ..reservoir import Reservoir, specification_of
from .characterization.circuits import DesignCircuits
from .characterization.design import Design
from .characterization.options import checked_option, draw_design
from .placed_experiment import PlacedExperiment
from .reservoir_analysis import ReservoirAnalysis
from .serialization import StoredReservoir


class ReservoirExperiment(PlacedExperiment):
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
        super().__init__(reservoir, ReservoirAnalysis(), backend, physical_qubits)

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

    def circuits(self) -> list[QuantumCircuit]:
        """The circuits on qubits 0 to N-1; on a device they are already in its instructions."""
        return self._circuits(None)

    def _transpiled_circuits(self) -> list[QuantumCircuit]:
        if self.transpile_options != self._default_transpile_options():
            return list(super()._transpiled_circuits())
        return self._circuits(self._layout)

    def _circuits(self, layout: Layout | None) -> list[QuantumCircuit]:
        design = self._design()
        builder = DesignCircuits(design, self._reservoir, self._target, layout)
        return [builder.build(index) for index in range(len(design.settings))]

    def _design(self) -> Design:
        return draw_design(self._reservoir, self.experiment_options)

    def _workload(self) -> tuple[Pub, list[tuple[int, int | None]]]:
        design = self._design()
        inputs = specification_of(self._reservoir).parse_inputs(design.inputs)
        shapes = [(setting.steps, setting.basis) for setting in design.settings]
        return Pub("The experiment", self._reservoir, inputs), shapes

    def _finalize(self) -> None:
        design = self._design()
        rows = len(design.inputs) - max(design.washout, design.max_delay or 0)
        try:
            require_rows(max(rows, 0), len(design.features))
        except ValueError as error:
            warnings.warn(f"This run cannot give memory_capacity. {error}", stacklevel=2)

    def _metadata(self) -> dict[str, Any]:
        return {**super()._metadata(), "reservoir_design": self._design().text}

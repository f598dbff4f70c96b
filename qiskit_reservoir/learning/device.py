"""Features that a ``ReservoirEstimator`` measures."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from qiskit_reservoir.circuits.inputs import Sequences
from qiskit_reservoir.learning.data import end_to_end
from qiskit_reservoir.reservoir import Reservoir

if TYPE_CHECKING:
    from qiskit_reservoir.primitives import ReservoirEstimator


@dataclass(frozen=True)
class Device:
    """An estimator and the shots for each of its circuits. Fitted models never keep one."""

    estimator: ReservoirEstimator
    shots: int | None

    @property
    def effective_shots(self) -> int | None:
        """The shots that a run takes, or None if it gives exact values."""
        from qiskit_reservoir.primitives.estimator.destination import default_shots

        if self.shots is not None or self.estimator.sampler is None:
            return self.shots
        return default_shots(self.estimator.sampler)

    def place(self, reservoir: Reservoir) -> Reservoir:
        """Return the reservoir on the sampler's backend, if that is a device."""
        from qiskit_reservoir.primitives.estimator.destination import Destination

        destination = Destination(self.estimator.sampler)
        if destination.device is None:
            return reservoir
        return reservoir.on_backend(
            destination.device, mid_circuit_instructions=not destination.runs_on_aer
        )

    def measure(
        self, reservoir: Reservoir, inputs: Sequences, wanted: np.ndarray | None = None
    ) -> np.ndarray:
        """Return the features of all series, end to end, from one run of the estimator.

        Args:
            reservoir: What to run.
            inputs: Series in the reservoir's units; each begins from the initial state.
            wanted: Which rows to read, by default all. The others come back as NaN.
        """
        pub = (reservoir, inputs.shaped(inputs.values))
        job = self.estimator.run([pub if wanted is None else (*pub, wanted)], shots=self.shots)
        try:
            return end_to_end(job.result()[0].data.evs)
        except BaseException as error:  # Ctrl-C too: the caller has no other way to the job
            error.job = job  # type: ignore[attr-defined]
            error.add_note("This error's job keeps the run and its finished shots.")
            raise

"""Divide an experiment's circuits among jobs, within the service's limits, and submit them."""

from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Any

import numpy as np
from qiskit.circuit import QuantumCircuit

from ..primitives.estimator.destination import Destination
from ..primitives.estimator.packing import Cost, Group, JobLimits, Packer, cost_of
from ..primitives.estimator.pubs import Pub
from ..primitives.estimator.seeding import run_independently
from ..primitives.estimator.workload import Workload
from ..primitives.protocols import Readings

_ONE_CIRCUIT = np.zeros(1, dtype=int)


def default_sampler(backend: Any, run_options: Mapping[str, Any]) -> Any:
    """Runtime's sampler on ``backend``, with the run options that the framework would give it."""
    from qiskit_ibm_runtime import SamplerV2

    if backend is None:
        raise ValueError("The experiment has no backend. Give it one, or a sampler.")
    if run_options.get("meas_level", 2) != 2:
        raise ValueError("meas_level must be 2: the analysis needs classified shots.")
    if "noise_model" in run_options:
        raise ValueError("noise_model is no run option. Give it to the backend or the sampler.")
    sampler = SamplerV2(backend)
    execution, simulator = sampler.options.execution, sampler.options.simulator
    holders = {"init_qubits": execution, "rep_delay": execution, "seed_simulator": simulator}
    for name in holders.keys() & run_options.keys():
        setattr(holders[name], name, run_options[name])
    return sampler


class Submission:
    """An experiment's jobs on one sampler, checked against its backend before anything is sent.

    Args:
        pub: The reservoir and its inputs.
        shapes: For each circuit, the steps and the basis of a reading of the same size.
        sampler: Where to run it.
        shots: For each circuit.
        max_circuits: The most circuits in one job, besides the service's limits.
    """

    def __init__(
        self,
        pub: Pub,
        shapes: Sequence[tuple[int, int | None]],
        sampler: Any,
        shots: int,
        max_circuits: int | None,
    ) -> None:
        self._destination = Destination(sampler)
        self._workload = workload = Workload(pub, self._destination)
        packer = Packer(self._destination, JobLimits(circuits=max_circuits or JobLimits.circuits))
        for steps, basis in dict.fromkeys(shapes):
            if excess := packer.excess(workload.size(steps, basis), shots):
                raise ValueError(
                    f"One circuit of {steps:,} steps and {shots:,} shots {excess}. Use fewer "
                    "shots or steps."
                )
        for shape in shapes:
            group = Group(0, Readings(*shape, _ONE_CIRCUIT))
            packer.add(group, shots, workload.size(*shape), shares_circuit=False)
        self._parcels = packer.parcels

    @property
    def sizes(self) -> list[int]:
        """The number of circuits in each job."""
        return [len(parcel.groups) for parcel in self._parcels]

    @property
    def cost(self) -> Cost:
        """What the jobs take. Preparations and references count as a reading's ordinary parts."""
        return cost_of(self._parcels, [self._workload], self._destination)

    def run(self, circuits: Sequence[QuantumCircuit]) -> list[Any]:
        """Submit the circuits. If that fails midway, the error names the jobs sent."""
        sent: list[Any] = []
        waiting = iter(circuits)
        try:
            for index, parcel in enumerate(self._parcels):
                pubs = [(circuit,) for circuit in islice(waiting, len(parcel.groups))]
                sent.append(run_independently(self._destination, pubs, parcel.shots, index))
        except BaseException as error:
            if sent:
                error.add_note(f"These jobs were submitted: {[job.job_id() for job in sent]}.")
            raise
        return sent

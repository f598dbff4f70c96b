"""Divide an experiment's circuits among jobs, within the service's limits, and submit them."""

from collections.abc import Iterable, Mapping, Sequence
from concurrent import futures
from typing import Any

import numpy as np
from qiskit.circuit import QuantumCircuit
from qiskit_experiments.framework import ExperimentData

from ...primitives.estimator import packing
from ...primitives.estimator.destination import Destination
from ...primitives.estimator.pubs import Pub
from ...primitives.estimator.seeding import reseeds_each_pub, run_independently
from ...primitives.estimator.workload import Workload
from ...primitives.protocols import Reading


class ReservoirData(ExperimentData):
    """Experiment data that is still analysed when a job fails.

    The framework cancels the analysis instead, and so hides what the other jobs measured. It has no
    public switch for that.
    """

    def _wait_for_futures(self, futs: Iterable[futures.Future], *args: Any, **kwargs: Any) -> bool:
        super()._wait_for_futures(futs := list(futs), *args, **kwargs)
        return all(future.done() for future in futs)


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
        readings: For each circuit, a reading of the same size.
        sampler: Where to run it.
        shots: For each circuit.
        max_circuits: The most circuits in one job, besides the service's limits.

    Attributes:
        jobs: The indices of each job's circuits, in order.
    """

    def __init__(
        self,
        pub: Pub,
        readings: Sequence[Reading],
        sampler: Any,
        shots: int,
        max_circuits: int | None,
    ) -> None:
        self._destination = destination = Destination(sampler)
        self._workload, self._readings, self._shots = Workload(pub, destination), readings, shots
        limits = packing.JobLimits()
        most = 1 if reseeds_each_pub(destination) else max_circuits or limits.circuits
        capacity = {
            "executions": limits.executions,
            "control instructions on one qubit": limits.control_instructions,
            "seconds": packing.seconds_for_shots(destination, limits),
            "circuits": most,
        }
        self.jobs: list[list[int]] = []
        full = np.array([*capacity.values(), limits.payload_bytes], dtype=float)
        room = np.zeros_like(full)
        for index, reading in enumerate(self._readings):
            size = self._workload.size(reading.steps, reading.basis)
            needs = np.array([shots, size.control, shots * size.seconds, 1, size.circuit_bytes])
            for (name, limit), need in zip(capacity.items(), needs, strict=False):
                if need > limit:
                    raise ValueError(
                        f"One circuit of {reading.steps:,} steps and {shots:,} shots takes "
                        f"{need:,.0f} {name}, but a job may have {limit:,.0f}. Use fewer "
                        "shots or steps."
                    )
            if (needs > room).any():
                self.jobs.append([])
                room = full.copy()
            self.jobs[-1].append(index)
            room -= needs

    @property
    def cost(self) -> packing.Cost:
        """What the jobs take. Preparations and references count as a reading's ordinary parts."""
        parcels = [
            packing.Parcel(self._shots, [packing.Group(0, [self._readings[k]]) for k in job])
            for job in self.jobs
        ]
        return packing.cost_of(parcels, [self._workload], self._destination)

    def run(self, circuits: Sequence[QuantumCircuit]) -> list[Any]:
        """Submit the circuits. If that fails midway, the error names the jobs sent."""
        sent: list[Any] = []
        try:
            for index, job in enumerate(self.jobs):
                pubs = [circuits[k] for k in job]
                sent.append(run_independently(self._destination, pubs, self._shots, index))
        except BaseException as error:
            if sent:
                error.add_note(f"These jobs were submitted: {[job.job_id() for job in sent]}.")
            raise
        return sent

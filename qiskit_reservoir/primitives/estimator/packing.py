"""Divide readings among jobs, within the service's limits, and add up what they cost."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple

import numpy as np

from ...scalars import as_count, as_real
from ..protocols import Reading
from .destination import Destination, option
from .seeding import reseeds_each_pub
from .workload import Workload

#: Shots for each PUB's number and reading.
Demand = Mapping[tuple[int, Reading], int]

# IBM's guide "Workload usage" charges about this much for loading a job.
_SECONDS_PER_JOB = 2.0
# A job that overruns its time is stopped and charged, so estimates stay well short of the limit.
_TIME_MARGIN = 0.8


@dataclass(frozen=True, kw_only=True)
class JobLimits:
    """The most that one job may hold. The defaults are those of IBM's service.

    Attributes:
        executions: Circuits times shots.
        circuits: Circuits, counting each row of a parametrised PUB.
        control_instructions: For any one qubit. ``rz`` counts 1, ``sx`` 2, a two-qubit gate 5, a
            measurement 10 and a reset 17.
        qpu_seconds: Time on the device. Jobs are filled to 80% of this, or of the sampler's
            ``max_execution_time`` if that is less.
        payload_bytes: An estimate of the upload, before compression. A circuit that is larger
            gets a job to itself.
    """

    executions: int = 10_000_000
    circuits: int = 10_000_000
    control_instructions: int = 26_800_000
    qpu_seconds: float = 3 * 3600.0
    payload_bytes: int = 64_000_000

    def __post_init__(self) -> None:
        for name in (f.name for f in fields(self)):
            if name != "qpu_seconds":
                as_count(getattr(self, name), name)
        if as_real(self.qpu_seconds, "qpu_seconds") <= 0:
            raise ValueError(f"qpu_seconds must be positive, got {self.qpu_seconds}.")


def checked_limits(limits: Any) -> JobLimits:
    """A user's ``limits`` argument."""
    if limits is not None and not isinstance(limits, JobLimits):
        raise TypeError(f"limits must be a JobLimits, not {type(limits).__name__}.")
    return limits or JobLimits()


def seconds_for_shots(destination: Destination, limits: JobLimits) -> float:
    """The time that the shots of one job may take."""
    if destination.device is None:
        return math.inf
    allowed = option(destination.sampler, "max_execution_time") or option(
        destination.sampler, "environment.max_execution_time"
    )
    return _TIME_MARGIN * min(limits.qpu_seconds, allowed or math.inf) - _SECONDS_PER_JOB


@dataclass(frozen=True)
class Cost:
    """What a run would take.

    Attributes:
        circuits: Circuits, counting each row of a parametrised PUB.
        shots: The shots of all circuits together.
        gates: The gates of all circuits together, each circuit counted once.
        two_qubit_gates: Those that act on more than one qubit.
        jobs: The jobs that would be submitted.
        qpu_seconds: An estimate of the charge: each shot's duration and the delay after it, and
            2 s for each job. It is ``None`` unless the sampler has a device.
    """

    circuits: int
    shots: int
    gates: int
    two_qubit_gates: int
    jobs: int
    qpu_seconds: float | None

    def __str__(self) -> str:
        time = "" if self.qpu_seconds is None else f", about {self.qpu_seconds:,.1f} QPU seconds"
        counts = {
            "circuit": self.circuits,
            "shot": self.shots,
            "gate": self.gates,
            "job": self.jobs,
        }
        circuits, shots, gates, jobs = (
            f"{n:,} {noun}{'s' * (n != 1)}" for noun, n in counts.items()
        )
        return f"{circuits}, {shots}, {gates} ({self.two_qubit_gates:,} two-qubit), {jobs}{time}"


class Group(NamedTuple):
    """One PUB of the sampler: readings of equal length and basis, from our PUB numbered ``pub``."""

    pub: int
    readings: list[Reading]


@dataclass
class Parcel:
    """One job. Runtime wants all of its PUBs to have the same shots."""

    shots: int
    groups: list[Group] = field(default_factory=list)


def pack(
    demand: Demand, workloads: Sequence[Workload], destination: Destination, limits: JobLimits
) -> list[Parcel]:
    """The jobs that meet ``demand``, exactly."""
    seconds = seconds_for_shots(destination, limits)
    alike: dict[tuple[int, int, int, int | None], list[Reading]] = defaultdict(list)
    for (pub, reading), shots in demand.items():
        size = workloads[pub].size(reading.steps, reading.basis)
        most = int(min(limits.executions, seconds / size.seconds if size.seconds else math.inf))
        if size.control > limits.control_instructions or most < 1:
            raise ValueError(_too_long(workloads[pub], reading, limits, most < 1))
        parts = -(-shots // most)
        for part in range(parts):
            alike[(shots + part) // parts, pub, reading.steps, reading.basis].append(reading)

    capacity = np.array(
        [
            *(limits.executions, limits.circuits, limits.control_instructions),
            *(seconds, limits.payload_bytes),
        ]
    )
    one_pub_each = reseeds_each_pub(destination)
    parcels: list[Parcel] = []
    room = capacity.copy()
    for (shots, pub, steps, basis), readings in sorted(alike.items(), key=lambda e: -e[0][0]):
        size = workloads[pub].size(steps, basis)
        shares = workloads[pub].can_share_circuit(steps, basis)
        each = np.array([shots, 1, size.control, shots * size.seconds, size.angle_bytes])
        once = np.array([0, 0, 0, 0, size.circuit_bytes])
        done = 0
        while done < len(readings):
            is_open = parcels and parcels[-1].shots == shots and not one_pub_each
            if not is_open or (room < once + each).any():
                parcels.append(Parcel(shots))
                room = capacity.copy()
            fitting = ((room - once)[each > 0] / each[each > 0]).min()
            count = max(1, min(int(fitting), len(readings) - done)) if shares else 1
            parcels[-1].groups.append(Group(pub, readings[done : done + count]))
            room -= once + count * each
            done += count
    return parcels


def _too_long(workload: Workload, reading: Reading, limits: JobLimits, in_time: bool) -> str:
    size = workload.size(reading.steps, reading.basis)
    excess = (
        f"takes {size.seconds:.3g} s for one shot, which with the {_SECONDS_PER_JOB:g} s of "
        "loading is more than a job's time allows"
        if in_time
        else f"has {size.control:,} control instructions on one qubit, and a job may have "
        f"{limits.control_instructions:,}"
    )
    remedy = "a shorter series" if reading.basis is None else "a shorter window"
    return (
        f"{workload.pub.name} needs a circuit of {reading.steps:,} steps that {excess}. "
        f"Use {remedy}."
    )


def cost_of(
    parcels: Sequence[Parcel], workloads: Sequence[Workload], destination: Destination
) -> Cost:
    """What these jobs take."""
    circuits = shots = gates = wide = 0
    seconds = _SECONDS_PER_JOB * len(parcels)
    for parcel in parcels:
        for pub, readings in parcel.groups:
            size, count = workloads[pub].size(readings[0].steps, readings[0].basis), len(readings)
            circuits += count
            shots += count * parcel.shots
            gates += count * size.gates
            wide += count * size.two_qubit_gates
            seconds += count * parcel.shots * size.seconds
    timed = None if destination.device is None else seconds
    return Cost(circuits, shots, gates, wide, len(parcels), timed)

"""Divide readings among jobs, within the service's limits, and add up what they cost."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple

from ...scalars import as_count, as_real
from ..protocols import Readings
from .destination import Destination, option
from .workload import Size, Workload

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
        conditions: The ``if_test`` blocks of all circuits, on a device. One that tests a single
            bit counts 1, and one that tests 60 counts 8.
        qpu_seconds: Time on the device. Jobs are filled to 80% of this, or of the sampler's
            ``max_execution_time`` if that is less.
        payload_bytes: An estimate of the upload, before compression. A circuit that is larger
            gets a job to itself.
    """

    executions: int = 10_000_000
    circuits: int = 10_000_000
    control_instructions: int = 26_800_000
    conditions: int = 2400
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


@dataclass(frozen=True)
class Cost:
    """What a run would take.

    Attributes:
        circuits: Circuits, counting each row of a parametrised PUB.
        shots: The shots of all circuits together.
        gates: The gates of all circuits together, each circuit counted once.
        two_qubit_gates: Those that act on more than one qubit.
        jobs: The jobs that would be submitted.
        qpu_seconds: An estimate of the charge: each shot's reset, duration and the delay after it,
            and 2 s for each job. It is ``None`` unless the sampler has a device.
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
    """One PUB of the sampler: readings from our PUB numbered ``pub``."""

    pub: int
    readings: Readings


@dataclass
class Parcel:
    """One job. Runtime wants all of its PUBs to have the same shots."""

    shots: int
    groups: list[Group] = field(default_factory=list)


#: The shots that each circuit of some groups needs.
Demand = Iterable[tuple[int, Group]]


class Packer:
    """Fills jobs one after another, and keeps the circuits in the order in which they come.

    Attributes:
        parcels: The jobs so far.
    """

    def __init__(self, destination: Destination, limits: JobLimits) -> None:
        self._destination = destination
        self.parcels: list[Parcel] = []
        seconds = conditions = math.inf
        if destination.device is not None:
            allowed = option(destination.sampler, "max_execution_time") or option(
                destination.sampler, "environment.max_execution_time"
            )
            seconds = _TIME_MARGIN * min(limits.qpu_seconds, allowed or math.inf) - _SECONDS_PER_JOB
            conditions = limits.conditions
        self._capacity: dict[str, float] = {
            "executions": limits.executions,
            "seconds": seconds,
            "control instructions on one qubit": limits.control_instructions,
            "if_test conditions": conditions,
            "circuits": limits.circuits,
            "bytes": limits.payload_bytes,
        }
        self._room: list[float] = []

    def most_shots(self, size: Size) -> int:
        """The shots of one such circuit that a job can take, and at least one."""
        executions, seconds, *_ = self._capacity.values()
        most = max(1, int(min(executions, seconds / size.seconds if size.seconds else math.inf)))
        is_rounded_up = math.prod(self._destination.batches(most)) > most
        return max(1, most // 2) if is_rounded_up else most

    def excess(self, size: Size, shots: int) -> str:
        """What one such circuit has too much of for any job, if anything."""
        needs = map(sum, zip(*self._needs(size, shots), strict=True))
        # A circuit that is too large to share an upload is still sent.
        for (name, limit), need in zip(list(self._capacity.items())[:-1], needs, strict=False):
            if need > limit:
                return f"takes {need:,.9g} {name}, but a job may have {max(limit, 0):,.9g}"
        return ""

    def add(self, group: Group, shots: int, size: Size, shares_circuit: bool) -> None:
        """Add circuits that have no `excess`; with ``shares_circuit``, as the rows of a PUB."""
        once, each = self._needs(size, shots)
        done, total = 0, len(group.readings.starts)
        while done < total:
            is_open = self.parcels and self.parcels[-1].shots == shots
            if not is_open or self._fitting(once, each) < 1:
                self.parcels.append(Parcel(shots))
                self._room = list(self._capacity.values())
            count = 1
            if shares_circuit and total - done > 1:
                count = max(1, int(min(self._fitting(once, each), total - done)))
            part = group.readings.only(slice(done, done + count))
            self.parcels[-1].groups.append(Group(group.pub, part))
            self._room = [r - a - count * b for r, a, b in zip(self._room, once, each, strict=True)]
            done += count

    def _needs(self, size: Size, shots: int) -> tuple[list[float], list[float]]:
        """What a PUB takes of each capacity for its circuit, and for each of its rows."""
        batches, each = self._destination.batches(shots)
        taken = batches * each
        return (
            [0, 0, 0, size.conditions, 0, size.circuit_bytes],
            [taken, taken * size.seconds, batches * size.control, 0, batches, size.angle_bytes],
        )

    def _fitting(self, once: list[float], each: list[float]) -> float:
        return min(
            (room - a) / b if b else math.inf if room >= a else 0
            for room, a, b in zip(self._room, once, each, strict=True)
        )


def pack(
    demand: Demand, workloads: Sequence[Workload], destination: Destination, limits: JobLimits
) -> list[Parcel]:
    """The jobs that meet ``demand``, exactly. A circuit's shots are divided if they must be."""
    packer, divided = Packer(destination, limits), []
    for shots, group in demand:
        workload, (steps, basis, _) = workloads[group.pub], group.readings
        size = workload.size(steps, basis)
        parts = -(-shots // packer.most_shots(size))
        if excess := packer.excess(size, -(-shots // parts)):
            raise ValueError(
                f"{workload.pub.name} needs a circuit of {steps:,} steps that {excess}. "
                f"Use a shorter {'series' if basis is None else 'window'}."
            )
        shares = workload.can_share_circuit(steps, basis)
        divided += [(group, (shots + part) // parts, size, shares) for part in range(parts)]
    for entry in sorted(divided, key=lambda entry: -entry[1]):
        packer.add(*entry)
    return packer.parcels


def cost_of(
    parcels: Sequence[Parcel], workloads: Sequence[Workload], destination: Destination
) -> Cost:
    """What these jobs take."""
    circuits = shots = gates = wide = 0
    seconds = _SECONDS_PER_JOB * len(parcels)
    for parcel in parcels:
        taken = math.prod(destination.batches(parcel.shots))
        for pub, (steps, basis, starts) in parcel.groups:
            size, count = workloads[pub].size(steps, basis), len(starts)
            circuits += count
            shots += count * taken
            gates += count * size.gates
            wide += count * size.two_qubit_gates
            seconds += count * taken * size.seconds
    timed = None if destination.device is None else seconds
    return Cost(circuits, shots, gates, wide, len(parcels), timed)

"""What a run asked for, what has come back, and the metadata that links the two."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from qiskit.primitives import PrimitiveResult

from ..protocols import REGISTER, Readings, Tally, grouped
from .destination import Destination
from .packing import Group, Parcel
from .pubs import Pub
from .workload import Workload

_KEY, _VERSION = "qiskit_reservoir", 1


@dataclass(frozen=True)
class Run:
    """What all the jobs of one call to ``run`` have in common."""

    id: str
    window: int | None
    shots: int
    on_hardware: bool


class Ledger:
    """Counts each job's shots towards the features.

    Attributes:
        run: For restored jobs, ``None`` until one has been read.
    """

    def __init__(self, pubs: Sequence[Pub], run: Run | None) -> None:
        self.pubs, self.run = pubs, run
        self._tallies = [Tally(pub.reservoir, len(pub.inputs.values)) for pub in pubs]
        self._placements = [pub.placement for pub in pubs]

    def tags(self, parcel: Parcel) -> list[dict[str, Any]]:
        """The metadata of each circuit of a job, in types that Runtime keeps as they are."""
        tags: list[dict[str, Any]] = [
            {"pub": pub, "steps": steps, "basis": basis, "starts": starts.tolist()}
            for pub, (steps, basis, starts) in parcel.groups
        ]
        # Every job describes the whole run, so that any one of them is enough to complete it.
        described = [
            {"inputs": pub.inputs_digest, "reservoir": pub.reservoir_digest, "placement": placement}
            for pub, placement in zip(self.pubs, self._placements, strict=True)
        ]
        tags[0].update(version=_VERSION, run=asdict(self._known_run()), pubs=described)
        return [{_KEY: tag} for tag in tags]

    def add(self, job_id: str, result: Any, parcel: Parcel | None) -> None:
        """Count a job's result, wholly or not at all. Without ``parcel`` its metadata is used."""
        results = list(result) if isinstance(result, Iterable) else []
        groups = parcel.groups if parcel else self._recognise(job_id, results)
        if len(results) != len(groups):
            raise ValueError(f"Job {job_id} has {len(results)} results for {len(groups)} PUBs.")
        records: list[Any] = [getattr(one.data, REGISTER, None) for one in results]
        for group, record in zip(groups, records, strict=True):
            if not hasattr(record, "num_shots") or record.size != len(group.readings.starts):
                raise ValueError(f"Job {job_id} does not have the shots of its circuits.")
        for (pub, readings), record in zip(groups, records, strict=True):
            packed = record.array
            self._tallies[pub].add(readings, packed.reshape(-1, *packed.shape[-2:]))

    def owed(self, on_the_way: Iterable[Parcel] = ()) -> list[tuple[int, Group]]:
        """The shots that have not come back, and that these jobs will not bring."""
        run, demand = self._known_run(), []
        missing = [{k: run.shots - n for k, n in tally.shots.items()} for tally in self._tallies]
        for parcel in on_the_way:
            for index, readings in parcel.groups:
                missing[index][readings.basis][readings.last_rows] -= parcel.shots
        for index, pub in enumerate(self.pubs):
            for readings in pub.readings(run.window):
                demand += owed_groups(
                    index, readings, missing[index][readings.basis][readings.last_rows]
                )
        return demand

    def workloads(self, destination: Destination) -> list[Workload]:
        """Each PUB, checked against the sampler. All of a run's shots come from the same qubits."""
        if destination.is_hardware != self._known_run().on_hardware:
            raise ValueError("sampler would mix simulated shots with those of a real device.")
        for pub, placement in zip(self.pubs, self._placements, strict=True):
            if pub.placement != placement:
                raise ValueError(_misplaced(pub, placement))
        return [Workload(pub, destination) for pub in self.pubs]

    def result(self, job_ids: Sequence[str]) -> PrimitiveResult:
        """The features so far."""
        run = self._known_run()
        results = [
            pub.result(
                *tally.features(),
                shots=run.shots,
                window=run.window,
                backend_name=placement and placement[0],
                physical_qubits=placement and tuple(placement[1]),
            )
            for pub, tally, placement in zip(
                self.pubs, self._tallies, self._placements, strict=True
            )
        ]
        return PrimitiveResult(results, {"version": 2, "job_ids": list(job_ids)})

    def _known_run(self) -> Run:
        if self.run is None:
            raise ValueError(
                "None of the jobs has a result, so the run's shots and window are unknown and "
                "there is nothing to keep. Run the pubs again."
            )
        return self.run

    def _recognise(self, job_id: str, results: Sequence[Any]) -> list[Group]:
        tags = read_tags(job_id, results, _KEY, _VERSION, "ReservoirEstimator")
        run, described = Run(**tags[0]["run"]), tags[0]["pubs"]
        if len(described) != len(self.pubs):
            raise ValueError(
                f"pubs has {len(self.pubs)} entries, but job {job_id} is from a run of "
                f"{len(described)}."
            )
        for pub, entry in zip(self.pubs, described, strict=True):
            if entry["inputs"] != pub.inputs_digest:
                raise ValueError(f"{pub.name} has other inputs than job {job_id} ran.")
            if entry["reservoir"] != pub.reservoir_digest:
                raise ValueError(f"{pub.name} has another reservoir than job {job_id} ran.")
            if pub.placement not in (None, entry["placement"]):
                raise ValueError(_misplaced(pub, entry["placement"]))
        require_same_run(job_id, self.run, run)
        self.run, self._placements = run, [entry["placement"] for entry in described]
        return [
            Group(t["pub"], Readings(t["steps"], t["basis"], np.array(t["starts"]))) for t in tags
        ]


def owed_groups(pub: int, readings: Readings, missing: np.ndarray) -> list[tuple[int, Group]]:
    """The circuits that miss some shots, by that number."""
    parts: Any = [(int(missing[0]), readings.starts)]
    if len(missing) > 1 and missing.min() < missing.max():
        parts = grouped(missing, readings.starts)
    return [(n, Group(pub, readings._replace(starts=starts))) for n, starts in parts if n > 0]


def read_tags(job_id: str, results: Sequence[Any], key: str, version: int, owner: str) -> list[Any]:
    """The metadata that ``owner`` left under ``key`` in each circuit of a restored job."""
    tags = [getattr(r, "metadata", {}).get("circuit_metadata", {}).get(key) for r in results]
    if not tags or not all(tags) or "version" not in tags[0]:
        raise ValueError(f"jobs has {job_id}, which {owner} did not submit.")
    if tags[0]["version"] != version:
        raise ValueError(f"jobs has {job_id}, which another version of the package submitted.")
    return tags


def require_same_run(job_id: str, known: Any, found: Any) -> None:
    """Refuse a restored job whose run's ``id`` is not that of the jobs before it, if any."""
    if known is not None and known.id != found.id:
        raise ValueError(
            f"jobs has {job_id}, which is from another run than the jobs before it. Restore "
            "each run on its own."
        )


def _misplaced(pub: Pub, placement: list[Any] | None) -> str:
    if placement is None:
        return f"{pub.name} has a placed reservoir, but the jobs ran one that was not placed."
    return (
        f"{pub.name} has a reservoir that is not where the jobs ran it: on {placement[0]}, with "
        f"on_backend(backend, qubits={placement[1]})."
    )

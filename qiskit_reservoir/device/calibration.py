"""What a backend reports about its qubits.

A number that it gives for some qubits and not for others is taken to be the worst working one.
Qiskit and Aer take it to be perfect, which would draw every layout to the uncalibrated qubits.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

from qiskit.providers import BackendV2
from qiskit.transpiler import Target

from ..circuits.actions import Qubits

#: A gate or readout with this error, or more, does not work.
BROKEN = 0.5
#: A device's own instructions for the middle of a circuit.
MID_CIRCUIT = {"measure": "measure_2", "reset": "reset_2"}
#: A fractional gate takes only some angles, and one that holds the input cannot be folded.
UNUSED = "rzz"

_REPORTS: WeakKeyDictionary[BackendV2, tuple[Target, dict[int, tuple[float, float]]]]
_REPORTS = WeakKeyDictionary()


@dataclass(frozen=True)
class Calibration:
    """Plain numbers for a set of device qubits, which are numbered from 0 here.

    Attributes:
        instructions: The duration in seconds and the error, by name and qubits. An error is
            ``None`` if the backend gives none for that instruction.
        lifetimes: Each qubit's T1 and T2 in seconds, infinite if the backend gives none at all.
        misreadings: Each qubit's chance of reading 1 for 0, and 0 for 1, where that is known.
        dt: The backend's time step in seconds.
    """

    instructions: Mapping[tuple[str, Qubits], tuple[float, float | None]]
    lifetimes: tuple[tuple[float, float], ...]
    misreadings: tuple[tuple[float, float] | None, ...]
    dt: float | None

    @classmethod
    def of(cls, backend: BackendV2, qubits: Sequence[int]) -> "Calibration":
        """Read the calibration of ``qubits``."""
        target = target_of(backend)
        instructions = {}
        for name, entries in sorted(instructions_on(target, qubits).items()):
            own = {on: _reported(entries[on]) for on in sorted(entries)}
            if any(None in numbers for numbers in own.values()):
                filled = durations_and_errors(target, name)
                own = {on: filled[tuple(qubits[index] for index in on)] for on in own}
            instructions.update({(name, on): numbers for on, numbers in own.items()})
        misreadings = tuple(map(_misreadings(backend).get, qubits))
        return cls(
            instructions, tuple(lifetimes(target, q) for q in qubits), misreadings, target.dt
        )


def target_of(backend: Any) -> Target:
    """The target of a user's ``backend`` argument."""
    if not isinstance(backend, BackendV2):
        raise TypeError(f"backend must be a BackendV2, not {type(backend).__name__}.")
    return backend.target


def is_device(backend: Any) -> bool:
    """Whether ``backend``, which may be ``None``, has calibrated qubits."""
    entries = () if backend is None else target_of(backend).values()
    return any(any(entry.values()) for entry in entries)


def is_same_device(name: str | None, backend: BackendV2) -> bool:
    """Whether ``backend`` is the one with this name. Aer renames the backends that it imitates."""
    return name is not None and _own_name(name) == _own_name(backend.name)


def _own_name(name: str) -> str:
    return name.removeprefix("aer_simulator_from(").removesuffix(")")


def is_broken(properties: Any) -> bool:
    """Whether a target's entry for an instruction says that it does not work."""
    return bool((getattr(properties, "error", None) or 0) >= BROKEN)


def _reported(properties: Any) -> tuple[Any, Any]:
    return getattr(properties, "duration", None), getattr(properties, "error", None)


def durations_and_errors(target: Target, name: str) -> dict[Qubits, tuple[float, float | None]]:
    """An instruction's duration and error on each of its qubits, with the gaps filled."""
    given = {on: _reported(p) for on, p in target.get(name, {}).items() if on is not None}
    longest = max((duration for duration, _ in given.values() if duration), default=None)
    worst = max((e for _, e in given.values() if e is not None and e < BROKEN), default=None)
    ordinary = next((plain for plain, mid in MID_CIRCUIT.items() if mid == name), None)
    # A mid-circuit instruction with no numbers of its own has those of the ordinary one.
    others = durations_and_errors(target, ordinary) if ordinary else {}
    filled = {}
    for on, (duration, error) in given.items():
        other_duration, other_error = others.get(on, (0.0, None))
        filled[on] = (
            (longest or other_duration) if duration is None else duration,
            next((e for e in (error, worst, other_error) if e is not None), None),
        )
    return filled


def instructions_on(target: Target, qubits: Sequence[int]) -> dict[str, dict[Qubits, Any]]:
    """The properties of the instructions that act within ``qubits``, renumbered from 0."""
    index_of, chosen = {qubit: index for index, qubit in enumerate(qubits)}, set(qubits)
    return {
        name: {
            tuple(index_of[qubit] for qubit in on): properties
            for on, properties in entries.items()
            if on is not None and chosen.issuperset(on)
        }
        for name, entries in target.items()
    }


def lifetimes(target: Target, qubit: int) -> tuple[float, float]:
    """T1 and T2; a T2 above twice T1 is a measurement error, and is cut to that."""
    reports = target.qubit_properties or [None] * target.num_qubits
    t1, t2 = (
        getattr(reports[qubit], name, None)
        or min(filter(None, (getattr(other, name, None) for other in reports)), default=math.inf)
        for name in ("t1", "t2")
    )
    return t1, min(t2, 2 * t1)


def coupler_errors(target: Target) -> dict[frozenset[int], float]:
    """The error of the best two-qubit gate on each coupler that works."""
    errors: dict[frozenset[int], float] = {}
    for name in (name for name in target if name != UNUSED):
        for on, (_, known) in durations_and_errors(target, name).items():
            if len(on) == 2 and (error := known or 0.0) < BROKEN:
                errors[frozenset(on)] = min(error, errors.get(frozenset(on), error))
    return errors


def qubit_errors(target: Target, name: str) -> list[float]:
    """An instruction's error on each qubit; 1 where only other qubits have the instruction."""
    known = {on[0]: error or 0.0 for on, (_, error) in durations_and_errors(target, name).items()}
    return [known.get(qubit, 1.0 if known else 0.0) for qubit in range(target.num_qubits)]


def dead_qubits(target: Target) -> list[int]:
    """The qubits whose readout or pulses do not work."""
    errors = zip(*(qubit_errors(target, name) for name in ("measure", "sx", "x")), strict=True)
    return [qubit for qubit, own in enumerate(errors) if max(own) >= BROKEN]


def _misreadings(backend: BackendV2) -> dict[int, tuple[float, float]]:
    """Only IBM's backends have the two readout errors apart, and not in their target."""
    # A fake backend parses its whole report for each call. A refresh brings a new target.
    if _REPORTS.get(backend, [None])[0] is not backend.target:
        report = backend.properties() if hasattr(backend, "properties") else None
        names, found = ("prob_meas1_prep0", "prob_meas0_prep1"), {}
        for qubit in range(len(report.qubits) if report else 0):
            values = report.qubit_property(qubit)  # type: ignore[union-attr]
            if all(name in values for name in names):
                found[qubit] = float(values[names[0]][0]), float(values[names[1]][0])
        _REPORTS[backend] = backend.target, found
    return _REPORTS[backend][1]

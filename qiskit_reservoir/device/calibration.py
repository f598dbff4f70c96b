"""What a backend reports about some of its qubits."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from qiskit.providers import BackendV2
from qiskit.transpiler import Target

from ..circuits.actions import Qubits

#: A gate or readout with this error, or more, does not work.
BROKEN = 0.5


@dataclass(frozen=True)
class Calibration:
    """Plain numbers for a set of device qubits, which are numbered from 0 here.

    Attributes:
        instructions: The duration in seconds and the error, by name and qubits. An error is
            ``None`` where the backend gives none.
        lifetimes: Each qubit's T1 and T2 in seconds, infinite where the backend gives none.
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
        instructions = {
            (name, local): (
                (properties and properties.duration) or 0.0,
                properties and properties.error,
            )
            for name, entries in instructions_on(target, qubits).items()
            for local, properties in entries.items()
        }
        # Only IBM's backends have the two readout errors apart, and not in their target.
        report = backend.properties() if hasattr(backend, "properties") else None
        misreadings = tuple(_misreadings(report, qubit) for qubit in qubits)
        return cls(
            instructions, tuple(lifetimes(target, q) for q in qubits), misreadings, target.dt
        )


def target_of(backend: Any) -> Target:
    """The target of a user's ``backend`` argument."""
    if not isinstance(backend, BackendV2):
        raise TypeError(f"backend must be a BackendV2, not {type(backend).__name__}.")
    return backend.target


def instructions_on(target: Target, qubits: Sequence[int]) -> dict[str, dict[Qubits, Any]]:
    """The properties of the instructions that act within ``qubits``, renumbered from 0."""
    index_of = {qubit: index for index, qubit in enumerate(qubits)}
    return {
        name: {
            tuple(index_of[qubit] for qubit in on): properties
            for on, properties in entries.items()
            if on is not None and all(qubit in index_of for qubit in on)
        }
        for name, entries in target.items()
    }


def lifetimes(target: Target, qubit: int) -> tuple[float, float]:
    """T1 and T2; a T2 above twice T1 is a measurement error, and is cut to that."""
    properties = target.qubit_properties[qubit] if target.qubit_properties else None
    t1, t2 = (getattr(properties, name, None) or math.inf for name in ("t1", "t2"))
    return t1, min(t2, 2 * t1)


def coupler_errors(target: Target) -> dict[frozenset[int], float]:
    """The error of the best two-qubit gate on each coupler that works."""
    errors: dict[frozenset[int], float] = {}
    for entries in target.values():
        for on, properties in entries.items():
            error = (properties and properties.error) or 0.0
            if on is not None and len(on) == 2 and error < BROKEN:
                errors[frozenset(on)] = min(error, errors.get(frozenset(on), error))
    return errors


def _misreadings(report: Any, qubit: int) -> tuple[float, float] | None:
    values = report.qubit_property(qubit) if report and qubit < len(report.qubits) else {}
    if "prob_meas1_prep0" not in values or "prob_meas0_prep1" not in values:
        return None
    return float(values["prob_meas1_prep0"][0]), float(values["prob_meas0_prep1"][0])

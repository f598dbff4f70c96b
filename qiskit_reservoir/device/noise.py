"""Noise that attaches to instructions, as an Aer noise model's does."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np
from qiskit.circuit import Delay, Instruction

from ..circuits.actions import Action, Applied, Measurement, Transfer, expand
from ..circuits.kinds import is_measure, is_reset

#: An instruction's `error_name` and its qubits.
Site = tuple[str, tuple[int, ...]]


def error_name(instruction: Instruction) -> str:
    """What tells this instruction's error from others on the same qubits."""
    if isinstance(instruction, Delay):
        return f"delay[{instruction.duration} {instruction.unit}]"
    return lookup_name(instruction)


def lookup_name(instruction: Instruction) -> str:
    """The name under which Aer looks for an instruction's error: a gate's label, if it has one."""
    ignores_label = (
        is_measure(instruction) or is_reset(instruction) or isinstance(instruction, Delay)
    )
    return str((not ignores_label and getattr(instruction, "label", None)) or instruction.name)


def misread(parts: Iterable[Action], confusion: np.ndarray | None) -> list[Action]:
    """``parts``, with this readout error on their measurement."""
    return [replace(a, confusion=confusion) if isinstance(a, Measurement) else a for a in parts]


@dataclass(frozen=True, eq=False)
class Noise:
    """Errors by instruction and qubits.

    Attributes:
        channels: Pauli transfer matrices, in Qiskit's order. Each acts after its instruction, or
            before it for a measurement.
        confusions: For measurements, ``[true outcome, reported outcome]`` probabilities.
            Observables use the entries of ``measure``.
    """

    channels: Mapping[Site, np.ndarray]
    confusions: Mapping[Site, np.ndarray]

    def applied_to(self, actions: Iterable[Action]) -> list[Action]:
        """The expanded ``actions``, with their errors."""
        return expand(actions, self._dress)

    def readout(
        self, qubit: int, rotated: bool = False
    ) -> tuple[np.ndarray | None, np.ndarray | None]:
        """The channel before, and the confusion of, a final measurement of ``qubit``.

        The rotation for X or Y is no gate of the step, so ``rotated`` changes nothing.
        """
        return self.channels.get(("measure", (qubit,))), self.confusions.get(("measure", (qubit,)))

    def _dress(self, applied: Applied, parts: list[Action]) -> list[Action]:
        name, qubits = applied.instruction.name, applied.qubits
        ptm = self.channels.get((error_name(applied.instruction), qubits))
        errors: list[Action] = [] if ptm is None else [Transfer(qubits, ptm)]
        if is_measure(applied.instruction):
            return errors + misread(parts, self.confusions.get((name, qubits)))
        return parts + errors

    def shifted(self, offset: int) -> "Noise":
        """The same noise on qubits whose indices are larger by ``offset``."""
        channels, confusions = (
            {(name, tuple(q + offset for q in qubits)): m for (name, qubits), m in table.items()}
            for table in (self.channels, self.confusions)
        )
        return Noise(channels, confusions)

    def __or__(self, other: "Noise") -> "Noise":
        return Noise({**self.channels, **other.channels}, {**self.confusions, **other.confusions})

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Noise) and all(
            ours.keys() == theirs.keys() and all(np.array_equal(ours[k], theirs[k]) for k in ours)
            for ours, theirs in (
                (self.channels, other.channels),
                (self.confusions, other.confusions),
            )
        )

    def __repr__(self) -> str:
        return f"<Noise: {len(self.channels)} channels, {len(self.confusions)} readout errors>"

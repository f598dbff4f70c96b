"""A reservoir's noise, resolved for its own instructions."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from qiskit.circuit import Instruction

from ..circuits.actions import NoiseSite

#: An instruction's `error_name` and its qubits.
Site = tuple[str, tuple[int, ...]]


def error_name(instruction: Instruction) -> str:
    """What tells this instruction's error from others on the same qubits."""
    if instruction.name == "delay":
        return f"delay[{instruction.duration} {instruction.unit}]"
    return str(instruction.label or instruction.name)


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

    def channel_at(self, site: NoiseSite) -> np.ndarray | None:
        """The error at ``site``, if it has one."""
        return self.channels.get((error_name(site.instruction), site.qubits))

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

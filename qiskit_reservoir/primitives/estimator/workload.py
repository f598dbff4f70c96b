"""The circuits of one PUB on one sampler: their sizes, and the sampler's PUBs."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from qiskit.circuit import Gate, QuantumCircuit

from ...circuits.actions import Applied
from ...circuits.flatten import flatten
from ...circuits.kinds import is_measure, is_reset
from ...device.device_noise import DeviceNoise, NoiseSettings
from ..protocols import Reading, ReadingCircuits, widen
from .destination import Destination
from .pubs import Pub

# What each instruction counts towards IBM's limit on control instructions for a qubit.
_VIRTUAL, _ONE_QUBIT, _TWO_QUBIT, _MEASURE, _RESET = 1, 2, 5, 10, 17
_BYTES_PER_INSTRUCTION, _BYTES_PER_ANGLE = 60, 11


class Size(NamedTuple):
    """One circuit.

    Attributes:
        instructions: All of them, for the size of the payload.
        gates: Its gates, in both branches of an ``if_test``.
        two_qubit_gates: Those on two qubits or more.
        seconds: The time of one shot, with the wait after it; 0 with no device.
        control: The control instructions of its busiest qubit.
        angles: The parameter values that it takes.
    """

    instructions: int
    gates: int
    two_qubit_gates: int
    seconds: float
    control: int
    angles: int

    @property
    def circuit_bytes(self) -> int:
        """An estimate of the circuit's upload."""
        return _BYTES_PER_INSTRUCTION * self.instructions

    @property
    def angle_bytes(self) -> int:
        """An estimate of the upload for each row of its parameter values."""
        return _BYTES_PER_ANGLE * self.angles


class Workload:
    """A PUB that has been checked against a sampler."""

    def __init__(self, pub: Pub, destination: Destination) -> None:
        destination.check_reservoir(pub)
        self.pub, self._destination = pub, destination
        self._circuits = circuits = ReadingCircuits(pub.reservoir, destination.target)
        self._bound_steps: dict[int, QuantumCircuit] = {}
        self._sizes: dict[tuple[int, int | None], Size] = {}
        # Barriers keep the pieces of a circuit apart, so their sizes and durations add.
        self._initial, self._step = self._measure(circuits.initial), self._measure(circuits.step)
        self._endings: dict[int | None, np.ndarray] = {None: self._step}
        by_probe: dict[int | None, np.ndarray] = {None: self._step}
        for index, basis in enumerate(pub.reservoir.bases):
            if basis.probe not in by_probe:
                by_probe[basis.probe] = self._measure(circuits.last_step(index))
            self._endings[index] = by_probe[basis.probe] + self._measure(
                circuits.measurement(index)
            )

    def size(self, steps: int, basis: int | None) -> Size:
        """The size of a reading's circuit."""
        if (steps, basis) not in self._sizes:
            total = self._initial + (steps - 1) * self._step + self._endings[basis]
            self._sizes[steps, basis] = Size(
                *(int(total[0]), int(total[1]), int(total[2])),
                seconds=float(total[3]) + self._destination.rep_delay,
                control=int(total[4:].max()),
                angles=steps * self._circuits.step.num_parameters,
            )
        return self._sizes[steps, basis]

    def sampler_pub(self, readings: Sequence[Reading], metadata: dict[str, Any]) -> tuple[Any, ...]:
        """One PUB for readings of equal length and basis: bound for one, parametrised for more."""
        first, values = readings[0], None
        if len(readings) == 1:
            rows = range(first.start, first.stop)
            circuit = self._circuits.assemble([self._bound(row) for row in rows], first.basis)
        else:
            circuit, order = self._circuits.template(first.steps, first.basis)
            rows_of_each = np.array([r.start for r in readings])[:, None] + np.arange(first.steps)
            values = self._angles[rows_of_each].reshape(len(readings), -1)[:, order]
        if layout := self._destination.layout(self.pub):
            circuit = widen(circuit, *layout)
        circuit.metadata = metadata
        return (circuit,) if values is None else (circuit, values)

    def can_share_circuit(self, steps: int, basis: int | None) -> bool:
        """Whether such readings have parameters, and so can be the rows of one PUB."""
        if not self._binds_safely:
            return False
        last = (
            self._circuits.step if basis is None or steps > 1 else self._circuits.last_step(basis)
        )
        return bool(last.num_parameters)

    @cached_property
    def _binds_safely(self) -> bool:
        """Aer, and so Runtime's local mode, silently misbinds controlled gates and ``if_test``."""
        step = self._circuits.step
        return not step.has_control_flow_op() and all(
            i.is_standard_gate() and not i.is_controlled_gate()
            for i in step.data
            if i.is_parameterized()
        )

    @cached_property
    def _angles(self) -> np.ndarray:
        return self._circuits.angles(self.pub.inputs.values)

    def _bound(self, row: int) -> QuantumCircuit:
        if row not in self._bound_steps:
            (self._bound_steps[row],) = self._circuits.bound_steps(self.pub.inputs.values[[row]])
        return self._bound_steps[row]

    @cached_property
    def _timing(self) -> DeviceNoise | None:
        device, qubits = self._destination.device, self.pub.reservoir.physical_qubits
        return DeviceNoise.of(device, qubits, NoiseSettings()) if device and qubits else None

    def _measure(self, piece: QuantumCircuit) -> np.ndarray:
        """Check a piece; give its instructions, gates, wide gates, time and each qubit's load."""
        instructions = flatten(piece, "step")
        self._destination.check_instructions(self.pub, instructions)
        size = np.zeros(4 + piece.num_qubits)
        size[0], size[3] = 1, self._timing.duration(instructions) if self._timing else 0.0
        for applied in _as_submitted(instructions):
            op, is_wide = applied.instruction, len(applied.qubits) > 1
            is_gate = isinstance(op, Gate)
            size[:3] += 1, is_gate, is_gate and is_wide
            if is_gate:
                load = _TWO_QUBIT if is_wide else _VIRTUAL if op.name == "rz" else _ONE_QUBIT
            else:
                load = _MEASURE * is_measure(op) + _RESET * is_reset(op) + (op.name == "delay")
            size[[4 + qubit for qubit in applied.qubits]] += load
        return size


def _as_submitted(instructions: Any) -> Any:
    """The instructions, with those inside branches but not those that define a gate."""
    for applied in instructions:
        if isinstance(applied, Applied):
            yield applied
            if applied.instruction.name == "if_else":
                for branch in applied.parts:
                    bodies = getattr(branch, "when_true", ()) + getattr(branch, "when_false", ())
                    yield from _as_submitted(bodies)

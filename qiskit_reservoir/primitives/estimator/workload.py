"""The circuits of one PUB on one sampler: their sizes, and the sampler's PUBs."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from qiskit.circuit import Gate, QuantumCircuit

from ...circuits.actions import Applied, Branch, walk
from ...circuits.flatten import flatten
from ...circuits.kinds import is_measure, is_reset
from ...device.device_noise import DeviceNoise, NoiseSettings
from ..protocols import ReadingCircuits, Readings
from .destination import Destination
from .pubs import Pub

# What each instruction counts towards IBM's limit on control instructions for a qubit.
_VIRTUAL, _ONE_QUBIT, _TWO_QUBIT, _MEASURE, _RESET = 1, 2, 5, 10, 17
_BYTES_PER_INSTRUCTION, _BYTES_PER_ANGLE = 60, 11
# A job may have 2,400 conditions on one bit, or 300 on 60 bits.
_PER_FURTHER_BIT = 7 / 59


class Size(NamedTuple):
    """One circuit.

    Attributes:
        instructions: All of them, for the size of the payload.
        gates: Its gates, in both branches of an ``if_test``.
        two_qubit_gates: Those on two qubits or more.
        seconds: The time of one shot, with the wait after it; 0 with no device.
        control: The control instructions of its busiest qubit.
        conditions: Its load on the limit of that name.
        angles: The parameter values that it takes.
    """

    instructions: int
    gates: int
    two_qubit_gates: int
    seconds: float
    control: int
    conditions: float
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
        reservoir, layout = pub.reservoir, destination.layout(pub.reservoir)
        self._circuits = circuits = ReadingCircuits(reservoir, destination.target, layout)
        self._sizes: dict[tuple[int, int | None], Size] = {}
        # Barriers keep the pieces of a circuit apart, so their sizes and durations add.
        probes = {None, *(basis.probe for basis in reservoir.bases)}
        steps = {probe: self._measure(circuits.until(probe)) for probe in probes}
        self._initial, self._step = self._measure(circuits.initial), steps[None]
        self._endings: dict[int | None, np.ndarray] = {None: self._step}
        for index, basis in enumerate(reservoir.bases):
            self._endings[index] = steps[basis.probe] + self._measure(circuits.measurement(index))

    def size(self, steps: int, basis: int | None) -> Size:
        """The size of a reading's circuit."""
        if (steps, basis) not in self._sizes:
            total = self._initial + (steps - 1) * self._step + self._endings[basis]
            instructions, gates, wide, seconds, conditions, *loads = total.tolist()
            self._sizes[steps, basis] = Size(
                *(int(instructions), int(gates), int(wide)),
                seconds=seconds + self._destination.seconds_between_shots,
                control=int(max(loads)),
                conditions=conditions,
                angles=steps * self._circuits.step.num_parameters,
            )
        return self._sizes[steps, basis]

    def sampler_pub(self, readings: Readings, metadata: dict[str, Any]) -> tuple[Any, ...]:
        """The sampler's PUB: bound for one circuit, and parametrised for more."""
        steps, basis, starts = readings
        if len(starts) == 1:
            pub: Any = (self._circuits.bound(self._angles[starts[0] : starts[0] + steps], basis),)
        else:
            circuit, order = self._circuits.template(steps, basis)
            width = self._angles.shape[1]
            rows = sliding_window_view(self._angles.ravel(), steps * width)[starts * width]
            takes_all = np.array_equal(order, np.arange(steps * width))
            pub = circuit, rows if takes_all else rows.take(order, axis=1)
        pub[0].metadata = metadata
        return tuple(pub)

    def can_share_circuit(self, steps: int, basis: int | None) -> bool:
        """Whether such readings have parameters, and so can be the rows of one PUB."""
        probe = None if basis is None or steps > 1 else self.pub.reservoir.bases[basis].probe
        return self._binds_safely and bool(self._circuits.until(probe).num_parameters)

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
        return np.ascontiguousarray(self._circuits.angles(self.pub.inputs.values))

    @cached_property
    def _timing(self) -> DeviceNoise | None:
        device, qubits = self._destination.device, self.pub.reservoir.physical_qubits
        return DeviceNoise.of(device, qubits, NoiseSettings()) if device and qubits else None

    def _measure(self, piece: QuantumCircuit) -> np.ndarray:
        """Check a piece; give its three counts, its time, its conditions and each qubit's load."""
        instructions = flatten(piece, "step")
        self._destination.check_instructions(self.pub, instructions)
        counts, loads = [0, 0, 0], [0] * piece.num_qubits
        for applied in _as_submitted(instructions):
            op, is_wide = applied.instruction, len(applied.qubits) > 1
            is_gate = isinstance(op, Gate)
            counts = [counts[0] + 1, counts[1] + is_gate, counts[2] + (is_gate and is_wide)]
            if is_gate:
                load = _TWO_QUBIT if is_wide else _VIRTUAL if op.name == "rz" else _ONE_QUBIT
            else:
                load = _MEASURE * is_measure(op) + _RESET * is_reset(op) + (op.name == "delay")
            for qubit in applied.qubits:
                loads[qubit] += load
        seconds = self._timing.duration(instructions) if self._timing else 0.0
        branches = (action for action in walk(instructions) if isinstance(action, Branch))
        conditions = sum(1 + _PER_FURTHER_BIT * (len(branch.clbits) - 1) for branch in branches)
        return np.array([*counts, seconds, conditions, *loads], dtype=float)


def _as_submitted(instructions: Any) -> Any:
    """The instructions, with those inside branches but not those that define a gate."""
    for applied in instructions:
        if isinstance(applied, Applied):
            yield applied
            if applied.instruction.name == "if_else":
                for branch in applied.parts:
                    bodies = getattr(branch, "when_true", ()) + getattr(branch, "when_false", ())
                    yield from _as_submitted(bodies)

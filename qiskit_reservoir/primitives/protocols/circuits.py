"""The circuits that read a reservoir's features."""

from collections.abc import Hashable, Sequence
from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np
from qiskit.circuit import ClassicalRegister, Parameter, QuantumCircuit
from qiskit.transpiler import Target

from ...circuits.actions import Branch, Measurement, walk
from ...circuits.composing import append_circuit
from ...circuits.kinds import is_probe
from ...reservoir import Reservoir, specification_of
from .angles import AngleStep
from .readings import measured_letters
from .translation import for_simulator, rotation_to_z

#: The name of each circuit's only classical register. With several, qiskit-experiments would join
#: them in whatever order the service returned them.
REGISTER = "c"


class Layout(NamedTuple):
    """The device qubit of each of a step's qubits, and the number of qubits of the device."""

    qubits: Sequence[int]
    width: int

    def empty(self, num_clbits: int) -> QuantumCircuit:
        """A circuit as wide as the device."""
        circuit = QuantumCircuit(self.width)
        circuit.add_register(ClassicalRegister(num_clbits, REGISTER))
        return circuit

    def widened(self, circuit: QuantumCircuit) -> QuantumCircuit:
        """``circuit`` on these qubits, with its name and metadata."""
        wide = self.empty(circuit.num_clbits)
        wide.name, wide.metadata = circuit.name, circuit.metadata
        append_circuit(wide, circuit, [wide.qubits[qubit] for qubit in self.qubits], wide.clbits)
        return wide


class _Frame(NamedTuple):
    """The size of a register, where the first step writes, and how far each later step moves."""

    size: int
    first: int
    stride: int


class _Lead(NamedTuple):
    """An initial circuit and some whole steps, with which later circuits may begin too."""

    frame: _Frame
    angles: np.ndarray
    circuit: QuantumCircuit


class _Shape(NamedTuple):
    """The last circuit of some basis, and a template once a second has had the same length."""

    initial: QuantumCircuit  # keeps its id from being reused
    steps: int
    template: tuple[QuantumCircuit, np.ndarray] | None = None


class ReadingCircuits:
    """Builds a reservoir's circuits, without its noise.

    A circuit is the initial circuit and some steps, with barriers between them. With a ``basis``,
    an index in ``reservoir.bases``, the last step stops at that basis's probe, and the measured
    qubits are rotated and written to the first clbits. With ``basis=None``, step ``t`` writes its
    ``k`` clbits from ``t * k`` on.

    Args:
        reservoir: What to read. If it is placed, its circuits are in the device's instructions.
        target: The sampler's. For a placed reservoir it gives the gates of the rotations, by
            default ``rz`` and ``sx``. For any other, what it lacks is written out exactly.
        layout: Where the step's qubits go; by default they stay as they are.

    Attributes:
        initial: The initial circuit, at the logical width.
        step: The step at that width, with its angles as parameters.
    """

    def __init__(
        self, reservoir: Reservoir, target: Target | None = None, layout: Layout | None = None
    ) -> None:
        specification = specification_of(reservoir)
        is_placed = specification.placement is not None
        step, self.initial = reservoir.step, reservoir.initial
        if target is not None and not is_placed:
            step = for_simulator(step, target, "step")
            self.initial = for_simulator(self.initial, target, "initial")
        self._angles = AngleStep(step, specification.channels, reservoir.input_range)
        self.step, self._bases = self._angles.circuit, specification.bases
        self._layout = layout or Layout(range(step.num_qubits), step.num_qubits)
        self._rotations = {a: rotation_to_z(a, is_placed, target) for a in "XY"}
        # Steps that only lead up to a reading overwrite each other's clbits, unless a skipped
        # measurement could then leave an old value behind.
        branches = (a for a in walk(specification.step_instructions) if isinstance(a, Branch))
        self._reuses_clbits = not any(isinstance(a, Measurement) for a in walk(branches))
        self._leads: dict[Hashable, _Lead] = {}
        self._shapes: dict[tuple[int, int | None], _Shape] = {}
        self._index_of: dict[Parameter, int] = {}
        self.until, self.measurement = cache(self._until), cache(self._measurement)
        self._ending = cache(lambda basis: self._layout.widened(self.measurement(basis)))
        self._bound_step = lru_cache(len(self._bases) + 2)(self._step_with)

    def angles(self, inputs: np.ndarray) -> np.ndarray:
        """Each step's parameter values, ``(T, angles)``, for checked inputs ``(T, channels)``."""
        return self._angles.values(inputs)

    def bound(
        self, angles: np.ndarray, basis: int | None, initial: QuantumCircuit | None = None
    ) -> QuantumCircuit:
        """One circuit. It is quickest after one of the same length, or one that it begins with.

        Args:
            angles: Rows of `angles`. With none, ``basis`` is measured on the initial state.
            basis: An index in ``reservoir.bases``, or ``None`` for the parities.
            initial: Replaces the reservoir's initial circuit, and must suit the sampler as it is.
                Its clbits go at the register's end.
        """
        initial = self.initial if initial is None else initial
        shape = self._shapes.get(key := (id(initial), basis))
        if shape is None or shape.steps != len(angles):
            self._shapes[key] = _Shape(initial, len(angles))
            return self._joined(angles, basis, initial)
        # For a window that slides, binding is ten times quicker than joining the steps.
        circuit, order = shape.template or self._template(len(angles), basis, initial)
        self._shapes[key] = shape._replace(template=(circuit, order))
        return circuit.assign_parameters(angles.ravel()[order])

    def template(self, steps: int, basis: int | None) -> tuple[QuantumCircuit, np.ndarray]:
        """A parametrised circuit, and each parameter's index in ``angles(u).ravel()``."""
        return self._template(steps, basis, self.initial)

    def _template(
        self, steps: int, basis: int | None, initial: QuantumCircuit
    ) -> tuple[QuantumCircuit, np.ndarray]:
        circuit = self._joined(self._symbols(steps), basis, initial)
        return circuit, np.array([self._index_of[p] for p in circuit.parameters], dtype=int)

    def _joined(
        self, angles: np.ndarray, basis: int | None, initial: QuantumCircuit
    ) -> QuantumCircuit:
        frame = self._frame(len(angles), basis, initial)
        probe = None if basis is None or not len(angles) else self._bases[basis].probe
        whole = angles if probe is None else angles[:-1]
        key = id(initial), frame.first, probe is None, angles.dtype
        lead = self._leads.get(key)
        if lead is None or lead.frame != frame or not _begins_with(whole, lead.angles):
            lead = _Lead(frame, whole[:0], self._layout.empty(frame.size))
            self._append(lead.circuit, initial, frame.size - initial.num_clbits)
        for t in range(len(lead.angles), len(whole)):
            step = self._bound_step(tuple(whole[t].tolist()), None)
            self._append(lead.circuit, step, frame.first + t * frame.stride)
        self._leads[key], circuit = lead._replace(angles=whole), lead.circuit.copy()
        if probe is not None:
            last = self._bound_step(tuple(angles[-1].tolist()), probe)
            self._append(circuit, last, frame.first + len(whole) * frame.stride)
        if basis is not None:
            # Naming the bits would make Qiskit index all those of each new circuit.
            circuit.compose(self._ending(basis), inplace=True, copy=False)
        return circuit

    def _symbols(self, steps: int) -> np.ndarray:
        """Parameters in place of `angles`."""
        size = steps * len(self._angles.parameters)
        known = self._index_of
        # Qiskit sorts parameters by name, and values that are in order need no rearranging.
        known.update({Parameter(f"angle_{k:05}"): k for k in range(len(known), size)})
        return np.fromiter(known, object, size).reshape(steps, size // (steps or 1))

    def _frame(self, steps: int, basis: int | None, initial: QuantumCircuit) -> _Frame:
        width = self.step.num_clbits
        first = 0 if basis is None else self.measurement(basis).num_clbits
        if basis is not None and self._reuses_clbits:
            return _Frame(first + min(steps, 1) * width + initial.num_clbits, first, 0)
        return _Frame(first + steps * width + initial.num_clbits, first, width)

    def _append(self, circuit: QuantumCircuit, piece: QuantumCircuit, first_clbit: int) -> None:
        qubits = circuit.qubits
        clbits = circuit.clbits[first_clbit : first_clbit + piece.num_clbits]
        append_circuit(circuit, piece, [qubits[qubit] for qubit in self._layout.qubits], clbits)

    def _step_with(self, values: tuple[Any, ...], probe: int | None) -> QuantumCircuit:
        named = dict(zip(self._angles.parameters, values, strict=True))
        return self.until(probe).assign_parameters(named, flat_input=True, strict=False)

    def _until(self, probe: int | None) -> QuantumCircuit:
        """A barrier, and the step up to this probe or to its end."""
        part = self.step.copy_empty_like()
        part.barrier()
        probes = [k for k, instruction in enumerate(self.step.data) if is_probe(instruction)]
        for instruction in self.step.data[: None if probe is None else probes[probe]]:
            part.append(instruction, copy=False)
        return part

    def _measurement(self, basis: int) -> QuantumCircuit:
        """A barrier, and the rotations and measurements of ``basis``."""
        letters = measured_letters(self._bases[basis])
        circuit = QuantumCircuit(self.step.num_qubits, len(letters))
        circuit.barrier()
        for qubit, letter in letters:
            for instruction in () if letter == "Z" else self._rotations[letter].data:
                circuit.append(instruction.operation, [qubit], copy=False)
        circuit.measure([qubit for qubit, _ in letters], range(len(letters)))
        return circuit


def _begins_with(rows: np.ndarray, start: np.ndarray) -> bool:
    return np.array_equal(rows[: len(start)], start)

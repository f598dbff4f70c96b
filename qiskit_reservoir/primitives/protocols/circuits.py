"""The circuits that read a reservoir's features."""

from collections.abc import Sequence

import numpy as np
from qiskit.circuit import ClassicalRegister, ParameterVector, QuantumCircuit
from qiskit.transpiler import Target

from ...circuits.actions import Branch, Measurement, walk
from ...circuits.composing import append_circuit
from ...circuits.kinds import is_probe
from ...reservoir import Reservoir, specification_of
from .angles import AngleStep
from .readings import measured_letters
from .translation import for_simulator, rotation_to_z

#: The name of each circuit's only classical register.
REGISTER = "c"


class ReadingCircuits:
    """Builds a reservoir's circuits, at its logical width and without its noise.

    A circuit is the initial circuit and some steps, with barriers between them. With a ``basis``,
    an index in ``reservoir.bases``, the last step stops at that basis's probe, and the measured
    qubits are rotated and written to the first clbits. With ``basis=None``, step ``t`` writes its
    ``k`` clbits from ``t * k`` on.

    Args:
        reservoir: What to read. If it is placed, its circuits are in the device's instructions.
        target: The sampler's. For a placed reservoir it gives the gates of the rotations, by
            default ``rz`` and ``sx``. For any other, what it lacks is written out exactly.
    """

    def __init__(self, reservoir: Reservoir, target: Target | None = None) -> None:
        specification = specification_of(reservoir)
        is_placed = specification.placement is not None
        step, self.initial = reservoir.step, reservoir.initial
        if target is not None and not is_placed:
            step = for_simulator(step, target, "step")
            self.initial = for_simulator(self.initial, target, "initial")
        self._angles = AngleStep(step, specification.channels, reservoir.input_range)
        self._bases = specification.bases
        self._rotations = {a: rotation_to_z(a, is_placed, target) for a in "XYZ"}
        self._probes = [k for k, instruction in enumerate(self.step.data) if is_probe(instruction)]
        # Steps that only lead up to a reading overwrite each other's clbits, unless a skipped
        # measurement could then leave an old value behind.
        branches = (a for a in walk(specification.step_instructions) if isinstance(a, Branch))
        self._reuses_clbits = not any(isinstance(a, Measurement) for a in walk(branches))

    @property
    def step(self) -> QuantumCircuit:
        """The step, with its angles as parameters."""
        return self._angles.circuit

    def angles(self, inputs: np.ndarray) -> np.ndarray:
        """Each step's parameter values, ``(T, angles)``, for checked inputs ``(T, channels)``."""
        return self._angles.values(inputs)

    def bound_steps(self, inputs: np.ndarray) -> list[QuantumCircuit]:
        """The step for each row of checked inputs ``(T, channels)``, for use in `assemble`."""
        return [self._with(row) for row in self.angles(inputs).tolist()]

    def bound(
        self, inputs: np.ndarray, basis: int | None, *, initial: QuantumCircuit | None = None
    ) -> QuantumCircuit:
        """The circuit for checked inputs ``(T, channels)``; see `assemble`."""
        return self.assemble(self.bound_steps(inputs), basis, initial=initial)

    def template(self, steps: int, basis: int | None) -> tuple[QuantumCircuit, np.ndarray]:
        """A parametrised circuit, and each parameter's index in ``angles(u).ravel()``."""
        count = len(self._angles.parameters)
        vector = ParameterVector("angle", steps * count)
        named = [self._with(vector[t * count : (t + 1) * count]) for t in range(steps)]
        circuit = self.assemble(named, basis)
        return circuit, np.array([p.index for p in circuit.parameters], dtype=int)

    def assemble(
        self,
        steps: Sequence[QuantumCircuit],
        basis: int | None,
        *,
        initial: QuantumCircuit | None = None,
    ) -> QuantumCircuit:
        """Join steps from `bound_steps`, and read them.

        Args:
            steps: In order. With none, ``basis`` is measured on the initial state.
            basis: An index in ``reservoir.bases``, or ``None`` for the parities.
            initial: Replaces the reservoir's initial circuit; it must suit the sampler as it is.
        """
        width = self.step.num_clbits
        first = 0 if basis is None else len(measured_letters(self._bases[basis]))
        stride = 0 if basis is not None and self._reuses_clbits else width
        total = self.num_clbits(len(steps), basis)
        circuit = QuantumCircuit(self.step.num_qubits)
        circuit.add_register(ClassicalRegister(total, REGISTER))
        qubits, clbits = circuit.qubits, circuit.clbits
        append_circuit(circuit, self.initial if initial is None else initial, qubits, [])
        for t, step in enumerate(steps):
            if basis is not None and t == len(steps) - 1:
                step = self.last_step(basis, step)
            circuit.barrier()
            append_circuit(circuit, step, qubits, clbits[first + t * stride :][:width])
        if basis is not None:
            circuit.barrier()
            append_circuit(circuit, self.measurement(basis), qubits, clbits[:first])
        return circuit

    def num_clbits(self, steps: int, basis: int | None) -> int:
        """The size of the register of a circuit with this many steps."""
        if basis is None:
            return int(steps * self.step.num_clbits)
        blocks = min(steps, 1) if self._reuses_clbits else steps
        return int(len(measured_letters(self._bases[basis])) + blocks * self.step.num_clbits)

    def last_step(self, basis: int, step: QuantumCircuit | None = None) -> QuantumCircuit:
        """The part of a step that comes before the probe of ``basis``."""
        step = self.step if step is None else step
        if (probe := self._bases[basis].probe) is None:
            return step
        part = step.copy_empty_like()
        for instruction in step.data[: self._probes[probe]]:
            part.append(instruction, copy=False)
        return part

    def measurement(self, basis: int) -> QuantumCircuit:
        """The rotations and measurements of ``basis``."""
        letters = measured_letters(self._bases[basis])
        circuit = QuantumCircuit(self.step.num_qubits, len(letters))
        for qubit, letter in letters:
            if letter != "Z":
                circuit.compose(self._rotations[letter], [qubit], inplace=True)
        circuit.measure([qubit for qubit, _ in letters], range(len(letters)))
        return circuit

    def _with(self, values: Sequence[object]) -> QuantumCircuit:
        return self.step.assign_parameters(dict(zip(self._angles.parameters, values, strict=True)))


def widen(circuit: QuantumCircuit, qubits: Sequence[int], width: int) -> QuantumCircuit:
    """``circuit`` on these ``qubits`` of a device with ``width`` qubits, with its metadata."""
    wide = QuantumCircuit(width, name=circuit.name, metadata=dict(circuit.metadata))
    wide.add_bits(circuit.clbits)
    for register in circuit.cregs:
        wide.add_register(register)
    append_circuit(wide, circuit, [wide.qubits[qubit] for qubit in qubits], circuit.clbits)
    return wide

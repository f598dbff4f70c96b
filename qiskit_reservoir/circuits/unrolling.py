"""A step, bound to each input in turn, as one circuit."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, repeat
from typing import Any

import numpy as np
from qiskit.circuit import (
    Barrier,
    CircuitInstruction,
    ClassicalRegister,
    Clbit,
    IfElseOp,
    Parameter,
    QuantumCircuit,
)

from ..engine.memory import require_memory
from .composing import append_circuit, condition_on, moved_branch
from .conditions import truth_table
from .expressions import to_expression, varies
from .inputs import Domain, Sequences, snapped
from .kinds import is_composite

# Measured, with the room that a growing circuit needs while it moves.
_INSTRUCTION_BYTES = 200
_CLBIT_BYTES = 1000
_OWN_OPERATION_BYTES = 10_000


def unrolled(
    step: QuantumCircuit,
    initial: QuantumCircuit,
    channels: Sequence[Parameter],
    inputs: Sequences,
    input_range: np.ndarray,
) -> QuantumCircuit:
    """``initial``, then ``step`` for each row of ``inputs``, with barriers between them.

    Each step has its own clbits. The result shares operations with the two circuits.
    """
    template = QuantumCircuit(step.num_qubits, step.num_clbits)
    append_circuit(template, step, template.qubits, template.clbits)
    # A copy forgets its gates' Python objects, which ``replace`` would leave with the old angles.
    steps, instructions = len(inputs.values), list(template.copy().data)
    step_bytes = _INSTRUCTION_BYTES + _CLBIT_BYTES * step.num_clbits + _bytes_of(template)
    require_memory(steps * step_bytes, f"A circuit of {steps} steps")
    circuit = QuantumCircuit(step.num_qubits)
    if step.num_clbits * steps:
        circuit.add_register(ClassicalRegister(step.num_clbits * steps, "c"))
    circuit.compose(initial, inplace=True, copy=False)
    versions = _Versions(template, circuit.clbits, channels, inputs, input_range)
    circuit.global_phase += sum(versions.angles(template.global_phase))
    barrier = CircuitInstruction(Barrier(step.num_qubits), circuit.qubits)
    by_step = zip(repeat(barrier, steps), *map(versions.of, instructions), strict=True)
    for instruction in islice(chain.from_iterable(by_step), not len(initial), None):
        circuit._append(instruction)  # Qiskit's documented way to skip checks
    return circuit


class _Versions:
    """Each instruction of a step, as it is in every row."""

    def __init__(
        self,
        step: QuantumCircuit,
        clbits: Sequence[Clbit],
        channels: Sequence[Parameter],
        inputs: Sequences,
        input_range: np.ndarray,
    ) -> None:
        self._step, self._clbits = step, clbits
        self._inputs, self._input_range = inputs, input_range
        self._channel_of = {channel.name: index for index, channel in enumerate(channels)}
        self._rows = len(inputs.values)
        self._angles: dict[Any, list[float]] = {}

    def of(self, instruction: CircuitInstruction) -> Iterable[CircuitInstruction]:
        if instruction.is_control_flow():
            return self._branches(instruction)
        if _is_opaque(instruction):
            versions: Iterable[CircuitInstruction] = self._bound(instruction)
        elif instruction.is_parameterized():
            rows = zip(*map(self.angles, instruction.params), strict=True)
            versions = (instruction.replace(params=row) for row in rows)
        else:
            versions = repeat(instruction, self._rows)
        if not instruction.clbits:
            return versions
        moved = zip(versions, self._moved(instruction.clbits), strict=True)
        return (version.replace(clbits=clbits) for version, clbits in moved)

    def angles(self, value: Any) -> Iterable[float]:
        """A number or an expression in every row, computed as the simulator computes it."""
        if not varies(value):
            return repeat(float(value), self._rows)
        expression = to_expression(value, self._channel_of)
        if expression not in self._angles:
            from ..engine.kernels.formulas import Formulas

            angles = Formulas([expression])(self._inputs.values)[:, 0]
            if not np.isfinite(angles).all():  # a global phase, which simulating never needs
                Domain({expression: value}).check(self._inputs)
            self._angles[expression] = angles.tolist()
        return self._angles[expression]

    def _moved(self, clbits: Sequence[Clbit]) -> Iterable[tuple[Clbit, ...]]:
        if not clbits:
            return repeat((), self._rows)
        places = (self._step.find_bit(clbit).index for clbit in clbits)
        return zip(*(self._clbits[k :: self._step.num_clbits] for k in places), strict=True)

    def _bound(self, instruction: CircuitInstruction) -> Iterator[CircuitInstruction]:
        alone = self._step.copy_empty_like()
        alone.global_phase = 0
        alone._append(instruction)
        used = [self._channel_of[parameter.name] for parameter in alone.parameters]
        for row in snapped(self._inputs.values[:, used], self._input_range[used]):
            yield alone.assign_parameters(row).data[0]

    def _branches(self, instruction: CircuitInstruction) -> Iterator[CircuitInstruction]:
        op = instruction.operation
        tested, truth = truth_table(op.condition, "step")
        if any(body.parameters or any(i.clbits for i in body.data) for body in op.blocks):
            rows = self._bound(instruction), self._moved(instruction.clbits), self._moved(tested)
            for bound, written, read in zip(*rows, strict=True):
                yield moved_branch(bound.operation, instruction.qubits, written, read, truth)
            return
        # Such bodies are the same in every row, and only the condition moves.
        bodies = [
            QuantumCircuit.from_instructions(b.data, qubits=b.qubits, global_phase=b.global_phase)
            for b in op.blocks
        ]
        for clbits in self._moved(tested):
            moved = IfElseOp(condition_on(clbits, truth), *bodies, label=op.label)
            yield CircuitInstruction(moved, instruction.qubits)


def _bytes_of(circuit: QuantumCircuit) -> int:
    """The memory that each further copy of a step's instructions takes."""
    total = _INSTRUCTION_BYTES * len(circuit)
    for instruction in circuit.data:
        if instruction.is_control_flow() or _is_opaque(instruction):
            op = instruction.operation
            inner = [op.definition] if is_composite(op) else getattr(op, "blocks", ())
            total += _OWN_OPERATION_BYTES + sum(map(_bytes_of, inner))
    return total


def _is_opaque(instruction: CircuitInstruction) -> bool:
    """Whether it depends on the input in a way that only Qiskit's own binding can follow."""
    return not instruction.is_standard_gate() and instruction.is_parameterized()

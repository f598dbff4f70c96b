"""Reduce a circuit to `Action`s, refusing whatever cannot be simulated exactly."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from math import isfinite
from typing import Any

import numpy as np
from qiskit.circuit import (
    AnnotatedOperation,
    CircuitInstruction,
    ControlFlowOp,
    Gate,
    IfElseOp,
    ParameterExpression,
    QuantumCircuit,
    Store,
)
from qiskit.circuit.library import HamiltonianGate, PauliEvolutionGate
from qiskit.quantum_info import Clifford, Pauli, PauliList, SparsePauliOp
from qiskit.transpiler.passes import HighLevelSynthesis

from .actions import (
    Action,
    Applied,
    Branch,
    Evolution,
    KrausMap,
    Measurement,
    ProbeMark,
    Qubits,
    ResetQubit,
    Unitary,
    expand,
    walk,
)
from .conditions import truth_table
from .expressions import varies
from .graphs import connected_groups
from .kinds import has_matrix, is_composite, is_indivisible, is_measure, is_probe, is_reset

_TOLERANCE = 1e-8
_AXES = {
    "rx": "X",
    "ry": "Y",
    "rz": "Z",
    "p": "Z",
    "rxx": "XX",
    "ryy": "YY",
    "rzz": "ZZ",
    "rzx": "XZ",
}
_GENERATORS = {name: Pauli(axis).to_matrix() / 2 for name, axis in _AXES.items()}


def flatten(circuit: QuantumCircuit, argument: str) -> tuple[Action, ...]:
    """One `Applied` for each instruction of ``circuit``, which errors call ``argument``."""
    if not len(circuit):
        return ()
    flattener = Flattener(argument)
    return tuple(flattener.circuit(circuit, range(circuit.num_qubits), range(circuit.num_clbits)))


class Flattener:
    """Flattens the instructions of one circuit, in order; errors call it ``argument``."""

    def __init__(self, argument: str) -> None:
        self._argument = argument
        self._measured: set[int] = set()
        self._constants: dict[tuple, Applied] = {}
        # The operators are held too, so that no identity is used twice.
        self._evolutions: dict[tuple, tuple[Any, tuple[Action, ...]]] = {}

    def _refuse(self, problem: str) -> ValueError:
        return ValueError(f"{self._argument} {problem}")

    def circuit(
        self, circuit: QuantumCircuit, qubits: Sequence[int], clbits: Sequence[int]
    ) -> Iterator[Action]:
        """The actions of a circuit whose bits have these indices."""
        qubit_of = dict(zip(circuit.qubits, qubits, strict=True))
        clbit_of = dict(zip(circuit.clbits, clbits, strict=True))
        for instruction in circuit.data:
            yield self.instruction(instruction, qubit_of, clbit_of)

    def instruction(
        self,
        instruction: CircuitInstruction,
        qubit_of: Mapping[Any, int],
        clbit_of: Mapping[Any, int],
    ) -> Applied:
        """The action of one instruction, on the bits with these indices."""
        on = tuple(map(qubit_of.__getitem__, instruction.qubits))
        if instruction.is_standard_gate():
            return self._standard_gate(instruction, on)
        op = instruction.operation
        written = [clbit_of[clbit] for clbit in instruction.clbits]
        parts: Iterable[Action]
        if is_composite(op):
            parts = self.circuit(op.definition, on, written)
        elif op.name == "barrier":
            parts = [ProbeMark()] if is_probe(op) else []
        elif isinstance(op, IfElseOp):
            parts = [self._branch(op, on, written, clbit_of)]
        elif is_measure(op):
            self._measured.add(written[0])
            parts = [Measurement(on, written[0]), *([ResetQubit(on)] if is_reset(op) else [])]
        else:
            parts = self._other(op, on, written)
        return Applied(on, op, tuple(parts))

    def _silently(self, circuit: QuantumCircuit, qubits: Qubits) -> list[Action]:
        """The parts of one instruction, which have no noise of their own."""
        return expand(self.circuit(circuit, qubits, ()))

    def _standard_gate(self, instruction: CircuitInstruction, qubits: Qubits) -> Applied:
        name, params = instruction.name, instruction.params
        if instruction.is_parameterized() and any(map(varies, params)):
            gate = instruction.operation
            return Applied(qubits, gate, self._rotations(gate, qubits) if qubits else ())
        # Deep steps repeat their gates, and Qiskit is slow to make an operation.
        key = name, instruction.label, qubits, *map(float, params)
        if (applied := self._constants.get(key)) is None:
            self._check_finite(name, *key[3:])
            gate = instruction.operation
            parts = (Unitary(qubits, gate),) if qubits else ()
            applied = self._constants[key] = Applied(qubits, gate, parts)
        return applied

    def _rotations(self, gate: Gate, qubits: Qubits) -> tuple[Action, ...]:
        if gate.name in _GENERATORS:
            return (Evolution(qubits, _GENERATORS[gate.name], gate.params[0]),)
        if gate.name == "u":
            theta, phi, lam = gate.params
            turns = ("rz", lam), ("ry", theta), ("rz", phi)
            return tuple(Evolution(qubits, _GENERATORS[a], self._time(t)) for a, t in turns)
        return tuple(self._silently(gate.definition, qubits))

    def _other(self, op: Any, qubits: Qubits, clbits: Sequence[int]) -> Iterator[Action]:
        is_constant = not any(varies(param) for param in getattr(op, "params", ()))
        if is_reset(op):
            yield ResetQubit(qubits)
        elif op.name == "delay":
            if not is_constant:
                raise self._refuse("has a delay whose duration is a parameter; give a number.")
        elif op.name == "kraus":
            yield KrausMap(qubits, self._kraus_operators(op.params, len(qubits)))
        elif isinstance(op, PauliEvolutionGate) and is_constant:
            # Virtual nodes repeat one gate.
            if (key := (id(op.operator), float(op.time), qubits)) not in self._evolutions:
                self._evolutions[key] = op.operator, tuple(self._pauli_evolution(op, qubits))
            yield from self._evolutions[key][1]
        elif isinstance(op, PauliEvolutionGate):
            yield from self._pauli_evolution(op, qubits)
        elif isinstance(op, HamiltonianGate):
            self._check_finite(op.name, op.params[0])
            yield Evolution(qubits, op.params[0], self._time(op.params[1]))
        elif (
            is_constant
            and is_indivisible(op)
            and (isinstance(op, Clifford | AnnotatedOperation) or has_matrix(op))
        ):
            yield Unitary(qubits, op)
        elif isinstance(op, AnnotatedOperation):
            yield from self._silently(synthesised(op), qubits)
        elif isinstance(op, ControlFlowOp | Store) or getattr(op, "definition", None) is None:
            raise self._refuse(
                f"has an unsupported instruction, '{op.name}'. A step may hold gates, reset, "
                "measure, if_test, delay, Kraus channels, and instructions defined by those."
            )
        elif is_indivisible(op):
            yield from self._silently(op.definition, qubits)
        else:
            yield from self.circuit(op.definition, qubits, clbits)

    def _branch(
        self, op: IfElseOp, qubits: Qubits, clbits: Sequence[int], clbit_of: Mapping[Any, int]
    ) -> Branch:
        bits, truth = truth_table(op.condition, self._argument)
        tested = tuple(clbit_of[bit] for bit in bits)
        if unmeasured := sorted(set(tested) - self._measured):
            raise self._refuse(
                f"has an if_test on clbit {unmeasured[0]}, which is not measured earlier in the "
                "step. Clbits do not carry over from one step to the next."
            )
        bodies = [tuple(self.circuit(block, qubits, clbits)) for block in op.blocks]
        if any(isinstance(action, ProbeMark) for body in bodies for action in walk(body)):
            raise self._refuse("has a probe inside an if_test; move it outside.")
        return Branch(tested, truth, bodies[0], bodies[1] if len(bodies) > 1 else ())

    def _pauli_evolution(self, gate: PauliEvolutionGate, qubits: Qubits) -> Iterator[Action]:
        """The exact evolution, split into as many local factors as commute."""
        summands = gate.operator if isinstance(gate.operator, list) else [gate.operator]
        summands = [
            s if isinstance(s, SparsePauliOp) else SparsePauliOp.from_sparse_observable(s)
            for s in summands
        ]
        hamiltonian = summands[0] if len(summands) == 1 else SparsePauliOp.sum(summands)
        self._check_finite(gate.name, hamiltonian.coeffs)
        time = self._time(gate.time)
        x, z, weights = hamiltonian.paulis.x, hamiltonian.paulis.z, hamiltonian.coeffs
        supports = [
            [q for q, acts in enumerate(row) if acts]
            for row, weight in zip((x | z).tolist(), weights.tolist(), strict=True)
            if weight
        ]
        for group in connected_groups(supports):
            part = hamiltonian
            if len(group) < len(qubits):
                terms = (x | z)[:, group].any(axis=1) & (weights != 0)
                strings = PauliList.from_symplectic(z[terms][:, group], x[terms][:, group])
                part = SparsePauliOp(strings, weights[terms])
            targets = tuple(qubits[position] for position in group)
            if len(group) > 2 and terms_commute(part):
                yield from self._silently(PauliEvolutionGate(part, time).definition, targets)
            else:
                yield Evolution(targets, part, time)

    def _kraus_operators(self, params: Sequence[np.ndarray], num_qubits: int) -> np.ndarray:
        operators = np.array(params, dtype=complex)
        total = np.tensordot(operators.conj(), operators, axes=([0, 1], [0, 1]))
        if not np.abs(total - np.eye(1 << num_qubits)).max() <= _TOLERANCE:
            raise self._refuse("has a Kraus channel that does not preserve the trace.")
        return operators

    def _time(self, value: Any) -> float | ParameterExpression:
        if varies(value):
            return value
        self._check_finite("evolution", float(value))
        return float(value)

    def _check_finite(self, name: str, *values: Any) -> None:
        if not all(isfinite(v) if type(v) is float else np.isfinite(v).all() for v in values):
            raise self._refuse(f"has a '{name}' gate with a NaN or infinite parameter.")


def synthesised(op: Any) -> QuantumCircuit:
    """An exact circuit for an operation that has no definition, such as an annotated one."""
    alone = QuantumCircuit(op.num_qubits)
    alone.append(op, alone.qubits)
    return HighLevelSynthesis(qubits_initially_zero=False)(alone)


def terms_commute(operator: SparsePauliOp) -> bool:
    """Whether all of an operator's Pauli strings commute with each other."""
    overlaps = operator.paulis.x.astype(float) @ operator.paulis.z.T
    return not ((overlaps + overlaps.T) % 2).any()

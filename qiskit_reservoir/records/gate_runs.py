"""Consecutive standard gates as a few flat lists, since most of a deep circuit is these."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from qiskit.circuit import CircuitInstruction, Gate, ParameterExpression, QuantumCircuit, library

from ..circuits.expressions import varies
from .codec import Schema
from .expressions import read_angles, write_angles

_GATES = {
    name: op
    for name, op in library.get_standard_gate_name_mapping().items()
    if isinstance(op, Gate)
}
_SHAPES = {name: (gate, gate.num_qubits, len(gate.params)) for name, gate in _GATES.items()}


def is_plain(instruction: CircuitInstruction) -> bool:
    """Whether a standard gate's name, qubits and angles say all there is to ``instruction``."""
    if not instruction.is_standard_gate() or instruction.label is not None:
        return False
    # Qiskit also counts a subclass or a renamed gate as standard.
    gate, name = instruction.operation, instruction.name
    if name not in _GATES or type(gate) is not type(_GATES[name]) or gate.name != name:
        return False
    return all(type(angle) is float or varies(angle) for angle in instruction.params)


@dataclass(frozen=True)
class GateRun:
    """Plain gates. Each takes as many of ``qubits`` and ``angles`` as its name implies."""

    names: list[str]
    qubits: list[int]
    angles: list[Any]

    @classmethod
    def of(cls, gates: Iterable[CircuitInstruction], index_of: Mapping[Any, int]) -> "GateRun":
        """The run of these plain gates, whose qubits ``index_of`` numbers."""
        names, qubits, angles = [], [], []
        for gate in gates:
            names.append(gate.name)
            qubits += gate.qubits
            angles += gate.params
        return cls(names, [index_of[qubit] for qubit in qubits], angles)

    def append_to(self, circuit: QuantumCircuit) -> None:
        """Append by Qiskit's fast path, with the checks that it leaves to its caller."""
        qubits, angles = _pick(circuit.qubits, self.qubits), self.angles
        qubit = angle = 0
        for name in self.names:
            gate, width, count = _SHAPES[name]
            on, params = qubits[qubit : qubit + width], angles[angle : angle + count]
            if len(set(on)) != width or len(params) != count:
                raise ValueError(f"a '{name}' gate lacks its distinct qubits or its angles")
            circuit._append(CircuitInstruction(type(gate)(*params) if count else gate, on))
            qubit, angle = qubit + width, angle + count
        if (qubit, angle) != (len(qubits), len(angles)):
            raise ValueError("a run of gates has qubits or angles left over")


def _pick(items: Sequence[Any], indices: list[int]) -> list[Any]:
    if min(indices, default=0) < 0:
        raise ValueError("a run of gates has a negative index")
    return [items[index] for index in indices]


def _write(run: GateRun) -> dict[str, Any]:
    distinct: list[ParameterExpression] = []
    by_text: dict[tuple[type, str], int] = {}
    uses = []
    for angle in run.angles:
        if type(angle) is not float:
            # Not every expression has a hash, and a text may stand for more than one.
            index = by_text.setdefault((type(angle), str(angle)), len(distinct))
            if index == len(distinct) or not angle.structurally_equal(distinct[index]):
                index = len(distinct)
                distinct.append(angle)
            uses.append(index)
    return {
        "names": run.names,
        "qubits": run.qubits,
        "angles": [angle if type(angle) is float else None for angle in run.angles],
        "uses": uses,
        "qpy": write_angles(distinct) if distinct else None,
    }


def _read(
    names: list[str], qubits: list[int], angles: list[Any], uses: list[int], qpy: bytes | None
) -> GateRun:
    if angles.count(None) != len(uses) or not {*map(type, angles)} <= {float, int, type(None)}:
        raise ValueError("a run of gates has an angle that is neither a number nor an expression")
    expressions = iter(_pick([] if qpy is None else read_angles(qpy), uses))
    return GateRun(names, qubits, [next(expressions) if a is None else float(a) for a in angles])


SCHEMAS = (Schema("gate_run", (GateRun,), _write, _read),)

"""Turn a job's circuits into noisy actions, doing each repeated stretch only once.

A reservoir's circuits repeat the same steps, between barriers, thousands of times.
"""

from collections.abc import Callable, Hashable, Iterator, Sequence

from qiskit.circuit import CircuitInstruction, QuantumCircuit
from qiskit.transpiler import Target

from ...circuits.actions import Action, Applied, Qubits, walk
from ...circuits.flatten import Flattener
from ...circuits.graphs import connected_groups
from ...compiler.constants import fuse_constants

#: Gives flattened instructions, on these qubits, their noise.
Dress = Callable[[Sequence[Action], Sequence[int]], list[Action]]

_Row = tuple[str, Qubits, CircuitInstruction]
_PASSIVE = ("delay", "barrier")


class CircuitReader:
    """Reads the circuits of one job.

    Args:
        target: What the circuits must conform to, if anything.
        dress: Adds the noise.
        as_one: Whether noise can link qubits that no instruction does.

    Attributes:
        distinct_instructions: One action for each kind of instruction and its qubits.
    """

    def __init__(self, target: Target | None, dress: Dress, as_one: bool) -> None:
        self._target, self._dress, self._as_one = target, dress, as_one
        self._stretches: dict[Hashable, list[Action]] = {}
        self._seen: set[Hashable] = set()
        self.distinct_instructions: list[Action] = []

    def read(self, circuit: QuantumCircuit, argument: str) -> tuple[list[int], list[Action]]:
        """The qubits that ``circuit`` uses, and its expanded actions."""
        qubit_of = {qubit: index for index, qubit in enumerate(circuit.qubits)}
        clbit_of = {clbit: index for index, clbit in enumerate(circuit.clbits)}
        flattener = Flattener(argument)
        index = qubit_of.__getitem__
        rows = [(i.name, tuple(map(index, i.qubits)), i) for i in circuit.data]
        active = {q for on in {on for name, on, _ in rows if name not in _PASSIVE} for q in on}
        # A qubit that only delays is not simulated, but others wait for it at a barrier.
        delayed, aligned = (
            {q for on in {on for name, on, _ in rows if name == kind} for q in on}
            for kind in _PASSIVE
        )
        timed = active | (delayed & aligned)
        actions: list[Action] = []
        for group, members in self._timelines(rows, timed):
            qubits, clocks = tuple(q for q in group if q in active), set(group) - active
            for stretch in _between_barriers(members, group):
                key = _key(stretch, qubits)
                if (known := self._stretches.get(key)) is None:
                    flat = [flattener.instruction(row[2], qubit_of, clbit_of) for row in stretch]
                    flat = [_within(applied, timed) for applied in flat]
                    self._check(flat, argument)
                    dressed = self._dress(flat, qubits)
                    known = fuse_constants(
                        [a for a in dressed if clocks.isdisjoint(getattr(a, "qubits", ()))]
                    )
                    if key is not None:
                        self._stretches[key] = known
                actions += known
        return sorted(active), actions

    def _timelines(
        self, rows: Sequence[_Row], timed: set[int]
    ) -> Iterator[tuple[Qubits, list[_Row]]]:
        """The instructions of each group of qubits that never waits for another."""
        used = {on: [q for q in on if q in timed] for on in {on for _, on, _ in rows}}
        touched = [clbit for _, _, instruction in rows for clbit in instruction.clbits]
        # An if_test need not list the clbits of its condition.
        shares_clbits = len(set(touched)) < len(touched) or any(r[0] == "if_else" for r in rows)
        groups = connected_groups([timed] if self._as_one or shares_clbits else used.values())
        group_of = {qubit: index for index, group in enumerate(groups) for qubit in group}
        members: list[list[_Row]] = [[] for _ in groups]
        for row in rows:
            if on := used[row[1]]:
                members[group_of[on[0]]].append(row)
        return zip(groups, members, strict=True)

    def _check(self, instructions: Sequence[Action], argument: str) -> None:
        for applied in walk(instructions):
            if not isinstance(applied, Applied) or (name := applied.instruction.name) == "barrier":
                continue
            if (
                key := (name, getattr(applied.instruction, "label", None), applied.qubits)
            ) in self._seen:
                continue
            on = None if name == "if_else" else applied.qubits
            if self._target and applied.qubits and not self._target.instruction_supported(name, on):
                raise ValueError(
                    f"{argument} has '{name}' on qubits {applied.qubits}, which the backend does "
                    "not support. Transpile the circuit for it, or use Reservoir.on_backend."
                )
            self._seen.add(key)
            self.distinct_instructions.append(Applied(applied.qubits, applied.instruction, ()))


def _between_barriers(rows: Sequence[_Row], qubits: Qubits) -> Iterator[Sequence[_Row]]:
    """Cut at the barriers that span ``qubits``; each stretch then has its own schedule."""
    start, everyone = 0, set(qubits)
    for position, (name, on, _) in enumerate(rows):
        if name == "barrier" and everyone.issubset(on):
            yield rows[start:position]
            start = position + 1
    yield rows[start:]


def _key(stretch: Sequence[_Row], qubits: Qubits) -> Hashable | None:
    """What identifies a stretch of plain, bound instructions that write no clbit."""
    key: list[Hashable] = [qubits]
    for name, on, instruction in stretch:
        if instruction.is_parameterized():
            return None
        if instruction.is_standard_gate():
            key.append((name, on, instruction.label, *instruction.params))
        elif name == "barrier" or (
            name.startswith("reset") and instruction.operation.definition is None
        ):
            key.append((name, on))
        else:
            return None
    return tuple(key)


def _within(applied: Applied, timed: set[int]) -> Applied:
    """A barrier may span qubits that nothing else touches; those are not simulated."""
    if applied.instruction.name != "barrier":
        return applied
    return Applied(tuple(q for q in applied.qubits if q in timed), applied.instruction, ())

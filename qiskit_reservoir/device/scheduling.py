"""When each instruction runs: as late as possible, as on IBM's devices."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from ..circuits.actions import Applied, Branch, Measurement, walk


class Slot(NamedTuple):
    """An instruction and its times, in seconds from the start."""

    start: float
    stop: float
    applied: Applied


def schedule(
    instructions: Sequence[Applied], duration_of: Callable[[Applied], float]
) -> tuple[list[Slot], float]:
    """The slots, in the order of ``instructions``, and the total duration.

    An instruction waits for earlier ones on its qubits and clbits, so a barrier aligns its qubits.
    """
    lead: dict[int, float] = {}
    backwards = []
    for applied in reversed(instructions):
        wires = [*applied.qubits, *(~clbit for clbit in _clbits(applied))]
        after = max((lead.get(wire, 0.0) for wire in wires), default=0.0)
        before = after + duration_of(applied)
        lead.update(dict.fromkeys(wires, before))
        backwards.append((before, after, applied))
    total = max(lead.values(), default=0.0)
    return [
        Slot(total - before, total - after, a) for before, after, a in reversed(backwards)
    ], total


def _clbits(applied: Applied) -> Iterable[int]:
    for action in walk(applied.parts):
        if isinstance(action, Measurement):
            yield action.clbit
        elif isinstance(action, Branch):
            yield from action.clbits

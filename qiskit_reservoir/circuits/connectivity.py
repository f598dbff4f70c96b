"""Which qubits and clbits interact. Qubit ``q`` is node ``q``, and clbit ``c`` is node ``~c``."""

from collections.abc import Iterable, Iterator

from .actions import Action, Branch, Measurement, ProbeMark, walk
from .graphs import connected_groups


def nodes_of(action: Action) -> Iterator[int]:
    """The nodes that an action affects or depends on."""
    for part in walk([action]):
        if isinstance(part, Branch):
            yield from (~clbit for clbit in part.clbits)
        elif not isinstance(part, ProbeMark):
            yield from part.qubits
            if isinstance(part, Measurement):
                yield ~part.clbit


def independent_parts(
    qubits: Iterable[int], actions: Iterable[Action], joined: Iterable[Iterable[int]] = ()
) -> list[tuple[tuple[int, ...], tuple[int, ...]]]:
    """The qubits and the clbits of each part that never interacts with another, in qubit order.

    Args:
        qubits: Every qubit, including idle ones.
        actions: Expanded actions.
        joined: Further groups of qubits to keep together.
    """
    links = {
        tuple(nodes_of(a)) if isinstance(a, Branch | Measurement | ProbeMark) else a.qubits
        for a in actions
    }
    groups = connected_groups([*((qubit,) for qubit in qubits), *links, *joined])
    return sorted((tuple(n for n in g if n >= 0), tuple(~n for n in g if n < 0)) for g in groups)

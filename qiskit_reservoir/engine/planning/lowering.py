"""Choose a form for each channel: a transfer-matrix block, or part of a dense unitary."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Protocol, TypeGuard, TypeVar

from ..blocks import MAX_LOCAL_WIRES, as_block, compose, controlled
from ..memory import has_memory
from ..pauli import Wires
from ..polynomial import CONSTANT
from ..program import (
    Block,
    Collapse,
    Conditioned,
    Gate,
    Kraus,
    Operation,
    PlainChannel,
    Read,
    Reset,
    Rotation,
)
from .costs import block_cost, dense_cost, streaming_cost
from .dense import Dense, Instruction, fuse_unitaries, kraus_channel

_MAX_TAP_BYTES = 2**30
#: Narrower gates are never multiplied out on more wires than this.
MAX_OPTIONAL_DENSE_WIRES = 11
#: Transfer matrices and reads have a term for each pair of an operator's, so those must be few.
MAX_KRAUS_TERMS = 27
_ROTATIONS_PER_FRESH_WIRE = 2
_MAX_OPERATOR_DOUBLES = 2**22
_LAYERS_SEARCHED = 8

_Plain = PlainChannel | Read | Collapse
_Member = Gate | Rotation | Read


class _OnWires(Protocol):
    @property
    def wires(self) -> Wires: ...


_Item = TypeVar("_Item", bound=_OnWires)


def lower(step: Sequence[Operation], num_qubits: int, long_run: bool) -> list[Instruction]:
    """The operations as instructions on all their bits.

    Args:
        step: One component's operations.
        num_qubits: The component's width.
        long_run: Whether there are enough steps to repay work done once.
    """
    operations = [controlled(op) if isinstance(op, Conditioned) else op for op in step]
    if all(len(op.wires) <= MAX_LOCAL_WIRES for op in operations) and (
        num_qubits <= MAX_LOCAL_WIRES + 1 or not long_run
    ):
        return absorb_constants([i for op in operations for i in _lower_alone(op, set())])
    use_taps = long_run and _taps_pay(operations, num_qubits)
    instructions: list[Instruction] = []
    fresh: set[int] = set()
    pending = list(operations)

    def emit_alone(op: _Plain) -> None:
        instructions.extend(_lower_alone(op, fresh))
        if isinstance(op, Reset):
            fresh.update(op.wires)
        elif not isinstance(op, Read):
            fresh.difference_update(op.wires)

    while pending:
        run, pending = _next_run(pending, fresh, emit_alone, use_taps)
        if _fusing_pays(run, fresh, num_qubits):
            instructions += fuse_unitaries(run, fresh)
            fresh.difference_update(wire for op in run for wire in op.wires)
        else:
            for member in run:
                emit_alone(member)
    return absorb_constants([_keep_classical(op, num_qubits) for op in instructions])


def _keep_classical(op: Instruction, num_qubits: int) -> Instruction:
    """A wide channel takes the flag that conditions it for a qubit, but leaves it classical."""
    if not isinstance(op, Dense):
        return op
    return replace(op, outputs=tuple(b for b in op.outputs if not b & 1 or b < 2 * num_qubits))


def take_while_possible(
    items: Sequence[_Item], take: Callable[[_Item], bool]
) -> tuple[list[_Item], list[_Item]]:
    """Split off items that ``take`` accepts and that wait for no item it refused.

    The search ends after some layers with none, or a deep step would take quadratic time.
    """
    taken: list[_Item] = []
    left: list[_Item] = []
    last_taken = 0
    blocked: set[int] = set()
    for position, item in enumerate(items):
        if blocked.isdisjoint(item.wires) and take(item):
            taken.append(item)
            last_taken = position
        elif position - last_taken > _LAYERS_SEARCHED * (len(blocked) + 1):
            return taken, [*left, *items[position:]]
        else:
            left.append(item)
            blocked.update(item.wires)
    return taken, left


def _next_run(
    pending: list[_Plain],
    fresh: set[int],
    emit_alone: Callable[[_Plain], None],
    use_taps: bool,
) -> tuple[list[_Member], list[_Plain]]:
    """Emit what precedes the next run of unitaries; return the run and what follows it."""
    run: list[_Member] = []
    touched: set[int] = set()
    rotations, has_phases = 0, False

    def take(op: _Plain) -> bool:
        nonlocal rotations, has_phases
        joins = isinstance(op, Gate)
        if isinstance(op, Read):
            joins = use_taps and not has_phases and set() < set(op.wires) <= touched
        elif isinstance(op, Rotation) and not has_phases:
            # Each local rotation doubles the terms, which only halving the state can repay.
            has_phases = len(op.wires) > MAX_LOCAL_WIRES
            affordable = rotations < _ROTATIONS_PER_FRESH_WIRE * len(fresh)
            joins = has_phases or (affordable and fresh.issuperset(op.wires))
            rotations += joins
        if joins and isinstance(op, _Member):
            run.append(op)
            touched.update(op.wires)
        elif touched.isdisjoint(op.wires):
            emit_alone(op)
        else:
            return False
        return True

    _, left = take_while_possible(pending, take)
    # Reads that no unitary follows are cheaper on the result.
    trailing, kept = take_while_possible(run[::-1], lambda op: isinstance(op, Read))
    return kept[::-1], [*trailing[::-1], *left]


def _taps_pay(operations: Sequence[_Plain], num_qubits: int) -> bool:
    columns = sum(len(op.columns) for op in operations if isinstance(op, Read))
    unitaries = sum(isinstance(op, Gate) for op in operations)
    size = 8 * columns * 4**num_qubits
    # Taps have up to three terms, and are held twice while they are built.
    fits = size <= _MAX_TAP_BYTES and has_memory(6 * size)
    return bool(fits and columns <= unitaries * 2**num_qubits)


def _fusing_pays(run: Sequence[_Member], fresh: set[int], num_qubits: int) -> bool:
    unitaries = [op for op in run if not isinstance(op, Read)]
    wires = {wire for op in unitaries for wire in op.wires}
    widest = max((len(op.wires) for op in unitaries), default=0)
    if len(wires) <= MAX_LOCAL_WIRES:
        return False
    # Each angle multiplies the operator's terms, which every step has to add up.
    local = (op for op in unitaries if len(op.wires) <= MAX_LOCAL_WIRES)
    angles = Counter(op.angle for op in local if isinstance(op, Rotation))
    sources = len(wires - fresh)
    terms = math.prod(count + 1 for count in angles.values())
    doubles = terms << len(wires) + sources + 1
    if angles and doubles > max(_MAX_OPERATOR_DOUBLES, 16 * 4**widest):
        return False
    if terms > MAX_KRAUS_TERMS and len(unitaries) < len(run):
        return False
    if widest == len(wires):
        return True
    if len(wires) > MAX_OPTIONAL_DENSE_WIRES or terms > MAX_KRAUS_TERMS:
        return False
    live = 2 * min(num_qubits, 30)
    together = dense_cost(sources, len(wires), sources, 1, live - 2 * len(wires & fresh))
    return together + streaming_cost(doubles) < _cost_apart(unitaries, fresh, live)


def _cost_apart(unitaries: Sequence[Gate | Rotation], fresh: set[int], live: int) -> float:
    """A fresh wire, which the next step resets again, is held only between its joint gates."""
    joint = [op for op in unitaries if len(op.wires) > 1]
    last = {wire: op for op in joint for wire in op.wires}
    total, absent = 0.0, set(fresh)
    neighbours: dict[int, frozenset[int]] = {}
    for op in joint:
        absent.difference_update(op.wires)
        width, held = len(op.wires), live - 2 * len(absent)
        # Consecutive gates on the same wires end up in one block.
        if any(neighbours.get(wire) != frozenset(op.wires) for wire in op.wires):
            as_matrix = block_cost(2 * width, 2 * width, 1, held)
            total += min(as_matrix, dense_cost(width, width, width, 1, held))
            neighbours.update(dict.fromkeys(op.wires, frozenset(op.wires)))
        absent.update(wire for wire in op.wires if wire in fresh and last[wire] is op)
    return total


def _lower_alone(op: _Plain, fresh: set[int]) -> Sequence[Instruction]:
    if isinstance(op, Read | Collapse):
        return [op]
    if isinstance(op, Block | Reset) or len(op.wires) <= MAX_LOCAL_WIRES:
        return [as_block(op)]
    return [kraus_channel(op)] if isinstance(op, Kraus) else fuse_unitaries([op], fresh)


def absorb_constants(instructions: Sequence[_Item]) -> list[_Item]:
    """Fold each constant block into a neighbouring block that covers it; that is never a loss."""
    result: list[Any] = []
    latest: dict[int, int] = {}
    op: Any
    for op in instructions:
        earlier = {latest[wire] for wire in op.wires if wire in latest}
        if isinstance(op, Block):
            if len(earlier) == 1 and _covers(host := result[min(earlier)], op):
                result[min(earlier)] = compose(host, op)
                continue
            for position in earlier:
                guest = result[position]
                if isinstance(guest, Block) and len(guest.wires) == 1 and _covers(op, guest):
                    op, result[position] = compose(guest, op), None
        latest.update(dict.fromkeys(op.wires, len(result)))
        result.append(op)
    return [op for op in result if op is not None]


def _covers(host: object, guest: Block) -> TypeGuard[Block]:
    return (
        isinstance(host, Block)
        and guest.matrix.monomials == CONSTANT
        and set(guest.inputs).issubset(host.inputs)
    )

"""Order instructions so that the state stays small, and merge blocks where that is cheaper."""

import heapq
from collections.abc import Sequence
from typing import Any

from ..blocks import compose, composed_bits
from ..polynomial import product_monomials
from ..program import Block
from .costs import block_cost
from .dense import Dense, Instruction

# On a large state any merge looks free, but building one takes time too.
_MAX_TERMS = 243
_MAX_BLOCK_BITS = 16


def schedule(instructions: Sequence[Instruction]) -> list[Instruction]:
    """Reorder so that reads and discards come early, and a wire is prepared only when needed."""
    successors: list[list[int]] = [[] for _ in instructions]
    waiting = [0] * len(instructions)
    latest: dict[int, int] = {}
    for index, op in enumerate(instructions):
        for earlier in {latest[wire] for wire in op.wires if wire in latest}:
            successors[earlier].append(index)
            waiting[index] += 1
        latest.update(dict.fromkeys(op.wires, index))
    due = list(range(len(instructions)))
    for index in reversed(due):
        if len(instructions[index].wires) == 1:
            due[index] = due[successors[index][0]] if successors[index] else len(due)

    def priority(index: int) -> tuple[int, int, int]:
        op = instructions[index]
        if not isinstance(op, Block | Dense):
            return 0, index, index
        return (2, due[index], index) if len(op.outputs) > len(op.inputs) else (1, index, index)

    ready = sorted(priority(index) for index, count in enumerate(waiting) if not count)
    order = []
    while ready:
        index = heapq.heappop(ready)[-1]
        order.append(instructions[index])
        for later in successors[index]:
            waiting[later] -= 1
            if not waiting[later]:
                heapq.heappush(ready, priority(later))
    return order


def fuse(instructions: Sequence[Any], widths: Sequence[int], also_spanned: int = 0) -> list[Any]:
    """Merge neighbouring blocks greedily, by cost.

    Args:
        instructions: Blocks, and anything else that has ``wires``, in order.
        widths: The state's address bits before each.
        also_spanned: The bits that every block will span besides its own.
    """
    result: list[Any] = []
    latest: dict[int, int] = {}
    for op, live in zip(instructions, widths, strict=False):
        merged, position = op, len(result)
        for earlier in sorted({latest[wire] for wire in op.wires if wire in latest}, reverse=True):
            host = result[earlier]
            if not (isinstance(host, Block) and isinstance(merged, Block)):
                continue
            can_wait = all(latest[wire] == earlier for wire in host.wires)
            can_hurry = all(latest.get(wire) == earlier for wire in merged.wires)
            if (can_wait or can_hurry) and _merging_pays(host, merged, live, also_spanned):
                merged = compose(host, merged)
                result[earlier] = None
                if not can_wait:
                    position = earlier
                    break
        if position < len(result):
            result[position] = merged
        else:
            latest.update(dict.fromkeys(merged.wires, position))
            result.append(merged)
    return [op for op in result if op is not None]


def _merging_pays(first: Block, second: Block, live: int, also_spanned: int) -> bool:
    """``live`` counts the state's bits between the two blocks."""
    inputs, outputs = composed_bits(first, second)
    if len(inputs) + len(outputs) > _MAX_BLOCK_BITS:
        return False
    if len(first.matrix.terms) * len(second.matrix.terms) > 3 * _MAX_TERMS:
        return False
    num_terms = len(product_monomials(first.matrix.monomials, second.matrix.monomials))
    before = live - len(first.outputs) + len(first.inputs)
    together, *apart = (
        block_cost(len(columns) + also_spanned, len(rows) + also_spanned, terms, width)
        for columns, rows, terms, width in (
            (inputs, outputs, num_terms, before),
            (first.inputs, first.outputs, len(first.matrix.terms), before),
            (second.inputs, second.outputs, len(second.matrix.terms), live),
        )
    )
    return num_terms <= _MAX_TERMS and together <= sum(apart)

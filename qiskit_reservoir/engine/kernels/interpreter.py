"""The loops that run a tape."""

from typing import Any

import numpy as np

from ..planning.costs import LANES
from .fields import (
    BLOCK,
    COLLAPSE,
    DENSE,
    INPUTS,
    KIND,
    LOOP,
    NUM_FIELDS,
    NUM_INPUTS,
    NUM_OUTPUTS,
    OUTPUTS,
    READ,
    TERMS,
)
from .jit import get, helper, inlined, kernel, load, put, store
from .kraus import apply_dense
from .products import apply_block, next_address


@inlined
def _fields(tape: np.ndarray, index: int) -> Any:
    """A row as a tuple, which unlike a view needs no reference counting."""
    at = index * NUM_FIELDS
    return (
        get(tape, at), get(tape, at + 1), get(tape, at + 2), get(tape, at + 3),
        get(tape, at + 4), get(tape, at + 5), get(tape, at + 6), get(tape, at + 7),
        get(tape, at + 8), get(tape, at + 9), get(tape, at + 10), get(tape, at + 11),
    )  # fmt: skip


@kernel
def run_tape(
    tape: np.ndarray,
    integers: np.ndarray,
    reals: np.ndarray,
    table: np.ndarray,
    states: np.ndarray,
    spans: np.ndarray,
    out: np.ndarray,
    stride: int,
    taps: np.ndarray,
    scratch: np.ndarray,
    dense_scratch: np.ndarray | None,
) -> None:
    """Run every span; ``taps`` gets one row a step, in order.

    Without ``dense_scratch`` Numba leaves the Kraus kernel out, and compiles much sooner.
    """
    tapped = 0
    for item in range(len(spans)):
        origin = item * states.shape[1]
        for step in range(spans[item, 1]):
            row = (spans[item, 0] + step) * table.shape[1]
            out_row = (spans[item, 2] + step * stride) * out.shape[1]
            for index in range(len(tape)):
                op = _fields(tape, index)
                if op[KIND] == BLOCK:
                    apply_block(op, integers, reals, table, row, states, origin, scratch)
                elif op[KIND] == READ:
                    _read(op, integers, reals, states, origin, out, out_row)
                elif op[KIND] == COLLAPSE:
                    _collapse(op, states, origin, out, out_row, scratch)
                elif op[KIND] == DENSE:
                    if dense_scratch is not None:
                        apply_dense(op, integers, reals, table, row, states, origin, dense_scratch)
                else:
                    for j in range(op[NUM_INPUTS]):
                        value = get(states, origin + get(integers, op[INPUTS] + j))
                        put(taps, tapped + op[OUTPUTS] + j, value)
            tapped += taps.shape[1]


@kernel
def run_tiles(
    tape: np.ndarray,
    integers: np.ndarray,
    reals: np.ndarray,
    weights: np.ndarray,
    state: np.ndarray,
    origins: np.ndarray,
    vectors: np.ndarray,
    tile: np.ndarray,
    scratch: np.ndarray,
) -> None:
    """Apply blocks to cache-sized tiles: the ``vectors`` offsets from each of ``origins``."""
    for origin in origins:
        for k in range(len(vectors)):
            store(tile, k * LANES, load(state, origin + vectors[k]))
        for index in range(len(tape)):
            apply_block(_fields(tape, index), integers, reals, weights, 0, tile, 0, scratch)
        for k in range(len(vectors)):
            store(state, origin + vectors[k], load(tile, k * LANES))


@inlined
def _read(
    op: Any,
    integers: np.ndarray,
    reals: np.ndarray,
    state: np.ndarray,
    origin: int,
    out: np.ndarray,
    row: int,
) -> None:
    """``OUTPUTS`` lists each column and the end of its entries."""
    entry = 0
    for k in range(op[NUM_OUTPUTS]):
        total = 0.0
        while entry < get(integers, op[OUTPUTS] + 2 * k + 1):
            value = get(state, origin + get(integers, op[INPUTS] + entry))
            total += get(reals, op[TERMS] + entry) * value
            entry += 1
        put(out, row + get(integers, op[OUTPUTS] + 2 * k), total)


@helper
def _collapse(
    op: Any, state: np.ndarray, origin: int, out: np.ndarray, row: int, scratch: np.ndarray
) -> None:
    """``INPUTS`` is the wire's offset, ``OUTPUTS`` the first column, ``NUM_OUTPUTS`` the shots."""
    shots, wire, draws = op[NUM_OUTPUTS], op[INPUTS], row + op[OUTPUTS]
    for shot in range(shots):
        mean = get(state, origin + wire + shot)
        outcome = 1.0 if 2 * get(out, draws + shot) < 1 + mean else -1.0
        put(out, draws + shot, outcome)
        put(scratch, shot, 1 / (1 + outcome * mean))
    loop, address = op[LOOP] & -shots, 0
    while True:
        base = origin + address
        for shot in range(shots):
            outcome = get(out, draws + shot)
            value = get(state, base + shot) + outcome * get(state, base + wire + shot)
            value *= get(scratch, shot)
            put(state, base + shot, value)
            put(state, base + wire + shot, outcome * value)
        address = next_address(address, loop)
        if not address:
            break
    for shot in range(shots):
        put(state, origin + shot, 1.0)

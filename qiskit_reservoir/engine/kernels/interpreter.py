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
from .jit import Pointer, helper, inlined, kernel, load, offset, pasted, pointer, store
from .kraus import apply_dense
from .products import apply_block, next_address


@inlined
def fields_of(tape: Pointer, index: int) -> Any:
    """A row as a tuple, which unlike a view needs no reference counting."""
    at = index * NUM_FIELDS
    return (
        tape[at], tape[at + 1], tape[at + 2], tape[at + 3],
        tape[at + 4], tape[at + 5], tape[at + 6], tape[at + 7],
        tape[at + 8], tape[at + 9], tape[at + 10], tape[at + 11],
        tape[at + 12], tape[at + 13],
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
    shared = pointer(integers), pointer(reals), pointer(table)
    tapped, work = pointer(taps), pointer(scratch)
    for item in range(len(spans)):
        state, origin = pointer(states), item * states.shape[1]
        for step in range(spans[item, 1]):
            row = (spans[item, 0] + step) * table.shape[1]
            values = offset(pointer(out), (spans[item, 2] + step * stride) * out.shape[1])
            run_step(
                pointer(tape),
                len(tape),
                shared,
                row,
                state,
                origin,
                values,
                tapped,
                work,
                dense_scratch,
            )
            tapped = offset(tapped, taps.shape[1])


@pasted
def run_step(
    tape: Pointer,
    length: int,
    shared: tuple[Pointer, Pointer, Pointer],
    row: int,
    state: Pointer,
    origin: int,
    out: Pointer,
    taps: Pointer,
    work: Pointer,
    dense_scratch: np.ndarray | None,
) -> None:
    """One step; ``shared`` has the integers, the reals and the table."""
    for index in range(length):
        op = fields_of(tape, index)
        if op[KIND] == BLOCK:
            apply_block(op, *shared, row, state, origin, work)
        elif op[KIND] == READ:
            _read(op, shared[0], shared[1], state, origin, out)
        elif op[KIND] == COLLAPSE:
            _collapse(op, state, origin, out, work)
        elif op[KIND] == DENSE:
            if dense_scratch is not None:
                apply_dense(op, *shared, row, state, origin, pointer(dense_scratch))
        else:
            for j in range(op[NUM_INPUTS]):
                taps[op[OUTPUTS] + j] = state[origin + shared[0][op[INPUTS] + j]]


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
    shared = pointer(integers), pointer(reals), pointer(weights)
    whole, part = pointer(state), pointer(tile)
    for origin in origins:
        for k in range(len(vectors)):
            store(part, k * LANES, load(whole, origin + vectors[k]))
        for index in range(len(tape)):
            apply_block(fields_of(pointer(tape), index), *shared, 0, part, 0, pointer(scratch))
        for k in range(len(vectors)):
            store(whole, origin + vectors[k], load(part, k * LANES))


@inlined
def _read(
    op: Any,
    integers: Pointer,
    reals: Pointer,
    state: Pointer,
    origin: int,
    out: Pointer,
) -> None:
    """``OUTPUTS`` lists each column and the end of its entries."""
    entry = 0
    for k in range(op[NUM_OUTPUTS]):
        total = 0.0
        while entry < integers[op[OUTPUTS] + 2 * k + 1]:
            value = state[origin + integers[op[INPUTS] + entry]]
            total += reals[op[TERMS] + entry] * value
            entry += 1
        out[integers[op[OUTPUTS] + 2 * k]] = total


@helper
def _collapse(op: Any, state: Pointer, origin: int, out: Pointer, scratch: Pointer) -> None:
    """``INPUTS`` is the wire's offset, ``OUTPUTS`` the first column, ``NUM_OUTPUTS`` the shots."""
    shots, wire, draws = op[NUM_OUTPUTS], op[INPUTS], op[OUTPUTS]
    for shot in range(shots):
        mean = state[origin + wire + shot]
        outcome = 1.0 if 2 * out[draws + shot] < 1 + mean else -1.0
        out[draws + shot] = outcome
        scratch[shot] = 1 / (1 + outcome * mean)
    loop, address = op[LOOP] & -shots, 0
    while True:
        base = origin + address
        for shot in range(shots):
            outcome = out[draws + shot]
            value = state[base + shot] + outcome * state[base + wire + shot]
            value *= scratch[shot]
            state[base + shot] = value
            state[base + wire + shot] = outcome * value
        address = next_address(address, loop)
        if not address:
            break
    for shot in range(shots):
        state[origin + shot] = 1.0

"""Small matrix products in registers."""

from typing import Any

import numpy as np

from ..planning.costs import LANES
from .fields import INPUTS, LOOP, NUM_INPUTS, NUM_OUTPUTS, NUM_TERMS, OUTPUTS, TERMS, WEIGHTS
from .jit import add_scaled, get, helper, inlined, load, put, store, zero


@inlined
def next_address(address: int, mask: int) -> int:
    """The next address within ``mask``; zero after the last."""
    return (address - mask) & mask


@inlined
def four_rows(
    left: np.ndarray, at: int, row_step: int, step: int, panel: np.ndarray, start: int, depth: int
) -> Any:
    """Four rows of ``left``, from ``at`` on, times a packed panel that is one vector wide."""
    a = b = c = d = zero()
    for k in range(depth):
        vector = load(panel, start + k * LANES)
        a = add_scaled(a, get(left, at), vector)
        b = add_scaled(b, get(left, at + row_step), vector)
        c = add_scaled(c, get(left, at + 2 * row_step), vector)
        d = add_scaled(d, get(left, at + 3 * row_step), vector)
        at += step
    return a, b, c, d


@inlined
def weighted_sum(
    terms: np.ndarray, at: int, step: int, count: int, table: np.ndarray, weights: int
) -> Any:
    """One vector of the sum of ``count`` arrays, ``step`` apart, with weights from ``table``."""
    total = zero()
    for term in range(count):
        total = add_scaled(total, get(table, weights + term), load(terms, at + term * step))
    return total


@helper
def apply_block(
    op: Any,
    integers: np.ndarray,
    reals: np.ndarray,
    table: np.ndarray,
    row: int,
    state: np.ndarray,
    origin: int,
    scratch: np.ndarray,
) -> None:
    """Multiply by a transfer matrix, which is stored transposed and padded to whole vectors."""
    loop, columns, rows = op[LOOP], op[NUM_INPUTS], op[NUM_OUTPUTS]
    width = (rows + LANES - 1) // LANES * LANES
    size = columns * width
    for at in range(0, size, LANES):
        total = weighted_sum(reals, op[TERMS] + at, size, op[NUM_TERMS], table, row + op[WEIGHTS])
        store(scratch, at, total)
    sources, targets, address = op[INPUTS], op[OUTPUTS], 0
    if loop & (LANES - 1) == LANES - 1:
        # The lowest positions are bystanders, so a vector holds 16 independent problems.
        loop -= LANES - 1
        while True:
            base = origin + address
            for j in range(columns):
                store(scratch, size + j * LANES, load(state, base + get(integers, sources + j)))
            for i in range(0, rows, 4):
                a, b, c, d = four_rows(scratch, i, 1, width, scratch, size, columns)
                store(state, base + get(integers, targets + i), a)
                if rows > 1:
                    store(state, base + get(integers, targets + i + 1), b)
                if rows > 2:
                    store(state, base + get(integers, targets + i + 2), c)
                    store(state, base + get(integers, targets + i + 3), d)
            address = next_address(address, loop)
            if not address:
                return
    # Otherwise a vector holds 16 outputs, of four problems at a time; fewer than four repeat.
    contiguous = rows >= LANES and get(integers, targets + LANES - 1) == LANES - 1
    while True:
        second = next_address(address, loop)
        third = next_address(second, loop)
        fourth = next_address(third, loop)
        for i in range(0, width, LANES):
            a = b = c = d = zero()
            for j in range(columns):
                vector, at = load(scratch, j * width + i), origin + get(integers, sources + j)
                a = add_scaled(a, get(state, at + address), vector)
                b = add_scaled(b, get(state, at + second), vector)
                c = add_scaled(c, get(state, at + third), vector)
                d = add_scaled(d, get(state, at + fourth), vector)
            store(scratch, size + i, a)
            store(scratch, size + width + i, b)
            store(scratch, size + 2 * width + i, c)
            store(scratch, size + 3 * width + i, d)
        for at in range(size, size + 4 * width, width):
            base = origin + address
            if contiguous:
                for i in range(0, rows, LANES):
                    store(state, base + get(integers, targets + i), load(scratch, at + i))
            else:
                for i in range(rows):
                    put(state, base + get(integers, targets + i), get(scratch, at + i))
            address = next_address(address, loop)
            if not address:
                return

"""Small matrix products in registers."""

from typing import Any

from ..planning.costs import LANES
from .fields import INPUTS, LOOP, NUM_INPUTS, NUM_OUTPUTS, NUM_TERMS, OUTPUTS, TERMS, WEIGHTS
from .jit import Pointer, add_scaled, inlined, load, store, zero


@inlined
def next_address(address: int, mask: int) -> int:
    """The next address within ``mask``; zero after the last."""
    return (address - mask) & mask


@inlined
def four_rows(
    left: Pointer, at: int, row_step: int, step: int, panel: Pointer, start: int, depth: int
) -> Any:
    """Four rows of ``left``, from ``at`` on, times a packed panel that is one vector wide."""
    a = b = c = d = zero()
    for k in range(depth):
        vector = load(panel, start + k * LANES)
        a = add_scaled(a, left[at], vector)
        b = add_scaled(b, left[at + row_step], vector)
        c = add_scaled(c, left[at + 2 * row_step], vector)
        d = add_scaled(d, left[at + 3 * row_step], vector)
        at += step
    return a, b, c, d


@inlined
def weighted_sum(
    terms: Pointer, at: int, step: int, count: int, table: Pointer, weights: int
) -> Any:
    """One vector of the sum of ``count`` arrays, ``step`` apart, with weights from ``table``."""
    total = zero()
    for term in range(count):
        total = add_scaled(total, table[weights + term], load(terms, at + term * step))
    return total


@inlined
def store_weighted_sums(
    out: Pointer,
    start: int,
    terms: Pointer,
    at: int,
    step: int,
    count: int,
    table: Pointer,
    weights: int,
) -> None:
    """Four vectors of `weighted_sum` at once, which hides the latency of each addition."""
    a = b = c = d = zero()
    for term in range(count):
        weight = table[weights + term]
        a = add_scaled(a, weight, load(terms, at))
        b = add_scaled(b, weight, load(terms, at + LANES))
        c = add_scaled(c, weight, load(terms, at + 2 * LANES))
        d = add_scaled(d, weight, load(terms, at + 3 * LANES))
        at += step
    store(out, start, a)
    store(out, start + LANES, b)
    store(out, start + 2 * LANES, c)
    store(out, start + 3 * LANES, d)


@inlined
def weighted_product(
    vector: Pointer,
    depth: int,
    terms: Pointer,
    at: int,
    step: int,
    count: int,
    table: Pointer,
    weights: int,
) -> Any:
    """One vector of outputs of a weighted sum of matrices times ``vector``.

    The matrices follow each other from ``at`` on, each with ``depth`` rows, ``step`` apart.
    ``depth`` is a multiple of four: four sums hide the latency of each addition.
    """
    total = zero()
    for term in range(count):
        a = b = c = d = zero()
        for k in range(0, depth, 4):
            a = add_scaled(a, vector[k], load(terms, at))
            b = add_scaled(b, vector[k + 1], load(terms, at + step))
            c = add_scaled(c, vector[k + 2], load(terms, at + 2 * step))
            d = add_scaled(d, vector[k + 3], load(terms, at + 3 * step))
            at += 4 * step
        product = add_scaled(add_scaled(a, 1.0, b), 1.0, add_scaled(c, 1.0, d))
        total = add_scaled(total, table[weights + term], product)
    return total


@inlined
def _scatter(
    values: Pointer,
    at: int,
    count: int,
    integers: Pointer,
    targets: int,
    state: Pointer,
    base: int,
) -> None:
    """Write ``count`` values to increasing offsets, a vector at a time if they come in runs."""
    if count >= LANES and integers[targets + LANES - 1] == LANES - 1:
        for i in range(0, count, LANES):
            store(state, base + integers[targets + i], load(values, at + i))
    else:
        for i in range(count):
            state[base + integers[targets + i]] = values[at + i]


@inlined
def apply_block(
    op: Any,
    integers: Pointer,
    reals: Pointer,
    table: Pointer,
    row: int,
    state: Pointer,
    origin: int,
    scratch: Pointer,
) -> None:
    """Multiply by a transfer matrix, which is stored transposed and padded to whole vectors."""
    loop, columns, rows = op[LOOP], op[NUM_INPUTS], op[NUM_OUTPUTS]
    width = (rows + LANES - 1) // LANES * LANES
    size = columns * width
    terms, weights = op[TERMS], row + op[WEIGHTS]
    sources, targets, address = op[INPUTS], op[OUTPUTS], 0
    if not loop and columns >= 4:
        # The block spans the whole state, so forming its matrix would not repay.
        for j in range(columns):
            scratch[j] = state[origin + integers[sources + j]]
        for i in range(0, width, LANES):
            total = weighted_product(
                scratch, columns, reals, terms + i, width, op[NUM_TERMS], table, weights
            )
            store(scratch, size + i, total)
        _scatter(scratch, size, rows, integers, targets, state, origin)
        return
    if size % (4 * LANES):
        for at in range(0, size, LANES):
            store(scratch, at, weighted_sum(reals, terms + at, size, op[NUM_TERMS], table, weights))
    else:
        for at in range(0, size, 4 * LANES):
            store_weighted_sums(scratch, at, reals, terms + at, size, op[NUM_TERMS], table, weights)
    if loop & (LANES - 1) == LANES - 1:
        # The lowest positions are bystanders, so a vector holds 16 independent problems.
        loop -= LANES - 1
        while True:
            base = origin + address
            for j in range(columns):
                store(scratch, size + j * LANES, load(state, base + integers[sources + j]))
            for i in range(0, rows, 4):
                a, b, c, d = four_rows(scratch, i, 1, width, scratch, size, columns)
                store(state, base + integers[targets + i], a)
                if rows > 1:
                    store(state, base + integers[targets + i + 1], b)
                if rows > 2:
                    store(state, base + integers[targets + i + 2], c)
                    store(state, base + integers[targets + i + 3], d)
            address = next_address(address, loop)
            if not address:
                return
    # Otherwise a vector holds 16 outputs, of four problems at a time; fewer than four repeat.
    while True:
        second = next_address(address, loop)
        third = next_address(second, loop)
        fourth = next_address(third, loop)
        for i in range(0, width, LANES):
            a = b = c = d = zero()
            for j in range(columns):
                vector, at = load(scratch, j * width + i), origin + integers[sources + j]
                a = add_scaled(a, state[at + address], vector)
                b = add_scaled(b, state[at + second], vector)
                c = add_scaled(c, state[at + third], vector)
                d = add_scaled(d, state[at + fourth], vector)
            store(scratch, size + i, a)
            store(scratch, size + width + i, b)
            store(scratch, size + 2 * width + i, c)
            store(scratch, size + 3 * width + i, d)
        for at in range(size, size + 4 * width, width):
            _scatter(scratch, at, rows, integers, targets, state, origin + address)
            address = next_address(address, loop)
            if not address:
                return

"""Apply wide Kraus operators to a Pauli vector, through the density matrix.

A Hermitian ``rho`` is held as the real ``R = Re(rho) + Im(rho)``. With ``K = A + iB``, the image
of ``K rho K^H`` is ``P A^T + Q B^T``, where ``P = (A + B) R - B (R - R^T)`` and
``Q = (A + B) R - A (R + R^T)``: five real products where complex arithmetic takes eight. All
matrices here are the transposes of these, so that every right-hand factor has contiguous rows.

Classical wires make ``rho`` block-diagonal, and only those blocks are computed.
"""

from typing import Any

import numpy as np

from ..planning.costs import LANES
from .fields import (
    COHERENT_INPUTS,
    COHERENT_OUTPUTS,
    INPUTS,
    LOOP,
    NUM_INPUTS,
    NUM_OUTPUTS,
    NUM_TERMS,
    OPERATORS,
    OUTPUTS,
    TERMS,
    WEIGHTS,
)
from .jit import add_scaled, get, helper, inlined, load, put, store
from .products import four_rows, next_address, weighted_sum

# Larger products go to BLAS, whose threads and cache blocking then repay its overhead.
_MAX_OWN_SIDE = 128
_TRANSPOSE_TILE = 16


def scratch_size(columns: int, coherent: int, rows: int, side: int) -> int:
    """The doubles of working memory that `apply_dense` needs."""
    return (
        3 * columns * coherent
        + max(columns * coherent, rows * side)
        + (6 * columns + side) * side
        + 2 * columns * LANES
        + 16 * LANES
    )


@inlined
def _whole_vectors(size: int) -> int:
    return (size + LANES - 1) // LANES * LANES


@helper
def _multiply(
    work: np.ndarray,
    left: int,
    transposed: bool,
    right: int,
    out: int,
    rows: int,
    depth: int,
    columns: int,
    panel: int,
) -> None:
    """``out = left @ right`` for matrices that start at those places in ``work``."""
    if columns % LANES or rows % 4 or columns > _MAX_OWN_SIDE:
        a = work[left : left + rows * depth]
        b = work[right : right + depth * columns].reshape(depth, columns)
        c = work[out : out + rows * columns].reshape(rows, columns)
        if transposed:
            np.dot(a.reshape(depth, rows).T, b, c)
        else:
            np.dot(a.reshape(rows, depth), b, c)
        return
    row_step, step = (1, rows) if transposed else (depth, 1)
    for j in range(0, columns, LANES):
        for k in range(depth):
            store(work, panel + k * LANES, load(work, right + k * columns + j))
        for i in range(0, rows, 4):
            p, q, r, s = four_rows(work, left + i * row_step, row_step, step, work, panel, depth)
            at = out + i * columns + j
            store(work, at, p)
            store(work, at + columns, q)
            store(work, at + 2 * columns, r)
            store(work, at + 3 * columns, s)


@helper
def _walsh_rows(work: np.ndarray, at: int, rows: int, width: int) -> None:
    """Walsh-Hadamard transform, in place, down the columns of a ``rows`` by ``width`` matrix."""
    gap = width
    while gap < rows * width:
        for group in range(at, at + rows * width, 2 * gap):
            if gap >= LANES:
                for i in range(group, group + gap, LANES):
                    upper, lower = load(work, i), load(work, i + gap)
                    store(work, i, add_scaled(upper, 1.0, lower))
                    store(work, i + gap, add_scaled(upper, -1.0, lower))
            else:
                for i in range(group, group + gap):
                    x, y = get(work, i), get(work, i + gap)
                    put(work, i, x + y)
                    put(work, i + gap, x - y)
        gap *= 2


@inlined
def _sign(integers: np.ndarray, signs: int, x: int, z: int) -> float:
    """The real plus the imaginary part of a Pauli string's phase."""
    return get(integers, signs + (x & z))


@helper
def apply_dense(
    op: Any,
    integers: np.ndarray,
    terms: np.ndarray,
    table: np.ndarray,
    row: int,
    state: np.ndarray,
    origin: int,
    work: np.ndarray,
) -> None:
    """Apply Kraus operators, stored as ``(terms, blocks, operators, 2, columns, side)``.

    An offset list holds those of the z bits, those of the x bits, and the strings' signs.
    """
    columns, coherent = op[NUM_INPUTS], op[COHERENT_INPUTS]
    rows, side = op[NUM_OUTPUTS], op[COHERENT_OUTPUTS]
    rho_size, size = _whole_vectors(columns * coherent), columns * side
    stride, half = _whole_vectors(2 * size), _whole_vectors(size)
    term_size = rows // side * op[OPERATORS] * stride
    rho, minus, plus, pauli = 0, rho_size, 2 * rho_size, 3 * rho_size
    kraus = pauli + max(rho_size, _whole_vectors(rows * side))
    both = kraus + stride
    common = both + half
    halves = common + half
    image = halves + stride
    panel = image + _whole_vectors(side * side)
    z_in, z_out = op[INPUTS], op[OUTPUTS]
    x_in, x_out = z_in + columns, z_out + rows
    address = 0
    while True:
        base = origin + address
        trace = get(state, base)
        for z in range(columns):
            at = base + get(integers, z_in + z)
            for x in range(coherent):
                value = get(state, at + get(integers, x_in + x))
                put(work, pauli + z * coherent + x, value * _sign(integers, x_in + coherent, x, z))
        _walsh_rows(work, pauli, columns, coherent)
        _density_blocks(work, pauli, rho, minus, plus, columns, coherent)
        for i in range(rows * side):
            put(work, pauli + i, 0.0)
        for operator in range(rows // side * op[OPERATORS]):
            for i in range(0, stride, LANES):
                at = operator * stride + i
                if op[NUM_TERMS]:
                    at += op[TERMS]
                    total = weighted_sum(
                        terms, at, term_size, op[NUM_TERMS], table, row + op[WEIGHTS]
                    )
                else:
                    total = load(table, row + op[WEIGHTS] + at)
                store(work, kraus + i, total)
            for i in range(0, size, LANES):
                store(
                    work,
                    both + i,
                    add_scaled(load(work, kraus + i), 1.0, load(work, kraus + size + i)),
                )
            for first in range(0, columns, coherent):
                block, at = first * coherent, first * side
                shape = coherent, coherent, side, panel
                _multiply(work, rho + block, False, both + at, common + at, *shape)
                _multiply(work, minus + block, False, kraus + size + at, halves + at, *shape)
                _multiply(work, plus + block, False, kraus + at, halves + size + at, *shape)
            for i in range(size):
                shared = get(work, common + i)
                put(work, halves + i, shared - get(work, halves + i))
                put(work, halves + size + i, shared - get(work, halves + size + i))
            _multiply(work, kraus, True, halves, image, side, 2 * columns, side, panel)
            block = pauli + operator // op[OPERATORS] * side * side
            for j in range(side):
                for x in range(side):
                    at = block + j * side + x
                    put(work, at, get(work, at) + get(work, image + j * side + (j ^ x)))
        _walsh_rows(work, pauli, rows, side)
        scale = 1 / columns
        for z in range(rows):
            at = base + get(integers, z_out + z)
            for x in range(side):
                value = get(work, pauli + z * side + x) * _sign(integers, x_out + side, x, z)
                put(state, at + get(integers, x_out + x), value * scale)
        put(state, base, trace)  # exact, so that it never drifts
        address = next_address(address, op[LOOP])
        if not address:
            return


@helper
def _density_blocks(
    work: np.ndarray, pauli: int, rho: int, minus: int, plus: int, rows: int, side: int
) -> None:
    """From entries ``[j, j ^ x]`` stored at ``[j, x]``: ``R^T``, ``R^T - R`` and ``R^T + R``."""
    for j in range(rows):
        for x in range(side):
            put(work, rho + j * side + ((j ^ x) & (side - 1)), get(work, pauli + j * side + x))
    tile = min(side, _TRANSPOSE_TILE)
    for block in range(0, rows * side, side * side):
        for first in range(0, side, tile):
            for i in range(side):
                for j in range(first, first + tile):
                    at = block + i * side + j
                    entry, mirror = get(work, rho + at), get(work, rho + block + j * side + i)
                    put(work, minus + at, entry - mirror)
                    put(work, plus + at, entry + mirror)

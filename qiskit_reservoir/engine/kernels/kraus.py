"""Apply wide Kraus operators to a Pauli vector, through the density matrix.

A Hermitian ``rho`` is held as the real ``R = Re(rho) + Im(rho)``. With ``K = A + iB``, the image
of ``K rho K^H`` is ``P A^T + Q B^T``, where ``P = (A + B) R - B (R - R^T)`` and
``Q = (A + B) R - A (R + R^T)``: five real products where complex arithmetic takes eight. All
matrices here are the transposes of these, so that every right-hand factor has contiguous rows.

Classical wires make ``rho`` block-diagonal, and only those blocks are computed.
"""

from typing import Any

import numpy as np
from numba import carray

from ..planning.costs import LANES
from .conversions import skew, to_matrices, to_strings
from .fields import (
    ANGLE,
    COHERENT_INPUTS,
    COHERENT_OUTPUTS,
    INPUTS,
    LOOP,
    NUM_INPUTS,
    NUM_OUTPUTS,
    NUM_TERMS,
    OPERATORS,
    OUTPUTS,
    PHASES,
    TERMS,
    WEIGHTS,
)
from .jit import Pointer, add_scaled, helper, inlined, large_helper, load, offset, store, zero
from .products import four_rows, next_address, weighted_sum

# Larger products go to BLAS, whose threads and cache blocking then repay its overhead.
_MAX_OWN_SIDE = 256
# Up to this many multiplications, a call to BLAS costs more than a plain loop.
_MAX_SCALAR_PRODUCT = 1024
# Rows up to this long neither share cache sets nor need packing.
_MAX_UNPACKED = 32
_GAP = 3 * LANES


def scratch_size(levels: int, columns: int, coherent: int, rows: int, side: int) -> int:
    """The doubles of working memory that `apply_dense` needs."""
    return (
        3 * columns * coherent
        + max(columns * coherent, rows * side)
        + (6 * columns + side) * side
        + max(2 * columns, levels) * LANES
        + 3 * levels * (columns + side)
        + 11 * (LANES + _GAP)
    )


@inlined
def _whole_vectors(size: int) -> int:
    return (size + LANES - 1) // LANES * LANES


@inlined
def _after(start: int, size: int) -> int:
    """Where the next array starts; the gap keeps power-of-two sizes off the same cache sets."""
    return start + _whole_vectors(size) + _GAP


@helper
def _multiply(
    work: Pointer,
    left: int,
    spare: int,
    right: int,
    out: int,
    rows: int,
    depth: int,
    columns: int,
    panel: int,
) -> None:
    """``out = left @ right`` for matrices at those places in ``work``, all below ``panel``.

    A non-zero ``spare`` says that ``left`` is stored transposed, and where a copy of it fits.
    """
    if rows * depth * columns <= _MAX_SCALAR_PRODUCT and (columns % LANES or rows % 4):
        row_step, step = (1, rows) if spare else (depth, 1)
        for i in range(rows):
            for j in range(columns):
                total = 0.0
                for k in range(depth):
                    total += work[left + i * row_step + k * step] * work[right + k * columns + j]
                work[out + i * columns + j] = total
        return
    if columns % LANES or rows % 4 or columns > _MAX_OWN_SIDE:
        flat = carray(work, panel)
        a = flat[left : left + rows * depth]
        b = flat[right : right + depth * columns].reshape(depth, columns)
        c = flat[out : out + rows * columns].reshape(rows, columns)
        if spare:
            np.dot(a.reshape(depth, rows).T, b, c)
        else:
            np.dot(a.reshape(rows, depth), b, c)
        return
    row_step, step, next_rows = depth, 1, depth
    if spare and rows <= _MAX_UNPACKED:
        row_step, step, next_rows = 1, rows, 1
    elif spare:
        # Walking down a column would hit the same few cache sets for every panel.
        for i in range(0, rows, 4):
            for k in range(depth):
                for row in range(4):
                    work[spare + i * depth + 4 * k + row] = work[left + k * rows + i + row]
        left, row_step, step = spare, 1, 4
    for j in range(0, columns, LANES):
        packed = right if columns == LANES else panel
        for k in range(depth * (packed == panel)):
            store(work, panel + k * LANES, load(work, right + k * columns + j))
        for i in range(0, rows, 4):
            p, q, r, s = four_rows(work, left + i * next_rows, row_step, step, work, packed, depth)
            at = out + i * columns + j
            store(work, at, p)
            store(work, at + columns, q)
            store(work, at + 2 * columns, r)
            store(work, at + 3 * columns, s)


@inlined
def _combine(work: Pointer, out: int, first: int, scale: float, second: int, size: int) -> None:
    """``out = first + scale * second`` for arrays that start at those places in ``work``."""
    if size % LANES:
        for i in range(size):
            work[out + i] = work[first + i] + scale * work[second + i]
    else:
        for i in range(0, size, LANES):
            store(work, out + i, add_scaled(load(work, first + i), scale, load(work, second + i)))


@large_helper
def apply_dense(
    op: Any,
    integers: Pointer,
    terms: Pointer,
    table: Pointer,
    row: int,
    state: Pointer,
    origin: int,
    work: Pointer,
) -> None:
    """Apply Kraus operators, stored as ``(terms, blocks, operators, 2, columns, side)``.

    An offset list holds those of the z bits and then those of the x bits. With
    phases the terms are one isometry, ``(terms, 2, columns, levels)``, and the basis that follows
    the levels is stored as the operators would be.
    """
    columns, coherent = op[NUM_INPUTS], op[COHERENT_INPUTS]
    rows, side = op[NUM_OUTPUTS], op[COHERENT_OUTPUTS]
    rho_size, size = columns * coherent, columns * side
    stride = _whole_vectors(2 * size)
    term_size = rows // side * op[OPERATORS] * stride
    # Numba would compile each helper once more for a literal zero.
    rho = unpacked = np.int64(0)
    minus = _after(rho, rho_size)
    plus = _after(minus, rho_size)
    pauli = _after(plus, rho_size)
    kraus = _after(pauli, max(rho_size, rows * side))
    both = _after(kraus, 2 * size)
    common = _after(both, size)
    halves = _after(common, size)
    image = _after(halves, 2 * size)
    levels = rows * op[OPERATORS] if op[PHASES] else 0
    turned = _after(image, side * side)
    basis = _after(turned, 3 * columns * levels)
    panel = _after(basis, 3 * levels * side)
    if levels:
        _turn(op, terms, table, row, levels, work, turned)
    address = 0
    while True:
        own = offset(state, origin + address)
        trace = own[0]
        to_matrices(own, integers, op[INPUTS], columns, coherent, work, pauli, rho, minus, plus)
        for i in range(0, rows * side, LANES):
            store(work, pauli + i, zero())
        for operator in range(rows // side * op[OPERATORS]):
            if levels:
                part, length = levels * side, _whole_vectors(2 * levels * side)
                at = op[PHASES] + _whole_vectors(levels) + operator * length
                for i in range(0, length, LANES):
                    store(work, basis + i, load(terms, at + i))
                _combine(work, basis + 2 * part, basis, 1.0, basis + part, part)
                # Three real products make a complex one.
                for k, out in enumerate((kraus, common, kraus + size)):
                    left = turned + k * columns * levels
                    _multiply(
                        work, left, unpacked, basis + k * part, out, columns, levels, side, panel
                    )
                _combine(work, kraus + size, kraus + size, -1.0, kraus, size)
                _combine(work, kraus + size, kraus + size, -1.0, common, size)
                _combine(work, kraus, kraus, -1.0, common, size)
            else:
                for i in range(0, stride, LANES):
                    at, weights = op[TERMS] + operator * stride + i, row + op[WEIGHTS]
                    total = weighted_sum(terms, at, term_size, op[NUM_TERMS], table, weights)
                    store(work, kraus + i, total)
            _combine(work, both, kraus, 1.0, kraus + size, size)
            for first in range(0, columns, coherent):
                block, at = first * coherent, first * side
                shape = coherent, coherent, side, panel
                _multiply(work, rho + block, unpacked, both + at, common + at, *shape)
                _multiply(work, minus + block, unpacked, kraus + size + at, halves + at, *shape)
                _multiply(work, plus + block, unpacked, kraus + at, halves + size + at, *shape)
            _combine(work, halves, common, -1.0, halves, size)
            _combine(work, halves + size, common, -1.0, halves + size, size)
            # The two arrays from ``both`` on are free again.
            _multiply(work, kraus, both, halves, image, side, 2 * columns, side, panel)
            block = pauli + operator // op[OPERATORS] * side * side
            skew(work, image, block, side, side, 1.0, np.bool_(True))
        to_strings(work, pauli, rows, side, 1 / columns, own, integers, op[OUTPUTS])
        own[0] = trace  # exact, so that it never drifts
        address = next_address(address, op[LOOP])
        if not address:
            return


@helper
def _turn(
    op: Any, terms: Pointer, table: Pointer, row: int, levels: int, work: Pointer, out: int
) -> None:
    """The isometry with each level's phase: its real part, its imaginary part, and their sum."""
    size = op[NUM_INPUTS] * levels
    length = _whole_vectors(2 * size)
    for i in range(0, length, LANES):
        total = weighted_sum(terms, op[TERMS] + i, length, op[NUM_TERMS], table, row + op[WEIGHTS])
        store(work, out + i, total)
    waves = out + 3 * size
    for level in range(levels):
        angle = table[row + op[ANGLE]] * terms[op[PHASES] + level]
        work[waves + level], work[waves + levels + level] = np.cos(angle), np.sin(angle)
    for first in range(out, out + size, levels):
        for level in range(levels):
            cos, sin, at = work[waves + level], work[waves + levels + level], first + level
            real, imaginary = work[at], work[at + size]
            work[at], work[at + size] = cos * real + sin * imaginary, cos * imaginary - sin * real
    _combine(work, out + 2 * size, out, 1.0, out + size, size)

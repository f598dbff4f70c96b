"""Between a Pauli vector and the real form of its density matrix, inside the Kraus kernel.

Entry ``[j, j ^ x]`` of a matrix is a Walsh-Hadamard transform, from ``z`` to ``j``, of the strings
``(z, x)`` times their phases. Strings with an even number of Y make the real, symmetric part, and
the others the imaginary, antisymmetric part.
"""

import numpy as np

from ..planning.costs import LANES
from .jit import (
    Pointer,
    add_scaled,
    count_bits,
    helper,
    inlined,
    load,
    pointer,
    store,
    xor_lanes,
    zero,
)

_LANE = np.arange(LANES)
_MORE_YS = np.arange(4)[:, None, None] + np.bitwise_count(_LANE[:, None] & _LANE)
#: The real part of a string's phase, by its Ys beyond a vector's bits, its z within those, and x.
_REAL_PHASES = np.array([1.0, 0.0, -1.0, 0.0])[_MORE_YS % 4].ravel()


@inlined
def _phase_at(x: int, z: int, turns: int) -> int:
    """Where the real part (no ``turns``) or the imaginary part (three) of a phase lies."""
    ys = (count_bits(x & z & -LANES) + turns) & 3
    return (ys * LANES + (z & (LANES - 1))) * LANES + (x & (LANES - 1))


@inlined
def _in_runs(integers: Pointer, x_offsets: int, side: int) -> bool:
    return side >= LANES and integers[x_offsets + LANES - 1] == LANES - 1


@helper
def to_matrices(
    state: Pointer,
    integers: Pointer,
    z_offsets: int,
    rows: int,
    side: int,
    work: Pointer,
    spare: int,
    rho: int,
    minus: int,
    plus: int,
) -> None:
    """``R^T``, ``R^T - R`` and ``R^T + R`` for each diagonal block, at those places in ``work``."""
    phases, x_offsets = pointer(_REAL_PHASES), z_offsets + rows
    for z in range(rows):
        at, row = integers[z_offsets + z], z * side
        if _in_runs(integers, x_offsets, side):
            for x in range(0, side, LANES):
                values = load(state, at + integers[x_offsets + x])
                real, imaginary = load(phases, _phase_at(x, z, 0)), load(phases, _phase_at(x, z, 3))
                store(work, spare + row + x, add_scaled(zero(), real, values))
                store(work, rho + row + x, add_scaled(zero(), imaginary, values))
        else:
            for x in range(side):
                value = state[at + integers[x_offsets + x]]
                work[spare + row + x] = phases[_phase_at(x, z, 0)] * value
                work[rho + row + x] = phases[_phase_at(x, z, 3)] * value
    walsh_rows(work, spare, rows, side)
    walsh_rows(work, rho, rows, side)
    skew(work, spare, plus, rows, side, 2.0, np.bool_(False))
    skew(work, rho, minus, rows, side, 2.0, np.bool_(False))
    for i in range(0, rows * side, LANES):
        half = add_scaled(zero(), 0.5, load(work, plus + i))
        store(work, rho + i, add_scaled(half, 0.5, load(work, minus + i)))


@helper
def to_strings(
    work: Pointer,
    skewed: int,
    rows: int,
    side: int,
    scale: float,
    state: Pointer,
    integers: Pointer,
    z_offsets: int,
) -> None:
    """Write the Pauli vector of the blocks at ``skewed``, which `skew` has arranged."""
    phases, x_offsets = pointer(_REAL_PHASES), z_offsets + rows
    walsh_rows(work, skewed, rows, side)
    for z in range(rows):
        at, row = integers[z_offsets + z], skewed + z * side
        if _in_runs(integers, x_offsets, side):
            for x in range(0, side, LANES):
                real, imaginary = load(phases, _phase_at(x, z, 0)), load(phases, _phase_at(x, z, 3))
                factors = add_scaled(zero(), scale, add_scaled(real, 1.0, imaginary))
                values = add_scaled(zero(), factors, load(work, row + x))
                store(state, at + integers[x_offsets + x], values)
        else:
            for x in range(side):
                sign = phases[_phase_at(x, z, 0)] + phases[_phase_at(x, z, 3)]
                state[at + integers[x_offsets + x]] = scale * sign * work[row + x]


@helper
def skew(
    work: Pointer, source: int, out: int, rows: int, side: int, scale: float, add: bool
) -> None:
    """Move ``scale`` times entry ``[j, j ^ x]`` to ``[j, x]``, or add it there."""
    for j in range(rows):
        row, flips = j * side, j & (side - 1)
        if side >= LANES:
            for x in range(0, side, LANES):
                moved = xor_lanes(load(work, source + row + (x ^ (flips & -LANES))), flips)
                before = load(work, out + row + x) if add else zero()
                store(work, out + row + x, add_scaled(before, scale, moved))
        else:
            for x in range(side):
                old = work[out + row + x] if add else 0.0
                work[out + row + x] = old + scale * work[source + row + (x ^ flips)]


@helper
def walsh_rows(work: Pointer, at: int, rows: int, width: int) -> None:
    """Walsh-Hadamard transform, in place, down the columns of a ``rows`` by ``width`` matrix."""
    gap, size = width, rows * width
    while gap < size:
        if gap >= LANES and 4 * gap <= size:
            # Two stages at once halve the passes over memory.
            for group in range(at, at + size, 4 * gap):
                for i in range(group, group + gap, LANES):
                    a, b = load(work, i), load(work, i + gap)
                    c, d = load(work, i + 2 * gap), load(work, i + 3 * gap)
                    a, b = add_scaled(a, 1.0, b), add_scaled(a, -1.0, b)
                    c, d = add_scaled(c, 1.0, d), add_scaled(c, -1.0, d)
                    store(work, i, add_scaled(a, 1.0, c))
                    store(work, i + gap, add_scaled(b, 1.0, d))
                    store(work, i + 2 * gap, add_scaled(a, -1.0, c))
                    store(work, i + 3 * gap, add_scaled(b, -1.0, d))
            gap *= 4
            continue
        for group in range(at, at + size, 2 * gap):
            if gap >= LANES:
                for i in range(group, group + gap, LANES):
                    upper, lower = load(work, i), load(work, i + gap)
                    store(work, i, add_scaled(upper, 1.0, lower))
                    store(work, i + gap, add_scaled(upper, -1.0, lower))
            else:
                for i in range(group, group + gap):
                    x, y = work[i], work[i + gap]
                    work[i] = x + y
                    work[i + gap] = x - y
        gap *= 2

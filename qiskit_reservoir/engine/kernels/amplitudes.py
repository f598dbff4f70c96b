"""The loops that run a tape on state vectors.

A row of states holds the real parts and then the imaginary parts, with shots on the lowest
positions. A jump therefore treats 16 shots in each vector, whichever qubits it acts on.
"""

from typing import Any

import numpy as np

from ..planning.costs import LANES
from .fields import (
    BLOCK,
    CLEAR,
    COLLAPSE,
    FENCE,
    INPUTS,
    JUMP,
    KIND,
    LOOP,
    NUM_INPUTS,
    NUM_OUTPUTS,
    NUM_TERMS,
    OPERATORS,
    OUTPUTS,
    READ,
    TERMS,
    WEIGHTS,
)
from .interpreter import fields_of
from .jit import Pointer, add_scaled, helper, inlined, kernel, load, parity, pointer, store, zero
from .kraus import walsh_rows
from .products import apply_block, next_address

_DRIFT = 1e-13
# From this many strings on, one transform is quicker than a sum for each.
_TRANSFORM_FROM = 48


@kernel
def run_vectors(
    tape: np.ndarray,
    integers: np.ndarray,
    reals: np.ndarray,
    table: np.ndarray,
    states: np.ndarray,
    spans: np.ndarray,
    out: np.ndarray,
    stride: int,
    scratch: np.ndarray,
    classical: np.ndarray | None,
    wide: np.ndarray | None,
) -> None:
    """Run every span.

    ``classical`` has a row for each classical wire and a column for each shot, and is ``None`` for
    one exact state. ``wide`` is complex working memory, if there are wide gates. A fence keeps its
    copy at the end of ``scratch``.
    """
    shared = pointer(integers), pointer(reals), pointer(table)
    work, half = pointer(scratch), states.shape[1] // 2
    shots = 1 if classical is None else classical.shape[1]
    for item in range(len(spans)):
        state = pointer(states[item])
        for step in range(spans[item, 1]):
            row = (spans[item, 0] + step) * table.shape[1]
            results = pointer(out[spans[item, 2] + step * stride])
            for index in range(len(tape)):
                op = fields_of(pointer(tape), index)
                if op[KIND] == BLOCK:
                    apply_block(op, *shared, row, state, 0, work)
                elif op[KIND] == CLEAR:
                    for i in range(2 * half):
                        state[i] = i < shots
                elif op[KIND] == READ:
                    if classical is None:
                        _means(op, shared[0], shared[1], state, half, results, work)
                elif op[KIND] == JUMP:
                    if classical is not None:
                        for lane in range(0, shots, LANES):
                            wires = pointer(classical), shots
                            _jump(
                                op, shared[0], shared[1], state, half, lane, results, *wires, work
                            )
                elif op[KIND] == COLLAPSE:
                    if classical is not None:
                        for shot in range(shots):
                            results[op[OUTPUTS] + shot] = 1 - 2 * classical[op[INPUTS], shot]
                elif op[KIND] == FENCE:
                    if classical is not None:
                        kept = len(scratch) - 2 * half
                        for i in range(2 * half):
                            if not op[NUM_INPUTS]:
                                work[kept + i] = state[i]
                            elif not classical[op[INPUTS], i & (shots - 1)]:
                                state[i] = work[kept + i]
                elif wide is not None:
                    _wide(op, shared[0], reals, shared[2], row, state, half, wide)
            if classical is None:
                _normalise(state, 2 * half, work)


@inlined
def _normalise(state: Pointer, size: int, work: Pointer) -> None:
    total = zero()
    for i in range(0, size, LANES):
        total = add_scaled(total, load(state, i), load(state, i))
    norm = _signed_total(total, 0, work, 0)
    if abs(norm - 1) > _DRIFT:
        for i in range(0, size, LANES):
            store(state, i, add_scaled(zero(), norm**-0.5, load(state, i)))


@inlined
def _signed_total(vector: Any, z: int, work: Pointer, spare: int) -> float:
    store(work, spare, vector)
    total = 0.0
    for lane in range(LANES):
        total += (1 - 2 * parity(lane & z)) * work[spare + lane]
    return total


@helper
def _means(
    op: Any,
    integers: Pointer,
    reals: Pointer,
    state: Pointer,
    half: int,
    out: Pointer,
    work: Pointer,
) -> None:
    """``INPUTS`` lists each string's x, z and column, and how many from it on share that x.

    Of ``conj(psi[j ^ x]) * psi[j]``, a string's signs cancel the real or the imaginary part, so the
    sum of the two parts serves all strings with that x.
    """
    for k in range(op[NUM_OUTPUTS]):
        out[integers[op[OUTPUTS] + k]] = 0.0
    first = 0
    while first < op[NUM_INPUTS]:
        x, count = integers[op[INPUTS] + 4 * first], integers[op[INPUTS] + 4 * first + 3]
        if x % LANES:
            for j in range(half):
                a, b = state[j ^ x], state[half + (j ^ x)]
                work[j] = state[j] * (a - b) + state[half + j] * (a + b)
        else:
            for j in range(0, half, LANES):
                p, q = load(state, j ^ x), load(state, half + (j ^ x))
                part = add_scaled(zero(), load(state, j), add_scaled(p, -1.0, q))
                store(work, j, add_scaled(part, load(state, half + j), add_scaled(p, 1.0, q)))
        if count >= _TRANSFORM_FROM:
            walsh_rows(work, 0, half, 1)
        for k in range(first, first + count):
            z = integers[op[INPUTS] + 4 * k + 1]
            mean = work[z]
            if count < _TRANSFORM_FROM:
                total = zero()
                for j in range(0, half, LANES):
                    total = add_scaled(total, 1.0 - 2 * parity(j & z), load(work, j))
                mean = _signed_total(total, z, work, half)
            column = integers[op[INPUTS] + 4 * k + 2]
            out[column] = out[column] + reals[op[TERMS] + k] * mean
        first += count


@helper
def _jump(
    op: Any,
    integers: Pointer,
    reals: Pointer,
    state: Pointer,
    half: int,
    lane: int,
    draws: Pointer,
    classical: Pointer,
    shots: int,
    work: Pointer,
) -> None:
    """Draw and apply a Kraus operator for the 16 shots from ``lane`` on.

    ``INPUTS`` lists the qubits' offsets, then the ``NUM_TERMS`` entries of their density matrix
    that the odds depend on. ``OUTPUTS`` lists the classical wires, then each operator's result and
    whether it changes the state. An operator's reals are its odds as a constant and two weights for
    each entry, and then its matrix. ``WEIGHTS`` is the column of the random numbers.
    """
    side, entries, count = op[NUM_INPUTS], op[NUM_TERMS], op[OPERATORS]
    loop, offsets, wires = op[LOOP] & -shots, op[INPUTS], op[OUTPUTS]
    matrix, size = 2 * entries * LANES, 2 * side * side
    for entry in range(entries):
        i = lane + integers[offsets + side + 2 * entry]
        j = lane + integers[offsets + side + 2 * entry + 1]
        rr = ii = ri = ir = zero()
        address = 0
        while True:
            a, b = load(state, address + i), load(state, half + address + i)
            c, d = load(state, address + j), load(state, half + address + j)
            rr, ii = add_scaled(rr, a, c), add_scaled(ii, b, d)
            if i != j:
                ri, ir = add_scaled(ri, a, d), add_scaled(ir, b, c)
            address = next_address(address, loop)
            if not address:
                break
        store(work, 2 * entry * LANES, add_scaled(rr, 1.0, ii))
        store(work, (2 * entry + 1) * LANES, add_scaled(ri, -1.0, ir))
    changes = 0
    for shot in range(LANES):
        value = 0
        for k in range(op[NUM_OUTPUTS]):
            value |= classical[integers[wires + k] * shots + lane + shot] << k
        left, chosen, odds = draws[op[WEIGHTS] + lane + shot], value * count, 1.0
        for option in range(value * count, (value + 1) * count):
            at = op[TERMS] + option * (1 + 2 * entries + size)
            weight = reals[at]
            for k in range(2 * entries):
                weight += reals[at + 1 + k] * work[k * LANES + shot]
            if weight > _DRIFT:
                chosen, odds, left = option, weight, left - weight
                if left < 0:
                    break
        listed = wires + op[NUM_OUTPUTS] + 2 * chosen
        for k in range(op[NUM_OUTPUTS]):
            classical[integers[wires + k] * shots + lane + shot] = integers[listed] >> k & 1
        changes |= integers[listed + 1]
        at, scale = op[TERMS] + (chosen + 1) * (1 + 2 * entries + size) - size, 1 / np.sqrt(odds)
        for k in range(size):
            work[matrix + k * LANES + shot] = scale * reals[at + k]
    if changes:
        _apply_by_shot(state, half, lane, loop, integers, offsets, side, work, matrix)


@inlined
def _apply_by_shot(
    state: Pointer,
    half: int,
    lane: int,
    loop: int,
    integers: Pointer,
    offsets: int,
    side: int,
    work: Pointer,
    matrix: int,
) -> None:
    """Multiply by a complex matrix whose entries are vectors, with one value for each shot."""
    held, address = matrix + 2 * side * side * LANES, 0
    while True:
        for j in range(side):
            at = address + lane + integers[offsets + j]
            store(work, held + 2 * j * LANES, load(state, at))
            store(work, held + (2 * j + 1) * LANES, load(state, half + at))
        for i in range(side):
            rr = ii = ri = ir = zero()
            for j in range(side):
                at = matrix + 2 * (i * side + j) * LANES
                a, b = load(work, at), load(work, at + LANES)
                c, d = load(work, held + 2 * j * LANES), load(work, held + (2 * j + 1) * LANES)
                rr, ii = add_scaled(rr, a, c), add_scaled(ii, b, d)
                ri, ir = add_scaled(ri, a, d), add_scaled(ir, b, c)
            at = address + lane + integers[offsets + i]
            store(state, at, add_scaled(rr, -1.0, ii))
            store(state, half + at, add_scaled(ri, 1.0, ir))
        address = next_address(address, loop)
        if not address:
            return


@helper
def _wide(
    op: Any,
    integers: Pointer,
    reals: np.ndarray,
    table: Pointer,
    row: int,
    state: Pointer,
    half: int,
    wide: np.ndarray,
) -> None:
    """``TERMS`` is the complex matrix; with ``NUM_TERMS``, ``OUTPUTS`` points to the levels."""
    side = op[NUM_INPUTS]
    rest = half // side
    before, after = wide[0], wide[1]
    for j in range(side):
        phase, address = 1 + 0j, 0
        if op[NUM_TERMS]:
            phase = np.exp(-1j * table[row + op[WEIGHTS]] * reals[op[OUTPUTS] + j])
        for k in range(j * rest, (j + 1) * rest):
            at = address + integers[op[INPUTS] + j]
            before[k] = phase * complex(state[at], state[half + at])
            address = next_address(address, op[LOOP])
    matrix = reals[op[TERMS] : op[TERMS] + 2 * side * side].view(np.complex128).reshape(side, side)
    if rest == 1:
        np.dot(matrix, before, after)
    else:
        np.dot(matrix, before.reshape(side, rest), after.reshape(side, rest))
    for j in range(side):
        address = 0
        for k in range(j * rest, (j + 1) * rest):
            at = address + integers[op[INPUTS] + j]
            state[at], state[half + at] = after[k].real, after[k].imag
            address = next_address(address, op[LOOP])

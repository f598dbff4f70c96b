"""Pick the cheapest kernel for instructions that are cut to their live bits."""

import math
from collections.abc import Iterable, Sequence

from ..kernels.base import Kernel
from ..kernels.compact import CompactKernel
from ..kernels.tape import TapeKernel
from ..kernels.tiled import TILED_FROM_BITS, TiledKernel
from ..memory import require_memory
from ..polynomial import CONSTANT, Monomials, product_monomials
from ..program import Block, Collapse, Read
from .costs import block_cost, compact_cost, cost
from .dense import Dense, Instruction, Tap, dense_as_block
from .fusion import fuse, schedule
from .liveness import live_bits
from .lowering import MAX_KRAUS_TERMS

# Below this many cycles a step, looking for a better kernel costs more than it can save.
_CHEAP_ENOUGH = 600
# Bits of the largest matrix that building a transfer-matrix form may go through.
_MAX_MATRIX_BITS = 18
_MAX_TERM_PAIRS = 729
# An ensemble's state spans at most this many bits with its shots, so that it stays in cache.
_ENSEMBLE_BITS = 13
_MAX_SHOT_BITS = 8


def plan(
    instructions: Sequence[Instruction],
    initial: Iterable[int],
    final: Iterable[int],
    shot_bits: int | None = None,
) -> Kernel:
    """A kernel that takes states on the ``initial`` bits to states on the ``final`` bits.

    ``shot_bits`` (see `Kernel`) is for steps that collapse, and by default suits the cache.
    """
    start, end = tuple(sorted(initial)), tuple(sorted(final))
    instructions = schedule(instructions)
    live = live_bits(instructions, end)
    peak = max(len(start), *map(len, live))
    require_memory(
        2 * 8 * 2**peak,
        f"The joint state of the qubits that interact in the step (2^{peak} numbers)",
    )
    compact = _compact_cost(instructions, len(start), len(end), peak)
    if compact <= _CHEAP_ENOUGH:
        return CompactKernel(instructions, start, end)
    if shot_bits is None:
        shot_bits = 0
        if any(isinstance(op, Collapse) for op in instructions) and peak + 4 < TILED_FROM_BITS:
            shot_bits = min(_MAX_SHOT_BITS, max(4, _ENSEMBLE_BITS - peak))
    formed = [
        dense_as_block(op, after)
        if isinstance(op, Dense) and _suits_block(op, len(before) + shot_bits)
        else op
        for op, before, after in zip(instructions, live, live[1:], strict=False)
    ]
    fused = schedule(fuse(formed, [len(bits) + shot_bits for bits in live]))
    live = live_bits(fused, end)
    if compact <= sum(cost(op, len(bits)) for op, bits in zip(fused, live, strict=False)):
        return CompactKernel(fused, start, end)
    if peak >= TILED_FROM_BITS and not shot_bits:
        return TiledKernel(fused, start, end)
    return TapeKernel(fused, start, end, shot_bits)


def _block_monomials(dense: Dense) -> Monomials | None:
    """The monomials of a channel's transfer matrix, if that is small enough to build."""
    if dense.phases or 2 * (len(dense.wires) + len(dense.sources)) > _MAX_MATRIX_BITS:
        return None
    if len(dense.kraus.monomials) > MAX_KRAUS_TERMS:
        return None
    return product_monomials(dense.kraus.monomials, dense.kraus.monomials)


def _suits_block(dense: Dense, live: int) -> bool:
    monomials = _block_monomials(dense)
    sizes = len(dense.inputs), len(dense.outputs)
    return monomials is not None and block_cost(*sizes, len(monomials), live) <= cost(dense, live)


def _compact_cost(instructions: Sequence[Instruction], start: int, end: int, peak: int) -> float:
    """The cost of the whole step as one sum of matrices, or infinity where it has no such form."""
    if start + peak > _MAX_MATRIX_BITS:
        return math.inf
    monomials: Monomials = CONSTANT
    columns = 0
    for op in instructions:
        if isinstance(op, Read | Tap):
            columns += len(op.columns)
            continue
        if isinstance(op, Collapse):
            return math.inf
        factor = op.matrix.monomials if isinstance(op, Block) else _block_monomials(op)
        if factor is None or len(monomials) * len(factor) > _MAX_TERM_PAIRS:
            return math.inf
        monomials = product_monomials(monomials, factor)
    return compact_cost(2**start, 2**end + columns, len(monomials))

"""States larger than the cache: apply several blocks to each tile, on several threads."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import count, islice

import numba
import numpy as np

from ..memory import aligned_zeros
from ..pauli import Bits, offsets
from ..planning.dense import Instruction
from ..planning.lowering import take_while_possible
from ..program import Block
from .encoding import Positions, TapeWriter
from .interpreter import run_tape, run_tiles
from .tape import Scratch, TapeKernel

#: States with at least this many address bits are tiled.
TILED_FROM_BITS = 18

_TILE_BITS = 16
_VECTOR_BITS = 4


@dataclass(frozen=True)
class _Stage:
    """Rows of the tape and, if they run tile by tile, the tiles' origins and vector offsets."""

    rows: slice
    origins: np.ndarray | None = None
    vectors: np.ndarray | None = None


class TiledKernel(TapeKernel):
    """A tape whose blocks are grouped into passes over memory."""

    def __init__(self, instructions: Sequence[Instruction], initial: Bits, final: Bits) -> None:
        self._groups = _group(instructions)
        self._stages: list[_Stage] = []
        super().__init__([op for group in self._groups for op in group], initial, final)

    def _write(
        self,
        writer: TapeWriter,
        instructions: Sequence[Instruction],
        live: Sequence[frozenset[int]],
        positions: Positions,
    ) -> list[list[int]]:
        rows: list[list[int]] = []
        for group in self._groups:
            span = slice(len(rows), len(rows) + len(group))
            if not _is_tileable(group[0]):
                rows += super()._write(writer, group, live[span], positions)
                self._stages.append(_Stage(span))
                continue
            used = {positions[bit] for op in group for bit in op.inputs + op.outputs}
            used.update(range(_VECTOR_BITS))
            spare = (p for p in range(len(self.layout)) if p not in used)
            inside = sorted([*used, *islice(spare, _TILE_BITS - len(used))])
            local = {bit: inside.index(p) for bit, p in positions.items() if p in inside}
            outside = sorted(positions[bit] for bit in live[span.start] if bit not in local)
            rows += super()._write(
                writer, group, [bits.intersection(local) for bits in live[span]], local
            )
            self._stages.append(
                _Stage(span, offsets(outside).copy(), offsets(inside[_VECTOR_BITS:]).copy())
            )
        return rows

    def _advance(
        self,
        table: np.ndarray,
        states: np.ndarray,
        spans: np.ndarray,
        out: np.ndarray,
        stride: int,
        taps: np.ndarray,
        scratch: Scratch,
    ) -> None:
        # Numba's own thread count is the one that joblib and sweeps limit in their workers.
        threads = numba.get_num_threads()
        tiles = [
            (aligned_zeros(1 << _TILE_BITS), aligned_zeros(len(scratch[0]))) for _ in range(threads)
        ]
        whole_tape, *arrays = self.arrays
        tapped = count()
        with ThreadPoolExecutor(threads) as pool:
            for item, (first, steps, first_out) in enumerate(spans.tolist()):
                state = states[item : item + 1]
                for step in range(steps):
                    row, tap = first + step, next(tapped)
                    span = np.array([[row, 1, first_out + step * stride]])
                    for stage in self._stages:
                        tape = whole_tape[stage.rows]
                        if stage.origins is None:
                            run_tape(
                                tape,
                                *arrays,
                                table,
                                state,
                                span,
                                out,
                                1,
                                taps[tap : tap + 1],
                                *scratch,
                            )
                            continue
                        work = partial(run_tiles, tape, *arrays, table[row : row + 1], state)
                        own, *others = np.array_split(
                            stage.origins, min(threads, len(stage.origins))
                        )
                        jobs = [
                            pool.submit(work, share, stage.vectors, *tile)
                            for share, tile in zip(others, tiles[1:], strict=False)
                        ]
                        work(own, stage.vectors, *tiles[0])
                        for job in jobs:
                            job.result()


def _is_tileable(op: Instruction) -> bool:
    return isinstance(op, Block) and len({*op.inputs, *op.outputs}) <= _TILE_BITS - _VECTOR_BITS


def _group(instructions: Sequence[Instruction]) -> list[list[Instruction]]:
    """Split into runs of blocks that fit one tile together, and runs of other instructions."""
    groups = []
    bits: set[int] = set()

    def fits(op: Instruction) -> bool:
        if _is_tileable(op) and len(bits.union(op.inputs, op.outputs)) <= _TILE_BITS - _VECTOR_BITS:
            bits.update(op.inputs, op.outputs)
            return True
        return False

    pending = list(instructions)
    while pending:
        bits.clear()
        take = fits if _is_tileable(pending[0]) else lambda op: not _is_tileable(op)
        group, pending = take_while_possible(pending, take)
        groups.append(group)
    return groups

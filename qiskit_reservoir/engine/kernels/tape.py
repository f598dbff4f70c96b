"""A step as a list of local blocks and Kraus operators, run in one compiled loop."""

from collections.abc import Sequence

import numpy as np

from ..memory import aligned_zeros, require_memory
from ..pauli import Bits
from ..planning.costs import cost
from ..planning.dense import Instruction
from ..planning.liveness import live_bits
from .base import Kernel
from .encoding import Positions, TapeWriter, assign_positions
from .interpreter import run_tape

#: Working memory for blocks, and for Kraus operators if there are any.
Scratch = tuple[np.ndarray, np.ndarray | None]


class TapeKernel(Kernel):
    """Updates the state in place, one instruction after another."""

    def __init__(
        self, instructions: Sequence[Instruction], initial: Bits, final: Bits, shot_bits: int = 0
    ) -> None:
        live = live_bits(instructions, final)
        positions = assign_positions(instructions, live, initial)
        held = {positions[bit]: bit for bit in initial}
        self.layout = tuple(map(held.get, range(max(positions.values(), default=-1) + 1)))
        self.final = tuple(sorted(final, key=positions.__getitem__))
        self.shot_bits = shot_bits
        self.cost = sum(
            cost(op, len(bits) + shot_bits) for op, bits in zip(instructions, live, strict=False)
        )
        writer = TapeWriter(shot_bits)
        rows = self._write(
            writer, instructions, live, {b: p + shot_bits for b, p in positions.items()}
        )
        require_memory(8 * (self.size + writer.dense_scratch), "The step's working state")
        self.arrays, self.formulas = writer.finish(rows)
        self.taps, self._tap_size = writer.taps, writer.tap_size
        self.scratch_sizes = writer.scratch, writer.dense_scratch
        self.bytes_per_step = 8 * (len(self.formulas) + self._tap_size)

    def _write(
        self,
        writer: TapeWriter,
        instructions: Sequence[Instruction],
        live: Sequence[frozenset[int]],
        positions: Positions,
    ) -> list[list[int]]:
        return [
            writer.row(op, bits, positions) for op, bits in zip(instructions, live, strict=False)
        ]

    def run(
        self,
        states: np.ndarray,
        inputs: np.ndarray,
        spans: np.ndarray,
        out: np.ndarray,
        stride: int = 1,
    ) -> None:
        """See `Kernel.run`."""
        table = self.formulas(inputs)
        taps = np.empty((spans[:, 1].sum() if self.taps else 0, self._tap_size))
        local, dense = self.scratch_sizes
        scratch = aligned_zeros(local), aligned_zeros(dense) if dense else None
        self._advance(table, states, spans, out, stride, taps, scratch)
        if self.taps:
            self._read_taps(taps, table, spans, out, stride)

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
        run_tape(*self.arrays, table, states, spans, out, stride, taps, *scratch)

    def _read_taps(
        self, taps: np.ndarray, table: np.ndarray, spans: np.ndarray, out: np.ndarray, stride: int
    ) -> None:
        """Read every step's observables with one matrix product."""
        steps = np.arange(len(taps)) - np.repeat(np.cumsum(spans[:, 1]) - spans[:, 1], spans[:, 1])
        rows = np.repeat(spans[:, 0], spans[:, 1]) + steps
        out_rows = np.repeat(spans[:, 2], spans[:, 1]) + steps * stride
        for tap, start, weights in self.taps:
            num_terms, num_columns, size = tap.weights.terms.shape
            values = taps[:, start : start + size] @ tap.weights.terms.reshape(-1, size).T
            out[out_rows[:, None], tap.columns] = np.einsum(
                "tk,tkc->tc",
                table[rows, weights : weights + num_terms],
                values.reshape(-1, num_terms, num_columns),
            )

"""Few live qubits: the whole step is a sum of a few small real matrices."""

from collections.abc import Sequence
from functools import cached_property, lru_cache
from itertools import pairwise

import numpy as np

from ..blocks import compose, restrict
from ..memory import aligned_zeros
from ..pauli import Bits, select
from ..planning.costs import LANES, compact_cost, padded
from ..planning.dense import Dense, Instruction, Tap, dense_as_block
from ..planning.liveness import live_bits
from ..polynomial import Monomial, Polynomial
from ..program import Block, Read
from .base import Kernel
from .formulas import monomial_expression, shared_formulas
from .jit import Pointer, inlined, kernel, load, offset, pointer, store
from .products import weighted_product


class CompactKernel(Kernel):
    """One matrix-vector product a step gives the next state and all reads.

    Attributes:
        formulas: The function of the input that multiplies each term.
        panels: The terms, ``(panels, terms, inputs, LANES)``; the next state is the first outputs.
        reads: Each read's column, and the output that it takes.
    """

    def __init__(self, instructions: Sequence[Instruction], initial: Bits, final: Bits) -> None:
        self.layout = initial + (None,) * (len(final) - len(initial))
        self.final = final
        pieces, columns = _multiply_out(instructions, initial, final)
        term_of: dict[Monomial, int] = {}
        terms = [[term_of.setdefault(m, len(term_of)) for m in p.monomials] for p in pieces]
        size, final_size = 1 << len(initial), 1 << len(final)
        matrix = np.zeros((final_size + len(columns), len(term_of), max(size, 4)))
        start = 0
        for piece, piece_terms in zip(pieces, terms, strict=True):
            stop = start + piece.terms.shape[1]
            matrix[start:stop, piece_terms, :size] = piece.terms.swapaxes(0, 1)
            start = stop
        # A read that equals an entry of the next state, or another read, is computed once.
        first_with: dict[bytes, int] = {}
        kept, sources = list(range(final_size)), []
        for index, row in enumerate(matrix + 0.0):
            source = first_with.setdefault(row.tobytes(), min(index, len(kept)))
            if index >= final_size:
                sources.append(source)
                if source == len(kept):
                    kept.append(index)
        outputs = np.zeros((padded(len(kept)), *matrix.shape[1:]))
        outputs[: len(kept)] = matrix[kept]
        self.panels = aligned_zeros(len(outputs) // LANES, *matrix.shape[1:], LANES)
        self.panels[...] = outputs.reshape(-1, LANES, *matrix.shape[1:]).transpose(0, 2, 3, 1)
        self.reads = np.array([columns, sources], dtype=np.int64)
        self._sizes = size, final_size
        self._scratch_size = max(len(outputs), size)
        self.formulas = shared_formulas(tuple(map(monomial_expression, term_of)))
        self.cost = compact_cost(size, len(kept), len(term_of)) + 200
        self.bytes_per_step = 8 * len(term_of)

    def run(
        self,
        states: np.ndarray,
        inputs: np.ndarray,
        spans: np.ndarray,
        out: np.ndarray,
        stride: int = 1,
    ) -> None:
        """See `Kernel.run`."""
        table, scratch = self.formulas(inputs), np.zeros((2, self._scratch_size))
        _run(self.panels, *self._sizes, self.reads, table, states, spans, out, stride, scratch)

    def matrices(self, inputs: np.ndarray) -> np.ndarray:
        """For each row of ``inputs``, the matrix from a state to the next and to the reads.

        The shape is ``(rows, outputs, state)``; the reads come last, in the order of their columns.
        """
        terms = self._terms
        flat = self.formulas(inputs) @ terms.reshape(len(terms), -1)
        return np.asarray(flat.reshape(len(inputs), *terms.shape[1:]))

    @cached_property
    def _terms(self) -> np.ndarray:
        (size, final_size), (columns, sources) = self._sizes, self.reads
        outputs = self.panels.transpose(1, 0, 3, 2).reshape(len(self.formulas), -1, max(size, 4))
        return outputs[..., :size].take([*range(final_size), *sources[columns.argsort()]], axis=1)


def _identity(bits: Bits) -> Block:
    return Block(bits, bits, Polynomial.constant(np.eye(1 << len(bits))))


_shared_identity = lru_cache(maxsize=64)(_identity)


def _multiply_out(
    instructions: Sequence[Instruction], initial: Bits, final: Bits
) -> tuple[list[Polynomial], list[int]]:
    """The matrices from the initial bits to the final ones and to each read, and their columns."""
    so_far = (_shared_identity if len(initial) <= 2 else _identity)(initial)
    reads: list[Polynomial] = []
    columns: list[int] = []
    for op, (live, after) in zip(
        instructions, pairwise(live_bits(instructions, final)), strict=True
    ):
        so_far = restrict(so_far, initial, [bit for bit in so_far.outputs if bit in live])
        if isinstance(op, Block | Dense):
            so_far = compose(so_far, op if isinstance(op, Block) else dense_as_block(op, after))
        elif isinstance(op, Read | Tap):
            reads.append(_read_through(op, so_far))
            columns += op.columns.tolist()
    return [restrict(so_far, initial, final).matrix, *reads], columns


def _read_through(reader: Read | Tap, block: Block) -> Polynomial:
    seen = block.matrix.terms.take(select(block.outputs, reader.inputs), axis=1)
    if isinstance(reader, Tap):
        pairs = reader.weights.terms[:, None] @ seen[None]
        return Polynomial.product(reader.weights.monomials, block.matrix.monomials, pairs)
    weights = np.zeros((len(reader.columns), seen.shape[1]))
    np.add.at(weights, (reader.rows, reader.indices), reader.weights)
    return block.matrix.with_terms(weights @ seen)


@kernel
def _run(
    panels: np.ndarray,
    size: int,
    final_size: int,
    reads: np.ndarray,
    table: np.ndarray,
    states: np.ndarray,
    spans: np.ndarray,
    out: np.ndarray,
    stride: int,
    scratch: np.ndarray,
) -> None:
    shape = panels.shape[0], panels.shape[1], panels.shape[2], final_size
    constants = pointer(panels), pointer(reads), reads.shape[1]
    state, result = pointer(scratch), pointer(scratch[1])
    for item in range(len(spans)):
        first, steps, first_out = spans[item, 0], spans[item, 1], spans[item, 2]
        for j in range(size):
            state[j] = states[item, j]
        for step in range(steps):
            weights = offset(pointer(table), (first + step) * table.shape[1])
            values = offset(pointer(out), (first_out + step * stride) * out.shape[1])
            compact_step(shape, *constants, weights, state, result, values)
        if steps:
            for j in range(final_size):
                states[item, j] = state[j]


@inlined
def compact_step(
    shape: tuple[int, int, int, int],
    panels: Pointer,
    reads: Pointer,
    num_reads: int,
    weights: Pointer,
    state: Pointer,
    result: Pointer,
    out: Pointer,
) -> None:
    """One step; ``shape`` has the numbers of panels, terms, inputs and entries of the state."""
    num_panels, num_terms, depth, final_size = shape
    for panel in range(num_panels):
        at = panel * num_terms * depth * LANES
        total = weighted_product(state, depth, panels, at, LANES, num_terms, weights, 0)
        store(result, panel * LANES, total)
    for j in range(0, final_size, LANES):
        store(state, j, load(result, j))
    for j in range(num_reads):
        out[reads[j]] = result[reads[num_reads + j]]

"""Few live qubits: the whole step is a sum of a few small real matrices."""

from collections.abc import Sequence

import numpy as np

from ..blocks import compose, restrict
from ..memory import aligned_zeros
from ..pauli import Bits, select
from ..planning.costs import LANES, compact_cost, padded
from ..planning.dense import Instruction, Tap
from ..planning.liveness import live_bits
from ..polynomial import Monomial, Polynomial
from ..program import Block, Read
from .base import Kernel
from .formulas import Formulas, monomial_expression
from .jit import add_scaled, get, kernel, load, put, store, zero


class CompactKernel(Kernel):
    """One matrix-vector product a step gives the next state and all reads."""

    def __init__(self, instructions: Sequence[Instruction], initial: Bits, final: Bits) -> None:
        self.layout = initial + (None,) * (len(final) - len(initial))
        self.final = final
        pieces, columns = _multiply_out(instructions, initial, final)
        self._columns = np.array(columns, dtype=np.int64)
        term_of: dict[Monomial, int] = {}
        terms = [[term_of.setdefault(m, len(term_of)) for m in p.monomials] for p in pieces]
        size, outputs = 1 << len(initial), (1 << len(final)) + len(columns)
        # Rows pair a term with a state entry. They come in fours, and in panels one vector wide.
        depth = -(-len(term_of) * size // 4) * 4
        matrix = np.zeros((depth, padded(outputs)))
        by_term = matrix[: len(term_of) * size].reshape(len(term_of), size, -1)
        start = 0
        for piece, piece_terms in zip(pieces, terms, strict=True):
            stop = start + piece.terms.shape[1]
            by_term[piece_terms, :, start:stop] = piece.terms.swapaxes(1, 2)
            start = stop
        self._panels = aligned_zeros(padded(outputs) // LANES, depth, LANES)
        self._panels[...] = matrix.reshape(depth, -1, LANES).swapaxes(0, 1)
        self._sizes = size, 1 << len(final)
        self._formulas = Formulas([monomial_expression(m) for m in term_of])
        self.cost = compact_cost(size, outputs, len(term_of)) + 200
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
        table = self._formulas(inputs)
        _run(self._panels, *self._sizes, self._columns, table, states, spans, out, stride)


def _multiply_out(
    instructions: Sequence[Instruction], initial: Bits, final: Bits
) -> tuple[list[Polynomial], list[int]]:
    """The matrices from the initial bits to the final ones and to each read, and their columns."""
    so_far = Block(initial, initial, Polynomial.constant(np.eye(1 << len(initial))))
    reads: list[Polynomial] = []
    columns: list[int] = []
    for op, live in zip(instructions, live_bits(instructions, final), strict=False):
        so_far = restrict(so_far, initial, [bit for bit in so_far.outputs if bit in live])
        if isinstance(op, Block):
            so_far = compose(so_far, op)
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
    columns: np.ndarray,
    table: np.ndarray,
    states: np.ndarray,
    spans: np.ndarray,
    out: np.ndarray,
    stride: int,
) -> None:
    depth = panels.shape[1]
    scaled = np.zeros(depth)
    result = np.empty(max(len(panels) * LANES, size))
    for item in range(len(spans)):
        first, steps, first_out = spans[item, 0], spans[item, 1], spans[item, 2]
        for j in range(size):
            result[j] = states[item, j]
        for step in range(steps):
            for term in range(table.shape[1]):
                weight = table[first + step, term]
                for j in range(size):
                    put(scaled, term * size + j, weight * get(result, j))
            for panel in range(len(panels)):
                # Four sums hide the latency of each addition.
                a = b = c = d = zero()
                for k in range(0, depth, 4):
                    at = (panel * depth + k) * LANES
                    a = add_scaled(a, get(scaled, k), load(panels, at))
                    b = add_scaled(b, get(scaled, k + 1), load(panels, at + LANES))
                    c = add_scaled(c, get(scaled, k + 2), load(panels, at + 2 * LANES))
                    d = add_scaled(d, get(scaled, k + 3), load(panels, at + 3 * LANES))
                total = add_scaled(add_scaled(a, 1.0, b), 1.0, add_scaled(c, 1.0, d))
                store(result, panel * LANES, total)
            row = (first_out + step * stride) * out.shape[1]
            for j in range(len(columns)):
                put(out, row + get(columns, j), get(result, final_size + j))
        if steps:
            for j in range(final_size):
                states[item, j] = result[j]

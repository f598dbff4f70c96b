"""Give each live bit an address position, and write instructions as a tape."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import count

import numpy as np

from ..blocks import restrict
from ..memory import aligned_zeros
from ..pauli import Bits, move_bits, offsets, select
from ..planning.costs import LANES, padded
from ..planning.dense import Dense, Instruction, Tap
from ..polynomial import Expression, Monomials
from ..program import Block, Collapse, Read
from . import fields
from .formulas import Formulas, monomial_expression
from .kraus import scratch_size

Positions = Mapping[int, int]
#: A tape, and the integers and the reals that it points into.
Arrays = tuple[np.ndarray, np.ndarray, np.ndarray]


def assign_positions(
    instructions: Sequence[Instruction], live: Sequence[frozenset[int]], initial: Bits
) -> dict[int, int]:
    """Let bits that are never live together share a position.

    The final bits come lowest, the longest-lived first: vectors run along the lowest positions.
    """
    moments = [
        frozenset(initial),
        *(bits.union(op.outputs) for op, bits in zip(instructions, live[1:], strict=True)),
    ]
    clashes: dict[int, set[int]] = {}
    for moment in set(moments):
        for bit in moment:
            clashes.setdefault(bit, set()).update(moment)
    lifetimes = Counter(bit for moment in moments for bit in moment)
    # Blocks like a wire's bits side by side, and Kraus operators like the x bits together.
    x_first = not any(isinstance(op, Block) for op in instructions)
    positions: dict[int, int] = {}
    for bit in sorted(
        clashes, key=lambda b: (b not in live[-1], -lifetimes[b], x_first and not b & 1, b)
    ):
        taken = {positions.get(other) for other in clashes[bit]}
        positions[bit] = next(position for position in count() if position not in taken)
    return positions


def mask_of(bits: Iterable[int], positions: Positions) -> int:
    """The address with ``bits`` set."""
    return sum(1 << positions[bit] for bit in bits)


class TapeWriter:
    """Collects the arrays that tape rows point into, and the layout of the per-step table.

    Attributes:
        taps: Each tap, where its state starts in a row of taps, and where its weights start.
        scratch: The doubles of working memory that blocks and collapses need.
        dense_scratch: The same for Kraus operators.
    """

    def __init__(self, shot_bits: int) -> None:
        self._shots = 1 << shot_bits
        self._integers: list[np.ndarray] = [np.zeros(0, dtype=np.int64)]
        self._reals: list[np.ndarray] = []
        self._num_integers = self._num_reals = 0
        self._weights: dict[tuple[Expression, ...], int] = {}
        self._num_weights = 0
        self.taps: list[tuple[Tap, int, int]] = []
        self.tap_size = self.dense_scratch = 0
        self.scratch = self._shots

    def row(self, op: Instruction, live: frozenset[int], positions: Positions) -> list[int]:
        """The tape row of ``op``, which starts from the ``live`` bits."""
        row = [0] * fields.NUM_FIELDS
        row[fields.LOOP] = mask_of(live.difference(op.inputs), positions) | (self._shots - 1)
        match op:
            case Block():
                self._block(row, op, positions)
            case Dense():
                self._dense(row, op, positions)
            case Read():
                self._read(row, op, positions)
            case Tap():
                row[fields.KIND], row[fields.OUTPUTS] = fields.TAP, self.tap_size
                row[fields.INPUTS] = self.add_integers(offsets(positions[b] for b in op.inputs))
                row[fields.NUM_INPUTS] = 1 << len(op.inputs)
                self.taps.append((op, self.tap_size, self._add_monomials(op.weights.monomials)))
                self.tap_size += 1 << len(op.inputs)
            case Collapse():
                row[fields.KIND], row[fields.INPUTS] = (
                    fields.COLLAPSE,
                    mask_of(op.inputs, positions),
                )
                row[fields.OUTPUTS], row[fields.NUM_OUTPUTS] = op.column * self._shots, self._shots
        return row

    def finish(self, rows: Sequence[list[int]] = ()) -> tuple[Arrays, Formulas]:
        """The tape of ``rows`` with its arrays, and what makes the table from the inputs."""
        reals = aligned_zeros(self._num_reals)
        if self._reals:
            np.concatenate(self._reals, out=reals)
        self._reals.clear()
        formulas = Formulas([expression for group in self._weights for expression in group])
        tape = np.array(rows, dtype=np.int64).reshape(-1, fields.NUM_FIELDS)
        return (tape, np.concatenate(self._integers), reals), formulas

    def add_integers(self, *arrays: np.ndarray) -> int:
        """Append the arrays, and return where the first starts."""
        start = self._num_integers
        self._integers += arrays
        self._num_integers += sum(map(len, arrays))
        return start

    def add_reals(self, values: np.ndarray) -> int:
        """Append the values, padded to whole vectors, and return where they start."""
        start = self._num_reals
        self._reals += [values.ravel(), np.zeros(-values.size % LANES)]
        self._num_reals += padded(values.size)
        return start

    def _add_weights(self, expressions: tuple[Expression, ...]) -> int:
        if expressions not in self._weights:
            self._weights[expressions] = self._num_weights
            self._num_weights += len(expressions)
        return self._weights[expressions]

    def _add_monomials(self, monomials: Monomials) -> int:
        return self._add_weights(tuple(map(monomial_expression, monomials)))

    def _block(self, row: list[int], block: Block, positions: Positions) -> None:
        block = restrict(block, block.inputs, sorted(block.outputs, key=positions.__getitem__))
        num_terms, rows, columns = block.matrix.terms.shape
        terms = np.zeros((num_terms, columns, padded(rows)))
        terms[:, :, :rows] = block.matrix.terms.swapaxes(1, 2)
        row[fields.KIND] = fields.BLOCK
        row[fields.INPUTS] = self.add_integers(offsets(positions[b] for b in block.inputs))
        row[fields.OUTPUTS] = self.add_integers(offsets(positions[b] for b in block.outputs))
        row[fields.NUM_INPUTS], row[fields.NUM_OUTPUTS] = columns, rows
        row[fields.TERMS], row[fields.NUM_TERMS] = self.add_reals(terms), num_terms
        row[fields.WEIGHTS] = self._add_monomials(block.matrix.monomials)
        self.scratch = max(self.scratch, (columns + 4) * padded(rows) + columns * LANES)

    def _read(self, row: list[int], read: Read, positions: Positions) -> None:
        ends = np.searchsorted(read.rows, np.arange(len(read.columns)), side="right")
        addresses = move_bits(read.indices, [positions[bit] for bit in read.inputs])
        row[fields.KIND], row[fields.NUM_OUTPUTS] = fields.READ, len(read.columns)
        row[fields.INPUTS] = self.add_integers(addresses)
        row[fields.OUTPUTS] = self.add_integers(np.stack([read.columns, ends], axis=1).ravel())
        row[fields.TERMS] = self.add_reals(read.weights)

    def _dense(self, row: list[int], dense: Dense, positions: Positions) -> None:
        coherent_in, classical_in, _ = _sort_wires(dense.sources, dense.inputs, positions)
        coherent, classical, discarded = _sort_wires(dense.wires, dense.outputs, positions)
        row[fields.KIND] = fields.DENSE
        row[fields.INPUTS] = self._add_offsets(coherent_in, classical_in, positions)
        row[fields.OUTPUTS] = self._add_offsets(coherent, classical, positions)
        sizes = [1 << len(w) for w in (dense.sources, coherent_in, coherent + classical, coherent)]
        row[fields.NUM_INPUTS], row[fields.COHERENT_INPUTS] = sizes[:2]
        row[fields.NUM_OUTPUTS], row[fields.COHERENT_OUTPUTS] = sizes[2:]
        row[fields.OPERATORS] = dense.kraus.terms.shape[1] << len(discarded)
        levels = len(dense.phases.levels) if dense.phases else 0
        self.dense_scratch = max(self.dense_scratch, scratch_size(levels, *sizes))
        terms = dense.kraus.terms.take(select(dense.sources, coherent_in + classical_in), axis=3)
        order = select(dense.wires, coherent + discarded + classical)
        order = order.reshape(1 << len(classical), -1, sizes[3])
        row[fields.NUM_TERMS] = len(terms)
        row[fields.WEIGHTS] = self._add_monomials(dense.kraus.monomials)
        unpermuted = np.arange(levels).reshape(1, 1, -1)
        row[fields.TERMS] = self.add_reals(_arrange(terms, unpermuted if dense.phases else order))
        if dense.phases:
            row[fields.ANGLE] = self._add_weights((dense.phases.angle,))
            row[fields.PHASES] = self.add_reals(dense.phases.levels)
            self.add_reals(_arrange(dense.phases.basis[None, None], order))

    def _add_offsets(self, coherent: list[int], classical: list[int], positions: Positions) -> int:
        z = offsets(positions[2 * wire] for wire in coherent + classical)
        x = offsets(positions[2 * wire + 1] for wire in coherent)
        signs = 1 - (np.bitwise_count(np.arange(len(x))).astype(np.int64) & 2)
        return self.add_integers(z, x, signs)


def _sort_wires(
    wires: Sequence[int], bits: Bits, positions: Positions
) -> tuple[list[int], list[int], list[int]]:
    """The wires with both bits among ``bits``, with only the z bit, and with none."""
    coherent = sorted((w for w in wires if 2 * w + 1 in bits), key=lambda w: positions[2 * w + 1])
    classical = [wire for wire in wires if 2 * wire in bits and wire not in coherent]
    return coherent, classical, [wire for wire in wires if 2 * wire not in bits]


def _arrange(kraus: np.ndarray, order: np.ndarray) -> np.ndarray:
    """Lay out Kraus operators for `apply_dense`; ``order`` is ``(blocks, discarded, side)``."""
    num_terms, num_operators, _, columns = kraus.shape
    blocks, discarded, side = order.shape
    result = np.zeros((num_terms, blocks, num_operators, discarded, padded(2 * columns * side)))
    parts = result[..., : 2 * columns * side].reshape(*result.shape[:-1], 2, columns, side)
    transposed = kraus.take(order, axis=2).transpose(0, 2, 1, 3, 5, 4)
    parts[..., 0, :, :], parts[..., 1, :, :] = transposed.real, transposed.imag
    return result.reshape(num_terms, -1)

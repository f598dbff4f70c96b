"""A step on state vectors: one exact state, or a trajectory for each shot."""

from collections.abc import Sequence

import numpy as np

from ..memory import aligned_zeros, require_memory
from ..pauli import move_bits, offsets, z_bits
from ..planning.costs import LANES, block_cost
from ..planning.fusion import fuse
from ..planning.unravelling import Clear, Fence, Jump, Means, VectorInstruction, Wide, unravel
from ..polynomial import NEGLIGIBLE
from ..program import Block, Collapse, Operation
from . import fields
from .amplitudes import run_vectors
from .base import shots_last
from .encoding import TapeWriter

_VECTOR_BITS = 4
# Shots share a row while it stays in the fastest cache, and more of them share a wide matrix.
_ENSEMBLE_BITS = 12
_WIDE_SHOT_BITS = 7
#: The address bit that tells real parts from imaginary ones.
_IMAGINARY = -1


class VectorKernel:
    """Like a `Kernel`, but on amplitudes. It holds nothing that a run changes.

    Args:
        operations: One component's step.
        num_qubits: The component's width.
        by_shot: Whether each state is one shot. If not, the step must keep states pure.

    Attributes:
        num_draws: The random numbers that a shot needs in each step, those of the collapses first.
        size: The doubles in one row of states.
    """

    def __init__(self, operations: Sequence[Operation], num_qubits: int, by_shot: bool) -> None:
        instructions = unravel(operations, num_qubits, by_shot)
        self._num_qubits, self._by_shot = num_qubits, by_shot
        self._has_wide = any(isinstance(op, Wide) for op in instructions)
        # Idle qubits pad a narrow state to a whole vector.
        width = max(num_qubits, _VECTOR_BITS)
        self.shot_bits = by_shot * max(_VECTOR_BITS, _ENSEMBLE_BITS - width - 1)
        if by_shot and self._has_wide:
            self.shot_bits = _WIDE_SHOT_BITS
        address_bits = self.shot_bits + width + 1
        self.size = 1 << address_bits
        # A row of states, its start, and working memory.
        copies = 5 if self._has_wide else 3
        require_memory(8 * copies * self.size, f"The state vector of {num_qubits} qubits")
        fused = fuse(instructions, [address_bits] * len(instructions), also_spanned=1)
        writer = _Writer(width, self.shot_bits, sum(isinstance(op, Collapse) for op in fused))
        self.arrays, self._table = writer.finish([writer.vector_row(op) for op in fused])
        self._scratch_size = writer.scratch + self.size * any(isinstance(op, Fence) for op in fused)
        self.num_draws = writer.num_draws
        self._num_wires = 1 + max((wire for op in fused for wire in op.wires), default=0)
        self.cost = sum(_cost(op, address_bits) for op in fused)
        self.bytes_per_step = 8 * len(self._table)

    def load(self, vectors: np.ndarray, copies: int = 1) -> np.ndarray:
        """Working states for ``copies`` of one complex vector, or for each of a batch."""
        shots = 1 << self.shot_bits
        rows = -(-max(copies, len(vectors)) // shots)
        states = aligned_zeros(rows, self.size)
        parts = states.reshape(rows, 2, -1, shots)[:, :, : vectors.shape[1]]
        vectors = shots_last(vectors, rows, shots)
        parts[:, 0], parts[:, 1] = vectors.real, vectors.imag
        return states

    def unload(self, states: np.ndarray) -> np.ndarray:
        """The complex vectors that the working states hold."""
        parts = states.reshape(len(states), 2, -1, 1 << self.shot_bits)
        vectors = (parts[:, 0] + 1j * parts[:, 1])[:, : 1 << self._num_qubits]
        return np.asarray(vectors.swapaxes(1, 2).reshape(-1, 1 << self._num_qubits))

    def run(
        self,
        states: np.ndarray,
        inputs: np.ndarray,
        spans: np.ndarray,
        out: np.ndarray,
        stride: int = 1,
    ) -> None:
        """See `Kernel.run`."""
        shape = self._num_wires, 1 << self.shot_bits
        run_vectors(
            *self.arrays,
            self._table(inputs),
            states,
            spans,
            out,
            stride,
            aligned_zeros(self._scratch_size),
            np.zeros(shape, dtype=np.int64) if self._by_shot else None,
            np.empty((2, self.size // 2), dtype=complex) if self._has_wide else None,
        )


def _cost(op: VectorInstruction, address_bits: int) -> float:
    if isinstance(op, Block):
        width = len(op.inputs) + 1
        return block_cost(width, width, len(op.matrix.terms), address_bits)
    if isinstance(op, Means):
        return 2.0**address_bits * (1 + sum(len(read.weights) for read in op.reads) / 8)
    return 2.0**address_bits * (1 + 2 ** len(op.wires) / 4 if isinstance(op, Wide) else 1)


class _Writer(TapeWriter):
    """Writes the rows that `run_vectors` reads. Qubit ``k`` lies just above the shots."""

    def __init__(self, width: int, shot_bits: int, num_collapses: int) -> None:
        super().__init__(shot_bits)
        bits = (*z_bits(range(width)), _IMAGINARY)
        self._positions = {bit: shot_bits + k for k, bit in enumerate(bits)}
        self._half = 1 << shot_bits + width
        self.num_draws, self.scratch = num_collapses, LANES

    def vector_row(self, op: VectorInstruction) -> list[int]:
        """The tape row of ``op``."""
        if isinstance(op, Block):
            real, imaginary = op.matrix.terms.real, op.matrix.terms.imag
            rows = np.concatenate([real, -imaginary], 2), np.concatenate([imaginary, real], 2)
            matrix = op.matrix.with_terms(np.concatenate(rows, axis=1))
            block = Block((*op.inputs, _IMAGINARY), (*op.outputs, _IMAGINARY), matrix)
            return self.row(block, frozenset(self._positions), self._positions)
        row = [0] * fields.NUM_FIELDS
        match op:
            case Wide():
                self._wide(row, op)
            case Jump():
                self._jump(row, op)
            case Means():
                self._means(row, op)
            case Collapse():
                row[fields.KIND], row[fields.INPUTS] = fields.COLLAPSE, op.wires[0]
                row[fields.OUTPUTS] = op.column * self._shots
            case Fence(_, flag):
                row[fields.KIND], row[fields.INPUTS] = fields.FENCE, flag or 0
                row[fields.NUM_INPUTS] = flag is not None
            case Clear():
                row[fields.KIND] = fields.CLEAR
        return row

    def _address(self, row: list[int], qubits: Sequence[int]) -> np.ndarray:
        own = offsets(self._positions[2 * qubit] for qubit in qubits)
        row[fields.LOOP], row[fields.NUM_INPUTS] = self._half - 1 - int(own[-1]), len(own)
        return own

    def _wide(self, row: list[int], op: Wide) -> None:
        row[fields.KIND] = fields.DENSE
        row[fields.INPUTS] = self.add_integers(self._address(row, op.wires))
        row[fields.TERMS] = self.add_reals(np.ascontiguousarray(op.matrix, complex).view(float))
        if op.angle is not None and op.levels is not None:
            row[fields.NUM_TERMS], row[fields.OUTPUTS] = 1, self.add_reals(op.levels)
            row[fields.WEIGHTS] = self._add_weights((op.angle,))

    def _jump(self, row: list[int], op: Jump) -> None:
        own = self._address(row, op.qubits)
        side = len(own)
        operators = op.operators.reshape(-1, side, side).astype(complex)
        effects = operators.conj().swapaxes(1, 2) @ operators
        # Where the operators are multiples of unitaries, their odds do not depend on the state.
        is_fixed = _are_scalars(effects).all()
        matters = (np.abs(effects).max(axis=0) > NEGLIGIBLE) & ~is_fixed
        i, j = np.triu(matters).nonzero()
        weights = np.ascontiguousarray(effects[:, i, j].conj() * np.where(i == j, 1, 2))
        constants = effects[:, :1, 0].real * is_fixed
        matrices = operators.reshape(len(operators), -1)
        row[fields.KIND], row[fields.OPERATORS] = fields.JUMP, op.operators.shape[1]
        row[fields.INPUTS] = self.add_integers(own, np.stack([own[i], own[j]], axis=1).ravel())
        row[fields.NUM_TERMS], row[fields.NUM_OUTPUTS] = len(i), len(op.classical)
        listed = np.stack([op.results.ravel(), ~(_are_scalars(operators) & is_fixed)], axis=1)
        row[fields.OUTPUTS] = self.add_integers(np.array(op.classical, int), listed.ravel())
        row[fields.TERMS] = self.add_reals(
            np.hstack([constants, weights.view(float), matrices.view(float)])
        )
        row[fields.WEIGHTS] = self.num_draws * self._shots
        self.num_draws += 1
        self.scratch = max(self.scratch, 2 * (len(i) + side * side + side) * LANES)

    def _means(self, row: list[int], op: Means) -> None:
        x, z = (
            np.concatenate(
                [
                    move_bits(r.indices, [b >> 1 if b & 1 == kind else None for b in r.inputs])
                    for r in op.reads
                ]
            )
            for kind in (1, 0)
        )
        columns = np.concatenate([read.columns[read.rows] for read in op.reads])
        signs = np.array([1, -1, -1, 1])[np.bitwise_count(x & z) & 3]
        weights = signs * np.concatenate([read.weights for read in op.reads])
        order = x.argsort()
        sharing = x[order].searchsorted(x[order], side="right") - np.arange(len(x))
        strings = np.stack([x[order], z[order], columns[order], sharing], axis=1)
        written = np.concatenate([read.columns for read in op.reads])
        row[fields.KIND], row[fields.TERMS] = fields.READ, self.add_reals(weights[order])
        row[fields.INPUTS], row[fields.NUM_INPUTS] = self.add_integers(strings.ravel()), len(x)
        row[fields.OUTPUTS], row[fields.NUM_OUTPUTS] = self.add_integers(written), len(written)
        self.scratch = max(self.scratch, self._half + LANES)


def _are_scalars(matrices: np.ndarray) -> np.ndarray:
    """Whether each is a multiple of the identity."""
    rest = matrices - matrices[:, :1, :1] * np.eye(matrices.shape[1])
    return np.asarray(np.abs(rest).max(axis=(1, 2)) <= NEGLIGIBLE)

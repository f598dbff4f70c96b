"""Carry only the part of the state that can be non-zero and that something later reads."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from ..blocks import restrict, shared_on_one_wire
from ..pauli import Bits, move_bits, select, x_bits, z_bits
from ..polynomial import NEGLIGIBLE, Polynomial
from ..program import Block, Collapse, Read
from .dense import Dense, Instruction, Tap


def drop_zeros(
    instructions: Sequence[Instruction], coherent: Iterable[int]
) -> tuple[list[Instruction], set[int]]:
    """Remove the x bits that are certainly zero, as after a measurement.

    Args:
        instructions: Instructions on all their bits.
        coherent: The x bits that can be non-zero at the start.

    Returns:
        The cut instructions, and the x bits that can be non-zero at the end.
    """
    live = set(coherent)
    result: list[Instruction] = []
    for op in instructions:
        inputs = tuple(bit for bit in op.inputs if bit in live or not bit & 1)
        match op:
            case Block():
                live.difference_update(op.inputs)
                result.append(_block_from(op, inputs))
            case Dense():
                result.append(replace(op, inputs=inputs))
            case Read():
                result.append(_restrict_read(op, inputs))
            case Tap():
                terms = op.weights.terms.take(select(op.inputs, inputs), axis=2)
                result.append(replace(op, inputs=inputs, weights=op.weights.with_terms(terms)))
            case Collapse():
                result.append(op)
        live.update(result[-1].outputs)
    return result, {bit for bit in live if bit & 1}


def zero_fills(bits: Iterable[int]) -> list[Instruction]:
    """Instructions that write out ``bits``, which `drop_zeros` found to be zero."""
    return [Block((), (bit,), Polynomial.constant(np.array([[1.0], [0.0]]))) for bit in bits]


def drop_unread(
    instructions: Sequence[Instruction], wanted: Iterable[int]
) -> tuple[list[Instruction], set[int]]:
    """Remove the bits that nothing depends on, as before a reset.

    Args:
        instructions: The result of `drop_zeros`.
        wanted: The bits that must be right at the end.

    Returns:
        The cut instructions, and the bits that they need at the start.
    """
    needed = set(wanted)
    result: list[Instruction] = []
    for op in reversed(instructions):
        if isinstance(op, Block | Dense):
            outputs = tuple(bit for bit in op.outputs if bit in needed)
            needed.difference_update(outputs)
            if not outputs:
                continue
            op = _cut_block(op, outputs) if isinstance(op, Block) else _cut_dense(op, outputs)
        needed.update(op.inputs)
        result.append(op)
    return result[::-1], needed


def live_bits(instructions: Sequence[Instruction], final: Iterable[int]) -> list[frozenset[int]]:
    """The bits in use before each instruction, and after the last."""
    live = [frozenset(final)]
    for op in reversed(instructions):
        live.append(live[-1].difference(op.outputs).union(op.inputs))
    return live[::-1]


def _bits_used(bits: Bits, block: Block, across: int) -> Bits:
    """The ``bits`` of one axis that are set where the block, ``across`` the other, is not zero."""
    (indices,) = (np.maximum.reduce(np.abs(block.matrix.terms), (0, across)) > NEGLIGIBLE).nonzero()
    mask = int(np.bitwise_or.reduce(indices))
    return tuple(bit for position, bit in enumerate(bits) if mask >> position & 1)


@shared_on_one_wire
def _block_from(block: Block, inputs: Bits) -> Block:
    cut = restrict(block, inputs, block.outputs)
    reached = _bits_used(block.outputs, cut, 2)
    return restrict(cut, inputs, [bit for bit in block.outputs if bit in reached or not bit & 1])


@shared_on_one_wire
def _cut_block(block: Block, outputs: Bits) -> Block:
    cut = restrict(block, block.inputs, outputs)
    used = _bits_used(block.inputs, cut, 1)
    return restrict(cut, used, outputs)


def _cut_dense(dense: Dense, outputs: Bits) -> Dense:
    # The Kraus form yields a wire's coherences only together with its populations.
    kept = [wire for wire in dense.wires if 2 * wire in outputs or 2 * wire + 1 in outputs]
    return replace(dense, outputs=z_bits(kept) + tuple(b for b in x_bits(kept) if b in outputs))


def _restrict_read(read: Read, inputs: Bits) -> Read:
    if inputs == read.inputs:
        return read
    dead = sum(1 << k for k, bit in enumerate(read.inputs) if bit not in inputs)
    keep = read.indices & dead == 0
    destinations = [inputs.index(bit) if bit in inputs else None for bit in read.inputs]
    indices = move_bits(read.indices[keep], destinations)
    return Read(inputs, read.columns, read.rows[keep], indices, read.weights[keep])

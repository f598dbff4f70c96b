"""Rough costs per step, in processor cycles. They only have to rank the alternatives."""

from functools import lru_cache

from ..program import Block, Collapse, Read
from .dense import Dense, Instruction, Tap

#: Doubles in one vector of the kernels.
LANES = 16

_DISPATCH = 80


def padded(size: int) -> int:
    """``size`` rounded up to whole vectors."""
    return -(-size // LANES) * LANES


def streaming_cost(size: float) -> float:
    """Reading ``size`` doubles once; larger arrays come from slower caches."""
    return size / (8 if size <= 2**12 else 5 if size <= 2**17 else 2)


@lru_cache(maxsize=4096)
def block_cost(inputs: int, outputs: int, num_terms: int, live: int) -> float:
    """A block between ``inputs`` and ``outputs`` bits, in a state of ``live`` bits."""
    columns, rows, repeats = 2**inputs, 2**outputs, 2.0 ** (max(live, inputs) - inputs)
    entries = columns * padded(rows)
    forming = streaming_cost(num_terms * entries)
    if repeats == 1:
        return _DISPATCH + forming + columns + rows
    if repeats >= LANES:
        applying = repeats * (columns * max(rows, 4) / 16 + (columns + rows) / 4)
    else:
        applying = max(repeats, 4) * entries / 16 + repeats * rows
    return _DISPATCH + forming + max(applying, streaming_cost(entries))


def dense_cost(sources: int, wires: int, kept: int, count: int, live: int) -> float:
    """``count`` Kraus operators from ``sources`` to ``wires``, of which ``kept`` stay coherent."""
    columns, rows, side = 2.0**sources, 2.0**wires, 2.0**kept
    products = count * rows * columns * (3 * columns + 2 * side) / 16
    # Below one vector's width each product is a scalar loop or a library call.
    calls = count * rows / side * (300 if side >= LANES else 3000)
    conversions = 8 * (columns**2 + rows * side)
    return 2.0 ** max(live - 2 * sources, 0) * (products + calls + conversions + 500)


def compact_cost(size: int, outputs: int, num_terms: int) -> float:
    """A whole step as ``num_terms`` matrices from ``size`` to ``outputs`` numbers."""
    return streaming_cost(num_terms * size * padded(outputs))


def cost(instruction: Instruction, live: int) -> float:
    """One instruction in a state of ``live`` bits."""
    match instruction:
        case Block(inputs, outputs, matrix):
            return block_cost(len(inputs), len(outputs), len(matrix.terms), live)
        case Dense(wires, sources, kraus, phases, inputs, outputs):
            kept = sum(bit & 1 for bit in outputs)
            live += 2 * len(sources) - len(inputs)
            forming = streaming_cost(2 * kraus.terms.size)
            if phases:
                forming += len(phases.basis) * (60 + kraus.terms[0].size / 4)
            return forming + dense_cost(len(sources), len(wires), kept, kraus.terms.shape[1], live)
        case Read():
            return _DISPATCH + 2 * len(instruction.weights)
        case Tap():
            return _DISPATCH + instruction.weights.terms.size / 8
        case Collapse():
            return _DISPATCH + 2.0**live

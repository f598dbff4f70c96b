"""The algebra of transfer-matrix blocks: making, composing, cutting and conditioning them."""

from collections.abc import Callable, Sequence
from functools import lru_cache, wraps
from typing import Any, TypeVar, cast

import numpy as np

from .pauli import Bits, Wires, pauli_bits, select, to_pauli, walsh, z_bits
from .polynomial import CONSTANT, Expression, Monomial, Polynomial, Wave, waves
from .program import Block, Conditioned, Gate, Kraus, PlainChannel, Reset, Rotation

#: Channels on more wires than this are cheaper in Kraus form, or may be.
MAX_LOCAL_WIRES = 2

_RESET = np.zeros((4, 4))
_RESET[:2, 0] = 1
_ANY_ANGLE: Expression = ("input", 0)
_Function = TypeVar("_Function", bound=Callable[..., Any])


def shared_on_one_wire(function: _Function) -> _Function:
    """Remember what ``function`` makes of one-wire blocks, which are told apart by identity.

    Resets and encodings are the same blocks in every step, so what follows from them is too.
    """
    remembered = lru_cache(maxsize=1024)(function)

    @wraps(function)
    def choose(*arguments: Any) -> Any:
        for argument in arguments:
            if isinstance(argument, Block) and len(argument.wires) > 1:
                return function(*arguments)
        return remembered(*arguments)

    return cast(_Function, choose)


def constant_block(bits: Bits, matrix: np.ndarray) -> Block:
    """A square block that does not depend on the input."""
    return Block(bits, bits, trace_preserving(Polynomial.constant(matrix.copy())))


def classical_block(wires: Wires, transitions: np.ndarray) -> Block:
    """The block of a stochastic matrix ``transitions[after, before]`` on classical wires."""
    return constant_block(z_bits(wires), walsh(walsh(transitions).T).T / len(transitions))


def trace_preserving(matrix: Polynomial) -> Polynomial:
    """Make the first row exact, in place, so that the trace never drifts."""
    matrix.terms[:, 0, :] = 0
    matrix.terms[0, 0, 0] = 1
    return matrix


def rotation_amplitudes(generator: np.ndarray, angle: Expression) -> Polynomial:
    """``exp(-1j * angle * generator)``, up to a phase."""
    return _with_angle(_any_rotation(generator.astype(complex).tobytes(), len(generator)), angle)


def _with_angle(shape: Polynomial, angle: Expression) -> Polynomial:
    monomials = tuple(tuple(Wave(angle, *wave[1:]) for wave in m) for m in shape.monomials)
    return Polynomial(monomials, shape.terms)


@lru_cache(maxsize=1024)
def _any_rotation(generator: bytes, dimension: int) -> Polynomial:
    levels, vectors = np.linalg.eigh(np.frombuffer(generator, dtype=complex).reshape(dimension, -1))
    terms: dict[Monomial, np.ndarray] = {}
    for level, vector in zip(levels - (levels[0] + levels[-1]) / 2, vectors.T, strict=True):
        projector = np.outer(vector, vector.conj())
        for is_sine, factor in ((False, 1 + 0j), (True, -1j)):
            for monomial, sign in waves(_ANY_ANGLE, float(level), is_sine):
                terms[monomial] = terms.get(monomial, 0) + sign * factor * projector
    return Polynomial(tuple(terms), np.array(list(terms.values())))


def transfer_matrix(kraus: Polynomial) -> Polynomial:
    """The Pauli transfer matrix of Kraus operators with terms ``(K, count, rows, columns)``."""
    num_terms, count, rows, columns = kraus.terms.shape
    flat = kraus.terms.swapaxes(0, 1).reshape(count, -1)
    pairs = (flat.T @ flat.conj()).reshape((num_terms, rows, columns) * 2)
    images = Polynomial.product(kraus.monomials, kraus.monomials, pairs.transpose(0, 3, 5, 2, 1, 4))
    terms = to_pauli(to_pauli(images.terms).transpose(0, 3, 1, 2)).real / columns
    return trace_preserving(images.with_terms(terms)).pruned()


@lru_cache(maxsize=1024)
def _local_transfer(data: bytes, dimension: int, is_generator: bool) -> Polynomial:
    matrix = np.frombuffer(data, dtype=complex).reshape(dimension, dimension)
    form = _any_rotation(data, dimension) if is_generator else Polynomial.constant(matrix)
    return transfer_matrix(form.with_terms(form.terms[:, None]))


@lru_cache(maxsize=1024)
def _reset_block(wires: Wires) -> Block:
    return Block(pauli_bits(wires), pauli_bits(wires), Polynomial.constant(_RESET))


@lru_cache(maxsize=1024)
def _rotation_block(wires: Wires, generator: bytes, angle: Expression) -> Block:
    shape = _local_transfer(generator, 1 << len(wires), True)
    return Block(pauli_bits(wires), pauli_bits(wires), _with_angle(shape, angle))


def as_block(channel: PlainChannel) -> Block:
    """The transfer-matrix form of a channel on a few wires."""
    match channel:
        case Block():
            return channel
        case Reset():
            return _reset_block(channel.wires)
        case Kraus(_, operators):
            matrix = transfer_matrix(Polynomial.constant(operators))
        case Gate(_, unitary):
            matrix = _local_transfer(unitary.astype(complex).tobytes(), len(unitary), False)
        case Rotation(_, generator, angle):
            return _rotation_block(channel.wires, generator.astype(complex).tobytes(), angle)
    bits = pauli_bits(channel.wires)
    return Block(bits, bits, matrix)


def composed_bits(first: Block, second: Block) -> tuple[Bits, Bits]:
    """The inputs and outputs of ``first`` followed by ``second``."""
    extra = tuple(bit for bit in second.inputs if bit not in first.outputs)
    passing = tuple(bit for bit in first.outputs if bit not in second.inputs)
    return first.inputs + extra, second.outputs + passing


@shared_on_one_wire
def compose(first: Block, second: Block) -> Block:
    """``first`` followed by ``second``, as one block."""
    early, late = first.matrix, second.matrix
    inputs, outputs = composed_bits(first, second)
    if first.outputs == second.inputs:
        pairs = late.terms[None] @ early.terms[:, None]
    else:
        extra, passing = inputs[len(first.inputs) :], outputs[len(second.outputs) :]
        shared = tuple(bit for bit in second.inputs if bit in first.outputs)
        size = 1 << len(shared)
        right = early.terms.swapaxes(0, 1)[select(first.outputs, passing + shared)]
        left = late.terms.take(select(second.inputs, shared + extra), axis=2)
        product = left.reshape(-1, size) @ right.reshape(size, -1)
        axes = (*late.terms.shape[:2], 1 << len(extra), 1 << len(passing), len(early.terms), -1)
        pairs = product.reshape(axes).transpose(4, 0, 3, 1, 2, 5)
        pairs = pairs.reshape(*pairs.shape[:2], 1 << len(outputs), 1 << len(inputs))
    matrix = Polynomial.product(early.monomials, late.monomials, pairs)
    is_new = early.monomials != CONSTANT and late.monomials != CONSTANT
    return Block(inputs, outputs, matrix.pruned() if is_new else matrix)


def restrict(block: Block, inputs: Sequence[int], outputs: Sequence[int]) -> Block:
    """The part of a block from some of its inputs to some of its outputs."""
    if (tuple(inputs), tuple(outputs)) == (block.inputs, block.outputs):
        return block
    terms = block.matrix.terms.take(select(block.outputs, outputs), axis=1)
    terms = terms.take(select(block.inputs, inputs), axis=2)
    return Block(tuple(inputs), tuple(outputs), block.matrix.with_terms(terms).pruned())


def controlled(conditioned: Conditioned) -> PlainChannel:
    """The same as one channel on its own wires and the flag."""
    channel, flag = conditioned.channel, conditioned.flag
    if isinstance(channel, Block | Reset) or len(channel.wires) <= MAX_LOCAL_WIRES:
        block = as_block(channel)
        order = select(block.outputs, block.inputs)
        on = block.matrix.terms[:, order] / 2
        off = np.zeros_like(on)
        off[0] = np.eye(len(order)) / 2
        bits = (*block.inputs, 2 * flag)
        terms = np.block([[off + on, off - on], [off - on, off + on]])
        return Block(bits, bits, block.matrix.with_terms(terms))
    wires = (*channel.wires, flag)
    idle = np.kron(np.diag([1, 0]), np.eye(1 << len(channel.wires)))
    when_set = np.diag([0, 1])
    match channel:
        case Gate(_, matrix):
            return Gate(wires, idle + np.kron(when_set, matrix))
        case Rotation(_, generator, angle):
            return Rotation(wires, np.kron(when_set, generator), angle)
        case Kraus(_, operators):
            return Kraus(wires, np.concatenate([idle[None], np.kron(when_set[None], operators)]))

"""Wide channels in Kraus form, and observables moved to the Heisenberg picture."""

from collections.abc import Container, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..blocks import MAX_LOCAL_WIRES, restrict, rotation_amplitudes, transfer_matrix
from ..memory import require_memory
from ..pauli import (
    POWERS_OF_I,
    Bits,
    Wires,
    move_bits,
    offsets,
    parity_signs,
    pauli_bits,
    select,
    to_pauli,
)
from ..polynomial import Expression, Monomials, Polynomial
from ..program import Block, Collapse, Gate, Kraus, Read, Rotation


@dataclass(frozen=True, eq=False)
class Phases:
    """The factor ``basis @ diag(exp(-1j * angle * levels))``, formed anew for each input."""

    basis: np.ndarray
    levels: np.ndarray
    angle: Expression


@dataclass(frozen=True, eq=False)
class Dense:
    """A channel from the state of ``sources`` to that of ``wires``, in Kraus form.

    The wires that are not sources were just reset, so their preparation is part of ``kraus``.

    Attributes:
        kraus: Terms of shape ``(K, count, 2 ** len(wires), 2 ** len(sources))``.
        phases: A last factor, whose expansion in sines and cosines would be too long.
        inputs: The bits of the sources that can be non-zero.
        outputs: The bits of the wires that are computed.
    """

    wires: Wires
    sources: Wires
    kraus: Polynomial
    phases: Phases | None
    inputs: Bits
    outputs: Bits


@dataclass(frozen=True, eq=False)
class Tap:
    """Dense, input-dependent linear functions of the state: terms ``(K, columns, size)``."""

    wires: Wires
    inputs: Bits
    columns: np.ndarray
    weights: Polynomial
    outputs: Bits = ()


#: What kernels run. Each uses its ``inputs`` bits and defines its ``outputs`` bits.
Instruction = Block | Dense | Read | Tap | Collapse


def kraus_channel(channel: Kraus) -> Dense:
    """A wide Kraus channel."""
    bits = pauli_bits(channel.wires)
    kraus = Polynomial.constant(channel.operators)
    return Dense(channel.wires, channel.wires, kraus, None, bits, bits)


def fuse_unitaries(run: Sequence[Gate | Rotation | Read], fresh: set[int]) -> list[Tap | Dense]:
    """Multiply a run of unitaries into one, with its reads moved before it.

    Args:
        run: Unitaries, at most one of them a wide rotation, and reads that come before that one.
        fresh: The wires that start in ``|0>``.
    """
    widest = max((op.wires for op in run if not isinstance(op, Read)), key=len)
    wires = widest + tuple(sorted({wire for op in run for wire in op.wires} - set(widest)))
    sources = tuple(wire for wire in wires if wire not in fresh)
    require_memory(96 * 4 ** len(wires), f"A dense unitary on {len(wires)} qubits")
    isometry = np.zeros((1 << len(wires), 1 << len(sources)), dtype=complex)
    isometry[select(wires, sources), np.arange(isometry.shape[1])] = 1
    product, phases = Polynomial.constant(isometry), None
    taps: dict[Monomials, list[tuple[int, np.ndarray]]] = {}
    for op in run:
        if isinstance(op, Read):
            for column, weights in zip(op.columns, _heisenberg(op, wires, product), strict=True):
                taps.setdefault(weights.monomials, []).append((column, weights.terms))
        elif isinstance(op, Gate) and phases:
            phases = replace(phases, basis=_apply(op.matrix, op.wires, wires, phases.basis))
        elif isinstance(op, Gate):
            product = product.with_terms(_apply(op.matrix, op.wires, wires, product.terms))
        elif len(op.wires) <= MAX_LOCAL_WIRES:
            factor = rotation_amplitudes(op.generator, op.angle)
            pairs = np.array([_apply(f, op.wires, wires, product.terms) for f in factor.terms])
            product = Polynomial.product(factor.monomials, product.monomials, pairs).pruned()
        else:
            levels, vectors = np.linalg.eigh(op.generator)
            product = product.with_terms(_apply(vectors.conj().T, op.wires, wires, product.terms))
            basis = _apply(vectors, op.wires, wires, np.eye(len(isometry), dtype=complex))
            level_of = move_bits(np.arange(len(basis)), _positions(wires, op.wires))
            phases = Phases(basis, levels[level_of], op.angle)
    inputs = pauli_bits(sources)
    result: list[Tap | Dense] = []
    for monomials, entries in taps.items():
        columns, terms = zip(*entries, strict=True)
        weights = Polynomial(monomials, np.stack(terms, axis=1))
        result.append(Tap(sources, inputs, np.array(columns), weights))
    kraus = product.with_terms(product.terms[:, None])
    return [*result, Dense(wires, sources, kraus, phases, inputs, pauli_bits(wires))]


def dense_as_block(dense: Dense, live: Container[int]) -> Block:
    """The same channel as a transfer matrix to those of its outputs that are ``live``."""
    whole = Block(pauli_bits(dense.sources), pauli_bits(dense.wires), transfer_matrix(dense.kraus))
    return restrict(whole, dense.inputs, [bit for bit in dense.outputs if bit in live])


def _positions(labels: Sequence[int], among: Sequence[int]) -> list[int | None]:
    return [among.index(label) if label in among else None for label in labels]


def _apply(matrix: np.ndarray, targets: Wires, wires: Wires, operand: np.ndarray) -> np.ndarray:
    """Left-multiply ``operand``, whose rows span ``wires``, by a matrix on ``targets``."""
    if targets == wires:
        return np.asarray(matrix @ operand)
    rows = select(wires, (*(wire for wire in wires if wire not in targets), *targets))
    gathered = operand.take(rows, axis=-2)
    result = np.empty_like(gathered)
    product = matrix @ gathered.reshape(*operand.shape[:-2], len(matrix), -1)
    result[..., rows, :] = product.reshape(operand.shape)
    return result


def _heisenberg(read: Read, wires: Wires, isometry: Polynomial) -> list[Polynomial]:
    """Each of a read's functions, as weights on the Pauli vector that enters ``isometry``."""
    num_terms, rows, size = isometry.terms.shape
    stacked = isometry.terms.swapaxes(0, 1).reshape(rows, -1)
    adjoint = stacked.conj().T
    basis = offsets(range(len(wires)))
    strings = move_bits(read.indices, _positions(read.inputs, pauli_bits(wires)))
    functions = []
    for row in range(len(read.columns)):
        observed = np.zeros_like(stacked)
        for string, weight in zip(
            strings[read.rows == row], read.weights[read.rows == row], strict=True
        ):
            x, z = divmod(int(string), rows)
            scale = weight * POWERS_OF_I[(x & z).bit_count() & 3] * parity_signs(basis & z)
            observed += (scale[:, None] * stacked)[basis ^ x]
        pairs = (adjoint @ observed).reshape(num_terms, size, num_terms, size).swapaxes(1, 2)
        operator = Polynomial.product(isometry.monomials, isometry.monomials, pairs)
        functions.append(operator.with_terms(to_pauli(operator.terms).real / size))
    return functions

"""A step on state vectors: gates act on amplitudes, and other channels become random jumps.

A state vector has ``2**n`` entries where a Pauli vector has ``4**n``. It is exact if the step keeps
states pure, and otherwise stands for one shot.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby

import numpy as np

from ..blocks import MAX_LOCAL_WIRES, as_block, controlled, restrict, rotation_amplitudes
from ..pauli import Wires, from_pauli, pauli_bits, walsh, z_bits
from ..polynomial import Expression, Polynomial
from ..program import Block, Collapse, Conditioned, Gate, Kraus, Operation, Read, Reset, Rotation
from .lowering import absorb_constants

#: Wider gates go to BLAS.
MAX_NARROW_WIRES = 4
_ROUND_OFF = 1e-13


@dataclass(frozen=True, eq=False)
class Wide:
    """A wide unitary, after the phases ``exp(-1j * angle * levels)`` if there is an angle."""

    wires: Wires
    matrix: np.ndarray
    angle: Expression | None = None
    levels: np.ndarray | None = None


@dataclass(frozen=True, eq=False)
class Jump:
    """One Kraus operator, drawn for each shot, which may read and write classical wires.

    Attributes:
        operators: Shape ``(values, count, d, d)``, for each value of the ``classical`` wires.
        results: Shape ``(values, count)``; their value afterwards.
    """

    qubits: Wires
    classical: Wires
    operators: np.ndarray
    results: np.ndarray

    @property
    def wires(self) -> Wires:
        """The qubits, then the classical wires."""
        return self.qubits + self.classical


@dataclass(frozen=True, eq=False)
class Means:
    """Reads of the same state, which share their passes over it."""

    wires: Wires
    reads: tuple[Read, ...]


@dataclass(frozen=True, eq=False)
class Clear:
    """Reset every qubit, which needs no random number."""

    wires: Wires


@dataclass(frozen=True, eq=False)
class Fence:
    """One of two around a conditional channel, which every shot takes.

    The first keeps a copy of the state. The second has the ``flag``, and gives the copy back to the
    shots in which that is 0.
    """

    wires: Wires
    flag: int | None = None


#: A block here is a complex matrix on amplitudes, which wire ``w`` addresses by the bit ``2w``.
VectorInstruction = Block | Wide | Jump | Means | Collapse | Clear | Fence


def is_unitary(op: Operation, num_qubits: int) -> bool:
    """Whether ``op`` is a gate on qubits, in whatever form."""
    if not isinstance(op, Gate | Rotation | Block) or max(op.wires) >= num_qubits:
        return False
    if not isinstance(op, Block):
        return True
    terms = op.matrix.terms
    return len(terms) == 1 and abs(np.vdot(terms, terms) - 4 ** len(op.wires)) < _ROUND_OFF


def keeps_pure(operations: Sequence[Operation], num_qubits: int) -> bool:
    """Whether one state vector follows the step exactly."""
    return all(
        isinstance(op, Clear)
        or (isinstance(op, Read) and max(op.wires, default=0) < num_qubits)
        or is_unitary(op, num_qubits)
        for op in _with_clears(operations, num_qubits)
    )


def unravel(
    operations: Sequence[Operation], num_qubits: int, by_shot: bool
) -> list[VectorInstruction]:
    """The instructions of one component's step, which without shots must keep states pure."""
    gathered: list[Operation | Clear | Means] = []
    for is_read, group in groupby(
        _with_clears(operations, num_qubits), lambda op: isinstance(op, Read)
    ):
        ops = list(group)
        reads = tuple(op for op in ops if isinstance(op, Read))
        gathered += [Means(tuple(range(num_qubits)), reads)] if is_read else ops
    merged = absorb_constants([_noise_as_block(op) for op in gathered])
    instructions = [new for op in merged for new in _on_amplitudes(op, num_qubits)]
    # Thousands of merged gates gain further operators from round-off; the first is their product.
    return [
        _first_operator(op)
        if isinstance(op, Jump) and (not by_shot or op.results.size == 1)
        else op
        for op in instructions
    ]


def _first_operator(jump: Jump) -> Block:
    bits = z_bits(jump.qubits)
    return Block(bits, bits, Polynomial.constant(jump.operators[0, 0]))


def _noise_as_block(op: Operation | Clear | Means) -> Operation | Clear | Means:
    """Blocks merge, so that a measurement, its noise and a reset take only one jump."""
    channel = op.channel if isinstance(op, Conditioned) else op
    if isinstance(channel, Gate | Kraus) and len(channel.wires) > MAX_LOCAL_WIRES:
        return op
    if isinstance(op, Conditioned) and not isinstance(channel, Rotation):
        return controlled(op)
    return as_block(op) if isinstance(op, Reset | Kraus) else op


def _with_clears(operations: Sequence[Operation], num_qubits: int) -> list[Operation | Clear]:
    """Resets of all qubits, side by side or before anything else on their qubits, as a `Clear`."""
    qubits = tuple(range(num_qubits))
    first = {wire: op for op in reversed(operations) for wire in op.wires}
    opening = [first[qubit] for qubit in qubits if isinstance(first.get(qubit), Reset)]
    result: list[Operation | Clear] = []
    for is_reset, group in groupby(
        [*opening, *(op for op in operations if op not in opening)],
        lambda op: isinstance(op, Reset) and op.wires[0] < num_qubits,
    ):
        ops = list(group)
        is_clear = is_reset and len({op.wires for op in ops}) == num_qubits
        result += [Clear(qubits)] if is_clear else ops
    return result


def _on_amplitudes(op: Operation | Clear | Means, num_qubits: int) -> Iterator[VectorInstruction]:
    bits = z_bits(op.wires)
    match op:
        case Gate(wires, matrix) if len(wires) > MAX_NARROW_WIRES:
            yield Wide(wires, matrix)
        case Gate(_, matrix):
            yield Block(bits, bits, Polynomial.constant(matrix.astype(complex)))
        case Rotation(wires, generator, angle) if len(wires) > MAX_LOCAL_WIRES:
            levels, vectors = np.linalg.eigh(generator)
            yield from (Wide(wires, vectors.conj().T), Wide(wires, vectors, angle, levels))
        case Rotation(_, generator, angle):
            yield Block(bits, bits, rotation_amplitudes(generator, angle))
        case Kraus(wires, operators):
            yield Jump(wires, (), operators[None], np.zeros((1, len(operators)), dtype=int))
        case Block():
            yield _as_jump(op, num_qubits)
        case Conditioned(channel, flag):
            everything = (*range(num_qubits), flag)
            yield Fence(everything)
            yield from _on_amplitudes(channel, num_qubits)
            yield Fence(everything, flag)
        case Means() | Collapse() | Clear():
            yield op


def _as_jump(block: Block, num_qubits: int) -> Jump:
    qubits = tuple(wire for wire in block.wires if wire < num_qubits)
    classical = block.wires[len(qubits) :]
    bits = pauli_bits(qubits) + z_bits(classical)
    matrix = restrict(block, bits, bits).matrix.terms[0]
    return Jump(qubits, classical, *_instrument(matrix.tobytes(), len(qubits), len(classical)))


@lru_cache(maxsize=1024)
def _instrument(data: bytes, num_qubits: int, num_classical: int) -> tuple[np.ndarray, np.ndarray]:
    """`Jump.operators` and `Jump.results` of a transfer matrix; the likeliest come first."""
    side, values = 1 << num_qubits, 1 << num_classical
    by_bits = np.frombuffer(data).reshape(values, side**2, values, side**2).transpose(1, 3, 2, 0)
    maps = (walsh(walsh(by_bits).swapaxes(2, 3)) / values).transpose(3, 2, 0, 1)
    paulis = _paulis(side)
    branches: list[list[tuple[float, int, np.ndarray]]] = [[] for _ in range(values)]
    for before, after in np.argwhere(np.abs(maps).max(axis=(2, 3)) > _ROUND_OFF).tolist():
        choi = paulis.reshape(side**2, -1).T @ maps[before, after] @ paulis.reshape(side**2, -1)
        choi = choi.reshape((side,) * 4).transpose(0, 3, 1, 2).reshape(side**2, -1)
        # In the Pauli basis a Pauli channel is diagonal, so its operators come out unitary.
        chi = paulis.reshape(side**2, -1).conj() @ choi @ paulis.reshape(side**2, -1).T / side**3
        weights, vectors = np.linalg.eigh(np.where(np.abs(chi) > _ROUND_OFF / 100, chi, 0))
        branches[before] += [
            (weight, after, weight**0.5 * np.tensordot(vector, paulis, axes=1))
            for weight, vector in zip(weights.tolist(), vectors.T, strict=True)
            if weight > _ROUND_OFF
        ]
    count = max(map(len, branches))
    operators = np.zeros((values, count, side, side), dtype=complex)
    results = np.zeros((values, count), dtype=int)
    for before, options in enumerate(branches):
        for k, (_, after, operator) in enumerate(sorted(options, key=lambda option: -option[0])):
            operators[before, k], results[before, k] = operator, after
    return operators, results


@lru_cache
def _paulis(side: int) -> np.ndarray:
    return np.array([from_pauli(side * row) for row in np.eye(side**2)])

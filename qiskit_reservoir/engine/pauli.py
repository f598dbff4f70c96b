"""The engine's state: a real vector of Pauli expectation values, addressed by bits.

Wire ``w`` owns two address bits, ``2w`` (z) and ``2w + 1`` (x), so its letters I, Z, X, Y are
0, 1, 2, 3. An array names the bits that it spans, least significant first, and stands for zero
wherever another bit is set. A classical wire thus needs one bit and a discarded wire none.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

Bits = tuple[int, ...]
Wires = tuple[int, ...]

_CACHED_BITS = 12
_WALSH_RADIX = 64
POWERS_OF_I = np.array([1, 1j, -1, -1j])


def z_bits(wires: Iterable[int]) -> Bits:
    """The bits that survive a measurement of ``wires``."""
    return tuple(2 * wire for wire in wires)


def x_bits(wires: Iterable[int]) -> Bits:
    """The bits that hold the coherences of ``wires``."""
    return tuple(2 * wire + 1 for wire in wires)


def pauli_bits(wires: Sequence[int]) -> Bits:
    """All bits of ``wires``, in the order that `to_pauli` produces."""
    return z_bits(wires) + x_bits(wires)


def wires_of(bits: Iterable[int]) -> Wires:
    """The wires that own ``bits``, in increasing order."""
    return tuple(sorted({bit >> 1 for bit in bits}))


def _subset_sums(positions: Sequence[int]) -> np.ndarray:
    table = np.zeros(1, dtype=np.int64)
    for position in positions:
        table = np.concatenate([table, table + (1 << position)])
    table.flags.writeable = False
    return table


_cached_subset_sums = lru_cache(maxsize=2048)(_subset_sums)


def offsets(positions: Iterable[int]) -> np.ndarray:
    """Every index whose set bits lie among ``positions``; the first position varies fastest."""
    key = tuple(positions)
    return _cached_subset_sums(key) if len(key) <= _CACHED_BITS else _subset_sums(key)


def select(bits: Bits, chosen: Iterable[int]) -> np.ndarray:
    """The indices that cut an axis over ``bits`` down to an axis over ``chosen``."""
    return offsets(map(bits.index, chosen))


def move_bits(indices: np.ndarray, destinations: Sequence[int | None]) -> np.ndarray:
    """Send bit ``k`` of each index to ``destinations[k]``, or drop it for ``None``."""
    moved = np.zeros_like(indices)
    for source, destination in enumerate(destinations):
        if destination is not None:
            moved |= ((indices >> source) & 1) << destination
    return moved


@lru_cache(maxsize=8)
def qiskit_order(num_wires: int) -> np.ndarray:
    """For each Pauli string in Qiskit's order (II, IX, IY, IZ, XI...), its `to_pauli` index."""
    table = np.zeros(1, dtype=np.int64)
    for wire in range(num_wires):
        z, x = 1 << wire, 1 << (num_wires + wire)
        table = np.add.outer([0, x, x + z, z], table).ravel()
    return table


def parity_signs(indices: np.ndarray) -> np.ndarray:
    """-1 where an index has an odd number of set bits, else +1."""
    return 1.0 - 2.0 * (np.bitwise_count(indices) & 1)


@lru_cache
def _hadamard(size: int) -> np.ndarray:
    index = np.arange(size)
    return parity_signs(index[:, None] & index)


def walsh(values: np.ndarray) -> np.ndarray:
    """The unnormalised Walsh-Hadamard transform of the last axis."""
    size = values.shape[-1]
    radix = min(size, _WALSH_RADIX)
    result = values.reshape(-1, radix) @ _hadamard(radix)
    if size > radix:
        result = walsh(result.reshape(-1, size // radix, radix).swapaxes(1, 2)).swapaxes(1, 2)
    return np.asarray(result.reshape(values.shape))


def _build_layout(dimension: int) -> tuple[np.ndarray, np.ndarray]:
    index = np.arange(dimension)
    entries = index * dimension + (index[:, None] ^ index)
    return entries, POWERS_OF_I[np.bitwise_count(index[:, None] & index) & 3]


_cached_layout = lru_cache(_build_layout)


def _layout(dimension: int) -> tuple[np.ndarray, np.ndarray]:
    """At ``[x, j]``, where entry ``(j, j ^ x)`` lies; at ``[x, z]``, the string's phase."""
    return (_cached_layout if dimension <= 2**9 else _build_layout)(dimension)


def to_pauli(matrices: np.ndarray) -> np.ndarray:
    """``tr(P M)`` for every Pauli string: ``(..., d, d)`` to complex ``(..., d * d)``."""
    dimension = matrices.shape[-1]
    flat = matrices.reshape(-1, dimension**2)
    values = flat @ _traces(dimension) if dimension <= 4 else _to_pauli(flat, dimension)
    return values.reshape(*matrices.shape[:-2], -1)


def _to_pauli(flat: np.ndarray, dimension: int) -> np.ndarray:
    entries, phases = _layout(dimension)
    return np.asarray(walsh(flat.take(entries, axis=-1)) * phases).reshape(flat.shape)


@lru_cache
def _traces(dimension: int) -> np.ndarray:
    """The transform as one matrix, which is quicker where that is small."""
    return _to_pauli(np.eye(dimension**2), dimension)


def from_pauli(values: np.ndarray) -> np.ndarray:
    """The matrix whose `to_pauli` is the vector ``values``."""
    dimension = round(len(values) ** 0.5)
    entries, phases = _layout(dimension)
    matrix = np.empty(len(values), dtype=complex)
    matrix[entries] = walsh(values.reshape(phases.shape) * phases.conj()) / dimension
    return matrix.reshape(dimension, dimension)


@dataclass(frozen=True)
class PauliState:
    """A batch of states: ``values`` has shape ``(batch, 2 ** len(bits))``.

    An entry of ``bits`` is ``None`` where that address bit is unused.
    """

    bits: tuple[int | None, ...]
    values: np.ndarray

    def copy_to(self, bits: Sequence[int | None], target: np.ndarray) -> None:
        """Write the states into the zeroed ``target``, whose columns span ``bits``."""
        if tuple(bits[: len(self.bits)]) == self.bits:
            target[:, : self.values.shape[1]] = self.values
            return
        shared = [bit for bit in bits if bit is not None and bit in self.bits]
        _axes(target, bits, shared)[...] = _axes(self.values, self.bits, shared)

    def over(self, bits: Sequence[int]) -> np.ndarray:
        """The values on ``bits``: other bits are traced out, and missing ones are zero."""
        target = np.zeros((len(self.values), 1 << len(bits)))
        self.copy_to(bits, target)
        return target


def _axes(values: np.ndarray, bits: Sequence[int | None], shown: Sequence[int]) -> np.ndarray:
    """A view of ``values`` with one axis for each of ``shown``, and the other bits at zero."""
    descending = list(reversed(bits))
    tensor = values.reshape(len(values), *(2,) * len(bits))
    view = tensor[(slice(None), *(slice(None) if bit in shown else 0 for bit in descending))]
    kept = [bit for bit in descending if bit in shown]
    return view.transpose(0, *(1 + kept.index(bit) for bit in reversed(shown)))

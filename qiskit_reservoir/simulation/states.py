"""Between users' quantum states and the engine's."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, reduce
from typing import Any

import numpy as np
from qiskit.circuit import QuantumCircuit
from qiskit.quantum_info import DensityMatrix, Statevector

from ..compiler.program import Joined
from ..engine.memory import require_memory
from ..engine.pauli import PauliState, from_pauli, pauli_bits, select, to_pauli, x_bits, z_bits
from ..engine.polynomial import NEGLIGIBLE
from ..engine.program import Component
from ..reservoir import Specification
from ..reservoir.arguments import checked_preparation

_TOLERANCE = 1e-8
_PRODUCT_TOLERANCE = 1e-13
#: The values of I, Z, X and Y in each one-qubit state of a label.
_LABELS = {
    "0": (1, 1, 0, 0),
    "1": (1, -1, 0, 0),
    "+": (1, 0, 1, 0),
    "-": (1, 0, -1, 0),
    "r": (1, 0, 0, 1),
    "l": (1, 0, 0, -1),
}


@dataclass(frozen=True)
class ProductState:
    """A state of all qubits as independent factors: their qubits, and a vector or a matrix."""

    factors: tuple[tuple[tuple[int, ...], np.ndarray], ...]

    @property
    def joined(self) -> Joined:
        """The groups of qubits that are correlated."""
        return tuple(qubits for qubits, _ in self.factors if len(qubits) > 1)

    def of(self, component: Component, wanted: Sequence[int]) -> PauliState:
        """The state of a component's wires, on those of the ``wanted`` bits that it has."""
        bits: list[int] = []
        parts = []
        for wires, data in self._within(component):
            is_label = data.shape == (2, 2)
            state = _qubit_state(data.tobytes(), *wires) if is_label else pauli_state(data, wires)
            kept = [bit for bit in state.bits if bit is not None and bit in wanted]
            bits += kept
            parts.append(state.over(kept))
        require_memory(8 << len(bits), f"The state of {len(component.qubits)} qubits")
        return PauliState(tuple(bits), row_products(parts))

    def is_pure(self, component: Component) -> bool:
        """Whether a component starts from one state vector."""
        purities = (np.vdot(data, data).real for _, data in self._within(component))
        return all(purity > 1 - _PRODUCT_TOLERANCE for purity in purities)

    def vectors(
        self, component: Component, count: int, generator: np.random.Generator
    ) -> np.ndarray:
        """``count`` draws of a component's state vector, or one where that is certain."""
        order: list[int] = []
        parts = []
        for wires, data in self._within(component):
            order += wires
            if data.ndim == 2:
                weights, vectors = np.linalg.eigh(data)
                weights = np.where(weights > _PRODUCT_TOLERANCE, weights, 0)
                drawn = np.flatnonzero(weights)
                if len(drawn) > 1:
                    drawn = generator.choice(len(data), count, p=weights / weights.sum())
                data = vectors.T[drawn]
            parts.append(np.atleast_2d(data))
        return row_products(parts)[:, select(tuple(order), range(len(order)))]

    def _within(self, component: Component) -> list[tuple[list[int], np.ndarray]]:
        """A component's factors, with their wires."""
        wire_of = {qubit: wire for wire, qubit in enumerate(component.qubits)}
        return [([wire_of[q] for q in on], data) for on, data in self.factors if on[0] in wire_of]


def row_products(parts: Sequence[np.ndarray]) -> np.ndarray:
    """Row by row, the tensor product of batches of vectors; the first is the least significant."""
    values = np.ones((1, 1))
    for part in parts:
        product = part[:, :, None] * values[:, None, :]
        values = product.reshape(len(product), -1)
    return values


def with_initial_state(
    specification: Specification, initial_state: Any
) -> tuple[Specification, ProductState | None]:
    """What to compile, and the state to start from unless its initial circuit prepares it."""
    if initial_state is None:
        return specification, None
    width = specification.step.num_qubits
    if isinstance(initial_state, QuantumCircuit):
        circuit = checked_preparation(initial_state, width, "initial_state")
        if circuit.parameters:
            raise ValueError("initial_state must have no free parameters.")
        return replace(specification, initial=circuit, ideal_initial=True), None
    if isinstance(initial_state, str):
        return specification, _from_label(initial_state, width)
    return specification, _factorise(_checked_array(initial_state, width), specification.components)


def to_density_matrix(parts: Sequence[tuple[Component, PauliState]]) -> DensityMatrix:
    """The joint state of components, on their qubits in increasing order."""
    qubits = tuple(qubit for component, _ in parts for qubit in component.qubits)
    require_memory(64 * 4 ** len(qubits), f"The density matrix of {len(qubits)} qubits")
    matrices = [from_pauli(state.over(pauli_bits(range(len(c.qubits))))[0]) for c, state in parts]
    matrix = reduce(lambda low, high: np.kron(high, low), matrices)
    order = select(qubits, sorted(qubits))
    return DensityMatrix(
        matrix if list(qubits) == sorted(qubits) else matrix[order[:, None], order]
    )


def _from_label(label: str, width: int) -> ProductState:
    if label != "mixed" and (len(label) != width or not set(label) <= set(_LABELS)):
        raise ValueError(
            f"initial_state is {label!r}, but a label must be 'mixed' or have one of "
            f"{', '.join(_LABELS)} for each of the {width} qubits."
        )
    rows = [(1, 0, 0, 0)] * width if label == "mixed" else [_LABELS[c] for c in reversed(label)]
    matrices = {row: from_pauli(np.array(row)) for row in set(rows)}
    return ProductState(tuple(((qubit,), matrices[row]) for qubit, row in enumerate(rows)))


def _checked_array(state: Any, width: int) -> np.ndarray:
    """A normalised state vector or density matrix."""
    try:
        data = np.asarray(
            state.data if isinstance(state, Statevector | DensityMatrix) else state, dtype=complex
        )
    except (TypeError, ValueError) as error:
        raise TypeError(
            "initial_state must be a Statevector, DensityMatrix, array, label or circuit, "
            f"not {type(state).__name__}."
        ) from error
    size = 2**width
    if data.shape not in ((size,), (size, size)):
        raise ValueError(
            f"initial_state has shape {data.shape}, but the reservoir has {width} qubits."
        )
    if not np.isfinite(data).all():
        raise ValueError("initial_state must be finite.")
    trace = (np.vdot(data, data) if data.ndim == 1 else data.trace()).real
    # Single precision rounds a valid state by more than the tolerance.
    tolerance = 1e-5 if getattr(state, "dtype", None) in (np.float32, np.complex64) else _TOLERANCE
    if abs(trace - 1) > tolerance:
        raise ValueError(f"initial_state must be normalised, but its trace is {trace:.12g}.")
    if data.ndim == 2 and (
        np.abs(data - data.conj().T).max() > tolerance or np.linalg.eigvalsh(data)[0] < -tolerance
    ):
        raise ValueError("initial_state must be Hermitian and positive semidefinite.")
    return np.asarray(data / trace ** (data.ndim / 2))


def _factorise(data: np.ndarray, components: Sequence[tuple[int, ...]]) -> ProductState:
    """Split off each component that is uncorrelated with the rest."""
    rest = tuple(range(len(data).bit_length() - 1))
    factors = []
    for qubits in components:
        others = tuple(qubit for qubit in rest if qubit not in qubits)
        if others and (split := _split(data, select(rest, qubits + others), 1 << len(qubits))):
            factors.append((qubits, split[0]))
            rest, data = others, split[1]
    return ProductState((*factors, (rest, data)))


def _split(data: np.ndarray, order: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray] | None:
    """The states of the low ``size`` and of the high levels in ``order``, if they are a product."""
    if data.ndim == 1:
        table = data[order].reshape(-1, size)
        low = table[np.abs(table).sum(axis=1).argmax()]
        low = low / np.linalg.norm(low)
        high = table @ low.conj()
    else:
        table = data[order[:, None], order]
        blocks = table.reshape(-1, size, len(table) // size, size)
        low, high = blocks.trace(axis1=0, axis2=2), blocks.trace(axis1=1, axis2=3)
    is_product = np.abs(table.ravel() - np.kron(high, low).ravel()).max() <= _PRODUCT_TOLERANCE
    return (low, high) if is_product else None


@lru_cache(maxsize=256)
def _qubit_state(matrix: bytes, wire: int) -> PauliState:
    return pauli_state(np.frombuffer(matrix, dtype=complex).reshape(2, 2), [wire])


def pauli_state(data: np.ndarray, wires: Sequence[int]) -> PauliState:
    """A state vector or density matrix of ``wires``, on the bits that are not zero."""
    require_memory(80 * len(data) ** 2, f"The density matrix of {len(wires)} correlated qubits")
    matrix = np.outer(data, data.conj()) if data.ndim == 1 else data
    state = PauliState(pauli_bits(wires), to_pauli(matrix).real[None])
    used = int(np.bitwise_or.reduce(np.flatnonzero(np.abs(state.values[0]) > NEGLIGIBLE)))
    bits = z_bits(wires) + tuple(b for b in x_bits(wires) if used >> state.bits.index(b) & 1)
    values = state.over(bits)
    values[0, 0] = 1
    return PauliState(bits, values)

"""Between users' quantum states and the engine's."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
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
    """A state of all qubits as independent factors, whose bits number qubits and not wires."""

    factors: tuple[tuple[tuple[int, ...], PauliState], ...]

    @property
    def joined(self) -> Joined:
        """The groups of qubits that are correlated."""
        return tuple(qubits for qubits, _ in self.factors if len(qubits) > 1)

    def of(self, component: Component, wanted: Sequence[int]) -> PauliState:
        """The state of a component's wires, on those of the ``wanted`` bits that it has."""
        wire_of = {qubit: wire for wire, qubit in enumerate(component.qubits)}
        bits: list[int] = []
        parts: list[np.ndarray] = [np.ones(1)]
        for qubits, state in self.factors:
            if qubits[0] in wire_of:
                local = {b: 2 * wire_of[b >> 1] + (b & 1) for b in state.bits if b is not None}
                kept = [bit for bit in local if local[bit] in wanted]
                bits += [local[bit] for bit in kept]
                parts.append(state.over(kept)[0])
        require_memory(8 << len(bits), f"The state of {len(wire_of)} qubits")
        return PauliState(tuple(bits), reduce(lambda low, high: np.kron(high, low), parts)[None])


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
    states = (
        PauliState(pauli_bits([q]), np.array([row], dtype=float)) for q, row in enumerate(rows)
    )
    return ProductState(
        tuple(((q,), _without_zeros(state, (q,))) for q, state in enumerate(states))
    )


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
    return ProductState(tuple((q, _pauli_state(d, q)) for q, d in (*factors, (rest, data))))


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


def _pauli_state(data: np.ndarray, qubits: tuple[int, ...]) -> PauliState:
    require_memory(80 * len(data) ** 2, f"initial_state, with {len(qubits)} correlated qubits,")
    matrix = np.outer(data, data.conj()) if data.ndim == 1 else data
    return _without_zeros(PauliState(pauli_bits(qubits), to_pauli(matrix).real[None]), qubits)


def _without_zeros(state: PauliState, qubits: Sequence[int]) -> PauliState:
    used = int(np.bitwise_or.reduce(np.flatnonzero(np.abs(state.values[0]) > NEGLIGIBLE)))
    bits = z_bits(qubits) + tuple(b for b in x_bits(qubits) if used >> state.bits.index(b) & 1)
    values = state.over(bits)
    values[0, 0] = 1
    return PauliState(bits, values)

"""Lower actions and their noise to the engine's channels, one component at a time."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from qiskit.quantum_info import Operator, SparsePauliOp

from ..circuits.actions import (
    Action,
    Applied,
    Branch,
    Evolution,
    KrausMap,
    Measurement,
    ProbeMark,
    ResetQubit,
    Transfer,
    Unitary,
)
from ..engine.blocks import MAX_LOCAL_WIRES, classical_block, constant_block
from ..engine.memory import require_memory
from ..engine.pauli import pauli_bits, qiskit_order
from ..engine.polynomial import Expression
from ..engine.program import (
    Block,
    Channel,
    Conditioned,
    Gate,
    Kraus,
    PlainChannel,
    Probe,
    Reset,
    Rotation,
)

_PERFECT_READOUT = np.eye(2)
_UNITARY_TOLERANCE = 1e-6


class Lowering:
    """Numbers one component's wires, and turns its actions into channels on them.

    Args:
        qubits: The component's qubits, which become the first wires.
        angles: The engine's form of each input-dependent angle.
        evolve: Gives the unitary of an evolution for a constant time.
    """

    def __init__(
        self,
        qubits: Sequence[int],
        angles: Mapping[Evolution, Expression],
        evolve: Callable[[Evolution], np.ndarray],
    ) -> None:
        self._wire_of = {qubit: wire for wire, qubit in enumerate(qubits)}
        self._angles, self._evolve = angles, evolve
        self._num_wires = len(qubits)
        self.clbit_wires: dict[int, int] = {}
        self.channels: list[Channel | Probe] = []

    def add(self, action: Action, flag: int | None = None) -> None:
        """Append an expanded ``action`` to `channels`, acting only where the wire ``flag`` is 1."""
        if isinstance(action, Branch):
            self._branch(action, flag)
        elif not isinstance(action, ProbeMark | Applied):
            is_new = isinstance(action, Measurement) and action.clbit not in self.clbit_wires
            channel = self._channel(action)
            if is_new and flag is not None:
                self.channels.append(Reset((self._num_wires - 1,)))
            self.channels.append(channel if flag is None else Conditioned(channel, flag))

    def _channel(
        self, action: Unitary | Evolution | KrausMap | ResetQubit | Measurement | Transfer
    ) -> PlainChannel:
        wires = self._wires(action.qubits)
        require_memory(96 * 4 ** len(wires), f"The matrix of a {len(wires)}-qubit gate")
        match action:
            case Unitary(_, gate):
                return Gate(wires, gate_matrix(gate))
            case Evolution(_, _, float()):
                return Gate(wires, self._evolve(action))
            case Evolution(_, hamiltonian):
                return _rotation(wires, _hermitian_matrix(hamiltonian), self._angles[action])
            case KrausMap(_, operators):
                return Kraus(wires, operators)
            case Transfer(_, ptm):
                return transfer_block(wires, ptm)
            case ResetQubit():
                return Reset(wires)
            case Measurement(_, clbit, confusion):
                if clbit not in self.clbit_wires:
                    self.clbit_wires[clbit] = self._new_wire()
                return _measurement(wires[0], self.clbit_wires[clbit], confusion)

    def _wires(self, qubits: Iterable[int]) -> tuple[int, ...]:
        return tuple(self._wire_of[qubit] for qubit in qubits)

    def _new_wire(self) -> int:
        self._num_wires += 1
        return self._num_wires - 1

    def _branch(self, branch: Branch, outer_flag: int | None) -> None:
        """Store the condition on a wire first, since a body may overwrite the bits that it read."""
        tested = tuple(self.clbit_wires[clbit] for clbit in branch.clbits)
        flagged = []
        for truth, body in ((branch.truth, branch.when_true), (~branch.truth, branch.when_false)):
            if not body:
                continue
            sources = tested
            if outer_flag is not None:
                sources, truth = (*tested, outer_flag), np.concatenate([truth & False, truth])
            require_memory(200 * 4 ** len(sources), f"An if_test on {len(tested)} clbits")
            flag = self._new_wire()
            self.channels.append(
                classical_block((*sources, flag), _overwrite(np.eye(2)[truth * 1]))
            )
            flagged += [(action, flag) for action in body]
        for action, flag in flagged:
            self.add(action, flag)


class Evolver:
    """Exact evolution for constant times; each Hamiltonian is diagonalised once."""

    def __init__(self) -> None:
        self._spectra: dict[tuple, tuple[np.ndarray, np.ndarray]] = {}
        self._unitaries: dict[tuple[tuple, float], np.ndarray] = {}

    def __call__(self, evolution: Evolution) -> np.ndarray:
        """``exp(-1j * time * hamiltonian)``."""
        h = evolution.hamiltonian
        arrays = (h.paulis.x, h.paulis.z, h.coeffs) if isinstance(h, SparsePauliOp) else (h,)
        key = tuple((a.shape, a.dtype.char, a.tobytes()) for a in arrays)
        if key not in self._spectra:
            self._spectra[key] = np.linalg.eigh(_hermitian_matrix(h))
        if (key, evolution.time) not in self._unitaries:
            levels, vectors = self._spectra[key]
            phases = np.exp(-1j * evolution.time * levels)
            right = np.ascontiguousarray(phases[:, None] * vectors.conj().T)
            # Real eigenvectors multiply the real and imaginary parts in one real product.
            unitary = vectors @ right.view(vectors.dtype)
            self._unitaries[key, evolution.time] = unitary.view(complex)
        return self._unitaries[key, evolution.time]


def transfer_block(wires: Sequence[int], ptm: np.ndarray) -> Block:
    """The block of a Pauli transfer matrix in Qiskit's order."""
    order = qiskit_order(len(wires))
    matrix = np.empty_like(ptm)
    matrix[order[:, None], order] = ptm
    return constant_block(pauli_bits(wires), matrix)


def _rotation(wires: tuple[int, ...], generator: np.ndarray, angle: Expression) -> Rotation:
    """A rotation whose levels span one unit, since the engine compares them on that scale."""
    if len(wires) <= MAX_LOCAL_WIRES:
        spread = _spread(generator.tobytes(), generator.dtype, len(generator))
        if spread not in (0, 1):
            return Rotation(wires, generator / spread, ("multiply", ("constant", spread), angle))
    return Rotation(wires, generator, angle)


@lru_cache(maxsize=256)
def _spread(data: bytes, dtype: np.dtype, dimension: int) -> float:
    return float(np.ptp(np.linalg.eigvalsh(np.frombuffer(data, dtype).reshape(dimension, -1))))


def gate_matrix(gate: Any) -> np.ndarray:
    """The unitary of a constant gate."""
    matrix = np.asarray(gate.to_matrix() if hasattr(gate, "__array__") else Operator(gate).data)
    # One vector exposes almost any matrix that is not unitary, at a fraction of the cost.
    if gate.name == "unitary":
        vector = np.exp(1j * np.arange(len(matrix)) ** 2)
        if not np.abs(
            matrix.conj().T @ (matrix @ vector) - vector
        ).max() <= _UNITARY_TOLERANCE * len(matrix):
            raise ValueError("step has a UnitaryGate whose matrix is not unitary.")
    return matrix


def _hermitian_matrix(hamiltonian: SparsePauliOp | np.ndarray) -> np.ndarray:
    """Real where possible, which diagonalises several times faster."""
    matrix = hamiltonian
    if isinstance(hamiltonian, SparsePauliOp):
        matrix = hamiltonian.to_matrix(force_serial=hamiltonian.num_qubits < 8)
    return np.asarray(matrix if matrix.imag.any() else matrix.real)


def _overwrite(outcomes: np.ndarray) -> np.ndarray:
    """Transitions that keep some bits and draw one more, the highest, from ``outcomes[bits]``."""
    return np.tile(np.vstack([np.diag(outcomes[:, 0]), np.diag(outcomes[:, 1])]), 2)


def _measurement(qubit: int, clbit: int, confusion: np.ndarray | None) -> Block:
    if confusion is None:
        confusion = _PERFECT_READOUT
    record = classical_block((qubit, clbit), _overwrite(confusion))
    matrix = np.zeros((8, 8))
    matrix[:4, :4] = record.matrix.terms[0]
    return constant_block((*record.inputs, 2 * qubit + 1), matrix)

"""Random channels, drawn by projection onto the completely positive, trace-preserving maps."""

from collections.abc import Iterable, Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from qiskit.quantum_info import (
    PTM,
    Chi,
    Choi,
    Kraus,
    Operator,
    Pauli,
    SparsePauliOp,
    Stinespring,
    SuperOp,
)

from qiskit_reservoir.circuits.inputs import as_real_array
from qiskit_reservoir.library.encoding import reset_encoding
from qiskit_reservoir.reservoir import Reservoir
from qiskit_reservoir.scalars import as_count

Channel: TypeAlias = PTM | Chi | Choi | Kraus | Operator | Stinespring | SuperOp

# Each iteration diagonalises a matrix of side 4**n, so a further qubit costs 64 times as much.
_MOST_QUBITS = 5
_LARGEST_ELEMENT = 100
_MOST_ITERATIONS = 1000
_REGULARISER = 1e-8
_ROUND_OFF = 1e-13


def nearest_channel(matrix: ArrayLike | Channel) -> Kraus:
    r"""Return the channel whose Pauli transfer matrix is nearest to ``matrix``.

    The distance is the Frobenius norm, which is the same for the Choi matrices
    :math:`2^{-n} \sum_{ij} O_{ij} P_j^T \otimes P_i`. The nearest completely positive,
    trace-preserving map is unique, and a channel is its own.

    Args:
        matrix: A real matrix :math:`O` of shape ``(4**n, 4**n)`` in Qiskit's order, a
            ``TransferMatrix``, or a map in any of Qiskit's forms, such as a ``Choi`` from
            tomography. It may have up to five qubits, and elements of size up to 100; a channel's
            lie in [-1, 1].
    """
    choi = Choi(PTM(_as_transfer_matrix(matrix)))
    operators = _project(choi.data, choi.dim[0])
    # Removes what is left of the trace error, which a long series would accumulate.
    weights, axes = np.linalg.eigh(np.einsum("kji,kjl->il", operators.conj(), operators))
    return Kraus(list(operators @ (axes / np.sqrt(weights)) @ axes.conj().T))


def random_cptp_reservoir(
    num_qubits: int,
    *,
    targets: Iterable[int] = (0,),
    observables: Sequence[str | Pauli | SparsePauliOp] | None = None,
    seed: int | np.random.Generator | None = None,
) -> Reservoir:
    """Return the reservoir that resets and encodes the targets, then applies a random channel.

    The channel is the :func:`nearest_channel` to a matrix with elements uniform on [-1, 1]. That is
    the ensemble of Section III.2.2 of Kobayashi, Tran and Nakajima, who do not state the interval.
    It differs from that of Qiskit's ``random_quantum_channel``.

    Args:
        num_qubits: The reservoir's width, up to five.
        targets: The qubits that :func:`reset_encoding` replaces by the input.
        observables: What to read; Z on each qubit by default.
        seed: Fixes the draw.

    Returns:
        A reservoir with one input channel in [-1, 1].
    """
    if as_count(num_qubits, "num_qubits") > _MOST_QUBITS:
        raise ValueError(f"num_qubits must be at most {_MOST_QUBITS}, got {num_qubits}.")
    step = reset_encoding(num_qubits, targets)
    matrix = np.random.default_rng(seed).uniform(-1, 1, (4**step.num_qubits,) * 2)
    step.append(nearest_channel(matrix), step.qubits)
    return Reservoir(step, observables)


class _Candidate:
    """The positive part of ``choi + multiplier ⊗ I``, and the dual problem's value there."""

    def __init__(self, choi: np.ndarray, multiplier: np.ndarray) -> None:
        identity = np.eye(len(multiplier))
        self.multiplier = multiplier
        self.weights, self.vectors = np.linalg.eigh(choi + np.kron(multiplier, identity))
        self.kept = self.weights > 0
        positive = self.weights[self.kept]
        # In this shape, a product with the adjoint traces out the channel's output.
        self.factors = (self.vectors[:, self.kept] * np.sqrt(positive)).reshape(len(identity), -1)
        self.deficit = identity - self.factors @ self.factors.conj().T
        self.error = np.linalg.norm(self.deficit)
        self.cost = positive @ positive / 2 - multiplier.trace().real
        self.round_off = _ROUND_OFF * max(1.0, np.abs(self.weights).max()) * len(identity)

    def newton_step(self) -> np.ndarray:
        """The change of multiplier that removes the trace deficit to first order."""
        from scipy.sparse.linalg import LinearOperator, cg

        side, positive = len(self.multiplier), self.weights[self.kept]
        adjoint = self.vectors.conj().T
        kept = self.vectors[:, self.kept].reshape(side, -1)
        # Divided differences of max(weight, 0), halved where both terms of `response` count them.
        slopes = positive / (positive + np.abs(self.weights[:, None]))
        slopes[self.kept] = 0.5

        def response(flat: np.ndarray) -> np.ndarray:
            change = flat.view(complex).reshape(side, side)
            mixed = slopes * (adjoint @ (change @ kept).reshape(side**2, -1))
            half = (self.vectors @ mixed).reshape(side, -1) @ kept.conj().T
            return (half + half.conj().T + _REGULARISER * change).ravel().view(float)

        target = ((self.deficit + self.deficit.conj().T) / 2).ravel().view(float)
        jacobian = LinearOperator((target.size, target.size), response, dtype=float)
        step, _ = cg(jacobian, target, rtol=1e-4)
        return step.view(complex).reshape(side, side)


def _project(choi: np.ndarray, dimension: int) -> np.ndarray:
    """The Kraus operators of the nearest channel, with shape ``(rank, dimension, dimension)``.

    The nearest Choi matrix is the positive part of ``choi + Y ⊗ I``, for the multiplier ``Y`` that
    makes it preserve the trace. Newton's method on the dual problem finds ``Y``. Merely
    alternating between the two constraints would give a channel too, but not the nearest.
    """
    traced = np.einsum("ikjk->ij", choi.reshape((dimension,) * 4))
    best = _Candidate(choi, (np.eye(dimension) - traced) / dimension)
    step = None
    for _ in range(_MOST_ITERATIONS):
        if best.error < best.round_off:
            operators = best.factors.reshape(dimension, dimension, -1).T
            return operators[best.weights[best.kept] > best.round_off]
        step = best.newton_step() if step is None else step / 2
        trial = _Candidate(choi, best.multiplier + step)
        promised = np.vdot(best.deficit, step).real
        if trial.cost < best.cost - 1e-4 * promised + dimension * best.round_off:
            best, step = trial, None
    raise RuntimeError("The search for the channel nearest to matrix did not converge.")


def _as_transfer_matrix(matrix: ArrayLike | Channel) -> np.ndarray:
    if isinstance(matrix, Channel):
        matrix = PTM(matrix).data
    # Qiskit's PTM holds real numbers in a complex array.
    values = as_real_array(np.real_if_close(matrix, tol=1e-10), "matrix")
    if values.shape not in [(4**n, 4**n) for n in range(1, _MOST_QUBITS + 1)]:
        raise ValueError(
            f"matrix must have shape (4**n, 4**n) with n from 1 to {_MOST_QUBITS}, "
            f"got {values.shape}."
        )
    if not (largest := np.abs(values).max()) <= _LARGEST_ELEMENT:
        raise ValueError(
            f"matrix must have finite elements of size at most {_LARGEST_ELEMENT}, got {largest}."
        )
    return values

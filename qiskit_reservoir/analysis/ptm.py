"""The Pauli transfer matrix of a channel, and what it says about memory."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Literal

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from qiskit.quantum_info import PTM

from qiskit_reservoir.analysis.frozen import read_only
from qiskit_reservoir.analysis.nilpotent import are_nilpotent
from qiskit_reservoir.reservoir import Reservoir
from qiskit_reservoir.simulation import step_matrix
from qiskit_reservoir.simulation.linear import AnyReservoir

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Singular values of I - W below this are round-off: those directions never decay.
_CONSERVED = 1e-12


@dataclass(frozen=True, eq=False, repr=False)
class TransferMatrix:
    r"""A channel :math:`\mathcal E` on :math:`n` qubits, as a map of Pauli expectation values.

    .. math::

        O_{ij} = \frac{\operatorname{tr}(P_i\,\mathcal E(P_j))}{2^n}, \qquad
        O = \begin{pmatrix} 1 & 0 \\ b & W \end{pmatrix}

    The expectation values :math:`x` of all Pauli strings but the identity move as
    :math:`x \mapsto b + W x`. Strings are in Qiskit's order: II, IX, IY, IZ, XI and so on, with
    qubit 0 rightmost. All arrays are read-only.

    Attributes:
        matrix: The real matrix :math:`O`, of shape ``(4**n, 4**n)``.
        qubits: For each of the matrix's qubits, its index in the circuit or step at the input.
            A multiplicative reservoir has none, and a ``(2, 2)`` matrix.
    """

    matrix: np.ndarray
    qubits: tuple[int, ...]

    def __post_init__(self) -> None:
        matrix, size = np.array(self.matrix, dtype=float), max(2, 4 ** len(self.qubits))
        if matrix.shape != (size, size):
            raise ValueError(
                f"matrix must have shape {(size, size)} for these qubits, got {matrix.shape}."
            )
        object.__setattr__(self, "matrix", read_only(matrix))
        object.__setattr__(self, "qubits", tuple(self.qubits))

    @property
    def num_qubits(self) -> int:
        """The number of qubits :math:`n`."""
        return len(self.qubits)

    @property
    def coherence_influx(self) -> np.ndarray:
        """The vector :math:`b`, of shape ``(4**n - 1,)``: the image of the maximally mixed state.

        It is zero exactly when the channel is unital.
        """
        return self.matrix[1:, 0]

    @property
    def linear_part(self) -> np.ndarray:
        """The block :math:`W`, of shape ``(4**n - 1, 4**n - 1)``, which carries the memory."""
        return self.matrix[1:, 1:]

    @cached_property
    def eigenvalues(self) -> np.ndarray:
        """The eigenvalues of :math:`W`, by decreasing modulus."""
        values = np.linalg.eigvals(self.linear_part).astype(complex)
        if are_nilpotent(self.linear_part[None], np.abs(values).max(keepdims=True))[0]:
            values[:] = 0
        return read_only(values[np.argsort(-np.abs(values), kind="stable")])

    @cached_property
    def spectral_radius(self) -> float:
        """The largest modulus of :math:`W`'s eigenvalues.

        Below 1, repeating this same channel forgets the initial state.
        """
        return float(abs(self.eigenvalues[0]))

    @cached_property
    def spectral_norm(self) -> float:
        """The largest singular value of :math:`W`, which can exceed 1 if :math:`b` is not zero."""
        return float(np.linalg.norm(self.linear_part, 2))

    @property
    def influx_retention(self) -> float:
        r"""The ratio :math:`\|Wb\| / \|b\|`, which is NaN for a unital channel."""
        if not (influx := self._influx_norm):
            return np.nan
        return float(np.linalg.norm(self.linear_part @ (self.coherence_influx / influx)))

    @property
    def _influx_norm(self) -> float:
        """Zero where it is a channel's round-off; a multiplicative reservoir's is exact."""
        influx = math.hypot(*self.coherence_influx)
        return influx if influx > _CONSERVED or not self.qubits else 0.0

    @cached_property
    def influx_projector(self) -> np.ndarray:
        """The projector onto the range of :math:`I - W`, along the vectors that :math:`W` fixes.

        That range holds :math:`b` and is invariant under :math:`W`, but need not contract. The
        projector is oblique.
        """
        left, right = self._conserved
        return read_only(np.eye(len(right)) - right @ np.linalg.solve(left.T @ right, left.T))

    @cached_property
    def _conserved(self) -> tuple[np.ndarray, np.ndarray]:
        """Columns that span the left and the right null space of ``I - W``."""
        left, values, right = np.linalg.svd(np.eye(len(self.linear_part)) - self.linear_part)
        return left[:, values < _CONSERVED], right[values < _CONSERVED].T

    @cached_property
    def fixed_point(self) -> np.ndarray:
        """The expectation values with :math:`x = b + W x`, of shape ``(4**n - 1,)``.

        Where several states are fixed, this is the one that the maximally mixed state reaches on
        average over time. It is NaN for a multiplicative reservoir that only adds :math:`b`.
        """
        decay = np.eye(len(self.linear_part)) - self.linear_part
        left, right = self._conserved
        if not self.qubits and left.size and self._influx_norm:
            return read_only(np.full(1, np.nan))
        # The added term holds each conserved quantity at zero, its value in the mixed state.
        pinned = decay + right @ left.T
        return read_only(np.linalg.solve(pinned, self.coherence_influx))

    def to_channel(self) -> PTM:
        """Return the channel as a ``qiskit.quantum_info.PTM``."""
        if not self.qubits:
            raise ValueError("A multiplicative reservoir's step is not a quantum channel.")
        return PTM(self.matrix)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.matrix, dtype=dtype, copy=copy)

    def plot(
        self, ax: "Axes | None" = None, *, kind: Literal["matrix", "spectrum"] = "matrix"
    ) -> "Axes":
        """Draw the matrix as a heat map, or the eigenvalues of :math:`W` in the unit disc."""
        from qiskit_reservoir.visualization import plot_ptm, plot_spectrum

        if kind not in ("matrix", "spectrum"):
            raise ValueError(f"kind must be 'matrix' or 'spectrum', got {kind!r}.")
        if kind == "matrix":
            return plot_ptm(self.matrix, ax=ax)
        return plot_spectrum(self.eigenvalues, ax=ax)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, TransferMatrix):
            return NotImplemented
        return self.qubits == other.qubits and np.array_equal(self.matrix, other.matrix)

    def __reduce__(self) -> tuple:
        # Through the constructor, since NumPy makes copied arrays writable.
        return type(self), (self.matrix, self.qubits)

    def __repr__(self) -> str:
        # Showing an object must be quick, and eigenvalues take a minute at six qubits.
        return f"<TransferMatrix of shape {self.matrix.shape} on qubits {self.qubits}>"

    def __str__(self) -> str:
        influx_text = (
            f"{self._influx_norm:.6g}" if self._influx_norm else "0 (the channel is unital)"
        )
        return (
            f"Pauli transfer matrix on qubits {self.qubits}\n"
            f"  spectral radius       {rate_text(self.spectral_radius)}\n"
            f"  spectral norm         {rate_text(self.spectral_norm)}\n"
            f"  coherence influx |b|  {influx_text}"
        )


def rate_text(value: float) -> str:
    """Six digits, which never round slow forgetting to none."""
    return f"1 - {1 - value:.3g}" if 1 - 1e-5 < value < 1 - 1e-13 else f"{value:.6g}"


def step_ptm(reservoir: AnyReservoir, u: ArrayLike) -> TransferMatrix:
    """Return the Pauli transfer matrix of one step, with the reservoir's noise.

    Measurements are averaged over their outcomes. The matrix includes the input's encoding, so its
    linear part is :math:`W R(u)`; with ``reset_encoding``, :math:`R(1)` is the identity.

    Args:
        reservoir: The reservoir.
        u: The step's input: a number, or one for each channel.
    """
    if not isinstance(reservoir, AnyReservoir):
        raise TypeError(
            f"reservoir must be a Reservoir, got {type(reservoir).__name__}. "
            "For a circuit, use extract_ptm."
        )
    width = reservoir.num_qubits if isinstance(reservoir, Reservoir) else 0
    return TransferMatrix(step_matrix(reservoir, u), tuple(range(width)))

"""Spin Hamiltonians, and reservoirs that evolve under one."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike
from qiskit.circuit import CircuitInstruction, Gate
from qiskit.circuit.library import HamiltonianGate, PauliEvolutionGate
from qiskit.quantum_info import Operator, Pauli, PauliList, SparseObservable, SparsePauliOp

from qiskit_reservoir.library.encoding import reset_encoding
from qiskit_reservoir.reservoir import Reservoir
from qiskit_reservoir.scalars import as_count, as_real

Hamiltonian: TypeAlias = SparsePauliOp | SparseObservable | Pauli | Operator | ArrayLike

_ROUND_OFF = 1e-10


def sk_hamiltonian(
    num_qubits: int,
    *,
    coupling: float = 1.0,
    field: float = 1.0,
    disorder: float = 0.0,
    seed: int | np.random.Generator | None = None,
) -> SparsePauliOp:
    r"""Draw a Sherrington–Kirkpatrick Hamiltonian with a transverse field.

    .. math::

        H = \sum_{i>j} J_{ij} X_i X_j + \frac12 \sum_i (h + D_i) Z_i

    :math:`J_{ij}` is uniform on :math:`[-J_s/2, J_s/2]` and :math:`D_i` on
    :math:`[-W J_s/2, W J_s/2]`: Eq. 25 and 26 of Kobayashi, Tran and Nakajima.

    Args:
        num_qubits: The number of spins.
        coupling: The width :math:`J_s` of the couplings' distribution.
        field: The uniform field :math:`h`.
        disorder: The width :math:`W` of the fields' distribution, in units of ``coupling``.
        seed: Fixes the draw. One seed gives the same draw, rescaled, for all the other values.

    Returns:
        The couplings, in the order (1, 0), (2, 0), (2, 1) and so on, and then the fields.
    """
    num_qubits = as_count(num_qubits, "num_qubits")
    coupling, field = as_real(coupling, "coupling"), as_real(field, "field")
    disorder = as_real(disorder, "disorder")
    rng = np.random.default_rng(seed)
    couplings = coupling * rng.uniform(-0.5, 0.5, num_qubits * (num_qubits - 1) // 2)
    fields = field + disorder * coupling * rng.uniform(-0.5, 0.5, num_qubits)
    weights = np.concatenate([couplings, fields / 2])
    return SparsePauliOp(_sk_strings(num_qubits), weights, ignore_pauli_phase=True, copy=True)


@lru_cache(maxsize=8)
def _sk_strings(num_qubits: int) -> PauliList:
    terms = [("XX", [i, j], 1) for i in range(num_qubits) for j in range(i)]
    terms += [("Z", [qubit], 1) for qubit in range(num_qubits)]
    return SparsePauliOp.from_sparse_list(terms, num_qubits, do_checks=False).paulis


def hamiltonian_reservoir(
    hamiltonian: Hamiltonian,
    time: float = 10.0,
    *,
    targets: Iterable[int] = (0,),
    virtual_nodes: int = 1,
    observables: Sequence[str | Pauli | SparsePauliOp] | None = None,
) -> Reservoir:
    r"""Return the reservoir that resets and encodes the targets, then applies :math:`e^{-iHt}`.

    The evolution is exact, with no Trotter steps.

    Args:
        hamiltonian: A Hermitian ``SparsePauliOp``, ``Operator`` or matrix.
        time: The duration :math:`t` of one whole step.
        targets: The qubits that :func:`reset_encoding` replaces by the input.
        virtual_nodes: How many times the observables are read in a step, at equal intervals that
            end with the step.
        observables: What to read; Z on each qubit by default.

    Returns:
        A reservoir with one channel in [-1, 1]. Its columns are all the observables at the first
        node, then all at the second, and so on.
    """
    virtual_nodes = as_count(virtual_nodes, "virtual_nodes")
    evolution = evolution_gate(hamiltonian, as_real(time, "time") / virtual_nodes)
    step = reset_encoding(evolution.num_qubits, targets)
    for node in range(virtual_nodes):
        if node:
            step.barrier(label="probe")
        # Qiskit's documented fast path, for arguments that need no checks.
        step._append(CircuitInstruction(evolution, step.qubits))
    return Reservoir(step, observables)


def evolution_gate(hamiltonian: Hamiltonian, time: float) -> Gate:
    """Return the exact evolution under a Hamiltonian in any accepted form, after checking it.

    The gate may share the caller's operator; a `Reservoir` takes its own copy.
    """
    if isinstance(hamiltonian, SparseObservable):
        hamiltonian = SparsePauliOp.from_sparse_observable(hamiltonian)
    if isinstance(hamiltonian, Pauli):
        hamiltonian = SparsePauliOp(hamiltonian)
    if isinstance(hamiltonian, SparsePauliOp):
        return PauliEvolutionGate(_hermitian_sum(hamiltonian), time, "evolution")
    return HamiltonianGate(_hermitian_matrix(hamiltonian), time)


def _hermitian_sum(operator: SparsePauliOp) -> SparsePauliOp:
    if operator.coeffs.dtype == object or not np.isfinite(operator.coeffs).all():
        raise ValueError(
            "hamiltonian must have finite numbers as coefficients, with no parameters."
        )
    if not operator.coeffs.imag.any():
        return operator
    # Products of operators leave imaginary terms that cancel each other.
    merged = operator.simplify(atol=0, rtol=0)
    if np.abs(merged.coeffs.imag).max() > _ROUND_OFF * np.abs(operator.coeffs).max():
        raise ValueError("hamiltonian must be Hermitian, but it has complex coefficients.")
    return SparsePauliOp(merged.paulis, merged.coeffs.real)


def _hermitian_matrix(hamiltonian: Any) -> np.ndarray:
    try:
        dense = hamiltonian.toarray() if scipy.sparse.issparse(hamiltonian) else hamiltonian
        matrix = np.asarray(dense, dtype=complex)
    except (TypeError, ValueError) as error:
        raise TypeError(
            f"hamiltonian must be a SparsePauliOp or a matrix, got {type(hamiltonian).__name__}."
        ) from error
    size = len(matrix) if matrix.ndim else 0
    if matrix.shape != (size, size) or size < 2 or size.bit_count() != 1:
        raise ValueError(f"hamiltonian must have shape (2**n, 2**n), got {matrix.shape}.")
    if not np.isfinite(matrix).all():
        raise ValueError("hamiltonian must be finite, but it holds NaN or infinity.")
    adjoint = matrix.conj().T
    if np.abs(matrix - adjoint).max() > _ROUND_OFF * np.abs(matrix).max():
        raise ValueError("hamiltonian must be Hermitian, but it differs from its adjoint.")
    return (matrix + adjoint) / 2

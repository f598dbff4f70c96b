"""Reservoirs with a purely unitary encoding, which forget through amplitude damping."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike
from qiskit import QuantumCircuit
from qiskit.quantum_info import Kraus, Pauli, SparsePauliOp

from qiskit_reservoir.circuits.inputs import as_real_array
from qiskit_reservoir.library.encoding import Axis, as_axis, as_targets, input_channels
from qiskit_reservoir.library.hamiltonian import Hamiltonian, evolution_gate
from qiskit_reservoir.reservoir import Reservoir
from qiskit_reservoir.scalars import as_real


def damped_reservoir(
    hamiltonian: Hamiltonian,
    time: float = 10.0,
    *,
    damping: ArrayLike = 0.1,
    axis: Axis = "y",
    targets: Iterable[int] = (0,),
    observables: Sequence[str | Pauli | SparsePauliOp] | None = None,
) -> Reservoir:
    r"""Return the reservoir that turns the targets, applies :math:`e^{-iHt}`, then damps.

    The step is exactly :math:`x' = W R(u) x + b` with an orthogonal :math:`R(u)`. The damping
    alone sets :math:`b`: a Z on qubit :math:`i` has the influx :math:`\gamma_i`. Without damping
    the step is unitary and never forgets.

    Args:
        hamiltonian: A Hermitian ``SparsePauliOp``, ``Operator`` or matrix.
        time: The duration :math:`t` of the evolution.
        damping: The probability :math:`\gamma` that ``|1>`` decays to ``|0>`` in a step: one
            number, or one for each qubit.
        axis: The axis, ``"x"``, ``"y"`` or ``"z"``, about which each target turns by
            :math:`\arccos u`. Nothing is reset, so :math:`R(1)` is the identity.
        targets: The qubits that receive the input.
        observables: What to read; Z on each qubit by default.

    Returns:
        A reservoir with one channel in [-1, 1]. The damping is part of its step, so
        ``with_noise`` leaves it in place.
    """
    evolution = evolution_gate(hamiltonian, as_real(time, "time"))
    step = QuantumCircuit(evolution.num_qubits)
    rotate = {"x": step.rx, "y": step.ry, "z": step.rz}[as_axis(axis)]
    rotate(input_channels(1)[0].arccos(), as_targets(targets, step.num_qubits))
    step.append(evolution, step.qubits)
    for qubit, gamma in enumerate(_probabilities(damping, step.num_qubits)):
        if gamma:
            stay, decay = np.diag([1, np.sqrt(1 - gamma)]), np.diag([np.sqrt(gamma)], k=1)
            step.append(Kraus([stay, decay]), [qubit])
    return Reservoir(step, observables)


def _probabilities(damping: ArrayLike, num_qubits: int) -> np.ndarray:
    values = as_real_array(damping, "damping")
    if values.shape not in ((), (num_qubits,)):
        raise ValueError(
            f"damping must be one number, or one for each of the {num_qubits} qubits, "
            f"got shape {values.shape}."
        )
    if not ((values >= 0) & (values <= 1)).all():
        raise ValueError(f"damping must lie between 0 and 1, got {values}.")
    return np.broadcast_to(values, num_qubits)

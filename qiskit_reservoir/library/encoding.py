"""How the input enters a step."""

from collections.abc import Iterable
from functools import cache, lru_cache
from typing import Literal, get_args

from qiskit import QuantumCircuit
from qiskit.circuit import Parameter, ParameterVector

from qiskit_reservoir.scalars import as_count

Axis = Literal["x", "y", "z"]


@cache
def input_channels(count: int) -> tuple[Parameter, ...]:
    """Return the library's input parameters.

    They are shared, so that the library's circuits compose and equal calls give equal reservoirs.
    """
    return (Parameter("u"),) if count == 1 else tuple(ParameterVector("u", count))


def reset_encoding(num_qubits: int, targets: Iterable[int] = (0,)) -> QuantumCircuit:
    r"""Return a circuit that replaces each target qubit by a state whose mean Z is the input.

    Each target is reset and then turned by :math:`R_Y(\arccos u)`, which leaves it in
    :math:`\sqrt{(1+u)/2}\,|0\rangle + \sqrt{(1-u)/2}\,|1\rangle`. Append the dynamics to complete
    the step.

    Args:
        num_qubits: The circuit's width.
        targets: The qubits that receive the input. They all receive the same one.

    Returns:
        A circuit with the one parameter ``u``, which takes values in [-1, 1].
    """
    num_qubits = as_count(num_qubits, "num_qubits")
    return _reset_encoding(num_qubits, tuple(as_targets(targets, num_qubits))).copy()


@lru_cache(maxsize=16)
def _reset_encoding(num_qubits: int, targets: tuple[int, ...]) -> QuantumCircuit:
    circuit = QuantumCircuit(num_qubits)
    angle = input_channels(1)[0].arccos()
    for qubit in targets:
        circuit.reset(qubit)
        circuit.ry(angle, qubit)
    return circuit


def as_axis(axis: Axis) -> Axis:
    """Return ``axis``, or raise an error that names it."""
    if axis not in get_args(Axis):
        raise ValueError(f"axis must be one of {get_args(Axis)}, got {axis!r}.")
    return axis


def as_targets(targets: Iterable[int], num_qubits: int) -> list[int]:
    """Return distinct qubit indices, or raise an error that names ``targets``."""
    if not isinstance(targets, Iterable):
        raise TypeError(
            f"targets must be a sequence of qubit indices such as (0,), got {targets!r}."
        )
    qubits = [as_count(target, "Each of targets", minimum=0) for target in targets]
    if not qubits or max(qubits) >= num_qubits or len(set(qubits)) < len(qubits):
        raise ValueError(
            f"targets must be one or more distinct qubits from 0 to {num_qubits - 1}, got {qubits}."
        )
    return qubits

"""What kind of instruction an operation is."""

import re
from typing import Any

from qiskit.circuit import ControlledGate, Gate, Instruction
from qiskit.circuit.library import Initialize

PROBE_LABEL = "probe"

# Devices number their alternative instructions, as in ``measure_2``.
_MEASURE = re.compile(r"measure(_reset)?(_\d+)?")
_RESET = re.compile(r"(measure_)?reset(_\d+)?")


def is_composite(op: Any) -> bool:
    """Whether ``op`` is a circuit that was turned into an instruction; its name means nothing."""
    return type(op) in (Instruction, Gate) and op.definition is not None


def is_probe(instruction: Any) -> bool:
    """Whether a circuit instruction or operation is a probe."""
    return bool(instruction.name == "barrier" and instruction.label == PROBE_LABEL)


def is_measure(op: Any) -> bool:
    """Whether ``op`` measures a qubit."""
    return bool(_MEASURE.fullmatch(op.name)) and not is_composite(op)


def is_reset(op: Any) -> bool:
    """Whether ``op`` leaves a qubit reset."""
    return bool(_RESET.fullmatch(op.name)) and not is_composite(op)


def has_matrix(op: Any) -> bool:
    """Whether ``op`` is a gate that knows its matrix once its parameters are bound."""
    return isinstance(op, Gate) and hasattr(op, "__array__")


def is_indivisible(op: Any) -> bool:
    """Whether noise attaches only to ``op`` as a whole, and not to the gates that define it.

    As in Aer, that holds for Qiskit's own gates, except those with an open control.
    """
    if isinstance(op, ControlledGate) and op.ctrl_state != 2**op.num_ctrl_qubits - 1:
        return False
    if not isinstance(op, Instruction) or isinstance(op, Initialize) or has_matrix(op):
        return True
    return (
        isinstance(op, Gate) and type(op) is not Gate and type(op).__module__.startswith("qiskit.")
    )

"""Instructions whose class the format does not name, stored by what they do."""

from typing import Any

import numpy as np
from qiskit.circuit import Gate, Instruction, ParameterExpression
from qiskit.quantum_info import Operator

from ..circuits.kinds import has_matrix, is_composite, is_indivisible, is_measure, is_reset
from .codec import Fields, UnstorableError

# A stand-in is simulated by its matrix, which its original may not have needed.
_WIDEST = 10


class StoredGate(Gate):
    """Stands for a gate of another class, to which noise attaches only as a whole.

    Its matrix is the one given, or else that of its definition.
    """

    def __init__(self, name: str, num_qubits: int, params: list[Any], matrix: Any = None) -> None:
        super().__init__(name, num_qubits, params)
        self.matrix = matrix

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        matrix = Operator(self.definition).data if self.matrix is None else self.matrix
        return np.array(matrix, dtype=dtype)

    def __eq__(self, other: object) -> bool:
        return bool(super().__eq__(other)) and np.array_equal(self.matrix, vars(other)["matrix"])


def write_by_effect(op: Any, params: list[Any]) -> Fields:
    """The record of any instruction, given its ``params`` in storable form."""
    if not isinstance(op, Instruction):
        raise UnstorableError(f"the format has no place for the operation '{op.name}'.")
    # These act by their names alone, which a definition would override in a plain instruction.
    is_named = not is_composite(op) and (
        is_measure(op) or is_reset(op) or op.name in ("barrier", "delay", "kraus")
    )
    if type(op) not in (Gate, Instruction) and not is_named:
        # Other arguments mean something only to the class.
        params = [p for p in params if isinstance(p, int | float | ParameterExpression)]
    record = Fields(
        op="gate" if isinstance(op, Gate) else "instruction",
        name=op.name,
        num_qubits=int(op.num_qubits),
        num_clbits=int(op.num_clbits),
        params=params,
        definition=None if is_named else op.definition,
    )
    if isinstance(op, Gate) and is_indivisible(op) and not is_named:
        if not has_matrix(op) and op.num_qubits > _WIDEST:
            raise UnstorableError(
                f"'{op.name}' is a {type(op).__name__} on more than {_WIDEST} qubits. Write it out "
                f"in the circuit, as decompose('{op.name}') does."
            )
        is_known = has_matrix(op) and not op.is_parameterized()
        matrix = op.matrix if isinstance(op, StoredGate) else op.to_matrix() if is_known else None
        record.update(op="whole_gate", matrix=matrix)
    return record


def read_by_effect(record: dict[str, Any]) -> Instruction:
    """The inverse of `write_by_effect`."""
    name, width, params = record["name"], record["num_qubits"], record["params"]
    if record["op"] == "whole_gate":
        op = StoredGate(name, width, params, record["matrix"])
    elif record["op"] == "gate":
        op = Gate(name, width, params)
    else:
        op = Instruction(name, width, record["num_clbits"], params)
    op.definition = record["definition"]
    return op

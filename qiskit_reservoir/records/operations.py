"""One instruction, as a stable name and the arguments that make it again."""

from collections.abc import Callable
from typing import Any

import numpy as np
from qiskit.circuit import (
    AnnotatedOperation,
    Barrier,
    ControlledGate,
    ControlModifier,
    Delay,
    InverseModifier,
    ParameterExpression,
    PowerModifier,
    library,
)
from qiskit.quantum_info import Clifford

from .codec import Fields
from .stand_ins import read_by_effect, write_by_effect

# Those that their parameters alone define, by their names in OpenQASM and Qiskit.
_STANDARD = {
    name: op.base_class
    for name, op in library.get_standard_gate_name_mapping().items()
    if name != "delay"
}
_STANDARD_NAMES = {cls: name for name, cls in _STANDARD.items()}


def _amplitudes(op: Any) -> list[Any]:
    """A state to prepare is a label, a number or a vector; ``params`` spreads each out."""
    if isinstance(op.params[0], str):
        return ["".join(op.params)]
    if len(op.params) == 1:
        return [int(op.params[0].real), op.num_qubits]
    return [np.array(op.params)]


def _angles(op: Any) -> list[Any]:
    return [[as_parameter(angle) for angle in op.params]]


def _controlled_angle(op: Any) -> list[Any]:
    return [*op.params, op.num_ctrl_qubits]


def _params(op: Any) -> list[Any]:
    return list(op.params)


#: Each class, and its positional arguments.
_LIBRARY: dict[str, tuple[Any, Callable[[Any], list[Any]]]] = {
    "barrier": (Barrier, lambda op: [op.num_qubits]),
    "delay": (Delay, lambda op: [op.duration, op.unit]),
    "unitary": (library.UnitaryGate, _params),
    "hamiltonian": (library.HamiltonianGate, _params),
    "pauli_evolution": (
        library.PauliEvolutionGate,
        lambda op: [op.operator, op.time, op.label, op.synthesis],
    ),
    "initialize": (library.Initialize, _amplitudes),
    "state_preparation": (library.StatePreparation, _amplitudes),
    "pauli": (library.PauliGate, _params),
    "diagonal": (library.DiagonalGate, lambda op: [np.array(op.params)]),
    "permutation": (library.PermutationGate, _params),
    "qft": (library.QFTGate, lambda op: [op.num_qubits]),
    "rv": (library.RVGate, _params),
    "c3x": (library.C3XGate, _params),
    "c4x": (library.C4XGate, _params),
    "mcx": (library.MCXGate, _controlled_angle),
    "mcphase": (library.MCPhaseGate, _controlled_angle),
    "mcu1": (library.MCU1Gate, _controlled_angle),
    "ucrx": (library.UCRXGate, _angles),
    "ucry": (library.UCRYGate, _angles),
    "ucrz": (library.UCRZGate, _angles),
}
_LIBRARY_NAMES = {cls: name for name, (cls, _) in _LIBRARY.items()}
_RUNTIME_NAMES = {
    "MidCircuitMeasure": "mid_circuit_measure",
    "MidCircuitReset": "mid_circuit_reset",
    "MeasureReset": "measure_reset",
}


def as_parameter(value: Any) -> Any:
    """A gate's argument, with numbers of any type as Python's own."""
    if isinstance(value, ParameterExpression) and not value.parameters:
        return value.numeric()
    return value.item() if isinstance(value, np.number) else value


def write_operation(op: Any) -> Fields:
    """The record of any operation but control flow."""
    if isinstance(op, Clifford):
        return Fields(op="clifford", operator=op)
    if isinstance(op, AnnotatedOperation):
        modifiers = [_write_modifier(modifier) for modifier in op.modifiers]
        return Fields(op="annotated", base=write_operation(op.base_op), modifiers=modifiers)
    record = _write_known(op) or write_by_effect(op, [as_parameter(p) for p in op.params])
    if op.label is not None:
        record["label"] = op.label
    return record


def _write_known(op: Any) -> Fields | None:
    cls = getattr(op, "base_class", type(op))
    # Simulation reads these by their operators, whatever a subclass adds.
    evolutions = library.PauliEvolutionGate, library.HamiltonianGate
    cls = next((base for base in evolutions if isinstance(op, base)), cls)
    if cls.__module__.startswith("qiskit_ibm_runtime.") and cls.__name__ in _RUNTIME_NAMES:
        return Fields(op=_RUNTIME_NAMES[cls.__name__], name=op.name)
    closed = op
    if isinstance(op, ControlledGate) and op.ctrl_state != 2**op.num_ctrl_qubits - 1:
        closed = op.to_mutable()
        closed.ctrl_state = None
    if cls in _STANDARD_NAMES:
        record = Fields(op=_STANDARD_NAMES[cls], arguments=op.params)
    elif cls in _LIBRARY_NAMES and op.name != "state_preparation_dg":
        record = Fields(op=_LIBRARY_NAMES[cls], arguments=_LIBRARY[_LIBRARY_NAMES[cls]][1](op))
    elif cls is ControlledGate:
        record = Fields(
            op="controlled",
            base=write_operation(op.base_gate),
            num_qubits=op.num_qubits,
            num_controls=op.num_ctrl_qubits,
            definition=closed.definition,
        )
    else:
        return None
    if "arguments" in record:
        record["arguments"] = [as_parameter(argument) for argument in record["arguments"]]
    if closed is not op:
        record["control_state"] = int(op.ctrl_state)
    record["name"] = closed.name
    return record


def read_operation(record: dict[str, Any]) -> Any:
    """The inverse of `write_operation`."""
    kind = record["op"]
    if kind == "clifford":
        return record["operator"]
    if kind == "annotated":
        modifiers = [_read_modifier(**modifier) for modifier in record["modifiers"]]
        return AnnotatedOperation(read_operation(record["base"]), modifiers)
    op = _construct(kind, record)
    changes = {"name": record["name"], "label": record.get("label")}
    if "control_state" in record:
        changes["ctrl_state"] = record["control_state"]
    for attribute, value in changes.items():
        if getattr(op, attribute) != value:
            op = op if op.mutable else op.to_mutable()
            setattr(op, attribute, value)
    return op


def _construct(kind: str, record: dict[str, Any]) -> Any:
    if kind in _STANDARD:
        return _STANDARD[kind](*record["arguments"])
    if kind == "unitary":  # Its owner may have waived the check.
        return library.UnitaryGate(*record["arguments"], check_input=False)
    if kind in _LIBRARY:
        return _LIBRARY[kind][0](*record["arguments"])
    if kind == "controlled":
        base = read_operation(record["base"])
        return ControlledGate(
            record["name"],
            record["num_qubits"],
            base.params,
            num_ctrl_qubits=record["num_controls"],
            definition=record["definition"],
            base_gate=base,
        )
    if kind in _RUNTIME_NAMES.values():
        from qiskit_ibm_runtime.circuit import MeasureReset, MidCircuitMeasure, MidCircuitReset

        classes = MidCircuitMeasure, MidCircuitReset, MeasureReset
        return {_RUNTIME_NAMES[cls.__name__]: cls for cls in classes}[kind](record["name"])
    if kind in ("gate", "whole_gate", "instruction"):
        return read_by_effect(record)
    raise ValueError(f"a circuit has the unknown operation {kind!r}")


def _write_modifier(modifier: Any) -> Fields:
    if isinstance(modifier, ControlModifier):
        return Fields(kind="control", count=modifier.num_ctrl_qubits, state=modifier.ctrl_state)
    if isinstance(modifier, PowerModifier):
        return Fields(kind="power", power=as_parameter(modifier.power))
    return Fields(kind={InverseModifier: "inverse"}[type(modifier)])


def _read_modifier(kind: str, count: int = 0, state: int = 0, power: float = 1) -> Any:
    if kind == "control":
        return ControlModifier(count, state)
    return {"power": PowerModifier(power), "inverse": InverseModifier()}[kind]

"""A circuit as its bits, registers and instructions."""

from itertools import groupby
from typing import Any

from qiskit.circuit import (
    AncillaQubit,
    AncillaRegister,
    ClassicalRegister,
    Clbit,
    IfElseOp,
    QuantumCircuit,
    QuantumRegister,
    Qubit,
)

from .codec import Fields, Schema, UnstorableError
from .conditions import read_condition, write_condition
from .gate_runs import GateRun, is_plain
from .operations import as_parameter, read_operation, write_operation

# Ancillas come first, since they are qubits too.
_KINDS = {
    "ancilla": (AncillaQubit, AncillaRegister),
    "qubit": (Qubit, QuantumRegister),
    "clbit": (Clbit, ClassicalRegister),
}


def _kind(item: Any) -> str:
    return next(kind for kind, classes in _KINDS.items() if isinstance(item, classes))


def _write(circuit: QuantumCircuit, numbers: dict[Any, int]) -> Fields:
    """``numbers`` identifies bits, which a circuit shares with the bodies of its ``if_test``s."""
    if circuit.num_vars or circuit.num_stretches:
        raise UnstorableError("the circuit declares classical variables or stretches.")
    bits = [
        [_kind(b), numbers.setdefault(b, len(numbers))] for b in circuit.qubits + circuit.clbits
    ]
    registers = [
        Fields(
            kind=_kind(register),
            name=register.name,
            bits=[numbers[bit] for bit in register],
            owns_bits=list(register) == list(type(register)(len(register), register.name)),
        )
        for register in circuit.qregs + circuit.cregs
    ]
    index_of = {bit: k for kind in (circuit.qubits, circuit.clbits) for k, bit in enumerate(kind)}
    instructions: list[GateRun | Fields] = []
    for plain, group in groupby(circuit.data, is_plain):
        if plain:
            instructions.append(GateRun.of(group, index_of))
            continue
        for instruction in group:
            record = _write_any_operation(instruction.operation, circuit, numbers)
            record["qubits"] = [index_of[bit] for bit in instruction.qubits]
            record["clbits"] = [index_of[bit] for bit in instruction.clbits]
            instructions.append(record)
    return Fields(
        name=circuit.name,
        metadata=circuit.metadata,
        global_phase=as_parameter(circuit.global_phase),
        bits=bits,
        registers=registers,
        instructions=instructions,
    )


def _write_any_operation(op: Any, circuit: QuantumCircuit, numbers: dict[Any, int]) -> Fields:
    if not isinstance(op, IfElseOp):
        return write_operation(op)
    return Fields(
        op="if_else",
        label=op.label,
        condition=write_condition(op.condition, circuit),
        bodies=[_write(body, numbers) for body in op.blocks],
    )


def _read(record: dict[str, Any], outer: dict[int, Any]) -> QuantumCircuit:
    bits = {number: _KINDS[kind][0]() for kind, number in record["bits"]} | outer
    owners = {}
    for k, entry in enumerate(record["registers"]):
        if entry["owns_bits"]:
            owners[k] = _KINDS[entry["kind"]][1](len(entry["bits"]), entry["name"])
            bits.update(zip(entry["bits"], owners[k], strict=True))
    circuit = QuantumCircuit(name=record["name"], metadata=record["metadata"])
    circuit.add_bits([bits[number] for _, number in record["bits"]])
    for k, entry in enumerate(record["registers"]):
        members = [bits[number] for number in entry["bits"]]
        circuit.add_register(
            owners[k] if k in owners else _KINDS[entry["kind"]][1](name=entry["name"], bits=members)
        )
    circuit.global_phase = record["global_phase"]
    for entry in record["instructions"]:
        if isinstance(entry, GateRun):
            entry.append_to(circuit)
            continue
        if entry["op"] == "if_else":
            bodies = (_read(body, bits) for body in entry["bodies"])
            op = IfElseOp(
                read_condition(entry["condition"], circuit), *bodies, label=entry["label"]
            )
        else:
            op = read_operation(entry)
        circuit.append(op, entry["qubits"], entry["clbits"], copy=False)
    return circuit


SCHEMAS = (
    Schema(
        "circuit",
        (QuantumCircuit,),
        lambda circuit: _write(circuit, {}),
        lambda **record: _read(record, {}),
        inherited=True,
    ),
)

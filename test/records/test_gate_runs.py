"""Runs of standard gates lose nothing, and damaged ones are refused."""

import struct

import pytest
from qiskit import QuantumCircuit, qpy
from qiskit.circuit import Gate, Parameter, ParameterVector
from qiskit.circuit import library as lib

from qiskit_reservoir.records.codec import Codec
from qiskit_reservoir.records.expressions import read_angles, write_angles
from qiskit_reservoir.records.reservoirs import SCHEMAS

U = Parameter("u")


def encoded(circuit):
    return Codec([SCHEMAS]).encode(circuit)


def decoded(document):
    return Codec([SCHEMAS]).decode(document)


def operations(circuit):
    return [
        (op.base_class, op.name, op.label, op.params) for op in (i.operation for i in circuit.data)
    ]


def test_every_standard_gate_comes_back_from_one_run():
    circuit, x = QuantumCircuit(5), ParameterVector("x", 3)
    for angles in ([0.1, -0.2, 1e-300, 4.0], [x[2], 0.3, U * x[0], U.sin()]):
        for gate in lib.get_standard_gate_name_mapping().values():
            if isinstance(gate, Gate) and gate.label is None:
                circuit.append(
                    gate.base_class(*angles[: len(gate.params)]), [3, 0, 4, 1][: gate.num_qubits]
                )
    document = encoded(circuit)
    [run] = document["object"]["instructions"]
    assert len(read_angles(run["qpy"])) == 3
    twin = decoded(document)
    assert twin == circuit
    assert operations(twin) == operations(circuit)
    assert twin.assign_parameters([1, 2, 3]) == circuit.assign_parameters([1, 2, 3])


def test_gates_that_only_look_standard_keep_what_sets_them_apart():
    class Opposite(lib.RXGate):
        def _define(self):
            self.definition = lib.RXGate(-self.params[0]).definition

    renamed, circuit = lib.RYGate(0.2), QuantumCircuit(2)
    renamed.name = "mine"
    for gate in (renamed, lib.XGate(label="flip"), lib.CXGate(ctrl_state=0), Opposite(0.3)):
        circuit.h(1)
        circuit.append(gate, range(gate.num_qubits), copy=False)
    twin = decoded(encoded(circuit))
    assert operations(twin)[:-1] == operations(circuit)[:-1]
    assert twin[-1].operation.definition == circuit[-1].operation.definition


def test_expressions_that_read_alike_stay_apart():
    a, b, both = Parameter("a"), Parameter("b"), Parameter("a*b")
    angles = [1 + a * b, 1 + both, 0.1 * a, 0.10000000000000002 * a]
    assert str(angles[0]) == str(angles[1])
    circuit = QuantumCircuit(1)
    for angle in angles:
        circuit.rx(angle, 0)
    twin = decoded(encoded(circuit)).assign_parameters({a: 1, b: 2, both: 7})
    assert [gate.params[0] for gate in twin.data] == [3, 8, 0.1, 0.10000000000000002]


@pytest.mark.parametrize(
    "damage",
    [
        {"names": ["rx", "measure", "rz"]},
        {"names": ["rx", "cx"]},
        {"qubits": [0, 1, 1, 1]},
        {"qubits": [0, 0, 2, 1]},
        {"qubits": [0, 0, -1, 1]},
        {"qubits": [0, 0, 1]},
        {"qubits": [0, 0, 1, 1, 1]},
        {"angles": [None]},
        {"angles": [0.5, None, 0.5]},
        {"angles": ["0.5", None]},
        {"uses": []},
        {"uses": [0, 0]},
        {"uses": [-1]},
        {"uses": [1]},
        {"qpy": None},
    ],
    ids=str,
)
def test_a_damaged_run_is_refused(damage):
    circuit = QuantumCircuit(2)
    circuit.rx(0.5, 0)
    circuit.cx(0, 1)
    circuit.rz(U, 1)
    document = encoded(circuit)
    document["object"]["instructions"][0].update(damage)
    with pytest.raises((ValueError, LookupError)):
        decoded(document)


@pytest.mark.parametrize(
    "change",
    [
        lambda data: b"RXGate".join(data.rsplit(b"RZGate", 1)),
        lambda data: b"RZGateq\0\0\0\0q".join(data.rsplit(b"RZGateq\0\0\0\0e", 1)),
        lambda data: data.replace(struct.pack("!QI", 2, 0) + b"e", b"\xff" * 8 + bytes(4) + b"e"),
        lambda data: data[:-40],
    ],
    ids=["other_class", "circuit_as_angle", "endless", "truncated"],
)
def test_qpy_sees_no_more_in_a_later_angle(monkeypatch, change):
    data = write_angles([2 * U, 3 * U])
    monkeypatch.setattr(qpy, "load", lambda _: pytest.fail("QPY's loader was called"))
    with pytest.raises(ValueError, match="not one angle"):
        read_angles(change(data))

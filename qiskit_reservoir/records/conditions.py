"""The condition of an ``if_test``, with clbits numbered as in its circuit."""

from typing import Any

from qiskit.circuit import ClassicalRegister, Clbit, QuantumCircuit
from qiskit.circuit.classical import expr, types

from .codec import Fields, UnstorableError

_UNARY = {name: getattr(expr.Unary.Op, name) for name in ("BIT_NOT", "LOGIC_NOT")}
_BINARY = {
    name: getattr(expr.Binary.Op, name)
    for name in (
        *("BIT_AND", "BIT_OR", "BIT_XOR", "LOGIC_AND", "LOGIC_OR", "SHIFT_LEFT", "SHIFT_RIGHT"),
        *("EQUAL", "NOT_EQUAL", "LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL"),
    )
}


def write_condition(node: Any, circuit: QuantumCircuit) -> Fields:
    """The record of a condition, or of a part of one."""
    if isinstance(node, Clbit):
        return Fields(node="clbit", index=circuit.find_bit(node).index)
    if isinstance(node, ClassicalRegister):
        clbits = [circuit.find_bit(clbit).index for clbit in node]
        return Fields(node="register", name=node.name, clbits=clbits)
    if isinstance(node, tuple):
        value = node[1] if isinstance(node[1], bool) else int(node[1])
        return Fields(node="equals", operands=[write_condition(node[0], circuit)], value=value)
    if isinstance(node, expr.Value):
        record, operands = Fields(node="value", value=node.value), []
    elif isinstance(node, expr.Var) and not node.standalone:
        record, operands = Fields(node="variable"), [node.var]
    elif isinstance(node, expr.Cast):
        record, operands = Fields(node="cast", implicit=node.implicit), [node.operand]
    elif isinstance(node, expr.Index):
        record, operands = Fields(node="index"), [node.target, node.index]
    elif isinstance(node, expr.Unary) and node.op.name in _UNARY:
        record, operands = Fields(node=node.op.name), [node.operand]
    elif isinstance(node, expr.Binary) and node.op.name in _BINARY:
        record, operands = Fields(node=node.op.name), [node.left, node.right]
    else:
        raise UnstorableError(f"the format has no place for the condition {node}.")
    if not isinstance(node.type, types.Bool | types.Uint):
        raise UnstorableError(f"the condition {node} is neither Boolean nor an integer.")
    return Fields(
        record,
        width=None if isinstance(node.type, types.Bool) else node.type.width,
        operands=[write_condition(operand, circuit) for operand in operands],
    )


def read_condition(record: dict[str, Any], circuit: QuantumCircuit) -> Any:
    """The inverse of `write_condition`."""
    node = record["node"]
    if node == "clbit":
        return circuit.clbits[record["index"]]
    if node == "register":
        name, clbits = record["name"], [circuit.clbits[index] for index in record["clbits"]]
        own = (r for r in circuit.cregs if r.name == name and list(r) == clbits)
        return next(own, ClassicalRegister(name=name, bits=clbits))
    operands = [read_condition(operand, circuit) for operand in record["operands"]]
    if node == "equals":
        return operands[0], record["value"]
    kind = types.Bool() if record["width"] is None else types.Uint(record["width"])
    if node == "value":
        return expr.Value(record["value"], kind)
    if node == "variable":
        return expr.Var(*operands, kind)
    if node == "cast":
        return expr.Cast(*operands, kind, implicit=record["implicit"])
    if node == "index":
        return expr.Index(*operands, kind)
    if node in _UNARY:
        return expr.Unary(_UNARY[node], *operands, kind)
    return expr.Binary(_BINARY[node], *operands, kind)

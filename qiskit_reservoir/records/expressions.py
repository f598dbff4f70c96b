"""Parameters and their expressions as QPY, which alone keeps their form and identity.

QPY's loader looks up classes by names in its input and calls them, and before version 13 it hands
bytes to a symbolic library. So it only ever gets a circuit of ``rz(angle, 0)`` gates, in version
13, where an angle is a list of numbered arithmetic operations on numbers and parameters.
"""

import io
import math
import struct
from collections.abc import Sequence
from typing import Any

from qiskit import qpy
from qiskit.circuit import (
    Parameter,
    ParameterExpression,
    ParameterVectorElement,
    QuantumCircuit,
    Qubit,
)

from .codec import Schema, UnstorableError

_VERSION = 13
_MAGIC = b"QISKIT" + bytes([_VERSION])
# After the release of Qiskit that wrote them, the bytes of that circuit around its number of gates.
_RELEASE = bytes([2, 1, 0])
_BEFORE_COUNT = struct.pack("!QccHcHIIQI", 1, b"p", b"q", 1, b"f", 8, 1, 0, 2, 0)
_COUNT = struct.Struct("!Q")
_AFTER_COUNT = bytes(4) + b"e" + bytes(8) + b"{}" + bytes(8)  # no variables or custom instructions
_GATE = struct.pack("!HHHIIBHqII", 6, 0, 1, 1, 0, 0, 0, 0, 0, 0) + b"RZGate" + b"q" + bytes(4)
_AFTER = bytes(3) + b"\xff" * 12 + bytes(8)  # no calibrations and no layout
_ANGLE = struct.Struct("!cQ")
_ANGLE_KINDS = (b"p", b"v", b"e")  # a parameter, a vector's element, an expression
_REFUSAL = f"an expression is not one angle in QPY version {_VERSION}"


def write_angles(angles: Sequence[ParameterExpression]) -> bytes:
    """Expressions that could be in one circuit, as QPY that is known to give them back."""
    circuit, file = QuantumCircuit([Qubit()], name="e"), io.BytesIO()
    for angle in angles:
        circuit.rz(angle, 0)
    qpy.dump(circuit, file, version=_VERSION)
    for angle, restored in zip(angles, read_angles(file.getvalue()), strict=True):
        if not _agree(angle, restored):
            raise UnstorableError(f"QPY would change the expression {angle}; write it another way.")
    return file.getvalue()


def read_angles(data: bytes) -> list[ParameterExpression]:
    """The inverse of `write_angles`."""
    rest = data[len(_MAGIC) + len(_RELEASE) :]
    end = len(_BEFORE_COUNT) + _COUNT.size
    if not (
        data.startswith(_MAGIC)
        and rest.startswith(_BEFORE_COUNT)
        and rest.startswith(_AFTER_COUNT, end)
    ):
        raise ValueError(_REFUSAL)
    end += len(_AFTER_COUNT)
    for _ in range(*_COUNT.unpack_from(rest, len(_BEFORE_COUNT))):
        if not rest.startswith(_GATE, end):
            raise ValueError(_REFUSAL)
        kind, size = _ANGLE.unpack_from(rest, end + len(_GATE))
        end += len(_GATE) + _ANGLE.size + size
        if kind not in _ANGLE_KINDS or end > len(rest):
            raise ValueError(_REFUSAL)
    [circuit] = qpy.load(io.BytesIO(_MAGIC + _RELEASE + rest[:end] + _AFTER))
    return [gate.params[0] for gate in circuit.data]


def _read_one(qpy: bytes) -> ParameterExpression:
    [angle] = read_angles(qpy)
    return angle


def _agree(angle: ParameterExpression, restored: Any) -> bool:
    """Qiskit simplifies as it loads, so unequal forms are compared by value."""
    if angle.parameters != getattr(restored, "parameters", set()):
        return False
    if angle == restored:
        return True
    point = {p: 0.9 / (k + math.pi / 2) for k, p in enumerate(angle.parameters)}
    ours, theirs = (complex(e.bind(point)) for e in (angle, restored))
    return abs(ours - theirs) <= 1e-14 * abs(ours)


SCHEMAS = (
    Schema(
        "expression",
        (Parameter, ParameterVectorElement, ParameterExpression),
        lambda angle: {"qpy": write_angles([angle])},
        _read_one,
    ),
)

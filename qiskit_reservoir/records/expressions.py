"""Parameters and their expressions as QPY, which alone keeps their form and identity.

QPY's loader looks up classes by names in its input and calls them, and before version 13 it hands
bytes to a symbolic library. So it only ever gets one fixed circuit, ``rz(angle, 0)``, in version
13, where an angle is a list of numbered arithmetic operations on numbers and parameters.
"""

import io
import math
import struct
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
# After the release of Qiskit that wrote them, the bytes of that circuit up to the angle.
_RELEASE = bytes([2, 1, 0])
_BEFORE = b"".join(
    [
        struct.pack("!Qcc", 1, b"p", b"q"),
        struct.pack("!HcHIIQIQI", 1, b"f", 8, 1, 0, 2, 0, 1, 0) + b"e" + bytes(8) + b"{}",
        bytes(8),  # no custom instructions
        struct.pack("!HHHIIBHqII", 6, 0, 1, 1, 0, 0, 0, 0, 0, 0) + b"RZGate" + b"q" + bytes(4),
    ]
)
_AFTER = bytes(3) + b"\xff" * 12 + bytes(8)  # no calibrations and no layout
_ANGLE = struct.Struct("!cQ")
_ANGLE_KINDS = (b"p", b"v", b"e")  # a parameter, a vector's element, an expression


def _write(angle: ParameterExpression) -> dict[str, Any]:
    circuit, file = QuantumCircuit([Qubit()], name="e"), io.BytesIO()
    circuit.rz(angle, 0)
    qpy.dump(circuit, file, version=_VERSION)
    if not _agree(angle, _read(file.getvalue())):
        raise UnstorableError(f"QPY would change the expression {angle}; write it another way.")
    return {"qpy": file.getvalue()}


def _read(data: bytes) -> ParameterExpression:
    rest = data[len(_MAGIC) + len(_RELEASE) :]
    if data.startswith(_MAGIC) and rest.startswith(_BEFORE):
        kind, size = _ANGLE.unpack_from(rest, len(_BEFORE))
        end = len(_BEFORE) + _ANGLE.size + size
        if kind in _ANGLE_KINDS and end <= len(rest):
            return qpy.load(io.BytesIO(_MAGIC + _RELEASE + rest[:end] + _AFTER))[0][0].params[0]
    raise ValueError(f"an expression is not one angle in QPY version {_VERSION}")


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
        _write,
        lambda qpy: _read(qpy),
    ),
)

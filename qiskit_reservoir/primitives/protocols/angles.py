"""A step whose parameters are its gates' angles."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from qiskit.circuit import CircuitInstruction, Parameter, ParameterExpression, QuantumCircuit

from ...circuits.expressions import to_expression
from ...circuits.inputs import snapped
from ...device.synthesis import rewritten
from ...engine.polynomial import Expression


class AngleStep:
    """A step with one plain parameter for each distinct function of the input.

    Runtime's local mode rounds a PUB's values. That is harmless to an angle, but it takes an input
    of 1 out of the domain of ``arccos``. Angles are also computed on whole arrays.

    Attributes:
        circuit: The step.
        parameters: Its parameters, in the order of the columns of `values`.
    """

    def __init__(
        self, step: QuantumCircuit, channels: Sequence[Parameter], input_range: np.ndarray
    ) -> None:
        from ...engine.kernels.formulas import Formulas

        channel_of = {channel.name: index for index, channel in enumerate(channels)}
        angles: dict[Expression, Parameter] = {}

        def named(value: Any) -> Any:
            if not isinstance(value, ParameterExpression) or not value.parameters:
                return value
            if (expression := to_expression(value, channel_of)) not in angles:
                angles[expression] = Parameter(f"reservoir angle {len(angles)}")
            return angles[expression]

        def rename(result: QuantumCircuit, op: Any, qubits: Any, clbits: Any) -> None:
            instruction = CircuitInstruction(op)
            if instruction.is_standard_gate() and instruction.is_parameterized():
                op = op.base_class(*map(named, op.params), label=op.label)
            result.append(op, qubits, clbits, copy=False)

        self.circuit = rewritten(step, rename)
        self.circuit.global_phase = 0
        # Other instructions, which no device has, keep their expressions and take the raw input.
        self._raw = [k for k, c in enumerate(channels) if self.circuit.has_parameter(c)]
        self.parameters = [*angles.values(), *(channels[k] for k in self._raw)]
        self._formulas = Formulas(list(angles)) if angles else None
        self._raw_range = input_range[self._raw]

    def values(self, inputs: np.ndarray) -> np.ndarray:
        """The parameters' values, ``(rows, parameters)``, for inputs ``(rows, channels)``."""
        raw = snapped(inputs[:, self._raw], self._raw_range)
        if self._formulas is None or not len(inputs):
            return raw if self._formulas is None else np.empty((0, len(self.parameters)))
        return np.hstack([self._formulas(np.array(inputs, dtype=float, order="C")), raw])

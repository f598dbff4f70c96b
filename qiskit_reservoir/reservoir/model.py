"""The public `Reservoir`."""

from collections.abc import Mapping
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
from qiskit.circuit import ClassicalRegister, Parameter, ParameterVector, QuantumCircuit

from ..circuits.composing import append_circuit
from ..circuits.copies import detached_copy
from ..device.noise import Noise
from ..features import Basis, feature_names
from .arguments import find_parameter, specify
from .specification import Specification

# Inputs this close outside their range are round-off, which Qiskit's binding would refuse.
_ROUND_OFF = 1e-12


class Reservoir:
    """One time step as a circuit, and what is read from it. Immutable.

    Columns come in this order: the parities, the observables at each probe, and the observables
    at the end of the step (once, if the step ends on a probe). With neither given, a step that
    measures has one parity for each written clbit, and any other has Z on each qubit.

    Args:
        step: Gates, parameter expressions, ``reset``, ``measure``, ``if_test`` on bits measured
            earlier in the step, ``delay``, Kraus channels, evolution gates and nested
            instructions. Each ``barrier(label="probe")`` is a virtual node.
        observables: Pauli labels in Qiskit order, ``Pauli`` or ``SparsePauliOp``. They are read
            without disturbing the state.
        parities: Tuples of clbit indices. Each gives the mean product of those outcomes, with 0
            as +1 and 1 as -1. The step must write each such clbit exactly once.
        initial: A circuit that prepares the initial state; by default that is ``|0...0>``.
        channels: The step's input parameters, in order; by default ``step.parameters``.
        input_range: One ``(low, high)`` pair, or one for each channel. Analyses draw inputs from
            it and estimators scale into it.

    Raises:
        TypeError: If an argument has the wrong type.
        ValueError: If an instruction is unsupported, or an argument does not fit the step.
    """

    __slots__ = ("_specification",)

    def __init__(
        self,
        step: QuantumCircuit,
        observables: Any = None,
        *,
        parities: Any = None,
        initial: QuantumCircuit | None = None,
        channels: Any = None,
        input_range: Any = (-1, 1),
    ) -> None:
        self._specification = specify(step, observables, parities, initial, channels, input_range)

    @property
    def step(self) -> QuantumCircuit:
        """A copy of the step."""
        return detached_copy(self._specification.step)

    @property
    def initial(self) -> QuantumCircuit:
        """A copy of the circuit that prepares the initial state; empty by default."""
        return detached_copy(self._specification.initial)

    @property
    def channels(self) -> tuple[Parameter, ...]:
        """The input parameters, in the order of the inputs' columns."""
        return self._specification.channels

    @property
    def input_range(self) -> np.ndarray:
        """The low and high limit of each channel, with shape ``(channels, 2)``."""
        limits = np.array(self._specification.input_range).reshape(-1, 2)
        limits.flags.writeable = False
        return limits

    @property
    def noise(self) -> Noise | None:
        """The errors of the reservoir's instructions, as plain data."""
        return self._specification.noise

    @property
    def num_qubits(self) -> int:
        """The width of the step."""
        return int(self._specification.step.num_qubits)

    @property
    def num_channels(self) -> int:
        """The number of inputs that each step takes."""
        return len(self._specification.channels)

    @property
    def num_features(self) -> int:
        """The number of columns that each step gives."""
        return len(self._specification.features)

    @property
    def feature_names(self) -> tuple[str, ...]:
        """The columns' names: ``c0c1`` is a parity, ``X0Z2`` a string, ``Z0@1`` one at probe 1."""
        return feature_names(self._specification.features)

    @property
    def bases(self) -> tuple[Basis, ...]:
        """The settings in which the observables are measured; ``shots`` counts for each."""
        return self._specification.bases

    def components(self) -> tuple[tuple[int, ...], ...]:
        """The qubits of each part that never interacts with another."""
        return self._specification.components

    def with_noise(self, noise_model: Any) -> "Reservoir":
        """The same reservoir with this noise in place of any that it had.

        As in Aer, an error attaches to an instruction's label, or to its name if it has no label.
        It acts after a gate or reset and before a measurement, in the step and in ``initial``.
        Readout errors and errors on ``measure`` also act on the observables.

        Args:
            noise_model: An Aer ``NoiseModel`` on the step's own gates and qubits, or ``None``
                for no noise.

        Raises:
            ValueError: If the model touches nothing in the step.
        """
        specification = self._specification
        if noise_model is None:
            return from_specification(replace(specification, noise=None))
        from ..device.aer_noise import read_noise_model

        actions, observed = specification.step_actions, specification.observed_qubits
        noise = read_noise_model(noise_model, actions, observed)
        if not noise.channels and not noise.confusions:
            raise ValueError(
                f"noise_model touches nothing in the step: it has errors for "
                f"{noise_model.noise_instructions or 'no instruction'} on "
                f"{noise_model.noise_qubits or 'any qubit'}, and the step has "
                f"{sorted(specification.step.count_ops())} on {self.num_qubits} qubits."
            )
        noise |= read_noise_model(noise_model, specification.initial_actions, ())
        return from_specification(replace(specification, noise=noise))

    def assign_parameters(self, values: Mapping[Any, Any]) -> "Reservoir":
        """The same reservoir with some parameters fixed. One that was a channel no longer is.

        Args:
            values: Real numbers by parameter, parameter name or ``ParameterVector``.
        """
        if not isinstance(values, Mapping):
            raise TypeError(f"values must map parameters to numbers, not {type(values).__name__}.")
        old = self._specification
        parameters = [*old.step.parameters, *old.initial.parameters]
        numbers = {}
        for key, value in values.items():
            if isinstance(key, ParameterVector) and np.shape(value) != (len(key),):
                raise ValueError(f"values needs {len(key)} numbers for {key.name}, not {value!r}.")
            pairs = (
                zip(key, value, strict=True) if isinstance(key, ParameterVector) else [(key, value)]
            )
            for wanted, number in pairs:
                if not isinstance(number, Real) or not np.isfinite(float(number)):
                    raise ValueError(
                        f"values must be finite real numbers, but {wanted} is {number!r}."
                    )
                numbers[find_parameter(wanted, parameters, "values")] = float(number)
        kept = [k for k, channel in enumerate(old.channels) if channel not in numbers]
        specification = replace(
            old,
            step=old.step.assign_parameters(numbers, strict=False),
            initial=old.initial.assign_parameters(numbers, strict=False),
            channels=tuple(old.channels[k] for k in kept),
            input_range=tuple(old.input_range[k] for k in kept),
        )
        return from_specification(specification)

    def circuit(self, inputs: Any) -> QuantumCircuit:
        """The initial circuit and one bound step for each input, without noise.

        Barriers keep the steps apart. With ``k`` clbits in the step, step ``t`` writes clbits
        ``t * k`` to ``t * k + k - 1`` of the register ``c``.

        Args:
            inputs: One series, of shape ``(T,)`` or ``(T, channels)``.
        """
        specification = self._specification
        sequences = specification.parse_inputs(inputs)
        if sequences.form != "single":
            raise ValueError("inputs must be one series, of shape (T,) or (T, channels).")
        clipped = sequences.values.clip(*self.input_range.T)
        values = np.where(abs(clipped - sequences.values) <= _ROUND_OFF, clipped, sequences.values)
        step, width = self.step, specification.step.num_clbits
        unrolled = QuantumCircuit(self.num_qubits)
        if width * len(values):
            unrolled.add_register(ClassicalRegister(width * len(values), "c"))
        unrolled.compose(self.initial, inplace=True, copy=False)
        qubits, clbits = unrolled.qubits, unrolled.clbits
        for t, row in enumerate(values.tolist()):
            if unrolled.data:
                unrolled.barrier()
            bound = step.assign_parameters(dict(zip(self.channels, row, strict=True)))
            append_circuit(unrolled, bound, qubits, clbits[t * width : (t + 1) * width])
        return unrolled

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Reservoir) and self._specification == other._specification

    def __hash__(self) -> int:
        return hash((self.num_qubits, self._specification.features))

    def __deepcopy__(self, _memo: Any) -> "Reservoir":
        return self

    def __repr__(self) -> str:
        return (
            f"<Reservoir: {self.num_qubits} qubits, {self.num_channels} channels, "
            f"{self.num_features} features, {'noisy' if self.noise else 'noiseless'}>"
        )


def specification_of(reservoir: Any, argument: str = "reservoir") -> Specification:
    """The data beneath ``reservoir``, for the package's own layers."""
    if not isinstance(reservoir, Reservoir):
        raise TypeError(f"{argument} must be a Reservoir, not {type(reservoir).__name__}.")
    return reservoir._specification


def from_specification(specification: Specification) -> Reservoir:
    """The reservoir with this data beneath it, for the package's own layers."""
    reservoir = Reservoir.__new__(Reservoir)
    reservoir._specification = specification
    return reservoir

"""The public `Reservoir`."""

import copy
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from qiskit.circuit import Parameter, QuantumCircuit

from ..circuits.copies import detached_copy
from ..circuits.flatten import flatten
from ..circuits.unrolling import unrolled
from ..device.device_noise import DeviceNoise, NoiseSettings
from ..device.noise import Noise
from ..features import Basis, feature_names
from .arguments import assigned_numbers, specify
from .specification import Specification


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
    def noise(self) -> Noise | DeviceNoise | None:
        """A copy of the reservoir's noise, as plain data."""
        return copy.deepcopy(self._specification.noise)

    @property
    def physical_qubits(self) -> tuple[int, ...] | None:
        """The device qubit of each of the step's qubits, or ``None`` before `on_backend`."""
        placement = self._specification.placement
        return placement.qubits if placement else None

    @property
    def backend_name(self) -> str | None:
        """The name of the backend that the reservoir is on, or ``None`` before `on_backend`."""
        placement = self._specification.placement
        return placement.backend_name if placement else None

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
        The gates inside a nested circuit get their errors; Qiskit's own gates are indivisible.
        Readout errors and errors on ``measure`` also act on the observables.

        Args:
            noise_model: An Aer ``NoiseModel`` on the step's own gates and qubits, or ``None``
                for no noise.

        Raises:
            ValueError: If the model touches nothing in the step, or only its readout although it
                has gate errors, or if it has errors on couplers and none meets a gate there.
        """
        specification = self._specification
        if noise_model is None:
            return from_specification(replace(specification, noise=None))
        from ..device.aer_noise import NoiseModelReader

        actions, observed = specification.step_instructions, specification.observed_qubits
        reader = NoiseModelReader(noise_model)
        reader.require_effect(actions, observed, "the step")
        noise = reader.read([*actions, *flatten(specification.initial, "initial")], observed)
        return from_specification(replace(specification, noise=noise).flattened_as(actions))

    def on_backend(
        self,
        backend: Any,
        qubits: Any = None,
        *,
        noise_scale: float = 1.0,
        crosstalk: Any = 0.0,
        extra_noise: bool = True,
        mid_circuit_instructions: bool = True,
    ) -> "Reservoir":
        """The reservoir in a device's instructions, with its calibrated noise.

        The step is transpiled once, symbolically and exactly, with no optimisation. It keeps its
        width, and its qubits and features keep their order. Any earlier noise and placement are
        replaced.

        The noise is that of Aer's device model: depolarising error and relaxation on each gate,
        and readout error. ``extra_noise`` adds what that model lacks.

        Args:
            backend: A ``BackendV2``.
            qubits: The device qubit for each of the step's qubits. By default these are the ones
                with the least error for this step.
            noise_scale: Multiplies every error probability and rate; 0 is a perfect device.
            crosstalk: The always-on ZZ shift between coupled qubits of the reservoir, in hertz:
                one number, or one for each pair of device qubits in a mapping. It joins the
                components that it links, which makes simulating them dearer.
            extra_noise: Whether to add relaxation while idle or being measured, imperfect reset,
                and the asymmetry of the readout error.
            mid_circuit_instructions: Whether to use the device's ``measure_2`` and ``reset_2``
                where it has them. Aer, and so Runtime's local mode, cannot run those.

        Raises:
            ValueError: If the device lacks an instruction that the step needs, if it cannot hold
                the step, or if ``qubits`` lack a working coupler that the step needs.
        """
        from ..device.transpiling import place

        old = self._specification
        settings = NoiseSettings.parse(noise_scale, crosstalk, extra_noise)
        logical = old.placement or old
        step, initial, placement = place(
            logical.step,
            logical.initial,
            old.observed_qubits,
            backend,
            qubits,
            mid_circuit_instructions,
        )
        noise = DeviceNoise.of(backend, placement.qubits, settings)
        if isinstance(crosstalk, Mapping) and any(crosstalk.values()) and not noise.crosstalk:
            raise ValueError(
                f"crosstalk names no pair among the reservoir's qubits, {placement.qubits}."
            )
        return from_specification(
            replace(old, step=step, initial=initial, noise=noise, placement=placement)
        )

    def assign_parameters(self, values: Mapping[Any, Any]) -> "Reservoir":
        """The same reservoir with some parameters fixed. One that was a channel no longer is.

        Args:
            values: Real numbers by parameter, parameter name or ``ParameterVector``.
        """
        old = self._specification
        logical = old.placement or old
        numbers = assigned_numbers(values, [*logical.step.parameters, *logical.initial.parameters])
        kept = [k for k, channel in enumerate(old.channels) if channel not in numbers]

        def bound(circuits: Any) -> Any:
            step, initial = (
                c.assign_parameters(numbers, strict=False)
                for c in (circuits.step, circuits.initial)
            )
            return replace(circuits, step=step, initial=initial)

        specification = replace(
            bound(old),
            placement=old.placement and bound(old.placement),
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

        Raises:
            ValueError: If an input is NaN or outside the step's domain.
            MemoryError: If the circuit cannot fit in memory.
        """
        sequences = self._specification.parse_inputs(inputs)
        if sequences.form != "single":
            raise ValueError("inputs must be one series, of shape (T,) or (T, channels).")
        return unrolled(self.step, self.initial, self.channels, sequences, self.input_range)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Reservoir) and self._specification == other._specification

    def __hash__(self) -> int:
        return hash((self.num_qubits, self._specification.features))

    def __deepcopy__(self, _memo: Any) -> "Reservoir":
        return self

    def __repr__(self) -> str:
        counts = {
            "qubit": self.num_qubits,
            "channel": self.num_channels,
            "feature": self.num_features,
        }
        sizes = ", ".join(f"{count} {name}{'s' * (count != 1)}" for name, count in counts.items())
        return f"<Reservoir: {sizes}, {'noisy' if self._specification.noise else 'noiseless'}" + (
            f", on {self.backend_name} {self.physical_qubits}>" if self.backend_name else ">"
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

"""Everything that defines a reservoir, and what follows from it."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, fields
from typing import Any, Generic, TypeVar

from qiskit.circuit import Parameter, QuantumCircuit

from ..circuits.actions import Action, Evolution, expand
from ..circuits.connectivity import independent_parts
from ..circuits.expressions import angles_of
from ..circuits.flatten import flatten
from ..circuits.inputs import Domain, Sequences, as_sequences, in_channel_order
from ..device.device_noise import DeviceNoise
from ..device.noise import Noise
from ..device.placement import Placement
from ..engine.polynomial import Expression
from ..features import Basis, Expectation, Feature, group_into_bases

_Value = TypeVar("_Value")


class _derived(Generic[_Value]):
    """A cached property on whose value all threads agree.

    Actions are compared by identity, so two threads must not keep two equal results, as they can
    with ``functools.cached_property``.
    """

    def __init__(self, compute: Callable[[Any], _Value]) -> None:
        self._compute, self.__doc__ = compute, compute.__doc__

    def __get__(self, instance: Any, _owner: Any = None) -> _Value:
        if instance is None:
            return self  # type: ignore[return-value]
        value: _Value = vars(instance).setdefault(self._compute.__name__, self._compute(instance))
        return value


@dataclass(frozen=True)
class Specification:
    """A reservoir as checked data. Nothing may change its circuits, which it does not copy.

    Attributes:
        step: One time step; its probes are all at the top level.
        initial: Prepares the initial state; it may be empty.
        channels: The step's input parameters.
        input_range: The lowest and highest value of each channel.
        features: What each column means.
        noise: The errors of the instructions in ``step`` and ``initial``, and of readout.
        placement: Set once ``step`` and ``initial`` are in a device's instructions.
        ideal_initial: Whether ``initial`` is spared that noise.
    """

    step: QuantumCircuit
    initial: QuantumCircuit
    channels: tuple[Parameter, ...]
    input_range: tuple[tuple[float, float], ...]
    features: tuple[Feature, ...]
    noise: Noise | DeviceNoise | None = None
    placement: Placement | None = None
    ideal_initial: bool = False

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @_derived
    def _memo(self) -> dict[Hashable, Any]:
        return {}

    def memoized(self, key: Hashable, build: Callable[[], _Value]) -> _Value:
        """What ``build`` returns, kept under ``key`` for as long as the reservoir lives."""
        if key not in self._memo:
            self._memo.setdefault(key, build())
        value: _Value = self._memo[key]
        return value

    def flattened_as(self, instructions: tuple[Action, ...]) -> "Specification":
        """This specification, spared from flattening a step that is known to give these."""
        vars(self)["step_instructions"] = instructions
        return self

    @_derived
    def step_instructions(self) -> tuple[Action, ...]:
        """The step, flattened, without noise."""
        return flatten(self.step, "step")

    @_derived
    def step_actions(self) -> list[Action]:
        """The step, expanded, with its noise."""
        return (self.noise.applied_to if self.noise else expand)(self.step_instructions)

    @_derived
    def initial_actions(self) -> list[Action]:
        """The initial circuit, expanded, with its noise."""
        noise = None if self.ideal_initial else self.noise
        return (noise.applied_to if noise else expand)(flatten(self.initial, "initial"))

    @_derived
    def bases(self) -> tuple[Basis, ...]:
        """The observables' measurement settings."""
        return group_into_bases(self.features, self.step.num_qubits)

    @_derived
    def observed_qubits(self) -> list[int]:
        """The qubits on which some observable acts."""
        observables = (f.terms for f in self.features if isinstance(f, Expectation))
        return sorted({q for terms in observables for _, string in terms for q, _ in string})

    @_derived
    def components(self) -> tuple[tuple[int, ...], ...]:
        """The qubits of each part that never interacts with another."""
        actions = self.initial_actions + self.step_actions
        return tuple(
            qubits for qubits, _ in independent_parts(range(self.step.num_qubits), actions)
        )

    @_derived
    def angles(self) -> dict[Evolution, Expression]:
        """Each input-dependent angle of the step, as a function of the channels."""
        unassigned = {*self.step.parameters}.difference(self.channels).union(
            self.initial.parameters
        )
        if unassigned:
            raise ValueError(
                f"reservoir has parameters that are neither input channels nor assigned: "
                f"{', '.join(sorted(p.name for p in unassigned))}. Use assign_parameters."
            )
        return angles_of(self.step_actions, self.channels)

    @_derived
    def _domain(self) -> Domain:
        return Domain({angle: action.time for action, angle in self.angles.items()})

    def parse_inputs(self, inputs: Any, argument: str = "inputs") -> Sequences:
        """``inputs`` as series that the step can take."""
        domain = self._domain
        if len(self.channels) > 1:
            inputs = in_channel_order(inputs, [channel.name for channel in self.channels])
        sequences = as_sequences(inputs, len(self.channels), argument)
        domain.check(sequences, argument)
        return sequences

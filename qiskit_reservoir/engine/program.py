"""The Program: one step as local channels on wires, split into parts that never interact."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .pauli import Bits, Wires, wires_of
from .polynomial import Expression, Polynomial


@dataclass(frozen=True, eq=False)
class Gate:
    """A constant unitary. The first wire is the matrix's least significant."""

    wires: Wires
    matrix: np.ndarray


@dataclass(frozen=True, eq=False)
class Rotation:
    """The unitary ``exp(-1j * angle * generator)``, where the angle depends on the input."""

    wires: Wires
    generator: np.ndarray
    angle: Expression


@dataclass(frozen=True, eq=False)
class Kraus:
    """A constant channel with ``operators`` of shape ``(count, d, d)``."""

    wires: Wires
    operators: np.ndarray


@dataclass(frozen=True, eq=False)
class Reset:
    """Replace one wire by ``|0>``."""

    wires: Wires


@dataclass(frozen=True, eq=False)
class Block:
    """A channel as a real transfer matrix from the ``inputs`` bits to the ``outputs`` bits.

    The first monomial is the constant one.
    """

    inputs: Bits
    outputs: Bits
    matrix: Polynomial

    @cached_property
    def wires(self) -> Wires:
        """The wires that the block touches."""
        return wires_of(self.inputs + self.outputs)


@dataclass(frozen=True, eq=False)
class Conditioned:
    """A channel that acts only where the classical wire ``flag`` is 1."""

    channel: Gate | Rotation | Kraus | Reset | Block
    flag: int

    @property
    def wires(self) -> Wires:
        """The channel's wires, then the flag."""
        return (*self.channel.wires, self.flag)


@dataclass(frozen=True, eq=False)
class Read:
    """Linear functions of the state, which stays as it is.

    Output ``columns[rows[k]]`` gains ``weights[k] * state[indices[k]]``; ``rows`` is sorted.
    """

    inputs: Bits
    columns: np.ndarray
    rows: np.ndarray
    indices: np.ndarray
    weights: np.ndarray
    outputs: Bits = ()

    @cached_property
    def wires(self) -> Wires:
        """The wires that are read."""
        return wires_of(self.inputs)


@dataclass(frozen=True, eq=False)
class Collapse:
    """Draw a classical wire's value, report it in ``column``, and condition the state on it."""

    wires: Wires
    column: int

    @property
    def inputs(self) -> Bits:
        """The wire's one bit."""
        return (2 * self.wires[0],)

    outputs = inputs


@dataclass(frozen=True)
class Probe:
    """The place where observables of probe ``index`` are read."""

    index: int


PlainChannel = Gate | Rotation | Kraus | Reset | Block
Channel = PlainChannel | Conditioned
Operation = Channel | Read | Collapse


@dataclass(frozen=True, eq=False)
class Component:
    """A part of the step that interacts with no other.

    Wire ``k`` is ``qubits[k]``; later wires are classical and live for one step.

    Attributes:
        qubits: The reservoir's qubits in this part.
        clbit_wires: The wire of each clbit that the part writes.
        preparation: What turns ``|0...0>`` into the initial state.
        step: The step's channels and probes, in time order.
    """

    qubits: tuple[int, ...]
    clbit_wires: Mapping[int, int]
    preparation: tuple[Channel, ...]
    step: tuple[Channel | Probe, ...]

    def observed(self, readers: Mapping[int | None, Sequence[Read | Collapse]]) -> list[Operation]:
        """The step with ``readers`` in place of its probes; key ``None`` is the step's end."""
        operations: list[Operation] = []
        for item in self.step:
            if isinstance(item, Probe):
                operations += readers.get(item.index, ())
            else:
                operations.append(item)
        return [*operations, *readers.get(None, ())]


@dataclass(frozen=True, eq=False)
class Program:
    """A compiled step.

    Attributes:
        components: The parts that never interact.
        detectors: For each qubit with noisy readout, and whether it is first rotated from X or Y,
            the 4-vector over the letters I, Z, X, Y that a Z measurement really reports.
    """

    components: tuple[Component, ...]
    detectors: Mapping[tuple[int, bool], np.ndarray]

    @cached_property
    def qubit_homes(self) -> dict[int, tuple[int, int]]:
        """The component index and wire of each qubit."""
        return {
            qubit: (index, wire)
            for index, component in enumerate(self.components)
            for wire, qubit in enumerate(component.qubits)
        }

    @cached_property
    def clbit_homes(self) -> dict[int, tuple[int, int]]:
        """The component index and wire of each written clbit."""
        return {
            clbit: (index, wire)
            for index, component in enumerate(self.components)
            for clbit, wire in component.clbit_wires.items()
        }

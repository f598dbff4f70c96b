"""A reservoir's linear parts, each with its share of the features and the states it can take."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...engine.kernels.base import Kernel
from ...engine.pauli import PauliState, from_pauli, pauli_bits, wires_of
from ...engine.program import Channel, Probe
from ...features import Expectation
from ...reservoir import Reservoir, specification_of
from ...simulation.linear import AnyReservoir, LinearModel, LinearPart, as_linear_model


@dataclass(frozen=True, eq=False)
class Component:
    """One independent linear system.

    Attributes:
        part: Its step.
        features: The features that it contributes to.
        weights: Its contribution, of shape ``(len(features), reads)``.
        scales: Each of those features' sum of absolute coefficients, to which tolerances refer.
        preparation: The channels that make its initial state.
        step: The channels of one step.
    """

    part: LinearPart
    features: np.ndarray
    weights: np.ndarray
    scales: np.ndarray
    preparation: Sequence[Channel] = ()
    step: Sequence[Channel | Probe] = ()

    @property
    def size(self) -> int:
        """The length of the carried vector, with the identity."""
        return self.part.size

    @property
    def is_quantum(self) -> bool:
        """Whether the step is a channel, so that no distance between states ever grows."""
        return bool(self.part.qubits)

    @cached_property
    def wires(self) -> tuple[int, ...]:
        """The wires that carry memory."""
        return wires_of(self.part.bits) if self.is_quantum else ()

    @property
    def diameter(self) -> float:
        """A bound on the distance between two carried states."""
        return float(np.sqrt(2.0 ** (len(self.wires) + 1))) if self.is_quantum else 1.0

    def relative(self, reads: np.ndarray) -> np.ndarray:
        """The contribution of ``reads`` to the features, in units of their scales."""
        return reads @ self.weights.T / self.scales

    def affordable_steps(self, cycles: float, least: int, most: int) -> int:
        """The steps of one vector that take about ``cycles``."""
        cost = self.part.dynamics.steady.cost if self.is_quantum else 10
        return int(min(max(cycles / max(cost, 1), least), most))

    def linear_parts(self, inputs: np.ndarray) -> np.ndarray:
        """``M(u)``, the step without the identity, for each row of ``inputs``."""
        return self.part.matrices(inputs)[0][:, 1:, 1:]

    def product_states(self, bloch: np.ndarray) -> np.ndarray:
        """Carried vectors from each wire's I, Z, X and Y values, of shape ``(count, wires, 4)``."""
        bits = self.part.bits
        ordered = tuple(sorted(bits))
        values = np.ones((len(bloch), 1))
        for place, wire in enumerate(self.wires):
            letters = [0, 1] if 2 * wire in bits else [0]
            if 2 * wire + 1 in bits:
                letters += [letter + 2 for letter in letters]
            values = (bloch[:, place, letters, None] * values[:, None]).reshape(len(bloch), -1)
        return values if ordered == bits else PauliState(ordered, values).over(bits)

    def random_states(self, rng: np.random.Generator, count: int) -> np.ndarray:
        """Random pure product states, as carried vectors."""
        if not self.is_quantum:
            return np.column_stack([np.ones(count), rng.uniform(-1, 1, count)])
        bloch = rng.standard_normal((count, len(self.wires), 4))
        bloch /= np.sqrt(np.square(bloch[..., 1:]).sum(axis=2, keepdims=True))
        bloch[..., 0] = 1
        return self.product_states(bloch)

    def own_state(self, row: np.ndarray) -> np.ndarray:
        """The carried vector one step, with the input ``row``, after the initial state."""
        from ...engine.dynamics import prepare

        dynamics = self.part.dynamics
        initial = prepare(self.preparation, len(self.part.qubits), dynamics.needed)
        reads = np.empty((1, len(self.part.columns)))
        states = dynamics.start(initial, np.array([row]), np.array([[0, 1, 0]]), reads)
        return np.array(dynamics.steady.unload(states).values[0])

    def whole_states(self, vectors: np.ndarray, rows: np.ndarray) -> PauliState:
        """All qubits' state one step after each carried vector, which takes its own input row."""
        return self._step(self.part.dynamics.closing, PauliState(self.part.bits, vectors), rows)

    def whole_step(self, state: PauliState, rows: np.ndarray) -> PauliState:
        """One step of any states of all the qubits, each with its own input row."""
        return self._step(self.part.dynamics.between(state.bits), state, rows)

    def _step(self, kernel: Kernel, state: PauliState, rows: np.ndarray) -> PauliState:
        states, index = kernel.load(state, len(rows)), np.arange(len(rows))
        spans = np.stack([index, np.ones_like(index), index], axis=1)
        reads = np.empty((len(rows), len(self.part.columns)))
        kernel.run(states, np.array(rows, order="C"), spans, reads)
        return kernel.unload(states)

    def trace_norm(self, vector: np.ndarray) -> float:
        """The trace norm of the operator whose Pauli values are ``vector``."""
        values = PauliState(self.part.bits, vector[None]).over(pauli_bits(self.wires))[0]
        return float(np.abs(np.linalg.eigvalsh(from_pauli(values))).sum())


def components_of(reservoir: AnyReservoir) -> tuple[Component, ...]:
    """The independent systems of either kind of reservoir."""
    return split(as_linear_model(reservoir), _scales(reservoir))


def split(model: LinearModel, scales: np.ndarray) -> tuple[Component, ...]:
    """The parts of ``model``, whose features have the given ``scales``."""
    components = []
    for index, part in enumerate(model.parts):
        weights = model.weights[:, part.columns]
        features = np.flatnonzero(weights.any(axis=1))
        compiled = model.program.components[index] if part.qubits else None
        preparation, step = (compiled.preparation, compiled.step) if compiled else ((), ())
        components.append(
            Component(part, features, weights[features], scales[features], preparation, step)
        )
    return tuple(components)


def _scales(reservoir: AnyReservoir) -> np.ndarray:
    if not isinstance(reservoir, Reservoir):
        return np.ones(1)
    return np.array(
        [
            (sum(abs(weight) for weight, string in feature.terms if string) or 1.0)
            if isinstance(feature, Expectation)
            else 1.0
            for feature in specification_of(reservoir).features
        ]
    )

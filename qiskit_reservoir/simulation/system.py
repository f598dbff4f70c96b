"""A compiled reservoir with its initial state."""

from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Any, TypeVar

import numpy as np

from ..compiler.program import compile_program
from ..engine.dynamics import Dynamics, prepare
from ..engine.kernels.vector import VectorKernel
from ..engine.pauli import PauliState
from ..engine.planning.unravelling import keeps_pure
from ..engine.program import Collapse, Component, Operation
from ..engine.vectors import prefers_vectors, prepared_vectors
from ..reservoir import Specification
from .parts import Part, PauliPart, VectorPart
from .states import with_initial_state

_Value = TypeVar("_Value")
#: The components that run on state vectors: their qubits, and whether each shot has a state.
OnVectors = frozenset[tuple[tuple[int, ...], bool]]


class System:
    """A reservoir's Program, with components joined where the initial state correlates them.

    Args:
        specification: The reservoir.
        initial_state: As for `simulate`.
        long_run: Whether there are enough steps to repay work done once.
        on_vectors: Overrules the planner, to continue from states that have their forms already.
    """

    def __init__(
        self,
        specification: Specification,
        initial_state: Any = None,
        long_run: bool = True,
        on_vectors: OnVectors | None = None,
    ) -> None:
        self.specification, self._state = with_initial_state(specification, initial_state)
        groups = self._state.joined if self._state else ()
        self._joined = tuple(g for g in groups if g not in self.specification.components)
        self.program = compile_program(self.specification, self._joined)
        self._long_run, self._on_vectors = long_run, on_vectors

    def memoized(self, key: Hashable, build: Callable[[], _Value]) -> _Value:
        """What ``build`` returns, shared by all runs of this Program."""
        return self.specification.memoized((key, self._joined), build)

    def part(self, purpose: Hashable, index: int, operations: Sequence[Operation]) -> Part:
        """Component ``index`` running ``operations``, which ``purpose`` identifies."""
        component = self.program.components[index]
        width, collapses = len(component.qubits), sum(type(op) is Collapse for op in operations)
        if self._runs_on_vectors(purpose, component, operations, collapses > 0):
            build = partial(VectorKernel, operations, width, collapses > 0)
            kernel = self.memoized((purpose, index, "vectors"), build)
            return VectorPart(kernel, partial(self._initial_vectors, component))
        dynamics = self.memoized(
            (purpose, index, self._long_run), lambda: Dynamics(operations, width, self._long_run)
        )
        # Planning refuses a state that is too large, so it comes before any state is made.
        _ = dynamics.steady
        return PauliPart(dynamics, self.initial(index, dynamics.needed), collapses)

    def initial(self, index: int, bits: tuple[int, ...]) -> PauliState:
        """The initial state of a component, on those of ``bits`` that can be non-zero."""
        component = self.program.components[index]
        if self._state:
            return self._state.of(component, bits)

        def build() -> PauliState:
            return prepare(component.preparation, len(component.qubits), bits)

        # A large state is cheap to make again, next to running it, and costly to keep.
        return self.memoized(("initial", index, bits), build) if len(bits) <= 16 else build()

    def _runs_on_vectors(
        self, purpose: Hashable, component: Component, step: Sequence[Operation], by_shot: bool
    ) -> bool:
        if self._on_vectors is not None:
            return (component.qubits, by_shot) in self._on_vectors
        width = len(component.qubits)
        decide = partial(prefers_vectors, step, width, by_shot)
        if not self.memoized((purpose, component.qubits, "form"), decide):
            return False
        return by_shot or (
            self._state.is_pure(component)
            if self._state
            else keeps_pure(component.preparation, width)
        )

    def _initial_vectors(
        self, component: Component, count: int, generator: np.random.Generator
    ) -> np.ndarray:
        if self._state:
            return self._state.vectors(component, count, generator)
        return prepared_vectors(component.preparation, len(component.qubits), count, generator)

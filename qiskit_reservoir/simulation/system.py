"""A compiled reservoir with its initial state."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from ..compiler.program import compile_program
from ..engine.dynamics import Dynamics, prepare
from ..engine.pauli import PauliState
from ..engine.program import Operation
from ..reservoir import Specification
from .states import with_initial_state


class Part:
    """One component's dynamics, the state that it starts from, and its kernels' needs.

    Attributes:
        cost: Cycles for a step of one row of states.
    """

    def __init__(self, dynamics: Dynamics, initial: PauliState) -> None:
        self.dynamics, self.initial = dynamics, initial
        kernels = dynamics.opening(initial), dynamics.steady
        self.cost = dynamics.steady.cost
        self.bytes_per_step = max(kernel.bytes_per_step for kernel in kernels)
        self.bytes_per_state = 8 * sum(kernel.size for kernel in set(kernels))

    def advance(
        self,
        states: np.ndarray | None,
        inputs: np.ndarray,
        spans: np.ndarray,
        out: np.ndarray,
        stride: int = 1,
    ) -> np.ndarray:
        """Run ``spans`` from ``states``, in place, or from the initial state for ``None``."""
        if states is None:
            return self.dynamics.start(self.initial, inputs, spans, out, stride)
        self.dynamics.steady.run(states, inputs, spans, out, stride)
        return states

    def whole_state_after(
        self, states: np.ndarray | None, inputs: np.ndarray, width: int
    ) -> PauliState:
        """All of the state one step after ``states``; the step's reads fill ``width`` columns."""
        if states is None:
            before, kernel = self.initial, self.dynamics.between(self.initial.bits)
        else:
            before, kernel = self.dynamics.steady.unload(states), self.dynamics.closing
        after = kernel.load(before)
        kernel.run(after, inputs, np.array([[0, 1, 0]]), np.empty((1, width)))
        return kernel.unload(after)


class System:
    """A reservoir's Program, with components joined where the initial state correlates them.

    Args:
        specification: The reservoir.
        initial_state: As for `simulate`.
        long_run: Whether there are enough steps to repay work done once.
    """

    def __init__(
        self, specification: Specification, initial_state: Any = None, long_run: bool = True
    ) -> None:
        self.specification, self._state = with_initial_state(specification, initial_state)
        groups = self._state.joined if self._state else ()
        self._joined = tuple(g for g in groups if g not in self.specification.components)
        self.program = compile_program(self.specification, self._joined)
        self._long_run = long_run

    def memoized(self, key: Hashable, build: Any) -> Any:
        """What ``build`` returns, shared by all runs of this Program."""
        return self.specification.memoized((key, self._joined), build)

    def part(self, purpose: Hashable, index: int, operations: Sequence[Operation]) -> Part:
        """Component ``index`` running ``operations``, which ``purpose`` identifies."""
        width = len(self.program.components[index].qubits)
        dynamics = self.memoized(
            (purpose, index, self._long_run), lambda: Dynamics(operations, width, self._long_run)
        )
        # Planning refuses a state that is too large, so it comes before any state is made.
        _ = dynamics.steady
        return Part(dynamics, self.initial(index, dynamics.needed))

    def initial(self, index: int, bits: tuple[int, ...]) -> PauliState:
        """The initial state of a component, on those of ``bits`` that can be non-zero."""
        component = self.program.components[index]
        if self._state:
            return self._state.of(component, bits)

        def build() -> PauliState:
            return prepare(component.preparation, len(component.qubits), bits)

        # A large state is cheap to make again, next to running it, and costly to keep.
        return self.memoized(("initial", index, bits), build) if len(bits) <= 16 else build()

"""One component as it runs: on Pauli vectors, or on state vectors."""

from collections.abc import Callable

import numpy as np

from ..engine.dynamics import ONE_STEP, Dynamics
from ..engine.kernels.vector import VectorKernel
from ..engine.pauli import PauliState


class PauliPart:
    """One component's dynamics, the state that it starts from, and its kernels' needs.

    Attributes:
        kernel: What runs every step but perhaps the first.
        drops_bits: Whether it carries less than the whole state.
        num_draws: The random numbers that a shot needs in each step.
    """

    def __init__(self, dynamics: Dynamics, initial: PauliState, num_draws: int) -> None:
        self.dynamics, self.initial, self.num_draws = dynamics, initial, num_draws
        self.kernel, self.drops_bits = dynamics.steady, dynamics.drops_bits
        kernels = {dynamics.opening(initial), self.kernel}
        self.bytes_per_step = max(kernel.bytes_per_step for kernel in kernels)
        # Shots change their layout, through two more copies, on their way between two kernels.
        copies = 2 if len(kernels) > 1 and self.kernel.shot_bits else 1
        self.bytes_per_state = 8 * copies * sum(kernel.size for kernel in kernels)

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
        self.kernel.run(states, inputs, spans, out, stride)
        return states

    def whole_state_after(
        self, states: np.ndarray | None, inputs: np.ndarray, width: int
    ) -> PauliState:
        """All of the state one step after ``states``; the step's reads fill ``width`` columns."""
        if states is None:
            before, kernel = self.initial, self.dynamics.between(self.initial.bits)
        else:
            before, kernel = self.kernel.unload(states), self.dynamics.closing
        after = kernel.load(before)
        kernel.run(after, inputs, ONE_STEP, np.empty((1, width)))
        return kernel.unload(after)


class VectorPart:
    """The same for a component on state vectors.

    Args:
        kernel: Its step.
        draw_initial: Gives a number of shots their initial vectors, or one vector for all.
    """

    drops_bits = False

    def __init__(
        self, kernel: VectorKernel, draw_initial: Callable[[int, np.random.Generator], np.ndarray]
    ) -> None:
        self.kernel, self._draw_initial, self.num_draws = kernel, draw_initial, kernel.num_draws
        self.bytes_per_step, self.bytes_per_state = kernel.bytes_per_step, 8 * kernel.size
        self._pure: np.ndarray | None = None

    def begin(self, rows: int, generator: np.random.Generator) -> np.ndarray:
        """``rows`` of working states before the first step."""
        count = rows << self.kernel.shot_bits
        vectors = self._draw_initial(count, generator) if self._pure is None else self._pure
        self._pure = vectors if len(vectors) == 1 else None
        return self.kernel.load(vectors, count)

    def advance(
        self,
        states: np.ndarray | None,
        inputs: np.ndarray,
        spans: np.ndarray,
        out: np.ndarray,
        stride: int = 1,
    ) -> np.ndarray:
        """As `PauliPart.advance`; shots must come from `begin`."""
        if states is None:
            # The state is pure, so nothing depends on the draws.
            states = self.begin(len(spans), np.random.default_rng(0))
        self.kernel.run(states, inputs, spans, out, stride)
        return states


Part = PauliPart | VectorPart

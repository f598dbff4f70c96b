"""What every kernel offers."""

from abc import ABC, abstractmethod

import numpy as np

from ..memory import aligned_zeros
from ..pauli import Bits, PauliState


def shots_last(states: np.ndarray, rows: int, shots: int) -> np.ndarray:
    """A batch of states, repeated as needed, that broadcasts to ``(rows, size, shots)``."""
    if len(states) == 1:
        return states[:, :, None]
    return np.resize(states, (rows, shots, states.shape[1])).swapaxes(1, 2)


class Kernel(ABC):
    """Applies one component's step, in place, to a batch of states.

    A kernel is linear in the states unless it collapses them, and holds nothing that a run
    changes, so threads may share it.

    Attributes:
        layout: The bit at each address position on entry, or ``None`` for a spare position.
        final: The bits on exit; they take the lowest positions.
        shot_bits: The lowest positions, before those of ``layout``, that number the shots
            which one row of states holds.
        cost: Cycles per step, roughly.
        bytes_per_step: Working memory for each step of one call.
    """

    layout: tuple[int | None, ...]
    final: Bits
    shot_bits: int = 0
    cost: float
    bytes_per_step: int

    @property
    def size(self) -> int:
        """The doubles in one row of states."""
        return 1 << (len(self.layout) + self.shot_bits)

    def load(self, state: PauliState, copies: int = 1) -> np.ndarray:
        """New working states: ``copies`` of one state, or one of each in a batch.

        With shot bits, ``copies`` is rounded up to fill the last row.
        """
        shots = 1 << self.shot_bits
        rows = -(-max(copies, len(state.values)) // shots)
        states = aligned_zeros(rows, self.size)
        if shots == 1:
            state.copy_to(self.layout, states)
        else:
            by_shot = np.zeros((len(state.values), self.size // shots))
            state.copy_to(self.layout, by_shot)
            states.reshape(rows, -1, shots)[...] = shots_last(by_shot, rows, shots)
        return states

    def unload(self, states: np.ndarray) -> PauliState:
        """What the working states hold after a step; a view where possible."""
        size, shots = 1 << len(self.final), 1 << self.shot_bits
        by_shot = states[:, : size * shots].reshape(-1, size, shots).swapaxes(1, 2)
        return PauliState(self.final, by_shot.reshape(-1, size))

    @abstractmethod
    def run(
        self,
        states: np.ndarray,
        inputs: np.ndarray,
        spans: np.ndarray,
        out: np.ndarray,
        stride: int = 1,
    ) -> None:
        """Advance each row of ``states`` through its span of ``inputs``.

        A span may exceed one step only if the kernel ends on the bits that it starts with.

        Args:
            states: From `load`.
            inputs: Shape ``(rows, channels)``.
            spans: For each state, its first input row, its number of steps and its first row
                of ``out``.
            out: Contiguous; where reads go. A collapse finds a uniform random number there for
                each shot, and leaves the outcome as +1 or -1.
            stride: The rows of ``out`` from one step of a state to its next.
        """

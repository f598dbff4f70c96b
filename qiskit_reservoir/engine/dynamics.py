"""One component's step, repeated: which bits are carried, and the kernels that carry them."""

from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

from .blocks import MAX_LOCAL_WIRES
from .kernels.base import Kernel
from .memory import require_memory
from .pauli import Bits, PauliState, pauli_bits, x_bits, z_bits
from .planning.dense import Dense, Instruction
from .planning.fusion import schedule
from .planning.liveness import drop_unread, drop_zeros, live_bits, zero_fills
from .planning.lowering import lower
from .planning.planner import plan
from .polynomial import CONSTANT
from .program import Block, Channel, Collapse, Gate, Kraus, Operation, Read, Reset

#: The state of no wires.
NOTHING = PauliState((), np.ones((1, 1)))

NO_INPUT = np.zeros((1, 0))
ONE_STEP = np.array([[0, 1, 0]])


class Dynamics:
    """The kernels of one component's step.

    After any step the state has known structure: measured qubits are classical, and qubits that
    were reset last are known outright. `steady` relies on that; `opening` starts from any state.

    Args:
        operations: The step with its reads.
        num_qubits: The wires that outlive a step.
        long_run: Whether there are enough steps to repay work done once.

    Attributes:
        carried: The bits from which the next step's whole state follows.
        drops_bits: Whether those are less than the whole state.
    """

    def __init__(
        self, operations: Sequence[Operation], num_qubits: int, long_run: bool = True
    ) -> None:
        self._operations, self._long_run = operations, long_run
        self._wires = range(num_qubits)
        self._known = _final_preparations(operations, num_qubits)
        self._openings: dict[frozenset[int], Kernel] = {}
        self._repeated = lower([*self._known, *operations], num_qubits, long_run)
        coherent = set(x_bits(self._wires))
        cut, self._coherent = drop_zeros(self._repeated, coherent)
        if self._known:
            # The first step finds those qubits in any state, and may pass their coherence on.
            self._coherent |= drop_zeros(self._first, coherent)[1]
        if self._coherent != coherent or self._known:
            cut, later = drop_zeros(self._repeated, self._coherent)
            cut += zero_fills(self._coherent - later)
        self._cut = cut
        self._whole = (*z_bits(self._wires), *self._coherent)
        self._to_whole, needed = drop_unread(cut, self._whole)
        self.carried: Bits = tuple(sorted(needed))
        self.drops_bits = len(self.carried) < len(self._whole)

    @cached_property
    def steady(self) -> Kernel:
        """The step from the carried bits to the same."""
        if not self.drops_bits:
            return plan(self._to_whole, self.carried, self.carried)
        return _plan_cut(self._cut, self.carried, self.carried)

    @property
    def rough_cost(self) -> float:
        """Cycles for a steady step, without planning it."""
        instructions = schedule(drop_unread(self._cut, self.carried)[0])
        return sum(
            2.0 ** min(len(bits), 1000) * 4 ** min(len(op.wires) - 2, 1)
            for op, bits in zip(instructions, live_bits(instructions, self.carried), strict=False)
            if isinstance(op, Block | Dense | Collapse)
        )

    @cached_property
    def closing(self) -> Kernel:
        """The step from the carried bits to the whole state."""
        return _plan_cut(self._cut, self.carried, self._whole)

    @cached_property
    def needed(self) -> Bits:
        """The bits of an arbitrary state that the step depends on."""
        if not self._known and len(self._coherent) == len(self._wires):
            return self.carried
        cut, coherent = drop_zeros(self._first, x_bits(self._wires))
        return tuple(sorted(drop_unread(cut, (*z_bits(self._wires), *coherent))[1]))

    @cached_property
    def _first(self) -> list[Instruction]:
        if not self._known:
            return self._repeated
        return lower(self._operations, len(self._wires), long_run=False)

    def opening(self, state: PauliState) -> Kernel:
        """The kernel for the first step from ``state``; it ends on the carried bits."""
        coherent = frozenset(b for b in state.bits if b is not None and b & 1 and b in self.needed)
        if not self._known and coherent <= self._coherent:
            return self.steady
        if coherent not in self._openings:
            self._openings[coherent] = self.between(coherent, self.carried, self.steady.shot_bits)
        return self._openings[coherent]

    def between(
        self, initial: Iterable[int | None], final: Iterable[int] | None = None, shot_bits: int = 0
    ) -> Kernel:
        """One step from any state on the ``initial`` bits, to the whole state by default."""
        cut, coherent = drop_zeros(self._first, (bit for bit in initial if bit is not None))
        wanted = pauli_bits(self._wires) if final is None else final
        return _plan_cut(
            cut, None, [bit for bit in wanted if bit in coherent or not bit & 1], shot_bits
        )

    def start(
        self,
        state: PauliState,
        inputs: np.ndarray,
        spans: np.ndarray,
        out: np.ndarray,
        stride: int = 1,
    ) -> np.ndarray:
        """Run each non-empty span from ``state``, and return `steady`'s working states."""
        opening, steady = self.opening(state), self.steady
        states = opening.load(state, len(spans) << opening.shot_bits)
        if opening is not steady:
            first = spans.copy()
            first[:, 1] = 1
            opening.run(states, inputs, first, out, stride)
            states = steady.load(opening.unload(states))
            spans = spans + np.array([1, -1, stride])
        steady.run(states, inputs, spans, out, stride)
        return states


def from_zero(operations: Sequence[Operation], num_qubits: int, bits: Bits) -> Kernel:
    """A kernel that runs ``operations`` once on ``|0...0>``: from `NOTHING` to ``bits``."""
    resets = [Reset((wire,)) for wire in range(num_qubits)]
    cut, coherent = drop_zeros(lower([*resets, *operations], num_qubits, long_run=False), ())
    return _plan_cut(cut, (), [bit for bit in bits if bit in coherent or not bit & 1])


def from_populations(operations: Sequence[Operation], num_qubits: int, bits: Bits) -> Kernel | None:
    """A kernel from the qubits' z bits to the classical ``bits``, if no coherence affects those."""
    if any(len(op.wires) > MAX_LOCAL_WIRES for op in operations):
        return None
    cut, _ = drop_zeros(lower(operations, num_qubits, long_run=False), x_bits(range(num_qubits)))
    instructions, needed = drop_unread(cut, bits)
    return None if any(bit & 1 for bit in needed) else plan(instructions, needed, bits)


def prepare(preparation: Sequence[Channel], num_qubits: int, bits: Bits) -> PauliState:
    """The ``bits`` of the state that constant channels make from ``|0...0>``."""
    if not preparation:
        populations = tuple(bit for bit in bits if not bit & 1)
        require_memory(8 << len(populations), f"The state of {num_qubits} qubits")
        return PauliState(populations, np.ones((1, 1 << len(populations))))
    kernel = from_zero(preparation, num_qubits, bits)
    states = kernel.load(NOTHING)
    kernel.run(states, NO_INPUT, ONE_STEP, np.empty((1, 0)))
    return kernel.unload(states)


def _plan_cut(
    cut: Sequence[Instruction],
    initial: Bits | None,
    final: Sequence[int],
    shot_bits: int | None = None,
) -> Kernel:
    instructions, needed = drop_unread(cut, final)
    return plan(instructions, needed if initial is None else initial, final, shot_bits)


def _final_preparations(operations: Sequence[Operation], num_qubits: int) -> list[Operation]:
    """For each qubit that ends the step in a known state, the reset and channels that make it.

    Repeating these at the start of the next step changes nothing, and frees the qubit's bits.
    """
    known: dict[int, list[Operation]] = {}
    for op in operations:
        if isinstance(op, Read | Collapse):
            continue
        is_constant = isinstance(op, Gate | Kraus) or (
            isinstance(op, Block) and op.matrix.monomials == CONSTANT
        )
        if isinstance(op, Reset):
            known[op.wires[0]] = [op]
        elif is_constant and len(op.wires) == 1 and op.wires[0] in known:
            known[op.wires[0]].append(op)
        else:
            for wire in op.wires:
                known.pop(wire, None)
    return [op for wire, channels in known.items() if wire < num_qubits for op in channels]

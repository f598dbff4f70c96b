"""When a step runs on state vectors in place of Pauli vectors."""

from collections.abc import Sequence

import numpy as np

from .dynamics import NO_INPUT, ONE_STEP, Dynamics
from .kernels.vector import VectorKernel
from .planning.unravelling import MAX_NARROW_WIRES, is_unitary, keeps_pure
from .program import Channel, Collapse, Operation, Read

# On fewer qubits the Pauli vector is as quick, and its kernels need less setting up.
_MIN_QUBITS = 5
# Drawing an operator takes this many cycles for each shot, whatever the state's size.
_DRAW_CYCLES = 60


def prefers_vectors(operations: Sequence[Operation], num_qubits: int, shots: int | None) -> bool:
    """Whether state vectors can run the step, and are the quicker.

    Args:
        operations: One component's step.
        num_qubits: Its width.
        shots: How many trajectories stand for one Pauli vector, or ``None`` for one exact state.
    """
    if num_qubits < _MIN_QUBITS or (shots is None and not keeps_pure(operations, num_qubits)):
        return False
    channels = [op for op in operations if not isinstance(op, Read | Collapse)]
    jumps = sum(not is_unitary(op, num_qubits) for op in channels) if shots else 0
    passes = jumps + sum(4 ** (len(op.wires) - 2) for op in channels)
    cycles = (shots or 1) * (passes * 2.0 ** min(num_qubits + 1, 1000) + _DRAW_CYCLES * jumps)
    if any(len(op.wires) > MAX_NARROW_WIRES for op in channels):
        return cycles < 4.0 ** min(num_qubits, 500) * sum(2 ** len(op.wires) for op in channels)
    # Resets and shallow gates can leave the Pauli vector far smaller than its 4**n entries.
    return cycles < Dynamics(operations, num_qubits, long_run=False).rough_cost


def prepared_vectors(
    preparation: Sequence[Channel], num_qubits: int, count: int, generator: np.random.Generator
) -> np.ndarray:
    """What constant channels make from ``|0...0>``: one pure state, or ``count`` trajectories."""
    ground = np.eye(1, 1 << num_qubits)
    if not preparation:
        return ground
    by_shot = not keeps_pure(preparation, num_qubits)
    kernel = VectorKernel(preparation, num_qubits, by_shot)
    states = kernel.load(ground, count if by_shot else 1)
    draws = generator.random((len(states), kernel.num_draws << kernel.shot_bits))
    kernel.run(states, NO_INPUT, ONE_STEP + np.outer(np.arange(len(states)), [0, 0, 1]), draws)
    return kernel.unload(states)[:count]

"""When a step runs on state vectors in place of Pauli vectors."""

import math
from collections.abc import Sequence

import numpy as np

from .dynamics import NO_INPUT, ONE_STEP, Dynamics
from .kernels.vector import VectorKernel
from .planning.unravelling import MAX_NARROW_WIRES, is_unitary, keeps_pure
from .program import Channel, Collapse, Operation, Read, Reset

# On fewer qubits the Pauli vector is as quick, and its kernels need less setting up.
_MIN_QUBITS = 5
_MAX_DENSE_QUBITS = 14
# Drawing an operator takes this many cycles for each shot, whatever the state's size.
_DRAW_CYCLES = 60


def prefers_vectors(operations: Sequence[Operation], num_qubits: int, by_shot: bool) -> bool:
    """Whether state vectors can run one component's step, exactly or by shot, and are quicker."""
    if num_qubits < _MIN_QUBITS or not (by_shot or keeps_pure(operations, num_qubits)):
        return False
    if not by_shot and not any(isinstance(op, Reset) for op in operations):
        return True
    return vector_cycles(operations, num_qubits) < pauli_cycles(operations, num_qubits)


def vector_cycles(operations: Sequence[Operation], num_qubits: int) -> float:
    """Roughly, a step of one state vector; infinite for a component that is too narrow."""
    if num_qubits < _MIN_QUBITS:
        return math.inf
    channels = [op for op in operations if not isinstance(op, Read | Collapse)]
    jumps = 0
    if not keeps_pure(operations, num_qubits):
        jumps = sum(not is_unitary(op, num_qubits) for op in channels)
    passes = jumps + sum(4.0 ** (len(op.wires) - 2) for op in channels)
    return passes * 2.0 ** min(num_qubits + 1, 900) + _DRAW_CYCLES * jumps


def pauli_cycles(operations: Sequence[Operation], num_qubits: int) -> float:
    """The same for a Pauli vector, which resets and shallow gates can keep far below ``4**n``."""
    widths = [len(op.wires) for op in operations if not isinstance(op, Read)]
    if max(widths, default=0) > MAX_NARROW_WIRES and num_qubits <= _MAX_DENSE_QUBITS:
        # Lowering a wide gate only to count its cost would take longer than the run.
        return 4.0**num_qubits * sum(2**width for width in widths)
    return Dynamics(operations, num_qubits, long_run=False).rough_cost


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

"""When a step runs on state vectors in place of Pauli vectors."""

import math
from collections.abc import Sequence

import numpy as np

from .dynamics import NO_INPUT, ONE_STEP, Dynamics
from .kernels.vector import VectorKernel
from .planning.lowering import MAX_OPTIONAL_DENSE_WIRES
from .planning.unravelling import MAX_NARROW_WIRES, is_unitary, keeps_pure
from .program import Block, Channel, Collapse, Gate, Kraus, Operation, Read, Reset, Rotation

# On fewer qubits the Pauli vector is as quick, and its kernels need less setting up.
_MIN_QUBITS = 5
# Drawing an operator takes this many cycles for each shot, whatever the state's size.
_DRAW_CYCLES = 60
# About this many arrays add up to a wide operator that depends on the input.
_TERMS = 32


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
    widths = (sum(wire < num_qubits for wire in op.wires) for op in channels)
    passes = jumps + sum(2.0 ** (width - 2) if width > 1 else 0.25 for width in widths)
    return passes * 2.0 ** min(num_qubits + 1, 900) + _DRAW_CYCLES * jumps


def pauli_cycles(operations: Sequence[Operation], num_qubits: int) -> float:
    """The same for a Pauli vector, which resets and shallow gates can keep far below ``4**n``."""
    widths = [len(op.wires) for op in operations if isinstance(op, Gate | Rotation | Kraus)]
    wide = [width for width in widths if width > MAX_NARROW_WIRES]
    if not wide or max(wide) <= MAX_OPTIONAL_DENSE_WIRES < num_qubits:
        return Dynamics(operations, num_qubits, long_run=False).rough_cost
    # Multiplying out wide gates only to count their cost would take longer than the run.
    carried = num_qubits - len({op.wires for op in operations if isinstance(op, Reset)})
    on_qubits = (op for op in operations if max(op.wires, default=0) < num_qubits)
    noises = sum(isinstance(op, Block | Kraus) for op in on_qubits)
    size = 2.0 ** min(num_qubits, 300)
    return len(wide) * size * (4.0 ** min(carried, 300) + _TERMS) + noises * size**2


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

"""Prove forgetting, however slow, from the noise on each qubit.

A channel with Kraus operators ``K`` keeps two states perfectly distinguishable only if all products
``K[i].H @ K[j]`` vanish between them. So if those products span every operator, every trace
distance shrinks. Amplitude damping, depolarising noise and resets have that property on their own
qubits. Tensor products keep it, and so does any earlier channel within those qubits.
"""

from dataclasses import replace

import numpy as np
from qiskit.quantum_info import PTM, Choi

from ...engine.blocks import as_block
from ...engine.pauli import pauli_bits, qiskit_order
from ...engine.program import Block, Channel, Gate, Kraus, Probe, Reset, Rotation
from .components import Component
from .finding import FEATURE_UNKNOWN, Finding, unmoved_state
from .probing import examine_by_probing, probing_steps
from .source import Source

_ROUND_OFF = 1e-13
_MOST_WIRES = 2
_RESTART = 30


def examine_by_local_noise(component: Component, source: Source) -> Finding | None:
    """The finding for a large component, or ``None`` unless its noise proves that it forgets."""
    strength = _weakest_noise(component)
    if strength is None:
        return None
    count = len(component.features)
    state, error = unmoved_state(component, source), 0.0
    if state is None:
        state, residual = _mean_state(component, source)
        # The mean can show that a feature responds, but hides too much to show that it does not.
        error = max(FEATURE_UNKNOWN, component.diameter * residual / strength)
        reads = component.part.run(state[None], source.explore(np.random.default_rng(1), 12))[1]
        if count and np.ptp(component.relative(reads[0]), axis=0).max() < 12 * error:
            probed = examine_by_probing(component, source)
            return replace(probed, state_forgets=True, forgets=(True,) * count)
    return Finding(True, (True,) * count, state, np.full(count, error))


def _weakest_noise(component: Component) -> float | None:
    """Go back through two steps, keeping the wires on which the products span every operator."""
    qubits = set(range(len(component.part.qubits)))
    spanned: dict[int, float] = {}
    for _ in range(2):
        for item in reversed(component.step):
            if isinstance(item, Probe):
                continue
            matrix = _local_matrix(item)
            is_plain = matrix is not None or isinstance(item, Gate | Rotation | Kraus)
            if is_plain and spanned.keys() >= set(item.wires):
                continue
            if strength := float(isinstance(item, Reset)) if matrix is None else _strength(matrix):
                spanned |= dict.fromkeys(item.wires, strength)
            else:
                spanned = {wire: s for wire, s in spanned.items() if wire not in item.wires}
        spanned = {wire: s for wire, s in spanned.items() if wire in qubits}
        if len(spanned) == len(qubits):
            return min(spanned.values())
    return None


def _local_matrix(channel: Channel) -> np.ndarray | None:
    """The transfer matrix, in Qiskit's order, of a constant channel on one or two whole qubits."""
    if not isinstance(channel, Kraus | Block) or len(channel.wires) > _MOST_WIRES:
        return None
    block = as_block(channel)
    whole = pauli_bits(tuple(bit >> 1 for bit in block.inputs[::2]))
    if len(block.matrix.terms) > 1 or not block.inputs == block.outputs == whole:
        return None
    order = qiskit_order(len(block.wires))
    return np.asarray(block.matrix.terms[0][order[:, None], order])


def _strength(matrix: np.ndarray) -> float:
    """Roughly a channel's least loss of distance, if its products span every operator; else 0."""
    # The products are the Kraus operators of the channel followed by its adjoint.
    least = float(np.linalg.eigvalsh(Choi(PTM(matrix.T @ matrix)).data)[0])
    return max(least, 1 - float(np.linalg.norm(matrix[1:, 1:], 2))) if least > _ROUND_OFF else 0.0


def _mean_state(component: Component, source: Source) -> tuple[np.ndarray, float]:
    """The stationary mean under a few possible inputs, and the length of its residual.

    Features that are constant in the stationary state are also constant from this mean. Averaging
    over inputs damps most modes, so it is found long before any one trajectory settles.
    """
    from scipy.sparse.linalg import LinearOperator, gmres

    size, rows = component.size, source.explore(np.random.default_rng(0), 4, 1)

    def decay(x: np.ndarray, identity: float = 0.0) -> np.ndarray:
        vectors = np.tile(np.append(identity, x), (len(rows), 1))
        return x - component.part.run(vectors, rows)[0].mean(axis=0)[1:]

    cycles = min(max(probing_steps(component) // (2 * len(rows) * _RESTART), 2), 40)
    operator = LinearOperator((size - 1, size - 1), decay, dtype=float)
    influx = -decay(np.zeros(size - 1), 1.0)
    mean = gmres(operator, influx, rtol=0, atol=1e-15, restart=_RESTART, maxiter=cycles)[0]
    return np.append(1.0, mean), float(np.linalg.norm(decay(mean, 1.0)))

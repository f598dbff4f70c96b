"""The default reservoir: short chains that pass the input along by partial swaps."""

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterExpression

from qiskit_reservoir.library.encoding import input_channels
from qiskit_reservoir.reservoir import Reservoir
from qiskit_reservoir.scalars import as_count

_CHAIN_LENGTH = 3
_DEFAULT_SEED = 52  # the best of the first 64 on the same validation data as the ranges

# Ranges in radians, chosen on validation data of the NARMA and Santa Fe laser tasks. No hop is near
# 0, so every chain forgets. The tilts break the hops' conservation of Z, so that Z strings also
# read the coherences, which hold the longer memory.
_RANGES = {
    "gain": (0.4, 0.9),
    "offset": (1.0, 1.8),
    "head_hop": (1.0, 1.6),
    "tail_hop": (0.7, 1.1),
    "head_tilt": (0.3, 1.2),
    "neck_tilt": (0.35, 0.65),
    "tail_tilt": (-0.4, 0.4),
    "neck_phase": (-1.75, -0.65),
}


def chain_reservoir(
    num_qubits: int = 12, *, channels: int = 1, seed: int | np.random.Generator | None = None
) -> Reservoir:
    """Return a general-purpose reservoir that is shallow enough for a device.

    The qubits form independent chains of three along a line; the last chain has two or four if the
    number does not divide. In each step a chain's first qubit is reset and turned by an angle
    linear in the input, neighbours are partly swapped (two CX gates each), and every qubit is
    tilted by a fixed angle. The chains differ in these angles, and so in memory and nonlinearity.

    With several channels, each chain takes its own mixture of them. With more channels than
    chains, further mixtures tilt the chains' other qubits. A step takes in at most one mixture per
    qubit, so use at least as many qubits as channels; three times as many is better.

    Args:
        num_qubits: The number of qubits, at least 2.
        channels: The number of input channels. Each is meant to lie in [-1, 1], but may be any
            real number.
        seed: Draws the angles. Without one, every call returns the same reservoir.

    Returns:
        A reservoir that reads every Z string within each chain, all in one measurement basis: 7
        features for each chain of three, so 28 by default.
    """
    num_qubits = as_count(num_qubits, "num_qubits", minimum=2)
    channels = as_count(channels, "channels")
    rng = np.random.default_rng(_DEFAULT_SEED if seed is None else seed)
    chains = _chains(num_qubits)
    angles = _spread_angles(rng, len(chains))
    # Heads come first, so the other qubits are driven only when the channels outnumber the chains.
    by_depth = [chain[depth] for depth in range(4) for chain in chains if depth < len(chain)]
    driven = by_depth[: max(len(chains), channels)]
    drives = dict(zip(driven, _mixtures(rng, len(driven), channels), strict=True))

    step = QuantumCircuit(num_qubits)
    for chain, chain_angles in zip(chains, angles, strict=True):
        _append_chain(step, chain, drives, chain_angles)
    labels = [label for chain in chains for label in _z_strings(chain, num_qubits)]
    return Reservoir(step, labels, channels=input_channels(channels))


def _chains(num_qubits: int) -> list[range]:
    starts = range(0, num_qubits - 1, _CHAIN_LENGTH)
    return [range(*ends) for ends in zip(starts, [*starts[1:], num_qubits], strict=True)]


def _spread_angles(rng: np.random.Generator, count: int) -> list[dict[str, float]]:
    """Draw a Latin hypercube, so that no seed gives chains that are all alike."""
    columns = {
        name: low + (high - low) * (rng.permutation(count) + rng.random(count)) / count
        for name, (low, high) in _RANGES.items()
    }
    return [{name: float(column[row]) for name, column in columns.items()} for row in range(count)]


def _mixtures(rng: np.random.Generator, count: int, channels: int) -> list[ParameterExpression]:
    """Draw unit-norm mixtures in orthogonal sets, which lose as little of the input as possible."""
    parameters = input_channels(channels)
    if channels == 1:
        return list(parameters) * count
    weights: list[list[float]] = []
    while missing := count - len(weights):
        weights += np.linalg.qr(rng.normal(size=(channels, min(missing, channels))))[0].T.tolist()
    return [sum(w * u for w, u in zip(row, parameters, strict=True)) for row in weights]


def _append_chain(
    step: QuantumCircuit,
    chain: range,
    drives: dict[int, ParameterExpression],
    angles: dict[str, float],
) -> None:
    head, neck, *tail = chain
    step.reset(head)
    step.ry(angles["offset"] + angles["gain"] * drives[head], head)

    # Between sx and sxdg each link is exp(-i hop (XX + YY) / 2). The far link goes first, so on a
    # device it runs while the head is being reset.
    step.sx(chain)
    for qubit in reversed(chain[:-1]):
        hop = angles["head_hop" if qubit == head else "tail_hop"]
        step.cx(qubit, qubit + 1)
        step.rx(hop, qubit)
        step.rz(hop, qubit + 1)
        step.cx(qubit, qubit + 1)
    step.sxdg(chain)

    step.rz(angles["neck_phase"], neck)
    step.ry(angles["head_tilt"], head)
    step.ry(angles["neck_tilt"], neck)
    for qubit in tail:
        step.ry(angles["tail_tilt"], qubit)
    for qubit in chain[1:]:
        if qubit in drives:
            step.ry(angles["gain"] * drives[qubit], qubit)


def _z_strings(chain: range, num_qubits: int) -> list[str]:
    masks = (mask << chain.start for mask in range(1, 2 ** len(chain)))
    return [f"{mask:0{num_qubits}b}".replace("0", "I").replace("1", "Z") for mask in masks]

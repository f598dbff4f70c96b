"""Memory qubits that are never measured, beside readout qubits that always are."""

from itertools import combinations, pairwise

import numpy as np
from qiskit import QuantumCircuit

from qiskit_reservoir.library.encoding import input_channels
from qiskit_reservoir.reservoir import Reservoir
from qiskit_reservoir.scalars import as_count, as_real

_MOST_READOUT_QUBITS = 10


def memory_readout_reservoir(
    num_memory: int = 2,
    num_readout: int = 2,
    *,
    channels: int = 1,
    layers: int = 3,
    gain: float = 0.3,
    coupling: float = 1.0,
    seed: int | np.random.Generator | None = None,
) -> Reservoir:
    """Return a reservoir in the NISQRC scheme of Hu et al. (2024), which runs without restarts.

    The qubits lie on a line, with the readout qubits spread evenly along it. Each layer turns
    every qubit about X by an angle linear in the input and about Z by a fixed one, and then joins
    neighbours by RZZ. A last turn about X follows, and the readout qubits are measured and reset.
    The reset keeps the memory qubits from becoming maximally mixed, so one circuit can process a
    series that lasts longer than their coherence.

    Args:
        num_memory: The qubits that carry the state from step to step.
        num_readout: The qubits that are measured and reset, at most 10.
        channels: The number of input channels; each turn takes its own mixture of them.
        layers: The number of layers in a step, at least 2. One would only dephase the memory.
        gain: The typical angle, in radians, by which an input of 1 turns a qubit in one layer.
        coupling: The typical RZZ angle. A weaker coupling gives a longer, fainter memory.
        seed: Draws the angles. Without one, every call returns the same reservoir.

    Returns:
        A reservoir whose features are the ``2**num_readout - 1`` parities of the outcomes, single
        bits first. They hold the same information as the outcomes' probabilities.
    """
    width = as_count(num_memory, "num_memory") + as_count(num_readout, "num_readout")
    if num_readout > _MOST_READOUT_QUBITS:
        raise ValueError(
            f"num_readout must be at most {_MOST_READOUT_QUBITS}, got {num_readout}. For more "
            "features, multiplex several reservoirs."
        )
    inputs = input_channels(as_count(channels, "channels"))
    gain, coupling = as_real(gain, "gain"), as_real(coupling, "coupling")
    rng = np.random.default_rng(0 if seed is None else seed)

    step = QuantumCircuit(width, num_readout)
    for _ in range(as_count(layers, "layers", minimum=2)):
        for qubit in range(width):
            mixture = rng.normal(size=channels)
            mixture *= gain * rng.uniform(0.5, 1.5) / np.linalg.norm(mixture)
            drive = sum(w * u for w, u in zip(mixture.tolist(), inputs, strict=True))
            step.rx(rng.uniform(0.6, 1.4) + drive, qubit)
            step.rz(rng.uniform(-1, 1), qubit)
        # Even links first, then odd ones, so that a device runs them in two rounds.
        for link in sorted(pairwise(range(width)), key=lambda link: link[0] % 2):
            step.rzz(coupling * rng.uniform(0.7, 1.3), *link)
    readout = [(2 * k + 1) * width // (2 * num_readout) for k in range(num_readout)]
    for qubit in readout:
        step.rx(rng.uniform(0.6, 1.4), qubit)
    step.measure(readout, range(num_readout))
    step.reset(readout)
    bits = range(num_readout)
    parities = [subset for size in bits for subset in combinations(bits, size + 1)]
    return Reservoir(step, parities=parities, channels=inputs)

"""The default reservoir: short chains that pass the input along by partial swaps."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter, ParameterExpression

from qiskit_reservoir.library.encoding import input_channels
from qiskit_reservoir.reservoir import Reservoir
from qiskit_reservoir.scalars import as_count

_CHAIN_LENGTH = 3

# Each angle's range for tuning, in radians. A chain with a hop of 0 or π would not forget. The
# tilts break the hops' conservation of Z, so that Z strings also read the coherences, which hold
# the longer memory.
_BOUNDS = {
    "gain": (0.1, 3.1),
    "offset": (-0.5, 3.5),
    "head_hop": (0.4, 2.7),
    "tail_hop": (0.3, 2.8),
    "head_tilt": (-1.6, 2.4),
    "neck_tilt": (-1.6, 2.0),
    "tail_tilt": (-1.6, 1.6),
    "neck_phase": (-3.1, 1.0),
}
# Four chains that complement each other, with the angles in the order above. docs/tuning.rst says
# how they were chosen.
_DESIGNS = np.array(
    [
        [0.63, 0.97, 0.99, 0.94, 1.79, 0.55, -0.05, -0.94],
        [0.59, 1.51, 1.46, 0.8, -0.24, 0.87, 0.06, -1.34],
        [0.77, 1.38, 1.02, 0.74, 0.25, 0.01, -0.05, -0.03],
        [1.17, 0.48, 1.39, 1.71, -0.1, -0.67, -0.09, 0.27],
    ]
)
# With several channels a chain is alone in reading its mixture, so it cannot be a specialist.
_GENERALIST = np.array([[0.65, 1.4, 1.3, 0.9, 0.75, 0.5, 0.0, -1.2]])
# How far a seed moves each angle. A design that is used again moves further, so as not to repeat.
_SPREAD, _LATER_SPREAD = 0.06, 0.25


@dataclass(frozen=True)
class ChainTemplate:
    """The default reservoir with its angles left free.

    Attributes:
        reservoir: Its parameters are the input channels and, for each chain ``k``, ``gain_k``,
            ``offset_k``, ``head_hop_k``, ``tail_hop_k``, ``head_tilt_k``, ``neck_tilt_k``,
            ``tail_tilt_k`` and ``neck_phase_k``. A chain of two has no tail.
        start: The angles, by name, that make it :func:`chain_reservoir`.
        bounds: A ``(low, high)`` range for each angle.
    """

    reservoir: Reservoir
    start: dict[str, float]
    bounds: dict[str, tuple[float, float]]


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
        seed: Shuffles the chains and varies their angles. Without one, every call returns the
            same reservoir.

    Returns:
        A reservoir that reads every Z string within each chain, all in one measurement basis: 7
        features for each chain of three, so 28 by default.
    """
    return _build(num_qubits, channels, seed, lambda _name, _chain, angle: angle)


def chain_template(
    num_qubits: int = 12, *, channels: int = 1, seed: int | np.random.Generator | None = None
) -> ChainTemplate:
    """Return :func:`chain_reservoir`, for the same arguments, with its angles as parameters.

    Place its reservoir on a backend once; ``assign_parameters`` then keeps the placement.
    """
    start, bounds = {}, {}

    def free(name: str, chain: int, angle: float) -> Parameter:
        key = f"{name}_{chain}"
        start[key], bounds[key] = angle, _BOUNDS[name]
        return Parameter(key)

    return ChainTemplate(_build(num_qubits, channels, seed, free), start, bounds)


def _build(
    num_qubits: int,
    channels: int,
    seed: int | np.random.Generator | None,
    stand_in: Callable[[str, int, float], float | Parameter],
) -> Reservoir:
    """``stand_in`` turns an angle's name, chain and value into what the circuit holds."""
    num_qubits = as_count(num_qubits, "num_qubits", minimum=2)
    channels = as_count(channels, "channels")
    rng = np.random.default_rng(0 if seed is None else seed)
    chains = _chains(num_qubits)
    angles = _draw_angles(rng, len(chains), channels, vary=seed is not None)
    # Heads come first, so the other qubits are driven only when the channels outnumber the chains.
    by_depth = [chain[depth] for depth in range(4) for chain in chains if depth < len(chain)]
    driven = by_depth[: max(len(chains), channels)]
    drives = dict(zip(driven, _mixtures(rng, len(driven), channels), strict=True))

    step = QuantumCircuit(num_qubits)
    for index, (chain, row) in enumerate(zip(chains, angles.tolist(), strict=True)):
        named = {
            name: stand_in(name, index, angle)
            for name, angle in zip(_BOUNDS, row, strict=True)
            if len(chain) > 2 or not name.startswith("tail")
        }
        _append_chain(step, chain, drives, named)
    labels = [label for chain in chains for label in _z_strings(chain, num_qubits)]
    return Reservoir(step, labels, channels=input_channels(channels))


def _chains(num_qubits: int) -> list[range]:
    starts = range(0, num_qubits - 1, _CHAIN_LENGTH)
    return [range(*ends) for ends in zip(starts, [*starts[1:], num_qubits], strict=True)]


def _draw_angles(rng: np.random.Generator, count: int, channels: int, *, vary: bool) -> np.ndarray:
    """Take the designs in turn, so that no seed gives chains that are all alike."""
    designs = _DESIGNS if channels == 1 else _GENERALIST
    if vary:
        designs = rng.permutation(designs)
    spread = np.where(np.arange(count) < len(designs), _SPREAD * vary, _LATER_SPREAD)
    shifts = spread[:, None] * rng.uniform(-1, 1, (count, len(_BOUNDS)))
    low, high = np.transpose(list(_BOUNDS.values()))
    return np.asarray(np.clip(np.resize(designs, shifts.shape) + shifts, low, high))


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
    angles: dict[str, float | Parameter],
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

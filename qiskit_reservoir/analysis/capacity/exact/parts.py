"""Each part of a reservoir as deviations from its stationary mean."""

from dataclasses import dataclass

import numpy as np

from ....simulation.linear import LinearPart
from ...distributions import InputDistribution
from ...moments import Expansion, second_moment
from .solver import DIRECT_UNKNOWNS, eliminate, stationary_mean

# A memory this long cannot be told from an endless one in double precision.
_LONGEST_MEMORY = 1e10
_PROBE_CYCLES = 3e9
_PROBE_STEPS = 2**22
_ADVICE = "echo_state says more."


class NoStationaryStateError(ValueError):
    """The features have no stationary distribution that is the same for every initial state."""


@dataclass(frozen=True)
class CentredPart:
    """A part with ``x' = M x + g`` and ``features = means + R x + h``, where ``E[x] = 0``.

    Each array is a stack of the expansion's terms.

    Attributes:
        expansion: The part, and the functions that the terms go with.
        rows: The features that the part adds to.
        means: What it adds to their means.
        steps: ``M``, with shape ``(terms, size, size)``.
        drives: ``g``, with shape ``(terms, size)``.
        readers: ``R``, with shape ``(terms, rows, size)``.
        direct: ``h``, with shape ``(terms, rows)``.
    """

    expansion: Expansion
    rows: np.ndarray
    means: np.ndarray
    steps: np.ndarray
    drives: np.ndarray
    readers: np.ndarray
    direct: np.ndarray


def centre(
    expansion: Expansion, weights: np.ndarray, distribution: InputDistribution
) -> CentredPart:
    """Centre a part whose reads enter the features with ``weights``.

    Raises:
        NoStationaryStateError: Unless all that the features see of the part is forgotten.
    """
    part = expansion.part
    rows = np.flatnonzero(weights.any(axis=1))
    weights = weights[rows]
    reads = weights @ expansion.reads
    steps, influx = expansion.steps[:, 1:, 1:], expansion.steps[:, 1:, 0]
    readers = reads[:, :, 1:]
    if (part.size - 1) ** 2 > DIRECT_UNKNOWNS:
        _require_fading_reads(part, weights, distribution)
        mean = stationary_mean(steps[0], influx[0])
    else:
        if not _contracts(steps):
            seen = _visible_subspace(steps, readers)
            steps, influx, readers = seen @ steps @ seen.T, influx @ seen.T, readers @ seen.T
            if not _contracts(steps):
                cause = (
                    f"features on qubits {list(part.qubits)} do not forget the initial state, "
                    f"or take over {_LONGEST_MEMORY:.0e} steps, which round-off hides"
                    if part.qubits
                    else "the variance of its state grows without end"
                )
                raise NoStationaryStateError(
                    f"reservoir has no stationary state, and so no capacity: {cause}. {_ADVICE}"
                )
        mean = eliminate(steps[0], influx[0])
    drives, direct = influx + steps @ mean, reads[:, :, 0] + readers @ mean
    means = direct[0].copy()
    drives[0] = direct[0] = 0
    return CentredPart(expansion, rows, means, steps, drives, readers, direct)


def _contracts(steps: np.ndarray) -> bool:
    """Whether the mean square decays: only then is its sum over all time positive definite."""
    try:
        sizes = np.linalg.eigvalsh(eliminate(second_moment(steps, steps), np.eye(steps.shape[1])))
    except np.linalg.LinAlgError:
        return False
    return not len(sizes) or bool(sizes[0] > 0.5 and sizes[-1] < _LONGEST_MEMORY)


def _visible_subspace(steps: np.ndarray, readers: np.ndarray) -> np.ndarray:
    """Orthonormal rows that span what the features see, at once or any number of steps later."""
    size = steps.shape[1]
    # The rows keep their lengths on the way, since normalising would blow up round-off.
    first = factor = np.linalg.qr(readers.reshape(-1, size), mode="r")
    for _ in range(4 * size):
        factor = np.linalg.qr(np.vstack([first, *(factor @ steps)]), mode="r")
    _, lengths, directions = np.linalg.svd(factor, full_matrices=False)
    return directions[lengths > 1e-11]


def _require_fading_reads(
    part: LinearPart, weights: np.ndarray, distribution: InputDistribution
) -> None:
    """Follow a random difference of two states until the features no longer show it.

    A channel never increases the trace distance, so this implies decay in mean square. The run
    goes past its budget only while the difference keeps halving.
    """
    rng = np.random.default_rng(0)
    difference = rng.standard_normal((1, part.size))
    difference[0, 0] = 0
    cycles = part.dynamics.steady.cost + weights.size / 4
    limit = min(max(_PROBE_CYCLES / cycles, 8192), _PROBE_STEPS)
    done, earlier = 0, np.inf
    while done < limit:
        count = min(max(done, 128), 4096)
        difference, reads = part.run(difference, distribution.sample(rng, count))
        done += count
        length = float(np.linalg.norm(difference))
        if length < 1e-6 or (count == 4096 and np.abs(reads[0] @ weights.T).max() < 1e-9):
            return
        if done <= limit / 2:
            earlier = length
        elif done >= limit and length < earlier / 2:
            limit, earlier = 2 * done, length
    raise NoStationaryStateError(
        f"reservoir has no stationary state, or forgets too slowly to tell: features on qubits "
        f"{list(part.qubits)} still show the initial state after {done:,} steps. {_ADVICE}"
    )

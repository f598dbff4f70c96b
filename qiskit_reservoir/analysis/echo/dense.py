"""Decide forgetting from the matrix of one long, random series of inputs.

Channels never increase the trace distance. So if the product of the steps along one series has a
spectral radius below 1, similar series, which i.i.d. inputs keep producing, shrink every difference
for good. Conversely, a generic series forgets as much as any can, and its eigenvectors on the unit
circle are differences that last.
"""

import math

import numpy as np
import scipy.linalg

from .components import Component
from .finding import Finding, decide, unmoved_state
from .source import Source

#: The longest carried vector for which whole matrices are multiplied.
DENSE_SIZE = 1024
#: A loss per step below the first is round-off, and above the second is real.
NO_LOSS, SURE_LOSS = 1e-13, 1e-11
_EPSILON = float(np.finfo(float).eps)


def examine_densely(component: Component, source: Source) -> Finding:
    """The finding for a quantum component of at most `DENSE_SIZE`."""
    size, rng = component.size, np.random.default_rng(0)
    length = 1024 if size <= 16 else 256 if size <= 64 else 96 if size <= 256 else 32
    product = component.part.run(np.eye(size), source.explore(rng, length))[0].T
    product[0] = np.eye(1, size)
    with np.errstate(divide="ignore"):
        losses = -np.log(np.abs(np.linalg.eigvals(product[1:, 1:]))) / length
    lasting = losses < SURE_LOSS
    # Round-off builds up for as many steps as the slowest decay takes.
    memory = max(1.0, 1 / losses[~lasting].min(initial=np.inf))
    count = len(component.features)
    if not lasting.any():
        settled, error = unmoved_state(component, source), 0.0
        if settled is None:
            fixed = np.linalg.solve(np.eye(size - 1) - product[1:, 1:], product[1:, 0])
            settled, error = np.append(1.0, fixed), 10 * _EPSILON * memory
        return Finding(True, (True,) * count, settled, np.full(count, error), np.zeros((size, 0)))

    basis = _lasting_basis(product[1:, 1:], losses, lasting, length)
    mixtures = rng.standard_normal((4, basis.shape[1])) @ basis.T
    reads = component.part.run(mixtures, source.explore(rng, 4, 2 * length))[1]
    overlap = np.abs(component.relative(reads)).max(axis=(0, 1))
    noise = max(1e-12, 100 * _EPSILON * memory)
    certain = bool((np.abs(losses[lasting]) < NO_LOSS).all())
    forgets = decide((overlap < noise) & (overlap < 1e-8), (overlap > 100 * noise) & certain)

    doublings = max(0, math.ceil(math.log2(40 * memory / length)))
    start = component.own_state(source.explore(rng, 1)[0])
    settled = np.linalg.matrix_power(product, 2**doublings) @ start
    error = _EPSILON * length * 2**doublings
    uncertainty = np.array([error if certain or answer else np.inf for answer in forgets])
    state_forgets = False if (np.abs(losses) < NO_LOSS).any() else None
    return Finding(state_forgets, forgets, settled, uncertainty, basis if certain else None)


def _lasting_basis(
    matrix: np.ndarray, losses: np.ndarray, lasting: np.ndarray, length: int
) -> np.ndarray:
    """Orthonormal carried vectors that span the eigenvectors marked ``lasting``."""
    if lasting.all():
        return np.eye(len(matrix) + 1)[:, 1:]
    moduli = np.exp(-losses * length)
    cut = (moduli[lasting].min() + moduli[~lasting].max()) / 2
    _, vectors, count = scipy.linalg.schur(matrix, sort=lambda x, y: math.hypot(x, y) > cut)
    return np.vstack([np.zeros(count), vectors[:, :count]])

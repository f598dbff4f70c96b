"""The directions that features can see, and the directions that are forgotten."""

import numpy as np

from ...engine.pauli import pauli_bits, qiskit_order
from ...features import Expectation
from ...reservoir import Reservoir, specification_of
from ...simulation.linear import linear_model
from .components import Component, split
from .dense import examine_densely
from .source import Source

_PROJECTED_SIZE = 256
_MAX_QUBITS = 5


def readable_projector(component: Component, source: Source) -> np.ndarray | None:
    """The projector that removes differences which no feature will ever show.

    It is ``None`` for a large component, and when there are no such differences.
    """
    size = component.size
    if size > _PROJECTED_SIZE or not component.is_quantum:
        return None
    rng, rows = np.random.default_rng(0), []
    for inputs in source.explore(rng, size + 8, 2 * len(component.part.qubits) + 8):
        seen = component.relative(component.part.run(np.eye(size)[1:], inputs)[1])
        rows.append(np.einsum("stf,tf->ts", seen, rng.standard_normal(seen.shape[1:])))
    _, sizes, directions = np.linalg.svd(np.vstack(rows), full_matrices=False)
    basis = directions[sizes > 1e-12]
    return None if len(basis) == size - 1 else np.pad(basis.T @ basis, (1, 0))


def forgetting_projector(reservoir: Reservoir, source: Source) -> np.ndarray | None:
    """The orthogonal projector onto the Pauli combinations that forget; ``None`` if undecided."""
    specification = specification_of(reservoir)
    width = specification.step.num_qubits
    if width > _MAX_QUBITS:
        raise ValueError(
            f"subspace_projector is a dense matrix for at most {_MAX_QUBITS} qubits, but the "
            f"reservoir has {width}. Use feature_forgets, or each of reservoir.components()."
        )
    # A string on every qubit makes the components one system.
    everywhere = Expectation(((1.0, tuple((qubit, "Z") for qubit in range(width))),))
    (whole,) = split(linear_model(specification, [everywhere]), np.ones(1))
    lasting = examine_densely(whole, source).persistent
    if lasting is None:
        return None
    size = 4**width - 1
    if not lasting.size:
        return np.eye(size)
    rng, count = np.random.default_rng(0), 2 * size + 16
    mixtures = rng.standard_normal((count, lasting.shape[1])) @ lasting.T
    moved = whole.part.run(mixtures, source.explore(rng, count, 32))[0]
    states = whole.whole_states(moved, source.explore(rng, count))
    values = states.over(pauli_bits(range(width)))[:, qiskit_order(width)[1:]]
    _, sizes, directions = np.linalg.svd(values, full_matrices=False)
    if ((sizes > 1e-9 * sizes[0]) & (sizes < 1e-7 * sizes[0])).any():
        return None
    forgotten = directions[sizes <= 1e-9 * sizes[0]]
    return np.asarray(forgotten.T @ forgotten)

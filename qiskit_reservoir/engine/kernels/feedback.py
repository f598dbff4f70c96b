"""A compiled loop in which each step's reads set the next step's input."""

from collections.abc import Sequence

import numpy as np

from ..memory import aligned_zeros
from ..planning.costs import LANES
from ..saturation import saturate
from .compact import CompactKernel
from .formulas import Formulas, evaluate_rows
from .jit import inlined, kernel, load, pointer, store
from .products import weighted_product

_saturate = inlined(saturate)


class CompactLoop:
    """The steady compact kernels of all components, side by side."""

    def __init__(self, kernels: Sequence[CompactKernel]) -> None:
        self._formulas = Formulas([weight for k in kernels for weight in k.weights])
        self._panels = aligned_zeros(sum(k.panels.size for k in kernels))
        np.concatenate([k.panels.ravel() for k in kernels], out=self._panels)
        parts, reads = [], []
        panel = term = start = 0
        for k in kernels:
            num_panels, num_terms, depth, _ = k.panels.shape
            parts.append([panel, num_panels, num_terms, depth, term, start])
            reads.append(k.reads + np.array([[0], [start]]))
            panel, term, start = panel + k.panels.size, term + num_terms, start + num_panels * LANES
        self._parts, self._reads, self._size = np.array(parts), np.hstack(reads), start

    def run(
        self,
        states: Sequence[np.ndarray],
        weights: np.ndarray,
        core: float,
        limits: np.ndarray,
        inputs: np.ndarray,
        features: np.ndarray,
    ) -> None:
        """Fill every row of ``features`` but the first, advancing ``states`` in place.

        Args:
            states: Each kernel's working state.
            weights: From a row of features to the next row's input, on a scale where the
                channels' limits are -1 and 1.
            core: As for `saturate`.
            limits: Each channel's low and high limit.
            inputs: The rest of each row's input, on that scale. Becomes the input itself.
            features: Its first row is given.
        """
        joint, starts = aligned_zeros(2, self._size), self._parts[:, 5]
        for state, start in zip(states, starts, strict=True):
            joint[0, start : start + state.size] = state[0]
        nodes, constants, results = self._formulas.arrays
        work = np.empty((len(nodes), 1)), np.empty((1, len(results)))
        arrays = self._parts, self._panels, self._reads, nodes, constants, results
        _run(*arrays, weights, core, limits, inputs, features, joint, *work)
        for state, start in zip(states, starts, strict=True):
            state[0] = joint[0, start : start + state.size]


@kernel
def _run(
    parts: np.ndarray,
    panels: np.ndarray,
    reads: np.ndarray,
    nodes: np.ndarray,
    constants: np.ndarray,
    results: np.ndarray,
    weights: np.ndarray,
    core: float,
    limits: np.ndarray,
    inputs: np.ndarray,
    features: np.ndarray,
    joint: np.ndarray,
    values: np.ndarray,
    table: np.ndarray,
) -> None:
    matrices, terms, result = pointer(panels), pointer(table), pointer(joint[1])
    for row in range(1, len(features)):
        for channel in range(len(weights)):
            position = inputs[row, channel]
            for column in range(features.shape[1]):
                position += weights[channel, column] * features[row - 1, column]
            low, high = limits[channel, 0], limits[channel, 1]
            value = (low + high) / 2 + _saturate(position, core) * (high - low) / 2
            inputs[row, channel] = min(max(value, low), high)
        evaluate_rows(nodes, constants, inputs, row, 1, values)
        for column in range(len(results)):
            table[0, column] = values[results[column], 0]
        for part in range(len(parts)):
            num_terms, depth, start = parts[part, 2], parts[part, 3], parts[part, 5]
            state = pointer(joint[0, start:])
            for panel in range(parts[part, 1]):
                at = parts[part, 0] + panel * num_terms * depth * LANES
                total = weighted_product(
                    state, depth, matrices, at, LANES, num_terms, terms, parts[part, 4]
                )
                store(result, start + panel * LANES, total)
        for j in range(0, joint.shape[1], LANES):
            store(pointer(joint), j, load(result, j))
        for j in range(reads.shape[1]):
            features[row, reads[0, j]] = result[reads[1, j]]

"""The indicators along one series of inputs, from two random initial states."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from .components import Component
from .finding import FEATURE_ROUND_OFF
from .indicators import Indicators, Scaled
from .propagation import scaled_reads
from .source import Source
from .subspaces import readable_projector

# Below this fraction of what it is computed from, a value is worth computing more carefully.
_FAINT = math.log(1e-8)
_LOST = math.log(1e-13)


def indicators_along(
    components: Sequence[Component],
    starts: Sequence[np.ndarray],
    inputs: np.ndarray,
    window: int,
    source: Source,
    resting: Callable[[], Sequence[np.ndarray] | None],
) -> Indicators:
    """The features' indicators.

    Args:
        components: The systems that features read.
        starts: Two carried states for each, of shape ``(2, size)``.
        inputs: Checked inputs of shape ``(T, channels)``.
        window: The rows in each variance.
        source: The inputs that can occur.
        resting: Gives states at which the features are constant, if there are any. It is called
            only when their variance fades.
    """
    differences = [pair[0] - pair[1] for pair in starts]
    distance = math.sqrt(sum(difference @ difference for difference in differences))
    traditional = _responses(components, differences, inputs, source).log_norms()
    if distance:
        traditional -= math.log(distance)

    runs = _features(components, starts, inputs, source)
    scale = max((component.scales.max() for component in components), default=1.0)
    spreads = np.minimum(*(Scaled.of(run).log_spreads(window) for run in runs))
    if components and components[0].is_quantum:
        spreads[spreads < math.log(scale) + _LOST] = np.nan
    if not (spreads[window - 1 :] > math.log(scale) + _FAINT).all() and (rest := resting()):
        # Subtracting constant features leaves the variance as it is, and linear in a difference.
        constant = _features(components, [state[None] for state in rest], inputs, source)[0]
        if np.ptp(constant, axis=0).max() < 1e4 * FEATURE_ROUND_OFF * scale:
            offsets = [pair - state for pair, state in zip(starts, rest, strict=True)]
            sides = (_responses(components, s, inputs, source) for s in zip(*offsets, strict=True))
            spreads = np.minimum(*(side.log_spreads(window) for side in sides))
    return Indicators(traditional, spreads - spreads[window - 1], window)


def _features(
    components: Sequence[Component],
    starts: Sequence[np.ndarray],
    inputs: np.ndarray,
    source: Source,
) -> np.ndarray:
    """Up to their offsets, with shape ``(states, T, features)``; NaN once they overflow."""
    count = len(starts[0]) if starts else 2
    features = np.zeros((count, len(inputs), source.reservoir.num_features))
    for component, states in zip(components, starts, strict=True):
        reads = component.part.run(states, inputs)[1]
        reads[np.isinf(reads)] = np.nan
        features[..., component.features] += reads @ component.weights.T
    return features


def _responses(
    components: Sequence[Component],
    vectors: Sequence[np.ndarray],
    inputs: np.ndarray,
    source: Source,
) -> Scaled:
    """The features of traceless ``vectors``, on one scale; NaN where they are round-off."""
    pieces = [_response(c, v, inputs, source) for c, v in zip(components, vectors, strict=True)]
    values = np.zeros((len(inputs), source.reservoir.num_features))
    logs = np.max([np.full(len(inputs), -np.inf), *(piece.logs for piece in pieces)], axis=0)
    finite = np.where(logs > -np.inf, logs, 0)
    for component, piece in zip(components, pieces, strict=True):
        values[:, component.features] += piece.values * np.exp(piece.logs - finite)[:, None]
    if components and components[0].is_quantum:
        peaks = np.abs(values).max(axis=1)
        values[(peaks > 0) & (peaks < math.exp(_LOST))] = np.nan
    return Scaled(values, logs)


def _response(
    component: Component, vector: np.ndarray, inputs: np.ndarray, source: Source
) -> Scaled:
    reads, logs = scaled_reads(component, vector, inputs)
    faint = np.abs(component.relative(reads)).max(axis=1) < math.exp(_FAINT)
    # A slower mode that no feature reads would bury the features in its round-off.
    if (faint & (logs > -np.inf)).any():
        projector = readable_projector(component, source)
        if projector is not None:
            reads, logs = scaled_reads(component, vector, inputs, projector)
    scale = component.scales.max()
    values = reads @ (component.weights.T / scale)
    return Scaled(values, np.where(values.any(axis=1), logs + math.log(scale), -np.inf))

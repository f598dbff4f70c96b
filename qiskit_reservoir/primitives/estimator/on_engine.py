"""The protocols on the engine, with the reservoir's own noise."""

from collections import defaultdict
from dataclasses import replace
from itertools import product

import numpy as np

from ...circuits.inputs import Sequences
from ...features import Expectation, Feature, Parity, PauliString, Terms
from ...reservoir import Reservoir, specification_of
from ...reservoir.model import from_specification
from ...simulation import simulate

_VALUES_AT_ONCE = 2**22


def estimate(
    reservoir: Reservoir,
    inputs: Sequences,
    window: int | None,
    shots: int | None,
    generator: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """The features and their standard errors, each ``(rows, features)``."""
    evs = _features(reservoir, inputs, window, shots, generator)
    if shots is None:
        return evs, np.zeros_like(evs)
    variances = np.zeros_like(evs)
    sums = {}
    for column, feature in enumerate(specification_of(reservoir).features):
        if isinstance(feature, Parity):
            variances[:, column] = 1 - evs[:, column] ** 2
        elif len(weights := [w for w, string in feature.terms if string]) > 1:
            sums[column] = feature
        elif weights:
            offset = sum(w for w, string in feature.terms if not string)
            variances[:, column] = weights[0] ** 2 - (evs[:, column] - offset) ** 2
    if sums:
        # Each basis's part of a sum has the variance <part^2> - <part>^2.
        parts = [(k, part) for k, feature in sums.items() for part in _parts(reservoir, feature)]
        moments = [f for _, p in parts for f in (p, Expectation(_squared(p.terms), p.probe))]
        exact = _features(_reading(reservoir, moments), inputs, window, None, generator)
        for index, (column, _) in enumerate(parts):
            variances[:, column] += exact[:, 2 * index + 1] - exact[:, 2 * index] ** 2
    return evs, np.sqrt(np.maximum(variances, 0) / shots)


def _features(
    reservoir: Reservoir,
    inputs: Sequences,
    window: int | None,
    shots: int | None,
    generator: np.random.Generator,
) -> np.ndarray:
    values, bounds = inputs.values, inputs.bounds
    if not len(values):
        return np.empty((0, reservoir.num_features))
    given = values[None] if inputs.form == "single" else inputs.shaped(values)
    rows = simulate(reservoir, given, shots=shots, seed=generator)
    rows = np.concatenate(rows) if isinstance(rows, list) else rows.reshape(len(values), -1)
    features = specification_of(reservoir).features
    columns = [k for k, feature in enumerate(features) if isinstance(feature, Expectation)]
    if window is None or not columns:
        return rows
    position = np.arange(len(values)) - np.repeat(bounds[:-1], np.diff(bounds))
    rewound = np.flatnonzero(position >= window)
    observing = _reading(reservoir, [features[k] for k in columns])
    at_once = max(1, _VALUES_AT_ONCE // (window * (len(columns) + values.shape[1])))
    for first in range(0, len(rewound), at_once):
        last_rows = rewound[first : first + at_once, None]
        windows = values[last_rows + np.arange(1 - window, 1)]
        rows[last_rows, columns] = simulate(observing, windows, shots=shots, seed=generator)[:, -1]
    return rows


def _reading(reservoir: Reservoir, features: list[Feature] | list[Expectation]) -> Reservoir:
    """The reservoir with other features, which it compiles only once."""
    specification, key = specification_of(reservoir), tuple(features)
    if key == specification.features:
        return reservoir
    return specification.memoized(
        ("with features", key), lambda: from_specification(replace(specification, features=key))
    )


def _parts(reservoir: Reservoir, feature: Expectation) -> list[Expectation]:
    """The terms that each basis measures."""
    own = (set(basis.strings) for basis in reservoir.bases if basis.probe == feature.probe)
    groups = (tuple(term for term in feature.terms if term[1] in strings) for strings in own)
    return [Expectation(terms, feature.probe) for terms in groups if terms]


def _squared(terms: Terms) -> Terms:
    """The square of a sum of strings that agree on every qubit that they share."""
    weights: dict[PauliString, float] = defaultdict(float)
    for (a, first), (b, second) in product(terms, repeat=2):
        weights[tuple(sorted({*first} ^ {*second}))] += a * b
    return tuple((weight, string) for string, weight in weights.items())

"""The stationary covariance of a reservoir's features, and what of it is more than round-off."""

from dataclasses import dataclass, replace
from itertools import combinations_with_replacement
from typing import Any

import numpy as np

from ....features import Feature, Parity
from ....reservoir import specification_of
from ....simulation.classical import MultiplicativeReservoir
from ....simulation.linear import (
    AnyReservoir,
    LinearModel,
    as_linear_model,
    input_range,
    linear_model,
)
from ...distributions import input_distribution
from ...echo.source import Source
from ...moments import TooManyTermsError, expand
from .noise import ShotNoise
from .parts import CentredPart, centre
from .solver import DIRECT_UNKNOWNS, by_kernel, stationary_covariance

#: The most Pauli strings that one part may carry from step to step.
MAX_SIZE = 4096
_DENSE_SIZE = 1024
_ESTIMATE = "Use estimate_capacity on a simulated series."


@dataclass(frozen=True)
class Stationary:
    """The second moments of the features.

    Attributes:
        parts: The dynamics.
        units: Each feature's largest coefficient. All else here is in these units.
        signal: The covariance of the exact features.
        noise: The mean covariance of one shot, or zero if it was not asked for.
        spreads: For each feature, the variance that its round-off is relative to.
    """

    parts: list[CentredPart]
    units: np.ndarray
    signal: np.ndarray
    noise: np.ndarray
    spreads: np.ndarray

    def whitener(self, shots: float | None = None) -> np.ndarray:
        """Rows that combine the features into uncorrelated ones of variance 1."""
        covariance, spreads = self.signal, self.spreads
        if shots is not None:
            covariance = covariance + self.noise / shots
            spreads = spreads + (1 + self.noise.diagonal()) / shots
        variances, directions = _resolved(covariance, spreads)
        return directions / np.sqrt(variances)[:, None]


def _resolved(covariance: np.ndarray, spreads: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The eigenvalues above round-off, and their directions as rows.

    Dividing each feature by its own variance would turn pure round-off into a signal. With the
    constants here, no variance below 1e-24 counts.
    """
    scales = 1 / np.sqrt(spreads + 1e-10)
    variances, directions = np.linalg.eigh(covariance * scales * scales[:, None])
    keep = variances > max(1e-12 * variances[-1], 1e-14)
    return variances[keep], directions.T[keep] * scales


def stationary_moments(
    reservoir: AnyReservoir, distribution: Any, *, degree: int = 1, with_noise: bool = False
) -> Stationary:
    """Solve for the moments, under the ``distribution`` that a user gave."""
    inputs = input_distribution(input_range(reservoir).tolist(), distribution)
    model, units, shot_noise = _model(reservoir, with_noise)
    count = len(units)
    varying = shot_noise.num_varying if shot_noise else count
    read = [part for part in model.parts if len(part.columns)]
    is_large = any(part.size > _DENSE_SIZE for part in read)
    try:
        expansions = expand(
            reservoir, read, inputs, degree=degree, max_doubles=5 << 24 if is_large else 32 << 20
        )
    except TooManyTermsError as error:
        raise ValueError(
            f"reservoir is too large for exact capacities. {error} {_ESTIMATE}"
        ) from None
    source = Source(reservoir, inputs)
    parts = [centre(e, model.weights[:, e.part.columns], source) for e in expansions]

    states: dict[tuple[int, int], np.ndarray] = {}
    signal, spreads = _covariance(parts, varying, 2e-6, states)
    if states:
        # Nearly dependent features magnify an iteration's error, so the rough answer sets the goal.
        variances = _resolved(signal[:count, :count], spreads[:count])[0]
        is_resolved = len(variances) == count and variances[0] > 1e-5
        tolerance = 1e-7 * variances[0] if is_resolved else 0
        signal, spreads = _covariance(parts, varying, tolerance, states)

    noise = np.zeros((count, count))
    if shot_noise:
        means = model.offsets.copy()
        for part in parts:
            means[part.rows] += part.means
        noise = shot_noise.covariance(means, signal)
    return Stationary(parts, units, signal[:count, :count], noise, spreads[:count])


def _model(
    reservoir: AnyReservoir, with_noise: bool
) -> tuple[LinearModel, np.ndarray, ShotNoise | None]:
    """The model of the features in their units, followed by any that their noise needs."""
    if isinstance(reservoir, MultiplicativeReservoir):
        if with_noise:
            raise ValueError("reservoir has no shots: a multiplicative reservoir is not measured.")
        unit = abs(reservoir.b) or 1.0
        return as_linear_model(replace(reservoir, b=reservoir.b / unit)), np.array([unit]), None
    specification = specification_of(reservoir)
    features, units = zip(*map(_in_units, specification.features), strict=True)
    model = _within_limit(linear_model(specification, features))
    if not with_noise:
        return model, np.array(units), None
    noise = ShotNoise(features, specification.bases, model.program)
    return _within_limit(linear_model(specification, noise.features)), np.array(units), noise


def _in_units(feature: Feature) -> tuple[Feature, float]:
    """The feature without its constant and over its largest coefficient; and that coefficient."""
    if isinstance(feature, Parity):
        return feature, 1.0
    unit = max((abs(weight) for weight, string in feature.terms if string), default=1.0)
    if unit == 1 and all(string for _, string in feature.terms):
        return feature, 1.0
    terms = tuple((weight / unit, string) for weight, string in feature.terms if string)
    return replace(feature, terms=terms), unit


def _within_limit(model: LinearModel) -> LinearModel:
    for part in model.parts:
        if len(part.columns) and part.size > MAX_SIZE:
            raise ValueError(
                f"reservoir is too large for exact capacities: {len(part.qubits)} connected qubits "
                f"carry 2^{part.size.bit_length() - 1} numbers from step to step, and the limit is "
                f"{MAX_SIZE}. {_ESTIMATE}"
            )
    return model


def _side_by_side(terms: np.ndarray) -> np.ndarray:
    count, rows, columns = terms.shape
    return terms.swapaxes(0, 1).reshape(rows, count * columns)


def _covariance(
    parts: list[CentredPart],
    count: int,
    tolerance: float,
    states: dict[tuple[int, int], np.ndarray],
) -> tuple[np.ndarray, np.ndarray]:
    """The first ``count`` features' covariance and spreads. ``states`` keeps what was iterated."""
    covariance, spreads = np.zeros((count, count)), np.zeros(count)
    # Parts share the input, so each pair has a cross-covariance.
    for (i, a), (j, b) in combinations_with_replacement(enumerate(parts), 2):
        left, right = a.expansion.shared_with(b.expansion), b.expansion.shared_with(a.expansion)
        state = stationary_covariance(
            a.steps[left],
            b.steps[right],
            a.drives[left].T @ b.drives[right],
            tolerance,
            states.get((i, j)),
            by_kernel(a.expansion) if i == j else None,
        )
        if state.size > DIRECT_UNKNOWNS:
            states[i, j] = state
        rows, columns = a.rows[a.rows < count], b.rows[b.rows < count]
        first, second = a.readers[left, : len(rows)], b.readers[right, : len(columns)]
        direct = a.direct[left, : len(rows)].T @ b.direct[right, : len(columns)]
        block = direct + _side_by_side(first @ state) @ _side_by_side(second).T
        covariance[rows[:, None], columns] += block
        if i == j:
            largest = max(state.diagonal().max(initial=0), 0)
            spreads[rows] += direct.diagonal() + largest * (first**2).sum(axis=(0, 2))
        else:
            covariance[columns[:, None], rows] += block.T
    return covariance, spreads

"""The covariance of a single shot, given the inputs, averaged over them."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations_with_replacement
from typing import Any

import numpy as np

from ....engine.program import Program
from ....features import Basis, Expectation, Feature, Parity


class ShotNoise:
    """Which means and covariances the features' shot noise follows from.

    An *outcome* is a string's or a parity's value in one shot, +1 or -1. The product of two that
    are measured together is the outcome on their symmetric difference, readout errors included.
    Outcomes of different bases, or of parts that never interact, are independent.

    Args:
        own: The reservoir's features, without constant terms.
        bases: Their measurement settings.
        program: Its components are the parts of their linear model.

    Attributes:
        features: The reservoir's features, then the outcomes and then their products.
        num_varying: How many of those come before the products.
    """

    def __init__(self, own: Sequence[Feature], bases: Sequence[Basis], program: Program) -> None:
        self.features = list(own)
        self._index = {feature: k for k, feature in enumerate(own)}
        groups = _measured_together(own, bases, program)
        for group in groups:
            for outcome in group:
                self._place(outcome)
        self.num_varying = len(self.features)
        self._weights = np.zeros((len(own), self.num_varying))
        for row, feature in enumerate(own):
            if isinstance(feature, Parity):
                self._weights[row, self._index[feature]] = 1
                continue
            for weight, string in feature.terms:
                outcome = Expectation(((1.0, string),), feature.probe)
                self._weights[row, self._index[outcome]] = weight
        pairs = [
            (self._index[a], self._index[b], -1 if a == b else self._place(_product(a, b)))
            for group in groups
            for a, b in combinations_with_replacement(group, 2)
        ]
        self._pairs = np.array(pairs, dtype=int).reshape(-1, 3).T

    def _place(self, feature: Feature) -> int:
        if feature not in self._index:
            self._index[feature] = len(self.features)
            self.features.append(feature)
        return self._index[feature]

    def covariance(self, means: np.ndarray, covariance: np.ndarray) -> np.ndarray:
        """The reservoir's features' noise, from the stationary moments of `features`."""
        first, second, product = self._pairs
        noise = np.zeros_like(covariance)
        noise[first, second] = noise[second, first] = (
            np.append(means, 1.0)[product]
            - means[first] * means[second]
            - covariance[first, second]
        )
        return self._weights @ noise @ self._weights.T


def _measured_together(
    features: Sequence[Feature], bases: Sequence[Basis], program: Program
) -> list[list[Feature]]:
    groups: dict[tuple[int | None, int], dict[Feature, None]] = defaultdict(dict)
    for index, basis in enumerate(bases):
        for string in basis.strings:
            part = program.qubit_homes[string[0][0]][0]
            groups[index, part][Expectation(((1.0, string),), basis.probe)] = None
    for feature in features:
        if isinstance(feature, Parity):
            groups[None, program.clbit_homes[feature.clbits[0]][0]][feature] = None
    return [list(group) for group in groups.values()]


def _product(a: Feature, b: Feature) -> Feature:
    factors = sorted(_factors(a) ^ _factors(b))
    if isinstance(a, Expectation):
        return Expectation(((1.0, tuple(factors)),), a.probe)
    return Parity(tuple(factors)) if factors else Expectation(((1.0, ()),))


def _factors(outcome: Feature) -> set[Any]:
    return set(outcome.clbits if isinstance(outcome, Parity) else outcome.terms[0][1])

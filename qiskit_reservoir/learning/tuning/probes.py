"""Derivatives for several parameters from one simulation, where they reach different features."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache

import numpy as np

from qiskit_reservoir.features import Parity
from qiskit_reservoir.learning.tuning.search import probe_steps
from qiskit_reservoir.learning.tuning.space import Space
from qiskit_reservoir.reservoir import Reservoir, specification_of


def shared_probes(
    space: Space, point: np.ndarray, exact: np.ndarray, run: Callable[[Reservoir], np.ndarray]
) -> Callable[[np.ndarray], np.ndarray]:
    """Return the function from a probe of ``point``, whose features are ``exact``, to its own."""

    @cache
    def plan() -> tuple[np.ndarray, np.ndarray]:
        reached = _reached_columns(space, space.at(point))
        return reached, _disjoint_groups(reached)

    @cache
    def moved_together(group: int) -> np.ndarray | None:
        try:
            return run(space.at(point + probe_steps(point) * (plan()[1] == group)))
        except (ValueError, ArithmeticError):
            return None

    def features(probe: np.ndarray) -> np.ndarray:
        (reached, groups), moved = plan(), np.abs(probe - point).argmax()
        together = moved_together(groups[moved])
        return (
            run(space.at(probe)) if together is None else np.where(reached[moved], together, exact)
        )

    return features


def _reached_columns(space: Space, reservoir: Reservoir) -> np.ndarray:
    """Booleans ``(parameters, features)``: whether the two may share a component."""
    free, components = specification_of(space.reservoir), reservoir.components()
    reached = np.zeros((len(space.parameters), len(free.features)), bool)
    for component in map(set, components):
        columns = [
            isinstance(feature, Parity)
            or any(qubit in component for _, string in feature.terms for qubit, _ in string)
            for feature in free.features
        ]
        for circuit in free.step, free.initial:
            part = circuit.copy_empty_like()
            for item in circuit.data:
                if any(circuit.find_bit(qubit).index in component for qubit in item.qubits):
                    part.append(item, copy=False)
            present = set(part.parameters)
            reached[[parameter in present for parameter in space.parameters]] |= columns
    return reached


def _disjoint_groups(reached: np.ndarray) -> np.ndarray:
    """A group for each parameter, such that no two in a group reach the same feature."""
    taken, groups = np.zeros_like(reached), np.empty(len(reached), int)
    for index, columns in enumerate(reached):
        groups[index] = (taken & columns).any(axis=1).argmin()
        taken[groups[index]] |= columns
    return groups

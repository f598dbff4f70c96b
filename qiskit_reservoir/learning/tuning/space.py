"""A reservoir's free parameters, as coordinates in the unit cube."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from qiskit.circuit import Parameter, ParameterVector

from qiskit_reservoir.circuits.inputs import as_real_array
from qiskit_reservoir.reservoir import Reservoir, specification_of
from qiskit_reservoir.reservoir.arguments import find_parameters

_ANGLE = (-np.pi, np.pi)


@dataclass(frozen=True, eq=False)
class Space:
    """The reservoirs that a search may try.

    Attributes:
        reservoir: The reservoir with its parameters free.
        parameters: Those that are not input channels.
        bounds: Their low and high limits, shape ``(parameters, 2)``.
        start: The point to begin from, if there is one.
    """

    reservoir: Reservoir
    parameters: tuple[Parameter, ...]
    bounds: np.ndarray
    start: np.ndarray | None

    @classmethod
    def of(cls, reservoir: Reservoir, bounds: Sequence[Any], start: Sequence[Any]) -> Space:
        """Read ``tune``'s arguments. Each comes as a list of mappings, where the later ones win."""
        specification = specification_of(reservoir)
        logical = specification.placement or specification
        every = dict.fromkeys([*logical.step.parameters, *logical.initial.parameters])
        free = tuple(p for p in every if p not in reservoir.channels)
        if not free:
            raise ValueError(
                "reservoir has no parameter to tune. Every parameter of a step is an input unless "
                "Reservoir(step, channels=[...]) lists the inputs; to tune the library's chains, "
                "pass no reservoir."
            )
        ranges = dict(_entries(bounds, free, "bounds", (2,)))
        limits = np.array([ranges.get(p, _ANGLE) for p in free])
        for parameter, (low, high) in zip(free, limits, strict=True):
            if not low < high:
                raise ValueError(
                    f"bounds for {parameter.name} must have low < high, got ({low}, {high}). To "
                    "fix a parameter, use assign_parameters."
                )
        values = dict(_entries(start, free, "start", ()))
        if not values:
            return cls(reservoir, free, limits, None)
        for parameter, (low, high) in zip(free, limits, strict=True):
            if parameter not in values:
                raise ValueError(f"start has no value for {parameter.name}.")
            if not low <= values[parameter] <= high:
                raise ValueError(
                    f"start for {parameter.name} is {values[parameter]:g}, outside its bounds "
                    f"({low:g}, {high:g})."
                )
        point = (np.array([values[p] for p in free]) - limits[:, 0]) / np.ptp(limits, axis=1)
        return cls(reservoir, free, limits, point)

    def values(self, points: np.ndarray) -> np.ndarray:
        """Return the parameters' values at points of shape ``(..., parameters)``."""
        low, high = self.bounds.T
        return np.asarray(np.clip(low + points * (high - low), low, high))

    def at(self, point: np.ndarray) -> Reservoir:
        """Return the reservoir at a point."""
        values = self.values(point).tolist()
        return self.reservoir.assign_parameters(dict(zip(self.parameters, values, strict=True)))


def _entries(
    mappings: Sequence[Any], free: Sequence[Parameter], argument: str, shape: tuple[int, ...]
) -> Iterator[tuple[Parameter, np.ndarray]]:
    for mapping in mappings:
        if not isinstance(mapping, Mapping | None):
            raise TypeError(
                f"{argument} must be a mapping by parameter or name, got {type(mapping).__name__}."
            )
        for key, value in (mapping or {}).items():
            keys = list(key) if isinstance(key, ParameterVector) else [key]
            array = as_real_array(value, f"{argument}[{key}]")
            if array.shape not in (shape, (len(keys), *shape)) or not np.isfinite(array).all():
                expected = "a finite (low, high) pair" if shape else "a finite number"
                raise ValueError(f"{argument}[{key}] must be {expected}, got {value!r}.")
            entries = np.broadcast_to(array, (len(keys), *shape))
            yield from zip(find_parameters(keys, free, argument), entries, strict=True)

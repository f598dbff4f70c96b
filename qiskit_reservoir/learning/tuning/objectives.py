"""What tuning minimises: a task's validation error, or the shortfall from a capacity profile."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from qiskit_reservoir.analysis import Capacity, exact_capacity
from qiskit_reservoir.circuits.inputs import Sequences, as_real_array
from qiskit_reservoir.learning.data import end_to_end, read_training_series
from qiskit_reservoir.learning.scaling import fit_scaling
from qiskit_reservoir.learning.targets import as_targets, usable_targets
from qiskit_reservoir.learning.tuning.probes import shared_probes
from qiskit_reservoir.learning.tuning.search import Evaluation
from qiskit_reservoir.learning.tuning.space import Space
from qiskit_reservoir.learning.tuning.validation import Validation
from qiskit_reservoir.learning.washout import choose_washouts
from qiskit_reservoir.scalars import as_count
from qiskit_reservoir.simulation import simulate

# A short series gets several draws of its shots, up to about this many rows in all. With one, the
# search would fit that draw's noise.
_NOISY_ROWS = 2000
_WASHOUT_TRIES = 30


class TaskObjective:
    """The validation NMSE of a ridge readout; the arguments are those of ``tune``."""

    def __init__(
        self,
        space: Space,
        X: Any,
        y: Any,
        washout: int | str,
        scaling: str | None,
        shots: int | None,
        rng: np.random.Generator,
    ) -> None:
        inputs = read_training_series(X, space.reservoir)
        targets = as_targets(y, X, inputs)
        if (scale := fit_scaling(scaling, inputs.values, space.reservoir.input_range)) is not None:
            inputs = replace(inputs, values=scale(inputs.values))
        washouts = _washouts(washout, space, inputs, rng)
        usable = usable_targets(targets, inputs, washouts)
        self._validation = Validation(targets.reshape(len(targets), -1), usable)
        self._space, self._shots, self._series = space, shots, inputs.shaped(inputs.values)
        self._seeds = rng.integers(2**63, size=-(-_NOISY_ROWS // len(targets))).tolist()

    def __call__(self, point: np.ndarray) -> Evaluation:
        """Score a point; with shots, its neighbours borrow its noise, so that slopes are smooth."""
        reservoir = self._space.at(point)
        exact = self._features(reservoir)
        features = exact[None]
        if self._shots is not None:
            draws = [self._features(reservoir, shots=self._shots, seed=s) for s in self._seeds]
            features = np.array(draws)
        noise = features - exact
        residuals, rescore = self._validation(features)
        probed = shared_probes(self._space, point, exact, self._features)
        return Evaluation(residuals, lambda probe: rescore(probed(probe) + noise))

    def _features(self, reservoir: Any, **options: Any) -> np.ndarray:
        return end_to_end(simulate(reservoir, self._series, progress=False, **options))


class ProfileObjective:
    """The squared shortfall of the exact capacities, as a share of the profile's squared sum."""

    def __init__(self, space: Space, profile: Any, shots: int | None) -> None:
        self._space, self._shots, self._wanted = space, shots, _parse_profile(profile)
        self._unit = np.linalg.norm(np.concatenate(list(self._wanted.values())))

    def __call__(self, point: np.ndarray) -> Evaluation:
        """Score a point."""
        return Evaluation(self._shortfall(point), self._shortfall)

    def _shortfall(self, point: np.ndarray) -> np.ndarray:
        degrees = range(1, max(self._wanted) + 1)
        profiles = exact_capacity(
            self._space.at(point),
            max_degree=len(degrees),
            max_delay=[len(self._wanted.get(degree, [0])) - 1 for degree in degrees],
            shots=self._shots,
        ).profiles
        gaps = [wanted - profiles[degree - 1] for degree, wanted in self._wanted.items()]
        return np.asarray(np.maximum(np.concatenate(gaps), 0) / self._unit)


def _washouts(
    washout: int | str, space: Space, series: Sequences, rng: np.random.Generator
) -> list[int]:
    """Every candidate is scored on the same rows, so one reservoir that runs sets the washout."""
    if space.start is not None:
        return choose_washouts(washout, space.at(space.start), series)
    size = len(space.parameters)
    for _ in range(_WASHOUT_TRIES - 1):
        with suppress(ValueError):
            return choose_washouts(washout, space.at(rng.random(size)), series)
    return choose_washouts(washout, space.at(rng.random(size)), series)


def _parse_profile(profile: Any) -> dict[int, np.ndarray]:
    if isinstance(profile, Capacity):
        # An estimate can dip below zero.
        profile = {d: np.maximum(row, 0) for d, row in enumerate(profile.profiles, 1) if len(row)}
    if not isinstance(profile, Mapping):
        raise TypeError(
            "profile must be a Capacity, or map each degree to the capacities wanted at delays "
            f"0, 1, ..., as in {{1: [1, 1, 1]}}; got {type(profile).__name__}."
        )
    wanted = {}
    for degree, values in profile.items():
        row = as_real_array(values, f"profile[{degree!r}]")
        if row.ndim != 1 or not row.size or not np.all(np.isfinite(row) & (row >= 0)):
            raise ValueError(
                f"profile[{degree!r}] must list a finite capacity of at least 0 for each delay, "
                f"got {values!r}."
            )
        wanted[as_count(degree, "Each degree in profile")] = row
    if not any(row.any() for row in wanted.values()):
        raise ValueError("profile must ask for some capacity above 0.")
    return wanted

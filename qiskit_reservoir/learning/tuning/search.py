"""Least squares within a budget: Gauss-Newton descents, with random scouting between them."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from itertools import cycle

import numpy as np
from scipy.optimize import least_squares
from scipy.stats import qmc

# Lengths are shares of each parameter's range.
_PROBE = 5e-4
_FIRST_STEP = 0.15
_NEARBY = 0.05
_FEWEST_SCOUTS = 8
# A descent ends when its steps, or their relative gains, are this small.
_SMALL_STEP, _SMALL_GAIN = 5e-3, 1e-3


@dataclass(frozen=True)
class Evaluation:
    """What an objective says about a point.

    Attributes:
        residuals: A vector whose squared length is the loss.
        nearby: Gives the residuals of a probe: this point with one of its `probe_steps`. It varies
            smoothly, even where the objective itself draws shots or makes a discrete choice.
    """

    residuals: np.ndarray
    nearby: Callable[[np.ndarray], np.ndarray]


class _BudgetSpent(Exception):
    pass


class Search:
    """Minimises a loss over the unit cube. What it has found stays valid if it is interrupted.

    A point that the objective refuses with a ``ValueError`` or an ``ArithmeticError`` has an
    infinite loss, unless it is the given start.

    Args:
        objective: Evaluates a point.
        size: The number of coordinates.
        budget: The most evaluations, counting those for derivatives.
        rng: The source of the scouted points.
        advance: Is told of each evaluation.

    Attributes:
        trials: For each point scored, the evaluations spent by then, the point and its loss.
        spent: The evaluations so far.
    """

    def __init__(
        self,
        objective: Callable[[np.ndarray], Evaluation],
        size: int,
        budget: int,
        rng: np.random.Generator,
        advance: Callable[[int], None] = lambda _: None,
    ) -> None:
        self._objective, self._size, self._budget = objective, size, budget
        self._rng, self._advance = rng, advance
        self._refusal: Exception | None = None
        self.trials: list[tuple[int, np.ndarray, float]] = []
        self.spent = 0

    @property
    def best(self) -> np.ndarray:
        """The first point with the least loss."""
        return min(self.trials, key=lambda trial: trial[2])[1]

    def run(self, start: np.ndarray | None) -> None:
        """Spend the budget, from ``start`` or else from the best of some scattered points."""
        with suppress(_BudgetSpent):
            if start is None:
                found = self._scout(self._scattered(max(_FEWEST_SCOUTS, self._budget // 5)))
            else:
                found = start, self._record(start, self._evaluate(start))
            count = max(_FEWEST_SCOUTS, self._size // 2)
            for propose in cycle((self._around_best, self._scattered)):
                if self._budget - self.spent <= self._size:
                    break
                if found is not None:
                    self._descend(*found)
                found = self._scout(propose(count))
            while True:  # too little is left for another set of derivatives
                self._scout(self._around_best(1))
        if self._refusal is not None and all(loss == np.inf for *_, loss in self.trials):
            raise self._refusal

    def _scattered(self, count: int) -> np.ndarray:
        return np.asarray(qmc.LatinHypercube(self._size, seed=self._rng).random(count))

    def _around_best(self, count: int) -> np.ndarray:
        """Points that differ from the best in a few coordinates."""
        moved = self._rng.random((count, self._size)) < 3 / self._size
        moved[np.arange(count), self._rng.integers(self._size, size=count)] = True
        return np.clip(self.best + moved * self._rng.normal(0, _NEARBY, moved.shape), 0, 1)

    def _scout(self, points: np.ndarray) -> tuple[np.ndarray, Evaluation] | None:
        scored = ((point, self._score(point)) for point in points)
        usable = ((point, found) for point, found in scored if found is not None)
        return min(usable, key=lambda pair: _loss(pair[1]), default=None)

    def _descend(self, origin: np.ndarray, current: Evaluation) -> None:
        # SciPy sizes its first step by the distance from zero, so it works on shifts from the
        # origin. It would move an origin that lies on a bound, so the bounds leave it room.
        low, high = np.minimum(-origin, -_PROBE), np.maximum(1 - origin, _PROBE)
        unit = np.sqrt(_loss(current))

        def residuals(shift: np.ndarray) -> np.ndarray:
            nonlocal current
            found = self._score(np.clip(origin + shift, 0, 1)) if shift.any() else current
            if found is None:
                return np.full_like(current.residuals, np.inf)
            current = found
            return found.residuals / unit

        def jacobian(shift: np.ndarray) -> np.ndarray:
            # SciPy asks only at the point that it has just evaluated.
            return self._slopes(np.clip(origin + shift, 0, 1), current) / unit

        if unit > 0:
            with suppress(StopIteration):
                least_squares(
                    residuals,
                    np.zeros(self._size),
                    jacobian,
                    (low, high),
                    x_scale=_FIRST_STEP,
                    ftol=_SMALL_GAIN,
                    xtol=_SMALL_STEP,
                )

    def _slopes(self, point: np.ndarray, found: Evaluation) -> np.ndarray:
        if self._budget - self.spent <= self._size:
            raise StopIteration
        slopes = np.zeros((len(found.residuals), self._size))
        for k, step in enumerate(probe_steps(point)):
            probe = point.copy()
            probe[k] += step
            self._spend()
            with suppress(ValueError, ArithmeticError):
                slopes[:, k] = (found.nearby(probe) - found.residuals) / step
        return slopes

    def _score(self, point: np.ndarray) -> Evaluation | None:
        try:
            return self._record(point, self._evaluate(point))
        except (ValueError, ArithmeticError) as error:
            self._refusal = self._refusal or error
            self.trials.append((self.spent, point, np.inf))
            return None

    def _evaluate(self, point: np.ndarray) -> Evaluation:
        self._spend()
        return self._objective(point)

    def _record(self, point: np.ndarray, found: Evaluation) -> Evaluation:
        self.trials.append((self.spent, point, _loss(found)))
        return found

    def _spend(self) -> None:
        if self.spent == self._budget:
            raise _BudgetSpent
        self.spent += 1
        self._advance(1)


def probe_steps(point: np.ndarray) -> np.ndarray:
    """Return how far each coordinate of ``point`` moves for its derivative."""
    return np.where(point < 0.5, _PROBE, -_PROBE)


def _loss(found: Evaluation) -> float:
    return float(found.residuals @ found.residuals)

"""Choose the training jitter and the ridge penalty by how well the closed loop forecasts.

The best one-step readout is often unstable in closed loop: it has never seen the reservoir off
the training path, where its own errors take it. Jittered training inputs show it the way back.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from qiskit_reservoir.circuits.inputs import Sequences
from qiskit_reservoir.learning.driver import Driver
from qiskit_reservoir.learning.forecasting.loop import AffineReadout, Loop, Origin, confine
from qiskit_reservoir.learning.ridge import standardising_gain

JITTERS = (1e-1, 3e-2, 1e-2, 1e-3, 1e-4)
_ALPHAS = np.array([10, 1, 1e-1, 1e-2, 1e-3, 1e-4, 1e-6, 1e-8, 1e-11])
# Among so many trials some win by luck, and more so the fewer rows they see. Each weaker penalty,
# and each later loop, must cut the log error by this much over the root of the held-out rows.
_PENALTY_MARGIN, _LOOP_MARGIN = 0.5, 6.0
_ORIGINS = 16
_HELD_OUT = 0.25
_LONG_RUN = 20  # horizons
_ESCAPE_PENALTY = 1e3  # beyond any difference of log errors
_ROUND_OFF = 1e-9
_EXACT = 1e-20


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """Series to learn one step ahead.

    Attributes:
        positions: The series.
        draws: A standard normal number for each entry, which the jitter scales.
        rows: The rows whose features train the readout; each has a next row in its series.
    """

    positions: Sequences
    draws: np.ndarray
    rows: np.ndarray

    @classmethod
    def of(
        cls, positions: Sequences, washouts: Sequence[int], rng: np.random.Generator
    ) -> TrainingSet:
        """Train on each series from its washout up to its last row but one."""
        spans = zip(positions.bounds[:-1] + washouts, positions.bounds[1:] - 1, strict=True)
        rows = np.concatenate([np.arange(first, stop) for first, stop in spans])
        return cls(positions, rng.normal(size=positions.values.shape), rows)

    @property
    def extremes(self) -> np.ndarray:
        """The lowest and the highest position, shape ``(2, channels)``."""
        return np.array([self.positions.values.min(axis=0), self.positions.values.max(axis=0)])

    @property
    def targets(self) -> np.ndarray:
        """The position after each of ``rows``."""
        return self.positions.values[self.rows + 1]

    def jittered(self, loop: Loop, jitter: float) -> Sequences:
        """Return the series with jitter added, in the reservoir's units."""
        moved = self.positions.values + jitter * self.draws
        return replace(self.positions, values=loop.inputs(moved))

    def run(self, loop: Loop, jitter: float) -> tuple[np.ndarray, Driver, Origin | None]:
        """Return the features of ``rows``, the trained driver, and where a single series ended."""
        wanted = np.zeros(len(self.draws), bool)
        wanted[self.rows], wanted[-1] = True, self.positions.form == "single"
        features, driver = loop.driver.train(self.jittered(loop, jitter), loop.device, wanted)
        history = driver.history
        end = None if history is None else Origin(history, driver.end, features[-1].copy())
        return features[self.rows], driver, end


def choose_regularisation(
    loops: Sequence[Loop],
    data: TrainingSet,
    jitters: Sequence[float],
    horizon: int,
    summed: np.ndarray,
) -> tuple[Loop, float, float]:
    """Return the loop, jitter and penalty that best forecast the last quarter of the training rows.

    Each choice is trained both without that quarter and with it, and counts at the worse of its two
    errors, so that the model which is kept has itself been run in closed loop. The errors of all
    channels and leads enter by their geometric mean, so the distant ones do not drown the near.
    A choice whose long forecasts escape from the observed range ranks after all that stay in it.

    Args:
        loops: The reservoirs to try, on the engine, the safest first. They share their positions.
        data: The training series.
        jitters: The jitters to try.
        horizon: The length of the trial forecasts, if the series have room for it.
        summed: Booleans that mark the differenced channels, whose errors add up.
    """
    split = round((1 - _HELD_OUT) * len(data.rows))
    best, choice = np.inf, (loops[0], jitters[0], float(_ALPHAS[0]))
    for rank, loop in enumerate(loops):
        trials = _trials(loop, data.positions, data.rows[split:], horizon)
        judge = _Judge(loop, trials, data.extremes, summed)
        margins = handicaps(len(data.rows) - split, rank)
        for jitter in jitters:
            features, targets = data.run(loop, jitter)[0], data.targets
            early, final = _ridges(features[:split], targets[:split]), _ridges(features, targets)
            for alpha, margin, without, kept in zip(_ALPHAS, margins, early, final, strict=True):
                if (error := margin + judge.error(without, kept, best - margin)) < best:
                    best, choice = error, (loop, jitter, float(alpha))
    return choice


def handicaps(held_out: int, rank: int = 0) -> np.ndarray:
    """Return what is added to each penalty's log error, for the loop of this rank."""
    margins = _LOOP_MARGIN * rank + _PENALTY_MARGIN * np.arange(len(_ALPHAS))
    return np.asarray(margins / np.sqrt(held_out))


@dataclass(frozen=True, eq=False)
class _Judge:
    """Runs readouts in closed loop from the trials' origins."""

    loop: Loop
    trials: list[tuple[Origin, np.ndarray]]
    seen: np.ndarray
    summed: np.ndarray

    def error(self, without: AffineReadout, kept: AffineReadout, worth: float) -> float:
        """The mean log error, or infinity as soon as that is sure to reach ``worth``."""
        if (held_out := self._log_errors(without, worth)).mean() >= worth:
            return np.inf
        error = float(np.maximum(held_out, self._log_errors(kept, worth)).mean())
        return error + _ESCAPE_PENALTY * self._escapes(kept) if error < worth else np.inf

    def _log_errors(self, readout: AffineReadout, worth: float) -> np.ndarray:
        total = _EXACT
        for origin, true in self.trials:
            miss = confine(self.loop.close(origin, readout, len(true)), self.seen) - true
            total = total + np.where(self.summed, miss.cumsum(axis=0), miss) ** 2
            if np.log(total).mean() >= worth:
                break
        return np.log(total)

    def _escapes(self, readout: AffineReadout) -> bool:
        starts = self.trials[:: -_ORIGINS // 2]
        paths = (self.loop.close(o, readout, _LONG_RUN * len(true)) for o, true in starts)
        return any(np.any(np.abs(confine(path, self.seen) - path) > _ROUND_OFF) for path in paths)


def _trials(
    loop: Loop, positions: Sequences, rows: np.ndarray, horizon: int
) -> list[tuple[Origin, np.ndarray]]:
    """Origins spread over ``rows``, each with the positions that really followed it."""
    owners = np.searchsorted(positions.bounds, rows, side="right") - 1
    room = positions.bounds[owners + 1] - rows - 1
    horizon = min(horizon, max(room.max() // 2, 1))
    (eligible,) = np.nonzero(room >= horizon)
    chosen = eligible[np.unique(np.linspace(0, len(eligible) - 1, _ORIGINS).round().astype(int))]
    trials, done = [], 0
    origin = beginning = loop.beginning()
    for row, first in zip(rows[chosen], positions.bounds[owners[chosen]], strict=True):
        if done <= first:
            origin, done = beginning, first
        origin, done = loop.skip(origin, loop.inputs(positions.values[done : row + 1])), row + 1
        trials.append((origin, positions.values[done : done + horizon]))
    return trials


def _ridges(features: np.ndarray, targets: np.ndarray) -> list[AffineReadout]:
    """What ``TimeSeriesRidge`` would fit for each penalty, all from one decomposition."""
    from sklearn.linear_model import Ridge

    gain, channels = (
        standardising_gain(features.mean(axis=0), features.std(axis=0)),
        targets.shape[1],
    )
    ridge = Ridge(np.repeat(len(features) * _ALPHAS, channels), solver="svd")
    ridge.fit(features * gain, np.tile(targets, len(_ALPHAS)))
    weights = (ridge.coef_ * gain).reshape(len(_ALPHAS), channels, -1)
    return list(map(AffineReadout, weights, ridge.intercept_.reshape(-1, channels)))

"""Compare the early and the late half of a series."""

from typing import NamedTuple

import numpy as np
from scipy import signal, stats


class Halves(NamedTuple):
    """Each feature in the early and the late half of a series; all have shape ``(2, features)``.

    Attributes:
        scores: The change of the mean, and then of the spread, as standard normal scores.
    """

    means: np.ndarray
    mean_errors: np.ndarray
    variances: np.ndarray
    scores: np.ndarray

    @classmethod
    def of(cls, rows: np.ndarray) -> "Halves":
        """Compare the halves of ``rows``, allowing for the correlation of neighbouring rows."""
        if len(rows) < 12:
            raise ValueError(f"Comparing early with late needs 12 rows, but {len(rows)} were run.")
        halves = np.stack([rows[: len(rows) // 2], rows[len(rows) - len(rows) // 2 :]])
        means, errors, mean_scores = _compare(halves)
        spread_scores = _compare(np.abs(halves - np.median(halves, axis=1, keepdims=True)))[2]
        return cls(
            means, errors, halves.var(axis=1, ddof=1), np.stack([mean_scores, spread_scores])
        )

    @property
    def chance(self) -> float:
        """The probability of so large a score among so many, if nothing drifts."""
        return float(min(1, 2 * self.scores.size * stats.norm.sf(np.abs(self.scores).max())))


def _compare(halves: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The means of ``(2, rows, features)``, their errors, and the score of their difference."""
    count, means = halves.shape[1], halves.mean(axis=1)
    # Left in, a steady drift would pass for long correlations and so hide itself.
    centred = signal.detrend(halves, axis=1)
    power = np.square(centred).sum(axis=1)
    lagged = (centred[:, 1:] * centred[:, :-1]).sum(axis=(0, 1))
    correlation = lagged / np.maximum(power.sum(axis=0), 1e-300)
    # A short series understates its correlation by about this much.
    correlation = np.clip(correlation + (2 + 6 * correlation) / count, 0, 1)
    independent = np.maximum(count * (1 - correlation) / (1 + correlation), 3)
    errors = np.sqrt(power / count / (independent - 2))
    ratio = (means[1] - means[0]) / np.maximum(np.hypot(*errors), 1e-12)
    tail = np.maximum(stats.t.sf(np.abs(ratio), 2 * independent - 2), 1e-300)
    return means, errors, np.sign(ratio) * stats.norm.isf(tail)

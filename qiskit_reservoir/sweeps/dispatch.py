"""Hands points to joblib in batches that are sized by time."""

import os
import platform
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs
from threadpoolctl import threadpool_limits

from .parcel import Parcel
from .study import Batch, Report, Study
from .threads import one_thread

# A batch aims at the first time, which dwarfs the cost of sending it. If its points turn out
# slower, the worker returns after the second time, and the rest are sent again.
_AIM_SECONDS, _BUDGET_SECONDS = 0.4, 1.0
_MOST_POINTS = 4096


def _process() -> tuple[str, int]:
    return platform.node(), os.getpid()


def _work(parcel: Parcel, points: np.ndarray, caller: tuple[str, int], workers: int) -> Report:
    with one_thread(is_alone=workers == 1, is_remote=_process() != caller):
        report = parcel.study.run(points, _BUDGET_SECONDS)
    parcel.refuse_draws()
    return report


class Dispatcher:
    """Runs a study on whichever joblib back end is active."""

    def __init__(self, study: Study, n_jobs: int) -> None:
        self._parcel, self._n_jobs = Parcel(study), n_jobs
        self._workers = max(1, effective_n_jobs(n_jobs))
        self._size = 1

    def run(self, pending: np.ndarray, keep: Callable[[Batch], None]) -> None:
        """Evaluate the points where ``pending`` is true, clearing it and calling ``keep``."""
        # Only the thread that limits BLAS can restore it, and worker threads leave in any order.
        with threadpool_limits(1, user_api="blas"):
            self._run(pending, keep)

    def _run(self, pending: np.ndarray, keep: Callable[[Batch], None]) -> None:
        while pending.any():
            parallel = Parallel(self._n_jobs, batch_size=1, return_as="generator_unordered")
            reports = parallel(self._tasks(pending))
            try:
                for batch, seconds, stop in reports:
                    keep(batch)
                    pending[batch.points] = False
                    if stop is not None:
                        raise stop
                    fitting = int(_AIM_SECONDS * len(batch.points) / max(seconds, 1e-9))
                    self._size = max(1, min(fitting, 2 * self._size, _MOST_POINTS))
            except BaseException as error:
                reports.throw(error)  # Stops the workers, and raises the error again.

    def _tasks(self, pending: np.ndarray) -> Iterator[Any]:
        remaining = int(np.count_nonzero(pending))
        window = 16 * _MOST_POINTS
        for start in range(0, len(pending), window):
            points = start + np.flatnonzero(pending[start : start + window])
            while len(points):
                # Batches shrink near the end, so that the workers finish together.
                size = min(self._size, -(-remaining // (2 * self._workers)), len(points))
                yield delayed(_work)(self._parcel, points[:size], _process(), self._workers)
                points, remaining = points[size:], remaining - size

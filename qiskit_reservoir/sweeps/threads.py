"""One thread for each point, so that workers do not compete for the cores."""

import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import scipy.linalg  # noqa: F401  # Its BLAS must be loaded before it can be limited.
from threadpoolctl import threadpool_limits

# Qiskit reads this at each call, and then starts neither threads nor processes.
_EVERY_CALL = {"QISKIT_IN_PARALLEL": "TRUE"}
# Libraries read these once, as they start, so they are never set in the caller's own process.
_AT_START = dict.fromkeys(
    ("RAYON_NUM_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"
)


class _ProcessLimits:
    """Limits on a whole process, which last until the last of its threads leaves."""

    def __init__(self) -> None:
        self._lock, self._holders, self._undo = threading.Lock(), 0, ExitStack()

    @contextmanager
    def held(self, variables: dict[str, str]) -> Iterator[None]:
        with self._lock:
            if not self._holders:
                self._undo.enter_context(_environment(variables))
                self._undo.enter_context(threadpool_limits(1, user_api="blas"))
            self._holders += 1
        try:
            yield
        finally:
            with self._lock:
                self._holders -= 1
                if not self._holders:
                    self._undo.close()


_LIMITS = _ProcessLimits()


@contextmanager
def one_thread(*, is_alone: bool, is_remote: bool) -> Iterator[None]:
    """Limit this worker's threads.

    BLAS is limited even for a lone worker, since its round-off depends on the number of threads.

    Args:
        is_alone: Whether this is the only worker.
        is_remote: Whether this is another process than the caller's.
    """
    variables = {**({} if is_alone else _EVERY_CALL), **(_AT_START if is_remote else {})}
    with _LIMITS.held(variables), ExitStack() as undo:
        if not is_alone:
            import numba

            # These two settings belong to the calling thread.
            undo.callback(numba.set_num_threads, numba.get_num_threads())
            numba.set_num_threads(1)
            undo.enter_context(threadpool_limits(1, user_api="openmp"))
        yield


@contextmanager
def _environment(variables: dict[str, str]) -> Iterator[None]:
    before = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables:
            os.environ.pop(name, None)
        os.environ.update(before)

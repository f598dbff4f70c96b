"""A job whose work was done before it was handed out."""

import uuid
from typing import Any

from qiskit.primitives import BasePrimitiveJob, PrimitiveResult
from qiskit.providers import JobStatus


class FinishedJob(BasePrimitiveJob):
    """Holds a result. Working in the caller's thread keeps errors and Ctrl-C where they belong."""

    def __init__(self, result: PrimitiveResult) -> None:
        super().__init__(str(uuid.uuid4()))
        self._result = result

    def result(self) -> Any:
        """The result."""
        return self._result

    def status(self) -> JobStatus:
        """Always ``JobStatus.DONE``."""
        return JobStatus.DONE

    def done(self) -> bool:
        """Always true."""
        return True

    def in_final_state(self) -> bool:
        """Always true."""
        return True

    def running(self) -> bool:
        """Always false."""
        return False

    def cancelled(self) -> bool:
        """Always false."""
        return False

    def cancel(self) -> bool:
        """Too late; always false."""
        return False

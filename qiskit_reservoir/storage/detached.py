"""What a reloaded model holds in place of its estimator."""

from typing import Any, NoReturn

from ..primitives import ReservoirEstimator


class DetachedEstimator(ReservoirEstimator):
    """Refuses every use, so that a model trained on a device never silently turns to the engine."""

    def _refuse(self, *_args: Any, **_options: Any) -> NoReturn:
        window = "" if self.window is None else f", window={self.window}"
        raise RuntimeError(
            "This model was saved with an estimator, which a file never holds. Give it one again "
            f"with set_params(estimator=ReservoirEstimator(sampler{window})), or choose to "
            "simulate with set_params(estimator=None)."
        )

    run = cost = _refuse

    @property
    def sampler(self) -> NoReturn:
        """There is none, and ``None`` would mean the engine."""
        self._refuse()

    def __repr__(self) -> str:
        return f"<ReservoirEstimator: not saved, window {self.window}>"

"""One label for each sequence."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.linear_model import RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from qiskit_reservoir.learning.base import BaseReservoirModel
from qiskit_reservoir.learning.readout import new_readout
from qiskit_reservoir.learning.washout import choose_washouts


class ReservoirClassifier(ClassifierMixin, BaseReservoirModel):
    """Gives each sequence a label."""

    def __init__(
        self,
        reservoir: Any = None,
        *,
        strategy: str = "pooled",
        readout: Any = None,
        washout: Any = "auto",
        scaling: Any = "auto",
        start: Any = "continue",
        shots: int | None = None,
        estimator: Any = None,
        random_state: Any = None,
    ) -> None:
        super().__init__(
            reservoir,
            readout=readout,
            washout=washout,
            scaling=scaling,
            start=start,
            shots=shots,
            estimator=estimator,
            random_state=random_state,
        )
        self.strategy = strategy

    def fit(self, X: Any, y: Any) -> Self:
        """Train the readout on sequences and their labels."""
        driver, inputs, rng = self._prepare([np.asarray(item) for item in X])
        self.classes_, codes = np.unique(y, return_inverse=True)
        washouts = choose_washouts(self.washout, driver.reservoir, inputs.split(inputs.values))
        features, driver = driver.train(inputs, self._device())
        self._adopt(driver, washouts)
        tables = self._tables(inputs.split(features))
        targets = np.eye(len(self.classes_))[np.repeat(codes, [len(t) for t in tables])]
        default = make_pipeline(StandardScaler(), RidgeCV(np.logspace(-6, 4, 21)))
        readout = default if self.readout is None else new_readout(self.readout, rng)
        self.readout_ = readout.fit(np.concatenate(tables), targets)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Return each sequence's label."""
        features, inputs = self._features([np.asarray(item) for item in X])
        tables = self._tables(inputs.split(features))
        return self.classes_[[self.readout_.predict(t).mean(axis=0).argmax() for t in tables]]

    def _tables(self, features: list[np.ndarray]) -> list[np.ndarray]:
        auto = self.washout == "auto"
        kept = [f[min(self.washout_, len(f) // 4) if auto else self.washout_ :] for f in features]
        return [f.mean(axis=0, keepdims=True) for f in kept] if self.strategy == "pooled" else kept

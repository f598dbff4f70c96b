"""A reservoir's features as a step of a pipeline."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
from sklearn import get_config
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from qiskit_reservoir.learning.base import BaseReservoirModel
from qiskit_reservoir.reservoir import Reservoir

if TYPE_CHECKING:
    from qiskit_reservoir.primitives import ReservoirEstimator


class ReservoirTransformer(TransformerMixin, BaseReservoirModel):
    """Turns each row of a series into the reservoir's features after that row.

    Every series begins from the initial state, and no row is dropped. To leave out a washout, or to
    continue from the end of training, use :class:`ReservoirRegressor` with a ``readout``.

    Args:
        reservoir: As for :class:`ReservoirRegressor`.
        scaling: As for :class:`ReservoirRegressor`.
        shots: As for :class:`ReservoirRegressor`.
        estimator: As for :class:`ReservoirRegressor`. Only :meth:`transform` runs it.
        random_state: Seeds the default reservoir and the shots.

    Attributes:
        reservoir_: The reservoir in use.
        scaling_: The function from the user's units to the reservoir's, or None.
        n_features_in_: The number of input channels.
        feature_names_in_: The columns of ``X``, if they are all strings.
    """

    start = "fresh"

    def __init__(
        self,
        reservoir: Reservoir | None = None,
        *,
        scaling: Literal["auto"] | None = "auto",
        shots: int | None = None,
        estimator: ReservoirEstimator | None = None,
        random_state: int | np.random.Generator | np.random.RandomState | None = None,
    ) -> None:
        self.reservoir = reservoir
        self.scaling = scaling
        self.shots = shots
        self.estimator = estimator
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Choose the reservoir and the scaling for ``X``; nothing runs, and ``y`` is ignored.

        Args:
            X: One series, ``(T,)`` or ``(T, channels)``; a list of series of any lengths; or a
                batch, ``(batch, T, channels)``.
            y: Ignored.

        Returns:
            The transformer.
        """
        self._set_driver(self._prepare(X)[0])
        return self

    def transform(self, X: Any) -> Any:
        """Return features ``(T, features)`` or ``(batch, T, features)``, or a list of arrays."""
        inputs = self._inputs(X)
        if inputs.form != "single" and self._output_format() != "default":
            raise ValueError(
                f"The output is set to {self._output_format()}, which holds one series, but X has "
                "several. Transform them one at a time, or use set_output(transform='default')."
            )
        return inputs.shaped(self._driver.features(inputs, resume=False, device=self._device()))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the reservoir's ``feature_names``; any ``input_features`` must match the fit."""
        check_is_fitted(self)
        if input_features is not None:
            names = list(getattr(self, "feature_names_in_", input_features))
            if names != list(input_features):
                raise ValueError(f"input_features is not equal to feature_names_in_, {names}.")
            if len(names) != self.n_features_in_:
                raise ValueError(
                    "input_features should have length equal to number of features "
                    f"({self.n_features_in_}), got {len(names)}."
                )
        return np.array(self.reservoir_.feature_names, dtype=object)

    def _output_format(self) -> str:
        # scikit-learn has no public way to read what set_output chose.
        chosen = getattr(self, "_sklearn_output_config", {})
        return str(chosen.get("transform", get_config()["transform_output"]))

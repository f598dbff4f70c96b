"""The result of tuning."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from qiskit_reservoir.analysis.frozen import FrozenArrays
from qiskit_reservoir.reservoir import Reservoir

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from pandas import DataFrame


@dataclass(frozen=True, eq=False, repr=False)
class TuningResult(FrozenArrays):
    """A tuned reservoir, and the trials that led to it. All arrays are read-only.

    Attributes:
        reservoir: The best trial's reservoir, with its placement and noise.
        metric: What the losses are: ``"validation NMSE"`` or ``"capacity shortfall"``.
        names: The names of the tuned parameters.
        values: Their values in each trial, shape ``(trials, parameters)``. Row 0 is the start.
        losses: Each trial's loss; infinite if its reservoir could not be scored.
        spent: The evaluations used up to each trial. Those for derivatives are not trials.
        evaluations: The evaluations used in all.
        shots: The shots per row that the losses assume, or ``None`` for exact features.
        interrupted: Whether Ctrl-C ended the search early.
    """

    reservoir: Reservoir
    metric: str
    names: tuple[str, ...]
    values: np.ndarray
    losses: np.ndarray
    spent: np.ndarray
    evaluations: int
    shots: int | None
    interrupted: bool

    @property
    def parameters(self) -> dict[str, float]:
        """The tuned values by name. Pass them as ``start`` to carry on."""
        return dict(zip(self.names, self.values[self.losses.argmin()].tolist(), strict=True))

    @property
    def loss(self) -> float:
        """The least loss. The search chose by it, so it flatters: report the error on new data."""
        return float(self.losses.min())

    @property
    def start_loss(self) -> float:
        """The loss of the first trial, which ``loss`` never exceeds."""
        return float(self.losses[0])

    def to_dataframe(self) -> DataFrame:
        """Return a row per trial, indexed by the evaluations spent: ``loss`` and the parameters."""
        from pandas import DataFrame, Index

        table, index = np.c_[self.losses, self.values], Index(self.spent, name="evaluations")
        return DataFrame(table, index=index, columns=["loss", *self.names])

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw each trial's loss, and the best so far, against the evaluations spent."""
        from qiskit_reservoir.visualization.search import plot_search

        return plot_search(self.spent, self.losses, label=self.metric, ax=ax)

    def __repr__(self) -> str:
        shots = "" if self.shots is None else f" at {self.shots:,} shots"
        return (
            f"Tuned {len(self.names)} parameter(s) in {self.evaluations} evaluations"
            f"{' (interrupted)' if self.interrupted else ''}\n"
            f"  {self.metric}{shots}: {self.start_loss:.3g} -> {self.loss:.3g}\n"
            f"  {self.reservoir!r}"
        )

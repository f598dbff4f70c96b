"""What a survey found: a table, and a picture of the chip."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from .survey_plan import Pair, SurveyPlan
from .tomography_fit import MeasuredTransferMatrix, StepFit

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from pandas import DataFrame

_QUANTITIES = ("spectral_radius", "coherence_influx")


class SurveyResult:
    """The tomography of each pair of a chip."""

    def __init__(
        self, plan: SurveyPlan, fits: Mapping[Pair, StepFit], job_ids: Sequence[str]
    ) -> None:
        self._plan, self._fits, self._job_ids = plan, dict(fits), tuple(job_ids)

    @property
    def num_steps(self) -> int:
        """The number of steps that the influx and the transfer matrices span."""
        return self._plan.num_steps

    @property
    def job_ids(self) -> tuple[str, ...]:
        """The jobs that the data came from."""
        return self._job_ids

    def ptm(self, pair: Sequence[int]) -> MeasuredTransferMatrix:
        """The transfer matrix of a pair, named as in the table: the step's qubit 0 first."""
        fit = self._fits.get(tuple(pair))  # type: ignore[arg-type]
        if fit is None:
            raise ValueError(f"pair must be a measured pair in the table's order, not {pair!r}.")
        if fit.transfer is None:
            raise ValueError(f"pair {pair!r} has no matrix: {fit.spectral_radius.problem}.")
        return fit.transfer

    def to_dataframe(self) -> "DataFrame":
        """One row for each coupler of the chip, indexed by ``qubit_0`` and ``qubit_1``.

        ``status`` is ``"measured"``, ``"failed"``, ``"dead coupler"``, ``"dead qubit"`` or
        ``"not chosen"``. ``spectral_radius`` is that of one step, and ``coherence_influx`` is the
        length of the influx after `num_steps` steps. Each has five more columns: ``_error``, the
        95% interval from ``_low`` to ``_high``, ``_quality``, and ``_predicted`` by the
        calibration. ``problem`` says why a quality is ``"bad"``. The survey's settings are in the
        frame's ``attrs``.
        """
        import pandas as pd

        plan, rows = self._plan, {}
        for pairs, predictions in zip(plan.rounds, plan.predictions, strict=True):
            for (a, b), predicted in zip(pairs, predictions, strict=True):
                fit = self._fits[a, b]
                rows[a, b] = _row("measured" if fit.transfer else "failed", fit, predicted)
        for a, b in plan.couplers:
            if (a, b) not in rows and (b, a) not in rows:
                status = "dead coupler" if [a, b] in plan.dead_couplers else "not chosen"
                status = "dead qubit" if {a, b} & set(plan.dead_qubits) else status
                rows[a, b] = _row(status, StepFit.failed(status), (np.nan, np.nan))
        index = pd.MultiIndex.from_tuples(rows, names=["qubit_0", "qubit_1"])
        table = pd.DataFrame(list(rows.values()), index=index).sort_index()
        table.attrs = {k: getattr(plan, k) for k in ("backend_name", "u", "num_steps", "shots")}
        return table

    def plot(self, ax: "Axes | None" = None, *, quantity: str = "spectral_radius") -> "Axes":
        """Draw ``"spectral_radius"`` or ``"coherence_influx"`` on the chip's coupling map."""
        from ..visualization.chip import plot_chip

        if quantity not in _QUANTITIES:
            raise ValueError(f"quantity must be one of {_QUANTITIES}, got {quantity!r}.")
        plan = self._plan
        found = {pair: getattr(fit, quantity) for pair, fit in self._fits.items() if fit.transfer}
        influx = f"Coherence influx after {plan.num_steps} step{'s' * (plan.num_steps > 1)}"
        return plot_chip(
            [(a, b) for a, b in plan.couplers],
            {pair: estimate.value for pair, estimate in found.items()},
            doubtful=[pair for pair, estimate in found.items() if estimate.problem],
            dead_couplers=[(a, b) for a, b in plan.dead_couplers],
            dead_qubits=plan.dead_qubits,
            label="Spectral radius of one step" if quantity == "spectral_radius" else influx,
            ax=ax,
        )

    def __repr__(self) -> str:
        return f"<SurveyResult: {len(self._fits)} pairs of {self._plan.backend_name}>"

    def __str__(self) -> str:
        plan, table = self._plan, self.to_dataframe()
        tally = ", ".join(f"{n} {status}" for status, n in table["status"].value_counts().items())
        lines = [
            f"Survey of {plan.backend_name} at u = {plan.u}, with num_steps = {plan.num_steps}",
            f"  pairs             {tally}",
        ]
        for name in _QUANTITIES:
            good = table.loc[table[f"{name}_quality"] == "good", name]
            span = f", from {good.min():.4g} to {good.max():.4g}" if len(good) else ""
            lines.append(f"  {name.replace('_', ' '):<18}{len(good)} good{span}")
        return "\n".join(lines)


def _row(status: str, fit: StepFit, predicted: Sequence[float]) -> dict[str, Any]:
    row: dict[str, Any] = {"status": status}
    for name, prediction in zip(_QUANTITIES, predicted, strict=True):
        estimate = getattr(fit, name)
        row[name] = estimate.value
        row |= {f"{name}_{k}": getattr(estimate, k) for k in ("error", "low", "high", "quality")}
        row[f"{name}_predicted"] = prediction
    problems = dict.fromkeys(getattr(fit, name).problem for name in _QUANTITIES)
    return row | {"problem": "; ".join(filter(None, problems))}

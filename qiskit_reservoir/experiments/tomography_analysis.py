"""The analysis of `StepTomography`."""

from typing import Any

import numpy as np
from qiskit_experiments.framework import AnalysisResultData, BaseAnalysis, ExperimentData, Options
from qiskit_experiments.library.tomography.fitters import tomography_fitter_data
from uncertainties import Variable

from .tomography_fit import NUM_MEASUREMENTS, NUM_PREPARATIONS, StepFit, fit_steps


class StepTomographyAnalysis(BaseAnalysis):
    """Finds three results, from the circuits' data and metadata alone.

    - ``ptm``: the `MeasuredTransferMatrix` of all ``num_steps`` steps together. Its qubits are the
      step's, in their order.
    - ``spectral_radius``: that of one step's linear part, with shot noise's bias taken off.
    - ``coherence_influx``: the length of that matrix's influx, with shot noise's share taken off.

    The last two have a standard error, and a 95% interval in the columns ``low`` and ``high``.
    Wherever the quality is ``"bad"``, the column ``problem`` says why. The option ``plot`` turns
    the figure of the matrix and its spectrum on or off.
    """

    @classmethod
    def _default_options(cls) -> Options:
        options = super()._default_options()
        options.plot = True
        return options

    def _run_analysis(self, experiment_data: ExperimentData) -> tuple[list[Any], list[Any]]:
        fit = _fit(experiment_data.data())
        problem = "" if fit.transfer else fit.spectral_radius.problem
        quality = "bad" if problem else "good"
        results = [
            AnalysisResultData("ptm", fit.transfer, quality=quality, extra={"problem": problem})
        ]
        for name in ("spectral_radius", "coherence_influx"):
            found = getattr(fit, name)
            extra = {"low": found.low, "high": found.high, "problem": found.problem}
            value = Variable(found.value, found.error)
            results.append(AnalysisResultData(name, value, quality=found.quality, extra=extra))
        if not (self.options.plot and fit.transfer):
            return results, []
        # Analyses run in a thread, where pyplot is not safe.
        from matplotlib.figure import Figure

        figure = Figure(figsize=(11, 4.8), layout="compressed")
        left, right = figure.subplots(1, 2)
        fit.transfer.plot(left)
        fit.transfer.plot(right, kind="spectrum")
        steps = fit.transfer.num_steps
        figure.suptitle(f"As measured over {steps} step{'s' * (steps > 1)}, shot noise included")
        return results, [figure]


def _fit(data: list[dict[str, Any]]) -> StepFit:
    tags = [datum.get("metadata", {}) for datum in data]
    if not tags or not all("pulse_decay" in tag for tag in tags):
        return StepFit.failed("the data is empty, or not all from StepTomography")
    settings = {(tag["steps"], *tag["u"]) for tag in tags if tag["steps"]}
    if len(settings) > 1:
        return StepFit.failed("the data mixes different inputs or numbers of steps")
    decay = tags[0]["pulse_decay"]
    width = len(decay)
    counts = np.zeros((2, NUM_PREPARATIONS**width, NUM_MEASUREMENTS**width, 2**width), dtype=int)
    for stepped, half in enumerate(counts):
        if part := [d for d in data if bool(d["metadata"]["steps"]) == stepped]:
            outcomes, _, measured, prepared = tomography_fitter_data(part)
            places = np.arange(width)
            half[prepared @ NUM_PREPARATIONS**places, measured @ NUM_MEASUREMENTS**places] = (
                outcomes[0]
            )
    return fit_steps(counts, max(tag["steps"] for tag in tags), decay)

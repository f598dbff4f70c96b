"""`ReservoirAnalysis`."""

import logging
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from qiskit_experiments.framework import (
    AnalysisResultData,
    ArtifactData,
    BaseAnalysis,
    ExperimentData,
    Options,
)
from uncertainties import ufloat

from ..scalars import as_count
from .characterization import findings
from .characterization.findings import Finding
from .characterization.records import Records
from .lengths import Measured

_LOG = logging.getLogger(__name__)

RESULTS = (
    "memory_capacity",
    "echo_state_decay",
    "coherence_influx",
    "nonstationary_indicator",
    "stationarity",
)
# A run counts as washed out once this share of the initial distance is left.
_FORGOTTEN = 0.1


class ReservoirAnalysis(BaseAnalysis):
    """The analysis of a `ReservoirExperiment`.

    It gives the results ``memory_capacity``, ``echo_state_decay``, ``coherence_influx``,
    ``nonstationary_indicator`` and ``stationarity``, an artifact of the same name with the data
    behind each, and one figure. All five rows are always present: one that cannot be told from
    shot noise, or cannot be computed, has the quality ``"bad"`` and says why in ``comment``.

    The decay is a fit to the squared distances, less shot noise's share; steps lose their weight as
    they sink into that noise. The mixed state is the average over all basis states of up to four
    linked qubits. Wider groups are randomised by a measurement, and then flipped in 16 patterns.
    The influx is taken from the same state measured with no step. A parity with a gate between its
    measurements has no such value, so it is compared with its first step.

    It needs nothing but the circuits' counts and metadata.
    """

    @classmethod
    def _default_options(cls) -> Options:
        """Default analysis options.

        Analysis Options:
            washout (int | None): Replaces the experiment's. For observables it can only be longer.
            max_delay (int | None): Replaces the experiment's.
            indicator_window (int): The steps over which the indicator takes each variance.
            plot (bool): Whether to draw the figure.
        """
        options = super()._default_options()
        options.update_options(washout=None, max_delay=None, indicator_window=5, plot=True)
        return options

    def set_options(self, **fields: Any) -> None:
        """Set the options that `_default_options` lists."""
        for name, minimum in (("washout", 0), ("max_delay", 0), ("indicator_window", 2)):
            if name in fields and (fields[name] is not None or minimum):
                fields[name] = as_count(fields[name], name, minimum=minimum)
        super().set_options(**fields)

    def _run_analysis(self, experiment_data: ExperimentData) -> tuple[list[Any], list[Any]]:
        try:
            records = Records(experiment_data.data(), experiment_data.metadata)
        except Exception as error:
            return [_row(name, _failure("analysis", error), None) for name in RESULTS], []
        found, names = self._findings(records), records.design.readout.feature_names
        results = [_row(name, finding, records.shots) for name, finding in found.items()]
        results += [
            ArtifactData(name=name, data={**finding.arrays, "feature_names": list(names)})
            for name, finding in found.items()
            if finding.arrays
        ]
        if not self.options.plot:
            return results, []
        from .characterization.figures import draw

        try:
            return results, [draw(found, names)]
        except Exception:
            _LOG.exception("The figure could not be drawn; the results are unaffected.")
            return results, []

    def _findings(self, records: Records) -> dict[str, Finding]:
        design, options = records.design, self.options
        washout = design.washout if options.washout is None else options.washout
        max_delay = design.max_delay if options.max_delay is None else options.max_delay

        @cache
        def series() -> tuple[np.ndarray, np.ndarray]:
            features, errors = records.series()
            if np.isnan(features[washout:]).any():
                raise ValueError(
                    f"washout is {washout}, but the first {design.washout} rows were not measured."
                )
            return features, errors

        @cache
        def echoes() -> tuple[Measured, Measured]:
            rows = len(design.echo_inputs)
            return records.measured("echo", 0, rows), records.measured("echo", 1, rows)

        recipes: tuple[Callable[[], Finding], ...] = (
            lambda: findings.memory_capacity(records, series(), washout, max_delay),
            lambda: findings.echo_state_decay(records, *echoes()),
            lambda: findings.coherence_influx(records),
            lambda: findings.nonstationary_indicator(*echoes(), options.indicator_window),
            lambda: findings.stationarity(series()[0][washout:], design.readout.feature_names),
        )
        found = {}
        for name, recipe in zip(RESULTS, recipes, strict=True):
            try:
                found[name] = recipe()
            except Exception as error:
                found[name] = _failure(name, error)

        decay, history = found["echo_state_decay"], washout + 1
        if design.window is not None and design.readout.bases:
            history = min(history, design.window)
        if not decay.problem and min(decay.value, 1) ** history > _FORGOTTEN:
            found["memory_capacity"].remark = (
                f"The initial state is not forgotten in {history} steps, so this describes these "
                "circuits and not a long run. Raise washout and window."
            )
        return found


def _failure(name: str, error: Exception) -> Finding:
    """The framework would swallow the exception and leave an empty table."""
    _LOG.warning(
        "The reservoir's %s failed: %s", name, error, exc_info=not isinstance(error, ValueError)
    )
    return Finding(problem=f"Failed with {type(error).__name__}: {error}")


def _row(name: str, finding: Finding, shots: int | None) -> AnalysisResultData:
    # uncertainties warns of an error of zero, which outcomes that never vary would give.
    return AnalysisResultData(
        name=name,
        value=ufloat(finding.value, finding.error or 1 / (shots or 1)),
        quality="bad" if finding.problem else "good",
        extra={
            "comment": f"{finding.problem} {finding.remark}".strip(),
            "shots": shots,
            **finding.columns,
        },
    )

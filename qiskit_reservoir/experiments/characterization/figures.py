"""The figures of the analysis."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ...visualization import plot_memory_curve
from ...visualization.canvas import GUIDE, tick_at_integers
from .findings import Finding

_NAMED_TICKS = 30


def draw(findings: Mapping[str, Finding], names: Sequence[str]) -> Figure:
    """One panel for each result, and two for stationarity. It is safe outside the main thread."""
    figure = Figure(figsize=(13, 7.2), layout="constrained")
    panels = (
        ("memory_capacity", "Memory capacity", _memory),
        ("echo_state_decay", "Echo-state decay", _decay),
        ("nonstationary_indicator", "Nonstationary indicator", _indicator),
        ("coherence_influx", "Coherence influx", _influx),
        ("stationarity", "Stationarity", _means),
        ("stationarity", "Stationarity", _variances),
    )
    for ax, (name, title, panel) in zip(figure.subplots(2, 3).flat, panels, strict=True):
        finding = findings[name]
        if name == "stationarity" and finding.arrays:
            title += f": p = {finding.columns['p_value']:.2g}"
        elif np.isfinite(finding.value):
            title += f": {finding.value:.3f} ± {finding.error:.3f}"
        ax.set_title(title + (" (bad)" if finding.problem else ""))
        if finding.arrays:
            panel(ax, finding, names)
        else:
            ax.set_axis_off()
            ax.text(0.5, 0.5, "Not available; see the result's comment", ha="center")
    return figure


def _memory(ax: Axes, finding: Finding, _names: Sequence[str]) -> None:
    plot_memory_curve(finding.arrays["by_delay"], finding.arrays["by_delay_error"], ax=ax)


def _decay(ax: Axes, finding: Finding, _names: Sequence[str]) -> None:
    data = finding.arrays
    resolved, squares = data["resolved"], data["squared_distance"]
    steps, distances = np.arange(1, len(squares) + 1), np.sqrt(squares + data["shot_noise"])
    shown = np.sqrt(squares[resolved])
    errors = data["squared_distance_error"][resolved] / (2 * shown)
    ax.errorbar(steps[resolved], shown, errors, fmt="o", markersize=4, capsize=2, label="Measured")
    _unresolved(ax, steps[~resolved], distances[~resolved])
    ax.plot(steps, np.sqrt(data["shot_noise"]), linestyle=":", label="Shot noise", **GUIDE)
    if distances.any():
        ax.set_yscale("log", nonpositive="mask")
    if "amplitude" in data:
        limits = ax.get_ylim()
        ax.plot(steps, data["amplitude"] * finding.value ** (steps - 1), color="C1", label="Fit")
        ax.set_ylim(limits)
    ax.set(xlabel="Step", ylabel="Distance between the two states' features")
    tick_at_integers(ax.xaxis)
    ax.legend(frameon=False)


def _indicator(ax: Axes, finding: Finding, _names: Sequence[str]) -> None:
    resolved = finding.arrays["resolved"]
    steps = np.arange(1, len(resolved) + 1)
    for key, label in (
        ("log_traditional_indicator", "Traditional"),
        ("log_indicator", "Nonstationary"),
    ):
        values = np.where(resolved, np.exp(finding.arrays[key]), np.nan)
        ax.plot(steps, values, "o-", markersize=4, label=label)
    ax.axhline(1, **GUIDE)
    ax.set(xlabel="Step", ylabel="Indicator, where above shot noise", yscale="log")
    ax.set_xlim(0, len(steps) + 1)
    tick_at_integers(ax.xaxis)
    ax.legend(frameon=False)


def _unresolved(ax: Axes, steps: np.ndarray, values: np.ndarray) -> None:
    if len(steps):
        ax.plot(steps, values, "o", color="0.6", markersize=4, fillstyle="none", label="Unresolved")


def _influx(ax: Axes, finding: Finding, names: Sequence[str]) -> None:
    ax.bar(range(len(names)), finding.arrays["change"], 0.6, yerr=finding.arrays["change_error"])
    ax.axhline(0, **GUIDE)
    _by_feature(ax, names, f"Change from the mixed state in {finding.columns['steps']} steps")


def _means(ax: Axes, finding: Finding, names: Sequence[str]) -> None:
    _halves(ax, finding.arrays["means"], finding.arrays["mean_errors"])
    _by_feature(ax, names, "Mean")


def _variances(ax: Axes, finding: Finding, names: Sequence[str]) -> None:
    _halves(ax, finding.arrays["variances"], (None, None))
    if finding.arrays["variances"].any():
        ax.set_yscale("log", nonpositive="mask")
    _by_feature(ax, names, "Variance")


def _halves(ax: Axes, values: np.ndarray, errors: Any) -> None:
    for half, (label, shift, marker) in enumerate((("Early", -0.12, "o"), ("Late", 0.12, "s"))):
        positions = np.arange(values.shape[1]) + shift
        ax.errorbar(positions, values[half], errors[half], fmt=marker, markersize=4, label=label)
    ax.legend(frameon=False)


def _by_feature(ax: Axes, names: Sequence[str], label: str) -> None:
    ax.set(xlabel="Feature", ylabel=label, xlim=(-0.6, len(names) - 0.4))
    if len(names) > _NAMED_TICKS:
        tick_at_integers(ax.xaxis)
    else:
        crowded = sum(map(len, names)) > 24
        ax.set_xticks(range(len(names)), names, rotation=90 * crowded, size=8 if crowded else None)

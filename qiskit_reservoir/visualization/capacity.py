"""Plots of memory and information processing capacities."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from .canvas import GUIDE, add_to_legend, as_errors, as_series, axes_or_new, tick_at_integers

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Beyond this many points, markers and error bars merge into a smear.
_DISTINCT_POINTS = 60
_MOST_LEVEL_LABELS = 10
_HIDDEN_TAIL = 0.002


def plot_memory_curve(
    by_delay: ArrayLike,
    errors: ArrayLike | None = None,
    *,
    label: str | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """Plot the linear memory capacity of each delay.

    Every delay is drawn, but the view ends where under 0.2% of the capacity remains.

    Args:
        by_delay: The capacities, of shape ``(delays,)``. Delay 0 is the input just applied.
        errors: Their standard errors, of the same shape.
        label: The curve's name in the legend.
        ax: Where to draw; a new figure by default.
    """
    values = as_series(by_delay, "by_delay")
    spread, delays = as_errors(errors, len(values)), np.arange(len(values))
    ax = axes_or_new(ax)
    tails = np.nancumsum(np.abs(values[::-1]))[::-1]
    last = max(5, int((tails > _HIDDEN_TAIL * tails.max(initial=0)).sum()))
    right = max(1.03 * last, ax.get_xlim()[1] if ax.has_data() else 0)
    sparse = last <= _DISTINCT_POINTS
    (line,) = ax.plot(delays, values, marker="o" if sparse else "", markersize=4)
    if spread is not None and sparse:
        ax.errorbar(delays, values, spread, fmt="none", color=line.get_color(), capsize=2)
    elif spread is not None:
        low, high = values - spread, values + spread
        ax.fill_between(delays, low, high, color=line.get_color(), alpha=0.25, linewidth=0)
    ax.axhline(0, **GUIDE)
    # A fixed scale, so that round-off is never magnified into a curve.
    ax.update_datalim([(0, 0), (0, 1)])
    ax.autoscale_view()
    ax.set_xlim(-0.03 * right, right, auto=None)
    ax.set(xlabel="Delay (steps)", ylabel="Memory capacity")
    tick_at_integers(ax.xaxis)
    add_to_legend(ax, line, label)
    return ax


def plot_capacity_by_degree(
    by_degree: Mapping[int, float], errors: ArrayLike | None = None, *, ax: "Axes | None" = None
) -> "Axes":
    """Plot the information processing capacity of each polynomial degree as a bar.

    Args:
        by_degree: Maps each degree to its capacity.
        errors: The standard errors, in the mapping's order.
        ax: Where to draw; a new figure by default.
    """
    if not hasattr(by_degree, "items"):
        raise TypeError(
            f"by_degree must map degrees to capacities, but is a {type(by_degree).__name__}."
        )
    pairs = dict(by_degree.items())
    degrees = as_series(list(pairs), "by_degree's degrees")
    values = as_series(list(pairs.values()), "by_degree's capacities")
    spread = as_errors(errors, len(values))
    ax = axes_or_new(ax)
    bars = ax.bar(degrees, values, width=0.7, yerr=spread, capsize=3)
    crowded = len(values) > _MOST_LEVEL_LABELS
    figures = [f"{value:z.3f}" for value in values]
    ax.bar_label(bars, figures, padding=3, fontsize="small", rotation=90 * crowded)
    ax.axhline(0, **GUIDE)
    ax.update_datalim([(1, 0), (1, 1)])
    ax.margins(y=0.2 if crowded else 0.1)
    ax.set(xlabel="Degree", ylabel="Capacity", xticks=degrees[:: 1 + len(degrees) // 20])
    return ax


def plot_capacity_against_shots(
    shots: ArrayLike,
    capacities: ArrayLike,
    *,
    limit: float | None = None,
    label: str | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """Plot capacity against the number of shots, on a logarithmic axis.

    Args:
        shots: Positive numbers of shots, of shape ``(points,)``. The capacity at ``inf`` is drawn
            as the limit.
        capacities: The capacity with each, of the same shape.
        limit: The capacity without shot noise, drawn as a dashed line.
        label: The curve's name in the legend.
        ax: Where to draw; a new figure by default.
    """
    counts = as_series(shots, "shots")
    values = as_series(capacities, "capacities", len(counts))
    if not (counts > 0).all():
        raise ValueError(f"shots must be positive, but holds {counts.min():g}.")
    finite = np.isfinite(counts)
    if limit is None and not finite.all():
        limit = values[~finite][0]
    order = np.argsort(counts)[: finite.sum()]
    ax = axes_or_new(ax)
    marker = "o" if len(order) <= _DISTINCT_POINTS else ""
    (line,) = ax.plot(counts[order], values[order], marker=marker, markersize=4)
    add_to_legend(ax, line, label)
    if limit is not None:
        ceiling = ax.axhline(limit, color=line.get_color(), linestyle="--", linewidth=1)
        name = "Without shot noise" if label is None else f"{label}, without shot noise"
        add_to_legend(ax, ceiling, name)
    ax.update_datalim([(1, 0), (1, 1)], updatex=False)
    ax.set(xscale="log", xlabel="Shots", ylabel="Capacity")
    ax.autoscale_view()
    return ax

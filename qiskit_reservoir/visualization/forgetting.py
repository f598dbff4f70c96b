"""The plot of an echo-state indicator."""

import math
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from .canvas import GUIDE, add_to_legend, as_series, axes_or_new, tick_at_integers

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def plot_indicator(
    log_indicator: ArrayLike,
    *,
    rate: float | None = None,
    washout: int | None = None,
    label: str | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """Plot an echo-state indicator against time, on a scale of powers of ten.

    The curve's data are base-10 logarithms, so it can fall far below the smallest double.

    Args:
        log_indicator: The indicator's natural logarithm after each input, of shape ``(T,)``. NaN
            (undefined) leaves a gap. ``-inf`` (exactly zero) is marked on the lower edge, and
            ``inf`` on the upper.
        rate: A predicted change of that logarithm per step, such as the Lyapunov exponent. It is
            drawn as a dashed line from the first finite value.
        washout: A step to mark with a vertical line, if the series reaches it.
        label: The curve's name in the legend.
        ax: Where to draw; a new figure by default.
    """
    from matplotlib.ticker import FuncFormatter

    decades = as_series(log_indicator, "log_indicator") / math.log(10)
    steps, finite = np.arange(len(decades)), np.isfinite(decades)
    ax = axes_or_new(ax)
    # A value between two gaps has no line segment to show it.
    padded = np.pad(finite, 1)
    alone = finite & ~padded[:-2] & ~padded[2:]
    marker = "o" if alone.any() else ""
    (line,) = ax.plot(
        steps, np.where(finite, decades, np.nan), marker=marker, markersize=4, markevery=alone
    )
    add_to_legend(ax, line, label)
    color = line.get_color()
    for value, height, symbol, name in (
        (-np.inf, 0.02, "v", "Exactly zero"),
        (np.inf, 0.98, "^", "Infinite"),
    ):
        if len(off_scale := steps[decades == value]):
            (marks,) = ax.plot(
                off_scale,
                np.full(len(off_scale), height),
                symbol,
                color=color,
                markersize=4,
                markevery=max(1, len(off_scale) // 40),
                transform=ax.get_xaxis_transform(),
            )
            add_to_legend(ax, marks, name if label is None else f"{label}: {name.lower()}")
    if rate is not None and math.isfinite(rate) and finite.any():
        ends = steps[finite][[0, -1]]
        heights = decades[ends[0]] + (ends - ends[0]) * rate / math.log(10)
        (slope,) = ax.plot(ends, heights, "--", color=color, linewidth=1)
        add_to_legend(ax, slope, f"Predicted: ×{math.exp(rate):.5g} per step")
    if washout is not None and washout < len(steps):
        add_to_legend(ax, ax.axvline(washout, linestyle=":", **GUIDE), f"Washout: {washout} steps")
    if np.isnan(decades).all():
        ax.text(0.5, 0.25, "Undefined at every step", ha="center", transform=ax.transAxes)

    ax.axhline(0, **GUIDE)
    # At least two decades, so that a constant indicator looks constant.
    ax.update_datalim([(0, -1), (max(len(steps) - 1, 1), 1)])
    ax.autoscale_view()
    ax.set(xlabel="Step", ylabel="Echo-state indicator")
    tick_at_integers(ax.xaxis)
    tick_at_integers(ax.yaxis)
    ax.yaxis.set_major_formatter(FuncFormatter(lambda power, _: f"$10^{{{power:zg}}}$"))
    return ax

"""The plot of a parameter search."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from .canvas import add_to_legend, as_series, axes_or_new, tick_at_integers

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def plot_search(
    spent: ArrayLike, losses: ArrayLike, *, label: str = "Loss", ax: "Axes | None" = None
) -> "Axes":
    """Plot each trial's loss, and the best so far, against the evaluations spent.

    Args:
        spent: The evaluations used up to each trial, of shape ``(trials,)``.
        losses: Each trial's loss. One that is not finite is left out.
        label: The name of the loss.
        ax: Where to draw; a new figure by default.
    """
    x = as_series(spent, "spent")
    y = as_series(losses, "losses", len(x))
    x, y = x[np.isfinite(y)], y[np.isfinite(y)]
    ax = axes_or_new(ax)
    (best,) = ax.step(x, np.minimum.accumulate(y), where="post")
    (trials,) = ax.plot(x, y, ".", color=best.get_color(), alpha=0.4)
    add_to_legend(ax, best, "Best so far")
    add_to_legend(ax, trials, "Trial")
    ax.set(xlabel="Evaluations", yscale="log" if y.size and y.min() > 0 else "linear")
    ax.set_ylabel(label, parse_math=False)
    tick_at_integers(ax.xaxis)
    return ax

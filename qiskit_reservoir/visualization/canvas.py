"""What the plots share: their axes, their legends and the checks of their data."""

from typing import TYPE_CHECKING, Any

import numpy as np

from ..circuits.inputs import as_real_array

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis

#: The look of a line that marks a limit and holds no data.
GUIDE: dict[str, Any] = {"color": "0.45", "linewidth": 0.8, "zorder": 1}


def axes_or_new(ax: "Axes | None", size: tuple[float, float] = (5.6, 3.6)) -> "Axes":
    """``ax``, or the axes of a new figure whose size is given in inches."""
    from matplotlib.axes import Axes

    if ax is None:
        from matplotlib import pyplot

        return pyplot.subplots(figsize=size, layout="compressed")[1]
    if not isinstance(ax, Axes):
        raise TypeError(f"ax must be one Matplotlib Axes or None, not {type(ax).__name__}.")
    return ax


def as_series(data: Any, argument: str, length: int | None = None) -> np.ndarray:
    """``data`` as a vector of doubles, of this length if one is given."""
    values = as_real_array(data, argument)
    if values.ndim != 1 or length not in (None, len(values)):
        wanted = "be one-dimensional" if length is None else f"have shape ({length},)"
        raise ValueError(f"{argument} must {wanted}, but has shape {values.shape}.")
    return values


def as_errors(errors: Any, length: int) -> np.ndarray | None:
    """The half-lengths of ``length`` error bars, if there are any."""
    if errors is None:
        return None
    values = as_series(errors, "errors", length)
    if (values < 0).any():
        raise ValueError(f"errors must not be negative, but holds {np.nanmin(values):g}.")
    return values


def tick_at_integers(axis: "Axis") -> None:
    """Keep the ticks of an axis that counts something on whole numbers."""
    from matplotlib.ticker import MaxNLocator

    axis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True, min_n_ticks=1))


def add_to_legend(ax: "Axes", handle: Any, label: object) -> None:
    """Name ``handle`` in the legend, with ``label`` exactly as written, unless that is ``None``."""
    if label is None:
        return
    # Matplotlib reads dollar signs as mathematics, and hides names that start with an underscore.
    text = str(label).replace("$", r"\$")
    handle.set_label("\N{ZERO WIDTH SPACE}" + text if text.startswith("_") else text)
    ax.legend(frameon=False)

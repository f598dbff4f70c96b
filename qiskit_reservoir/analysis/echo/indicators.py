"""The echo-state indicators of two trajectories, kept as logarithms."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ...circuits.inputs import as_real_array
from ...scalars import as_count
from ..frozen import FrozenArrays, read_only

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# A deviation or difference this small, relative to the values, is round-off.
_ROUND_OFF = 1e-14


class Scaled(NamedTuple):
    """The rows ``values[t] * exp(logs[t])``, which may lie far below the smallest double."""

    values: np.ndarray
    logs: np.ndarray

    @classmethod
    def of(cls, rows: np.ndarray) -> "Scaled":
        """Ordinary rows, scaled so that their squares neither overflow nor underflow."""
        squares = np.einsum("tf,tf->t", rows, rows)
        if ((squares > 1e-190) & (squares < 1e190)).all():
            return cls(rows, np.zeros(len(rows)))
        peaks = np.abs(rows).max(axis=1, initial=1e-300)
        scales = np.where((peaks < 1e-100) | (peaks > 1e100), peaks, 1.0)
        return cls(rows / scales[:, None], np.log(scales))

    def log_norms(self) -> np.ndarray:
        """The logarithm of each row's length."""
        with np.errstate(divide="ignore"):
            return self.logs + 0.5 * np.log(np.einsum("tf,tf->t", self.values, self.values))

    def log_spreads(self, window: int) -> np.ndarray:
        """``log(sqrt(|Var|))`` over the window that ends at each row; NaN where undefined."""
        from .kernels import log_spreads

        return log_spreads(np.ascontiguousarray(self.values), self.logs, window, _ROUND_OFF)


@dataclass(frozen=True, eq=False, repr=False)
class Indicators(FrozenArrays):
    r"""How two trajectories :math:`f, f'` under the same inputs approach each other.

    .. math::

        I_\text{ESP}(t) = \frac{\|f_t - f'_t\|}{\|s_0 - s'_0\|}, \qquad
        V(t) = \sqrt{\frac{\min(\|\mathrm{Var}_t f\|, \|\mathrm{Var}_t f'\|)}
                          {\min(\|\mathrm{Var}_w f\|, \|\mathrm{Var}_w f'\|)}}, \qquad
        I_\text{NS}(t) = \frac{I_\text{ESP}(t)}{V(t)}

    :math:`\mathrm{Var}_t` is each feature's variance over the :math:`w` rows that end at :math:`t`.
    Every array has shape ``(T,)``. NaN means undefined: the first window is not yet full, or the
    value is lost in round-off. A logarithm of ``-inf`` means exactly zero.

    Attributes:
        log_traditional_indicator: :math:`\ln I_\text{ESP}`.
        log_variance_decay: :math:`\ln V`.
        window: The window :math:`w`.
    """

    log_traditional_indicator: np.ndarray
    log_variance_decay: np.ndarray
    window: int

    @property
    def log_indicator(self) -> np.ndarray:
        r"""The nonstationary indicator's logarithm, :math:`\ln I_\text{NS}`."""
        return read_only(self.log_traditional_indicator - self.log_variance_decay)

    @property
    def variance_decay(self) -> np.ndarray:
        """:math:`V`, which stays near 1 while the features keep varying."""
        with np.errstate(over="ignore"):
            return read_only(np.exp(self.log_variance_decay))

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Plot both indicators against time."""
        from ...visualization import plot_indicator

        ax = plot_indicator(self.log_traditional_indicator, label="Traditional", ax=ax)
        return plot_indicator(self.log_indicator, label="Nonstationary", ax=ax)

    def __repr__(self) -> str:
        return f"<Indicators of {len(self.log_variance_decay)} steps, window {self.window}>"

    def __str__(self) -> str:
        return (
            f"Echo-state indicators after {len(self.log_variance_decay)} steps "
            f"(window {self.window})\n"
            f"  traditional     {power_of_ten(self.log_traditional_indicator[-1])}\n"
            f"  nonstationary   {power_of_ten(self.log_indicator[-1])}\n"
            f"  variance decay  {power_of_ten(self.log_variance_decay[-1])}"
        )


def echo_indicators(
    first: ArrayLike, second: ArrayLike, *, window: int = 20, initial_distance: float | None = None
) -> Indicators:
    """Return the echo-state indicators of two recorded trajectories.

    The two runs must have had the same inputs and different initial states. Their difference cannot
    fall below the shot noise; where it is only round-off, the indicators are NaN.

    Args:
        first: Features of shape ``(T,)`` or ``(T, features)``.
        second: The same from the other initial state.
        window: The rows over which each variance is taken.
        initial_distance: The distance between the initial states. By default, that between the
            first rows.
    """
    from .kernels import log_distances  # loads Numba

    one, other = _trajectory(first, "first"), _trajectory(second, "second")
    if one.shape != other.shape:
        raise ValueError(
            f"first and second must have the same shape, but have {one.shape} and {other.shape}."
        )
    window = checked_window(window, len(one), "first")
    if hasattr(first, "columns") and hasattr(second, "columns"):
        names = list(first.columns), list(second.columns)
        if names[0] != names[1]:
            raise ValueError(f"first and second must have the same columns, but have {names}.")
    distances = log_distances(one, other, _ROUND_OFF)
    if initial_distance is None:
        start = distances[0]
        if not np.isfinite(start):
            raise ValueError(
                "first and second have the same first row, so initial_distance must be given."
            )
    else:
        given = as_real_array(initial_distance, "initial_distance")
        if given.ndim or not 0 < given < np.inf:
            raise ValueError(
                f"initial_distance must be a positive, finite number, not {initial_distance!r}."
            )
        start = math.log(given)
    spreads = np.minimum(*(Scaled.of(rows).log_spreads(window) for rows in (one, other)))
    return Indicators(distances - start, spreads - spreads[window - 1], window)


def checked_window(window: Any, rows: float, argument: str) -> int:
    """``window``, if it fits the ``rows`` of ``argument``."""
    if as_count(window, "window", minimum=2) > rows:
        raise ValueError(f"window is {window}, but {argument} has only {rows} rows.")
    return int(window)


def power_of_ten(log: float) -> str:
    """``exp(log)`` as text, even where no double can hold it."""
    if math.isnan(log):
        return "undefined"
    if math.isinf(log) or abs(log) < 700:
        return f"{math.exp(log):.3g}"
    exponent, fraction = divmod(log / math.log(10), 1)
    return f"{10**fraction:.3g}e{exponent:+.0f}"


def _trajectory(data: ArrayLike, argument: str) -> np.ndarray:
    rows = as_real_array(data, argument)
    if rows.ndim not in (1, 2) or not rows.size:
        raise ValueError(f"{argument} must have shape (T,) or (T, features), not {rows.shape}.")
    rows = rows.reshape(len(rows), -1)
    if not (finite := np.isfinite(rows)).all():
        raise ValueError(f"{argument} must be finite, but row {finite.all(1).argmin()} is not.")
    return np.ascontiguousarray(rows)

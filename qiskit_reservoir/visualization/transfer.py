"""Plots of a Pauli transfer matrix and of its spectrum."""

from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from qiskit.quantum_info import PTM, Chi, Choi, Operator, SuperOp

from ..circuits.inputs import as_real_array
from .canvas import GUIDE, add_to_legend, axes_or_new

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_TICKS = 16
# Eigenvalues that agree to this many decimals are one dot on the page.
_VISIBLE_DECIMALS = 3


def plot_ptm(matrix: ArrayLike, *, ax: "Axes | None" = None) -> "Axes":
    """Draw a Pauli transfer matrix as a heat map, with its coherence influx ruled off.

    The colour scale is stretched near zero, so that a weak influx still shows.

    Args:
        matrix: A real matrix of shape ``(4**n, 4**n)`` in Qiskit's order, or the ``(2, 2)`` matrix
            of a multiplicative reservoir.
        ax: Where to draw; a new figure by default.
    """
    from matplotlib.colors import AsinhNorm

    values = _real_matrix(matrix)
    size = len(values)
    names = ["1", "x"]
    if size > 2:
        names = ["".join(letters) for letters in product("IXYZ", repeat=size.bit_length() // 2)]
    ax = axes_or_new(ax, (6, 4.8))
    reach = max(1.0, np.abs(values).max())
    image = ax.imshow(values, cmap="RdBu_r", norm=AsinhNorm(0.03 * reach, -reach, reach))
    levels = reach * np.array([-1, -0.3, -0.1, -0.03, 0, 0.03, 0.1, 0.3, 1])
    bar = ax.figure.colorbar(image, ax=ax, ticks=levels, format="{x:.3g}", label="Matrix element")
    bar.minorticks_off()
    if size <= 64:  # Beyond that, the rules would hide the column that they set apart.
        ax.axhline(0.5, **GUIDE)
        ax.axvline(0.5, **GUIDE)
    ticks = range(0, size, max(1, size // _MOST_TICKS))
    style: dict[str, Any] = {"fontfamily": "monospace", "fontsize": "small"}
    ax.set_xticks(ticks, [names[k] for k in ticks], rotation=90 if size > 4 else 0, **style)
    ax.set_yticks(ticks, [names[k] for k in ticks], **style)
    ax.set(xlabel="Before the step (first column: influx $b$)", ylabel="After the step")
    return ax


def plot_spectrum(
    eigenvalues: ArrayLike, *, label: str | None = None, ax: "Axes | None" = None
) -> "Axes":
    """Plot eigenvalues in the unit disc, with a dashed circle at the spectral radius.

    Eigenvalues that coincide have their number written beside them.

    Args:
        eigenvalues: Complex numbers, of shape ``(count,)``: usually those of the block ``W``.
        label: Their name in the legend.
        ax: Where to draw; a new figure by default.
    """
    values = np.asarray(eigenvalues)
    if values.dtype.kind not in "iufc":
        raise TypeError(f"eigenvalues must hold numbers, but its type is {values.dtype}.")
    if values.ndim != 1:
        raise ValueError(f"eigenvalues must be one-dimensional, but has shape {values.shape}.")
    if not np.isfinite(values).all():
        raise ValueError("eigenvalues must be finite, but holds NaN or infinity.")
    ax = axes_or_new(ax, (4.8, 4.8))
    radius = float(np.abs(values).max(initial=0))
    (dots,) = ax.plot(values.real, values.imag, "o", markersize=5 if len(values) < 100 else 2.5)
    color = dots.get_color()
    turn = np.exp(2j * np.pi * np.linspace(0, 1, 361))
    ax.plot(turn.real, turn.imag, **GUIDE)
    (rim,) = ax.plot(radius * turn.real, radius * turn.imag, "--", color=color, linewidth=0.8)
    places, counts = np.unique(values.round(_VISIBLE_DECIMALS), return_counts=True)
    for k in np.argsort(-counts)[: min(_MOST_TICKS, (counts > 1).sum())]:
        ax.annotate(
            f"×{counts[k]}",
            (places[k].real, places[k].imag),
            (3, 3),
            textcoords="offset points",
            color=color,
            fontsize="small",
        )
    # Room for the legend above the disc.
    reach = max(1.0, radius)
    ax.update_datalim([(-reach, -reach), (reach, 1.15 * reach)])
    ax.margins(x=0.08)
    ax.locator_params(nbins=6)
    ax.set(aspect="equal", xlabel="Real part", ylabel="Imaginary part")
    # Slow forgetting must not be rounded to none.
    figure = f"{radius:.{12 if abs(radius - 1) < 1e-5 else 6}g}"
    name = "Spectral radius" if label is None else f"{label}: spectral radius"
    add_to_legend(ax, rim, f"{name} {figure}")
    return ax


def _real_matrix(matrix: ArrayLike) -> np.ndarray:
    if isinstance(matrix, Chi | Choi | Operator | SuperOp):  # These would pass for arrays.
        matrix = PTM(matrix).data
    # Qiskit's PTM holds real numbers in a complex array.
    values = as_real_array(np.real_if_close(matrix, tol=1e-10), "matrix")
    size = len(values) if values.ndim else 0
    is_power_of_four = size.bit_count() == 1 and size.bit_length() % 2 == 1 and size > 1
    if values.shape != (size, size) or not (is_power_of_four or size == 2):
        raise ValueError(f"matrix must have shape (4**n, 4**n), but has shape {values.shape}.")
    if not np.isfinite(values).all():
        raise ValueError("matrix must be finite, but holds NaN or infinity.")
    return values

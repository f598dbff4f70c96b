"""Plots of plain arrays. Each takes optional Matplotlib axes, and returns the axes it drew on."""

from .capacity import plot_capacity_against_shots, plot_capacity_by_degree, plot_memory_curve
from .chip import plot_chip
from .forgetting import plot_indicator
from .search import plot_search
from .transfer import plot_ptm, plot_spectrum

__all__ = [
    "plot_capacity_against_shots",
    "plot_capacity_by_degree",
    "plot_chip",
    "plot_indicator",
    "plot_memory_curve",
    "plot_ptm",
    "plot_search",
    "plot_spectrum",
]

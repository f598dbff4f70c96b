"""Plots of plain arrays. Each takes optional Matplotlib axes, and returns the axes it drew on."""

from .capacity import plot_capacity_against_shots, plot_capacity_by_degree, plot_memory_curve
from .forgetting import plot_indicator
from .transfer import plot_ptm, plot_spectrum

__all__ = [
    "plot_capacity_against_shots",
    "plot_capacity_by_degree",
    "plot_indicator",
    "plot_memory_curve",
    "plot_ptm",
    "plot_spectrum",
]

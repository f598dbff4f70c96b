"""Metrics of many reservoirs over a grid of settings: in parallel, seeded and resumable."""

from .api import sweep

__all__ = ["sweep"]

"""Run a reservoir on the engine."""

from .run import Stream, simulate
from .transfer import step_matrix

__all__ = ["Stream", "simulate", "step_matrix"]

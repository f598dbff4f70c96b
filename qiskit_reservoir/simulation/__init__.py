"""Run a reservoir on the engine."""

from .run import simulate
from .stream import Stream
from .transfer import step_matrix

__all__ = ["Stream", "simulate", "step_matrix"]

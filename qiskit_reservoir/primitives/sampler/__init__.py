"""Sample ordinary circuits on the engine."""

from .sampler import ReservoirSampler

__all__ = ["ReservoirSampler"]

"""V2 primitives: a sampler on the engine."""

from .sampler import ReservoirSampler

__all__ = ["ReservoirSampler"]

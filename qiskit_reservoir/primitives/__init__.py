"""V2 primitives: an estimator of a reservoir's features, and a sampler on the engine."""

from .estimator import Cost, IncompleteRunError, JobLimits, ReservoirEstimator, ReservoirJob
from .sampler import ReservoirSampler

__all__ = [
    "Cost",
    "IncompleteRunError",
    "JobLimits",
    "ReservoirEstimator",
    "ReservoirJob",
    "ReservoirSampler",
]

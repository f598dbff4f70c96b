"""Estimate a reservoir's features with any V2 sampler."""

from .estimator import ReservoirEstimator
from .job import IncompleteRunError, ReservoirJob
from .packing import Cost, JobLimits

__all__ = ["Cost", "IncompleteRunError", "JobLimits", "ReservoirEstimator", "ReservoirJob"]

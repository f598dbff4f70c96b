"""Capacities from a reservoir's stationary moments, with no simulated series."""

from .api import exact_capacity
from .shots import Eigentasks, ShotCurve, capacity_against_shots, eigentasks

__all__ = ["Eigentasks", "ShotCurve", "capacity_against_shots", "eigentasks", "exact_capacity"]

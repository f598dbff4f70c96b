"""Quantum reservoir computing with Qiskit: one step circuit, simulated, analysed and trained."""

from .reservoir import Reservoir
from .simulation import Stream, simulate

__all__ = ["Reservoir", "Stream", "simulate"]

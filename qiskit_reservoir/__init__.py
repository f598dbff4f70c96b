"""Quantum reservoir computing with Qiskit: one step circuit, simulated, analysed and trained."""

from .reservoir import Reservoir
from .simulation import Stream, simulate
from .storage import load, save
from .sweeps import sweep

__all__ = ["Reservoir", "Stream", "load", "save", "simulate", "sweep"]

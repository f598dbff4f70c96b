"""One versioned, pickle-free file format for reservoirs, streams, models and results."""

from .files import load, save

__all__ = ["load", "save"]

"""Checks of the single numbers that public functions take."""

import math
from numbers import Integral, Real


def as_count(value: object, name: str, *, minimum: int = 1) -> int:
    """Return an integer of at least ``minimum``, or raise an error that names the argument."""
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(f"{name} must be an integer, got {value!r}.")
    if int(value) < minimum:
        raise ValueError(f"{name} must be at least {minimum}, got {value}.")
    return int(value)


def as_real(value: object, name: str) -> float:
    """Return a finite real number, or raise an error that names the argument."""
    if not isinstance(value, Real):
        raise TypeError(f"{name} must be a real number, got {value!r}.")
    if not math.isfinite(value):
        raise ValueError(f"{name} must be finite, got {value}.")
    return float(value)

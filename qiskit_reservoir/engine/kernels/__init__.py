"""Numba loops, and the encodings that feed them."""

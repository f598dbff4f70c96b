"""Noise as plain, serialisable data."""

"""Placement, scheduling, and noise as plain, serialisable data."""

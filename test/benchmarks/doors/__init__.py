"""Races every public entry point against the best way to do its job without this package."""

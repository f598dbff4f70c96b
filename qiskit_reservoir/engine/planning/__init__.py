"""Passes that turn a component's operations into the cheapest kernel."""

"""How much of its past inputs a reservoir's features hold."""

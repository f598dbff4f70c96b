"""From a reservoir's circuit and noise to a `Program`, and from its features to reads."""

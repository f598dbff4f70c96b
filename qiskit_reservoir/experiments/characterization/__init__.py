"""The parts of `ReservoirExperiment`: its design, its circuits, and the statistics of its shots."""

"""How a sampler reads a reservoir's features: which circuits to run, and what their shots mean.

`plan_readings` lists the circuits, `ReadingCircuits` builds them, and a `Tally` counts their shots.
"""

from .circuits import REGISTER, Layout, ReadingCircuits
from .decoding import Readout, Tally, bit_planes, count_ones
from .readings import Readings, checked_window, grouped, plan_readings
from .translation import one_qubit_gates, translated

__all__ = [
    "REGISTER",
    "Layout",
    "ReadingCircuits",
    "Readings",
    "Readout",
    "Tally",
    "bit_planes",
    "checked_window",
    "count_ones",
    "grouped",
    "one_qubit_gates",
    "plan_readings",
    "translated",
]

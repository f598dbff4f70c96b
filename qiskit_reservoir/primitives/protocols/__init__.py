"""How a sampler reads a reservoir's features: which circuits to run, and what their shots mean.

::

    circuits, tally = ReadingCircuits(reservoir), Tally(reservoir, len(inputs))
    for reading in plan_readings(reservoir, [0, len(inputs)], window):
        circuit = circuits.bound(inputs[reading.start : reading.stop], reading.basis)
        tally.add(reading, ...)  # its shots, as booleans of shape (shots, clbits)
    evs, stds = tally.features()
"""

from .circuits import REGISTER, ReadingCircuits, widen
from .decoding import Tally, observable_values, parity_values
from .readings import Reading, checked_window, plan_readings
from .translation import one_qubit_gates, translated

__all__ = [
    "REGISTER",
    "Reading",
    "ReadingCircuits",
    "Tally",
    "checked_window",
    "observable_values",
    "one_qubit_gates",
    "parity_values",
    "plan_readings",
    "translated",
    "widen",
]

"""How hard a forecaster drives its reservoir, when its features are exact.

Over its whole input range a chain is strongly nonlinear. A readout trained on a few hundred noisy
rows then answers a state that it has not seen, such as a larger cycle, almost at random, and the
closed loop compounds that. Driven gently, the features are nearly linear in the past inputs, and
the ridge penalty decides how much of their small nonlinear part to use. Shot noise would drown that
part, and a readout that does not standardise would lose it, so they keep the whole range.

The range was chosen on other rows and series than those of test/benchmarks/forecasting.py.
"""

from dataclasses import replace
from functools import lru_cache

from qiskit_reservoir.reservoir import Reservoir, from_specification, specification_of

_GENTLE_RANGE = -0.25, 0.25


@lru_cache(maxsize=8)
def gentle(chain: Reservoir) -> Reservoir:
    """Return the default reservoir with a narrow input range."""
    ranges = (_GENTLE_RANGE,) * chain.num_channels
    return from_specification(replace(specification_of(chain), input_range=ranges))

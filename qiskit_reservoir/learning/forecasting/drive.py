"""How hard a forecaster drives its default reservoir, when the features are exact.

Over its whole input range a chain is strongly nonlinear. A readout trained on a few hundred noisy
rows then answers a state that it has not seen, such as a larger cycle, almost at random, and the
closed loop compounds that. Driven gently, the features are nearly linear in the past inputs, and
the ridge penalty decides how much of their small nonlinear part to use. Long, clean chaos can still
gain from the whole range, so the search tries both.
"""

from dataclasses import replace
from functools import lru_cache

from qiskit_reservoir.learning.forecasting.loop import Loop
from qiskit_reservoir.reservoir import Reservoir, from_specification, specification_of

_GENTLE_RANGE = -0.25, 0.25


def gently(loop: Loop) -> Loop:
    """Return the loop with its series scaled into a narrow input range."""
    driver, reservoir = loop.driver, _narrowed(loop.driver.reservoir)
    scaling = driver.scaling and replace(driver.scaling, input_range=reservoir.input_range)
    return replace(loop, driver=replace(driver, reservoir=reservoir, scaling=scaling))


@lru_cache(maxsize=8)
def _narrowed(chain: Reservoir) -> Reservoir:
    ranges = (_GENTLE_RANGE,) * chain.num_channels
    return from_specification(replace(specification_of(chain), input_range=ranges))

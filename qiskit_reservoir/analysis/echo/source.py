"""The inputs that an analysis tries: random draws, quadrature nodes and grids."""

from dataclasses import dataclass, replace

import numpy as np

from ...simulation.linear import AnyReservoir
from ..distributions import InputDistribution, Marginal, checked_draws


@dataclass(frozen=True)
class Source:
    """Inputs from ``distribution``, checked against what the step of ``reservoir`` can take."""

    reservoir: AnyReservoir
    distribution: InputDistribution

    def draw(self, rng: np.random.Generator, *shape: int) -> np.ndarray:
        """Independent inputs, of shape ``(*shape, channels)``."""
        return self.checked(self.distribution.sample(rng, *shape))

    def explore(self, rng: np.random.Generator, *shape: int) -> np.ndarray:
        """As `draw`, but with rare values as likely as common ones.

        Whether a channel forgets depends on which inputs can occur, and not on how often.
        """
        rows = np.empty((*shape, len(self.distribution.marginals)))
        for channel, marginal in enumerate(self.distribution.marginals):
            if marginal.is_discrete:
                rows[..., channel] = rng.choice(marginal.rule(0).nodes, shape)
            else:
                rows[..., channel] = marginal.sample(rng, shape)
        return self.checked(rows)

    def rows(self, channels: tuple[int, ...], values: np.ndarray) -> np.ndarray:
        """Whole input rows with ``values`` on ``channels``, and the others at their medians."""
        rows = np.empty((len(values), len(self.distribution.marginals)))
        rows[:] = [quantiles(marginal, np.array(0.5)) for marginal in self.distribution.marginals]
        rows[:, list(channels)] = values
        return self.checked(rows)

    def over_range(self) -> "Source":
        """Inputs uniform on the reservoir's ``input_range``."""
        marginals = tuple(Marginal(*limits) for limits in self.reservoir.input_range.tolist())
        return replace(self, distribution=InputDistribution(marginals))

    def checked(self, rows: np.ndarray) -> np.ndarray:
        """``rows``, if the step can take them."""
        return checked_draws(self.reservoir, rows)


def quantiles(marginal: Marginal, fractions: np.ndarray) -> np.ndarray:
    """The inputs below which the given ``fractions`` of all draws lie."""
    if marginal.law is None:
        return marginal.low + (marginal.high - marginal.low) * fractions
    return np.asarray(marginal.law.ppf(fractions), dtype=float)

"""Inputs that are independent from step to step and from channel to channel."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from ..simulation.linear import AnyReservoir, parse_inputs
from .frozen import read_only

_PANEL = np.polynomial.legendre.leggauss(32)
_MAX_SUPPORT = 4096


class Rule(NamedTuple):
    """A quadrature: ``E[f(u)] = weights @ f(nodes)``."""

    nodes: np.ndarray
    weights: np.ndarray

    def polynomials(self, degree: int) -> np.ndarray:
        """The orthonormal polynomials at the nodes, times ``sqrt(weights)``.

        Returns:
            Shape ``(nodes, degree + 1)``. An input with ``n`` values has zeros from degree ``n``.
        """
        columns = np.zeros((len(self.nodes), degree + 1))
        columns[:, 0] = np.sqrt(self.weights)
        centred = self.nodes - self.weights @ self.nodes
        for d in range(1, min(degree + 1, len(self.nodes))):
            column = centred * columns[:, d - 1]
            for _ in range(2):
                column -= columns[:, :d] @ (column @ columns[:, :d])
            columns[:, d] = column / np.sqrt(column @ column)
        return columns


@lru_cache
def _panels(level: int) -> Rule:
    """Gauss-Legendre on each of ``2**level`` equal parts of [0, 1]."""
    count = 1 << level
    nodes = (np.arange(count)[:, None] + (_PANEL[0] + 1) / 2) / count
    return Rule(nodes.ravel(), np.tile(_PANEL[1], count) / (2 * count))


@lru_cache
def _uniform_rule(low: float, high: float, level: int) -> Rule:
    fractions, weights = _panels(level)
    # In the angle arccos(u), sqrt(1 - u**2) is smooth.
    angles = np.pi * fractions
    nodes, weights = low + (high - low) * np.sin(angles / 2) ** 2, weights * np.sin(angles)
    return Rule(read_only(nodes), read_only(weights / weights.sum()))


@dataclass(frozen=True)
class Marginal:
    """One channel's distribution: a SciPy ``law``, or else uniform from ``low`` to ``high``."""

    low: float
    high: float
    law: Any = None

    @property
    def is_discrete(self) -> bool:
        """Whether the channel takes separate values."""
        return hasattr(self.law, "pmf")

    def sample(self, rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
        """Independent draws."""
        if self.law is None:
            return rng.uniform(self.low, self.high, shape)
        if hasattr(getattr(self.law, "dist", self.law), "xk"):
            # SciPy's own draws can truncate listed values to integers.
            values, weights = self._values()
            return rng.choice(values, shape, p=weights)
        return np.asarray(self.law.rvs(size=shape, random_state=rng), dtype=float)

    def rule(self, level: int) -> Rule:
        """A quadrature with ``32 * 2**level`` nodes, or a discrete input's values."""
        if self.is_discrete:
            return self._values()
        if self.law is None:
            return _uniform_rule(self.low, self.high, level)
        fractions, weights = _panels(level)
        # Quantiles on a tanh-sinh scale cope with tails and with densities that diverge.
        t = 9 * fractions - 4.5
        tails = 1 / (1 + np.exp(np.pi * np.sinh(np.abs(t))))
        nodes = np.concatenate([self.law.ppf(tails[t < 0]), self.law.isf(tails[t >= 0])])
        weights = weights * np.cosh(t) * tails * (1 - tails)
        nodes, weights = nodes[np.isfinite(nodes)], weights[np.isfinite(nodes)]
        return Rule(nodes, weights / weights.sum())

    def check_tails(self, polynomials: np.ndarray) -> None:
        """Refuse `Rule.polynomials` that live on the farthest nodes, as when a moment diverges."""
        for end, limit in ((0, self.low), (-1, self.high)):
            if abs(limit) == np.inf and not np.abs(polynomials[end]).max() < 1e-4:
                raise ValueError(
                    f"distribution has tails too heavy for degree {polynomials.shape[1] - 1}, "
                    "which needs finite moments up to twice that order."
                )

    def _values(self) -> Rule:
        family = getattr(self.law, "dist", self.law)
        if hasattr(family, "xk"):
            values, weights = family.xk + (self.low - family.xk[0]), family.pk
        else:
            first = self.low if np.isfinite(self.low) else self.law.ppf(1e-16)
            last = self.high if np.isfinite(self.high) else 2 * self.law.isf(1e-15) - first
            if not last - first < _MAX_SUPPORT:
                raise ValueError(f"distribution must take at most {_MAX_SUPPORT} values.")
            values = np.arange(first, last + 1)
            weights = self.law.pmf(values)
        return Rule(values[weights > 0].astype(float), weights[weights > 0] / weights.sum())


@dataclass(frozen=True)
class InputDistribution:
    """The distribution of one step's inputs, with a `Marginal` for each channel."""

    marginals: tuple[Marginal, ...]

    def sample(self, rng: np.random.Generator, *shape: int) -> np.ndarray:
        """Draws with shape ``(*shape, channels)``."""
        draws = np.empty((*shape, len(self.marginals)))
        for channel, marginal in enumerate(self.marginals):
            draws[..., channel] = marginal.sample(rng, shape)
        return draws


def input_distribution(
    input_range: Sequence[tuple[float, float]], distribution: Any = None
) -> InputDistribution:
    """Uniform on ``input_range``, or a frozen SciPy ``distribution``: one, or one per channel."""
    if distribution is None:
        return InputDistribution(tuple(Marginal(low, high) for low, high in input_range))
    count = len(input_range)
    laws = distribution if isinstance(distribution, list | tuple) else [distribution] * count
    if len(laws) != count:
        raise ValueError(f"distribution needs one entry for each of {count} channels: {len(laws)}.")
    return InputDistribution(tuple(map(_marginal, laws)))


def checked_draws(reservoir: AnyReservoir, rows: np.ndarray) -> np.ndarray:
    """``rows``, of shape ``(..., channels)``, if the reservoir's step can take them."""
    try:
        parse_inputs(reservoir, rows.reshape(math.prod(rows.shape[:-1]), rows.shape[-1]), "draws")
    except ValueError as error:
        raise ValueError(
            "distribution, which is by default uniform on the reservoir's input_range, "
            f"includes inputs that the step cannot take: {error}"
        ) from None
    return rows


def _marginal(law: Any) -> Marginal:
    is_family = getattr(law, "numargs", 0) > 0
    if is_family or not all(hasattr(law, name) for name in ("rvs", "ppf", "isf", "support")):
        raise TypeError(
            "distribution must be a frozen SciPy distribution, such as "
            f"scipy.stats.beta(2, 2, loc=-1, scale=2), or one per channel, not {law!r}."
        )
    low, high = law.support()
    if np.ndim(low) or not low <= high:
        raise ValueError("distribution must have valid, scalar parameters.")
    is_uniform = getattr(law, "dist", law).name == "uniform"
    return Marginal(float(low), float(high), None if is_uniform else law)

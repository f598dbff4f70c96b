"""Arrays that depend on the input: sums of constant arrays times sines and cosines."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

#: A real function of the inputs: ``("input", channel)``, ``("constant", value)``, or an
#: operation's name followed by its one or two operands.
Expression = tuple[Any, ...]

#: Entries below this are round-off in matrices whose norm is about one.
NEGLIGIBLE = 4e-15


class Wave(NamedTuple):
    """The cosine or sine of ``frequency * angle``."""

    angle: Expression
    frequency: float
    is_sine: bool


#: A product of waves, one for each of its angles, sorted. The empty product is 1. Multiplying two
#: waves of one angle gives a sum of waves, not a power, so the basis stays small and well scaled.
Monomial = tuple[Wave, ...]
Monomials = tuple[Monomial, ...]
CONSTANT: Monomials = ((),)


@dataclass(frozen=True)
class Polynomial:
    """The array ``sum(monomials[k](input) * terms[k])``."""

    monomials: Monomials
    terms: np.ndarray

    @classmethod
    def constant(cls, value: np.ndarray) -> "Polynomial":
        """An array that does not depend on the input."""
        return cls(CONSTANT, value[None])

    @classmethod
    def product(cls, left: Monomials, right: Monomials, pairs: np.ndarray) -> "Polynomial":
        """Collect ``pairs[i, j]``, the coefficient of ``left[i] * right[j]``."""
        monomials, collect = _multiply(left, right)
        shape = pairs.shape[2:]
        if collect is None:
            return cls(monomials, pairs.reshape(-1, *shape))
        return cls(monomials, (collect @ pairs.reshape(collect.shape[1], -1)).reshape(-1, *shape))

    def with_terms(self, terms: np.ndarray) -> "Polynomial":
        """The same monomials with other coefficients."""
        return Polynomial(self.monomials, terms)

    def pruned(self) -> "Polynomial":
        """Without the terms that are zero; the first always stays."""
        if len(self.terms) == 1:
            return self
        peaks = np.maximum.reduce(np.abs(self.terms).reshape(len(self.terms), -1), axis=1)
        keep = [True, *(peak > NEGLIGIBLE for peak in peaks.tolist()[1:])]
        if all(keep):
            return self
        monomials = tuple(m for m, kept in zip(self.monomials, keep, strict=True) if kept)
        return Polynomial(monomials, self.terms[keep])


def waves(angle: Expression, frequency: float, is_sine: bool) -> list[tuple[Monomial, float]]:
    """One wave in normal form, as weighted monomials: its frequency is positive, or it is gone."""
    # Rounding lets frequencies that differ by round-off share a term.
    magnitude = round(abs(frequency), 15)
    if magnitude == 0:
        return [] if is_sine else [((), 1.0)]
    return [((Wave(angle, magnitude, is_sine),), -1.0 if is_sine and frequency < 0 else 1.0)]


def product_monomials(left: Monomials, right: Monomials) -> Monomials:
    """The monomials that a product can have."""
    return _multiply(left, right)[0]


def _multiply_waves(a: Wave, b: Wave) -> list[tuple[Monomial, float]]:
    is_sine = a.is_sine != b.is_sine
    # The difference comes first, so that any square starts with the constant term.
    parts = [
        (a.frequency - b.frequency, -0.5 if b.is_sine and not a.is_sine else 0.5),
        (a.frequency + b.frequency, -0.5 if a.is_sine and b.is_sine else 0.5),
    ]
    return [(m, half * sign) for f, half in parts for m, sign in waves(a.angle, f, is_sine)]


def _multiply_monomials(left: Monomial, right: Monomial) -> list[tuple[Monomial, float]]:
    unpaired = {wave.angle: wave for wave in left}
    result: list[tuple[Monomial, float]] = [((), 1.0)]
    for wave in right:
        partner = unpaired.pop(wave.angle, None)
        factors = _multiply_waves(partner, wave) if partner else [((wave,), 1.0)]
        result = [(m + n, v * w) for m, v in result for n, w in factors]
    return [(tuple(sorted((*m, *unpaired.values()))), weight) for m, weight in result]


def _multiply(left: Monomials, right: Monomials) -> tuple[Monomials, np.ndarray | None]:
    """The product's monomials, and the matrix that collects pairs into them unless trivial."""
    if left == CONSTANT:
        return right, None
    if right == CONSTANT:
        return left, None
    return _multiply_varying(left, right)


@lru_cache(maxsize=256)
def _multiply_varying(left: Monomials, right: Monomials) -> tuple[Monomials, np.ndarray | None]:
    rows: dict[Monomial, int] = {}
    entries = [
        (rows.setdefault(monomial, len(rows)), i * len(right) + j, weight)
        for i, a in enumerate(left)
        for j, b in enumerate(right)
        for monomial, weight in _multiply_monomials(a, b)
    ]
    if entries == [(k, k, 1.0) for k in range(len(left) * len(right))]:
        return tuple(rows), None
    collect = np.zeros((len(rows), len(left) * len(right)))
    for row, column, weight in entries:
        collect[row, column] += weight
    return tuple(rows), collect

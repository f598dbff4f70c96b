"""Capacity by degree and delay, summed over targets without listing them.

With ``M[a] = E[p_a(u) M(u)]`` for a polynomial ``p_a``, and likewise ``g``, ``R`` and ``h``, the
features' covariance with the target ``p_a(u_t) p_b(u_{t-1}) ... p_z(u_{t-k})`` is
``R[a] M[b] ... g[z]``, or ``h[a]`` for ``k = 0``. Only the sum of these vectors' outer products
matters, and that of each degree follows from the sums one delay earlier.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement
from math import comb
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

if TYPE_CHECKING:
    from .parts import CentredPart

MAX_DELAY = 2**23
# With no limit given, later delays are summed but not listed.
_LISTED_DELAYS = 2**14
# Modes that no feature reads need not decay, and over more delays their round-off could explode.
_SUMMED_DELAYS = 2**42
_SQUARED_SIZE = 64
_MAX_POLYNOMIALS = 20_000
_LIFTED_SIZE = 512
# Delays end once the vectors are too short to hold this much capacity.
_NEGLIGIBLE = 1e-13
_NEGLIGIBLE_TAIL = 1e-10


class Profile(NamedTuple):
    """One degree's capacity at each delay, and its sum over all later ones."""

    values: np.ndarray
    tail: float = 0.0


@dataclass(frozen=True)
class _Average:
    """All parts side by side, averaged against one polynomial, and read as white features."""

    degree: int
    step: Any
    drive: np.ndarray
    reader: np.ndarray
    direct: np.ndarray


def capacity_profiles(
    parts: list[CentredPart], whitener: np.ndarray, delays: Sequence[int | None]
) -> list[Profile]:
    """For each degree, the capacity up to that degree's limit; a tail only where it has none."""
    later = [Profile(np.zeros(0))] * len(delays)
    averages = _averages(parts, whitener, len(delays)) if len(whitener) else []
    if averages and (gain := sum(np.vdot(a.reader, a.reader) for a in averages)):
        floor, size = _NEGLIGIBLE / gain, len(averages[0].drive)
        later = [_linear(averages, delays[0], floor)]
        if len(delays) > 1:
            is_small = len(delays) * size**2 <= _LIFTED_SIZE
            later += (_lifted if is_small else _factored)(averages, delays, floor)
    profiles = []
    for degree, (delay, (rest, tail)) in enumerate(zip(delays, later, strict=True), 1):
        now = sum(a.direct @ a.direct for a in averages if a.degree == degree)
        profile = np.concatenate([[now], np.maximum(rest, 0)])
        if delay is not None:
            profile = np.concatenate([profile, np.zeros(max(delay - len(rest), 0))])[: delay + 1]
            tail = 0.0
        elif tail <= _NEGLIGIBLE_TAIL:
            count = np.count_nonzero(profile[::-1].cumsum() > _NEGLIGIBLE_TAIL)
            profile, tail = profile[: max(count, 1)], 0.0
        profiles.append(Profile(profile, tail))
    return profiles


def _averages(parts: list[CentredPart], whitener: np.ndarray, max_degree: int) -> list[_Average]:
    """One for each polynomial of the channels of some part, the constant first."""
    channels = dict.fromkeys(part.expansion.part.channels for part in parts)
    if sum(comb(len(own) + max_degree, max_degree) for own in channels) > _MAX_POLYNOMIALS:
        raise ValueError(
            f"max_degree is too high for this many channels: over {_MAX_POLYNOMIALS:,} polynomials."
        )
    polynomials = dict.fromkeys(
        factors
        for degree in range(max_degree + 1)
        for own in channels
        for factors in combinations_with_replacement(own, degree)
    )
    averages = []
    for factors in polynomials:
        members = [_average(part, factors, whitener) for part in parts]
        if len(members) > 1:
            from scipy.sparse import block_diag, coo_array

            members[0] = _Average(
                len(factors),
                block_diag([coo_array(m.step) for m in members], format="csr"),
                np.concatenate([m.drive for m in members]),
                np.hstack([m.reader for m in members]),
                np.sum([m.direct for m in members], axis=0),
            )
        averages.append(members[0])
    return averages


def _average(part: CentredPart, factors: tuple[int, ...], whitener: np.ndarray) -> _Average:
    """``factors`` names each channel as often as its degree."""
    bases = part.expansion.bases
    weights = np.array([float(bases.keys() >= set(factors))])
    for channel, basis in bases.items():
        weights = (weights[:, None] * basis.polynomials[factors.count(channel)]).ravel()
    own = whitener[:, part.rows[part.rows < whitener.shape[1]]]
    return _Average(
        len(factors),
        weights @ part.steps.swapaxes(0, 1),
        weights @ part.drives,
        own @ (weights @ part.readers[:, : own.shape[1]].swapaxes(0, 1)),
        own @ (weights @ part.direct[:, : own.shape[1]]),
    )


def _drives(averages: list[_Average], degree: int) -> np.ndarray:
    columns = [a.drive for a in averages if a.degree == degree]
    return np.array(columns).reshape(len(columns), len(averages[0].drive)).T


class _Orbit(NamedTuple):
    """What was read so far; the last ``block``, of ``span`` delays; and the ``step`` past it."""

    values: np.ndarray
    block: np.ndarray
    span: int
    step: Any
    has_faded: bool

    def beyond(
        self, last: np.ndarray, advance: Callable[[Any, np.ndarray], np.ndarray]
    ) -> np.ndarray:
        """The sum over all later blocks of what is ``last`` for this one, by doubling."""
        step, total = self.step, advance(self.step, last)
        for _ in range((_SUMMED_DELAYS // self.span).bit_length()):
            if abs(step).max() < 1e-12:
                break
            total, step = total + advance(step, total), step @ step
        return total


def _orbit(
    step: Any, block: np.ndarray, delays: Sequence[int | None], floor: float, read: Any
) -> _Orbit:
    """``read`` of the columns of ``step**k @ block``, until ``delays`` or their squares' ``floor``.

    The block doubles while that is cheap, so that a million delays take a few large products.
    """
    limit = max(_LISTED_DELAYS if delay is None else delay for delay in delays)
    size, width = block.shape
    values, done = [], 1
    while done < limit and np.vdot(last := block[:, -width:], last) > floor:
        later = step @ block
        done += block.shape[1] // width
        is_worth_it = size <= _SQUARED_SIZE or not isinstance(step, np.ndarray) or done > size
        if block.size <= 2**16 and is_worth_it:
            block, step = np.concatenate([block, later], axis=1), step @ step
        else:
            values.append(read(block))
            block = later
    values.append(read(block))
    span = block.shape[1] // width
    return _Orbit(np.concatenate(values, axis=-1), block, span, step, done < limit)


def _linear(averages: list[_Average], delay: int | None, floor: float) -> Profile:
    """Degree 1, from delay 1."""
    mean, drives = averages[0], _drives(averages, 1)
    if not drives.size:
        return Profile(np.zeros(0))
    orbit = _orbit(mean.step, drives, [delay], floor, lambda x: ((mean.reader @ x) ** 2).sum(0))
    values = orbit.values.reshape(-1, drives.shape[1]).sum(axis=1)
    if delay is not None or (orbit.has_faded and len(drives) > _SQUARED_SIZE):
        return Profile(values)
    products = orbit.beyond(orbit.block @ orbit.block.T, lambda step, x: step @ (step @ x).T)
    return Profile(values, float(np.vdot(mean.reader @ products, mean.reader)))


def _lifted(averages: list[_Average], delays: Sequence[int | None], floor: float) -> list[Profile]:
    """Degrees from 2 and delays from 1, with all sums of outer products as one small vector."""
    from ...moments import second_moment  # loads Numba

    count, size = len(delays), len(averages[0].drive) ** 2
    step, reader = np.zeros((count, size, count, size)), np.zeros((count, count, size))
    for a in averages:
        matrix = (a.step if isinstance(a.step, np.ndarray) else a.step.toarray())[None]
        square, gram = second_moment(matrix, matrix), (a.reader.T @ a.reader).ravel()
        for degree in range(a.degree, count):
            step[degree, :, degree - a.degree] += square
            reader[degree, degree - a.degree] += gram
    drives = [_drives(averages, degree + 1) for degree in range(count)]
    start = np.array([drive @ drive.T for drive in drives]).reshape(-1, 1)
    read = reader[1:].reshape(count - 1, -1).__matmul__
    orbit = _orbit(step.reshape(len(start), -1), start, delays[1:], floor**2, read)
    if None not in delays[1:] or (orbit.has_faded and len(start) > _SQUARED_SIZE):
        return list(map(Profile, orbit.values))
    tails = read(orbit.beyond(orbit.block.sum(axis=1), np.matmul))
    return list(map(Profile, orbit.values, tails.tolist()))


def _factored(
    averages: list[_Average], delays: Sequence[int | None], floor: float
) -> list[Profile]:
    """As `_lifted`, with each sum of outer products kept as a few columns."""
    limits = [MAX_DELAY if delay is None else delay for delay in delays]
    factors = [_drives(averages, degree + 1) for degree in range(len(limits))]
    widths = [16] * len(limits)
    profiles: list[list[float]] = [[] for _ in limits]
    for delay in range(1, max(limits[1:]) + 1):
        while limits[len(factors) - 1] < delay:
            factors.pop()
        if sum(np.vdot(factor, factor) for factor in factors) <= floor:
            break
        for index in reversed(range(len(factors))):
            pairs = [(a, factors[index - a.degree]) for a in averages if a.degree <= index]
            profiles[index].append(sum(((a.reader @ f) ** 2).sum() for a, f in pairs))
            factor = np.hstack([a.step @ f for a, f in pairs])
            if factor.shape[1] > widths[index]:
                factor = _fewer_columns(factor, 1e-3 * floor)
                widths[index] = 3 * factor.shape[1] // 2 + 16
            factors[index] = factor
    if any(d is None and len(p) == MAX_DELAY for d, p in zip(delays, profiles, strict=True)):
        raise ValueError(
            f"max_delay must be given: the reservoir remembers more than {MAX_DELAY:,} steps."
        )
    return [Profile(np.array(profile)) for profile in profiles[1:]]


def _fewer_columns(factor: np.ndarray, floor: float) -> np.ndarray:
    """Columns with the same sum of outer products, but for directions below ``floor``."""
    if factor.shape[1] > len(factor):
        factor = np.transpose(np.linalg.qr(factor.T, mode="r"))
    directions, lengths, _ = np.linalg.svd(factor, full_matrices=False)
    return (directions * lengths)[:, lengths**2 > floor]

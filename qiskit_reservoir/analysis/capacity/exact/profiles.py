"""Capacity by degree and delay, summed over targets without listing them.

With ``M[a] = E[p_a(u) M(u)]`` for a polynomial ``p_a``, and likewise ``g``, ``R`` and ``h``, the
features' covariance with the target ``p_a(u_t) p_b(u_{t-1}) ... p_z(u_{t-k})`` is
``R[a] M[b] ... g[z]``, or ``h[a]`` for ``k = 0``. Only the sum of these vectors' outer products
matters, and that of each degree follows from the sums one delay earlier.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement
from math import comb
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from .parts import CentredPart

MAX_DELAY = 2**23
_MAX_POLYNOMIALS = 20_000
_LIFTED_SIZE = 512
# Delays end once the vectors are too short to hold this much capacity.
_NEGLIGIBLE = 1e-13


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
) -> tuple[np.ndarray, ...]:
    """For each degree, the capacity at each delay up to that degree's limit."""
    later: list[np.ndarray] = [np.zeros(0)] * len(delays)
    averages = _averages(parts, whitener, len(delays)) if len(whitener) else []
    if averages and (gain := sum(np.vdot(a.reader, a.reader) for a in averages)):
        limits = [MAX_DELAY if delay is None else delay for delay in delays]
        floor, size = _NEGLIGIBLE / gain, len(averages[0].drive)
        later = [_linear(averages, limits[0], floor)]
        if len(delays) > 1:
            is_small = len(delays) * size**2 <= _LIFTED_SIZE
            later += (_lifted if is_small else _factored)(averages, limits, floor)
    profiles = []
    for degree, (delay, rest) in enumerate(zip(delays, later, strict=True), 1):
        now = sum(a.direct @ a.direct for a in averages if a.degree == degree)
        profile = np.concatenate([[now], rest.clip(0)])
        if delay is not None:
            profile = np.concatenate([profile, np.zeros(max(delay - len(rest), 0))])[: delay + 1]
        elif len(rest) >= MAX_DELAY:
            raise ValueError(
                f"max_delay must be given: the reservoir remembers more than {MAX_DELAY:,} steps."
            )
        else:
            profile = profile[: max(np.count_nonzero(profile[::-1].cumsum() > 1e-10), 1)]
        profiles.append(profile)
    return tuple(profiles)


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
    bases, degrees = part.expansion.bases, Counter(factors)
    weights = np.array([float(degrees.keys() <= bases.keys())])
    for channel, basis in bases.items():
        weights = (weights[:, None] * basis.polynomials[degrees[channel]]).ravel()
    own = whitener[:, part.rows[part.rows < whitener.shape[1]]]
    return _Average(
        len(factors),
        np.einsum("k,kij->ij", weights, part.steps),
        weights @ part.drives,
        own @ np.einsum("k,kij->ij", weights, part.readers[:, : own.shape[1]]),
        own @ (weights @ part.direct[:, : own.shape[1]]),
    )


def _drives(averages: list[_Average], degree: int) -> np.ndarray:
    columns = [a.drive for a in averages if a.degree == degree]
    return np.array(columns).reshape(len(columns), len(averages[0].drive)).T


def _orbit(step: Any, block: np.ndarray, limit: int, floor: float, read: Any) -> np.ndarray:
    """``read`` of the columns of ``step**k @ block``, until ``limit`` or their squares' ``floor``.

    The block doubles while that is cheap, so that a million delays take a few large products.
    """
    width, size = block.shape[1], len(block)
    values = [read(block)]
    done = 1
    while done < limit and np.vdot(block[:, -width:], block[:, -width:]) > floor:
        later = step @ block
        values.append(read(later))
        done += block.shape[1] // width
        is_worth_it = size <= 64 or not isinstance(step, np.ndarray) or done > size
        if block.size <= 2**16 and is_worth_it:
            later, step = np.hstack([block, later]), step @ step
        block = later
    return np.concatenate(values, axis=-1)


def _linear(averages: list[_Average], limit: int, floor: float) -> np.ndarray:
    """Degree 1, from delay 1."""
    mean, drives = averages[0], _drives(averages, 1)
    if not drives.size:
        return np.zeros(0)
    squares = _orbit(mean.step, drives, limit, floor, lambda x: ((mean.reader @ x) ** 2).sum(0))
    return squares.reshape(-1, drives.shape[1]).sum(axis=1)


def _lifted(averages: list[_Average], limits: list[int], floor: float) -> list[np.ndarray]:
    """Degrees from 2 and delays from 1, with all sums of outer products as one small vector."""
    from ...moments import second_moment  # loads Numba

    count, size = len(limits), len(averages[0].drive) ** 2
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
    return list(_orbit(step.reshape(len(start), -1), start, max(limits[1:]), floor**2, read))


def _factored(averages: list[_Average], limits: list[int], floor: float) -> list[np.ndarray]:
    """As `_lifted`, with each sum of outer products kept as a few columns."""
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
    return [np.array(profile) for profile in profiles[1:]]


def _fewer_columns(factor: np.ndarray, floor: float) -> np.ndarray:
    """Columns with the same sum of outer products, but for directions below ``floor``."""
    if factor.shape[1] > len(factor):
        factor = np.transpose(np.linalg.qr(factor.T, mode="r"))
    directions, lengths, _ = np.linalg.svd(factor, full_matrices=False)
    return (directions * lengths)[:, lengths**2 > floor]

"""Tests that inputs are independent, in time and between channels.

Capacities add only for independent inputs. Otherwise one remembered input predicts its neighbours
and is counted again for each. The tests use ranks, so they hold for any distribution, and their
limits are Chernoff bounds, so rare values raise no false alarms.
"""

from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft, special

from qiskit_reservoir.analysis.capacity.estimate.basis import orthonormal_polynomials
from qiskit_reservoir.analysis.capacity.estimate.recording import in_chunks

# A bound for each test. Being a loose one, it refuses far fewer independent series than this.
_FALSE_ALARMS = 3e-4
_BINS = 32
_DEGREE = 3
_TRIPLE_SLOTS = 32
_TRIPLE_ROWS = 20_000
_MAP_LAGS = 4
_TRANSFORMED_AT_ONCE = 2**20


class _Ranked(NamedTuple):
    """A channel as each row's quantile bin, each bin's share, and polynomials of the bins."""

    bins: np.ndarray
    shares: np.ndarray
    polynomials: np.ndarray


def require_independent(inputs: np.ndarray) -> None:
    """Raise ``ValueError``, saying what was found, unless ``(rows, channels)`` looks i.i.d."""
    channels = [_ranked(column) for column in inputs.T]
    if found := _correlation(channels) or _repeated_pair(channels) or _triple(channels):
        raise ValueError(
            f"inputs must be independent and identically distributed, but {found}. What the "
            "features can predict would be counted as memory. Drive the system with independent "
            "random inputs, drawn afresh for each series and channel."
        )


def _ranked(values: np.ndarray) -> _Ranked:
    _, which, counts = np.unique(values, return_inverse=True, return_counts=True)
    middle = (np.cumsum(counts) - counts / 2) / len(values)
    bins = np.unique((middle * _BINS).astype(int), return_inverse=True)[1].astype(np.int16)[which]
    shares = np.bincount(bins) / len(values)
    ranks = np.cumsum(shares) - shares / 2
    return _Ranked(bins, shares, orthonormal_polynomials(ranks, shares, _DEGREE)[1:])


def _limit(values: np.ndarray, shares: np.ndarray, terms: int, chance: np.ndarray) -> np.ndarray:
    """The size that a sum of independent draws of ``values`` exceeds with at most each chance."""
    slopes = np.geomspace(0.1, 30, 24)[:, None] / np.sqrt(terms)
    exponents = np.array([slopes, -slopes]) * values.ravel()
    largest = exponents.max(axis=2, keepdims=True)
    growth = (np.log(np.exp(exponents - largest) @ shares.ravel()) + largest[:, :, 0]).max(axis=0)
    return ((terms * growth[:, None] - np.log(chance / 2)) / slopes).min(axis=0)


def _describe(later: int, earlier: int, lag: int, channels: int) -> str:
    if not lag:
        return f"channel {later} depends on channel {earlier} in the same row"
    rows = f"{lag} row{'s' * (lag > 1)} earlier"
    if channels == 1:
        return f"each input depends on the one {rows}"
    return f"channel {later} depends on channel {earlier}, {rows}"


def _correlation(channels: list[_Ranked]) -> str | None:
    """Correlate low polynomials of every two channels, at all lags up to half the series."""
    rows = len(channels[0].bins)
    size = fft.next_fast_len(rows + rows // 2 + 1, real=True)
    # Short lags and low degrees, where dependence is likeliest, get most of the false alarms.
    octaves = np.log2(np.maximum(np.arange(rows // 2 + 1), 1)).astype(np.int8)
    steps = np.arange(octaves[-1] + 1)
    firsts = octaves.searchsorted(steps)
    chances = _FALSE_ALARMS / len(channels) ** 2 / (2.0**steps * (steps + 1) * (steps + 2))
    degrees = np.arange(1, _DEGREE + 1)
    chances = chances / np.outer(degrees, degrees)[:, :, None] ** 2
    # No distribution's limit is below this bound on a coin's, which spares most the work.
    least = np.minimum(np.sqrt(rows * np.log2(2 / chances)), rows)
    spectra = [fft.rfft(c.polynomials.astype(np.float32).take(c.bins, 1), size) for c in channels]
    for (i, later), (j, earlier) in product(enumerate(channels), repeat=2):
        shares = np.outer(later.shares, earlier.shares)
        pairs = np.argwhere(np.ones((len(spectra[i]), len(spectra[j]))))
        # Transforms in one call share the processor's vector instructions.
        for chunk in in_chunks(pairs, max(_TRANSFORMED_AT_ONCE // size, 1)):
            left, right = chunk.T
            sums = fft.irfft(spectra[i][left] * spectra[j][right].conj(), size)[:, : len(octaves)]
            if i <= j:
                sums[:, 0] = 0
            peaks = np.maximum.reduceat(np.abs(sums), firsts, axis=1)
            for k in np.flatnonzero((peaks > least[left, right]).any(axis=1)):
                a, b = chunk[k]
                values = np.outer(later.polynomials[a], earlier.polynomials[b])
                limits = _limit(values, shares, rows, chances[a, b])
                if (excess := np.abs(sums[k]) > limits[octaves]).any():
                    lag = int(excess.argmax())
                    kind = "nonlinear correlation" if a or b else "rank correlation"
                    found = f"{kind} {sums[k, lag] / rows:.2g}"
                    return f"{_describe(i, j, lag, len(channels))} ({found})"
    return None


def _repeated_pair(channels: list[_Ranked]) -> str | None:
    """Look for a pair of bins that is too frequent, as under a chaotic map with many folds."""
    chance = _FALSE_ALARMS / 10 / (len(channels) ** 2 * (_MAP_LAGS + 1))
    for (i, later), (j, earlier) in product(enumerate(channels), repeat=2):
        shares = np.outer(later.shares, earlier.shares).ravel()
        for lag in range(i <= j, _MAP_LAGS + 1):
            cells = later.bins[lag:] * len(earlier.shares) + earlier.bins[: -lag or None]
            counts = np.bincount(cells, minlength=len(shares))
            if _is_uneven(counts, shares * len(cells), chance):
                return f"{_describe(i, j, lag, len(channels))} (some pairs of values recur)"
    return None


def _is_uneven(counts: np.ndarray, expected: np.ndarray, chance: float) -> bool:
    """Test each cell, then the well-filled ones together."""
    # The tail is slow to compute, and is above 0.002 for all other cells.
    high = counts > expected + 4 * np.sqrt(expected)
    # Runs of one value make counts more variable than Poisson ones, hence the slack in both tests.
    if (special.pdtrc(counts[high] // 2 - 1, expected[high] / 2) < chance / len(counts)).any():
        return True
    filled = expected >= 2
    pearson = np.sum((counts - expected)[filled] ** 2 / expected[filled])
    return bool(pearson > 1.25 * special.chdtri(max(filled.sum(), 1), chance) + 10)


def _triple(channels: list[_Ranked]) -> str | None:
    """Correlate each input with products of two others, which exposes shift-register sequences."""
    channels = [channel for channel in channels if len(channel.polynomials)]
    if not channels:
        return None
    ranks = np.array([c.polynomials[0][c.bins[:_TRIPLE_ROWS]] for c in channels], dtype=np.float32)
    width = min(max(_TRIPLE_SLOTS // len(channels), 1), ranks.shape[1] // 4)
    rows = ranks.shape[1] - width + 1
    recent = sliding_window_view(ranks, rows, axis=1)[:, ::-1].reshape(-1, rows).copy()
    squares = np.square(recent)
    limit = np.sqrt(2 * np.log(10 * len(channels) * len(recent) ** 2 / _FALSE_ALARMS))
    for channel in range(len(channels)):
        # Scaled by its own terms, so that a few large ones cannot reach the limit.
        spread = np.sqrt(np.maximum(squares * squares[channel * width] @ squares.T, rows))
        scores = np.triu(recent * recent[channel * width] @ recent.T / spread, 1)
        scores[channel * width] = scores[:, channel * width] = 0
        if np.abs(scores).max() > limit:
            slots = np.unravel_index(np.abs(scores).argmax(), scores.shape)
            first, second = sorted(int(slot) % width for slot in slots)
            return (
                f"channel {channel} depends on the product of inputs {first} and {second} rows "
                "earlier"
            )
    return None

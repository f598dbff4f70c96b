"""Turn shots into features and their standard errors."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ...features import Expectation, Parity
from ...reservoir import Reservoir, specification_of
from .readings import Readings, measured_letters

# Working arrays of about this size stay in the cache.
_BYTES_AT_ONCE, _SHOTS_AT_ONCE = 2**20, 256


def bit_planes(packed: np.ndarray, count: int) -> np.ndarray:
    """The first ``count`` clbits of a ``BitArray``'s array ``(circuits, shots, bytes)``.

    Returns:
        Shape ``(count, circuits, words)``, with 64 shots in a word and zeros after the last.
    """
    circuits, shots, _ = packed.shape
    by_byte = np.zeros((-(-count // 8), circuits, 64 * -(-shots // 64)), dtype=np.uint8)
    source = np.moveaxis(packed[..., ::-1][..., : len(by_byte)], 2, 0)
    at_once = _SHOTS_AT_ONCE if len(by_byte) > 8 else shots
    for first in range(0, shots, at_once):
        part = slice(first, min(first + at_once, shots))
        by_byte[..., part] = source[..., part]
    planes = np.empty((count, circuits, by_byte.shape[2] // 8), dtype=np.uint8)
    for bit in range(min(count, 8)):
        planes[bit::8] = np.packbits(by_byte[: len(planes[bit::8])] & (1 << bit), axis=2)
    return planes.view(np.uint64)


def count_ones(planes: np.ndarray) -> np.ndarray:
    """The number of shots that have a 1, along the last axis."""
    return np.asarray(np.bitwise_count(planes).sum(axis=-1, dtype=np.int64))


@dataclass(frozen=True, eq=False)
class Readout:
    """What the clbits of one basis, or of one step for the parities, contribute to the features.

    An observable is its identity term plus the mean of its contribution from each basis.

    Attributes:
        num_clbits: The clbits that give one row.
        columns: The features that they contribute to.
        edges: Column ``k`` has the terms from ``edges[k]`` up to ``edges[k + 1]``.
        weights: Each term's weight.
        clbits: Those whose parity is each term's sign, of shape ``(terms, most)``; -1 fills a row.
    """

    num_clbits: int
    columns: np.ndarray
    edges: np.ndarray
    weights: np.ndarray
    clbits: np.ndarray

    @classmethod
    def of(cls, reservoir: Reservoir, basis: int | None) -> "Readout":
        """That of ``reservoir.bases[basis]``, or of the parities for ``None``."""
        return specification_of(reservoir).memoized("readouts", lambda: _readouts(reservoir))[basis]

    def odd(self, bits: np.ndarray) -> np.ndarray:
        """Each term's parity; clbits, and then terms, run along the first axis."""
        odd = bits[self.clbits[:, 0]]
        for clbits in self.clbits.T[1:]:
            longer = slice(None) if clbits.min() >= 0 else clbits >= 0
            odd[longer] ^= bits[clbits[longer]]
        return np.asarray(odd)

    def values(self, bits: np.ndarray) -> np.ndarray:
        """The contributions ``(shots, rows, columns)`` of booleans ``(shots, rows, clbits)``."""
        weights = self.weights[:, None, None]
        signed = np.where(self.odd(bits.T), -weights, weights)
        return np.add.reduceat(signed, self.edges[:-1]).T

    def sums(self, planes: np.ndarray, shots: int) -> tuple[np.ndarray, np.ndarray]:
        """The sums of the contributions, and of their squares, each ``(rows, columns)``."""
        odd = self.odd(planes)
        signs = shots - 2 * count_ones(odd).T
        sums = np.add.reduceat(self.weights * signs, self.edges[:-1], axis=1)
        squares = np.tile(shots * self.weights[self.edges[:-1]] ** 2, (len(sums), 1))
        for column in np.flatnonzero(np.diff(self.edges) > 1):
            terms = slice(*self.edges[column : column + 2])
            values = np.full((len(sums), shots), self.weights[terms].sum())
            for weight, own in zip(self.weights[terms], odd[terms], strict=True):
                values -= 2 * weight * np.unpackbits(own.view(np.uint8), axis=1, count=shots)
            squares[:, column] = np.vecdot(values, values)
        return sums, squares


def _readouts(reservoir: Reservoir) -> dict[int | None, Readout]:
    specification = specification_of(reservoir)
    widths: dict[int | None, int] = {None: specification.step.num_clbits}
    places = {}
    for index, basis in enumerate(specification.bases):
        clbit_of = {qubit: k for k, (qubit, _) in enumerate(measured_letters(basis))}
        widths[index] = len(clbit_of)
        for string in basis.strings:
            places[basis.probe, string] = index, tuple(clbit_of[qubit] for qubit, _ in string)
    terms: dict[int | None, list[tuple[int, float, tuple[int, ...]]]] = {k: [] for k in widths}
    for column, feature in enumerate(specification.features):
        if isinstance(feature, Parity):
            terms[None].append((column, 1.0, feature.clbits))
            continue
        for weight, string in feature.terms:
            if string:
                index, clbits = places[feature.probe, string]
                terms[index].append((column, weight, clbits))
    readouts = {}
    for key, own in terms.items():
        if own:
            owners, weights, strings = zip(*own, strict=True)
            columns, firsts = np.unique(owners, return_index=True)
            most = max(map(len, strings))
            filled = np.array([(*clbits, *[-1] * (most - len(clbits))) for clbits in strings])
            edges = np.append(firsts, len(own))
            readouts[key] = Readout(widths[key], columns, edges, np.array(weights), filled)
    return readouts


class Tally:
    """Collects the shots of readings, in any order and in any number of parts.

    Args:
        reservoir: What is read.
        rows: The number of input rows.

    Attributes:
        shots: For each basis, and ``None`` if there are parities, the shots of each row so far.
    """

    def __init__(self, reservoir: Reservoir, rows: int) -> None:
        features = specification_of(reservoir).features
        bases: list[int | None] = [None] * any(isinstance(f, Parity) for f in features)
        bases += range(len(reservoir.bases))
        self._readouts = {basis: Readout.of(reservoir, basis) for basis in bases}
        self.shots = {basis: np.zeros(rows, dtype=np.int64) for basis in bases}
        # The sums of the contributions, and of their squares.
        self._sums = {k: np.zeros((2, rows, len(r.columns))) for k, r in self._readouts.items()}
        offsets = [
            sum(w for w, string in f.terms if not string) if isinstance(f, Expectation) else 0.0
            for f in features
        ]
        self._offsets = np.broadcast_to(np.array(offsets, dtype=float), (rows, len(features)))

    def add(self, readings: Readings, packed: np.ndarray) -> None:
        """Count the shots in a ``BitArray``'s array, of shape ``(circuits, shots, bytes)``."""
        readout, shots = self._readouts[readings.basis], packed.shape[1]
        for rows, planes in _planes_by_row(readout, readings, packed):
            self.shots[readings.basis][rows] += shots
            self._sums[readings.basis][:, rows] += readout.sums(planes, shots)

    def features(self) -> tuple[np.ndarray, np.ndarray]:
        """The means and standard errors, each ``(rows, features)``; NaN where shots are missing.

        Strings measured in one basis count with their covariance, and bases are independent.
        """
        means = self._offsets.copy()
        variances = np.zeros_like(means)
        for basis, readout in self._readouts.items():
            shots = np.where(self.shots[basis] > 0, self.shots[basis], np.nan)[:, None]
            mean, square = self._sums[basis] / shots
            means[:, readout.columns] += mean
            variances[:, readout.columns] += np.maximum(square - mean**2, 0) / shots
        return means, np.sqrt(variances)


def _planes_by_row(
    readout: Readout, readings: Readings, packed: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Some input rows at a time, with their `bit_planes` of shape ``(clbits, rows, words)``."""
    width, each = readout.num_clbits, readings.steps if readings.basis is None else 1
    bytes_per_circuit = each * packed.shape[1] * (width + len(readout.weights)) // 8
    at_once = max(1, _BYTES_AT_ONCE // max(bytes_per_circuit, packed.shape[1]))
    rows = readings.last_rows + np.arange(1 - each, 1)[:, None]
    for first in range(0, len(packed), at_once):
        part = slice(first, first + at_once)
        planes = bit_planes(packed[part], each * width)
        by_clbit = planes.reshape(each, width, *planes.shape[1:]).swapaxes(0, 1)
        yield rows[:, part].ravel(), by_clbit.reshape(width, -1, planes.shape[2])

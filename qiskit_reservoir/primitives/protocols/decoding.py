"""Turn shots into features and their standard errors."""

import numpy as np

from ...features import Expectation, Parity
from ...reservoir import Reservoir, specification_of
from .readings import Reading, measured_letters

_Terms = list[tuple[int, list[tuple[float, list[int]]]]]

_VALUES_AT_ONCE = 2**22


def observable_values(
    reservoir: Reservoir, basis: int, bits: np.ndarray
) -> tuple[list[int], np.ndarray]:
    """What each shot in one basis contributes to the observables.

    An observable is its identity term plus the mean of its contribution from each basis.

    Args:
        reservoir: What was read.
        basis: The index in ``reservoir.bases``.
        bits: Booleans of shape ``(shots, clbits)``, with clbit ``k`` in column ``k``.

    Returns:
        The columns that the basis contributes to, and values of shape ``(shots, columns)``.
    """
    terms = specification_of(reservoir).memoized(("terms", basis), lambda: _terms(reservoir, basis))
    values = np.zeros((len(terms), len(bits)))
    for row, (_, strings) in zip(values, terms, strict=True):
        for weight, clbits in strings:
            row += np.where(np.logical_xor.reduce(bits[:, clbits], axis=1), -weight, weight)
    return [column for column, _ in terms], values.T


def _terms(reservoir: Reservoir, index: int) -> _Terms:
    """For each column that the basis touches, its strings' weights and clbits."""
    basis = reservoir.bases[index]
    clbit_of = {qubit: k for k, (qubit, _) in enumerate(measured_letters(basis))}
    own = set(basis.strings)
    terms = (
        (column, [(w, [clbit_of[q] for q, _ in s]) for w, s in feature.terms if s in own])
        for column, feature in enumerate(specification_of(reservoir).features)
        if isinstance(feature, Expectation) and feature.probe == basis.probe
    )
    return [(column, strings) for column, strings in terms if strings]


def parity_values(reservoir: Reservoir, bits: np.ndarray) -> tuple[list[int], np.ndarray]:
    """Each shot's parities, from booleans of shape ``(shots, clbits)``.

    Returns:
        The parities' columns, and +1 or -1 as ``int8`` of shape ``(shots, steps, columns)``.
    """
    specification = specification_of(reservoir)
    parities = {k: f for k, f in enumerate(specification.features) if isinstance(f, Parity)}
    by_step = bits.reshape(len(bits), -1, specification.step.num_clbits)
    odd = [np.logical_xor.reduce(by_step[..., list(p.clbits)], axis=2) for p in parities.values()]
    return list(parities), 1 - 2 * np.stack(odd, axis=2).astype(np.int8)


class Tally:
    """Collects the shots of readings, in any order and in any number of parts.

    Args:
        reservoir: What is read.
        rows: The number of input rows.
    """

    def __init__(self, reservoir: Reservoir, rows: int) -> None:
        self._reservoir, self._rows = reservoir, rows
        # For each basis: its columns, and by row the shots and the sums of values and of squares.
        self._sums: dict[int | None, tuple[list[int], np.ndarray, np.ndarray, np.ndarray]] = {}
        features = specification_of(reservoir).features
        columns: dict[int | None, list[int]] = {
            basis: [column for column, _ in _terms(reservoir, basis)]
            for basis in range(len(reservoir.bases))
        }
        columns[None] = [k for k, feature in enumerate(features) if isinstance(feature, Parity)]
        for basis, own in columns.items():
            shape = rows, len(own)
            self._sums[basis] = own, np.zeros((rows, 1)), np.zeros(shape), np.zeros(shape)
        self._offsets = [
            sum(w for w, string in f.terms if not string) if isinstance(f, Expectation) else 0.0
            for f in features
        ]

    def add(self, reading: Reading, bits: np.ndarray) -> None:
        """Count shots: booleans of shape ``(shots, clbits)``, with clbit ``k`` in column ``k``."""
        columns, shots, sums, squares = self._sums[reading.basis]
        rows = slice(reading.start if reading.basis is None else reading.stop - 1, reading.stop)
        shots[rows] += len(bits)
        at_once = max(1, _VALUES_AT_ONCE // (len(columns) * (rows.stop - rows.start)))
        for first in range(0, len(bits), at_once):
            part = bits[first : first + at_once]
            if reading.basis is None:
                sums[rows] += parity_values(self._reservoir, part)[1].sum(axis=0, dtype=np.int64)
                squares[rows] += len(part)
            else:
                values = observable_values(self._reservoir, reading.basis, part)[1]
                sums[rows] += values.sum(axis=0)
                squares[rows] += np.einsum("sc,sc->c", values, values)

    def features(self) -> tuple[np.ndarray, np.ndarray]:
        """The means and standard errors, each ``(rows, features)``; NaN where shots are missing.

        Strings measured in one basis count with their covariance, and bases are independent.
        """
        means = np.tile(np.array(self._offsets, dtype=float), (self._rows, 1))
        variances = np.zeros_like(means)
        for columns, counted, sums, squares in self._sums.values():
            shots = np.where(counted > 0, counted, np.nan)
            mean = sums / shots
            means[:, columns] += mean
            variances[:, columns] += np.maximum(squares / shots - mean**2, 0) / shots
        return means, np.sqrt(variances)

"""Capacities with their bias removed and their errors, by leaving out blocks of rows."""

from dataclasses import dataclass

import numpy as np

from qiskit_reservoir.analysis.capacity.estimate.basis import Basis
from qiskit_reservoir.analysis.capacity.estimate.recording import Whitened, in_chunks

_SPARE_ROWS = 10
_SUMS_AT_ONCE = 2**21
# This many targets at this many rows stay in the processor's cache.
_TILE_TARGETS, _TILE_ROWS = 64, 640
# A direction or a target with less than this share of its variance outside a block has none there.
_ABSENT = 1e-9


@dataclass(frozen=True)
class Sums:
    """Capacities summed over groups of targets. Every field adds when groups are joined.

    Attributes:
        counts: The number of targets, of shape ``(groups,)``.
        values: The capacities, of shape ``(groups,)``.
        replicates: The same without each block in turn, of shape ``(groups, blocks)``.
        overlaps: What each pair of blocks adds through chance agreement of their residuals, of
            shape ``(groups, blocks, blocks)``.
    """

    counts: np.ndarray
    values: np.ndarray
    replicates: np.ndarray
    overlaps: np.ndarray

    def joined(self, start: int = 0, stop: int | None = None) -> "Sums":
        """These groups as one."""
        return Sums(*(a[start:stop].sum(axis=0, keepdims=True) for a in vars(self).values()))

    def __add__(self, other: "Sums") -> "Sums":
        return Sums(*map(np.add, vars(self).values(), vars(other).values()))

    @property
    def errors(self) -> np.ndarray:
        """The standard errors of ``values``."""
        blocks = self.replicates.shape[1]
        shifts = self.replicates - self.replicates.mean(axis=1, keepdims=True)
        # Memory reaches across the edges of blocks, so neighbours vary together.
        neighbours = np.maximum(np.vecdot(shifts[:, 1:], shifts[:, :-1]), 0)
        jackknife = (np.vecdot(shifts, shifts) + neighbours) * (blocks - 1) / blocks
        # That is small by chance just when the capacity is. Its floor is the variance of the
        # pairwise term, all that is left at zero capacity, which U-centring isolates.
        distinct = 1 - np.eye(blocks)
        pairs = self.overlaps * distinct
        margins = pairs.sum(axis=2, keepdims=True) / (blocks - 2)
        pairs += margins.sum(axis=1, keepdims=True) / (blocks - 1)
        pairs -= margins + margins.transpose(0, 2, 1)
        pairwise = 2 * (pairs**2 * distinct).sum(axis=(1, 2)) * (blocks - 1) / (blocks - 3)
        # Few blocks, and skewed ones, need a wider 95% interval than 1.96 standard deviations:
        # these are the leading terms of Student's and Edgeworth's corrections.
        skew = np.abs((shifts**3).mean(axis=1)) / np.maximum(shifts.std(axis=1) ** 3, 1e-300)
        widening = 1 + 1.35 / (blocks - 1) + 0.74 * skew / np.sqrt(blocks)
        return np.sqrt(np.maximum(jackknife, pairwise)) * widening


class Jackknife:
    """Regresses targets on the features, over the given rows and without each block of them."""

    def __init__(self, features: np.ndarray, basis: Basis, rows: np.ndarray) -> None:
        self.rows = len(rows)
        require_rows(self.rows)
        self._basis, self._whitened = basis, Whitened(features, rows)
        self.rank = self._whitened.rank
        require_rows(self.rows, self.rank)
        # Blocks must outlast the features' correlations, yet be many enough to give a variance.
        self._blocks = np.array_split(rows, int(np.clip(np.sqrt(self.rows), 8, 32)))
        self._grams = np.array(
            [
                sum(q.T @ q for q in map(self._whitened.__getitem__, in_chunks(block)))
                for block in self._blocks
            ]
        )
        self._sizes = _with_each_left_out(np.array([len(block) for block in self._blocks]))
        variances, directions = np.linalg.eigh(_with_each_left_out(self._grams))
        present = variances > _ABSENT
        self._spare = self._sizes - present.sum(axis=1)
        self._roots = directions / np.sqrt(np.where(present, variances, np.inf))[:, None, :]
        self._profiles: dict[int, Sums] = {}
        # The sums of target times feature, for the targets that the features hold.
        self._held: dict[tuple[int, ...], np.ndarray] = {}
        self._drifts: dict[tuple[int, int], np.ndarray] = {}

    def by_delay(self, degree: int, delays: int) -> Sums:
        """The capacity of one degree at each delay below ``delays``."""
        if degree not in self._profiles or len(self._profiles[degree].values) < delays:
            if degree > 1:
                self.by_delay(degree - 1, delays)  # for _refit_polynomials
            self._profiles[degree] = self._profile(degree, delays)
        return Sums(*(array[:delays] for array in vars(self._profiles[degree]).values()))

    def _profile(self, degree: int, delays: int) -> Sums:
        targets, ages = self._basis.targets(degree, delays)
        blocks = len(self._blocks)
        scores, overlaps = np.zeros((delays, blocks + 1)), np.zeros((delays, blocks, blocks))
        at_once = max(_SUMS_AT_ONCE // (blocks * max(self.rank + 1, blocks)), _TILE_TARGETS)
        for batch in in_chunks(np.arange(len(targets)), at_once):
            batch_scores, residuals = self._fit(targets[batch])
            groups, starts = np.unique(ages[batch], return_index=True)
            scores[groups] += np.add.reduceat(batch_scores, starts)
            overlaps[groups] += np.add.reduceat(residuals @ residuals.transpose(0, 2, 1), starts)
        whole, replicates = scores[:, 0], scores[:, 1:]
        values = blocks * whole - (blocks - 1) * replicates.mean(axis=1)
        return Sums(np.bincount(ages, minlength=delays), values, replicates, overlaps)

    def _fit(self, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the scores ``(targets, 1 + blocks)`` and residuals ``(targets, blocks, rank)``."""
        products, squares = self._block_sums(targets)
        self._refit_polynomials(targets, products)
        kept, kept_squares = _with_each_left_out(products), _with_each_left_out(squares)
        variation = kept_squares - kept[:, :, 0] ** 2 * (self.rows / self._sizes[:, None])
        variation[variation <= _ABSENT * kept_squares[0]] = np.inf
        explained = kept @ self._roots
        unexplained = kept_squares - np.vecdot(explained, explained)
        # Adjusted R², whose mean is zero for features of any autocorrelation that ignore the input.
        scores = 1 - unexplained / variation * ((self._sizes - 1) / self._spare)[:, None]
        scores[np.isinf(variation)] = 0
        for index in np.flatnonzero(scores[0] > (self.rank + 4) / self.rows):
            self._held[tuple(filter(None, targets[index].tolist()))] = kept[0, index].copy()
        residuals = (products - kept[0] @ self._grams)[:, :, 1:]
        residuals *= np.sqrt((self.rows / self._spare[0]) ** 1.5 / variation[0])[:, None]
        return scores.T, residuals.transpose(1, 0, 2)

    def _block_sums(self, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each block's sums of target times whitened feature, and of the target's square."""
        products = np.zeros((len(self._blocks), len(targets), self.rank + 1))
        squares = np.zeros(products.shape[:2])
        for index, block in enumerate(self._blocks):
            for rows in in_chunks(block, _TILE_ROWS):
                whitened = self._whitened[rows]
                for start in range(0, len(targets), _TILE_TARGETS):
                    tile = slice(start, start + _TILE_TARGETS)
                    values = self._basis.evaluate(targets[tile], rows)
                    products[index, tile] += values @ whitened
                    squares[index, tile] += np.vecdot(values, values)
        return products, squares

    def _refit_polynomials(self, targets: np.ndarray, products: np.ndarray) -> None:
        """Adjust block sums as if each replicate's polynomials were fitted to its own rows.

        Refitting mixes a little of each lower polynomial into each factor, and so a little of a
        lower target into the target. Left out, this looks like a bias that the estimate lacks.
        """
        lowered = {f: list(self._basis.lowered(f)) for f in np.unique(targets).tolist() if f}
        for index, padded in enumerate(targets.tolist()):
            factors = tuple(filter(None, padded))
            for place, factor in enumerate(factors):
                before, after = factors[:place], factors[place + 1 :]
                for lower, first, second in lowered[factor]:
                    held = self._held.get((*before, lower, *after) if lower else before + after)
                    if held is not None:
                        products[:, index] -= self._drift(first, second) * held

    def _drift(self, first: int, second: int) -> np.ndarray:
        """Each block's excess in the mean product of two factors, of shape ``(blocks, 1)``."""
        if (first, second) not in self._drifts:
            table = self._basis.table
            sums = np.array([table[first + rows] @ table[second + rows] for rows in self._blocks])
            self._drifts[first, second] = (sums - sums.mean())[:, None] / self.rows
        return self._drifts[first, second]


def require_rows(rows: int, rank: int = 0) -> None:
    """Refuse rows so few that the features would fit anything."""
    if rows < (needed := 3 * rank // 2 + _SPARE_ROWS):
        what = f"features of rank {rank} need" if rank else "an estimate needs"
        raise ValueError(
            f"Too few rows: {rows} are left after washout and max_delay, but {what} at least "
            f"{needed}. Record more, or use fewer features or shorter delays."
        )


def _with_each_left_out(sums: np.ndarray) -> np.ndarray:
    """The total over the first axis, followed by the total without each of its entries."""
    result = np.empty_like(sums, shape=(len(sums) + 1, *sums.shape[1:]))
    result[0] = sums.sum(axis=0)
    np.subtract(result[0], sums, out=result[1:])
    return result

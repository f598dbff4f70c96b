"""All that least squares needs to know about any number of rows, in bounded memory."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import lapack

_MOST_BLOCKS = 12
_CHUNK_ROWS = 4096
_TALL, _PANEL = 4, 8


@dataclass(frozen=True, eq=False)
class RowSummary:
    """Consecutive blocks of rows, each as the triangular factor of [1, features, targets].

    The block size is the least power of two that needs at most 12 blocks, so the blocks do not
    depend on the chunks in which the rows came.

    Attributes:
        origin: What is taken from each column first, so that an offset costs no precision.
        width: One more than the number of features.
        blocks: The factors, oldest first. Each has at most ``width`` rows.
        size: The rows in each block but the last.
        rows: The rows in all.
    """

    origin: np.ndarray
    width: int
    blocks: tuple[np.ndarray, ...] = ()
    size: int = 1
    rows: int = 0

    @classmethod
    def of(cls, features: np.ndarray, targets: np.ndarray) -> RowSummary:
        """Summarise features ``(T, features)`` and targets ``(T, outputs)``."""
        origin = np.r_[0, features.mean(axis=0), targets.mean(axis=0)]
        return cls(origin, 1 + features.shape[1]).extended(features, targets)

    def extended(self, features: np.ndarray, targets: np.ndarray) -> RowSummary:
        """Return the summary with these rows after its own."""
        blocks, size = list(self.blocks), self.size
        while self.rows + len(features) > _MOST_BLOCKS * size:
            blocks = [self.merge(*blocks[k : k + 2]) for k in range(0, len(blocks), 2)]
            size *= 2
        done = 0
        while done < len(features):
            filled = (self.rows + done) % size
            rows = slice(done, done + min(size - filled, _CHUNK_ROWS))
            table = np.empty((len(features[rows]), len(self.origin)), order="F")
            table[:, 0], table[:, 1 : self.width] = 1, features[rows]
            table[:, self.width :] = targets[rows]
            table -= self.origin
            blocks.append(self.merge(blocks.pop(), table) if filled else self.merge(table))
            done += len(table)
        return replace(self, blocks=tuple(blocks), size=size, rows=self.rows + done)

    def for_output(self, output: int) -> RowSummary:
        """Return the summary that one of the targets would have had alone."""
        columns = [*range(self.width), self.width + output]
        blocks = tuple(block[:, columns] for block in self.blocks)
        return replace(self, origin=self.origin[columns], blocks=blocks)

    def merge(self, *tables: np.ndarray) -> np.ndarray:
        """Return the factor that stands in for these rows or factors."""
        # QR keeps the weak directions that the normal equations would lose to round-off. Its later
        # rows hold only the residual that no weights can change.
        table = np.concatenate(tables) if len(tables) > 1 else tables[0]
        if len(table) < _TALL * (columns := table.shape[1]):
            return np.array(np.linalg.qr(table, mode="r")[: self.width])
        # On tall tables this routine is several times as fast.
        factor = lapack.dtpqrt(0, min(_PANEL, columns), np.zeros((columns, columns)), table)[0]
        return np.array(factor[: self.width], order="C")

"""The first rows of an online series, kept until they are enough to fix the scaling and washout."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from qiskit_reservoir.learning.data import check_columns
from qiskit_reservoir.learning.targets import MIN_ROWS, check_outputs
from qiskit_reservoir.learning.washout import checked_washout

_SETTLED_ROWS = 256


@dataclass(frozen=True, eq=False)
class Opening:
    """Training rows in the user's units.

    Attributes:
        values: The inputs, ``(T, channels)``.
        targets: ``(T,)`` or ``(T, outputs)``.
        columns: The inputs' columns, if they had any.
    """

    values: np.ndarray
    targets: np.ndarray
    columns: tuple[Any, ...] | None

    def then(self, later: Opening) -> Opening:
        """Return these rows followed by the later ones."""
        check_columns(later.columns, self.columns)
        targets = check_outputs(later.targets, self.targets.shape[1:])
        return Opening(np.r_[self.values, later.values], np.r_[self.targets, targets], self.columns)

    def is_settled(self, washout: int | str) -> bool:
        """Return whether later rows no longer change the scaling or the washout."""
        return len(self.values) >= _SETTLED_ROWS + (0 if washout == "auto" else self._skip(washout))

    def can_train(self, washout: int | str) -> bool:
        """Return whether enough targets are sure to be left after the washout."""
        known = ~np.isnan(self.targets[self._skip(washout) :])
        return bool(known.sum(axis=0).min() >= MIN_ROWS)

    def _skip(self, washout: int | str) -> int:
        return len(self.values) // 4 if washout == "auto" else checked_washout(washout)

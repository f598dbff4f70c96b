"""Which circuits the restart, rewind and online protocols need."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ...features import Basis, Parity
from ...reservoir import Reservoir, specification_of
from ...scalars import as_count


class Readings(NamedTuple):
    """Circuits that begin in the initial state, and differ only in their inputs.

    Attributes:
        steps: The number of input rows that each takes.
        basis: The index in ``reservoir.bases`` that each measures, for the observables of its last
            row. With ``None`` each records the parities of all its rows.
        starts: Each circuit's first input row.
    """

    steps: int
    basis: int | None
    starts: np.ndarray

    @property
    def last_rows(self) -> np.ndarray:
        """Each circuit's last input row."""
        return self.starts + (self.steps - 1)

    def only(self, chosen: Any) -> "Readings":
        """The circuits that a slice or a mask chooses."""
        return Readings(self.steps, self.basis, self.starts[chosen])


def checked_window(window: Any) -> int | None:
    """A user's ``window`` argument."""
    return None if window is None else as_count(window, "window")


def plan_readings(reservoir: Reservoir, bounds: Any, window: int | None) -> list[Readings]:
    """The circuits that give every feature of some series: parities, then by length and basis.

    Args:
        reservoir: What to read.
        bounds: Series ``k`` has the rows from ``bounds[k]`` up to ``bounds[k + 1]``.
        window: How many of the latest inputs an observable's circuit replays (rewind), or
            ``None`` for all of them (restart). Parities take one circuit for a series (online).
    """
    firsts, lengths = np.asarray(bounds)[:-1], np.diff(bounds)
    readings = []
    if any(isinstance(f, Parity) for f in specification_of(reservoir).features):
        readings += [Readings(n, None, starts) for n, starts in grouped(lengths, firsts) if n]
    if bases := range(len(reservoir.bases)):
        stops = np.arange(1, lengths.sum() + 1)
        steps = (stops - np.repeat(firsts, lengths)).clip(max=window or len(stops))
        for n, starts in grouped(steps, stops - steps):
            readings += [Readings(n, basis, starts) for basis in bases]
    return readings


def grouped(keys: np.ndarray, values: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Each distinct key, from the lowest, with its values in their order."""
    order = keys.argsort(kind="stable")
    distinct, edges = np.unique(keys[order], return_index=True)
    return zip(distinct.tolist(), np.split(values[order], edges)[1:], strict=True)


def measured_letters(basis: Basis) -> list[tuple[int, str]]:
    """The qubits that ``basis`` measures and their letters, in the order of their clbits."""
    return [(qubit, letter) for qubit, letter in enumerate(reversed(basis.label)) if letter != "I"]

"""Which circuits the restart, rewind and online protocols need."""

from collections.abc import Iterable
from itertools import pairwise
from typing import Any, NamedTuple

from ...features import Basis, Parity
from ...reservoir import Reservoir, specification_of
from ...scalars import as_count


class Reading(NamedTuple):
    """One circuit: it starts in the initial state and takes input rows ``start`` to ``stop - 1``.

    Attributes:
        start: The first input row.
        stop: One past the last input row.
        basis: The index in ``reservoir.bases`` that it measures, for the observables of row
            ``stop - 1``. With ``None`` it records the parities of all its rows.
    """

    start: int
    stop: int
    basis: int | None

    @property
    def steps(self) -> int:
        """The number of steps."""
        return self.stop - self.start


def checked_window(window: Any) -> int | None:
    """A user's ``window`` argument."""
    return None if window is None else as_count(window, "window")


def plan_readings(reservoir: Reservoir, bounds: Iterable[int], window: int | None) -> list[Reading]:
    """The circuits that give every feature of some series.

    Args:
        reservoir: What to read.
        bounds: Series ``k`` has the rows from ``bounds[k]`` up to ``bounds[k + 1]``.
        window: How many of the latest inputs an observable's circuit replays (rewind), or
            ``None`` for all of them (restart). Parities take one circuit for a series (online).
    """
    has_parities = any(isinstance(f, Parity) for f in specification_of(reservoir).features)
    bases = range(len(reservoir.bases))
    readings = []
    for first, end in pairwise(map(int, bounds)):
        if has_parities and end > first:
            readings.append(Reading(first, end, None))
        for stop in range(first + 1, end + 1):
            start = first if window is None else max(first, stop - window)
            readings += [Reading(start, stop, basis) for basis in bases]
    return readings


def measured_letters(basis: Basis) -> list[tuple[int, str]]:
    """The qubits that ``basis`` measures and their letters, in the order of their clbits."""
    return [(qubit, letter) for qubit, letter in enumerate(reversed(basis.label)) if letter != "I"]

"""The result of a capacity analysis, exact or estimated."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ..frozen import FrozenArrays, read_only

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from pandas import DataFrame

_DELAYS_SHOWN = 8


@dataclass(frozen=True, eq=False, repr=False)
class Capacity(FrozenArrays):
    r"""The information processing capacity of a set of features.

    A target :math:`v` is a product of orthonormal polynomials of single inputs. Its *degree* is
    the sum of theirs, and its *delay* is the age of the oldest input in it; delay 0 is the input
    just applied. Its capacity is the share of its variance that a linear readout of the features
    :math:`x` explains:

    .. math::

        c^\top C^+ c \,/\, \operatorname{Var}(v), \qquad
        c = \operatorname{Cov}(x, v), \quad C = \operatorname{Cov}(x)

    All arrays are read-only. Standard errors are zero for an exact result.

    Attributes:
        profiles: One array per degree. ``profiles[d - 1][k]`` is the summed capacity of the
            targets of degree ``d`` and delay ``k``, over all channels.
        rank: The number of linearly independent features. It bounds the true total.
        rows: The number of rows behind an estimate, or ``None`` for an exact result.
        shots: The shots per row, probe and basis that an exact result assumes, if finite.
        profile_errors: The standard errors of ``profiles``, or ``None`` for an exact result.
        degree_errors: The standard error of each degree's sum, or ``None`` for an exact result.
        total_error: The standard error of ``total``.
        tails: Each degree's capacity at all delays after those in ``profiles``, for a memory too
            long to list; otherwise ``None``. It is part of ``total`` and ``by_degree``.
    """

    profiles: tuple[np.ndarray, ...]
    rank: int
    rows: int | None = None
    shots: float | None = None
    profile_errors: tuple[np.ndarray, ...] | None = None
    degree_errors: tuple[float, ...] | None = None
    total_error: float = 0.0
    tails: tuple[float, ...] | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "profiles", _read_only(self.profiles))
        object.__setattr__(self, "rank", int(self.rank))
        if not self.profiles or any(profile.ndim != 1 for profile in self.profiles):
            raise ValueError("profiles must hold one 1-D array for each degree, from degree 1.")
        if self.profile_errors is not None:
            object.__setattr__(self, "profile_errors", _read_only(self.profile_errors))
        if self.degree_errors is not None:
            object.__setattr__(self, "degree_errors", tuple(map(float, self.degree_errors)))
        if self.tails is not None:
            object.__setattr__(self, "tails", tuple(map(float, self.tails)))

    @property
    def total(self) -> float:
        """The capacity summed over all degrees and delays."""
        return sum(self.by_degree.values())

    @property
    def by_degree(self) -> dict[int, float]:
        """The capacity of each degree. That of degree 1 is the memory capacity."""
        pairs = zip(self.profiles, self._tails(), strict=True)
        return {degree: float(row.sum()) + tail for degree, (row, tail) in enumerate(pairs, 1)}

    @property
    def by_degree_error(self) -> dict[int, float]:
        """The standard errors of ``by_degree``."""
        return dict(enumerate(self.degree_errors or (0.0,) * len(self.profiles), 1))

    @property
    def by_delay(self) -> np.ndarray:
        """The memory curve: the capacity of degree 1 at delays 0, 1, ..., summed over channels."""
        return self.profiles[0]

    @property
    def by_delay_error(self) -> np.ndarray:
        """The standard errors of ``by_delay``."""
        return self._errors()[0]

    @property
    def max_delay(self) -> tuple[int, ...]:
        """The longest delay that is listed, for each degree."""
        return tuple(len(profile) - 1 for profile in self.profiles)

    def to_dataframe(self) -> DataFrame:
        """Return a row per degree and delay: ``degree``, ``delay``, ``capacity`` and ``error``."""
        from pandas import DataFrame

        lengths = [len(profile) for profile in self.profiles]
        return DataFrame(
            {
                "degree": np.repeat(np.arange(1, len(lengths) + 1), lengths),
                "delay": np.concatenate([np.arange(length) for length in lengths]),
                "capacity": np.concatenate(self.profiles),
                "error": np.concatenate(self._errors()),
            }
        )

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the capacity by degree or, if there is only degree 1, the memory curve."""
        from qiskit_reservoir.visualization import plot_capacity_by_degree, plot_memory_curve

        if len(self.profiles) > 1:
            return plot_capacity_by_degree(self.by_degree, self.degree_errors, ax=ax)
        errors = None if self.profile_errors is None else self.by_delay_error
        return plot_memory_curve(self.by_delay, errors=errors, ax=ax)

    def __repr__(self) -> str:
        source = "exact" if self.rows is None else f"estimated from {self.rows:,} rows"
        if self.shots is not None:
            source += f", {self.shots:,.0f} shots"
        lines = [
            f"Capacity {self._figure(self.total, self.total_error)} (rank {self.rank}, {source})"
        ]
        errors = self.by_degree_error
        for (degree, value), delay in zip(self.by_degree.items(), self.max_delay, strict=True):
            span = f"delays 0-{delay}" if delay >= 0 else "no targets"
            if (tail := self._tails()[degree - 1]) >= 5e-7:
                span += f", and {tail:.6f} from later ones"
            lines.append(f"  degree {degree}: {self._figure(value, errors[degree])} ({span})")
        curve = ", ".join(f"{value:z.3f}" for value in self.by_delay[:_DELAYS_SHOWN])
        more = ", ..." if len(self.by_delay) > _DELAYS_SHOWN else ""
        return "\n".join([*lines, f"  memory curve: {curve}{more}"])

    def _tails(self) -> tuple[float, ...]:
        return self.tails or (0.0,) * len(self.profiles)

    def _errors(self) -> tuple[np.ndarray, ...]:
        return self.profile_errors or _read_only(map(np.zeros_like, self.profiles))

    def _figure(self, value: float, error: float) -> str:
        return f"{value:z.6f}" if self.rows is None else f"{value:z.4f} +/- {error:.2g}"


def _read_only(arrays: Iterable[np.ndarray]) -> tuple[np.ndarray, ...]:
    return tuple(read_only(np.array(array, dtype=float)) for array in arrays)

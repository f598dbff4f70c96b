"""Input series, in whatever form users hold them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Literal

import numpy as np

from ..engine.polynomial import Expression

_CHECKED_AT_ONCE = 2**16
_ROUND_OFF = 1e-12


@dataclass(frozen=True)
class Sequences:
    """One or more series, end to end.

    Attributes:
        values: Contiguous doubles of shape ``(rows, channels)``.
        bounds: Series ``k`` is ``values[bounds[k] : bounds[k + 1]]``.
        form: How they were given, and so how results are returned.
    """

    values: np.ndarray
    bounds: np.ndarray
    form: Literal["single", "batch", "list"]

    def split(self, rows: np.ndarray) -> list[np.ndarray]:
        """Cut an array with one row for each input row into its series."""
        return [rows[start:stop] for start, stop in pairwise(self.bounds.tolist())]

    def shaped(self, rows: np.ndarray) -> Any:
        """An array with one row for each input row, in the form that the inputs had."""
        if self.form == "list":
            return self.split(rows)
        if self.form == "batch":
            count = len(self.bounds) - 1
            return rows.reshape(count, len(rows) // max(count, 1), rows.shape[1])
        return rows

    def describe(self, row: int) -> str:
        """Where a row of ``values`` lies in what the user gave."""
        if self.form == "single":
            return f"row {row}"
        sequence = int(np.searchsorted(self.bounds, row, side="right")) - 1
        return f"sequence {sequence}, row {row - self.bounds[sequence]}"


def as_real_array(data: Any, argument: str) -> np.ndarray:
    """``data`` as doubles; missing values become NaN, and anything not real is refused."""
    if np.ma.isMaskedArray(data):
        data = np.ma.filled(data.astype(np.result_type(data.dtype, float)), np.nan)
    try:
        array = np.asarray(data)
    except ValueError as error:
        raise ValueError(
            f"{argument} must be rectangular, but its rows differ in length."
        ) from error
    if array.dtype == object:
        import pandas as pd

        array = np.array(np.where(pd.isna(array), np.nan, array).tolist())
    if array.dtype.kind == "c":
        raise ValueError(f"{argument} must be real, but holds complex numbers.")
    if array.dtype.kind not in "biuf":
        kind = {"U": "text", "S": "text", "M": "dates", "m": "durations"}.get(array.dtype.kind)
        raise TypeError(f"{argument} must hold real numbers, but holds {kind or 'other objects'}.")
    return array.astype(float, copy=False)


def in_channel_order(inputs: Any, names: Sequence[str]) -> Any:
    """``inputs``, with each data frame whose columns are exactly the channels in their order."""
    if isinstance(inputs, list | tuple) and inputs and hasattr(inputs[0], "columns"):
        return [in_channel_order(frame, names) for frame in inputs]
    columns = list(getattr(inputs, "columns", ()))
    return (
        inputs[list(names)] if len(columns) == len(names) and set(columns) == set(names) else inputs
    )


def as_sequences(inputs: Any, num_channels: int, argument: str = "inputs") -> Sequences:
    """Parse ``(T,)``, ``(T, channels)``, ``(batch, T, channels)`` or a list of series.

    Nested lists of equal length count as an array. Every value must be finite.
    """
    if isinstance(inputs, np.ndarray) and inputs.dtype == object and inputs.ndim == 1:
        inputs = list(inputs)
    if isinstance(inputs, Sequences):
        result = replace(inputs, values=_plain(_as_series(inputs.values, num_channels, argument)))
    elif isinstance(inputs, list | tuple) and _is_list_of_series(inputs, num_channels):
        values = _plain(_end_to_end(inputs, num_channels, argument))
        result = Sequences(values, np.cumsum([0, *map(len, inputs)]), "list")
    elif (array := as_real_array(inputs, argument)).ndim == 3 and array.shape[2] == num_channels:
        count, length, _ = array.shape
        values = _plain(array.reshape(count * length, num_channels))
        result = Sequences(values, np.arange(count + 1) * length, "batch")
    else:
        values = _plain(_as_series(array, num_channels, argument))
        result = Sequences(values, np.array([0, len(values)]), "single")
    if not (finite := np.isfinite(result.values)).all():
        row, channel = np.argwhere(~finite)[0]
        raise ValueError(
            f"{argument} must be finite, but {result.describe(row)}, channel {channel} is "
            f"{'NaN' if np.isnan(result.values[row, channel]) else 'infinite'}."
        )
    return result


def snapped(values: np.ndarray, input_range: np.ndarray) -> np.ndarray:
    """``values``, ``(rows, channels)``, with those within round-off of a likely edge put on it.

    Qiskit's binding refuses ``arccos(1 + 2e-16)``, which the simulator accepts.
    """
    # A channel may be in any units, so round-off is measured against its largest value.
    round_off = _ROUND_OFF * np.abs(values).max(axis=0, initial=0).clip(max=1)
    for edge in (-1.0, 0.0, 1.0, *input_range.T):
        values = np.where(abs(values - edge) <= round_off, edge, values)
    return values


class Domain:
    """The inputs for which every gate's angle is a finite real number.

    Args:
        angles: Each distinct angle, and the object that describes it in errors.
    """

    def __init__(self, angles: Mapping[Expression, object]) -> None:
        from ..engine.kernels.formulas import shared_formulas

        self._angles = [(angle, source) for angle, source in angles.items() if angle[0] != "input"]
        self._formulas = shared_formulas(tuple(angle for angle, _ in self._angles))

    def check(self, sequences: Sequences, argument: str = "inputs") -> None:
        """Raise ``ValueError``, naming the row and channel, for an input outside the domain."""
        if not self._angles:
            return
        at_once = max(1, _CHECKED_AT_ONCE // len(self._angles))
        for first in range(0, len(sequences.values), at_once):
            finite = np.isfinite(self._formulas(sequences.values[first : first + at_once]))
            if not finite.all():
                row, column = np.argwhere(~finite)[0]
                angle, source = self._angles[column]
                culprits = " and ".join(
                    f"channel {c} is {float(sequences.values[first + row, c])!r}"
                    for c in sorted(_channels(angle))
                )
                raise ValueError(
                    f"{argument} {sequences.describe(first + row)}, {culprits}, where the step's "
                    f"{source} has no real value. Scale the inputs into the step's domain."
                )


def _channels(expression: Expression) -> set[int]:
    name, *operands = expression
    if name in ("input", "constant"):
        return set(operands) if name == "input" else set()
    return set().union(*map(_channels, operands))


def _plain(values: np.ndarray) -> np.ndarray:
    """Contiguous and writeable, so that each kernel is compiled for one array type."""
    return values if values.flags.c_contiguous and values.flags.writeable else values.copy()


def _is_list_of_series(items: Sequence[Any], num_channels: int) -> bool:
    if not items or not hasattr(items[0], "__len__") or isinstance(items[0], str):
        return False
    if isinstance(items[0], np.ndarray) and items[0].ndim == 0:
        return False
    if len({len(item) if hasattr(item, "__len__") else -1 for item in items}) > 1:
        return True
    if isinstance(items[0], list | tuple):
        return False
    return np.ndim(items[0]) > 1 or (num_channels == 1 and len(items[0]) != 1)


def _end_to_end(series: Sequence[Any], num_channels: int, argument: str) -> np.ndarray:
    # Thousands of short series take longer to check one by one than to simulate.
    kinds = {(s.dtype, s.shape[1:], s.ndim) if type(s) is np.ndarray else None for s in series}
    plain = np.dtype(float), (num_channels,), 2
    if kinds == {plain} or (num_channels == 1 and kinds == {(np.dtype(float), (), 1)}):
        return np.concatenate(series).reshape(sum(map(len, series)), num_channels)
    names = (f"{argument}[{k}]" for k in range(len(series)))
    return np.concatenate(
        [
            _as_series(as_real_array(item, name), num_channels, name)
            for item, name in zip(series, names, strict=True)
        ]
    )


def _as_series(array: np.ndarray, num_channels: int, argument: str) -> np.ndarray:
    if array.ndim == 1 and (num_channels == 1 or not array.size):
        return array.reshape(len(array), num_channels)
    if array.ndim == 2 and array.shape[1] == num_channels:
        return array
    shapes = "(T,), (T, 1)" if num_channels == 1 else f"(T, {num_channels})"
    raise ValueError(
        f"{argument} has shape {array.shape}, but the reservoir has {num_channels} input "
        f"channel{'' if num_channels == 1 else 's'}: give {shapes} or (batch, T, {num_channels}), "
        "or a list of arrays."
    )

"""Series that may be pandas objects, whose labels show mistakes that an array would hide."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from qiskit_reservoir.circuits.columns import count_columns
from qiskit_reservoir.circuits.inputs import Sequences, as_real_array, as_sequences


def read_numbers(data: Any, argument: str, channels: int | None = None) -> Sequences:
    """Return the finite series in ``data``; by default, of any one width."""
    with naming_columns(data, argument, finite=True):
        width = count_columns(data, argument) if channels is None else channels
        return as_sequences(data, width, argument)


@contextmanager
def naming_columns(data: Any, argument: str, *, finite: bool) -> Iterator[None]:
    """If reading ``data`` fails because of a data frame's column, say which."""
    try:
        yield
    except (TypeError, ValueError):
        for name, series in pandas_objects(data, argument):
            for label, column in series.items() if series.ndim == 2 else ():
                values = as_real_array(column, subject := f"Column {label!r} of {name}")
                if finite and (bad := np.flatnonzero(~np.isfinite(values))).size:
                    cause = "NaN (missing)" if np.isnan(values[bad[0]]) else "infinite"
                    raise ValueError(
                        f"{subject} must be finite, but row {bad[0]} is {cause}."
                    ) from None
        raise


def pandas_objects(data: Any, argument: str) -> list[tuple[str, Any]]:
    """Return ``data``, or the items of a list, that pandas holds, each after its name."""
    if not isinstance(data, list | tuple):
        return [(argument, data)] if _is_pandas(data) else []
    if not any(hasattr(kind, "iloc") for kind in set(map(type, data))):
        return []
    return [(f"{argument}[{k}]", item) for k, item in enumerate(data) if _is_pandas(item)]


def require_same_order(one: Any, other: Any, names: tuple[str, str], axis: str = "index") -> None:
    """Refuse two pandas objects, or lists of them, with the same labels in different orders.

    Other labels are no mistake: a target is often its input some rows later.
    """
    are_lists = isinstance(one, list | tuple) and isinstance(other, list | tuple)
    for pair in zip(one, other, strict=False) if are_lists else [(one, other)]:
        if not all(_is_pandas(item) and hasattr(item, axis) for item in pair):
            continue
        first, second = (getattr(item, axis) for item in pair)
        if first.nlevels != second.nlevels or len(first) != len(second) or first.equals(second):
            continue
        if first.isin(second).all() and _repeat_equally(first, second):
            raise ValueError(
                f"{names[0]} and {names[1]} have the same {axis} in different orders, but are "
                "matched by position. Put them in one order, or pass arrays."
            )


def _repeat_equally(first: Any, second: Any) -> bool:
    """Where labels repeat, a shift keeps the same ones but changes how often each comes."""
    codes = np.sort(first.append(second).factorize()[0].reshape(2, -1))
    return np.array_equal(*codes)


def _is_pandas(data: Any) -> bool:
    return hasattr(type(data), "iloc")

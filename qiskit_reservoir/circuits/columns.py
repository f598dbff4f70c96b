"""The width of series that no reservoir describes yet."""

from typing import Any

import numpy as np

from .inputs import as_real_array


def count_columns(data: Any, argument: str) -> int:
    """Return the number of channels with which ``as_sequences`` should read ``data``.

    A list of one-dimensional arrays, or of lists of unequal length, is several series of one
    column. Nested lists of equal length are the rows of an array.
    """
    if isinstance(data, np.ndarray) and data.dtype == object and data.ndim == 1:
        data = list(data)
    if not isinstance(data, list | tuple) or not data:
        shape = as_real_array(data, argument).shape
        if not 1 <= len(shape) <= 3 or 0 in shape[1:]:
            raise ValueError(
                f"{argument} must be a series with time along its rows and at least one column, "
                f"or a list of series, but it has shape {shape}."
            )
        return shape[-1] if len(shape) > 1 else 1
    first = as_real_array(data[0], f"{argument}[0]")
    are_rows = isinstance(data[0], list | tuple) and all(
        isinstance(item, list | tuple) and len(item) == len(first) for item in data
    )
    return max(first.shape[-1], 1) if first.ndim > 1 or are_rows else 1

"""What keeps a result's arrays read-only."""

from typing import Any

import numpy as np


def read_only(array: np.ndarray) -> np.ndarray:
    """``array`` itself, made read-only."""
    array.setflags(write=False)
    return array


class FrozenArrays:
    """For frozen dataclasses: NumPy makes copied and unpickled arrays writable again."""

    def __post_init__(self) -> None:
        for value in vars(self).values():
            for member in value if isinstance(value, tuple) else (value,):
                if isinstance(member, np.ndarray):
                    read_only(member)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        FrozenArrays.__post_init__(self)

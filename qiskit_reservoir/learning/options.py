"""The options that the estimators share."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass
from typing import Any, Generic, Literal, TypeVar

import numpy as np
from sklearn.base import BaseEstimator

ReservoirType = TypeVar("ReservoirType")


# scikit-learn reads the options from the signature of __init__, which a dataclass writes out.
@dataclass(eq=False, repr=False)
class ReservoirOptions(BaseEstimator, Generic[ReservoirType]):
    """An estimator on some kind of reservoir; ``ReservoirRegressor`` describes the options."""

    reservoir: ReservoirType | None = None
    _: KW_ONLY
    readout: BaseEstimator | None = None
    washout: int | Literal["auto"] = "auto"
    scaling: Literal["auto"] | None = "auto"
    start: Literal["continue", "fresh"] = "continue"
    shots: int | None = None
    random_state: int | np.random.Generator | np.random.RandomState | None = None


def check_start(start: object) -> None:
    """Refuse a bad value of the ``start`` option."""
    if start not in ("continue", "fresh"):
        raise ValueError(f"start must be 'continue' or 'fresh', got {start!r}.")


def generator_of(random_state: Any) -> np.random.Generator:
    """Return the generator that the ``random_state`` option stands for."""
    try:
        return np.random.default_rng(random_state)
    except (TypeError, ValueError) as error:
        raise type(error)(
            "random_state must be a non-negative integer, a generator or None, got "
            f"{random_state!r}."
        ) from error

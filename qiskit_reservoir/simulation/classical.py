"""The multiplicative reservoir: one number that follows a quantum reservoir's update rule."""

import warnings
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from ..circuits.inputs import Sequences, as_real_array, as_sequences
from ..features import Basis

# A state this many times its influx and its start has lost half of their digits to round-off.
_DIVERGED = 1e8
# Analyses multiply a dozen steps together, which must not overflow.
_LARGEST = 1e20


@dataclass(frozen=True)
class MultiplicativeReservoir:
    """The classical model ``x' = a u x + b``, whose one feature is ``x``. Immutable.

    It has one input channel with the range [-1, 1], and starts from ``x = 0``.

    Attributes:
        a: The gain, which plays the part of the block ``W``.
        b: The constant term, which plays the part of the coherence influx.
    """

    a: float
    b: float

    num_channels: ClassVar[int] = 1
    num_features: ClassVar[int] = 1
    feature_names: ClassVar[tuple[str, ...]] = ("x",)
    bases: ClassVar[tuple[Basis, ...]] = ()

    def __post_init__(self) -> None:
        for name in ("a", "b"):
            value = _as_number(getattr(self, name), name)
            if abs(value) > _LARGEST:
                raise ValueError(f"{name} must be at most {_LARGEST:g} in size, got {value:g}.")
            object.__setattr__(self, name, value)

    @property
    def input_range(self) -> np.ndarray:
        """The low and high limit of the channel, with shape ``(1, 2)``."""
        limits = np.array([[-1.0, 1.0]])
        limits.flags.writeable = False
        return limits


def step_matrices(reservoir: MultiplicativeReservoir, inputs: np.ndarray) -> np.ndarray:
    """The ``(rows, 2, 2)`` matrices that advance ``(1, x)``, for inputs of shape ``(rows, 1)``."""
    matrices = np.zeros((len(inputs), 2, 2))
    matrices[:, :, 0] = 1, reservoir.b
    matrices[:, 1, 1] = reservoir.a * inputs[:, 0]
    return matrices


def trajectory(
    reservoir: MultiplicativeReservoir, inputs: np.ndarray, start: float, identity: float = 1.0
) -> np.ndarray:
    """``x`` after each of the ``(T,)`` inputs, from ``(identity, start)``. It may overflow."""
    from scipy.linalg.blas import dtbsv

    # The recurrence is a bidiagonal system, which BLAS solves by running it.
    band = np.zeros((2, len(inputs) + 1), order="F")
    with np.errstate(over="ignore"):
        band[1, :-1] = -reservoir.a * inputs
        terms = np.full(len(inputs) + 1, reservoir.b * identity)
    terms[0] = start
    return dtbsv(1, band, terms, lower=1, diag=1, overwrite_x=1)[1:]


def simulate_multiplicative(
    reservoir: MultiplicativeReservoir, inputs: Any, shots: Any, initial_state: Any
) -> Any:
    """`simulate` for a multiplicative reservoir."""
    if shots is not None:
        raise ValueError("shots must be None: a multiplicative reservoir is not measured.")
    start = 0.0 if initial_state is None else _as_number(initial_state, "initial_state")
    sequences = as_sequences(inputs, 1)
    out = np.empty_like(sequences.values)
    for series, states in zip(sequences.split(sequences.values), sequences.split(out), strict=True):
        states[:, 0] = trajectory(reservoir, series[:, 0], start)
    _report_divergence(reservoir, sequences, np.abs(out[:, 0]), abs(reservoir.b) + abs(start))
    return sequences.shaped(out)


def _report_divergence(
    reservoir: MultiplicativeReservoir, sequences: Sequences, sizes: np.ndarray, scale: float
) -> None:
    cause = (
        f"Each step multiplies x by a * u, with a = {reservoir.a:g}. For inputs uniform on [-1, 1] "
        "its variance is finite only if |a| < sqrt(3), and it grows without end if |a| > e."
    )
    if not (finite := np.isfinite(sizes)).all():
        place = sequences.describe(int(finite.argmin()))
        raise OverflowError(f"The reservoir diverges: x overflows at inputs {place}. {cause}")
    if (large := sizes > _DIVERGED * scale).any():
        place = sequences.describe(int(large.argmax()))
        warnings.warn(
            f"The reservoir diverges from inputs {place}: |x| reaches {sizes.max():.3g}. {cause}",
            RuntimeWarning,
            stacklevel=4,
        )


def _as_number(value: Any, argument: str) -> float:
    number = as_real_array(value, argument)
    if number.ndim or not np.isfinite(number):
        raise ValueError(f"{argument} must be one finite real number, not {value!r}.")
    return float(number)

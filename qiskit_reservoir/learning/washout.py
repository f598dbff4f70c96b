"""How many first rows of a series still depend on the reservoir's initial state."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from qiskit_reservoir.circuits.inputs import Sequences
from qiskit_reservoir.reservoir import Reservoir
from qiskit_reservoir.scalars import as_count
from qiskit_reservoir.simulation import Stream

_TOLERANCE = 1e-3
_ROUND_OFF = 1e-12
_FIRST_CHUNK = 32


def choose_washouts(
    washout: int | str, reservoir: Reservoir | Callable[[np.ndarray], int], inputs: Sequences
) -> list[int]:
    """Return how many rows to leave out at the start of each training series.

    Args:
        washout: A number of steps, or ``"auto"`` for the steps that the reservoir needs to forget
            on the longest series, but at most a quarter of each series.
        reservoir: What the series drive, or a function that counts those steps on some rows.
        inputs: The series, in the reservoir's units.
    """
    lengths = np.diff(inputs.bounds)
    if not (isinstance(washout, str) and washout == "auto"):
        return apply_washout(checked_washout(washout), False, lengths)
    count = partial(forgetting_steps, reservoir) if isinstance(reservoir, Reservoir) else reservoir
    rows = inputs.values[inputs.bounds[lengths.argmax()] :][: lengths.max() // 4]
    return apply_washout(count(rows) if len(rows) else 0, True, lengths)


def checked_washout(washout: object) -> int:
    """Return a ``washout`` other than ``"auto"`` as a number of steps."""
    return as_count(washout, "washout, unless it is 'auto',", minimum=0)


def apply_washout(steps: int, capped: bool, lengths: ArrayLike) -> list[int]:
    """Return ``steps`` for each series; if ``capped``, at most a quarter of its length."""
    lengths = np.asarray(lengths)
    if capped:
        return list(np.minimum(steps, lengths // 4).tolist())
    if (short := np.flatnonzero(lengths <= steps)).size:
        raise ValueError(
            f"washout={steps} leaves nothing of series {short[0]} of X, which has "
            f"{lengths[short[0]]} rows."
        )
    return [steps] * len(lengths)


def past_washouts(inputs: Sequences, washouts: Sequence[int]) -> np.ndarray:
    """Mark the rows of ``inputs`` that come after their series' washout."""
    firsts = np.repeat(inputs.bounds[:-1] + washouts, np.diff(inputs.bounds))
    return np.asarray(np.arange(len(inputs.values)) >= firsts)


def recursion_steps(run: Callable[[np.ndarray, float], np.ndarray], inputs: np.ndarray) -> int:
    """As :func:`forgetting_steps`, where ``run(inputs, x)`` starts with every feature at x."""
    spread = np.ptp([run(inputs, start) for start in (-1.0, 0.0, 1.0)], axis=0).max(axis=1)
    return int(np.flatnonzero(spread > _TOLERANCE).max(initial=-1)) + 1


def forgetting_steps(reservoir: Reservoir, inputs: np.ndarray) -> int:
    """Return the first row from which the features no longer tell initial states apart.

    Several initial states are driven by ``inputs``, of shape ``(T, channels)``, until their
    features have agreed to 1e-3 of the largest feature for as long again as that took. A reservoir
    that has not forgotten by the end gives ``T``.
    """
    streams = [
        Stream(reservoir, initial_state=state, progress=False)
        for state in _initial_states(reservoir.num_qubits)
    ]
    steps, seen, largest = 0, 0, 0.0
    while seen < len(inputs) and seen <= 2 * steps:
        chunk = inputs[seen : seen + max(seen, _FIRST_CHUNK)]
        features = np.array([stream.run(chunk) for stream in streams])
        largest = max(largest, np.abs(features).max())
        spread = np.ptp(features, axis=0).max(axis=1)
        (remembering,) = np.nonzero(spread > _TOLERANCE * largest + _ROUND_OFF)
        if remembering.size:
            steps = seen + int(remembering[-1]) + 1
        seen += len(chunk)
    return steps


def _initial_states(num_qubits: int) -> list[str | None]:
    """The reservoir's own state, and product states that differ along every axis of every qubit."""
    # Uniform states share their correlations, which a staggered one does not.
    staggered = ("01+-rl" * num_qubits)[:num_qubits]
    return [None, *(label * num_qubits for label in "01+r"), staggered]

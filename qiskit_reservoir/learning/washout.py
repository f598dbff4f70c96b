"""How many first rows of a series still depend on the reservoir's initial state."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from numbers import Integral

import numpy as np

from qiskit_reservoir.circuits.inputs import Sequences
from qiskit_reservoir.reservoir import Reservoir
from qiskit_reservoir.simulation import Stream

_TOLERANCE = 1e-3
_ROUND_OFF = 1e-12
_FIRST_CHUNK = 32


def choose_washouts(
    washout: int | str, reservoir: Reservoir, sequences: Sequence[np.ndarray]
) -> list[int]:
    """Return how many rows to leave out at the start of each sequence.

    Args:
        washout: A number of steps, or ``"auto"`` for the steps that the reservoir needs to forget
            on the longest sequence, but at most a quarter of each sequence.
        reservoir: The reservoir that the sequences drive.
        sequences: Inputs in the reservoir's units, each of shape ``(T, channels)``.
    """
    if isinstance(washout, str) and washout == "auto":
        longest = max(sequences, key=len)
        steps = forgetting_steps(reservoir, longest[: len(longest) // 4])
        return apply_washout(steps, True, map(len, sequences))
    return apply_washout(checked_washout(washout), False, map(len, sequences))


def checked_washout(washout: object) -> int:
    """Return a ``washout`` other than ``"auto"`` as a number of steps."""
    if isinstance(washout, bool) or not isinstance(washout, Integral) or int(washout) < 0:
        raise ValueError(f"washout must be 'auto' or an integer from 0 up, got {washout!r}.")
    return int(washout)


def apply_washout(steps: int, capped: bool, lengths: Iterable[int]) -> list[int]:
    """Return ``steps`` for each series; if ``capped``, at most a quarter of its length."""
    washouts = []
    for index, length in enumerate(lengths):
        if not capped and length <= steps:
            raise ValueError(
                f"washout={steps} leaves nothing of series {index} of X, which has {length} rows."
            )
        washouts.append(min(steps, int(length) // 4) if capped else steps)
    return washouts


def past_washouts(inputs: Sequences, washouts: Sequence[int]) -> np.ndarray:
    """Mark the rows of ``inputs`` that come after their series' washout."""
    firsts = np.repeat(inputs.bounds[:-1] + washouts, np.diff(inputs.bounds))
    return np.asarray(np.arange(len(inputs.values)) >= firsts)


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

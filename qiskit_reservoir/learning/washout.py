"""How many first rows of a series still depend on the reservoir's initial state."""

from __future__ import annotations

from collections.abc import Sequence
from numbers import Integral

import numpy as np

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
        return [min(steps, len(sequence) // 4) for sequence in sequences]
    if isinstance(washout, bool) or not isinstance(washout, Integral) or int(washout) < 0:
        raise ValueError(f"washout must be 'auto' or an integer from 0 up, got {washout!r}.")
    steps = int(washout)
    for index, sequence in enumerate(sequences):
        if len(sequence) <= steps:
            raise ValueError(
                f"washout={steps} leaves nothing of series {index} of X, which has "
                f"{len(sequence)} rows."
            )
    return [steps] * len(sequences)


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

"""Streams, and the multiplicative reservoir."""

from typing import Any

import numpy as np

from ...engine.pauli import PauliState
from ...records.codec import Schema, by_attributes
from ...simulation import Stream
from ...simulation.classical import MultiplicativeReservoir
from ...simulation.snapshot import Snapshot, StateVectors, resume, snapshot_of

_LETTERS = "z", "x"
_STREAM = by_attributes(
    "stream",
    Snapshot,
    "reservoir shots initial_state progress generators last_input state previous by_shot",
)


def _write_state(state: PauliState) -> dict[str, Any]:
    bits = sorted(bit for bit in state.bits if bit is not None)
    return {
        "bits": [[int(bit >> 1), _LETTERS[bit & 1]] for bit in bits],
        "values": state.over(bits),
    }


def _read_state(bits: list[Any], values: np.ndarray) -> PauliState:
    numbers = tuple(2 * qubit + _LETTERS.index(letter) for qubit, letter in bits)
    if values.shape[1:] != (2 ** len(set(numbers)),):
        raise ValueError("a state's values do not fit its bits")
    return PauliState(numbers, values)


def _read_vectors(qubits: list[int], values: np.ndarray) -> StateVectors:
    if values.shape[1:] != (2 ** len(qubits),):
        raise ValueError("a state's values do not fit its qubits")
    return StateVectors(qubits, values)


SCHEMAS = (
    by_attributes("multiplicative_reservoir", MultiplicativeReservoir, "a b"),
    Schema("pauli_state", (PauliState,), _write_state, _read_state),
    Schema("state_vectors", (StateVectors,), vars, _read_vectors),
    Schema(
        "stream",
        (Stream,),
        lambda stream: _STREAM.write(snapshot_of(stream)),
        lambda **fields: resume(_STREAM.read(**fields)),
        shared=True,
    ),
)

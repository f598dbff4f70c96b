"""Multiply out runs of small constant actions, for circuits too long to plan gate by gate."""

from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np

from ..circuits.actions import Action, ProbeMark, Qubits, Transfer, Unitary
from ..circuits.connectivity import nodes_of
from ..engine.blocks import as_block
from ..engine.pauli import qiskit_order
from ..engine.program import Gate
from .lowering import gate_matrix

_IDENTITY = np.eye(4)
_SWAPPED = np.arange(16).reshape(4, 4).T.ravel()


def fuse_constants(actions: Iterable[Action]) -> list[Action]:
    """The same channel, with neighbouring gates and errors on one or two qubits as one matrix."""
    result: list[Action] = []
    singles: dict[int, np.ndarray] = {}
    # A pair's matrix comes before the single-qubit matrices that wait on its qubits.
    pairs: dict[Qubits, np.ndarray] = {}
    pair_of: dict[int, Qubits] = {}

    def take_singles(pair: Qubits) -> np.ndarray | None:
        if pair[0] not in singles and pair[1] not in singles:
            return None
        low, high = (singles.pop(qubit, _IDENTITY) for qubit in pair)
        return np.asarray((high[:, None, :, None] * low[None, :, None, :]).reshape(16, 16))

    def close_pair(qubit: int) -> None:
        if (pair := pair_of.get(qubit)) is not None:
            matrix, after = pairs.pop(pair), take_singles(pair)
            result.append(Transfer(pair, matrix if after is None else after @ matrix))
            del pair_of[pair[0]], pair_of[pair[1]]

    def close(qubits: Sequence[int]) -> None:
        for qubit in qubits:
            close_pair(qubit)
            if qubit in singles:
                result.append(Transfer((qubit,), singles.pop(qubit)))

    for action in actions:
        if not isinstance(action, Unitary | Transfer) or len(action.qubits) > 2:
            close([*pair_of, *singles] if isinstance(action, ProbeMark) else list(nodes_of(action)))
            result.append(action)
            continue
        on = action.qubits
        ptm = (
            action.ptm
            if isinstance(action, Transfer)
            else _ptm(gate_matrix(action.gate).astype(complex).tobytes(), len(on))
        )
        if len(on) == 1:
            singles[on[0]] = ptm @ singles[on[0]] if on[0] in singles else ptm
            continue
        if on[::-1] in pairs:
            on, ptm = on[::-1], ptm[_SWAPPED[:, None], _SWAPPED]
        elif on not in pairs:
            close_pair(on[0])
            close_pair(on[1])
        if (before := take_singles(on)) is not None:
            ptm = ptm @ before
        pairs[on] = ptm @ pairs[on] if on in pairs else ptm
        pair_of[on[0]] = pair_of[on[1]] = on
    close([*pair_of, *singles])
    return result


@lru_cache(maxsize=4096)
def _ptm(unitary: bytes, width: int) -> np.ndarray:
    matrix = np.frombuffer(unitary, dtype=complex).reshape(2**width, -1)
    order = qiskit_order(width)
    return np.asarray(
        as_block(Gate(tuple(range(width)), matrix)).matrix.terms[0][order[:, None], order]
    )

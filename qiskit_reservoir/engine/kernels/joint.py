"""Every component's step in one compiled call, for inputs that arrive one at a time.

Each array that crosses from Python to a kernel costs as much as a small step, so all constants lie
in two arrays, and all that a stream must remember in one *record*: the components' states, the
same before the last step, and the last input.
"""

from collections.abc import Sequence
from typing import Any, TypeGuard

import numpy as np

from ..planning.costs import LANES, padded
from ..polynomial import Expression
from ..saturation import saturate
from .compact import CompactKernel, compact_step
from .encoding import TapeWriter
from .fields import NUM_FIELDS
from .formulas import Formulas, evaluate_rows
from .interpreter import run_step
from .jit import Pointer, inlined, kernel, offset, pointer
from .tape import TapeKernel

# Beyond this many cycles a step, Python's overhead no longer shows.
_MAX_COST = 3e5
_saturate = inlined(saturate)

# The first integers. The rows of the parts follow them.
(_PARTS, _SIZE, _SCRATCH, _DENSE_SCRATCH, _NODES, _NUM_NODES, _RESULTS, _NUM_RESULTS) = range(8)
_HEADER = 8
# A part's row: whether it is compact; where its state, its weights, its integers and its reals
# start; the number of its reads or instructions; and a compact part's shape.
_PART_FIELDS = 10


def can_join(kernels: Sequence[Any]) -> TypeGuard[Sequence[CompactKernel | TapeKernel]]:
    """Whether `JointKernel` takes these steady kernels, and gains by it."""
    return sum(k.cost for k in kernels) <= _MAX_COST and all(
        isinstance(k, CompactKernel) or (type(k) is TapeKernel and not k.taps) for k in kernels
    )


class JointKernel:
    """The steady kernels of all components, side by side.

    Args:
        kernels: Those that `can_join` accepts.
        checked: Functions of the input that must be finite.
        num_channels: The inputs in a row.
    """

    def __init__(
        self,
        kernels: Sequence[CompactKernel | TapeKernel],
        checked: Sequence[Expression],
        num_channels: int,
    ) -> None:
        groups = [k.formulas.expressions for k in kernels]
        inputs = [("input", channel) for channel in range(num_channels)]
        nodes, constants, results = Formulas([*sum(groups, ()), *checked, *inputs]).arrays
        header = np.zeros(_HEADER + _PART_FIELDS * len(kernels), dtype=np.int64)
        writer = TapeWriter(0)
        writer.add_integers(header)
        writer.add_reals(constants)
        self._slots: list[slice] = []
        size = column = 0
        for k, row in zip(kernels, header[_HEADER:].reshape(-1, _PART_FIELDS), strict=True):
            if isinstance(k, CompactKernel):
                arrays = writer.add_integers(k.reads.ravel()), writer.add_reals(k.panels)
                row[3:] = *arrays, k.reads.shape[1], *k.panels.shape[:3], 1 << len(k.final)
                needs = len(k.panels) * LANES, 0
            else:
                tape, integers, reals = k.arrays
                arrays = writer.add_integers(tape.ravel(), integers), writer.add_reals(reals)
                row[3:6], needs = (*arrays, len(tape)), k.scratch_sizes
            row[:3] = isinstance(k, CompactKernel), size, column
            header[_SCRATCH:_NODES] = np.maximum(header[_SCRATCH:_NODES], needs)
            self._slots.append(slice(size, size + k.size))
            size, column = size + padded(k.size), column + len(k.formulas)
        header[:_SCRATCH] = len(kernels), size
        header[_NODES:_RESULTS] = writer.add_integers(nodes.ravel()), len(nodes)
        header[_RESULTS:_HEADER] = writer.add_integers(results), len(results)
        self._size, self._num_channels = size, num_channels
        self.cost = 100 + sum(k.cost for k in kernels)
        # Numba compiles only the kernels for which it is given something other than None.
        has_tapes = any(isinstance(k, TapeKernel) for k in kernels)
        self._constants = (
            *writer.finish()[0][1:],
            has_tapes or None,
            bool(header[_DENSE_SCRATCH]) or None,
        )

    def pack(self, states: Sequence[Any]) -> np.ndarray:
        """A record with each kernel's working state."""
        record = np.zeros(2 * self._size + self._num_channels)
        for slot, state in zip(self._slots, states, strict=True):
            record[slot] = state[0]
        return record

    def unpack(self, record: np.ndarray) -> tuple[list[Any], list[Any], np.ndarray]:
        """The working states, the same before the last step, and the last row of input."""
        now, before = (
            [record[None, start:][:, slot] for slot in self._slots] for start in (0, self._size)
        )
        return now, before, record[None, 2 * self._size :]

    def run(self, record: np.ndarray, inputs: np.ndarray, out: np.ndarray) -> np.ndarray | None:
        """The record after the flattened ``inputs``, or ``None`` if one fails its check."""
        after = np.empty(len(record))
        return after if _run(*self._constants, record, after, inputs, out, None) else None

    def run_closed(
        self,
        record: np.ndarray,
        inputs: np.ndarray,
        out: np.ndarray,
        previous: np.ndarray,
        weights: np.ndarray,
        core: float,
        limits: np.ndarray,
    ) -> np.ndarray | None:
        """As `run`, where each row of ``out`` sets the next row's input.

        Args:
            record: Where to start.
            inputs: The rest of each row's input, on a scale where the channels' limits are -1 and
                1. Becomes the input itself.
            out: Where the reads go.
            previous: The reads before the first row.
            weights: From a row of reads to the next row's input, on that scale.
            core: As for `saturate`.
            limits: Each channel's low and high limit.
        """
        after, feedback = np.empty(len(record)), (previous, weights, core, limits)
        return (
            after if _run(*self._constants, record, after, inputs.ravel(), out, feedback) else None
        )


@kernel
def _run(
    integers: np.ndarray,
    reals: np.ndarray,
    has_tapes: bool | None,
    has_dense: bool | None,
    before: np.ndarray,
    after: np.ndarray,
    flat: np.ndarray,
    out: np.ndarray,
    feedback: Any,
) -> bool:
    size, num_nodes, num_results = integers[_SIZE], integers[_NUM_NODES], integers[_NUM_RESULTS]
    inputs = flat.reshape(len(out), len(after) - 2 * size)
    nodes = integers[integers[_NODES] : integers[_NODES] + 3 * num_nodes].reshape(-1, 3)
    # The states, the two scratch areas, the table's row and the nodes' values, on a cache line.
    dense = size + (integers[_SCRATCH] + LANES - 1) // LANES * LANES
    table = dense + integers[_DENSE_SCRATCH]
    buffer = np.empty(table + num_results + num_nodes + LANES)
    work = buffer[-np.int64(buffer.ctypes.data // 8) % LANES :]
    values = work[table + num_results : table + num_results + num_nodes].reshape(-1, 1)
    for i in range(size):
        work[i] = before[i]
    for row in range(len(out)):
        if feedback is not None:
            _feed_back(inputs[row], out[row - 1] if row else feedback[0], *feedback[1:])
        evaluate_rows(nodes, reals, inputs, row, 1, values)
        for k in range(num_results):
            work[table + k] = values[integers[integers[_RESULTS] + k], 0]
            if not np.isfinite(work[table + k]):
                return False
        if row == len(out) - 1:
            for i in range(size):
                after[size + i] = work[i]
        for part in range(_HEADER, _HEADER + _PART_FIELDS * integers[_PARTS], _PART_FIELDS):
            if integers[part]:
                arrays = pointer(integers), pointer(reals), pointer(work), pointer(out)
                _compact(part, *arrays, size, table, row * out.shape[1])
            elif has_tapes is not None:
                if has_dense is None:
                    _tape(part, integers, reals, work, out, size, table, row, None)
                else:
                    _tape(part, integers, reals, work, out, size, table, row, work[dense:])
    for i in range(size):
        after[i] = work[i]
    for channel in range(inputs.shape[1]):
        after[2 * size + channel] = inputs[-1, channel]
    return True


@inlined
def _feed_back(
    row: np.ndarray, reads: np.ndarray, weights: np.ndarray, core: float, limits: np.ndarray
) -> None:
    for channel in range(len(weights)):
        position = row[channel]
        for column in range(len(reads)):
            position += weights[channel, column] * reads[column]
        low, high = limits[channel, 0], limits[channel, 1]
        value = (low + high) / 2 + _saturate(position, core) * (high - low) / 2
        row[channel] = min(max(value, low), high)


@inlined
def _compact(
    part: int,
    integers: Pointer,
    reals: Pointer,
    work: Pointer,
    out: Pointer,
    scratch: int,
    table: int,
    row: int,
) -> None:
    state, column, reads = integers[part + 1], integers[part + 2], integers[part + 3]
    panels, num_reads = integers[part + 4], integers[part + 5]
    shape = integers[part + 6], integers[part + 7], integers[part + 8], integers[part + 9]
    compact_step(
        shape,
        offset(reals, panels),
        offset(integers, reads),
        num_reads,
        offset(work, table + column),
        offset(work, state),
        offset(work, scratch),
        offset(out, row),
    )


@inlined
def _tape(
    part: int,
    integers: np.ndarray,
    reals: np.ndarray,
    work: np.ndarray,
    out: np.ndarray,
    scratch: int,
    table: int,
    row: int,
    dense_scratch: np.ndarray | None,
) -> None:
    _, state, column, tape, own_reals, length = integers[part : part + 6]
    own_integers = tape + length * NUM_FIELDS
    run_step(
        offset(pointer(integers), tape),
        length,
        (offset(pointer(integers), own_integers), offset(pointer(reals), own_reals), pointer(work)),
        table + column,
        pointer(work),
        state,
        offset(pointer(out), row * out.shape[1]),
        pointer(work),
        offset(pointer(work), scratch),
        dense_scratch,
    )

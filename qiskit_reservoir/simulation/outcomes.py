"""Draw the clbits of a circuit that runs once from ``|0...0>``, one component at a time."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cache

import numpy as np

from ..engine.dynamics import NOTHING, from_populations, from_zero
from ..engine.kernels.base import Kernel
from ..engine.kernels.vector import VectorKernel
from ..engine.memory import aligned_zeros, require_memory
from ..engine.pauli import PauliState, walsh, z_bits
from ..engine.planning.lowering import take_while_possible
from ..engine.planning.unravelling import is_unitary
from ..engine.program import Collapse, Component, Operation, Reset
from ..engine.vectors import pauli_cycles, vector_cycles

_BYTES_AT_ONCE = 2**24
# A wider distribution would take more memory than a chain of that many qubits needs.
_MOST_JOINT_BITS = 20
# One state vector this cheap takes less time than weighing the other ways.
_CHEAP_CYCLES = 1e7


def sample_component(
    component: Component, inputs: np.ndarray, generator: np.random.Generator, records: np.ndarray
) -> None:
    """Fill the component's rows of ``records``, ``(clbits, len(inputs), shots)``.

    Either one run gives the clbits' joint distribution, or each shot is followed. Both can be done
    on state vectors or on Pauli vectors, and the cheapest of the four is taken.
    """
    width, shots, operations = len(component.qubits), records.shape[2], component.observed({})
    bits = z_bits(component.clbit_wires.values())
    collapses = [Collapse((wire,), k) for k, wire in enumerate(component.clbit_wires.values())]
    recorded = component.observed({None: collapses})
    gates, rest = take_while_possible(operations, lambda op: is_unitary(op, width))
    pure = vector_cycles(gates, width) if len(bits) <= width else math.inf
    is_few = len(bits) <= max(min(width, _MOST_JOINT_BITS), shots.bit_length() - 1)

    @cache
    def cycles() -> tuple[float, float]:
        """Of all shots, on Pauli vectors and on state vectors."""
        if (one := vector_cycles(recorded, width)) == math.inf:
            return 0, one
        pauli = pauli_cycles([*(Reset((wire,)) for wire in range(width)), *recorded], width)
        return pauli + 2.0 ** len(bits) if is_few else shots * pauli, shots * one

    starts = None
    if (pure < _CHEAP_CYCLES or pure < min(cycles())) and (
        kernel := from_populations(rest, width, bits)
    ):
        starts = _after_gates(gates, width, inputs)
    elif (on_vectors := cycles()[1] < cycles()[0]) or not is_few:
        _shot_by_shot(component, recorded, on_vectors, inputs, generator, records)
        return
    else:
        kernel = from_zero(operations, width, bits)
    start_bytes = 64 << width if starts else 0
    require_memory(start_bytes, f"The state vector of {width} qubits")
    for row, weights in enumerate(_distributions(kernel, starts, inputs, bits, start_bytes)):
        total = weights.round(12).clip(0).cumsum()
        outcomes = total.searchsorted(generator.random(shots) * total[-1], side="right")
        for position, clbit in enumerate(component.clbit_wires):
            records[clbit, row] = outcomes & 1 << position


def _after_gates(
    gates: Sequence[Operation], width: int, inputs: np.ndarray
) -> Callable[[slice], PauliState]:
    """For some rows of ``inputs``, the populations of the pure state that ``gates`` make."""
    kernel = VectorKernel(gates, width, by_shot=False)

    def populations(rows: slice) -> PauliState:
        states = kernel.load(NOTHING.values, len(inputs[rows]))
        kernel.run(states, inputs[rows], _one_step_each(len(states)), np.empty((len(states), 0)))
        return PauliState(z_bits(range(width)), walsh(np.abs(kernel.unload(states)) ** 2))

    return populations


def _distributions(
    kernel: Kernel,
    starts: Callable[[slice], PauliState] | None,
    inputs: np.ndarray,
    bits: Sequence[int],
    start_bytes: int,
) -> Iterator[np.ndarray]:
    """The odds of each value of the classical ``bits``, for each row of ``inputs``."""
    at_once = max(1, _BYTES_AT_ONCE // (8 * kernel.size + kernel.bytes_per_step + start_bytes))
    for first in range(0, len(inputs), at_once):
        rows = slice(first, first + at_once)
        states = kernel.load(starts(rows) if starts else NOTHING, len(inputs[rows]))
        kernel.run(states, inputs[rows], _one_step_each(len(states)), np.empty((len(states), 0)))
        yield from walsh(kernel.unload(states).over(bits))


def _one_step_each(count: int) -> np.ndarray:
    return np.outer(np.arange(count), [1, 0, 1]) + np.array([0, 1, 0])


def _shot_by_shot(
    component: Component,
    operations: Sequence[Operation],
    on_vectors: bool,
    inputs: np.ndarray,
    generator: np.random.Generator,
    records: np.ndarray,
) -> None:
    width, clbits, shots = len(component.qubits), list(component.clbit_wires), records.shape[2]
    kernel: Kernel | VectorKernel
    if on_vectors:
        kernel = VectorKernel(operations, width, by_shot=True)
        start, num_draws = kernel.load(NOTHING.values), kernel.num_draws
    else:
        kernel = from_zero(operations, width, ())
        start, num_draws = kernel.load(NOTHING), len(clbits)
    per_row = 1 << kernel.shot_bits
    at_once = per_row * max(1, _BYTES_AT_ONCE // (8 * (kernel.size + per_row * num_draws)))
    for row in range(len(inputs)):
        for first in range(0, shots, at_once):
            count = min(at_once, shots - first)
            states = aligned_zeros(-(-count // per_row), kernel.size)
            states[...] = start
            draws = generator.random((len(states), num_draws, per_row))
            spans = _one_step_each(len(states)) * np.array([0, 1, 1])
            kernel.run(states, inputs[row : row + 1], spans, draws.reshape(len(states), -1))
            by_clbit = (draws[:, : len(clbits)] < 0).swapaxes(0, 1).reshape(len(clbits), -1)
            records[clbits, row, first : first + count] = by_clbit[:, :count]

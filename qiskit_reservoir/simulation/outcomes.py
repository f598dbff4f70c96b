"""Draw the clbits of a circuit that runs once from ``|0...0>``, one component at a time."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from ..engine.dynamics import NOTHING, from_populations, from_zero
from ..engine.kernels.base import Kernel
from ..engine.kernels.vector import VectorKernel
from ..engine.memory import aligned_zeros
from ..engine.pauli import PauliState, walsh, z_bits
from ..engine.planning.lowering import take_while_possible
from ..engine.planning.unravelling import is_unitary
from ..engine.program import Collapse, Component, Operation
from ..engine.vectors import prefers_vectors

_BYTES_AT_ONCE = 2**24
# Beyond these widths a distribution, or a state vector, takes more than a chain's light cone.
_MOST_JOINT_BITS, _MOST_PURE_QUBITS = 20, 26


def sample_component(
    component: Component, inputs: np.ndarray, generator: np.random.Generator, records: np.ndarray
) -> None:
    """Fill the component's rows of ``records``, ``(clbits, len(inputs), shots)``.

    With few clbits, one run gives their joint distribution. With many, each shot is followed.
    """
    width, shots, operations = len(component.qubits), records.shape[2], component.observed({})
    bits = z_bits(component.clbit_wires.values())
    gates, rest = take_while_possible(operations, lambda op: is_unitary(op, width))
    few = max(min(width, _MOST_JOINT_BITS), shots.bit_length() - 1)
    is_pure = len(bits) <= width <= _MOST_PURE_QUBITS and prefers_vectors(gates, width, None)
    if is_pure and (kernel := from_populations(rest, width, bits)):
        starts = _after_gates(gates, width, inputs)
    elif len(bits) > few:
        return _shot_by_shot(component, inputs, generator, records, None)
    elif prefers_vectors(operations, width, shots):
        return _shot_by_shot(component, inputs, generator, records, True)
    else:
        kernel, starts = from_zero(operations, width, bits), None
    for row, weights in enumerate(_distributions(kernel, starts, inputs, bits)):
        total = weights.round(12).clip(0).cumsum()
        outcomes = total.searchsorted(generator.random(shots) * total[-1], side="right")
        for position, clbit in enumerate(component.clbit_wires):
            records[clbit, row] = outcomes & 1 << position
    return None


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
) -> Iterator[np.ndarray]:
    """The odds of each value of the classical ``bits``, for each row of ``inputs``."""
    at_once = max(1, _BYTES_AT_ONCE // (8 * kernel.size + kernel.bytes_per_step))
    for first in range(0, len(inputs), at_once):
        rows = slice(first, first + at_once)
        states = kernel.load(starts(rows) if starts else NOTHING, len(inputs[rows]))
        kernel.run(states, inputs[rows], _one_step_each(len(states)), np.empty((len(states), 0)))
        yield from walsh(kernel.unload(states).over(bits))


def _one_step_each(count: int) -> np.ndarray:
    return np.outer(np.arange(count), [1, 0, 1]) + np.array([0, 1, 0])


def _shot_by_shot(
    component: Component,
    inputs: np.ndarray,
    generator: np.random.Generator,
    records: np.ndarray,
    on_vectors: bool | None,
) -> None:
    width, clbits, shots = len(component.qubits), list(component.clbit_wires), records.shape[2]
    collapses = [Collapse((wire,), k) for k, wire in enumerate(component.clbit_wires.values())]
    operations = component.observed({None: collapses})
    kernel: Kernel | VectorKernel
    if on_vectors or prefers_vectors(operations, width, 1):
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

"""Draw one component's clbits."""

import numpy as np

from ...engine.dynamics import NOTHING, from_zero
from ...engine.pauli import walsh, z_bits
from ...engine.program import Collapse, Component

_BYTES_AT_ONCE = 2**24
# A wider distribution would take more memory than a chain of that many qubits needs.
_MOST_JOINT_BITS = 20


def sample_component(
    component: Component, inputs: np.ndarray, generator: np.random.Generator, records: np.ndarray
) -> None:
    """Fill the component's rows of ``records``, ``(clbits, len(inputs), shots)``.

    With few clbits, one run gives their joint distribution. With many, each shot is followed.
    """
    few = max(min(len(component.qubits), _MOST_JOINT_BITS), records.shape[2].bit_length() - 1)
    draw = _from_distribution if len(component.clbit_wires) <= few else _shot_by_shot
    draw(component, inputs, generator, records)


def _from_distribution(
    component: Component, inputs: np.ndarray, generator: np.random.Generator, records: np.ndarray
) -> None:
    bits, shots = z_bits(component.clbit_wires.values()), records.shape[2]
    kernel = from_zero(component.observed({}), len(component.qubits), bits)
    at_once = max(1, _BYTES_AT_ONCE // (8 * (kernel.size + shots) + kernel.bytes_per_step))
    for first in range(0, len(inputs), at_once):
        rows = inputs[first : first + at_once]
        states, each = kernel.load(NOTHING, len(rows)), np.arange(len(rows))
        kernel.run(
            states,
            rows,
            np.stack([each, np.ones_like(each), each], axis=1),
            np.empty((len(rows), 0)),
        )
        totals = walsh(kernel.unload(states).over(bits)).round(12).clip(0).cumsum(axis=1)
        for row, total in enumerate(totals, start=first):
            outcomes = total.searchsorted(generator.random(shots) * total[-1], side="right")
            for position, clbit in enumerate(component.clbit_wires):
                records[clbit, row] = outcomes & 1 << position


def _shot_by_shot(
    component: Component, inputs: np.ndarray, generator: np.random.Generator, records: np.ndarray
) -> None:
    clbits, shots = list(component.clbit_wires), records.shape[2]
    collapses = [Collapse((wire,), k) for k, wire in enumerate(component.clbit_wires.values())]
    kernel = from_zero(component.observed({None: collapses}), len(component.qubits), ())
    per_row = 1 << kernel.shot_bits
    at_once = per_row * max(1, _BYTES_AT_ONCE // (8 * (kernel.size + per_row * len(clbits))))
    for row in range(len(inputs)):
        for first in range(0, shots, at_once):
            count = min(at_once, shots - first)
            states = kernel.load(NOTHING, count)
            draws, each = (
                generator.random((len(states), len(clbits), per_row)),
                np.arange(len(states)),
            )
            spans = np.stack([np.zeros_like(each), np.ones_like(each), each], axis=1)
            kernel.run(states, inputs[row : row + 1], spans, draws.reshape(len(states), -1))
            by_clbit = (draws < 0).swapaxes(0, 1).reshape(len(clbits), -1)
            records[clbits, row, first : first + count] = by_clbit[:, :count]

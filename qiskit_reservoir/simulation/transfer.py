"""The Pauli transfer matrix of one step, from the Program."""

from typing import Any

import numpy as np

from ..circuits.inputs import as_real_array, as_sequences
from ..engine.memory import require_memory
from ..engine.pauli import PauliState, pauli_bits, qiskit_order
from ..reservoir import Reservoir, specification_of
from .classical import MultiplicativeReservoir, step_matrices


def step_matrix(reservoir: Reservoir | MultiplicativeReservoir, u: Any) -> np.ndarray:
    """The step's real ``(4**n, 4**n)`` matrix in Qiskit's order, averaged over outcomes.

    Args:
        reservoir: A reservoir of ``n`` qubits, or a multiplicative one, whose matrix is 2 by 2.
        u: One input: a number, or one for each channel.
    """
    from ..compiler.program import compile_program
    from ..engine.dynamics import Dynamics

    row = as_real_array(u, "u")
    if row.ndim > 1 or row.size != reservoir.num_channels:
        raise ValueError(
            f"u must have one value for each of the reservoir's {reservoir.num_channels} "
            f"channels, but has shape {row.shape}."
        )
    if isinstance(reservoir, MultiplicativeReservoir):
        return step_matrices(reservoir, as_sequences(row.reshape(1, 1), 1, "u").values)[0]
    specification = specification_of(reservoir)
    inputs = specification.parse_inputs(row.reshape(1, -1), "u").values
    width = reservoir.num_qubits
    require_memory(40 * 16**width, f"The transfer matrix of {width} qubits")
    bits = pauli_bits(range(width))

    def plan() -> Any:
        joined = (tuple(range(width)),) if len(specification.components) > 1 else ()
        (whole,) = compile_program(specification, joined).components
        return Dynamics(whole.observed({}), width).between(bits)

    kernel = specification.memoized("step matrix", plan)
    order = qiskit_order(width)
    states = kernel.load(PauliState(bits, np.eye(4**width)[order]))
    kernel.run(states, inputs, np.tile([0, 1, 0], (len(states), 1)), np.empty((1, 0)))
    return np.ascontiguousarray(kernel.unload(states).over(bits)[:, order].T)

"""The process that tomography looks at: one step, repeated at a fixed input."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from qiskit.circuit import QuantumCircuit
from qiskit.transpiler import Target

from ..circuits.inputs import as_real_array
from ..device.calibration import lifetimes
from ..primitives.estimator.pubs import Pub, parse_pubs
from ..primitives.protocols import ReadingCircuits
from ..reservoir import Reservoir, from_specification, specification_of
from ..scalars import as_count

_MOST_STEPS = 1000


def checked_input(reservoir: Reservoir, u: Any) -> np.ndarray:
    """A user's ``u``, of shape ``(channels,)``."""
    specification, row = specification_of(reservoir), as_real_array(u, "u")
    if row.ndim > 1 or row.size != reservoir.num_channels:
        raise ValueError(
            f"u must have one value for each of the reservoir's {reservoir.num_channels} "
            f"channels, but has shape {row.shape}."
        )
    return specification.parse_inputs(row.reshape(1, -1), "u").values[0]


def checked_steps(num_steps: Any) -> int:
    """A user's ``num_steps``."""
    if as_count(num_steps, "num_steps") > _MOST_STEPS:
        raise ValueError(f"num_steps must be at most {_MOST_STEPS}, got {num_steps}.")
    return int(num_steps)


def bare_step(reservoir: Reservoir) -> Reservoir:
    """The same step, placement and noise, started in ``|0...0>`` and read in Z on every qubit."""
    old, empty = specification_of(reservoir), QuantumCircuit(reservoir.num_qubits)
    features = specification_of(Reservoir(empty, "Z" * reservoir.num_qubits)).features
    placement = old.placement and replace(old.placement, initial=empty)
    return from_specification(replace(old, features=features, initial=empty, placement=placement))


def as_pub(reservoir: Reservoir, u: np.ndarray, name: str) -> Pub:
    """The bare step as the estimator sees it, for its checks and its sizes."""
    return replace(parse_pubs([(bare_step(reservoir), u[None])])[0], name=name)


def repeated_step(
    reservoir: Reservoir, u: np.ndarray, num_steps: int, target: Target | None
) -> QuantumCircuit:
    """The steps between barriers, with no initial circuit and no final measurement.

    The first clbits, one for each qubit, are free; the steps write to those after them.
    """
    circuits = ReadingCircuits(bare_step(reservoir), target)
    circuit = circuits.bound(circuits.angles(u[None]).repeat(num_steps, axis=0), 0)
    del circuit.data[-reservoir.num_qubits :]
    return circuit


def pulse_decay(target: Target | None, qubits: Sequence[int]) -> list[float]:
    """Each qubit's chance of relaxing during one ``sx`` pulse, by the calibration."""
    pulses = target.get("sx", {}) if target else {}
    durations = [getattr(pulses.get((qubit,)), "duration", None) for qubit in qubits]
    return [
        float(duration / lifetimes(target, qubit)[0]) if duration else 0.0
        for qubit, duration in zip(qubits, durations, strict=True)
    ]

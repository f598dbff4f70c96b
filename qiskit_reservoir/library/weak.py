"""Weak measurement, which lets one run of a reservoir give its features at every step."""

import math
from collections.abc import Iterable

from qiskit import QuantumCircuit

from qiskit_reservoir.circuits.composing import append_circuit
from qiskit_reservoir.features import Parity
from qiskit_reservoir.library.encoding import Axis, as_axis, as_targets
from qiskit_reservoir.reservoir import Reservoir, specification_of
from qiskit_reservoir.scalars import as_real


def weakly_measured(
    reservoir: Reservoir, strength: float, targets: Iterable[int] | None = None, *, axis: Axis = "z"
) -> Reservoir:
    r"""Return a reservoir whose step ends by measuring qubits weakly, for the online protocol.

    Each target has an ancilla, which is turned by :math:`R_Y(\varphi)`, flipped by the target,
    measured and reset. With ``strength`` :math:`s = \cos\varphi`, its outcome as ±1 has the mean
    :math:`s\langle Z\rangle`, and the target's X and Y shrink by the factor :math:`\sqrt{1 - s^2}`.
    Estimating :math:`\langle Z\rangle` thus takes about :math:`1/s^2` times the shots of a
    projective measurement.

    Args:
        reservoir: One with no noise and no placement; add those afterwards.
        strength: From 0, which learns and disturbs nothing, to 1, a projective measurement.
        targets: The qubits to measure; by default all.
        axis: What is measured in place of Z: ``"x"``, ``"y"`` or ``"z"``.

    Returns:
        A reservoir in which ``targets[k]`` has the ancilla ``reservoir.num_qubits + k``. Its
        columns are the original's parities, then ``strength`` times each target's mean. They
        replace the observables, so a device needs only one circuit for a series.
    """
    specification = specification_of(reservoir)
    if specification.noise is not None or specification.placement is not None:
        raise ValueError(
            "reservoir must have no noise and no backend yet, since the ancillas would lack them: "
            "call with_noise or on_backend afterwards."
        )
    own, width = reservoir.step, reservoir.num_qubits
    if not 0 <= as_real(strength, "strength") <= 1:
        raise ValueError(f"strength must be from 0 to 1, got {strength}.")
    qubits = as_targets(range(width) if targets is None else targets, width)
    measurement = _measurement(width, strength, qubits, as_axis(axis))
    step = QuantumCircuit(measurement.num_qubits, own.num_clbits + measurement.num_clbits)
    append_circuit(step, own, step.qubits[:width], step.clbits[: own.num_clbits])
    append_circuit(step, measurement, step.qubits, step.clbits[own.num_clbits :])
    parities = [f.clbits for f in specification.features if isinstance(f, Parity)]
    return Reservoir(
        step,
        parities=[*parities, *((clbit,) for clbit in range(own.num_clbits, step.num_clbits))],
        initial=QuantumCircuit(step.num_qubits).compose(reservoir.initial, range(width)),
        channels=reservoir.channels,
        input_range=reservoir.input_range,
    )


def _measurement(width: int, strength: float, qubits: list[int], axis: Axis) -> QuantumCircuit:
    ancillas = range(width, width + len(qubits))
    circuit = QuantumCircuit(width + len(qubits), len(qubits))
    to_z = circuit.copy_empty_like()
    if axis == "x":
        to_z.h(qubits)
    elif axis == "y":
        to_z.rx(math.pi / 2, qubits)
    circuit.ry(math.acos(strength), ancillas)
    circuit.compose(to_z, inplace=True)
    circuit.cx(qubits, ancillas)
    circuit.compose(to_z.inverse(), inplace=True)
    circuit.measure(ancillas, range(len(qubits)))
    circuit.reset(ancillas)
    return circuit

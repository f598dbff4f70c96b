"""The natural reservoir of Suzuki et al., which computes with a device's own noise."""

from typing import Literal, get_args

from qiskit import QuantumCircuit

from qiskit_reservoir.library.encoding import input_channels
from qiskit_reservoir.reservoir import Reservoir
from qiskit_reservoir.scalars import as_count, as_real

Readout = Literal["final", "mid_circuit", "ancilla"]


def natural_reservoir(
    num_pairs: int, scale: float = 2.0, *, readout: Readout = "final"
) -> Reservoir:
    """Return independent qubit pairs that are driven by the input and mixed only by noise.

    Each pair ``(i, j) = (2k, 2k + 1)`` starts in ``|++>``. A step is ``rx(s, i)``, ``rx(s, j)``,
    ``cx(i, j)``, ``rz(s, j)``, ``cx(i, j)``, with ``s = scale * u``.

    Every feature is zero until noise such as amplitude damping is added: dephasing and
    depolarising noise are not enough.

    Args:
        num_pairs: The number of pairs.
        scale: The rotation angle per unit of input.
        readout: ``"final"`` reads Z without disturbing the state, as the paper does by running
            every prefix of the series. ``"mid_circuit"`` measures both qubits in every step.
            ``"ancilla"`` copies qubit ``q`` by CX to the ancilla ``2 * num_pairs + q``, which is
            measured and reset in every step.

    Returns:
        A reservoir with one channel, whose column ``q`` is the mean of Z on qubit ``q``.
    """
    width = 2 * as_count(num_pairs, "num_pairs")
    angle = as_real(scale, "scale") * input_channels(1)[0]
    if readout not in get_args(Readout):
        raise ValueError(f"readout must be one of {get_args(Readout)}, got {readout!r}.")

    system = range(width)
    num_qubits = 2 * width if readout == "ancilla" else width
    step = QuantumCircuit(num_qubits, 0 if readout == "final" else width)
    for first in range(0, width, 2):
        step.rx(angle, [first, first + 1])
        step.cx(first, first + 1)
        step.rz(angle, first + 1)
        step.cx(first, first + 1)
    if readout == "mid_circuit":
        step.measure(system, system)
    elif readout == "ancilla":
        ancillas = range(width, num_qubits)
        step.cx(system, ancillas)
        step.measure(ancillas, system)
        step.reset(ancillas)

    initial = QuantumCircuit(num_qubits)
    initial.h(system)
    return Reservoir(step, initial=initial)

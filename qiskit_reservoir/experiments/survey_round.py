"""The circuits of one round of a survey: tomography of many pairs at once.

All 324 settings of preparation and measurement are rows of one parametrised PUB, so the steps are
built and uploaded once, where ``ParallelExperiment`` would repeat them for each setting.
"""

from collections.abc import Sequence
from functools import cache
from itertools import product
from typing import Any

import numpy as np
from qiskit.circuit import ClassicalRegister, ParameterVector, QuantumCircuit
from qiskit.quantum_info import Operator
from qiskit.synthesis import OneQubitEulerDecomposer

from ..circuits.composing import append_circuit
from ..primitives.estimator.destination import Destination
from ..primitives.estimator.workload import Size, Workload
from ..primitives.protocols import Readings, translated
from ..reservoir import Reservoir
from .tomography_fit import MEASUREMENTS, NUM_MEASUREMENTS, NUM_PREPARATIONS, PREPARATIONS
from .tomography_process import as_pub, repeated_step

#: Pair ``k`` of a round is measured into bits ``2 k`` and ``2 k + 1`` of this register.
READOUT = "tomography"
#: The preparations and the measurements of a pair; a setting is an index into their product.
SHAPE = NUM_PREPARATIONS**2, NUM_MEASUREMENTS**2
NUM_SETTINGS = SHAPE[0] * SHAPE[1]

_ANGLES = 8
# Preparing and rotating a qubit takes four rz and four sx.
_PULSES, _GATES, _CONTROL = 4, 8, 12


class Round:
    """Placed pairs, checked against a sampler, in the form that the estimator packs into jobs.

    The ``starts`` of `Readings` are settings here, and the reference has no steps.
    """

    def __init__(
        self, placed: Sequence[Reservoir], u: np.ndarray, backend: Any, destination: Destination
    ) -> None:
        self._placed, self._u, self._backend = placed, u, backend
        self._workloads = [Workload(as_pub(r, u, "The survey"), destination) for r in placed]
        self.pub = self._workloads[0].pub
        self._sizes: dict[int, Size] = {}

    def size(self, steps: int, _basis: int | None) -> Size:
        """The size of one setting's circuit."""
        if steps not in self._sizes:
            sizes = [workload.size(steps, 0) for workload in self._workloads]
            pulses = self._backend.target.get("sx", {}).values()
            pulse = max((getattr(p, "duration", 0) or 0 for p in pulses), default=0)
            extra = 2 * _GATES * len(sizes)
            self._sizes[steps] = Size(
                instructions=sum(size.instructions for size in sizes) + extra,
                gates=sum(size.gates for size in sizes) + extra,
                two_qubit_gates=sum(size.two_qubit_gates for size in sizes),
                seconds=max(size.seconds for size in sizes) + _PULSES * pulse,
                control=max(size.control for size in sizes) + _CONTROL,
                conditions=sum(size.conditions for size in sizes),
                angles=_ANGLES,
            )
        return self._sizes[steps]

    def can_share_circuit(self, _steps: int, _basis: int | None) -> bool:
        """Always: settings differ only in their angles."""
        return True

    def sampler_pub(self, readings: Readings, metadata: dict[str, Any]) -> tuple[Any, ...]:
        """The PUB for these settings."""
        circuit = self._circuit(readings.steps)
        circuit.metadata = metadata
        return circuit, _setting_angles()[readings.starts]

    def _circuit(self, steps: int) -> QuantumCircuit:
        target = self._backend.target
        before, after = (translated(part, target) for part in _preparation_and_rotation())
        processes = [repeated_step(placed, self._u, steps, target) for placed in self._placed]
        circuit = QuantumCircuit(target.num_qubits)
        readout = ClassicalRegister(2 * len(processes), READOUT)
        scratch = ClassicalRegister(sum(p.num_clbits - 2 for p in processes), "steps")
        circuit.add_register(readout, *([scratch] if scratch.size else []))
        free = iter(scratch)
        # No barrier spans two pairs, so a slow pair leaves no other waiting between its steps.
        for k, (placed, process) in enumerate(zip(self._placed, processes, strict=True)):
            qubits = [circuit.qubits[qubit] for qubit in placed.physical_qubits or ()]
            clbits = [*readout[2 * k : 2 * k + 2], *(next(free) for _ in process.clbits[2:])]
            circuit.compose(before, qubits, inplace=True)
            append_circuit(circuit, process, qubits, clbits)
            circuit.compose(after, qubits, inplace=True)
            circuit.measure(qubits, clbits[:2])
        return circuit


def _preparation_and_rotation() -> tuple[QuantumCircuit, QuantumCircuit]:
    """Any product state from ``|00>``, and any product basis to Z."""
    angles, before, after = (
        ParameterVector("setting", _ANGLES),
        QuantumCircuit(2),
        QuantumCircuit(2),
    )
    for qubit in (0, 1):
        for k in (0, 1):
            before.sx(qubit)
            before.rz(angles[2 * qubit + k], qubit)
            after.rz(angles[4 + 2 * qubit + k], qubit)
            after.sx(qubit)
    return before, after


@cache
def _setting_angles() -> np.ndarray:
    """The angles that give the framework's bases, of shape ``(settings, 8)``."""

    def euler(circuit: QuantumCircuit) -> np.ndarray:
        gates = circuit.decompose().remove_final_measurements(inplace=False)
        theta, phi, lam = OneQubitEulerDecomposer("U").angles(Operator(gates).data)
        return np.array([lam, theta + np.pi, phi + np.pi])  # of rz, sx, rz, sx, rz

    prepare = [euler(PREPARATIONS.circuit([p], [0]))[1:] for p in range(NUM_PREPARATIONS)]
    rotate = [euler(MEASUREMENTS.circuit([m], [0]))[:2] for m in range(NUM_MEASUREMENTS)]
    settings = product(prepare, prepare, rotate, rotate)
    return np.array([[*p0, *p1, *m0, *m1] for p1, p0, m1, m0 in settings])

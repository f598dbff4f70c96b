"""Where a reservoir runs."""

from dataclasses import dataclass

from qiskit.circuit import QuantumCircuit


@dataclass(frozen=True)
class Placement:
    """A reservoir's device qubits, and the circuits that its device form was made from.

    Attributes:
        backend_name: The backend's name.
        qubits: The device qubit of each of the step's qubits.
        step: The logical step.
        initial: The logical initial circuit.
    """

    backend_name: str
    qubits: tuple[int, ...]
    step: QuantumCircuit
    initial: QuantumCircuit

"""Run a step on Aer's density-matrix method, as a second opinion beside the reference."""

import numpy as np
import scipy.linalg
from qiskit import ClassicalRegister, QuantumCircuit
from qiskit.circuit import IfElseOp
from qiskit.circuit.library import UnitaryGate
from qiskit.quantum_info import Kraus, Operator, Statevector
from qiskit_aer import AerSimulator

from test.random_steps import STANDARD_GATES

NATIVE_NAMES = {"reset", "measure", "delay", "kraus", "unitary"}


def _native(circuit):
    """Rewrite in Aer's instructions, keeping the key by which each one gets its noise."""
    result = circuit.copy_empty_like()
    for instruction in circuit.data:
        operation, wires = instruction.operation, (instruction.qubits, instruction.clbits)
        if operation.name == "barrier":
            continue
        if operation.name in STANDARD_GATES:
            result.append(
                UnitaryGate(Operator(operation), operation.label or operation.name), *wires
            )
        elif operation.name == "hamiltonian":
            result.append(UnitaryGate(operation.to_matrix(), "exact"), *wires)
        elif operation.name == "PauliEvolution":
            exponent = -1j * float(operation.time) * operation.operator.to_matrix()
            result.append(UnitaryGate(scipy.linalg.expm(exponent), "exact"), *wires)
        elif operation.name == "initialize":
            target = Statevector(operation.params).data
            result.append(Kraus([np.outer(target, row) for row in np.eye(len(target))]), *wires)
        elif isinstance(operation, IfElseOp):
            result.append(operation.replace_blocks(map(_native, operation.blocks)), *wires)
        elif operation.name in NATIVE_NAMES:
            result.append(instruction)
        else:
            result.compose(_native(operation.definition), *wires, inplace=True)
    return result


def _unrolled(step, inputs, initial, *, fresh_clbits):
    circuit = QuantumCircuit(step.num_qubits)
    if not fresh_clbits:
        circuit = step.copy_empty_like()
        circuit.global_phase = 0
    if initial is not None:
        circuit.compose(_native(initial), inplace=True)
    for time, values in enumerate(inputs):
        bound = _native(step.assign_parameters(np.atleast_1d(values)))
        if fresh_clbits:
            for register in step.cregs:
                circuit.add_register(ClassicalRegister(len(register), f"{register.name}_{time}"))
        circuit.compose(
            bound, clbits=circuit.clbits[circuit.num_clbits - step.num_clbits :], inplace=True
        )
    return circuit


def _run(circuit, noise_model, shots, seed):
    simulator = AerSimulator(
        method="density_matrix",
        noise_model=noise_model,
        enable_truncation=False,
        max_parallel_threads=1,
    )
    return simulator.run(circuit, shots=shots, seed_simulator=seed, memory=True).result()


def aer_state(step, inputs, *, initial=None, noise_model=None, shots=1, seed=0):
    """The final state: exact if the step measures nothing, and otherwise a mean over shots."""
    circuit = _unrolled(step, inputs, initial, fresh_clbits=False)
    circuit.save_density_matrix()
    return _run(circuit, noise_model, shots, seed).data()["density_matrix"]


def aer_outcomes(step, inputs, *, shots, initial=None, noise_model=None, seed=0, last_only=False):
    """Every measured bit as +1 or -1, with shape (shots, time, clbit).

    With ``last_only`` each step overwrites the same clbits, so time has length 1. Aer needs that
    for nested conditions, which it cannot follow onto new registers.
    """
    circuit = _unrolled(step, inputs, initial, fresh_clbits=not last_only)
    memory = _run(circuit, noise_model, shots, seed).get_memory()
    bits = np.array([[int(bit) for bit in reversed(shot.replace(" ", ""))] for shot in memory])
    return 1 - 2 * bits.reshape(shots, -1, step.num_clbits)

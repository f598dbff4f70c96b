"""The work that the benchmarks time, each piece done by this package and by its peers."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter
from qiskit.circuit.library import UnitaryGate
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel, depolarizing_error, thermal_relaxation_error

from qiskit_reservoir import Reservoir, simulate
from qiskit_reservoir.library import hamiltonian_reservoir, sk_hamiltonian

EVOLUTION_TIME = 10.0


def z_means(probabilities):
    """Turn basis-state probabilities, along the last axis, into the mean of Z on each qubit."""
    states = np.arange(np.shape(probabilities)[-1])
    bits = np.array([states >> qubit & 1 for qubit in range(int(states[-1]).bit_length())])
    return np.asarray(probabilities) @ np.where(bits, -1.0, 1.0).T


def run_aer(circuit, noise_model=None):
    simulator = AerSimulator(method="density_matrix", noise_model=noise_model)
    saved = simulator.run(circuit, shots=1).result().data()
    return z_means([saved[label] for label in sorted(saved, key=int)])


@dataclass(frozen=True)
class Spins:
    """A random spin Hamiltonian whose last qubit is replaced by the input."""

    num_qubits: int
    nodes: int = 1

    def __str__(self):
        return f"spins-{self.num_qubits}" + (f"x{self.nodes}" if self.nodes > 1 else "")

    @cached_property
    def hamiltonian(self):
        return sk_hamiltonian(self.num_qubits, disorder=0.8, seed=0)

    @cached_property
    def unitary(self):
        """The peers get this for nothing; the package computes its own within the timing."""
        energies, vectors = np.linalg.eigh(self.hamiltonian.to_matrix())
        return vectors * np.exp(-1j * EVOLUTION_TIME / self.nodes * energies) @ vectors.conj().T

    @property
    def peers(self):
        # On more qubits Aer and Qulacs are over ten times slower than the loop.
        return [self.numpy, self.aer, self.qulacs] if self.num_qubits <= 6 else [self.numpy]

    def ours(self, inputs):
        reservoir = hamiltonian_reservoir(
            self.hamiltonian,
            EVOLUTION_TIME,
            targets=[self.num_qubits - 1],
            virtual_nodes=self.nodes,
        )
        return simulate(reservoir, inputs, progress=False)

    def numpy(self, inputs):
        forward, backward = self.unitary, np.ascontiguousarray(self.unitary.conj().T)
        size = len(forward) // 2
        state, populations = np.zeros_like(forward), []
        state[0, 0] = 1
        for u in inputs:
            coherence = (1 - u * u) ** 0.5
            encoded = np.array([[1 + u, coherence], [coherence, 1 - u]]) / 2
            state = np.kron(encoded, state[:size, :size] + state[size:, size:])
            for _ in range(self.nodes):
                state = forward @ state @ backward
                populations.append(state.diagonal().real.copy())
        return z_means(populations).reshape(len(inputs), -1)

    def aer(self, inputs):
        circuit, evolution = QuantumCircuit(self.num_qubits), UnitaryGate(self.unitary)
        for angle in np.arccos(inputs):
            circuit.reset(-1)
            circuit.ry(angle, -1)
            for _ in range(self.nodes):
                circuit.append(evolution, circuit.qubits)
                circuit.save_probabilities(label=str(len(circuit)))
        return run_aer(circuit).reshape(len(inputs), -1)

    def qulacs(self, inputs):
        import qulacs

        last, state, populations = self.num_qubits - 1, qulacs.DensityMatrix(self.num_qubits), []
        reset = qulacs.gate.AmplitudeDampingNoise(last, 1.0)
        evolution = qulacs.gate.DenseMatrix(list(range(self.num_qubits)), self.unitary)
        for angle in np.arccos(inputs):
            reset.update_quantum_state(state)
            qulacs.gate.RotY(last, angle).update_quantum_state(state)
            for _ in range(self.nodes):
                evolution.update_quantum_state(state)
                populations.append(state.get_matrix().diagonal().real)
        return z_means(populations).reshape(len(inputs), -1)


def device_like_noise():
    """Relaxation after RX and CX, and depolarising noise after CX."""
    short, long = (thermal_relaxation_error(100, 80, duration) for duration in (0.3, 1.0))
    model = NoiseModel()
    model.add_all_qubit_quantum_error(short, "rx")
    model.add_all_qubit_quantum_error(long.expand(long).compose(depolarizing_error(0.01, 2)), "cx")
    return model


@dataclass(frozen=True)
class NoisyGates:
    """A connected brickwork in which every rotation depends on the input."""

    num_qubits: int

    def __str__(self):
        return f"gates-{self.num_qubits}"

    @cached_property
    def noise_model(self):
        return device_like_noise()

    @cached_property
    def gains(self):
        return np.random.default_rng(0).uniform(0.5, 2, self.num_qubits).tolist()

    @property
    def peers(self):
        return [self.aer]

    def append_step(self, circuit, u):
        for qubit, gain in enumerate(self.gains):
            circuit.rx(gain * u, qubit)
        for layer in (1, 2):
            for target in range(layer, self.num_qubits, 2):
                circuit.cx(target - 1, target)
                circuit.rz(u, target)
                circuit.cx(target - 1, target)

    def reservoir(self):
        step = QuantumCircuit(self.num_qubits)
        self.append_step(step, Parameter("u"))
        return Reservoir(step).with_noise(self.noise_model)

    def ours(self, inputs):
        return simulate(self.reservoir(), inputs, progress=False)

    def aer(self, inputs):
        circuit = QuantumCircuit(self.num_qubits)
        for u in inputs:
            self.append_step(circuit, u)
            circuit.save_probabilities(label=str(len(circuit)))
        return run_aer(circuit, self.noise_model)

"""``simulate`` and ``Stream``. Both sides build their operators within the timing."""

from functools import cache
from itertools import combinations, product

import numpy as np
from numpy.testing import assert_allclose
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter, ParameterVector
from qiskit.circuit.library import PauliEvolutionGate
from qiskit.quantum_info import Operator, SparsePauliOp
from qiskit_aer import AerSimulator

from qiskit_reservoir import Reservoir, Stream, simulate
from qiskit_reservoir.library import hamiltonian_reservoir
from test.benchmarks.workloads import z_means

from . import loops
from .race import Door, Race

TIME = 2.3
U = Parameter("u")


def sized(size, small, large):
    """``large`` ends with the length of the job, which "tenfold" multiplies."""
    return {"small": small, "large": large, "tenfold": (*large[:-1], 10 * large[-1])}[size]


def uniform(*shape):
    return np.random.default_rng(7).uniform(-1, 1, shape)


def head(inputs, steps):
    """The inputs that a slow peer takes, and their share of all."""
    return inputs[:steps], len(inputs[:steps]) / len(inputs)


def same_start(ours, peer):
    assert_allclose(np.asarray(ours[: len(peer)]), peer, rtol=0, atol=1e-9)


def within_shot_noise(shots):
    return lambda ours, peer: assert_allclose(ours[: len(peer)], peer, atol=8 / shots**0.5)


@cache
def heisenberg(width):
    """A disordered chain with complex matrix entries."""
    rng = np.random.default_rng(width)
    terms = [(2 * a, [q, q + 1], rng.normal()) for q in range(width - 1) for a in "XYZ"]
    terms += [(a, [q], rng.normal()) for q in range(width) for a in "XY"]
    return SparsePauliOp.from_sparse_list(terms, width)


def spins(width, observables=None):
    return hamiltonian_reservoir(
        heisenberg(width), TIME, targets=[width - 1], observables=observables
    )


def spin_states(width, inputs):
    kets = loops.product_kets(np.arccos(inputs)[..., None])
    return loops.reset_states(loops.evolution(heisenberg(width), TIME), kets)


def entangle(circuit, rng):
    for qubit in range(circuit.num_qubits):
        circuit.rx(rng.uniform(0, 3), qubit)
    for qubit in [*range(0, circuit.num_qubits - 1, 2), *range(1, circuit.num_qubits - 1, 2)]:
        circuit.cz(qubit, qubit + 1)
    return circuit


def several_input_qubits(size):
    width, channels, steps = sized(size, (3, 2, 300), (7, 3, 500))
    inputs = uniform(steps, channels)
    part, share = head(inputs, 300)

    def ours():
        step = QuantumCircuit(width)
        for qubit, u in enumerate(ParameterVector("u", channels), start=width - channels):
            step.reset(qubit)
            step.ry(2 * u, qubit)
        step.append(PauliEvolutionGate(heisenberg(width), TIME), range(width))
        return simulate(Reservoir(step), inputs)

    def numpy():
        unitary = loops.evolution(heisenberg(width), TIME)
        return loops.z_of(loops.reset_states(unitary, loops.product_kets(2 * part)))

    return Race(ours, {"NumPy": numpy}, same_start, share)


def reuploading(width, layers, steps, channel_of):
    """Layers of RY(input) on each qubit and a fixed entangler, after one qubit is reset."""
    columns = np.array([channel_of(k) for k in range(layers * width)]).reshape(layers, width)
    inputs, gains = uniform(steps, columns.max() + 1), 1 + uniform(layers, width) / 2
    rng = np.random.default_rng(0)
    entanglers = [entangle(QuantumCircuit(width), rng) for _ in range(layers)]
    part, share = head(inputs, 300)

    def ours():
        step, u = QuantumCircuit(width), ParameterVector("u", inputs.shape[1])
        step.reset(-1)
        for layer, entangler in enumerate(entanglers):
            for qubit in range(width):
                step.ry(float(gains[layer, qubit]) * u[columns[layer, qubit]], qubit)
            step.compose(entangler, inplace=True)
        return simulate(Reservoir(step), inputs)

    def numpy():
        unitaries = np.eye(2**width)
        for layer, entangler in enumerate(entanglers):
            turns = loops.rotations(gains[layer] * part[:, columns[layer]])
            unitaries = Operator(entangler).data @ turns @ unitaries
        state, states = loops.ground_state(2**width), []
        for unitary in unitaries:
            state = unitary @ loops.replaced(state, np.array([1, 0])) @ unitary.conj().T
            states.append(state)
        return loops.z_of(states)

    return Race(ours, {"NumPy": numpy}, same_start, share)


def many_channels(size):
    return reuploading(*sized(size, (3, 4, 300), (5, 12, 2000)), lambda k: k)


def deep_driven_step(size):
    return reuploading(*sized(size, (3, 10, 300), (5, 40, 500)), lambda k: 0)


def deep_constant_step(size):
    width, layers, steps = sized(size, (3, 30, 300), (7, 100, 300))
    body, rng, inputs = QuantumCircuit(width), np.random.default_rng(0), uniform(steps)
    for _ in range(layers):
        entangle(body, rng)

    def ours():
        step = QuantumCircuit(width)
        step.reset(-1)
        step.ry(U, -1)
        return simulate(Reservoir(step.compose(body)), inputs)

    def numpy():
        kets = loops.product_kets(inputs[:, None])
        return loops.z_of(loops.reset_states(Operator(body).data, kets))

    return Race(ours, {"NumPy": numpy}, same_start)


def many_short_series(size):
    width, length, count = sized(size, (3, 5, 100), (5, 12, 1000))
    inputs = uniform(count, length, 1)
    part, share = head(inputs, 300)

    def numpy():
        return loops.z_of(spin_states(width, part[..., 0].T)).swapaxes(0, 1)

    return Race(lambda: simulate(spins(width), inputs), {"NumPy": numpy}, same_start, share)


def ragged_series(size):
    width, count = sized(size, (2, 200), (3, 5000))
    lengths = np.random.default_rng(0).integers(3, 9, count)
    series = np.split(uniform(lengths.sum()), lengths.cumsum()[:-1])

    def numpy():
        padded = np.zeros((count, lengths.max()))
        padded[np.arange(lengths.max()) < lengths[:, None]] = np.concatenate(series)
        features = loops.z_of(spin_states(width, padded.T))
        return [features[:length, k] for k, length in enumerate(lengths.tolist())]

    def check(ours, peer):
        same_start(np.concatenate(ours), np.concatenate(peer))

    return Race(lambda: simulate(spins(width), series), {"NumPy": numpy}, check)


def single_steps(size):
    width, steps = sized(size, (2, 2000), (5, 2000))
    inputs = uniform(steps, 1)
    part, share = head(inputs, 2000)

    def ours():
        stream = Stream(spins(width))
        return [stream.run(u)[0] for u in inputs]

    def numpy():
        unitary, half = loops.evolution(heisenberg(width), TIME), 2 ** (width - 1)
        state, rows, signs = loops.ground_state(2 * half), [], z_means(np.eye(2 * half))
        upper, lower = unitary[:, :half].copy(), unitary[:, half:].copy()
        for (u,) in part.tolist():
            isometry = ((1 + u) / 2) ** 0.5 * upper + ((1 - u) / 2) ** 0.5 * lower
            state = isometry @ (state[:half, :half] + state[half:, half:]) @ isometry.conj().T
            rows.append(state.diagonal().real @ signs)
        return rows

    return Race(ours, {"NumPy": numpy}, same_start, share)


def many_observables(size):
    width, weight, steps = sized(size, (3, 3, 300), (7, 3, 300))
    labels = [
        "".join(dict(zip(qubits, letters, strict=True)).get(q, "I") for q in range(width))
        for count in range(1, weight + 1)
        for qubits in combinations(range(width), count)
        for letters in product("XYZ", repeat=count)
    ]
    inputs = uniform(steps)
    part, share = head(inputs, 300)
    peers = {"NumPy": lambda: loops.pauli_means(spin_states(width, part), labels)}
    return Race(lambda: simulate(spins(width, labels), inputs), peers, same_start, share)


def driven_hamiltonian(size):
    """The input sets how long the Hamiltonian acts."""
    width, steps = sized(size, (3, 300), (7, 200))
    inputs = uniform(steps)
    part, share = head(inputs, 300)

    def ours():
        step = QuantumCircuit(width)
        step.reset(-1)
        step.append(PauliEvolutionGate(heisenberg(width), U + TIME), range(width))
        return simulate(Reservoir(step), inputs)

    def numpy():
        energies, vectors = np.linalg.eigh(heisenberg(width).to_matrix())
        state, states, half = loops.ground_state(2**width), [], 2 ** (width - 1)
        entering = vectors.conj().T[:, :half].copy()
        for phases in np.exp(-1j * np.outer(part + TIME, energies)):
            isometry = vectors * phases @ entering
            state = isometry @ (state[:half, :half] + state[half:, half:]) @ isometry.conj().T
            states.append(state.diagonal().real.copy())
        return z_means(states)

    return Race(ours, {"NumPy": numpy}, same_start, share)


def shots_of_observables(size):
    width, shots, steps = sized(size, (3, 1000, 300), (5, 20_000, 3000))
    inputs = uniform(steps)
    part, share = head(inputs, 3000)

    def numpy():
        weights = loops.populations(spin_states(width, part)).clip(0)
        weights /= weights.sum(axis=1, keepdims=True)
        return z_means(np.random.default_rng(0).multinomial(shots, weights) / shots)

    def ours():
        return simulate(spins(width), inputs, shots=shots, seed=0)

    return Race(ours, {"NumPy": numpy}, within_shot_noise(shots), share)


def gate_layers(circuit, u, layers=2):
    rng = np.random.default_rng(0)
    for _ in range(layers):
        for qubit in range(circuit.num_qubits):
            circuit.ry(rng.uniform(0.2, 1) * u, qubit)
        entangle(circuit, rng)


def measured_records(size):
    """Half of the qubits are measured and reset in each step."""
    width, shots, steps = sized(size, (3, 200, 30), (11, 200, 5))
    inputs, read = uniform(steps), range(0, width, 2)
    part, share = head(inputs, 30)

    def unrolled(values):
        circuit = QuantumCircuit(width, len(read) * len(values))
        for row, u in enumerate(values):
            gate_layers(circuit, u)
            circuit.measure(read, range(row * len(read), (row + 1) * len(read)))
            circuit.reset(read)
        return circuit

    def aer():
        job = AerSimulator(method="statevector").run(unrolled(part), shots=shots, memory=True)
        bits = np.array([list(shot[::-1]) for shot in job.result().get_memory()], dtype=int)
        return 1 - 2 * bits.mean(axis=0).reshape(len(part), -1)

    def ours():
        return simulate(Reservoir(unrolled([U])), inputs, shots=shots, seed=0, progress=False)

    return Race(ours, {"Aer": aer}, within_shot_noise(shots), share)


def pure_states(size, memoryless):
    width, steps = sized(size, (5, 300), (13, 100))
    inputs = uniform(steps)
    part, share = head(inputs, 300)

    def ours():
        step = QuantumCircuit(width)
        if memoryless:
            step.reset(range(width))
        gate_layers(step, U)
        return simulate(Reservoir(step), inputs, progress=False)

    def qulacs():
        import qulacs

        template, circuit = QuantumCircuit(width), qulacs.ParametricQuantumCircuit(width)
        gate_layers(template, U)
        gains = []
        for gate in template.data:
            on = [template.find_bit(qubit).index for qubit in gate.qubits]
            if gate.name == "ry":
                circuit.add_parametric_RY_gate(*on, 0)
                gains.append(-float(gate.params[0].bind({U: 1})))
            elif gate.name == "rx":
                circuit.add_RotX_gate(*on, gate.params[0])
            else:
                circuit.add_CZ_gate(*on)
        state, rows = qulacs.QuantumState(width), []
        for u in part.tolist():
            if memoryless:
                state.set_zero_state()
            for index, gain in enumerate(gains):
                circuit.set_parameter(index, gain * u)
            circuit.update_quantum_state(state)
            rows.append([2 * state.get_zero_probability(qubit) - 1 for qubit in range(width)])
        return rows

    return Race(ours, {"Qulacs": qulacs}, same_start, share)


DOORS = [
    Door("Several input qubits", several_input_qubits),
    Door("Many channels", many_channels),
    Door("Deep step, input in every layer", deep_driven_step),
    Door("Deep step, input once", deep_constant_step),
    Door("Many short series", many_short_series),
    Door("Ragged series", ragged_series),
    Door("Stream, one step a call", single_steps),
    Door("Many observables", many_observables),
    Door("Input-dependent Hamiltonian", driven_hamiltonian),
    Door("Shots of observables", shots_of_observables),
    Door("Shots with mid-circuit measurement", measured_records),
    Door("Unitary step", lambda size: pure_states(size, memoryless=False)),
    Door("Step that resets every qubit", lambda size: pure_states(size, memoryless=True)),
]

"""The analyses, against Qiskit's channels and against simulating and regressing in NumPy."""

from functools import reduce
from itertools import combinations, combinations_with_replacement

import numpy as np
import scipy.linalg
from numpy.lib.stride_tricks import sliding_window_view
from numpy.polynomial.legendre import legvander
from numpy.testing import assert_allclose
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector
from qiskit.quantum_info import PTM, SparsePauliOp, SuperOp
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel, amplitude_damping_error

from qiskit_reservoir import Reservoir
from qiskit_reservoir.analysis import (
    capacity_against_shots,
    echo_indicators,
    echo_state,
    eigentasks,
    estimate_capacity,
    exact_capacity,
    extract_ptm,
    step_ptm,
)
from qiskit_reservoir.library import hamiltonian_reservoir, sk_hamiltonian

from .library import by_size
from .race import Door, Race

DAMPING = amplitude_damping_error(0.05)
#: Simulating this many rows gives a capacity to about 1%; ours is exact.
ROWS, WASHOUT, DELAYS = 20_000, 60, 30
SHOTS = (100, 10_000, 1_000_000)


def layered_step(width, layers):
    step, inputs = QuantumCircuit(width), ParameterVector("u", 2)
    step.reset([0, 2])
    for layer in range(layers):
        for qubit in range(width):
            step.ry(inputs[qubit % 2] + 0.3 * (layer + qubit), qubit)
        for qubit in range(layer % 2, width - 1, 2):
            step.cx(qubit, qubit + 1)
    return step


def transfer_matrices(size, ours):
    step, row = layered_step(*by_size(size, (3, 1), (5, 1), (5, 10))), [0.3, -0.6]
    circuit, noise = step.assign_parameters(row), NoiseModel()
    noise.add_all_qubit_quantum_error(DAMPING, "ry")

    def quantum_info():
        channel, damping = SuperOp(np.eye(4**circuit.num_qubits)), DAMPING.to_quantumchannel()
        for instruction in circuit.data:
            local = SuperOp(instruction.operation)
            local = local.compose(damping) if instruction.name == "ry" else local
            channel = channel.compose(
                local, [circuit.find_bit(q).index for q in instruction.qubits]
            )
        return PTM(channel).data.real

    def aer():
        saving = circuit.copy()
        saving.save_superop()
        result = AerSimulator(method="superop", noise_model=noise).run(saving, shots=1).result()
        return PTM(result.data()["superop"]).data.real

    return Race(
        lambda: ours(step, row, noise).matrix,
        # Deep circuits take quantum_info several times as long as Aer.
        {"Aer": aer} | ({} if size == "tenfold" else {"quantum_info": quantum_info}),
        lambda result, expected: assert_allclose(result, expected, atol=1e-10),
    )


def from_engine(step, row, noise):
    return step_ptm(Reservoir(step).with_noise(noise), row)


def from_aer(step, row, noise):
    return extract_ptm(step.assign_parameters(row), noise_model=noise)


class Spins:
    """A spin glass whose two last qubits take the input, read through every Z and ZZ."""

    def __init__(self, width, seed):
        self.width, self.hamiltonian = width, sk_hamiltonian(width, disorder=0.5, seed=seed)
        self.supports = [s for size in (1, 2) for s in combinations(range(width), size)]

    def reservoir(self):
        terms = [("Z" * len(support), support, 1) for support in self.supports]
        labels = SparsePauliOp.from_sparse_list(terms, self.width).paulis.to_labels()
        targets = [self.width - 2, self.width - 1]
        return hamiltonian_reservoir(self.hamiltonian, targets=targets, observables=labels)

    def signs(self):
        bits = 1 - 2 * (np.arange(2**self.width)[:, None] >> np.arange(self.width) & 1)
        return np.column_stack([bits[:, support].prod(axis=1) for support in self.supports])

    def probabilities(self, inputs, starts=(0,)):
        """Yields them for each input and start. Only the qubits that carry memory are kept."""
        energies, vectors = np.linalg.eigh(self.hamiltonian.to_matrix())
        unitary = vectors * np.exp(-10j * energies) @ vectors.conj().T
        side = len(unitary) // 4
        columns = np.ascontiguousarray(unitary.reshape(-1, 4, side).swapaxes(0, 1)).reshape(4, -1)
        states = np.zeros((len(starts), side, side), complex)
        states[range(len(starts)), starts, starts] = 1
        qubit = np.sqrt((1 + np.outer(inputs, [1, -1])) / 2)
        for ket in (qubit[:, :, None] * qubit[:, None]).reshape(-1, 4).astype(complex):
            kraus = (ket @ columns).reshape(-1, side)
            half, adjoint = kraus @ states, kraus.conj()
            yield np.einsum("sij,ij->si", half, adjoint).real
            blocks = half.reshape(-1, 4, side, side) @ adjoint.reshape(4, side, side).swapaxes(1, 2)
            states = blocks.sum(axis=1)


def verdicts(size):
    width, count = by_size(size, (3, 1), (8, 1), (8, 10))
    systems = [Spins(width, seed) for seed in range(count)]
    inputs = np.random.default_rng(0).uniform(-1, 1, 5000)

    def two_states(system):
        """Until the features of these two states have agreed to 1e-6 for a window of 20 rows."""
        signs, agreed = system.signs(), []
        for pair in system.probabilities(inputs, (0, -1)):
            first, second = pair @ signs
            agreed = [*agreed, first] if np.abs(first - second).max() < 1e-6 else []
            if len(agreed) == 20:
                return bool(np.ptp(agreed, axis=0).max() > 1e-4)
        return False

    def check(ours, expected):
        assert ours == expected

    return Race(
        lambda: [echo_state(system.reservoir()).holds for system in systems],
        {"two states in NumPy": lambda: [two_states(system) for system in systems]},
        check,
    )


def recorded_indicators(size):
    rows, width = by_size(size, (100, 3), (3000, 45), (30_000, 45))
    first, second = np.random.default_rng(0).normal(size=(2, rows, width))

    def with_numpy(window=50):
        from scipy.ndimage import uniform_filter1d

        def spread(features):
            mean, square = (
                uniform_filter1d(x, window, axis=0)[window // 2 : 1 - window // 2]
                for x in (features, features**2)
            )
            return np.linalg.norm(square - mean**2, axis=1)

        distance = np.linalg.norm(first - second, axis=1)
        variance = np.minimum(spread(first), spread(second))
        return np.log(distance[window - 1 :] / distance[0] / np.sqrt(variance / variance[0]))

    return Race(
        lambda: echo_indicators(first, second, window=50).log_indicator[49:],
        {"SciPy's running means": with_numpy},
        lambda ours, expected: assert_allclose(ours, expected, atol=1e-9),
    )


def regress(inputs, features, delays):
    """Each degree's capacity by least squares, less its bias. ``inputs`` has channels."""
    basis = scipy.linalg.orth(features[WASHOUT:] - features[WASHOUT:].mean(axis=0), 1e-7)
    rows, rank = basis.shape
    table = legvander(inputs.T, len(delays)).transpose(2, 0, 1)
    past = sliding_window_view(np.ascontiguousarray(table), rows, axis=2)[:, :, ::-1]
    capacities = []
    for degree, count in enumerate(delays, 1):
        slots = [(channel, delay) for channel in range(inputs.shape[1]) for delay in range(count)]
        products, total = list(combinations_with_replacement(slots, degree)), 0.0
        for start in range(0, len(products), 32):
            targets = np.array(
                [
                    reduce(np.multiply, [past[factors.count(s), *s] for s in set(factors)])
                    for factors in products[start : start + 32]
                ]
            )
            scores = np.square(targets @ basis).sum(axis=1) / np.vecdot(targets, targets)
            total += (1 - (1 - scores) * (rows - 1) / (rows - 1 - rank)).sum()
        capacities.append(total)
    return capacities


def simulated(size, ours, theirs, tolerance):
    """Races an exact analysis against ``theirs``, which gets a simulated series."""
    width, count = by_size(size, (3, 1), (5, 2), (5, 20))
    systems = [Spins(width, seed) for seed in range(count)]
    inputs = np.random.default_rng(0).uniform(-1, 1, ROWS)

    def peer():
        probabilities = np.concatenate(list(systems[0].probabilities(inputs)))
        return theirs(inputs[:, None], probabilities.clip(0), systems[0].signs())

    return Race(
        lambda: [ours(system.reservoir()) for system in systems],
        {"20,000 NumPy steps": peer},
        lambda results, expected: assert_allclose(results[0], expected, rtol=tolerance),
        peer_share=1 / count,
    )


def capacities(size):
    return simulated(
        size,
        lambda reservoir: exact_capacity(reservoir, max_degree=2, max_delay=(DELAYS - 1, 9)).total,
        lambda inputs, probabilities, signs: sum(
            regress(inputs, probabilities @ signs, (DELAYS, 10))
        ),
        0.02,
    )


def shot_curves(size):
    def sampled(inputs, probabilities, signs):
        rng, shares = np.random.default_rng(1), probabilities / probabilities.sum(1, keepdims=True)
        series = (rng.multinomial(shots, shares) @ signs / shots for shots in SHOTS)
        return [regress(inputs, features, [DELAYS])[0] for features in series]

    def ours(reservoir):
        return capacity_against_shots(reservoir, SHOTS, max_delay=DELAYS - 1).totals

    return simulated(size, ours, sampled, 0.03)


def noise_ratios(size):
    def sampled(_, probabilities, signs):
        features = probabilities[WASHOUT:] @ signs
        noise = signs.T * probabilities[WASHOUT:].mean(axis=0) @ signs
        noise -= features.T @ features / len(features)
        return 1 / scipy.linalg.eigvalsh(np.cov(features.T), noise)[:-4:-1]

    return simulated(size, lambda r: eigentasks(r).noise_to_signal[:3], sampled, 0.05)


def estimates(size):
    rows, width, delays = by_size(
        size, (2000, 7, (10,)), (8000, 21, (30, 10, 4)), (80_000, 21, (30, 10, 4))
    )
    rng = np.random.default_rng(0)
    inputs = rng.uniform(-1, 1, (rows, 3))
    past = sliding_window_view(np.pad(inputs, ((2, 0), (0, 0))), 3, axis=0).reshape(rows, -1)
    features = np.tanh(past @ rng.normal(0, 0.2, (9, width)) + 0.3)
    options = {"max_degree": len(delays), "max_delay": np.subtract(delays, 1), "washout": WASHOUT}
    return Race(
        lambda: estimate_capacity(inputs, features, **options).total,
        {"NumPy, no error bars": lambda: sum(regress(inputs, features, delays))},
        lambda ours, expected: assert_allclose(ours, expected, rtol=0.05),
    )


DOORS = [
    Door("step_ptm, two channels", lambda size: transfer_matrices(size, from_engine)),
    Door("extract_ptm, noisy gates", lambda size: transfer_matrices(size, from_aer)),
    Door("echo_state, two input qubits", verdicts),
    Door("echo_indicators, many features", recorded_indicators),
    Door("exact_capacity, two input qubits", capacities),
    Door("capacity_against_shots", shot_curves),
    Door("eigentasks", noise_ratios),
    Door("estimate_capacity, three channels", estimates),
]

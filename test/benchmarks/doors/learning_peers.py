"""The estimators' jobs on a chain reservoir, as a competent user of NumPy would write them."""

from functools import reduce
from itertools import pairwise, product

import numpy as np
from qiskit import QuantumCircuit
from qiskit.quantum_info import Operator
from scipy.linalg import expm

PAULI = {"I": np.eye(2), "X": np.eye(2)[::-1], "Y": np.array([[0, -1j], [1j, 0]])}
PAULI["Z"] = np.diag([1.0, -1.0])


def paulis(*labels):
    return np.array([reduce(np.kron, [PAULI[letter] for letter in label]) for label in labels])


# The head, the last letter, is reset and turned, so a chain carries the 16 Paulis of the others.
CARRIED = ["".join(pair) for pair in product("IXYZ", repeat=2)]
BEFORE = paulis(*(label + head for label in CARRIED for head in "IZX")) / 8
READS = [f"{mask:03b}".replace("0", "I").replace("1", "Z") for mask in range(1, 8)]
AFTER = paulis(*(label + "I" for label in CARRIED), *READS)
GROUND = np.array([set(label) <= set("IZ") for label in CARRIED], dtype=float)
HOPS = paulis("IXX", "XXI") + paulis("IYY", "YYI")
ALPHAS = np.logspace(4, -14, 37)


class Chains:
    """Chains of three, each as real matrices times 1 and the cosine and sine of its angle."""

    def __init__(self, unitaries, offsets, gains):
        moved = unitaries[:, None] @ BEFORE @ unitaries.conj().mT[:, None]
        matrices = (moved.reshape(-1, 48, 64) @ AFTER.conj().reshape(23, 64).T).real
        self.by_state = np.ascontiguousarray(matrices).reshape(-1, 16, 3 * 23)
        self.by_term = matrices.reshape(-1, 16, 3, 23).swapaxes(1, 2).reshape(-1, 3, 16 * 23)
        self.offsets, self.gains, self.count = offsets, gains, len(unitaries)

    @classmethod
    def of(cls, reservoir):
        step, channels = reservoir.step, reservoir.channels
        circuits, angles = [QuantumCircuit(3) for _ in range(step.num_qubits // 3)], []
        for item in step.data:
            qubits = [step.find_bit(qubit).index for qubit in item.qubits]
            if item.is_parameterized():
                angles += item.params
            elif item.name != "reset":
                circuits[qubits[0] // 3].append(item.operation, [qubit % 3 for qubit in qubits])
        return cls(
            np.array([Operator(circuit).data for circuit in circuits]),
            np.array([float(angle.bind(dict.fromkeys(channels, 0))) for angle in angles]),
            np.array([[float(angle.gradient(u)) for angle in angles] for u in channels]),
        )

    @classmethod
    def at(cls, angles):
        """From ``chain_template``'s angles by name, for one channel."""

        def turn(label, angle):
            return np.cos(angle / 2) * np.eye(2) - 1j * np.sin(angle / 2) * PAULI[label]

        def unitary(k):
            head, tail = angles[f"head_hop_{k}"], angles[f"tail_hop_{k}"]
            tilts = [turn("Y", angles[f"{qubit}_tilt_{k}"]) for qubit in ("tail", "neck", "head")]
            tilts[1] = tilts[1] @ turn("Z", angles[f"neck_phase_{k}"])
            hops = expm(-0.5j * head * HOPS[0]) @ expm(-0.5j * tail * HOPS[1])
            return reduce(np.kron, tilts) @ hops

        chains = range(len(angles) // 8)
        offsets, gains = ([angles[f"{name}_{k}"] for k in chains] for name in ("offset", "gain"))
        return cls(np.array([unitary(k) for k in chains]), np.array(offsets), np.array([gains]))

    def terms(self, inputs):
        angles = (self.offsets + inputs @ self.gains).T
        return np.stack([np.ones_like(angles), np.cos(angles), np.sin(angles)], axis=-1)

    def run(self, inputs, state=None):
        """The features of one series, and the state after it."""
        state = np.tile(GROUND, (self.count, 1, 1)) if state is None else state
        out = np.empty((len(inputs), self.count, 1, 23))
        for first in range(0, len(inputs), 64):
            steps = self.terms(inputs[first : first + 64]) @ self.by_term
            steps = steps.reshape(self.count, -1, 16, 23).swapaxes(0, 1)
            for matrix, row in zip(steps, out[first:], strict=False):
                state = np.matmul(state, matrix, row)[..., :16]
        return out[..., 16:].reshape(len(inputs), -1), state

    def step(self, inputs, states):
        """One step of many series: their features, and their states ``(chains, series, 16)``."""
        parts = (states @ self.by_state).reshape(self.count, -1, 3, 23)
        after = (self.terms(inputs)[:, :, None] @ parts)[:, :, 0]
        return after[..., 16:].swapaxes(0, 1).reshape(len(inputs), -1), after[..., :16]

    def run_each(self, values, lengths):
        """The features of series given end to end, stepped 256 at a time, longest first."""
        out, starts = np.empty((len(values), 7 * self.count)), np.cumsum(lengths) - lengths
        for group in np.array_split(np.argsort(-lengths), -(-len(lengths) // 256)):
            states = np.tile(GROUND, (self.count, len(group), 1))
            for time in range(lengths[group[0]]):
                rows = starts[group[lengths[group] > time]] + time
                out[rows], states = self.step(values[rows], states[:, : len(rows)])
        return out


def scaler(values):
    low, high = values.min(axis=0), values.max(axis=0)
    return lambda rows: 1.6 * (rows - (low + high) / 2) / (high - low)


def ridge_path(gram, width, alphas):
    """Intercepts and weights ``(width, alphas)``, from the Gram matrix of [1, features, target]."""
    mean = gram[0] / gram[0, 0]
    covariance = (gram / gram[0, 0] - np.outer(mean, mean))[1:, 1:]
    gain = np.diag(covariance)[:-1] ** -0.5
    levels, axes = np.linalg.eigh(gain * covariance[:-1, :-1] * gain[:, None])
    overlap = axes.T @ (gain * covariance[:-1, -1])
    weights = gain[:, None] * axes @ (overlap[:, None] / (levels[:, None].clip(0) + alphas))
    return np.vstack([mean[-1] - mean[1:width] @ weights, weights])


def gram_of(features, target):
    table = np.column_stack([np.ones(len(target)), features, target])
    return table.T @ table


def validated_ridge(grams, alphas=ALPHAS):
    """Weights whose penalty best predicts each later block from those before, and that error."""
    width, pasts = len(grams[0]) - 1, np.cumsum(grams, axis=0)
    errors = 0
    for k in range(max(len(grams) // 2 - 1, 1), len(grams)):
        path = np.vstack([ridge_path(pasts[k - 1], width, alphas), -np.ones(len(alphas))])
        errors = errors + np.sum(path * (grams[k] @ path), axis=0)
    return ridge_path(pasts[-1], width, alphas[[errors.argmin()]])[:, 0], errors.min()


def block_grams(features, target, blocks):
    edges = pairwise(len(target) * k // blocks for k in range(blocks + 1))
    return [gram_of(features[start:stop], target[start:stop]) for start, stop in edges]


def pool(features, lengths):
    """Means and deviations over the whole, halves, quarters and eighths, from running sums."""
    centred = features - features.mean(axis=0)
    table = np.hstack([centred, centred**2])
    edges = (np.cumsum(lengths) - lengths)[:, None] + lengths[:, None] * np.arange(9) / 8
    whole = np.minimum(edges.astype(int), len(table) - 1)
    sums = np.cumsum(table, axis=0)[whole] - table[whole] * (whole + 1 - edges)[..., None]
    columns = []
    for parts in 1, 2, 4, 8:
        moments = np.diff(sums[:, :: 8 // parts], axis=1) * (parts / lengths)[:, None, None]
        mean, square = np.split(moments, 2, axis=2)
        deviation = np.sqrt(np.maximum(square - mean**2, 0))
        columns += [part.reshape(len(lengths), -1) for part in (mean, deviation)]
    return np.hstack(columns)

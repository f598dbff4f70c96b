"""``sweep`` against NumPy simulations of the same grid, and ``save`` and ``load`` against QPY."""

import itertools
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import scipy.linalg
from joblib import Parallel, delayed
from qiskit import QuantumCircuit, qpy
from qiskit.circuit import Parameter

from qiskit_reservoir import load, save, simulate, sweep
from qiskit_reservoir.library import hamiltonian_reservoir, sk_hamiltonian

from .race import Door, Race

QUBITS = 3
INPUTS = np.random.default_rng(0).uniform(-1, 1, 5000)


def hamiltonian(field):
    return sk_hamiltonian(QUBITS, field=field, disorder=0.5, seed=0)


def numpy_variances(points):
    """Each Z's variance over time, with all the points' density matrices in one stack."""
    unitaries = np.array(
        [scipy.linalg.expm(-1j * t * hamiltonian(h).to_matrix()) for h, t in points]
    )
    half = 2 ** (QUBITS - 1)
    signs = 1 - 2 * (np.arange(2 * half)[:, None] >> np.arange(QUBITS) & 1)
    state = np.zeros((len(points), half, half), complex)
    state[:, 0, 0] = 1
    populations = np.empty((len(INPUTS), len(points), 2 * half))
    zero, one = unitaries[..., ::2].copy(), unitaries[..., 1::2].copy()
    for t, (a, b) in enumerate(np.sqrt([(1 + INPUTS) / 2, (1 - INPUTS) / 2]).T):
        isometry = a * zero + b * one
        whole = isometry @ state @ isometry.conj().swapaxes(1, 2)
        populations[t] = whole.diagonal(axis1=1, axis2=2).real
        state = whole[:, ::2, ::2] + whole[:, 1::2, 1::2]
    return (populations @ signs).var(axis=0)


def sweep_race(size, stack):
    """The peer simulates ``stack`` points together. Each side has one joblib worker."""
    fields = np.linspace(0.3, 3, {"small": 2, "large": 10, "tenfold": 100}[size])
    grid = {"field": fields, "time": [1.0, 2.0, 4.0, 8.0]}
    points = list(itertools.product(*grid.values()))[: 4 * stack]

    def ours():
        return sweep(
            lambda field, time, seed: hamiltonian_reservoir(hamiltonian(field), time),
            grid,
            {"variance": lambda reservoir: simulate(reservoir, INPUTS).var(axis=0)},
            n_jobs=1,
            progress=False,
        ).variance.values.reshape(-1, QUBITS)

    def peer():
        stacks = (points[start : start + stack] for start in range(0, len(points), stack))
        return np.concatenate(Parallel(1)(map(delayed(numpy_variances), stacks)))

    def check(found, expected):
        np.testing.assert_allclose(found[: len(expected)], expected, atol=1e-9)

    return Race(ours, {"joblib and NumPy": peer}, check, len(points) / (4 * len(fields)))


def circuit_race(size):
    """A circuit to a file and back. A tenth of its gates take an expression."""
    rng, u, circuit = np.random.default_rng(0), Parameter("u"), QuantumCircuit(7)
    for k in range({"small": 100, "large": 4000, "tenfold": 40_000}[size]):
        if k % 3 == 1:
            circuit.cz(k % 7, (k + 1) % 7)
        else:
            circuit.ry(rng.normal() * (1 if k % 10 else u), k % 7)

    def ours():
        with tempfile.TemporaryDirectory() as folder:
            save(circuit, Path(folder, "circuit"))
            return load(Path(folder, "circuit"))

    def peer():
        with tempfile.TemporaryFile() as file:
            qpy.dump(circuit, file)
            file.seek(0)
            return qpy.load(file)[0]

    def check(found, expected):
        assert found == expected == circuit

    return Race(ours, {"QPY": peer}, check)


DOORS = [
    Door("sweep, against one point at a time", partial(sweep_race, stack=1)),
    Door("sweep, against stacks of 100 points", partial(sweep_race, stack=100)),
    Door("save and load a circuit", circuit_race),
]

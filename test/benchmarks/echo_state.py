"""Time ``echo_state`` on many small reservoirs, against a NumPy loop, and on two large ones.

Run ``python -m test.benchmarks.echo_state``, optionally with ``small``, ``product`` or
``connected``. Imports and Numba's one-off compilation are not timed. The exit status is 1 if the
answers disagree or a large reservoir gets none.
"""

import argparse
import sys
import time

import numpy as np
import scipy.linalg
from qiskit.quantum_info import PTM, Kraus

from qiskit_reservoir.analysis import echo_state
from qiskit_reservoir.library import hamiltonian_reservoir, multiplex, sk_hamiltonian
from qiskit_reservoir.reservoir import specification_of
from qiskit_reservoir.simulation.linear import linear_model

INPUTS = np.random.default_rng(0).uniform(-1, 1, 200)
WINDOW = 20


def timed(function, items):
    start = time.perf_counter()
    results = [function(item) for item in items]
    return results, (time.perf_counter() - start) / len(items)


def ours(reservoir):
    result = echo_state(reservoir, INPUTS, window=WINDOW, seed=0)
    return result.effective_radius, result.log_indicator[-1]


def numpy_loop(hamiltonian):
    """The same two numbers from the 16 x 16 transfer matrix, with a rescaled difference."""
    unitary = scipy.linalg.expm(-10j * hamiltonian.to_matrix())
    evolution = PTM(Kraus(unitary)).data.real
    states = np.kron([[1.0, 0, 0, 1], [1, 1, 0, 0]], [1, 0, 0, 1]).T
    difference = states[:, 0] - states[:, 1]
    steps, features, log_length = [], [], 0.0
    for u in INPUTS:
        encoding = np.outer([1, np.sqrt(1 - u * u), 0, u], [1, 0, 0, 0])
        steps.append(evolution @ np.kron(np.eye(4), encoding))
        states, difference = steps[-1] @ states, steps[-1] @ difference
        difference[0] = 0
        length = np.linalg.norm(difference)
        difference, log_length = difference / length, log_length + np.log(length)
        features.append(states[[3, 12]])
    radii = np.abs(np.linalg.eigvals(np.array(steps)[:, 1:, 1:])).max(axis=1)
    first, last = (
        np.linalg.norm(np.var(rows, axis=0), axis=0).min()
        for rows in (features[:WINDOW], features[-WINDOW:])
    )
    distance = log_length + np.log(np.linalg.norm(difference[[3, 12]]) / np.sqrt(2))
    return np.exp(np.log(radii).mean()), distance + 0.5 * np.log(first / last)


def small():
    hamiltonians = [sk_hamiltonian(2, disorder=1.0, seed=seed) for seed in range(300)]
    ours(hamiltonian_reservoir(hamiltonians[0]))
    reservoirs, building = timed(hamiltonian_reservoir, hamiltonians)
    _, compiling = timed(
        lambda r: linear_model(specification_of(r)).parts[0].dynamics.steady, reservoirs
    )
    results, analysing = timed(ours, reservoirs)
    expected, peer = timed(numpy_loop, hamiltonians)
    errors = np.abs(np.subtract(results, expected))
    total = building + compiling + analysing
    print(
        f"2 qubits, effective radius and indicator of 200 steps: {1e3 * analysing:.2f} ms, "
        f"after {1e3 * building:.2f} ms to build and {1e3 * compiling:.2f} ms to compile; "
        f"NumPy loop {1e3 * peer:.2f} ms ({peer / total:.1f}x in all)"
    )
    # The indicators start from different states, which shifts them by a constant.
    return errors[:, 0].max() < 1e-8 and np.median(errors[:, 1]) < 2


def large(name, reservoir):
    result = echo_state(reservoir, seed=0)
    for field in ("holds", "washout", "mean_square_radius", "effective_radius"):
        (value,), seconds = timed(result.__getattribute__, [field])
        print(f"{name}: {field} = {value} in {seconds:.2f} s", flush=True)
    return result.holds is not None


def product():
    pairs = [hamiltonian_reservoir(sk_hamiltonian(2, seed=seed)) for seed in range(78)]
    return large("156 qubits in pairs", multiplex(pairs))


def connected():
    return large("10 connected qubits", hamiltonian_reservoir(sk_hamiltonian(10, seed=1)))


def main():
    rows = {row.__name__: row for row in (small, product, connected)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", help=", ".join(rows))
    chosen = parser.parse_args().rows or list(rows)
    passed = [rows[name]() for name in chosen]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())

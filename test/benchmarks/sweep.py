"""Time ``sweep`` on the coherence-influx paper's map.

Run ``python -m test.benchmarks.sweep`` on two idle cores, optionally with ``workers``,
``overhead``, ``memory``, ``paper`` or ``map``; the last takes minutes and runs only when named.
The exit status is 1 if a target is missed.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
import scipy.linalg

from qiskit_reservoir import sweep
from qiskit_reservoir.analysis import echo_state, exact_capacity
from qiskit_reservoir.library import hamiltonian_reservoir, sk_hamiltonian

WASHOUT, STEPS, DELAYS = 300_000, 1_000_000, 100


def build(field, disorder, seed):
    return hamiltonian_reservoir(sk_hamiltonian(2, field=field, disorder=disorder, seed=seed))


def echo(reservoir, seed):
    state = echo_state(reservoir, seed=seed)
    return [state.spectral_radius, state.effective_radius, state.log_indicator[-1]]


def capacity(reservoir):
    return exact_capacity(reservoir).total


def radius(reservoir):
    return echo_state(reservoir).spectral_radius


MAP_METRICS = {"echo": echo, "capacity": capacity}


def timed_map(size, repeats, n_jobs, metrics=MAP_METRICS):
    """The seconds that a checkpointed map takes, and the map."""
    axis = np.logspace(-2, 2, size)
    with tempfile.TemporaryDirectory() as folder:
        options = {"n_jobs": n_jobs, "checkpoint": Path(folder, "map"), "progress": False}
        grid, start = {"field": axis, "disorder": axis}, time.perf_counter()
        result = sweep(build, grid, metrics, repeats=repeats, seed=0, **options)
        return time.perf_counter() - start, result


def workers():
    for n_jobs in (1, 2):
        timed_map(20, 2, n_jobs)  # Starts the workers and loads the kernels.
    (one, alone), (two, shared) = (timed_map(20, 10, n_jobs) for n_jobs in (1, 2))
    print(f"4,000 reservoirs: one worker {one:.1f} s, two {two:.1f} s, {one / two:.2f}x (1.7x)")
    return one / two >= 1.7 and alone.identical(shared)


def overhead():
    """The CPU time that sweep itself takes, checkpoint included."""
    metrics = dict.fromkeys("abcd", float)
    for repeats in (100, 50_000):
        with tempfile.TemporaryDirectory() as folder:
            options = {"n_jobs": 1, "checkpoint": Path(folder, "map"), "progress": False}
            start = time.process_time()
            sweep(lambda seed: seed, {}, metrics, repeats=repeats, **options)
            cost = (time.process_time() - start) / repeats
    print(f"four trivial metrics: {cost * 1e6:.0f} µs a point")
    return cost < 1e-4


def memory():
    """The resident size after a sweep and after a larger one, with the worker in this process."""
    sizes = []
    for repeats in (5, 40):
        result = timed_map(10, repeats, 1)[1]
        sizes.append(psutil.Process().memory_info().rss - result.nbytes)
        print(f"{100 * repeats:,} reservoirs: {sizes[-1] / 1e6:.0f} MB beside the result")
    return sizes[1] < 1.05 * sizes[0]


def papers_method(hamiltonian):
    """The radius and capacity from 1.3 million density-matrix steps in NumPy."""
    unitary = scipy.linalg.expm(-10j * hamiltonian.to_matrix())
    adjoint = unitary.conj().T

    def step(state, u):
        ket = np.sqrt([(1 + u) / 2, (1 - u) / 2])
        kept = state.reshape(2, 2, 2, 2).trace(axis1=1, axis2=3)
        return unitary @ np.kron(kept, np.outer(ket, ket)) @ adjoint

    images = [step(unit.reshape(4, 4), 1).ravel() for unit in np.eye(16)]
    second_largest = np.sort(abs(np.linalg.eigvals(images)))[-2]
    inputs = np.random.default_rng(0).uniform(-1, 1, WASHOUT + STEPS)
    state, populations = np.eye(4) / 4, np.empty((len(inputs), 4))
    for t, u in enumerate(inputs):
        state = step(state, u)
        populations[t] = state.diagonal().real
    features = populations[WASHOUT:] @ [[1, 1], [-1, 1], [1, -1], [-1, -1]]
    basis = np.linalg.qr(features - features.mean(axis=0))[0]
    targets = (inputs[WASHOUT - k : len(inputs) - k] for k in range(DELAYS))
    return second_largest, sum(np.sum((v @ basis) ** 2) / (v @ v) for v in targets)


def paper():
    """CPU time for one reservoir, averaged over the map and including the sweep itself."""
    metrics = {"radius": radius, "capacity": capacity}
    timed_map(10, 1, 1, metrics)
    start = time.process_time()
    timed_map(20, 5, 1, metrics)
    middle = time.process_time()
    found = papers_method(sk_hamiltonian(2, field=1, disorder=1, seed=0))
    ours, theirs = (middle - start) / 2000, time.process_time() - middle
    exact = [metric(build(1, 1, 0)) for metric in metrics.values()]
    print(
        f"radius and capacity: {ours * 1e3:.2f} ms, the paper's method {theirs:.1f} s, "
        f"{theirs / ours:,.0f}x (10,000x); {np.round(exact, 4)} against {np.round(found, 4)}"
    )
    return theirs / ours >= 10_000 and np.allclose(exact, found, atol=0.02)


def full_map():
    seconds, result = timed_map(100, 10, 2)
    print(f"100,000 reservoirs: {seconds:.0f} s (240 s), {result.attrs['failures']} failed")
    return seconds < 240


if __name__ == "__main__":
    quick = {"workers": workers, "overhead": overhead, "memory": memory, "paper": paper}
    parts = {**quick, "map": full_map}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=parts)
    chosen = parser.parse_args().part
    passed = [parts[name]() for name in ([chosen] if chosen else quick)]
    sys.exit(not all(passed))

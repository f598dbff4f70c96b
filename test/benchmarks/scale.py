"""Check that wide, large and long simulations keep to their budgets of time and memory.

Run ``python -m test.benchmarks.scale``, optionally with names such as ``many_pairs``. Each
measurement has a process of its own, so that peak memory is its own. Linux only. The exit status
is 1 if a budget is exceeded.
"""

import argparse
import multiprocessing
import os
import resource
import signal
import sys
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
import psutil

from qiskit_reservoir import simulate
from qiskit_reservoir.library import multiplex, natural_reservoir
from test.benchmarks.workloads import NoisyGates, Spins, device_like_noise
from test.reference import reference_features


def random_inputs(length):
    return np.random.default_rng(0).uniform(-1, 1, length)


def peak_bytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024


def many_pairs():
    """Seconds to build 78 different noisy pairs and run them for 100,000 steps."""
    noise, inputs = device_like_noise(), random_inputs(100_000)
    simulate(natural_reservoir(1).with_noise(noise), inputs, progress=False)  # loads the kernels
    start = time.perf_counter()
    pairs = [natural_reservoir(1, scale) for scale in np.linspace(1, 3, 78)]
    features = simulate(multiplex(pairs).with_noise(noise), inputs, progress=False)
    seconds = time.perf_counter() - start
    last = pairs[-1]
    expected = reference_features(last.step, inputs[:5], initial=last.initial, noise_model=noise)
    np.testing.assert_allclose(features[:5, -2:], expected, rtol=0, atol=1e-10)
    return seconds


def thirteen_qubits():
    """The process's peak GiB over two steps of 13 connected noisy qubits."""
    inputs = random_inputs(2)
    features = NoisyGates(13).ours(inputs)
    peak = peak_bytes()
    # Within two steps, qubit 0 cannot feel the qubits beyond the first six.
    np.testing.assert_allclose(features[:, 0], NoisyGates(6).aer(inputs)[:, 0], rtol=0, atol=1e-10)
    return peak / 2**30


def long_series():
    """The MB that 10 million steps need beyond their inputs, their output and the imports."""
    workload, inputs = Spins(2), random_inputs(10_000_000)
    workload.ours(inputs[:100_000])  # loads the kernels
    before = psutil.Process().memory_info().rss
    features = workload.ours(inputs)
    extra = peak_bytes() - before - features.nbytes
    # The start is long forgotten, so a short run ends on the same rows.
    np.testing.assert_allclose(
        features[-5:], workload.numpy(inputs[-5000:])[-5:], rtol=0, atol=1e-9
    )
    return extra / 1e6


def interrupt_latency(workload, steps):
    """Seconds from Ctrl-C, two seconds into a long run, until the run stops."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    inputs = random_inputs(steps)
    workload.ours(inputs[: steps // 1000])  # loads the kernels
    timer = threading.Timer(2, os.kill, (os.getpid(), signal.SIGINT))
    # Counted from when it is due: a kernel that holds the GIL also delays the timer.
    due = time.perf_counter() + timer.interval
    timer.start()
    try:
        workload.ours(inputs)
    except KeyboardInterrupt:
        return time.perf_counter() - due
    timer.cancel()
    raise RuntimeError(f"{workload} finished before it could be interrupted.")


BUDGETS = {
    "many_pairs": (many_pairs, 5, "s"),
    "thirteen_qubits": (thirteen_qubits, 2, "GiB"),
    "long_series": (long_series, 200, "MB"),
    "interrupt_small": (partial(interrupt_latency, NoisyGates(4), 10_000_000), 1, "s"),
    "interrupt_dense": (partial(interrupt_latency, Spins(9), 20_000), 1, "s"),
    "interrupt_large": (partial(interrupt_latency, NoisyGates(11), 2000), 1, "s"),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(BUDGETS)}; all by default")
    names = parser.parse_args().names or list(BUDGETS)
    if unknown := set(names) - set(BUDGETS):
        parser.error(f"no such measurements: {', '.join(sorted(unknown))}")

    exceeded = []
    for name in names:
        measure, budget, unit = BUDGETS[name]
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            value = pool.submit(measure).result()
        print(f"{name:16}{value:9.3f} {unit:4}(budget {budget})", flush=True)
        if value > budget:
            exceeded.append(name)
    return f"Over budget: {', '.join(exceeded)}" if exceeded else 0


if __name__ == "__main__":
    sys.exit(main())

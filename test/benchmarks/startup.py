"""Time a new process: importing the package, and reaching a first small result.

Run ``python -m test.benchmarks.startup``, with ``--cpu`` on a busy machine. Each time is that of a
whole process, from starting Python to its exit. The very first run has an empty Numba cache, and
the warm runs have what it left. The exit status is 1 if a row misses.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time

IMPORT_RATIO, WARM_SECONDS, FIRST_SECONDS = 1.3, 3.0, 15.0

CHAIN = """
import numpy as np
from qiskit_reservoir.library import chain_reservoir
reservoir, u = chain_reservoir(3, seed=0), np.random.default_rng(0).uniform(-1, 1, 300)
"""
JOBS = {
    "simulate-2": """
from qiskit.circuit import Parameter, QuantumCircuit
from qiskit_reservoir import Reservoir, simulate
step = QuantumCircuit(2)
step.reset(0)
step.ry(2 * Parameter("u") + 1, 0)
step.rxx(0.7, 0, 1)
simulate(Reservoir(step), [0.1, 0.5, -0.3])
""",
    "simulate-3": CHAIN + "from qiskit_reservoir import simulate\nsimulate(reservoir, u)",
    "simulate-6": CHAIN
    + "from qiskit_reservoir import simulate\nsimulate(chain_reservoir(6, seed=0), u)",
    "spins-6": """
from qiskit_reservoir import simulate
from qiskit_reservoir.library import hamiltonian_reservoir, sk_hamiltonian
simulate(hamiltonian_reservoir(sk_hamiltonian(6, seed=0)), [0.1, 0.5, -0.3])
""",
    "shots": CHAIN + "from qiskit_reservoir import simulate\nsimulate(reservoir, u, shots=100)",
    "fit": CHAIN
    + "from qiskit_reservoir.learning import ReservoirRegressor\n"
    + "ReservoirRegressor(reservoir).fit(u, np.roll(u, 1))",
    "echo_state": CHAIN + "from qiskit_reservoir.analysis import echo_state\necho_state(reservoir)",
}


def children_cpu():
    times = os.times()
    return times.children_user + times.children_system


def seconds(code, clock, **variables):
    start = clock()
    # An installed package has its bytecode, as Qiskit does.
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""} | variables
    subprocess.run([sys.executable, "-c", code], env=environment, check=True)
    return clock() - start


def against(value, target, unit):
    return f"{value:6.2f}{unit} (target {target:g}){' MISS' if value > target else '':5}"


def import_meets_target(clock):
    # They take turns, so that a change in the machine's load reaches both.
    turns = [
        [seconds(f"import {name}", clock) for name in ("qiskit_reservoir", "qiskit")]
        for _ in range(7)
    ]
    ours, qiskit = map(min, zip(*turns, strict=True))
    ratio = against(ours / qiskit, IMPORT_RATIO, "x")
    print(f"{'import':11} {ours:.2f} s, Qiskit {qiskit:.2f} s {ratio}", flush=True)
    return ours / qiskit <= IMPORT_RATIO


def job_meets_targets(name, clock):
    with tempfile.TemporaryDirectory() as cache:
        first, *later = (seconds(JOBS[name], clock, NUMBA_CACHE_DIR=cache) for _ in range(4))
    print(
        f"{name:11} warm {against(min(later), WARM_SECONDS, ' s')}"
        f" very first {against(first, FIRST_SECONDS, ' s')}",
        flush=True,
    )
    return min(later) <= WARM_SECONDS and first <= FIRST_SECONDS


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    names = ["import", *JOBS]
    parser.add_argument("rows", nargs="*", default=names, help=f"any of {', '.join(names)}")
    parser.add_argument("--cpu", action="store_true", help="count CPU time (not on Windows)")
    arguments = parser.parse_args()
    if unknown := set(arguments.rows) - set(names):
        parser.error(f"unknown rows: {', '.join(sorted(unknown))}")
    clock = children_cpu if arguments.cpu else time.perf_counter
    met = [
        import_meets_target(clock) if name == "import" else job_meets_targets(name, clock)
        for name in arguments.rows
    ]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())

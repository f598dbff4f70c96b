"""Time ``simulate`` against the fastest of a NumPy loop, Aer and Qulacs.

Run ``python -m test.benchmarks.speed``, optionally with row names such as ``spins-4 gates-6``.
The answers must agree before anything is timed. Our time includes building and compiling the
reservoir, but not imports or Numba's one-off compilation. The exit status is 1 if a row misses.
"""

import argparse
import sys
import timeit
from typing import NamedTuple

import numpy as np

from test.benchmarks.workloads import NoisyGates, Spins


class Row(NamedTuple):
    workload: Spins | NoisyGates
    steps: int
    peer_steps: int
    target: float


# For each width: our steps, the peers' steps, and the speed-up to reach.
SPINS = {
    2: (1_000_000, 2000, 150),
    3: (500_000, 2000, 60),
    4: (200_000, 1000, 15),
    6: (10_000, 300, 3),
    8: (1000, 50, 4),
    10: (200, 5, 4),
}
GATES = {
    2: (200_000, 500, 300),
    4: (50_000, 300, 50),
    6: (10_000, 100, 30),
    8: (1000, 20, 15),
    10: (100, 5, 10),
    12: (10, 2, 10),
}


def every_width(workload, table):
    """A width that the table lacks gets the geometric mean of its neighbours."""
    for width in range(min(table), max(table) + 1):
        values = table.get(width) or np.sqrt(np.multiply(table[width - 1], table[width + 1]))
        yield Row(workload(width), round(values[0]), round(values[1]), float(values[2]))


def all_rows():
    virtual_nodes = Row(Spins(6, nodes=10), 10_000, 50, 20)
    return [*every_width(Spins, SPINS), virtual_nodes, *every_width(NoisyGates, GATES)]


def seconds_per_step(run, inputs, repeats):
    return min(timeit.repeat(lambda: run(inputs), number=1, repeat=repeats)) / len(inputs)


def measure(row, repeats):
    """Return the seconds per step of this package and of each peer."""
    inputs = np.random.default_rng(1).uniform(-1, 1, row.steps)
    head = inputs[: row.peer_steps]
    # The whole series, since its length can change the kernel.
    features = row.workload.ours(inputs)[: len(head)]
    for peer in row.workload.peers:
        np.testing.assert_allclose(features, peer(head), rtol=0, atol=1e-9, err_msg=peer.__name__)
    peers = {peer.__name__: seconds_per_step(peer, head, repeats) for peer in row.workload.peers}
    return seconds_per_step(row.workload.ours, inputs, repeats), peers


def main():
    rows = {str(row.workload): row for row in all_rows()}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", help=f"any of {', '.join(rows)}; all by default")
    parser.add_argument("--repeats", type=int, default=3, help="the best of this many runs counts")
    arguments = parser.parse_args()
    if unknown := set(arguments.rows) - set(rows):
        parser.error(f"no such rows: {', '.join(sorted(unknown))}")

    print(
        f"{'work':11}{'ours, us/step':>14}{'fastest peer':>14}"
        f"{'us/step':>12}{'ratio':>9}{'target':>8}"
    )
    missed = []
    for name in arguments.rows or rows:
        ours, peers = measure(rows[name], arguments.repeats)
        fastest = min(peers, key=peers.get)
        ratio, target = peers[fastest] / ours, rows[name].target
        print(
            f"{name:11}{ours * 1e6:14.3f}{fastest:>14}{peers[fastest] * 1e6:12.1f}"
            f"{ratio:9.1f}{target:8.1f}",
            flush=True,
        )
        if ratio < target:
            missed.append(name)
    return f"Below target: {', '.join(missed)}" if missed else 0


if __name__ == "__main__":
    sys.exit(main())

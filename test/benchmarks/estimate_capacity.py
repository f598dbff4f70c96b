"""Time ``estimate_capacity`` against ipc-module, and check its memory at a million rows.

Run ``python -m test.benchmarks.estimate_capacity``. ipc-module needs Python 3.12: install it here,
or name the interpreter of an environment that has it with ``--peer-python``. The exit status is 1
if a target is missed.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import timeit
import tracemalloc
from pathlib import Path

import numpy as np

from qiskit_reservoir.analysis import estimate_capacity

ROWS, FEATURES, WASHOUT, DELAYS = 100_000, 30, 1000, (100, 30, 15)
SPEED_UP, AGREEMENT, MEGABYTES = 5, 0.01, 200

PEER = """
import json, sys, timeit
import numpy as np
from ipc_module import config
from ipc_module.profiler import UnivariateProfiler

config.SHOW_PROGRESS_BAR = False
data = np.load(sys.argv[1])
inputs, features, totals = data["inputs"][:, None], data["features"], []

def run():
    profiler = UnivariateProfiler(
        inputs, features, surrogate_num=int(data["surrogates"]), offset=int(data["washout"])
    )
    profiler.calc([1, 2, 3], data["delays"].tolist())
    totals.append(np.asarray(profiler.total()).item())

print(json.dumps([min(timeit.repeat(run, number=1, repeat=int(data["repeats"]))), totals[0]]))
"""


def echo_state_network(rows):
    rng = np.random.default_rng(0)
    weights = rng.normal(size=(FEATURES, FEATURES))
    weights *= 0.8 / np.abs(np.linalg.eigvals(weights)).max()
    gains, offsets = rng.uniform(-0.3, 0.3, (2, FEATURES))
    inputs = rng.uniform(-1, 1, rows)
    features = np.outer(inputs, gains) + offsets
    state = np.zeros(FEATURES)
    for row in features:
        state = np.tanh(weights @ state + row, out=row)
    return inputs, features


def ours(inputs, features):
    max_delay = [count - 1 for count in DELAYS]
    return estimate_capacity(inputs, features, max_degree=3, max_delay=max_delay, washout=WASHOUT)


def peer(python, **data):
    """Return ipc-module's seconds, without its imports, and its total."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "data.npz"
        np.savez(path, washout=WASHOUT, delays=DELAYS, **data)
        output = subprocess.check_output([python, "-c", PEER, path], text=True)
    return json.loads(output.splitlines()[-1])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer-python", default=sys.executable)
    parser.add_argument("--surrogates", type=int, default=100, help="the peer's default is 1000")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()

    long_inputs, long_features = echo_state_network(10 * ROWS)
    inputs, features = long_inputs[:ROWS], long_features[:ROWS]
    total = ours(inputs, features).total
    seconds = min(timeit.repeat(lambda: ours(inputs, features), number=1, repeat=options.repeats))
    peer_seconds, peer_total = peer(
        options.peer_python,
        inputs=inputs,
        features=features,
        surrogates=options.surrogates,
        repeats=options.repeats,
    )
    tracemalloc.start()
    ours(long_inputs, long_features)
    megabytes = tracemalloc.get_traced_memory()[1] / 1e6

    ratio, gap = peer_seconds / seconds, abs(total / peer_total - 1)
    print(f"time    {seconds:.3f} s against {peer_seconds:.3f} s: {ratio:.1f}x, target {SPEED_UP}x")
    print(f"total   {total:.3f} against {peer_total:.3f}: {gap:.2%} apart, target {AGREEMENT:.0%}")
    print(f"memory  {megabytes:.0f} MB beyond the data at a million rows, target {MEGABYTES} MB")
    return int(ratio < SPEED_UP or gap > AGREEMENT or megabytes > MEGABYTES)


if __name__ == "__main__":
    sys.exit(main())

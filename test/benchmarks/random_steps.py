"""Check seeded random steps against the slow reference, on all cores.

Run ``python -m test.benchmarks.random_steps --count 5000 --start 0``. A seed fixes the step, its
noise and the way it is run, so ``--count 1 --start SEED`` repeats a failure. The exit status is 1
if any seed fails. Each seed also checks a step of swaps, Cliffords and resets.
"""

import argparse
import sys
import time
import traceback
from collections import Counter

from joblib import Parallel, delayed

from test.reliability.agreement import draw
from test.reliability.sparse_steps import check_sparse


def outcome(seed):
    """The seed, what it covered, and its traceback if it failed."""
    case, way, rng = draw(seed)
    covered = {f"run {way.__name__}", f"width {case.step.num_qubits}"}
    covered |= {f"with {name}" for name, value in case.options.items() if value is not None}
    try:
        way(case, rng)
        check_sparse(seed)
    except Exception:
        return seed, covered, traceback.format_exc(limit=-4)
    return seed, covered, None


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=5000)
    parser.add_argument("--start", type=int, default=0, help="the first seed")
    parser.add_argument("--jobs", type=int, default=-1, help="processes; by default one a core")
    options = parser.parse_args()

    seeds = range(options.start, options.start + options.count)
    started, coverage, failed = time.perf_counter(), Counter(), []
    outcomes = Parallel(options.jobs, return_as="generator")(map(delayed(outcome), seeds))
    for seed, covered, failure in outcomes:
        coverage.update(covered)
        if failure:
            failed.append(seed)
            print(f"Seed {seed} ({', '.join(sorted(covered))}):\n{failure}", flush=True)
    for name, count in sorted(coverage.items()):
        print(f"{count:6} {name}")
    elapsed = time.perf_counter() - started
    print(f"{len(seeds) - len(failed)} of {len(seeds)} steps agree, in {elapsed:.0f} s.")
    return f"Failed seeds: {failed}" if failed else 0


if __name__ == "__main__":
    sys.exit(main())

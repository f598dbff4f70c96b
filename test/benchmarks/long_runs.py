"""Check that ten million steps leave the state physical.

Run ``python -m test.benchmarks.long_runs``, optionally with names such as ``unitary_2``. The exit
status is 1 if a defect is larger than round-off could add up to.
"""

import argparse
import sys

from test.reliability.long_runs import RUNS, allowance, defects


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(RUNS)}; all by default")
    failed = []
    for name in parser.parse_args().names or RUNS:
        steps = RUNS[name][2]
        found = defects(name, steps)
        sizes = "  ".join(f"{kind} {size:.1e}" for kind, size in found.items())
        print(f"{name:18}{steps:11,} steps  {sizes}", flush=True)
        if not all(size <= allowance(steps) for size in found.values()):
            failed.append(name)
    return f"Not physical: {', '.join(failed)}" if failed else 0


if __name__ == "__main__":
    sys.exit(main())

"""Try each stated limit under a memory cap: refused quickly beyond it, and working just inside.

Run ``python -m test.benchmarks.limits``, optionally with names such as ``result_rows``. Each trial
has a process of its own. Linux only. The exit status is 1 if one fails.
"""

import argparse
import sys

from test.reliability.capped import CAPS, try_limits
from test.reliability.limits import LIMITS


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(LIMITS)}; all by default")
    parser.add_argument("--caps", nargs="+", choices=CAPS, default=CAPS)
    parser.add_argument("--mebibytes", type=int, default=256, help="the memory left for a job")
    parser.add_argument("--timeout", type=float, default=280, help="seconds for each trial")
    options = parser.parse_args()

    failed = []
    for name in options.names or LIMITS:
        for cap in options.caps:
            report = try_limits([name], cap, options.mebibytes, options.timeout)[name]
            print(
                f"{name:34}{cap:10} size {report.get('size', '-')!s:>10}"
                f" {report.get('peak', '-'):>5} MiB  {report['problem'] or 'ok'}",
                flush=True,
            )
            if report["problem"]:
                failed.append(f"{name} ({cap})")
    return f"Failed: {', '.join(failed)}" if failed else 0


if __name__ == "__main__":
    sys.exit(main())

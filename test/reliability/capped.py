"""Tries the jobs in ``limits`` in a process with little memory. Linux only.

Each size must be refused quickly and clearly, until one is accepted. That one is just inside the
limit, and must finish within the cap.
"""

import gc
import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path
from unittest import mock

import psutil

from qiskit_reservoir.engine import memory
from test.reliability.limits import LIMITS

#: Under "address", ``ulimit -v``, allocation fails. A "container" kills the process instead; here
#: the package is only told of one, and the peak resident memory shows whether it would have.
CAPS = ("address", "container")
REFUSAL_SECONDS = 5


def try_limits(names, cap, mebibytes=256, timeout=280):
    """Return each limit's ``accepted`` size, its ``peak`` MiB and its ``problem``, if any."""
    command = [sys.executable, "-m", __name__, cap, str(mebibytes), *names]
    try:
        child = subprocess.run(
            command, cwd=Path(__file__).parents[2], capture_output=True, timeout=timeout
        )
        output, ending = child.stdout, f"exit {child.returncode}: {child.stderr[-300:].decode()}"
    except subprocess.TimeoutExpired as error:
        output, ending = error.stdout or b"", f"still running after {timeout} s"
    reports = {name: {} for name in names}
    for line in output.splitlines():
        name, report = json.loads(line)
        reports[name] = report
    return {name: {"problem": ending} | report for name, report in reports.items()}


def _report(name, findings):
    os.write(1, f"{json.dumps([name, findings])}\n".encode())


def _descend(name, limit, cap, headroom):
    for size in limit.sizes:
        _report(name, {"size": size})  # in case the process dies
        started = time.process_time()
        try:
            peak = _run_capped(limit.job, size, cap, headroom)
        except (MemoryError, ValueError) as error:
            seconds = time.process_time() - started
            if not re.search(limit.refusal, str(error)):
                return {"size": size, "problem": f"unclear {error!r} after {seconds:.1f} s"}
            if seconds > REFUSAL_SECONDS:
                return {"size": size, "problem": f"refused only after {seconds:.1f} s"}
            continue
        problem = None
        if size == limit.sizes[0]:
            problem = "nothing was refused"
        elif peak > headroom:
            problem = "a container would have killed it"
        return {"size": size, "peak": peak >> 20, "problem": problem}
    return {"problem": "everything was refused"}


def _run_capped(job, size, cap, headroom):
    """Return the most resident memory that the job added."""
    import resource  # which Windows lacks

    gc.collect()
    process = psutil.Process()
    before, unlimited = process.memory_info(), resource.getrlimit(resource.RLIMIT_AS)
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak

    def left_in_container():
        return before.rss + headroom - process.memory_info().rss

    is_container = cap == "container"
    # The container's wider address cap only protects the machine from a job that runs away.
    room = 4 * headroom + 2**31 if is_container else headroom
    available = left_in_container if is_container else memory.available_bytes
    resource.setrlimit(resource.RLIMIT_AS, (before.vms + room, unlimited[1]))
    try:
        with mock.patch.object(memory, "available_bytes", available):
            job(size)
    finally:
        resource.setrlimit(resource.RLIMIT_AS, unlimited)
    peak = re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    return 1024 * int(peak[1]) - before.rss


def _main(cap, mebibytes, *names):
    for name in names:
        limit = LIMITS[name]
        limit.job(limit.sizes[-1])  # libraries and kernels load before the cap is set
        _report(name, _descend(name, limit, cap, int(mebibytes) << 20))


if __name__ == "__main__":
    _main(*sys.argv[1:])

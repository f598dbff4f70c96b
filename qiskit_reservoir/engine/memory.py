"""Refuse allocations that cannot fit, before making them."""

import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np

_ALWAYS_FITS = 2**26
_OWN_CGROUPS, _CGROUP_ROOT = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
_CACHE_LINE = 8  # in doubles


def available_bytes() -> int:
    """Memory that this process may still take, under any container or address-space cap."""
    import psutil

    process = psutil.Process()
    used = process.memory_info()
    limits = [psutil.virtual_memory().available]
    if psutil.LINUX:
        for kind, taken in ((psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data)):
            if (cap := process.rlimit(kind)[0]) != psutil.RLIM_INFINITY:
                limits.append(cap - taken)
        limits += [cap - used.rss for cap in cgroup_limits()]
    return int(min(limits))


def cgroup_limits() -> Iterator[int]:
    """The memory caps of this process's control groups and their parents, as Slurm sets them."""
    for line in _OWN_CGROUPS.read_text().splitlines() if _OWN_CGROUPS.exists() else ():
        _, controllers, name = line.split(":", 2)
        file = "memory.limit_in_bytes" if controllers else "memory.max"
        group = Path(name.lstrip("/"))
        for folder in (group, *group.parents) if controllers in ("", "memory") else ():
            path = _CGROUP_ROOT / controllers / folder / file
            if path.exists() and (text := path.read_text().strip()).isdigit():
                yield int(text)


def has_memory(num_bytes: int) -> bool:
    """Whether ``num_bytes`` are available."""
    return num_bytes <= _ALWAYS_FITS or num_bytes <= available_bytes()


def require_memory(num_bytes: int, purpose: str) -> None:
    """Raise ``MemoryError``, naming ``purpose``, unless ``num_bytes`` are available."""
    if not has_memory(num_bytes):
        exponent = math.log2(num_bytes) - 30
        needed = f"{2**exponent:.3g}" if exponent < 100 else f"2^{exponent:.0f}"
        raise MemoryError(
            f"{purpose} is too large for memory: it needs {needed} GiB "
            f"and {available_bytes() / 2**30:.3g} GiB are available."
        )


def aligned_zeros(*shape: int) -> np.ndarray:
    """Doubles that start on a cache line; a vector load that straddles two costs double."""
    size = math.prod(shape)
    buffer = np.zeros(size + _CACHE_LINE)
    skip = -(buffer.ctypes.data // 8) % _CACHE_LINE
    return buffer[skip : skip + size].reshape(shape)

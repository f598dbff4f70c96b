"""Refuse allocations that cannot fit, before making them."""

import math
from pathlib import Path

import numpy as np

_ALWAYS_FITS = 2**26
_CGROUP_LIMIT = Path("/sys/fs/cgroup/memory.max")
_CACHE_LINE = 8  # in doubles


def available_bytes() -> int:
    """Memory that this process may still take, under any container or address-space cap."""
    import psutil

    process = psutil.Process()
    used = process.memory_info()
    limits = [psutil.virtual_memory().available]
    if psutil.LINUX:
        cap = process.rlimit(psutil.RLIMIT_AS)[0]
        if cap != psutil.RLIM_INFINITY:
            limits.append(cap - used.vms)
        if _CGROUP_LIMIT.exists() and (text := _CGROUP_LIMIT.read_text().strip()).isdigit():
            limits.append(int(text) - used.rss)
    return int(min(limits))


def require_memory(num_bytes: int, purpose: str) -> None:
    """Raise ``MemoryError``, naming ``purpose``, unless ``num_bytes`` are available."""
    if num_bytes > _ALWAYS_FITS and num_bytes > (available := available_bytes()):
        exponent = math.log2(num_bytes) - 30
        needed = f"{2**exponent:.3g}" if exponent < 100 else f"2^{exponent:.0f}"
        raise MemoryError(
            f"{purpose} is too large for memory: it needs {needed} GiB "
            f"and {available / 2**30:.3g} GiB are available."
        )


def aligned_zeros(*shape: int) -> np.ndarray:
    """Doubles that start on a cache line; a vector load that straddles two costs double."""
    size = math.prod(shape)
    buffer = np.zeros(size + _CACHE_LINE)
    skip = -(buffer.ctypes.data // 8) % _CACHE_LINE
    return buffer[skip : skip + size].reshape(shape)

"""Keep a seeded simulator's shots independent.

Qiskit's and Aer's samplers start every job from the same seed, and Runtime's local mode every PUB.
Equal circuits would then give equal shots, and all rows would share their shot noise.
"""

from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np
from qiskit.primitives import StatevectorSampler

from .destination import Destination, comes_from, option


def _seed_slot(destination: Destination) -> tuple[Any, str] | None:
    """The object and the attribute that hold a simulator's fixed seed."""
    sampler = destination.sampler
    if isinstance(sampler, StatevectorSampler) or comes_from(sampler, "qiskit_aer"):
        slot = sampler, "_seed"  # their public ``seed`` is read-only
    elif destination.is_simulated:
        slot = option(sampler, "simulator") or getattr(sampler, "options", None), "seed_simulator"
    else:
        return None
    return slot if isinstance(getattr(*slot, None), Integral) else None


def reseeds_each_pub(destination: Destination) -> bool:
    """Whether only PUBs in separate jobs can be independent."""
    is_runtime = comes_from(destination.sampler, "qiskit_ibm_runtime")
    return is_runtime and _seed_slot(destination) is not None


def run_independently(destination: Destination, pubs: Sequence[Any], shots: int, index: int) -> Any:
    """Submit the job numbered ``index`` of a run. A seeded simulator gets a seed for each."""
    sampler = destination.sampler
    if (slot := _seed_slot(destination)) is None:
        return sampler.run(pubs, shots=shots)
    seed = getattr(*slot)
    generator = np.random.default_rng([abs(int(seed)), index])
    is_statevector = isinstance(sampler, StatevectorSampler)
    # Aer counts up from its seed, shot by shot, so seeds must lie far apart.
    setattr(*slot, generator if is_statevector else int(generator.integers(2**31 - 2**26)))
    try:
        job = sampler.run(pubs, shots=shots)
        _wait(job)  # it reads the seed in its own thread
    finally:
        setattr(*slot, seed)
    return job


def _wait(job: Any) -> None:
    try:
        job.result()
    except Exception:
        return  # the job keeps its error, which is reported with the other jobs' results

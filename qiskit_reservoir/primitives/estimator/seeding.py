"""Keep a simulator's shots independent, as a device's are.

Qiskit's and Aer's samplers start every job from the same seed, and Runtime's local mode every PUB.
Aer also seeds each shot, counting up from a number that is only 2,113 above the last circuit's.
Different rows would then share their shot noise.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from numbers import Integral
from typing import Any

import numpy as np
from qiskit.circuit import QuantumCircuit
from qiskit.primitives import (
    BitArray,
    DataBin,
    PrimitiveResult,
    SamplerPubResult,
    StatevectorSampler,
)

from ..finished_job import FinishedJob
from .destination import Destination, comes_from, option

AER_STRIDE = 2113


def run_independently(
    destination: Destination, pubs: Sequence[tuple[Any, ...]], shots: int, index: int
) -> Any:
    """Submit the job numbered ``index`` of a run. A simulator may need several calls for it."""
    sampler, slot = destination.sampler, _seed_slot(destination)
    # Runtime's local mode calls Aer once for each PUB.
    by_pub = comes_from(sampler, "qiskit_ibm_runtime")
    overlaps = (
        destination.runs_on_aer
        and shots > AER_STRIDE
        and (any(len(pub) > 1 for pub in pubs) or (len(pubs) > 1 and not by_pub))
        and any(_goes_shot_by_shot(pub[0], shots, destination) for pub in pubs)
    )
    if slot is None and not overlaps:
        return sampler.run(pubs, shots=shots)
    parts = -(-shots // AER_STRIDE) if overlaps else 1
    if parts == 1 and not by_pub:
        with _reseeded(sampler, slot, index):
            job = sampler.run(pubs, shots=shots)
            # It reads the seed in its own thread, and keeps any error for its result.
            with suppress(Exception):
                job.result()
        return job
    results: list[SamplerPubResult] = []
    for number, call in enumerate([[pub] for pub in pubs] if by_pub and slot else [pubs]):
        shares = []
        for part in range(parts):
            with _reseeded(sampler, slot, index, number, part):
                shares.append(sampler.run(call, shots=(shots + part) // parts).result())
        results += map(_pooled, zip(*shares, strict=True))
    return FinishedJob(PrimitiveResult(results, {"version": 2}))


def _goes_shot_by_shot(circuit: QuantumCircuit, shots: int, destination: Destination) -> bool:
    """Whether Aer may. Otherwise it finds one state, and would repeat that work for each call."""
    counts, instructions = circuit.count_ops(), list(circuit.data)
    last = instructions[len(instructions) - counts.get("measure", 0) :]
    if any(instruction.name != "measure" for instruction in last):
        return True
    if destination.device is None and {"reset", "kraus", "if_else"} & counts.keys():
        return True
    # With noise, it takes the density matrix only for more shots than the state has amplitudes.
    return bool(2 ** len({qubit for i in instructions for qubit in i.qubits}) >= shots)


def _pooled(results: Sequence[SamplerPubResult]) -> SamplerPubResult:
    first = results[0]
    registers = {
        name: BitArray.concatenate_shots([result.data[name] for result in results])
        for name in first.data
    }
    metadata = {"circuit_metadata": first.metadata["circuit_metadata"]}
    return SamplerPubResult(DataBin(**registers, shape=first.data.shape), metadata)


def _seed_slot(destination: Destination) -> tuple[Any, str, int] | None:
    """The object and the attribute that set a simulator's fixed seed, and that seed."""
    sampler = destination.sampler
    if isinstance(sampler, StatevectorSampler) or comes_from(sampler, "qiskit_aer"):
        holder, name = sampler, "_seed"  # their public ``seed`` is read-only
    elif destination.is_simulated:
        holder = option(sampler, "simulator") or getattr(sampler, "options", None)
        name = "seed_simulator"
    else:
        return None
    seeds = [getattr(holder, name, None)]
    if destination.runs_on_aer and not comes_from(sampler, "qiskit_ibm_runtime"):
        # Without a seed of its own, the sampler falls back on these.
        seeds.append((option(sampler, "run_options") or {}).get("seed_simulator"))
        seeds.append(option(destination.backend, "seed_simulator"))
    seed = next((seed for seed in seeds if seed is not None), None)
    return (holder, name, abs(int(seed))) if isinstance(seed, Integral) else None


@contextmanager
def _reseeded(sampler: Any, slot: tuple[Any, str, int] | None, *path: int) -> Iterator[None]:
    if slot is None:
        yield
        return
    holder, name, seed = slot
    before, generator = getattr(holder, name), np.random.default_rng([seed, *path])
    is_statevector = isinstance(sampler, StatevectorSampler)
    setattr(holder, name, generator if is_statevector else int(generator.integers(2**31 - 2**26)))
    try:
        yield
    finally:
        setattr(holder, name, before)

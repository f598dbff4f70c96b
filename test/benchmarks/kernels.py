"""How far each kernel is from what one core of this machine can do.

Run ``python -m test.benchmarks.kernels``. A step's limit is the longer of two times: its
multiply-adds at the core's peak rate, and the bytes that it must read at the rate of the cache that
holds them. Both rates are measured here, with the engine's own vectors.
"""

import timeit
from functools import cache

import numba
import numpy as np
import scipy.linalg  # noqa: F401  Numba calls its BLAS, which the thread limit must find loaded.
from qiskit import QuantumCircuit
from threadpoolctl import threadpool_limits

from qiskit_reservoir import Reservoir, Stream
from qiskit_reservoir.engine.kernels import fields
from qiskit_reservoir.engine.kernels.compact import CompactKernel
from qiskit_reservoir.engine.kernels.jit import add_scaled, load, pointer, store, zero
from qiskit_reservoir.engine.kernels.vector import VectorKernel
from qiskit_reservoir.engine.memory import aligned_zeros
from qiskit_reservoir.engine.planning.costs import LANES
from test.benchmarks.doors.simulation import U, gate_layers, spins
from test.benchmarks.workloads import NoisyGates


@numba.njit
def _multiply_add(data, rounds):
    at = pointer(data)
    x = load(at, 0)
    a, b, c = load(at, LANES), load(at, 2 * LANES), load(at, 3 * LANES)
    d, e, f = load(at, 4 * LANES), load(at, 5 * LANES), load(at, 6 * LANES)
    for _ in range(rounds):
        a, b, c = add_scaled(x, a, x), add_scaled(x, b, x), add_scaled(x, c, x)
        d, e, f = add_scaled(x, d, x), add_scaled(x, e, x), add_scaled(x, f, x)
    store(at, 0, add_scaled(add_scaled(a, b, c), d, add_scaled(zero(), e, f)))


@numba.njit
def _read(data, rounds):
    at = pointer(data)
    a = b = c = d = zero()
    for _ in range(rounds):
        for i in range(0, len(data), 4 * LANES):
            a, b = add_scaled(a, 2.0, load(at, i)), add_scaled(b, 2.0, load(at, i + LANES))
            c = add_scaled(c, 2.0, load(at, i + 2 * LANES))
            d = add_scaled(d, 2.0, load(at, i + 3 * LANES))
    store(at, 0, add_scaled(add_scaled(a, b, c), 1.0, d))


def seconds(work):
    work()
    return min(timeit.repeat(work, number=1, repeat=5))


@cache
def peak_rate():
    """Multiply-adds a second."""
    data, rounds = aligned_zeros(7 * LANES), 10**7
    return 6 * LANES * rounds / seconds(lambda: _multiply_add(data, rounds))


def read_rate(doubles):
    """Doubles a second, from an array of this size."""
    data = aligned_zeros(-(-doubles // (4 * LANES)) * 4 * LANES)
    data[...] = 0
    rounds = max(1, 10**8 // len(data))
    return rounds * len(data) / seconds(lambda: _read(data, rounds))


def work_of(kernel):
    """A step's multiply-adds, the doubles that it reads, and the size of what it reads from."""
    if isinstance(kernel, CompactKernel):
        return (kernel.panels.size,) * 3
    tape, _, constants = kernel.arrays
    products, reads = 0, constants.size
    # A tiled stage repeats its rows for each tile, and reads the state from memory only once.
    stages = [stage for stage in getattr(kernel, "_stages", ()) if stage.origins is not None]
    tiles = np.ones(len(tape), dtype=int)
    for stage in stages:
        tiles[stage.rows] = len(stage.origins)
    for row, count in zip(tape.tolist(), tiles.tolist(), strict=True):
        columns, rows = row[fields.NUM_INPUTS], row[fields.NUM_OUTPUTS]
        repeats = count * 2 ** row[fields.LOOP].bit_count()
        if row[fields.KIND] == fields.BLOCK:
            products += (repeats + row[fields.NUM_TERMS] - (repeats == 1)) * columns * rows
            reads += repeats * columns
        elif row[fields.KIND] == fields.DENSE:
            side, coherent = row[fields.COHERENT_OUTPUTS], row[fields.COHERENT_INPUTS]
            each = columns * (3 * coherent + 2 * side + 2 * row[fields.NUM_TERMS])
            products += repeats * rows * row[fields.OPERATORS] * each
        elif row[fields.KIND] == fields.JUMP:
            products += kernel.size * (1 + 2 * columns)
            reads += 2 * kernel.size
        elif row[fields.KIND] == fields.READ and isinstance(kernel, VectorKernel):
            products += kernel.size * (2 + columns / 2)
            reads += kernel.size * (1 + columns / 2)
    if stages:
        reads = constants.size + kernel.size * len(stages)
    return products, reads, constants.size + kernel.size


def layers(width, measured=False):
    step = QuantumCircuit(width, width // 2 * measured)
    gate_layers(step, U)
    if measured:
        step.measure(range(1, width, 2), step.clbits)
        step.reset(range(1, width, 2))
    return Reservoir(step)


CASES = {
    **{f"{n} spins": (lambda n=n: spins(n), None) for n in (3, 4, 5, 6, 7, 8, 9, 10)},
    **{f"{n} noisy qubits": (NoisyGates(n).reservoir, None) for n in (4, 5, 6, 8, 10, 12)},
    **{f"{n} qubits, unitary": (lambda n=n: layers(n), None) for n in (8, 13, 18)},
    **{f"{n} qubits, shots": (lambda n=n: layers(n, measured=True), 16) for n in (4, 8, 11)},
}


def step_seconds(kernel, part, columns):
    """The time of one step of one row of states, with the functions of its input."""
    steps = int(np.clip(1e8 / kernel.cost, 2, 4000))
    inputs = np.random.default_rng(0).uniform(-1, 1, (steps, 1))
    draws, spans = np.random.default_rng(1).random((steps, columns)), np.array([[0, steps, 0]])
    states = part.advance(None, inputs, spans, draws.copy())
    outs = [draws.copy() for _ in range(6)]
    return seconds(lambda: kernel.run(states, inputs, spans, outs.pop())) / steps


def main():
    numba.set_num_threads(1)
    square = np.ones((1024, 1024))
    print(f"Peak: {peak_rate() / 1e9:.0f} G multiply-adds a second.", end=" ")
    print(f"BLAS reaches {1024**3 / seconds(lambda: square @ square) / 1e9:.0f} G.")
    print(f"{'work':22}{'kernel':14}{'us a step':>12}{'limit':>12}  {'set by':12}{'distance':>8}")
    for name, (build, shots) in CASES.items():
        runner = Stream(build(), shots=shots)._runner
        (part,) = runner.recorded_parts.values() if shots else runner.parts
        kernel = part.kernel
        columns = part.num_draws << kernel.shot_bits if shots else runner.readout.width
        products, reads, size = work_of(kernel)
        limits = {"arithmetic": products / peak_rate(), "memory": reads / read_rate(size)}
        cause, elapsed = max(limits, key=limits.get), step_seconds(kernel, part, columns)
        print(
            f"{name:22}{type(kernel).__name__:14}{elapsed * 1e6:12.3f}{limits[cause] * 1e6:12.3f}"
            f"  {cause:12}{elapsed / limits[cause]:8.1f}",
            flush=True,
        )


if __name__ == "__main__":
    with threadpool_limits(1):
        main()

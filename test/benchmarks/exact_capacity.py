"""Time ``exact_capacity``, with the reservoir's building and compiling.

Run ``python -m test.benchmarks.exact_capacity``. The exit status is 1 if a row misses.
"""

import sys
import timeit

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter
from qiskit_aer.noise import NoiseModel, amplitude_damping_error, depolarizing_error

from qiskit_reservoir import Reservoir
from qiskit_reservoir.analysis import exact_capacity
from qiskit_reservoir.library import hamiltonian_reservoir, multiplex, sk_hamiltonian
from test.benchmarks.workloads import EVOLUTION_TIME, NoisyGates, Spins

SERIES_STEPS = 1_300_000
LOOP_STEPS = 5000


def seconds(work, repeat=1):
    return min(timeit.repeat(work, number=1, repeat=repeat))


def spins(workload):
    targets = [workload.num_qubits - 1]
    return hamiltonian_reservoir(workload.hamiltonian, EVOLUTION_TIME, targets=targets)


def pairs(count):
    return multiplex(
        hamiltonian_reservoir(sk_hamiltonian(2, disorder=0.8, seed=seed)) for seed in range(count)
    )


def damped_chain(num_qubits):
    """Noisy gates with no reset, and the input on one qubit."""
    step, rng = QuantumCircuit(num_qubits), np.random.default_rng(0)
    step.rx(Parameter("u") + 1, 0)
    for qubit in range(num_qubits):
        step.ry(rng.uniform(0, np.pi), qubit)
    for layer in (1, 2):
        for target in range(layer, num_qubits, 2):
            step.cx(target - 1, target)
    noise = NoiseModel()
    noise.add_all_qubit_quantum_error(amplitude_damping_error(0.1), "ry")
    noise.add_all_qubit_quantum_error(depolarizing_error(0.01, 2), "cx")
    return Reservoir(step).with_noise(noise)


def against_the_loop():
    workload = Spins(2)
    inputs = np.random.default_rng(0).uniform(-1, 1, LOOP_STEPS)
    loop = seconds(lambda: workload.numpy(inputs), 5) * SERIES_STEPS / LOOP_STEPS
    ours = seconds(lambda: exact_capacity(spins(workload)), 200)
    print(
        f"spins-2: {ours * 1e3:.2f} ms, {loop / ours:,.0f}x "
        f"faster than {SERIES_STEPS:,} NumPy steps ({loop:.1f} s, scaled); target 10,000x"
    )
    return loop / ours >= 10_000


def within(name, build, limit, refused=False):
    start = timeit.default_timer()
    try:
        outcome, was_refused = f"capacity {exact_capacity(build()).total:.6f}", False
    except ValueError as error:
        if "too large" not in str(error):
            raise
        outcome, was_refused = "refused", True
    elapsed = timeit.default_timer() - start
    print(
        f"{name}: {outcome} in {elapsed:.2f} s; target {'refusal' if refused else 'answer'} "
        f"in {limit} s"
    )
    return elapsed < limit and was_refused == refused


ROWS = {
    "spins-2": lambda _: against_the_loop(),
    "spins-6": lambda name: within(name, lambda: spins(Spins(6)), 10),
    "pairs-156": lambda name: within(name, lambda: pairs(78), 10),
    "spins-8": lambda name: within(name, lambda: spins(Spins(8)), 1, refused=True),
    "damped-6": lambda name: within(name, lambda: damped_chain(6), 10),
    "gates-6": lambda name: within(name, NoisyGates(6).reservoir, 10),
}


def main():
    exact_capacity(spins(Spins(3)))  # loads the kernels
    missed = [name for name in sys.argv[1:] or ROWS if not ROWS[name](name)]
    print("Missed:", ", ".join(missed) or "none")
    return bool(missed)


if __name__ == "__main__":
    sys.exit(main())

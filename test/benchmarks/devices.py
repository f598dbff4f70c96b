"""Time the natural-reservoir paper's run on a simulated device against Aer taken pair by pair.

Run ``python -m test.benchmarks.devices``. The run is FakeTorontoV2, 6 pairs, 100 steps and 8,192
shots. Our times include placement and building the noise; Aer's circuits and noise model are made
beforehand. The exit status is 1 if a row misses.
"""

import sys
import timeit

import numpy as np
from qiskit import ClassicalRegister, QuantumCircuit
from qiskit_aer import AerSimulator
from qiskit_ibm_runtime.fake_provider import FakeTorontoV2

from qiskit_reservoir import simulate
from qiskit_reservoir.library import natural_reservoir
from qiskit_reservoir.primitives import ReservoirSampler

PAIRS, SHOTS = 6, 8192
INPUTS = np.random.default_rng(0).uniform(0, 0.2, 100)


def on_device(twin, backend, inputs):
    """The unrolled circuit on the device's qubits, ending in a measurement if it has none."""
    unrolled = twin.circuit(inputs)
    circuit = QuantumCircuit(backend.num_qubits)
    circuit.add_register(ClassicalRegister(unrolled.num_clbits or twin.num_qubits, "c"))
    circuit.compose(unrolled, twin.physical_qubits, inplace=True)
    if not unrolled.num_clbits:
        circuit.barrier(twin.physical_qubits)
        circuit.measure(twin.physical_qubits, range(twin.num_qubits))
    return circuit


def circuits_of(twin, backend):
    lengths = [len(INPUTS)] if twin.step.num_clbits else range(1, len(INPUTS) + 1)
    return [on_device(twin, backend, INPUTS[:length]) for length in lengths]


def means(results, width):
    """Each step's mean Z, from the results of one mid-circuit run or of all prefixes."""
    bits = [result.data.c.to_bool_array(order="little") for result in results]
    return 1 - 2 * np.concatenate([b.mean(axis=0).reshape(-1, width) for b in bits])


def aer_pair_by_pair(backend, readout, qubits):
    simulator = AerSimulator.from_backend(backend)
    seconds, columns = 0.0, []
    for pair in np.reshape(qubits, (PAIRS, 2)):
        twin = natural_reservoir(1, readout=readout).on_backend(backend, pair)
        circuits = circuits_of(twin, backend)
        start = timeit.default_timer()
        result = simulator.run(circuits, shots=SHOTS, seed_simulator=1).result()
        seconds += timeit.default_timer() - start
        rows = []
        for index in range(len(circuits)):
            counts = result.get_counts(index)
            signs = np.array([[1 - 2 * int(bit) for bit in reversed(key)] for key in counts])
            rows.append((list(counts.values()) @ signs / SHOTS).reshape(-1, 2))
        columns.append(np.concatenate(rows))
    return seconds, np.hstack(columns)


def main():
    backend, missed = FakeTorontoV2(), False
    print(f"{'work':34}{'ours, s':>9}{'Aer, s':>9}{'ratio':>8}{'target':>8}")
    for readout, targets in (("final", (20, 2)), ("mid_circuit", (20, 10))):
        reservoir = natural_reservoir(PAIRS, readout=readout)
        qubits = reservoir.on_backend(backend).physical_qubits
        circuits = circuits_of(reservoir.on_backend(backend), backend)

        def twin(extra=True, reservoir=reservoir):
            return simulate(reservoir.on_backend(backend, extra_noise=extra), INPUTS, shots=SHOTS)

        def sampler(extra=True, reservoir=reservoir, circuits=circuits):
            reservoir.on_backend(backend)
            return ReservoirSampler(backend, extra_noise=extra).run(circuits, shots=SHOTS).result()

        peer, expected = aer_pair_by_pair(backend, readout, qubits)
        for features in twin(extra=False), means(sampler(extra=False), 2 * PAIRS):
            np.testing.assert_allclose(features, expected, atol=5.5 * np.sqrt(2 / SHOTS))
        for name, run, target in zip(
            ("simulate", "ReservoirSampler"), (twin, sampler), targets, strict=True
        ):
            ours = min(timeit.repeat(run, number=1, repeat=3))
            print(f"{name + ', ' + readout:34}{ours:9.3f}{peer:9.2f}{peer / ours:8.1f}{target:8}")
            missed |= peer / ours < target
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())

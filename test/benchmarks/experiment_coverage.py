"""How often ReservoirExperiment's 95% intervals cover the exact values of the device's twin.

Run ``python -m test.benchmarks.experiment_coverage [SEEDS [CASE ...]]``. Each seed draws new
inputs and new shots on a simulated device. The exact values come from the twin, without shots:

memory_capacity
    ``exact_capacity(twin, max_delay=10, shots=1024).total``.
echo_state_decay
    The analysis's fit, with the same floor, to the twin's exact squared distances between the two
    echo states under the same inputs. The interval is that of shot noise alone, ``shot_error``.
echo_state_decay, any inputs
    The same fit to the mean of those squared distances over 2,000 other input series, against the
    result's own error bar. This has no target.
coherence_influx
    The length of the twin's features after the same inputs from the maximally mixed state, less
    the offsets that its readout errors give that state.
"""

import sys
from collections import Counter

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter
from qiskit_aer.noise import NoiseModel, ReadoutError, depolarizing_error
from qiskit_ibm_runtime.fake_provider import FakeTorino

from qiskit_reservoir import Reservoir, simulate
from qiskit_reservoir.analysis import exact_capacity
from qiskit_reservoir.experiments import ReservoirExperiment
from qiskit_reservoir.experiments.characterization.decay import fit_squares
from qiskit_reservoir.library import chain_reservoir, natural_reservoir
from qiskit_reservoir.primitives import ReservoirSampler

SHOTS, MAX_DELAY, TARGET = 1024, 10, 0.9
RESULTS = ("memory_capacity", "echo_state_decay", "coherence_influx")
ANY_INPUTS = "echo_state_decay, any inputs"


def measured_pair():
    """Two input channels drive a qubit that leaks into a neighbour; both are measured."""
    u, v = Parameter("u"), Parameter("v")
    step = QuantumCircuit(2, 2)
    step.reset(0)
    step.ry(0.8 * u + 0.9, 0)
    step.rxx(0.5, 0, 1)
    step.ryy(0.5, 0, 1)
    step.ry(0.2 * v + 0.2, 1)
    step.measure([0, 1], [0, 1])
    return Reservoir(step, parities=[(0,), (1,), (0, 1)])


CASES = {"observables": lambda: chain_reservoir(2), "parities": measured_pair}


def results_of(experiment, sampler, seed):
    experiment.set_experiment_options(seed=seed)
    experiment.analysis.set_options(plot=False)
    data = experiment.run(sampler=sampler, shots=SHOTS).block_for_results()
    return data.analysis_results(dataframe=True).set_index("name"), data


def readout_offsets(twin):
    """The features of the maximally mixed state, for Z0, Z1 and Z0Z1 of two qubits."""
    confusions = [twin.noise.readout(qubit)[1] for qubit in range(2)]
    first, second = (confusion[1, 0] - confusion[0, 1] for confusion in confusions)
    return np.array([first, second, first * second])


def squared_distances(twin, inputs):
    first, second = (simulate(twin, inputs, initial_state=label) for label in ("00", "11"))
    return np.square(first - second).sum(axis=-1)


def coverage(reservoir, backend, seeds, **options):
    """For each result, the number of seeds whose interval covers the exact value."""
    experiment = ReservoirExperiment(reservoir, backend)
    experiment.set_experiment_options(max_delay=MAX_DELAY, **options)
    twin, sampler = experiment.reservoir, ReservoirSampler(backend, seed=2027)
    capacity = exact_capacity(twin, max_delay=MAX_DELAY, shots=SHOTS).total
    shape = 2000, experiment.experiment_options.echo_steps, twin.num_channels
    typical = squared_distances(twin, np.random.default_rng(1).uniform(-1, 1, shape)).mean(axis=0)
    covered = Counter()
    for seed in seeds:
        table, data = results_of(experiment, sampler, seed)
        echo, influx = (data.artifacts(name).data for name in RESULTS[1:])
        mixed = simulate(twin, influx["inputs"], initial_state="mixed")[-1]
        same, other = (
            np.sqrt(fit_squares(squares, echo["floor"])[1])
            for squares in (squared_distances(twin, echo["inputs"]), typical)
        )
        memory, decay, change = table.value[list(RESULTS)]
        for name, value, error, exact in (
            (RESULTS[0], memory.n, memory.s, capacity),
            (RESULTS[1], decay.n, table.shot_error[RESULTS[1]], same),
            (RESULTS[2], change.n, change.s, np.linalg.norm(mixed - readout_offsets(twin))),
            (ANY_INPUTS, decay.n, decay.s, other),
        ):
            covered[name] += bool(abs(value - exact) <= 1.96 * error)
    return covered


def unital_influx(seeds):
    """How often a unital step's influx is called good, and how often its interval holds zero.

    The readout turns 1 into 0 in 15% of shots and 0 into 1 in 1%, an offset of 0.14 on each qubit.
    """
    noise = NoiseModel()
    noise.add_all_qubit_quantum_error(depolarizing_error(0.05, 2), "cx")
    noise.add_all_qubit_readout_error(ReadoutError([[0.99, 0.01], [0.15, 0.85]]))
    sampler = ReservoirSampler(noise_model=noise, seed=2027)
    experiment = ReservoirExperiment(natural_reservoir(1))
    experiment.set_experiment_options(num_steps=14, washout=0, max_delay=0, window=1, echo_steps=5)
    rows = [results_of(experiment, sampler, seed)[0].loc["coherence_influx"] for seed in seeds]
    return sum(r.quality == "good" for r in rows), sum(r.value.n <= 1.96 * r.value.s for r in rows)


def main(count=100, *cases):
    seeds, missed = range(int(count)), False
    for case in cases or (*CASES, "unital"):
        if case == "unital":
            good, zero = unital_influx(seeds)
            print(f"unital: influx reported in {good}, zero covered in {zero} of {len(seeds)}")
            missed |= zero < TARGET * len(seeds) or good > 0.02 * len(seeds)
            continue
        covered = coverage(CASES[case](), FakeTorino(), seeds, window=20)
        for name, hits in covered.items():
            print(f"{case}: {name} covered in {hits} of {len(seeds)}")
        missed |= any(covered[name] < TARGET * len(seeds) for name in RESULTS)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))

"""Placement, noise, the estimator and the sampler, against Qiskit and Aer used by hand."""

from functools import cache
from itertools import combinations

import numpy as np
from qiskit import ClassicalRegister, QuantumCircuit, transpile
from qiskit.circuit import Parameter, ParameterVector
from qiskit.primitives import BitArray, DataBin, PrimitiveResult, SamplerPubResult
from qiskit.quantum_info import Pauli
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel, ReadoutError, depolarizing_error, thermal_relaxation_error
from qiskit_aer.primitives import SamplerV2 as AerSampler
from qiskit_ibm_runtime import fake_provider

from qiskit_reservoir import Reservoir, simulate
from qiskit_reservoir.primitives import ReservoirEstimator, ReservoirSampler
from qiskit_reservoir.primitives.finished_job import FinishedJob

from .race import SIZES, Door, Race

U = Parameter("u")
LINE = [1, 2, 3, 5, 8]  # on FakeGuadalupeV2


def sized(size, *values):
    return values[SIZES.index(size)]


@cache
def chip(name="FakeGuadalupeV2"):
    return getattr(fake_provider, name)()


def series(length):
    return np.random.default_rng(length).uniform(-1, 1, length)


def ladder(width, layers=1, reset=True, measure=False):
    rng, step = np.random.default_rng(width), QuantumCircuit(width, int(measure))
    if reset:
        step.reset(0)
    for _ in range(layers):
        step.ry(1.3 * U + 0.2, 0)
        for qubit in range(width - 1):
            step.cx(qubit, qubit + 1)
            step.rx(rng.uniform(0.3, 1.2), qubit + 1)
    if measure:
        step.measure(width - 1, 0)
    return step


def labels(width, letters="Z", most=1):
    groups = [g for k in range(1, most + 1) for g in combinations(range(width), k)]
    return [
        "".join(letter if q in group else "I" for q in reversed(range(width)))
        for letter in letters
        for group in groups
    ]


def gate_noise():
    model = NoiseModel()
    model.add_all_qubit_quantum_error(thermal_relaxation_error(80, 60, 0.4), ["rx", "ry"])
    model.add_all_qubit_quantum_error(depolarizing_error(0.02, 2), "cx")
    return model


def close(atol):
    return lambda ours, theirs: np.testing.assert_allclose(ours, theirs, atol=atol)


def by_hand(step, backend, qubits):
    """The step transpiled once, with its input as a parameter."""
    return transpile(step, backend, initial_layout=list(qubits), optimization_level=0)


def with_noise(size):
    """Attach a noise model to a deep step, and find the features of a short series."""
    step, model, inputs = ladder(5, sized(size, 1, 10, 100)), gate_noise(), series(20)

    def peer():
        circuit = QuantumCircuit(5)
        for value in inputs:
            circuit.compose(step.assign_parameters([value]), inplace=True)
            for qubit in range(5):
                circuit.save_expectation_value(Pauli("Z"), [qubit], label=f"{value} {qubit}")
        data = AerSimulator(method="density_matrix", noise_model=model).run(circuit).result().data()
        return [[data[f"{value} {qubit}"] for qubit in range(5)] for value in inputs]

    return Race(
        lambda: simulate(Reservoir(step).with_noise(model), inputs), {"Aer": peer}, close(1e-9)
    )


def on_backend(size):
    """Choose qubits, transpile, and build the noise. Runtime has loaded the chip already."""
    backend = chip(sized(size, "FakeManilaV2", "FakeGuadalupeV2", "FakeGuadalupeV2"))
    step = ladder(5, sized(size, 1, 30, 300))

    def peer():
        return transpile(step, backend, optimization_level=1), NoiseModel.from_backend(backend)

    def check(ours, theirs):
        assert ours.step.count_ops()["cx"] == theirs[0].count_ops()["cx"]

    return Race(
        lambda: Reservoir(step).on_backend(backend), {"transpile, from_backend": peer}, check
    )


class Outbox:
    """Keeps what it is sent, and never runs it."""

    def __init__(self, backend):
        self.backend, self.pubs = backend, []

    def run(self, pubs, *, shots=None):
        self.pubs += pubs
        return FinishedJob(None)


def endings(backend, qubits, letters):
    circuits = []
    for letter in letters:
        ending = QuantumCircuit(len(qubits), len(qubits))
        if letter == "Y":
            ending.sdg(range(len(qubits)))
        if letter != "Z":
            ending.h(range(len(qubits)))
        ending.measure(range(len(qubits)), range(len(qubits)))
        circuits.append(ending)
    return by_hand(circuits, backend, qubits)


def pubs_by_hand(step, backend, qubits, inputs, window, letters="XYZ"):
    """A step that is transpiled once, a growing prefix, and one parametrised PUB for a window."""
    native, ends = by_hand(step, backend, qubits), endings(backend, qubits, letters)
    prefix, pubs = QuantumCircuit(backend.num_qubits, len(qubits)), []

    def extend(circuit, value):
        circuit.compose(native.assign_parameters([value]), inplace=True, copy=False)
        circuit.barrier(qubits)

    for value in inputs[: window and window - 1]:
        extend(prefix, value)
        pubs += [(prefix.compose(end),) for end in ends]
    if window:
        template = prefix.copy_empty_like()
        for parameter in ParameterVector("x", window):
            extend(template, parameter)
        rows = np.lib.stride_tricks.sliding_window_view(inputs, window)
        pubs += [(template.compose(end), rows.copy()) for end in ends]
    return pubs


def totals(pubs):
    """The circuits, and their two-qubit gates."""
    rows = [len(pub[1]) if len(pub) > 1 else 1 for pub in pubs]
    return sum(rows), sum(
        n * pub[0].count_ops().get("cx", 0) for n, pub in zip(rows, pubs, strict=True)
    )


def building(lengths, window):
    def race(size):
        backend, step, inputs = chip(), ladder(5), series(sized(size, *lengths))

        def ours():
            placed = Reservoir(step, labels(5, "XYZ")).on_backend(backend, LINE)
            ReservoirEstimator(outbox := Outbox(backend), window=window).run(
                [(placed, inputs)], shots=100
            )
            return outbox.pubs

        def check(ours, theirs):
            assert totals(ours) == totals(theirs)

        peers = {"transpile once": lambda: pubs_by_hand(step, backend, LINE, inputs, window)}
        return Race(ours, peers, check)

    return race


def cost(size):
    """The gates and the QPU time of a restarted series in three bases."""
    backend, step, inputs = chip(), ladder(5), series(sized(size, 10, 40, 126))

    def ours():
        placed = Reservoir(step, labels(5, "XYZ")).on_backend(backend, LINE)
        found = ReservoirEstimator(Outbox(backend)).cost([(placed, inputs)], shots=1000)
        return found.circuits, found.two_qubit_gates, found.qpu_seconds

    def peer():
        pubs = pubs_by_hand(step, backend, LINE, inputs, None)
        wait = backend.default_rep_delay + backend.target["reset"][0,].duration
        shot = sum(circuit.estimate_duration(backend.target) + wait for (circuit,) in pubs)
        return *totals(pubs), 2 + 1000 * shot

    return Race(
        ours, {"estimate_duration": peer}, lambda a, b: np.testing.assert_allclose(a, b, rtol=0.02)
    )


class Coins:
    """Answers at once with random shots, which it makes only once."""

    def __init__(self):
        self.records = []

    def run(self, pubs, *, shots=None):
        rng, results = np.random.default_rng(len(self.records)), []
        for circuit, *values in pubs:
            shape = tuple(len(rows) for rows in values)
            bits = rng.random((*shape, shots, circuit.num_clbits), dtype=np.float32) < 0.3
            self.records.append(record := BitArray.from_bool_array(bits, order="little"))
            metadata = {"circuit_metadata": circuit.metadata}
            results.append(SamplerPubResult(DataBin(c=record, shape=shape), metadata))
        return FinishedJob(PrimitiveResult(results))


def decoding(reservoir, inputs, shots, by_numpy):
    pubs, coins = [(reservoir, inputs)], Coins()
    jobs = ReservoirEstimator(coins, window=1).run(pubs, shots=shots).jobs
    return Race(
        lambda: ReservoirEstimator.restore(pubs, jobs).result()[0].data.evs,
        {"NumPy": lambda: np.concatenate([by_numpy(record) for record in coins.records])},
        close(1e-12),
    )


def decoding_observables(size):
    """The 91 single and paired Z of 13 qubits."""
    observables = labels(13, most=2)
    masks = [np.uint16(int(label.replace("I", "0").replace("Z", "1"), 2)) for label in observables]

    def by_numpy(record):
        outcomes = record.array.view(">u2")[..., 0].astype(np.uint16)
        odd = [
            (np.bitwise_count(outcomes & mask) & 1).sum(axis=1, dtype=np.uint32) for mask in masks
        ]
        return 1 - 2 * np.transpose(odd) / record.num_shots

    reservoir = Reservoir(ladder(13), observables)
    return decoding(reservoir, series(sized(size, 30, 100, 1000)), 4000, by_numpy)


def decoding_parities(size):
    """One long record of five measured qubits, and their neighbours' products."""
    step = QuantumCircuit(5, 5)
    step.ry(U, range(5))
    step.measure(range(5), range(5))

    def by_numpy(record):
        bits = np.unpackbits(
            record.array[:, ::-1], axis=1, count=record.num_bits, bitorder="little"
        )
        singles = bits.sum(axis=0, dtype=np.uint32).reshape(-1, 5)
        pairs = (bits ^ np.roll(bits, -1, axis=1)).sum(axis=0, dtype=np.uint32).reshape(-1, 5)
        return 1 - 2 * np.hstack([singles, pairs[:, :4]]) / record.num_shots

    reservoir = Reservoir(
        step, parities=[*((k,) for k in range(5)), *((k, k + 1) for k in range(4))]
    )
    return decoding(reservoir, series(sized(size, 100, 300, 3000)), 4000, by_numpy)


def on_the_engine(size):
    """Each row from its last six inputs, with noise. Aer binds one parametrised circuit."""
    step, model, window = ladder(5), gate_noise(), 6
    inputs = series(sized(size, 20, 500, 5000))
    share = min(1, 200 / len(inputs))

    def ours():
        estimator = ReservoirEstimator(window=window)
        return estimator.run([(Reservoir(step).with_noise(model), inputs)]).result()[0].data.evs

    def peer():
        circuit, vector = QuantumCircuit(5), ParameterVector("x", window)
        for parameter in vector:
            circuit.compose(step.assign_parameters([parameter]), inplace=True)
        for qubit in range(5):
            circuit.save_expectation_value(Pauli("Z"), [qubit], label=str(qubit))
        rows = np.lib.stride_tricks.sliding_window_view(
            inputs[: round(share * len(inputs))], window
        )
        binds = [dict(zip(vector, rows.T.tolist(), strict=True))]
        simulator = AerSimulator(method="density_matrix", noise_model=model)
        result = simulator.run(circuit, parameter_binds=binds).result()
        return [[result.data(row)[str(qubit)] for qubit in range(5)] for row in range(len(rows))]

    def check(ours, theirs):
        np.testing.assert_allclose(ours[window - 1 :][: len(theirs)], theirs, atol=1e-9)

    return Race(ours, {"Aer": peer}, check, share)


def unrolled(step, inputs):
    """Each step writes its own clbit. A step with none is followed by measuring every qubit."""
    circuit = QuantumCircuit(step.num_qubits)
    circuit.add_register(ClassicalRegister(step.num_clbits * len(inputs) or step.num_qubits, "c"))
    for t, value in enumerate(inputs):
        circuit.compose(step.assign_parameters([value]), clbits=[t] * step.num_clbits, inplace=True)
    if not step.num_clbits:
        circuit.measure(circuit.qubits, circuit.clbits)
    return circuit


def sampling(width, steps, counts, *, noisy=False, measure=False, shots=2000):
    def race(size):
        step, count = ladder(width, reset=False, measure=measure), sized(size, *counts)
        circuits = [unrolled(step, inputs) for inputs in series(count * steps).reshape(count, -1)]
        model = gate_noise() if noisy else None
        if noisy:
            model.add_all_qubit_readout_error(ReadoutError([[0.98, 0.02], [0.05, 0.95]]))
        few = circuits[: counts[0] if measure else counts[1]]

        def check(ours, theirs):
            for one, other in zip(ours, theirs, strict=False):
                means = [result.data.c.to_bool_array().mean(axis=0) for result in (one, other)]
                np.testing.assert_allclose(*means, atol=5 * np.sqrt(0.5 / shots))

        aer = AerSampler(options={"backend_options": {"noise_model": model}})
        return Race(
            lambda: ReservoirSampler(noise_model=model).run(circuits, shots=shots).result(),
            {"Aer": lambda: aer.run(few, shots=shots).result()},
            check,
            len(few) / count,
        )

    return race


DOORS = [
    Door("with_noise, deep step", with_noise),
    Door("on_backend, deep step", on_backend),
    # The work of a restarted series grows as the square of its length.
    Door("estimator's circuits, restart", building((10, 60, 190), None)),
    Door("estimator's circuits, rewind", building((30, 5000, 50_000), 20)),
    Door("estimator's cost", cost),
    Door("decoding 91 observables", decoding_observables),
    Door("decoding a long record", decoding_parities),
    Door("ReservoirEstimator on the engine", on_the_engine),
    Door("ReservoirSampler, 5 qubits", sampling(5, 8, (1, 10, 100))),
    Door("ReservoirSampler, 7 noisy qubits", sampling(7, 8, (1, 5, 50), noisy=True)),
    Door("ReservoirSampler, 10 qubits", sampling(10, 8, (1, 2, 20))),
    Door(
        "ReservoirSampler, mid-circuit",
        sampling(3, 30, (1, 5, 50), noisy=True, measure=True, shots=500),
    ),
]

"""The protocols give the engine's numbers, with the right standard errors."""

import numpy as np
import pandas as pd
import pytest
from qiskit.circuit import Gate, Parameter, QuantumCircuit
from qiskit.circuit.library import PauliEvolutionGate, get_standard_gate_name_mapping
from qiskit.primitives import StatevectorEstimator, StatevectorSampler
from qiskit.quantum_info import SparsePauliOp
from qiskit_aer.noise import NoiseModel, depolarizing_error
from qiskit_aer.primitives import SamplerV2 as AerSampler

from qiskit_reservoir import Reservoir, simulate
from qiskit_reservoir.library import hamiltonian_reservoir, sk_hamiltonian, weakly_measured
from qiskit_reservoir.primitives import JobLimits, ReservoirEstimator, ReservoirSampler
from test.primitives.estimator_cases import (
    INPUTS,
    SUM,
    CuedSampler,
    assert_within_shot_noise,
    exchange,
)
from test.reference import STRUCTURES, random_step

SHOTS = 4000


def estimated(reservoir, inputs, sampler, shots=SHOTS, **options):
    if sampler is None and shots:
        options["seed"] = 0
    estimator = ReservoirEstimator(sampler, **options)
    return estimator.run([(reservoir, inputs)], shots=shots).result()[0].data


def rewound(reservoir, inputs, window):
    """Parities follow the whole series, and observables its last inputs."""
    whole = simulate(reservoir, inputs)
    rows = [simulate(reservoir, inputs[: t + 1][-window:])[-1] for t in range(len(inputs))]
    return np.where([name.startswith("c") for name in reservoir.feature_names], whole, rows)


@pytest.mark.parametrize("window", [None, 2])
@pytest.mark.parametrize("structure", STRUCTURES)
@pytest.mark.parametrize("seed", range(2))
def test_random_steps_agree_with_the_engine(seed, structure, window):
    rng = np.random.default_rng([seed, len(structure)])
    case = random_step(rng, 2 + seed, structure=structure, noise=False, depth=6)
    reservoir, inputs = case.reservoir().with_noise(None), case.inputs(rng, 3)
    data = estimated(reservoir, inputs, ReservoirSampler(seed=seed), window=window)
    assert_within_shot_noise(data, rewound(reservoir, inputs, window or 3), SHOTS)


@pytest.mark.parametrize("seed", [*range(6), 115, 118])
def test_aer_runs_random_steps_as_they_are(seed):
    rng = np.random.default_rng(seed)
    case = random_step(rng, 3, noise=False, depth=10)
    reservoir, inputs = case.reservoir(), case.inputs(rng, 3)
    data = estimated(reservoir, inputs, AerSampler(seed=seed), shots=500, window=2)
    assert_within_shot_noise(data, rewound(reservoir, inputs, 2), 500)


def test_aer_gets_the_inputs_inside_an_if_test():
    u = Parameter("u")
    step = QuantumCircuit(2, 1)
    step.reset([0, 1])
    step.x(0)
    step.measure(0, 0)
    with step.if_test((0, 1)):
        step.ry(3 * u, 1)
    step.ry(u, 1)
    data = estimated(Reservoir(step, "ZI"), INPUTS, AerSampler(seed=0), 500, window=1)
    assert_within_shot_noise(data, np.cos(4 * INPUTS[:, None]), 500)


@pytest.mark.parametrize(
    "gate",
    [g for g in get_standard_gate_name_mapping().values() if isinstance(g, Gate) and g.params],
    ids=lambda gate: gate.name,
)
def test_aer_gets_the_input_of_every_standard_gate(gate):
    u = Parameter("u")
    step = QuantumCircuit(2)
    step.u(1, 0.3, 0.2, 0)
    step.u(0.6, 1.3, 2, 1)
    angles = [(k + 2) * u for k in range(len(gate.params))]
    step.append(gate.base_class(*angles), range(gate.num_qubits))
    step.ry(u, 0)
    step.cx(0, 1)
    reservoir = Reservoir(step, ["XY", "ZI", "IZ"])
    data = estimated(reservoir, INPUTS[:3], AerSampler(seed=1), 1000, window=2)
    assert_within_shot_noise(data, rewound(reservoir, INPUTS[:3], 2), 1000)


def test_aer_gets_no_trotter_step():
    hamiltonian = SparsePauliOp(["XX", "ZI", "IY"], [1, 0.7, 0.4])
    step = QuantumCircuit(2)
    step.append(PauliEvolutionGate(hamiltonian, 3 * Parameter("u")), [0, 1])
    step.append(PauliEvolutionGate(hamiltonian, 2.0), [1, 0])
    probed = hamiltonian_reservoir(sk_hamiltonian(3, seed=0), virtual_nodes=2)
    for reservoir in (Reservoir(step), probed):
        data = estimated(reservoir, INPUTS[:3], AerSampler(seed=1))
        assert_within_shot_noise(data, simulate(reservoir, INPUTS[:3]), SHOTS)


@pytest.mark.parametrize("window", [None, 1, 3, 50])
def test_the_engine_honours_the_window_exactly(window):
    reservoir = exchange([SUM, "XY"], probe=True, measure=True)
    data = estimated(reservoir, INPUTS, None, shots=None, window=window)
    np.testing.assert_allclose(data.evs, rewound(reservoir, INPUTS, window or 50), atol=1e-12)
    assert not data.stds.any()


@pytest.mark.parametrize("on_engine", [True, False])
def test_standard_errors_are_the_spread_of_repeats(on_engine):
    reservoir = exchange([SUM, SparsePauliOp(["XY", "II"], [-2, 1]), "II"], measure=True)
    sampler = None if on_engine else ReservoirSampler(seed=2)
    data = estimated(
        reservoir, np.tile(INPUTS[[0, 2, 4], None], (400, 1, 1)), sampler, 300, window=2
    )
    np.testing.assert_allclose(data.stds.mean(axis=0), data.evs.std(axis=0), rtol=0.13)


@pytest.mark.parametrize("on_engine", [True, False])
def test_strings_of_one_basis_count_with_their_covariance(on_engine):
    bell = QuantumCircuit(2)
    bell.h(0)
    bell.cx(0, 1)
    step = QuantumCircuit(2)
    step.rz(Parameter("u"), 0)
    sums = [SparsePauliOp(["ZI", "IZ"], [1, sign]) for sign in (1, -1)]
    sampler = None if on_engine else ReservoirSampler(seed=2)
    data = estimated(Reservoir(step, sums, initial=bell), [0.1], sampler)
    np.testing.assert_allclose(data.stds, [[2 / SHOTS**0.5, 0]], rtol=0.01, atol=1e-8)


@pytest.mark.parametrize("on_engine", [True, False])
def test_results_take_the_form_of_the_inputs(on_engine):
    reservoir = exchange(measure=True)
    series = [INPUTS[:4], INPUTS[:0], INPUTS[3:]]
    forms = [series, INPUTS.reshape(2, 3, 1), pd.Series(INPUTS), [], [1 + 2e-16]]
    options = {"seed": 1} if on_engine else {"sampler": ReservoirSampler(seed=1)}
    job = ReservoirEstimator(window=2, **options).run([(reservoir, f) for f in forms], shots=SHOTS)
    listed, batch, single, empty, edge = (result.data for result in job.result())
    pairs = [*zip(listed.evs, series, strict=True), *zip(batch.evs, forms[1], strict=True)]
    for evs, inputs in [*pairs, (single.evs, INPUTS), (edge.evs, np.ones(1))]:
        if len(inputs):
            np.testing.assert_allclose(evs, rewound(reservoir, inputs, 2), atol=0.07)
    assert [stds.shape for stds in listed.stds] == [(4, 4), (0, 4), (3, 4)]
    assert (batch.stds.shape, empty.evs.shape) == ((2, 3, 4), (0, 4))
    assert job.result()[0].metadata["feature_names"] == reservoir.feature_names
    assert job.done()


def test_weak_measurement_takes_one_circuit():
    reservoir, sampler = weakly_measured(exchange(), 0.6), CuedSampler()
    data = estimated(reservoir, INPUTS, sampler)
    assert sampler.executions == [SHOTS]
    assert_within_shot_noise(data, simulate(reservoir, INPUTS), SHOTS)


def test_noise_has_one_owner():
    model = NoiseModel()
    model.add_all_qubit_quantum_error(depolarizing_error(0.4, 2), "rxx")
    ideal = exchange(["IZ", "ZI"])
    noisy = ideal.with_noise(model)
    for given, sampler, expected in [
        (noisy, None, noisy),
        (noisy, ReservoirSampler(seed=0), ideal),
        (noisy, ReservoirSampler(noise_model=model, seed=0), noisy),
        (ideal, AerSampler(seed=0, options={"backend_options": {"noise_model": model}}), noisy),
    ]:
        assert_within_shot_noise(
            estimated(given, INPUTS, sampler), simulate(expected, INPUTS), SHOTS
        )


def test_rewinding_sends_each_circuit_once():
    sampler = CuedSampler()
    estimated(exchange(["ZI"]), np.linspace(-1, 1, 50), sampler, 10, window=3)
    assert [pub.size for pub in sampler.accepted[0]] == [1, 1, 48]


def test_statevector_sampler_takes_only_unitary_steps():
    with pytest.raises(ValueError, match="one trajectory"):
        estimated(exchange(), INPUTS, StatevectorSampler())
    step = QuantumCircuit(1)
    step.ry(Parameter("u"), 0)
    data = estimated(Reservoir(step), np.full(8, 1.5), StatevectorSampler(seed=1), window=1)
    assert_within_shot_noise(data, np.full((8, 1), np.cos(1.5)), SHOTS)
    assert len(np.unique(data.evs)) > 4


def test_default_shots_are_the_samplers():
    job = ReservoirEstimator(ReservoirSampler(default_shots=77)).run([(exchange(), [0.1])])
    assert job.result()[0].metadata["shots"] == job.jobs[0].result()[0].data.c.num_shots == 77


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda e: ReservoirEstimator(window=0), ValueError, "window"),
        (lambda e: ReservoirEstimator(window=2.0), TypeError, "window"),
        (lambda e: ReservoirEstimator(StatevectorEstimator()), TypeError, "V2 sampler"),
        (lambda e: ReservoirEstimator(e.sampler, seed=1), ValueError, "seed"),
        (lambda e: JobLimits(executions=0), ValueError, "executions"),
        (lambda e: e.run((exchange(), INPUTS)), TypeError, "goes in a list"),
        (lambda e: e.run([(INPUTS, exchange())]), TypeError, "must be a Reservoir"),
        (lambda e: e.run([(exchange(), INPUTS)], shots=0), ValueError, "shots"),
        (lambda e: e.run([(exchange(), INPUTS)], on_submit=[]), TypeError, "on_submit"),
        (
            lambda e: e.run([(exchange(), INPUTS), (exchange(), [0, 1.2])]),
            ValueError,
            r"pubs\[1\].*row 1",
        ),
    ],
)
def test_bad_arguments_are_refused_before_anything_is_submitted(call, error, message):
    sampler = CuedSampler()
    with pytest.raises(error, match=message):
        call(ReservoirEstimator(sampler))
    assert sampler.calls == 0

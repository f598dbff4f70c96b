"""Threads that share a reservoir get what each would get alone, from its very first use."""

import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from threadpoolctl import ThreadpoolController

from qiskit_reservoir import Reservoir, Stream, analysis, learning, simulate
from qiskit_reservoir.library import chain_reservoir, hamiltonian_reservoir, sk_hamiltonian
from qiskit_reservoir.primitives import ReservoirEstimator, ReservoirSampler
from qiskit_reservoir.reservoir import specification, specification_of
from test.random_steps import STRUCTURES, random_step
from test.reliability.limits import chain
from test.reliability.long_runs import damped

INPUTS = np.random.default_rng(0).uniform(-1, 1, 400)


def together(*jobs):
    """Each job's result, from threads that start at once and are switched as often as possible."""
    start, interval = threading.Barrier(len(jobs)), sys.getswitchinterval()

    def run(job):
        start.wait()
        return job()

    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(len(jobs)) as pool:
            return list(pool.map(run, jobs))
    finally:
        sys.setswitchinterval(interval)


def assert_shareable(make, *uses):
    """The ``uses`` race on one new object, and are then repeated in turn on another."""
    shared, alone = make(), make()
    results = together(*(lambda use=use: use(shared) for use in uses))
    for use, result in zip(uses, results, strict=True):
        assert_allclose(result, use(alone), rtol=0, atol=1e-10)


def streamed(reservoir, inputs, **options):
    stream = Stream(reservoir, **options)
    features = [stream.run(chunk) for chunk in np.array_split(inputs, 3)]
    return np.concatenate([*features, stream.state.data], axis=None)


@pytest.mark.parametrize("structure", STRUCTURES)
def test_simulations_of_a_random_step(structure):
    case = random_step([1, STRUCTURES.index(structure)], 3, structure=structure, depth=5)
    first, second = case.inputs(np.random.default_rng(0), 40).reshape(2, 20, -1)
    assert_shareable(
        case.reservoir,
        lambda r: simulate(r, first),
        lambda r: streamed(r, second),
        lambda r: simulate(r, first, shots=50, seed=1),
        lambda r: simulate(r, second, shots=50, seed=2),
    )


@pytest.mark.parametrize(
    ("make", "steps"),
    [
        (lambda: chain_reservoir(2), 100_000),
        (lambda: damped(5, 0.01), 2000),
        (lambda: hamiltonian_reservoir(sk_hamiltonian(6, seed=0), virtual_nodes=2), 200),
        (lambda: Reservoir(chain(9)), 10),
        (lambda: damped(9, 0.01), 10),
    ],
    ids=["compact", "blocks", "kraus", "vector", "tiled"],
)
def test_kernels_that_overlap_in_time(make, steps):
    first, second = np.random.default_rng(0).uniform(-1, 1, (2, steps))
    assert_shareable(make, lambda r: simulate(r, first), lambda r: simulate(r, second))


def test_copies_of_one_stream():
    def started():
        stream = Stream(Reservoir(chain(3, clbits=1)), shots=50, seed=0)
        stream.run(INPUTS[:5])
        return stream

    assert_shareable(started, lambda s: s.copy().run(INPUTS), lambda s: s.copy().run(-INPUTS))


def test_analyses():
    assert_shareable(
        lambda: chain_reservoir(3, seed=1),
        lambda r: analysis.exact_capacity(r, max_degree=2).total,
        lambda r: analysis.exact_capacity(r, shots=100).total,
        lambda r: analysis.echo_state(r, seed=0).mean_square_radius,
        lambda r: analysis.step_ptm(r, 0.3).matrix,
    )


def test_fields_of_one_result_that_are_computed_on_demand():
    assert_shareable(
        lambda: analysis.echo_state(chain_reservoir(3, seed=1), seed=0),
        *[lambda found: [found.lyapunov_exponent, found.washout, found.effective_radius]] * 2,
    )


def test_circuits_and_estimators():
    def estimate(reservoir):
        estimator = ReservoirEstimator(ReservoirSampler(seed=0), window=2)
        return estimator.run([(reservoir, INPUTS[:4])], shots=50).result()[0].data.evs

    def angles(reservoir):
        return [angle for gate in reservoir.circuit(INPUTS[:20]).data for angle in gate.params]

    assert_shareable(lambda: chain_reservoir(3, seed=2), estimate, estimate, angles, angles)


@pytest.mark.parametrize("shots", [None, 100])
def test_a_fitted_regressor(shots):
    def fitted():
        model = learning.ReservoirRegressor(chain_reservoir(3), shots=shots, random_state=0)
        return model.fit(INPUTS[:200], np.roll(INPUTS, 1)[:200])

    assert_shareable(fitted, lambda m: m.predict(INPUTS[200:]), lambda m: m.predict(-INPUTS))


def test_a_fitted_forecaster_and_classifier():
    series, sequences = np.sin(0.3 * np.arange(200)), INPUTS.reshape(20, 20)
    assert_shareable(
        lambda: learning.ReservoirForecaster(chain_reservoir(3), random_state=0).fit(series),
        lambda m: m.forecast(300),
        lambda m: m.forecast(200),
    )
    assert_shareable(
        lambda: learning.ReservoirClassifier(chain_reservoir(3)).fit(sequences, [0, 1] * 10),
        lambda m: m.decision_function(sequences),
        lambda m: m.decision_function(-sequences),
    )


def test_blas_gets_its_threads_back_when_the_first_to_start_is_the_first_to_end():
    inputs = np.random.default_rng(0).uniform(-1, 1, 100_000)

    def estimate(rows):
        analysis.estimate_capacity(inputs[:rows], inputs[:rows, None], max_delay=50)

    estimate(1000)  # loads every library
    pools = ThreadpoolController()
    with pools.limit(limits=2, user_api="blas"), ThreadPoolExecutor(1) as pool:
        before, first = pools.info(), pool.submit(estimate, 10_000)
        while pools.info() == before and not first.done():
            time.sleep(1e-4)
        estimate(100_000)
        first.result()
        assert pools.info() == before


def test_threads_agree_on_what_they_both_derive(monkeypatch):
    """Both are made to be halfway through flattening the step before either finishes."""
    reservoir = chain_reservoir(2).assign_parameters({})
    halfway, flatten = threading.Barrier(2), specification.flatten

    def meet(circuit, argument):
        if argument == "step":
            halfway.wait(timeout=20)
        return flatten(circuit, argument)

    monkeypatch.setattr(specification, "flatten", meet)
    first, second = together(*[lambda: specification_of(reservoir).step_instructions] * 2)
    assert first is second


def test_the_first_calls_of_a_new_process():
    """Imports, the loading of kernels and the start of Numba's threads all race."""
    script = """if True:
        from concurrent.futures import ThreadPoolExecutor
        from qiskit_reservoir import Reservoir, Stream, simulate
        from test.reliability.limits import chain

        wide = Reservoir(chain(9))
        runs = [lambda u: simulate(wide, u), lambda u: Stream(wide).run(u)] * 2
        with ThreadPoolExecutor(4) as pool:
            results = list(pool.map(lambda run: run([0.3, 0.5]), runs))
        assert all(abs(result - simulate(wide, [0.3, 0.5])).max() < 1e-10 for result in results)
    """
    subprocess.run([sys.executable, "-c", script], cwd=Path(__file__).parents[2], check=True)

"""What users of Aer, Runtime and other reservoir packages have tripped over.

Each test goes through the public interface only, and names the report that it comes from.
"""

import pickle
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter
from qiskit_aer.noise import NoiseModel, amplitude_damping_error, depolarizing_error
from qiskit_ibm_runtime.circuit import MidCircuitMeasure
from qiskit_ibm_runtime.fake_provider import FakeManilaV2
from sklearn.linear_model import LinearRegression

from qiskit_reservoir import Reservoir, Stream, save, simulate, tasks
from qiskit_reservoir.analysis import estimate_capacity, exact_capacity
from qiskit_reservoir.learning import (
    ReservoirClassifier,
    ReservoirForecaster,
    ReservoirRegressor,
    ReservoirTransformer,
)
from qiskit_reservoir.library import chain_reservoir
from qiskit_reservoir.primitives import JobLimits, ReservoirEstimator, ReservoirSampler
from test.primitives.estimator_cases import CuedSampler

U = Parameter("u")
INPUTS = np.random.default_rng(0).uniform(-1, 1, 300)
TARGET = np.roll(INPUTS, 1)
SMALL = chain_reservoir(3, seed=0)


@pytest.fixture(scope="module")
def manila():
    return FakeManilaV2()


def estimated(reservoir, inputs, sampler=None, shots=None):
    return ReservoirEstimator(sampler).run([(reservoir, inputs)], shots=shots).result()[0].data


def delay_line(width):
    """Qubit ``k`` holds the input of ``k`` steps ago as its Z, so the memory capacity is known."""
    step = QuantumCircuit(width)
    for qubit in reversed(range(width - 1)):
        step.swap(qubit, qubit + 1)
    step.reset(0)
    step.ry(U.arccos(), 0)
    return Reservoir(step)


def test_an_exact_result_averages_over_resets_and_a_sampled_one_has_an_error():
    """qiskit-aer 1811: "exact" estimators sampled each reset, and reported an error of zero."""
    step = QuantumCircuit(2)
    step.ry(U, 0)
    step.cx(0, 1)
    step.reset(0)
    reservoir, exact = Reservoir(step, ["ZI"]), np.cos(1.97)
    assert_allclose(simulate(reservoir, [1.97]), [[exact]], atol=1e-12)
    assert_allclose(estimated(reservoir, [1.97]).evs, [[exact]], atol=1e-12)
    sampled, error = estimated(reservoir, [1.97], ReservoirSampler(seed=0), 4000), 0.0146
    assert_allclose(sampled.stds, [[error]], rtol=0.05)  # the root of (1 - exact**2) / shots
    assert_allclose(sampled.evs, [[exact]], atol=4 * error)


@pytest.mark.parametrize("qubit", [0, 1], ids=["measured", "idle"])
def test_device_noise_relaxes_qubits_during_a_measurement(manila, qubit):
    """qiskit-aer 1649 and 1440: device noise lacked relaxation while measuring and idling."""
    step = QuantumCircuit(2, 1)
    step.rz(U, 0)
    step.measure(0, 0)
    stream = Stream(Reservoir(step).on_backend(manila, [1, 2]), initial_state="11")
    stream.run(np.zeros(5))
    elapsed = 5 * manila.target["measure"][(1,)].duration
    survival = np.exp(-elapsed / manila.target.qubit_properties[1 + qubit].t1)
    assert survival < 0.95
    assert_allclose(stream.state.probabilities([qubit])[1], survival)


def test_noise_that_is_asked_for_acts_or_is_refused():
    """qiskit-aer 2312: a "noisy" run silently matched the ideal one."""
    step = QuantumCircuit(1, 1)
    step.rx(U, 0)
    step.measure(0, 0)
    acting, missing = NoiseModel(), NoiseModel()
    acting.add_all_qubit_quantum_error(depolarizing_error(0.2, 1), "rx")
    missing.add_all_qubit_quantum_error(depolarizing_error(0.2, 1), "sx")
    assert_allclose(simulate(Reservoir(step).with_noise(acting), [0.3]), [[0.8 * np.cos(0.3)]])
    with pytest.raises(ValueError, match="touches nothing"):
        Reservoir(step).with_noise(missing)
    with pytest.raises(ValueError, match="touches nothing"):
        ReservoirSampler(noise_model=missing).run([step.assign_parameters([0.3])]).result()


def test_reset_works_with_a_noise_model_and_on_a_device(manila):
    """qiskit-aer 1975: a reset with a noise model broke transpiling."""
    step = QuantumCircuit(1)
    step.reset(0)
    step.ry(U.arccos(), 0)
    noise = NoiseModel()
    noise.add_all_qubit_quantum_error(amplitude_damping_error(0.2, 1.0), "reset")
    noisy = Reservoir(step).with_noise(noise)
    assert_allclose(simulate(noisy, INPUTS[:4])[:, 0], 0.6 * INPUTS[:4])
    placed = noisy.on_backend(manila)
    assert placed.step.count_ops()["reset"] == 1
    twin = simulate(placed.with_noise(NoiseModel.from_backend(manila)), INPUTS[:4])
    assert_allclose(twin[:, 0], INPUTS[:4], atol=0.1)


def test_a_devices_own_mid_circuit_measurement_can_be_simulated():
    """qiskit-ibm-runtime 2500: ``measure_2`` could not be simulated."""
    step = QuantumCircuit(1, 1)
    step.ry(U, 0)
    step.append(MidCircuitMeasure(), [0], [0])
    assert "measure_2" in step.count_ops()
    collapsed = np.cumprod(np.cos([0.6, 0.9]))[:, None]
    assert_allclose(simulate(Reservoir(step), [0.6, 0.9]), collapsed)
    sampled = estimated(Reservoir(step), [0.6, 0.9], ReservoirSampler(seed=0), 4000)
    assert_allclose(sampled.evs, collapsed, atol=0.06)


def test_big_jobs_are_sized_and_split_for_the_user():
    """qiskit-ibm-runtime 1042 and qiskit-ibm-provider 478: big jobs overflowed."""
    sampler, pubs = CuedSampler(), [(delay_line(2), INPUTS[:5])]
    estimator = ReservoirEstimator(sampler, limits=JobLimits(executions=2000))
    cost = estimator.cost(pubs, shots=3000)
    assert not sampler.calls
    data = estimator.run(pubs, shots=3000).result()[0].data
    assert max(sampler.executions) <= 2000
    assert (sum(sampler.executions), sampler.calls) == (5 * 3000, cost.jobs)
    assert_allclose(data.evs, simulate(*pubs[0]), atol=0.08)
    assert ReservoirEstimator(sampler).cost(pubs, shots=5_000_000).jobs >= 3


def test_washout_applies_to_each_series_of_a_list():
    """Reservoirpy 248: the washout was ignored for lists of sequences."""
    inputs = np.split(INPUTS, [80, 190])
    targets = [np.concatenate([np.full(5, 1000), series[4:-1]]) for series in inputs]
    model = ReservoirRegressor(delay_line(2), readout=LinearRegression(), washout=5, scaling=None)
    for predicted, target in zip(model.fit(inputs, targets).predict(inputs), targets, strict=True):
        assert_allclose(predicted[5:], target[5:], atol=1e-9)


def test_state_carries_over_only_where_that_is_stated():
    """Reservoirpy 193: the state carried over in one API and not in another."""
    whole, head, tail = simulate(SMALL, INPUTS), INPUTS[:200], INPUTS[200:]
    fresh = simulate(SMALL, tail)
    assert abs(fresh - whole[200:]).max() > 0.01
    assert_allclose(simulate(SMALL, [head, tail])[1], fresh, atol=1e-12)
    transformer = ReservoirTransformer(SMALL, scaling=None).fit(head)
    transformer.transform(head)
    assert_allclose(transformer.transform(tail), fresh, atol=1e-12)
    stream = Stream(SMALL)
    assert_allclose(np.vstack([stream.run(head), stream.run(tail)]), whole, atol=1e-12)
    for start, features in (("continue", whole[200:]), ("fresh", fresh)):
        model = ReservoirRegressor(SMALL, readout=LinearRegression(), scaling=None, start=start)
        model.fit(head, whole[:200, -1])
        for _ in range(2):
            assert_allclose(model.predict(tail), features[:, -1], atol=1e-8)


def test_one_missing_target_spoils_no_weight():
    """Reservoirpy 211: one NaN target made every weight NaN."""
    targets = np.stack([TARGET, INPUTS], axis=1)
    spoiled = targets[:200].copy()
    spoiled[100, 0] = np.nan
    model = ReservoirRegressor(delay_line(2)).fit(INPUTS[:200], spoiled)
    assert_allclose(model.predict(INPUTS[200:]), targets[200:], atol=0.02)


def test_a_task_returns_its_input_with_its_target():
    """Reservoirpy 142: NARMA came without the input that drove it."""
    u, y = tasks.narma(2, 50, seed=0)
    assert_allclose(y[2:], 0.4 * y[1:-1] + 0.4 * y[1:-1] * y[:-2] + 0.6 * u[1:-1] ** 3 + 0.1)
    u, y = tasks.delay(3, 50, seed=0)
    assert_array_equal(y[3:], u[:-3])
    for task in (tasks.mackey_glass, tasks.lorenz):
        u, y = task(50, horizon=2, transient=1, seed=0)
        assert_array_equal(y[:-2], u[2:])


def test_a_forecast_takes_one_call():
    """Reservoirpy 170: users wanted ``forecast(horizon)``."""
    series = np.sin(0.3 * np.arange(330))
    forecast = ReservoirForecaster(random_state=0).fit(series[:300]).forecast(30)
    assert_allclose(forecast, series[300:], atol=0.05)


def test_memory_capacity_takes_one_call():
    """Reservoirpy 73: users wanted the memory capacity."""
    line, inputs = delay_line(3), np.random.default_rng(1).uniform(-1, 1, 2000)
    assert exact_capacity(line).total == pytest.approx(3)
    assert estimate_capacity(inputs, simulate(line, inputs)).total == pytest.approx(3, abs=0.05)


def test_a_reloaded_model_runs_in_a_new_process(tmp_path):
    """Reservoirpy 21: a reloaded model did not run. qreservoir 0.5 cannot be pickled."""
    model = ReservoirRegressor(SMALL).fit(INPUTS[:200], TARGET[:200])
    save(model, tmp_path / "model.qres")
    (tmp_path / "model.pickle").write_bytes(pickle.dumps(model))
    script = f"""if True:
        import pathlib, pickle, numpy, qiskit_reservoir
        pickled = pickle.loads(pathlib.Path("model.pickle").read_bytes())
        models = qiskit_reservoir.load("model.qres"), pickled
        numpy.save("predicted", [model.predict({INPUTS[200:].tolist()}) for model in models])
    """
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    assert_allclose(np.load(tmp_path / "predicted.npy"), [model.predict(INPUTS[200:])] * 2)


@pytest.mark.parametrize(
    "use",
    [
        lambda u: simulate(SMALL, u),
        lambda u: simulate(SMALL, u, shots=10),
        lambda u: Stream(SMALL).run(u),
        lambda u: SMALL.circuit(u),
        lambda u: estimated(SMALL, u, ReservoirSampler()),
        lambda u: ReservoirRegressor(SMALL).fit(u, TARGET),
        lambda u: ReservoirRegressor(SMALL).fit(INPUTS, TARGET).predict(u),
        lambda u: ReservoirTransformer(SMALL).fit_transform(u),
        lambda u: ReservoirClassifier(SMALL).fit(u.reshape(10, 30), [0, 1] * 5),
        lambda u: ReservoirForecaster(SMALL).fit(u),
        lambda u: estimate_capacity(u, TARGET[:, None]),
    ],
)
def test_a_nan_input_is_refused_with_its_row(use):
    """Quantumreservoirpy 0.2: a NaN input gives 0."""
    with pytest.raises(ValueError, match=r"row 7\b.*NaN"):
        use(np.where(np.arange(300) == 7, np.nan, INPUTS))


@pytest.mark.parametrize("scales", [1e-9, 1e9, (1e-8, 1, 1e8)], ids=str)
def test_the_rank_does_not_depend_on_the_features_scale(scales):
    """ipc-module 1.0: its rank depends on the features' scale."""
    features = simulate(delay_line(3), INPUTS) * scales
    found = estimate_capacity(INPUTS, np.hstack([features, 3 * features[:, :1]]), max_delay=4)
    assert found.rank == 3
    assert found.total == pytest.approx(3, abs=0.1)


def test_capacity_takes_several_inputs():
    """ipc-module 1.0 takes one input."""
    inputs = np.random.default_rng(2).uniform(-1, 1, (2000, 2))
    features = np.stack([inputs[:, 0], np.roll(inputs[:, 1], 1), inputs.prod(axis=1)], axis=1)
    found = estimate_capacity(inputs, features, max_degree=2, max_delay=2)
    assert_allclose([found.by_degree[1], found.by_degree[2]], [2, 1], atol=0.05)


def test_a_seed_repeats_a_run():
    """Qreservoir 0.5 takes no seeds."""

    def run(seed):
        return simulate(chain_reservoir(3, seed=seed), INPUTS[:9], shots=99, seed=seed)

    assert_array_equal(run(1), run(1))
    assert not np.array_equal(run(1), run(2))

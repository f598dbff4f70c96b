import dataclasses
import pickle

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter, ParameterVector
from qiskit_ibm_runtime.fake_provider import FakeTorontoV2

from qiskit_reservoir import Reservoir, simulate
from qiskit_reservoir.analysis import exact_capacity
from qiskit_reservoir.learning import ReservoirRegressor, tune
from qiskit_reservoir.learning.tuning import objectives
from qiskit_reservoir.library import chain_reservoir
from qiskit_reservoir.tasks import narma, nmse

U = np.random.default_rng(0).uniform(-1, 1, 200)
Y = np.cos(2 * U + 0.7)
BOUNDS = {"gain": (0.5, 3), "offset": (0, 1.5)}


def rotation():
    """One qubit whose only feature is cos(gain u + offset)."""
    u, step = Parameter("u"), QuantumCircuit(1)
    step.reset(0)
    step.ry(Parameter("gain") * u + Parameter("offset"), 0)
    return Reservoir(step, channels=[u])


def tune_rotation(X=U, y=Y, **options):
    defaults = {"bounds": BOUNDS, "scaling": None, "washout": 0, "evaluations": 30, "seed": 0}
    return tune(X, y, **{"reservoir": rotation(), **defaults, **options})


@pytest.mark.parametrize("start", [None, {"gain": 1, "offset": 1}, {"gain": 3, "offset": 0}])
def test_it_finds_a_known_optimum(start):
    result = tune_rotation(start=start)
    assert result.parameters == pytest.approx({"gain": 2, "offset": 0.7}, abs=1e-3)
    assert_allclose(simulate(result.reservoir, U)[:, 0], Y, atol=2e-3)
    assert result.evaluations == 30


def test_shots_call_for_a_stronger_signal_and_set_the_floor_of_the_loss():
    fixed = rotation().assign_parameters({"offset": np.pi / 2})
    options = {"reservoir": fixed, "bounds": {"gain": (0.05, 3)}, "y": U}
    assert tune_rotation(**options).parameters["gain"] < 0.06
    noisy = tune_rotation(shots=100, **options)
    gain = noisy.parameters["gain"]
    assert 0.9 < gain < 1.6
    feature = np.sin(gain * U)
    explained = np.cov(feature, U)[0, 1] ** 2 / (feature.var() + np.mean(1 - feature**2) / 100)
    assert noisy.loss == pytest.approx(1 - explained / np.var(U, ddof=1) * 199 / 200, rel=0.25)


def test_the_tuned_default_is_better_on_new_data():
    u, y = narma(2, 900, seed=0)
    result = tune(u[:600], y[:600], num_qubits=3, evaluations=50, seed=0)
    before, after = (
        nmse(y[600:], ReservoirRegressor(reservoir).fit(u[:600], y[:600]).predict(u[600:]))
        for reservoir in (chain_reservoir(3), result.reservoir)
    )
    assert after < before / 2
    assert result.loss == pytest.approx(after, rel=0.5)


def test_a_backend_is_used_once_and_the_start_is_the_default_reservoir(monkeypatch):
    backend, calls, place = FakeTorontoV2(), [], Reservoir.on_backend
    expected = chain_reservoir(3).on_backend(backend)
    monkeypatch.setattr(Reservoir, "on_backend", lambda *a: calls.append(a) or place(*a))
    first = tune(U, Y, num_qubits=3, backend=backend, shots=500, evaluations=1)
    assert first.reservoir.physical_qubits == expected.physical_qubits
    assert_allclose(simulate(first.reservoir, U), simulate(expected, U), atol=1e-12)
    result = tune(U, Y, num_qubits=3, backend=backend, shots=500, evaluations=12, seed=0)
    assert len(calls) == 2
    assert result.reservoir.backend_name == backend.name
    assert result.loss < result.start_loss


@pytest.mark.parametrize("evaluations", [1, 2, 3, 4, 7, 20])
def test_the_budget_holds_and_the_start_is_never_lost(evaluations, monkeypatch):
    seen, start = [], {"gain": 2.0, "offset": 0.7}
    monkeypatch.setattr(
        objectives, "simulate", lambda *a, **k: seen.append(a[0]) or simulate(*a, **k)
    )
    result = tune_rotation(start=start, evaluations=evaluations)
    assert len(seen) == result.evaluations == evaluations
    assert result.loss <= result.start_loss < 1e-15
    assert result.parameters == pytest.approx(start)


def test_a_seed_repeats_the_search():
    one, same, other = (tune_rotation(shots=50, evaluations=12, seed=seed) for seed in (1, 1, 2))
    assert_array_equal(one.losses, same.losses)
    assert one.parameters == same.parameters != other.parameters


@pytest.mark.parametrize("after", [0, 1, 2, 9])
def test_ctrl_c_keeps_the_best_so_far(after, monkeypatch):
    start = {"gain": 1, "offset": 1}
    whole, calls = tune_rotation(start=start), iter(range(after))

    def interruptible(*args, **options):
        if next(calls, None) is None:
            raise KeyboardInterrupt
        return simulate(*args, **options)

    monkeypatch.setattr(objectives, "simulate", interruptible)
    if not after:
        with pytest.raises(KeyboardInterrupt):
            tune_rotation(start=start)
        return
    result = tune_rotation(start=start)
    assert result.interrupted
    assert "interrupted" in repr(result)
    assert result.loss == whole.losses[whole.spent <= after].min()


def test_data_as_users_hold_it():
    expected = tune_rotation(evaluations=10).losses
    for X, y in [(U.tolist(), Y.tolist()), (pd.DataFrame({"a": U}), pd.Series(Y * 1e200))]:
        assert_allclose(tune_rotation(X, y, evaluations=10).losses, expected, rtol=1e-6)
    ragged = tune_rotation([U[:70], U[70:]], [Y[:70], Y[70:]], evaluations=10)
    assert_allclose(ragged.losses, expected, rtol=1e-6)
    gaps = np.c_[Y, np.where(np.arange(200) % 3, 5 * Y, np.nan)]
    assert tune_rotation(y=gaps).loss < 1e-6


def test_the_default_takes_the_channels_of_the_data_and_narrower_bounds():
    X = np.c_[U, U[::-1]]
    result = tune(X, Y, num_qubits=2, bounds={"gain_0": (2.9, 3)}, evaluations=3, seed=0)
    assert (result.reservoir.num_qubits, result.reservoir.num_channels) == (2, 2)
    assert 2.9 <= result.parameters["gain_0"] <= 3
    again = tune(X, Y, num_qubits=2, start=result.parameters, evaluations=1)
    assert again.parameters == pytest.approx(result.parameters)


def test_a_parameter_vector_takes_one_range_or_one_each():
    u, theta, step = Parameter("u"), ParameterVector("theta", 2), QuantumCircuit(1)
    step.reset(0)
    step.ry(theta[0] * u + theta[1], 0)
    for limits in [(0, 2.5), [(1, 3), (0, 1)]]:
        result = tune_rotation(
            reservoir=Reservoir(step, channels=[u]), bounds={theta: limits}, start={theta: [1.5, 1]}
        )
        assert list(result.parameters.values()) == pytest.approx([2, 0.7], abs=1e-3)


def test_points_that_cannot_run_are_skipped_unless_all_are():
    u, step = Parameter("u"), QuantumCircuit(1)
    step.reset(0)
    step.ry((Parameter("gain") * u).arccos(), 0)
    options = {"reservoir": Reservoir(step, channels=[u]), "y": U, "washout": "auto"}
    for seed in range(3):
        result = tune_rotation(bounds={"gain": (0.1, 3)}, seed=seed, **options)
        assert np.isinf(result.losses).any()
        assert result.loss < 1e-12
    with pytest.raises(ValueError, match="row"):
        tune_rotation(bounds={"gain": (2, 3)}, **options)


@pytest.mark.parametrize("shots", [None, 200])
def test_a_profile_is_approached(shots):
    wanted = np.array([0, 0, 0.9])
    result = tune(profile={1: wanted}, num_qubits=3, shots=shots, evaluations=30, seed=0)
    reached = exact_capacity(result.reservoir, max_delay=2, shots=shots).by_delay[2]
    assert result.loss == pytest.approx((max(0.9 - reached, 0) / 0.9) ** 2, abs=1e-9)
    assert result.loss < result.start_loss / 4


def test_another_reservoirs_capacity_is_a_profile():
    known = rotation().assign_parameters({"gain": 2, "offset": 0.7})
    profile = exact_capacity(known, max_degree=4, max_delay=0)
    result = tune(profile=profile, reservoir=rotation(), bounds=BOUNDS, evaluations=60, seed=0)
    assert result.loss < 1e-4 < result.start_loss


def test_the_result_is_frozen_plain_data():
    result = tune_rotation(evaluations=14)
    with pytest.raises(dataclasses.FrozenInstanceError):
        result.shots = 1
    copy = pickle.loads(pickle.dumps(result))
    assert (copy.reservoir, copy.parameters) == (result.reservoir, result.parameters)
    assert not copy.losses.flags.writeable
    table = result.to_dataframe()
    assert table.loc[table["loss"].idxmin()].to_dict() == {"loss": result.loss, **result.parameters}
    ax = result.plot(Figure().subplots())
    assert ax.lines[0].get_ydata()[-1] == result.loss


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"profile": {1: [1]}}, "either a task"),
        ({"y": None}, "either a task"),
        ({"X": None, "y": None}, "either a task"),
        ({"y": Y[:-1]}, "y must have shape"),
        ({"y": np.ones(200)}, "constant"),
        ({"X": U[:10], "y": Y[:10]}, "at least 16"),
        ({"X": np.r_[np.nan, U[1:]]}, "X"),
        ({"X": pd.Series(U, pd.date_range("2020", periods=200))[::-1]}, "oldest row"),
        ({"X": [pd.DataFrame({name: U}) for name in "ab"], "y": [Y, Y]}, "same columns"),
        ({"reservoir": chain_reservoir(3)}, "no parameter to tune"),
        ({"reservoir": "chain"}, "reservoir must be"),
        ({"num_qubits": 4}, "num_qubits"),
        ({"evaluations": 0}, "evaluations"),
        ({"shots": 0.5}, "shots"),
        ({"scaling": "minmax"}, "scaling"),
        ({"washout": -1}, "washout"),
        ({"bounds": {"gian": (0, 1)}}, "gian"),
        ({"bounds": {"gain": (1, 1)}}, "low < high"),
        ({"bounds": {"gain": (0, np.inf)}}, "finite"),
        ({"bounds": (0, 1)}, "bounds must be a mapping"),
        ({"start": {"gain": 1}}, "no value for offset"),
        ({"start": {"gain": 9, "offset": 1}}, "outside its bounds"),
    ],
)
def test_bad_arguments_are_refused(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        tune_rotation(**options)


@pytest.mark.parametrize("profile", [[1, 1], {}, {0: [1]}, {1: []}, {1: [0]}, {1: [-1]}, {1: 3}])
def test_bad_profiles_are_refused(profile):
    with pytest.raises((ValueError, TypeError), match="profile"):
        tune(profile=profile, num_qubits=2)

"""The claims of docs/natural-reservoir.rst, checked with the functions of its two scripts."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from qiskit import QuantumCircuit, transpile
from qiskit.quantum_info import Pauli
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel
from qiskit_ibm_runtime.fake_provider import FakeSydneyV2, FakeTorontoV2
from sklearn.linear_model import LinearRegression

from qiskit_reservoir import simulate
from qiskit_reservoir.learning import ReservoirRegressor

EXAMPLES = Path(__file__).parents[2] / "docs" / "examples"


@pytest.fixture(scope="module")
def narma():
    return SimpleNamespace(**runpy.run_path(str(EXAMPLES / "natural_narma.py")))


@pytest.fixture(scope="module")
def gunpoint():
    return SimpleNamespace(**runpy.run_path(str(EXAMPLES / "natural_gunpoint.py")))


@pytest.fixture(scope="module")
def variants(narma):
    return narma.noise_variants()


def mean_error(narma, device, pairs, **options):
    return narma.trial_errors(narma.record(device, pairs, 40, **options)).mean(axis=0)


def test_the_signals_are_those_of_the_papers_circuit_on_aer(narma):
    backend, steps = narma.DEVICES["Melbourne"][1], 15
    pair = narma.QUBITS["Melbourne"][:2]
    circuit = QuantumCircuit(2)
    circuit.h([0, 1])
    for angle in 2 * narma.INPUTS[:steps]:
        circuit.rx(angle, [0, 1])
        circuit.cx(0, 1)
        circuit.rz(angle, 1)
        circuit.cx(0, 1)
    circuit = transpile(circuit, backend, initial_layout=list(pair), optimization_level=0)
    for qubit in pair:
        circuit.save_expectation_value(Pauli("Z"), [qubit], label=str(qubit))
    aer = AerSimulator(method="density_matrix", noise_model=NoiseModel.from_backend(backend))
    data = aer.run(circuit).result().data()
    expected = [data[str(q)] * (1 - 2 * backend.target["measure"][q,].error) for q in pair]
    signals = simulate(narma.place("Melbourne", 1, extra_noise=False), narma.INPUTS[:steps])
    np.testing.assert_allclose(signals[-1], expected, atol=1e-9)


def test_the_regressor_follows_the_same_protocol(narma):
    reservoir = narma.place("Melbourne", 1)
    model = ReservoirRegressor(reservoir, readout=LinearRegression(), washout=10, scaling=None)
    predicted = model.fit(narma.INPUTS[:80], narma.TARGETS[:80]).predict(narma.INPUTS[80:])
    expected = narma.predict(simulate(reservoir, narma.INPUTS))[80:]
    np.testing.assert_allclose(predicted, expected, atol=1e-9)


@pytest.mark.parametrize("pairs", [4, 5, 6])
def test_table_1(narma, pairs):
    errors = {device: mean_error(narma, device, pairs) for device in narma.DEVICES}
    ratios = {
        device: errors[device] / narma.PRINTED[chip, pairs][0]
        for device, (chip, _) in narma.DEVICES.items()
    }
    for device in ("Melbourne", "Toronto, retimed"):
        assert (abs(np.log2(ratios[device])) < 1).all()
    assert (ratios["Toronto"][:2] < 0.5).all()
    assert (errors["Melbourne"] < errors["Toronto, retimed"]).all()
    assert (errors["Melbourne"] < narma.LINEAR).tolist() == [True, True, False]
    assert (errors["Toronto, retimed"] < narma.LINEAR).tolist() == [False, True, False]
    assert (np.min(list(errors.values()), axis=0) > narma.LAST_8_INPUTS).all()


@pytest.mark.parametrize("name", ["sx", "measure"])
def test_fake_toronto_is_sixteen_times_slower_than_its_sibling(narma, gunpoint, name):
    def duration(backend):
        return np.median([entry.duration for entry in backend.target[name].values()])

    sydney = duration(FakeSydneyV2())
    assert duration(FakeTorontoV2()) / sydney == pytest.approx(16)
    assert duration(narma.DEVICES["Toronto, retimed"][1]) / sydney == pytest.approx(1)
    assert duration(gunpoint.retimed_toronto()) / sydney == pytest.approx(1)


def test_the_transient_outlasts_the_washout_on_retimed_toronto(narma):
    def share(device):
        figures = narma.stationarity(device)
        return np.median(figures["transient"] / figures["training deviation"])

    assert share("Toronto") < share("Melbourne") < 0.6 < 1 < share("Toronto, retimed")


@pytest.mark.parametrize("name", ["noise_scale=0", "no energy relaxation"])
def test_without_relaxation_the_signals_ignore_the_input(narma, variants, name):
    signals = simulate(narma.place("Melbourne", 4, **variants[name]), narma.INPUTS)
    assert np.ptp(signals, axis=0).max() < 1e-6


def test_crosstalk_alone_gives_only_a_transient(narma, variants):
    reservoir = narma.place("Melbourne", 4, **variants["100 kHz, no energy relaxation"])
    signals = simulate(reservoir, np.tile(narma.INPUTS, 3))
    assert np.ptp(signals[:100], axis=0).max() > 0.05
    assert np.ptp(signals[200:], axis=0).max() < 1e-4


def test_which_noise_helps(narma, variants):
    def error(name):
        return mean_error(narma, "Melbourne", 4, **variants[name])

    narma2 = [error(f"noise_scale={scale}")[0] for scale in (0, 0.3, 3, 10)]
    calibrated = error("as calibrated")
    assert narma2[0] > narma2[1] > calibrated[0] > narma2[2] < narma2[3]
    assert (error("crosstalk=100 kHz")[1:] < 0.75 * calibrated[1:]).all()


def test_the_classifier_follows_the_papers_equations(gunpoint):
    model = gunpoint.natural_classifier(FakeTorontoV2(), gunpoint.TORONTO)
    model.set_params(shots=None)
    signals = simulate(model.reservoir, gunpoint.INPUTS[:, :, None])[:, 40:]
    rows = np.concatenate([signals, np.ones_like(signals[..., :1])], axis=2)
    one_hot = np.eye(2)[gunpoint.LABELS[:50] - 1].repeat(rows.shape[1], axis=0)
    weights = np.linalg.lstsq(np.concatenate(rows[:50]), one_hot)[0]
    expected = (rows[50:] @ weights).mean(axis=1).argmax(axis=1) + 1
    predicted = model.fit(gunpoint.INPUTS[:50], gunpoint.LABELS[:50]).predict(gunpoint.INPUTS[50:])
    np.testing.assert_array_equal(predicted, expected)


def test_the_reservoir_beats_the_papers_linear_classifier(gunpoint):
    model = gunpoint.natural_classifier(gunpoint.retimed_toronto(), gunpoint.TORONTO)
    accuracies, matrix = gunpoint.validate(model)
    assert matrix.sum(axis=1).tolist() == [100, 100]
    assert accuracies.mean() > gunpoint.validate(gunpoint.PerStepLinear())[0].mean() + 0.1

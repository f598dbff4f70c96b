import numpy as np
import pytest
import scipy.stats
from numpy.testing import assert_allclose
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter
from qiskit.quantum_info import SparsePauliOp, pauli_basis

from qiskit_reservoir import Reservoir, simulate
from qiskit_reservoir.analysis import echo_state
from qiskit_reservoir.analysis.echo import local_noise, probing, verdict
from qiskit_reservoir.library import (
    hamiltonian_reservoir,
    multiplex,
    multiplicative_reservoir,
    natural_reservoir,
    reset_encoding,
    sk_hamiltonian,
)
from test.analysis.echo import cases
from test.analysis.echo.cases import U, damping, depolarising, driven, pauli_channel
from test.reference import STRUCTURES, random_step

# The reservoir; holds, forgets, responds; words of the reason.
KNOWN = {
    "R2": (cases.r2, True, True, True, "forgets"),
    "R3": (cases.r3, True, True, True, "forgets"),
    "damped": (lambda: driven("rx", damping(0.1)), True, True, True, "forgets"),
    "depolarised": (lambda: driven("rx", depolarising(0.9)), False, True, False, "unital"),
    "damped RZ": (lambda: driven("rz", damping(0.1)), False, True, False, "no input moves"),
    "unitary": (lambda: driven("rx", None), False, False, True, "no coherence influx"),
    "flipping X": (
        lambda: driven("rx", pauli_channel(Y=0.5, Z=0.5)), False, False, False, "unital"
    ),
    "noiseless pairs": (lambda: natural_reservoir(2), False, False, False, "unital"),
    "ancillas": (lambda: natural_reservoir(1, readout="ancilla"), False, True, False, "unital"),
    "read subset": (lambda: cases.hidden_memory(["IZ"]), True, True, True, "no feature reads"),
    "whole set": (lambda: cases.hidden_memory(["IZ", "ZI"]), False, False, True, "by O1:"),
    "leaking memory": (lambda: cases.with_spectator(["IX", "IY"]), False, False, True, "never"),
    "uncoupled": (lambda: Reservoir(reset_encoding(2)), False, False, True, "by Z1"),
    "no memory": (lambda: Reservoir(reset_encoding(1)), True, True, True, "forgets"),
}  # fmt: skip


@pytest.fixture(params=["dense", "krylov", "probing"])
def method(request, monkeypatch):
    if request.param != "dense":
        monkeypatch.setattr(verdict, "DENSE_SIZE", 1)
    if request.param == "probing":
        monkeypatch.setattr(verdict, "examine_by_krylov", lambda *_: None)
    return request.param


@pytest.mark.parametrize("name", KNOWN)
def test_known_verdicts(name, method):
    build, *answers, words = KNOWN[name]
    result = echo_state(build())
    if method != "dense" and name == "flipping X":
        assert result.responds is not True
    else:
        assert result.responds is answers[2]
    assert result.holds is answers[0]
    assert result.forgets is answers[1]
    assert words in result.reason
    assert (result.washout is None) == (not result.forgets)


@pytest.mark.parametrize("loss", [1e-4, 1e-7])
def test_slow_forgetting_is_not_none(loss):
    result = echo_state(driven("rx", damping(loss)))
    assert result.holds is True
    assert 0.5 * loss < 1 - result.effective_radius < loss
    assert -loss < result.lyapunov_exponent < -0.499 * loss
    assert 6 / loss < result.washout < 18 / loss
    for silent in (driven("rx", depolarising(1 - loss)), driven("rz", damping(loss))):
        result = echo_state(silent)
        assert (result.holds, result.forgets, result.responds) == (False, True, False)


def test_a_loss_near_round_off_is_undecided():
    result = echo_state(driven("rx", damping(2e-12)))
    assert result.holds is None
    assert result.forgets is None
    assert result.washout is None
    assert "round-off" in result.reason


def test_running_out_of_time_is_undecided_unless_a_state_is_silent(monkeypatch):
    monkeypatch.setattr(probing, "PROBING_CYCLES", 0)
    monkeypatch.setattr(local_noise, "examine_by_local_noise", lambda *_: None)
    result = echo_state(cases.noisy_line(6, damping(1e-4)))
    assert (result.holds, result.forgets) == (None, None)
    assert "too slow" in result.reason
    result = echo_state(cases.noisy_line(6, depolarising(0.9999)))
    assert (result.holds, result.forgets) == (False, None)
    assert "unital" in result.reason


def test_large_connected_reservoirs():
    assert echo_state(hamiltonian_reservoir(sk_hamiltonian(7, seed=1))).holds is True
    result = echo_state(cases.noisy_line(7, None))
    assert (result.holds, result.forgets, result.responds) == (False, False, True)
    assert result.mean_square_radius == result.effective_radius == 1


def test_a_step_with_no_input():
    step = QuantumCircuit(1)
    step.h(0)
    step.append(damping(0.3), [0])
    result = echo_state(Reservoir(step), seed=0)
    assert (result.holds, result.forgets, result.responds) == (False, True, False)
    assert "no input acts" in str(result)
    radius = result.spectral_radius
    assert result.effective_radius == pytest.approx(radius)
    assert result.mean_square_radius == pytest.approx(radius**2)
    assert result.joint_radius_bounds == pytest.approx((radius, radius), abs=1e-4)
    assert result.conditions.invertible is True
    assert np.isfinite(result.log_indicator[19:]).all()


def test_a_product_of_156_qubits():
    result = echo_state(multiplex([cases.r2()] * 78))
    assert result.holds is True
    assert result.spectral_radius == pytest.approx(0.529853, abs=1e-6)
    assert result.mean_square_radius == pytest.approx(0.401505, abs=1e-6)
    assert result.influx_norm == pytest.approx(2**39)
    with pytest.raises(ValueError, match="components"):
        _ = result.linear_part


def test_subset_esp_names_the_columns():
    result = echo_state(multiplex([cases.r2(), driven("rx", None), driven("rz", damping(0.5))]))
    assert result.feature_forgets == (True,) * 2 + (False,) * 3 + (True,) * 3
    assert result.feature_responds == (True, True, False, True, True, False, False, False)


def test_identical_components_cancel_in_the_response():
    step = QuantumCircuit(2)
    step.rx(U, [0, 1])
    for qubit in range(2):
        step.append(damping(0.2), [qubit])
    result = echo_state(Reservoir(step, [SparsePauliOp(["IZ", "ZI"], [1, -1])]))
    assert (result.forgets, result.responds) == (True, False)


@pytest.mark.parametrize("scale", [1e-15, 1e12])
def test_the_scale_of_an_observable_changes_nothing(scale):
    result = echo_state(cases.r2(observables=[SparsePauliOp("ZI", scale)]), seed=0)
    plain = echo_state(cases.r2(observables=["ZI"]), seed=0)
    assert (result.holds, result.washout) == (True, plain.washout)
    assert_allclose(result.log_indicator - np.log(scale), plain.log_indicator, atol=1e-9)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("structure", STRUCTURES)
def test_random_steps_agree_with_simulation(structure, seed):
    rng = np.random.default_rng([seed, STRUCTURES.index(structure)])
    case = random_step(rng, 2, structure=structure)
    reservoir = case.reservoir()
    result = echo_state(reservoir, seed=seed)
    inputs = rng.uniform(*reservoir.input_range.T, (20_000, reservoir.num_channels))
    states = [None, "00", "11", "++", "rr", "0+", "r1", "-l"]
    runs = np.array([simulate(reservoir, inputs, initial_state=state) for state in states])
    spread = np.ptp(runs, axis=0)
    assert result.feature_forgets == tuple(spread[-200:].max(axis=0) < 1e-8)
    assert result.feature_responds == tuple(np.ptp(runs[0, -200:], axis=0) > 1e-9)
    assert result.lyapunov_exponent <= 0.5 * np.log(result.mean_square_radius + 1e-300)
    assert result.joint_radius_bounds[1] >= np.sqrt(result.mean_square_radius) - 1e-9
    assert result.log_indicator.shape == (200,)
    assert result.conditions.satisfied is not True or result.state_forgets


@pytest.mark.parametrize("build", [cases.r2, lambda: cases.with_spectator(["IZ"])])
def test_the_projector_is_the_null_space_of_the_limiting_covariance(build):
    check_projector(build())


def test_the_projector_in_a_rotated_frame():
    # The damped qubit's Y and Z, and its X, which tends to zero, times anything on the other.
    assert check_projector(cases.hidden_memory(["IZ"])) == 6


def check_projector(reservoir):
    moment = np.linalg.matrix_power(cases.reference_second_moment(reservoir), 4096)
    values, vectors = np.linalg.eigh((moment @ np.eye(15).ravel()).reshape(15, 15))
    forgotten = vectors[:, values < 1e-9]
    projector = echo_state(reservoir).subspace_projector
    assert_allclose(projector, forgotten @ forgotten.T, atol=1e-7)
    labels = pauli_basis(2).to_labels()[1:]
    each = echo_state(Reservoir(reservoir.step, labels)).feature_forgets
    assert each == tuple(np.diag(projector) > 1 - 1e-9)
    return forgotten.shape[1]


def test_only_the_values_that_inputs_take_matter():
    step = QuantumCircuit(2)
    step.reset(0)
    step.rxx(np.pi * U, 0, 1)
    step.ryy(np.pi * U, 0, 1)
    reservoir = Reservoir(step)
    assert echo_state(reservoir).forgets is True
    assert echo_state(reservoir, distribution=scipy.stats.bernoulli(0.5)).forgets is False
    rare = scipy.stats.rv_discrete(values=([0, 0.5], [1 - 1e-6, 1e-6]))
    result = echo_state(reservoir, distribution=rare)
    assert result.forgets is True
    assert result.mean_square_radius == pytest.approx(1 - 1e-6, abs=1e-12)


@pytest.mark.parametrize("count", [2, 5])
def test_several_channels(count):
    step = QuantumCircuit(1)
    for k in range(count):
        (step.rx, step.ry)[k % 2](Parameter(f"u{k}"), 0)
    step.append(depolarising(0.8), [0])
    result = echo_state(Reservoir(step))
    assert (result.forgets, result.responds) == (True, False)
    assert result.effective_radius == pytest.approx(0.8)
    assert result.mean_square_radius == pytest.approx(0.64)
    assert result.lyapunov_exponent == pytest.approx(np.log(0.8))
    assert result.joint_radius_bounds[0] == pytest.approx(0.8)


@pytest.mark.parametrize(
    ("a", "b", "forgets", "responds"),
    [
        (0.9, 0.5, True, True),
        (-1.7, 1e-20, True, True),
        (1.75, 0.5, False, True),
        (50, 0.5, False, True),
        (0.9, 0, True, False),
        (0, 0.5, True, False),
    ],
)
def test_the_multiplicative_reservoir(a, b, forgets, responds):
    result = echo_state(multiplicative_reservoir(a, b), seed=0)
    assert (result.forgets, result.responds) == (forgets, responds)
    assert result.holds is (forgets and responds)
    assert result.joint_radius_bounds == pytest.approx((abs(a), abs(a)))
    assert result.mean_square_radius == pytest.approx(a**2 / 3)
    assert np.exp(result.lyapunov_exponent) == pytest.approx(abs(a) / np.e, rel=1e-6)
    assert result.conditions.satisfied is bool(0 < abs(a) < 1 and b)
    assert result.log_indicator.shape == (200,)
    assert result.reason in str(result)
    assert (result.linear_part.item(), result.coherence_influx.item()) == (a, b)

import numpy as np
import pytest
import scipy.integrate
import scipy.stats
from numpy.testing import assert_allclose
from qiskit import QuantumCircuit
from qiskit.quantum_info import Kraus, pauli_basis

from qiskit_reservoir import Reservoir, simulate
from qiskit_reservoir.analysis import echo_state, extract_ptm, step_ptm
from qiskit_reservoir.analysis.echo import radii, rates, washout
from qiskit_reservoir.library import (
    hamiltonian_reservoir,
    multiplex,
    multiplicative_reservoir,
    sk_hamiltonian,
)
from test.analysis.echo import cases
from test.analysis.echo.cases import U, damping, depolarising, driven, pauli_channel


@pytest.mark.parametrize(
    ("build", "radius", "effective", "mean_square"),
    [(cases.r2, 0.529853, 0.6326, 0.401505), (cases.r3, 0.959887, 0.8793, 0.750568)],
)
def test_reference_values(build, radius, effective, mean_square):
    reservoir = build()
    result = echo_state(reservoir, seed=0)
    assert result.spectral_radius == pytest.approx(radius, abs=1e-6)
    assert result.effective_radius == pytest.approx(effective, abs=5e-5)
    assert result.mean_square_radius == pytest.approx(mean_square, abs=1e-6)
    assert result.spectral_norm == pytest.approx(np.sqrt(2))

    def integrand(angle):
        return np.log(step_ptm(reservoir, np.cos(angle)).spectral_radius) * np.sin(angle) / 2

    mean = scipy.integrate.quad(integrand, 0, np.pi, epsabs=1e-7, epsrel=0, limit=200)[0]
    assert result.effective_radius == pytest.approx(np.exp(mean), abs=1e-6)


def test_the_cubic_formula_agrees_with_lapack():
    rng = np.random.default_rng(0)
    general = rng.normal(size=(5000, 3, 3))
    symmetric = general + general.swapaxes(1, 2)
    turns = scipy.stats.special_ortho_group.rvs(3, 5000, random_state=rng)
    spread = 10 ** rng.uniform(-12, 0, (5000, 1, 1))
    close = turns @ (np.diag([0.9, 0.9, 0.1]) + spread * general) @ turns.swapaxes(1, 2)
    for matrices in (general, symmetric, turns, close, np.eye(3) + spread * general):
        expected = np.abs(np.linalg.eigvals(matrices)).max(axis=1)
        assert_allclose(radii.spectral_radii(matrices), expected, rtol=1e-12)


def test_the_lyapunov_exponent_of_r3():
    result = echo_state(cases.r3(), seed=0)
    assert result.lyapunov_error < 0.002
    assert np.exp(result.lyapunov_exponent) == pytest.approx(0.862, abs=0.003)


def test_the_effective_radius_of_given_inputs():
    reservoir, inputs = cases.r3(), np.linspace(0.5, 1, 20)
    expected = scipy.stats.gmean([step_ptm(reservoir, u).spectral_radius for u in inputs])
    assert echo_state(reservoir, inputs).effective_radius == pytest.approx(expected, abs=1e-10)


def test_matrix_free_rates_agree_with_dense_ones(monkeypatch):
    reservoir = hamiltonian_reservoir(sk_hamiltonian(4, seed=2))
    names = ["spectral_radius", "effective_radius", "mean_square_radius", "lyapunov_exponent"]
    dense = [getattr(echo_state(reservoir, seed=0), name) for name in names]
    monkeypatch.setattr(radii, "DENSE_SIZE", 1)
    monkeypatch.setattr(radii, "EVERY_INPUT_SIZE", 1)
    monkeypatch.setattr(rates, "_MOMENT_SIZE", 1)
    result = echo_state(reservoir, seed=0)
    for name, expected, tolerance in zip(names, dense, [1e-7, 2e-3, 5e-3, 4e-3], strict=True):
        assert getattr(result, name) == pytest.approx(expected, abs=tolerance)


def test_the_iterated_mean_square_radius_agrees_with_the_matrix():
    terms = np.random.default_rng(0).normal(size=(3, 20, 20)) / 9
    expected = np.abs(np.linalg.eigvals(sum(np.kron(t, t) for t in terms))).max()
    assert rates._iterated_radius(terms) == pytest.approx(expected, abs=1e-9)
    assert rates._dense_radius(terms) == pytest.approx(expected, abs=1e-12)


def test_the_influx_of_a_product_is_that_of_its_whole_matrix():
    reservoir = multiplex([cases.r2(), driven("rx", damping(0.3)), driven("ry", damping(0.1))])
    result, whole = echo_state(reservoir, reference_input=0.3), step_ptm(reservoir, 0.3)
    assert_allclose(result.coherence_influx, whole.coherence_influx)
    assert_allclose(result.linear_part, whole.linear_part)
    assert result.influx_norm == pytest.approx(np.linalg.norm(whole.coherence_influx))
    assert result.influx_retention == pytest.approx(whole.influx_retention)
    assert result.spectral_radius == pytest.approx(whole.spectral_radius)


@pytest.mark.parametrize("build", [cases.r2, cases.r3, lambda: cases.r2(virtual_nodes=3)])
@pytest.mark.parametrize("tolerance", [1e-3, 1e-10])
def test_the_washout_is_enough_and_not_wasteful(build, tolerance):
    reservoir = build()
    steps = echo_state(reservoir).washout_for(tolerance)
    inputs = np.random.default_rng(0).uniform(-1, 1, (300, 2 * steps, 1))
    runs = [simulate(reservoir, inputs, initial_state=s * reservoir.num_qubits) for s in "01+-rl"]
    spread = np.sqrt((np.ptp(runs, axis=0) ** 2).mean(axis=0)).max(axis=1)
    assert spread[steps:].max() < tolerance < spread[int(0.7 * steps) :].max()


@pytest.mark.parametrize("build", [cases.r3, lambda: driven("rx", damping(2e-3))])
def test_sampled_washouts_agree_with_exact_ones(build, monkeypatch):
    exact = echo_state(build()).washout
    monkeypatch.setattr(washout, "_EXACT_SIZE", 0)
    assert echo_state(build()).washout == pytest.approx(exact, rel=0.05)


def test_washouts_in_closed_form():
    result = echo_state(driven("rx", depolarising(0.5)))
    for tolerance in (1e-3, 1e-200):
        assert result.washout_for(tolerance) == pytest.approx(np.log2(2 / tolerance), abs=1.5)
    assert echo_state(multiplicative_reservoir(0.5 * np.sqrt(3))).washout == 9
    assert echo_state(cases.hidden_memory(["IZ"])).washout_for(1e-40) < 300


def test_a_delay_line_forgets_in_finite_time():
    step = QuantumCircuit(4)
    for qubit in (2, 1, 0):
        step.swap(qubit, qubit + 1)
    step.reset(0)
    step.ry(U, 0)
    result = echo_state(Reservoir(step, ["ZIII"]), seed=0)
    assert result.holds is True
    assert result.washout == 3
    assert result.effective_radius == result.mean_square_radius == 0
    assert result.lyapunov_exponent == -np.inf
    assert (result.log_traditional_indicator[3:] == -np.inf).all()


def test_positive_definite_g_is_not_enough():
    reservoir = driven("rx", pauli_channel(Y=0.5, Z=0.5))
    result = echo_state(reservoir)
    assert_allclose(np.eye(3) - result.linear_part, np.diag([2, 1, 1]), atol=1e-14)
    assert result.feature_forgets == (False, True, True)
    assert (result.conditions.invertible, result.conditions.contracts) == (True, False)
    assert result.schur_certificates is None


def test_positive_definite_g_is_not_needed():
    result = echo_state(cases.r3())
    g = np.eye(63) - result.linear_part
    assert np.linalg.eigvalsh(g + g.T)[0] == pytest.approx(-0.43, abs=0.005)
    assert result.conditions.satisfied is True


def test_stable_steps_can_alternate_into_an_unstable_product():
    result = echo_state(cases.switching(), distribution=scipy.stats.bernoulli(0.5))
    assert result.effective_radius == 0
    assert result.forgets is True
    assert 0 < result.mean_square_radius < 1
    assert result.joint_radius_bounds == pytest.approx((1, 1))
    assert result.conditions.contracts is False
    assert result.schur_certificates is None


@pytest.mark.parametrize("build", [cases.r2, cases.r3, lambda: driven("rx", damping(1e-4))])
def test_the_certificate_holds_on_the_whole_matrix(build):
    reservoir = build()
    result = echo_state(reservoir)
    (certificate,) = result.schur_certificates
    lower, upper = result.joint_radius_bounds
    assert np.sqrt(result.mean_square_radius) <= lower <= upper == certificate.contraction < 1
    labels = pauli_basis(reservoir.num_qubits).to_labels()
    carried = [labels.index(string) for string in certificate.strings]
    metric = certificate.matrix
    assert np.linalg.eigvalsh(metric)[0] > 0
    for u in np.random.default_rng(0).uniform(-1, 1, 300):
        step = step_ptm(reservoir, u).matrix[np.ix_(carried, carried)]
        assert np.linalg.eigvalsh(upper**2 * metric - step.T @ metric @ step)[0] > -1e-12


@pytest.mark.parametrize(
    ("angle", "injective"),
    [(U, True), (U**3, True), (U * U, False), ((U - 0.123) ** 2, False), (3.3 * U + 0.1, False)],
)
def test_injectivity(angle, injective):
    step = QuantumCircuit(1)
    step.rx(angle, 0)
    step.append(damping(0.4), [0])
    conditions = echo_state(Reservoir(step)).conditions
    assert (conditions.invertible, conditions.contracts) == (True, True)
    assert conditions.injective is injective


def test_one_singular_input_between_grid_points_is_found():
    step = QuantumCircuit(2)
    step.reset(0)
    step.rxx(U - 0.1234567, 0, 1)
    step.ryy(U - 0.1234567, 0, 1)
    result = echo_state(Reservoir(step))
    assert result.forgets is True
    assert (result.conditions.invertible, result.conditions.contracts) == (False, False)


def jumps(destinations):
    basis = np.eye(4)
    circuit = QuantumCircuit(2)
    circuit.append(
        Kraus([np.outer(basis[d], basis[s]) for s, d in enumerate(destinations)]), [0, 1]
    )
    return extract_ptm(circuit)


def test_the_influx_is_orthogonal_only_to_left_eigenvectors():
    ptm, labels = jumps([0, 0, 0, 3]), pauli_basis(2).to_labels()[1:]
    zi, iz, zz = np.eye(15)[[labels.index(label) for label in ("ZI", "IZ", "ZZ")]]
    assert_allclose(ptm.coherence_influx, zi / 2 + iz / 2 + zz, atol=1e-14)
    expected = np.eye(15) - np.outer(zi + iz, zi + iz - zz) / 2
    assert_allclose(ptm.influx_projector, expected, atol=1e-12)
    assert_allclose(expected @ ptm.coherence_influx, ptm.coherence_influx, atol=1e-14)


def test_retained_influx_does_not_make_its_subspace_contract():
    ptm = jumps([3, 3, 3, 0])
    assert ptm.influx_retention * np.linalg.norm(ptm.coherence_influx) == pytest.approx(np.sqrt(2))
    assert_allclose(ptm.influx_projector, np.eye(15), atol=1e-14)
    assert ptm.eigenvalues[0] == pytest.approx(-1)


def test_slow_rates_of_five_qubits_are_those_of_the_slowest_mode():
    result = echo_state(cases.ring(5, depolarising(1 - 1e-6)), seed=0)
    assert result.lyapunov_exponent == pytest.approx(-1e-6, rel=1e-3)
    assert 1 - result.mean_square_radius == pytest.approx(2e-6, rel=1e-3)
    # Z on one qubit starts 2 apart. The bound allows for any two states, so it is a little longer.
    assert 1 <= result.washout / (1e6 * np.log(2e3)) < 1.5


def test_rates_beyond_five_qubits_are_right_or_unknown():
    result = echo_state(cases.ring(6, depolarising(0.99)), seed=0)
    assert result.lyapunov_exponent == pytest.approx(np.log(0.99), rel=1e-3)
    slow = cases.ring(6, depolarising(1 - 1e-7))
    result = echo_state(multiplex([cases.r2(), slow]), seed=0)
    assert np.isnan([result.lyapunov_exponent, result.mean_square_radius]).all()
    assert result.washout is None


def test_a_step_too_sharp_for_quadrature_is_sampled():
    result = echo_state(driven("ry", damping(0.3), input_range=(-1e4, 1e4)), seed=0)
    assert result.mean_square_radius == pytest.approx(0.7, rel=1e-6)
    assert result.washout == pytest.approx(42, abs=2)
    assert "holds" in str(result)

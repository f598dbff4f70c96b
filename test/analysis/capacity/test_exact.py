import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter, ParameterVector
from qiskit.quantum_info import Kraus, SparsePauliOp
from qiskit_aer.noise import NoiseModel, ReadoutError
from scipy import stats

from qiskit_reservoir import Reservoir, simulate
from qiskit_reservoir.analysis import capacity_against_shots, eigentasks, exact_capacity
from qiskit_reservoir.analysis.capacity.exact import profiles, solver, stationary
from qiskit_reservoir.library import (
    hamiltonian_reservoir,
    multiplex,
    multiplicative_reservoir,
    sk_hamiltonian,
)
from test.random_steps import STRUCTURES, random_step


def spins(couplings, fields, observables=None, **options):
    terms = [("XX", pair, value) for pair, value in couplings.items()]
    terms += [("Z", [qubit], field / 2) for qubit, field in enumerate(fields)]
    if observables == "all":
        observables = ["".join(p) for p in itertools.product("IXYZ", repeat=len(fields))][1:]
    hamiltonian = SparsePauliOp.from_sparse_list(terms, len(fields))
    return hamiltonian_reservoir(hamiltonian, 10.0, observables=observables, **options)


def r2(observables=None, **options):
    return spins({(0, 1): 0.4}, (1.1, 0.6), observables, **options)


def r3(observables=None, **options):
    couplings = {(0, 1): 0.4, (0, 2): -0.25, (1, 2): 0.15}
    return spins(couplings, (1.1, 0.6, 0.85), observables, **options)


def damping(gamma):
    return Kraus([np.diag([1, (1 - gamma) ** 0.5]), np.array([[0, gamma**0.5], [0, 0]])])


def leaky(step, gamma, source=0, memory=1):
    """Z on the memory follows z' = (1 - gamma) z + gamma u."""
    step.reset(source)
    step.ry(Parameter("u").arccos(), source)
    swap = np.eye(4)[[0, 2, 1, 3]]
    step.append(Kraus([(1 - gamma) ** 0.5 * np.eye(4), gamma**0.5 * swap]), [source, memory])
    return step


def regressed(inputs, features, max_delay):
    """Capacities of degrees 1 and 2 by delay, by least squares on a series."""
    inputs = inputs.reshape(len(inputs), -1)
    first = (inputs - inputs.mean(0)) / inputs.std(0)
    second = first**2 - 1 - first * (first**3).mean(0)
    second /= np.maximum(second.std(0), 1e-3)
    basis, sizes, _ = np.linalg.svd(features[300:] - features[300:].mean(0), full_matrices=False)
    basis = basis[:, sizes > 1e-6 * sizes[0]]

    def capacity(target):
        return (((target - target.mean()) @ basis) ** 2).sum() / len(basis)

    def delayed(series, delay, channel):
        return series[300 - delay : len(series) - delay, channel]

    slots = list(itertools.product(range(max_delay + 1), range(inputs.shape[1])))
    sums = np.zeros((2, max_delay + 1))
    for k, slot in enumerate(slots):
        sums[0, slot[0]] += capacity(delayed(first, *slot))
        sums[1, slot[0]] += capacity(delayed(second, *slot))
        for newer in slots[:k]:
            sums[1, slot[0]] += capacity(delayed(first, *slot) * delayed(first, *newer))
    return sums


def assert_matches_simulation(reservoir, shots=None, distribution=None, steps=200_000, atol=0.015):
    rng = np.random.default_rng(5)
    law = distribution or stats.uniform(-1, 2)
    inputs = law.ppf(rng.random((steps, reservoir.num_channels)))
    features = simulate(reservoir, inputs, shots=shots, seed=rng, progress=False)
    result = exact_capacity(
        reservoir, max_degree=2, max_delay=3, shots=shots, distribution=distribution
    )
    assert_allclose(result.profiles, regressed(inputs, features, 3), atol=atol, rtol=atol)
    return result


@pytest.mark.parametrize(
    ("reservoir", "shots", "memory", "quadratic", "rank"),
    [
        (r2(), None, 1.976034, 0, 2),
        (r2(), 1000, 1.955111, 0, 2),
        (r2("all"), None, 3.820813, 3.787202, 11),
        (r3(), None, 1.961114, 0.829979, 3),
        (r3(), 1000, 1.757932, 0.593411, 3),
        (r3("all"), None, 5.060302, 11.004656, 47),
    ],
)
def test_reference_values(reservoir, shots, memory, quadratic, rank):
    result = exact_capacity(reservoir, max_degree=2, max_delay=(99, 9), shots=shots)
    assert result.by_degree == pytest.approx({1: memory, 2: quadratic}, abs=1e-6)
    assert (result.rank, result.max_delay) == (rank, (99, 9))


def test_reference_value_with_a_basis_for_each_string():
    from dataclasses import replace

    from qiskit_reservoir.reservoir import specification_of

    reservoir = r3("all")
    specification = specification_of(reservoir)
    apart = [replace(b, strings=(s,)) for b in specification.bases for s in b.strings]
    vars(specification)["bases"] = tuple(apart)
    result = exact_capacity(reservoir, max_degree=2, max_delay=(99, 9), shots=8192)
    assert result.by_degree == pytest.approx({1: 4.946828, 2: 10.331486}, abs=1e-6)


def test_members_share_the_input_so_their_capacities_do_not_add():
    result = assert_matches_simulation(both := multiplex([r2(), r3()]))
    assert result.rank == 5
    assert exact_capacity(both).total == pytest.approx(3.173, abs=5e-4)


def test_copies_add_nothing_but_shots():
    wide = multiplex([r2()] * 78)
    assert exact_capacity(wide).total == pytest.approx(1.976034, abs=1e-6)
    expected = exact_capacity(r2(), shots=780).total
    assert exact_capacity(wide, shots=10).total == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("a", [0.3, 0.9, 1.7])
def test_multiplicative_reservoir(a):
    q, result = a * a / 3, exact_capacity(multiplicative_reservoir(a), max_degree=6)
    assert result.by_degree == pytest.approx({d: (1 - q) * q ** (d - 1) for d in range(1, 7)})
    assert result.max_delay == tuple(range(6))


@pytest.mark.parametrize("gamma", [0.5, 1e-4])
def test_a_leaky_memory_is_summed_to_its_end(gamma):
    result = exact_capacity(Reservoir(leaky(QuantumCircuit(2), gamma), ["ZI"]), max_degree=2)
    decay = (1 - gamma) ** 2
    assert_allclose(result.by_delay, (1 - decay) * decay ** np.arange(len(result.by_delay)), 1e-6)
    assert result.by_degree == pytest.approx({1: 1, 2: 0}, abs=1e-8)


def test_slow_forgetting_of_three_qubits_is_the_same_by_iteration_and_elimination(monkeypatch):
    # Without a reset, 63 numbers are carried.
    step = QuantumCircuit(3)
    step.rx(0.02 * Parameter("u"), 0)
    step.ry(0.3, range(3))
    step.rzz(0.7, [0, 1], [1, 2])
    for qubit in range(3):
        step.append(damping(1e-3), [qubit])
    monkeypatch.setattr(solver, "_FALLBACK_UNKNOWNS", 0)
    iterated = exact_capacity(Reservoir(step))
    for module in (solver, stationary):
        monkeypatch.setattr(module, "DIRECT_UNKNOWNS", 4096)
    assert_allclose(iterated.by_delay, exact_capacity(Reservoir(step)).by_delay, atol=1e-8)
    assert iterated.max_delay[0] > 1000


def test_all_degrees_add_up_to_the_rank():
    assert exact_capacity(r2(), max_degree=25).total == pytest.approx(2, abs=1e-4)


def test_both_ways_to_sum_high_degrees_agree(monkeypatch):
    options = {"max_degree": 4, "max_delay": (None, 30, None, 5)}
    lifted = exact_capacity(r2("all"), **options)
    monkeypatch.setattr(profiles, "_LIFTED_SIZE", 0)
    for a, b in zip(lifted.profiles, exact_capacity(r2("all"), **options).profiles, strict=True):
        assert_allclose(a, b, atol=1e-8)


def test_kernels_and_matrices_give_the_same_covariance(monkeypatch):
    reservoir = hamiltonian_reservoir(sk_hamiltonian(5, disorder=1, seed=0))
    expected = assert_matches_simulation(reservoir, steps=60_000, atol=0.03)
    monkeypatch.setattr(stationary, "_DENSE_SIZE", 64)
    result = exact_capacity(reservoir, max_degree=2, max_delay=3)
    assert_allclose(result.profiles, expected.profiles, atol=1e-8)


@pytest.mark.parametrize("shots", [None, 20])
@pytest.mark.parametrize("structure", STRUCTURES)
def test_random_steps_match_simulation(structure, shots):
    rng = np.random.default_rng([1, STRUCTURES.index(structure)])
    case = random_step(rng, 2, structure=structure, channels=2)
    for qubit in range(2):
        case.step.append(damping(0.4), [qubit])
    assert_matches_simulation(case.reservoir(), shots, steps=40_000, atol=0.04)


def biased_readout():
    model = NoiseModel()
    model.add_all_qubit_readout_error(ReadoutError([[0.97, 0.03], [0.2, 0.8]]))
    return model


def test_probes_sums_and_readout_errors_with_few_shots():
    total = SparsePauliOp(["ZI", "IZ", "XX", "II"], [1, -2, 0.5, 3])
    reservoir = r2([total, "ZZ", "IZ", "XI", "XZ"], virtual_nodes=2)
    assert_matches_simulation(reservoir.with_noise(biased_readout()), shots=3)


def test_parities_with_few_shots():
    u, step = Parameter("u"), QuantumCircuit(3, 3)
    step.reset([0, 2])
    step.ry(u + 1, 0)
    step.ry(2 * u, 2)
    step.cry(1.5, 0, 1)
    step.append(damping(0.3), [1])
    step.measure(range(3), range(3))
    reservoir = Reservoir(step, parities=[(0,), (1,), (0, 1), (1, 0), (2,), (1, 2)])
    assert_matches_simulation(reservoir.with_noise(biased_readout()), shots=2)


@pytest.mark.parametrize(
    "law",
    [
        stats.beta(0.3, 2, loc=-1, scale=2),
        stats.triang(0.3, loc=-1, scale=2),
        stats.randint(-1, 2),
        stats.bernoulli(0.3),
        stats.rv_discrete(values=([-0.5, 0.1, 0.9], [0.2, 0.5, 0.3])),
    ],
)
def test_other_distributions(law):
    assert_matches_simulation(r2(["IZ", "ZI", "ZZ"]), distribution=law)


def test_normal_inputs_in_closed_form():
    step = QuantumCircuit(1)
    step.reset(0)
    step.ry(Parameter("u"), 0)
    result = exact_capacity(Reservoir(step, ["X"]), max_degree=5, distribution=stats.norm())
    # Hermite coefficients of sin(u).
    expected = np.array([1, 0, 1 / 6, 0, 1 / 120]) / np.sinh(1)
    assert_allclose(list(result.by_degree.values()), expected, atol=1e-10)


def test_members_with_different_channels():
    assert_matches_simulation(multiplex([r2(), r3(targets=(0, 1))]), atol=0.02)


@pytest.mark.parametrize("hidden", [1, 2])
def test_a_read_subset_may_forget_while_the_rest_does_not(hidden):
    step = leaky(QuantumCircuit(2 + hidden), 0.2)
    for qubit in range(2, 2 + hidden):
        step.h(qubit)
        step.crz(0.7, 1, qubit)
    result = exact_capacity(Reservoir(step, ["I" * hidden + "ZI"]), max_degree=2)
    assert_allclose(result.by_delay[:20], 0.36 * 0.64 ** np.arange(20), atol=1e-9)
    assert result.total == pytest.approx(1, abs=1e-8)


@pytest.mark.parametrize("width", [1, 2, 3])
def test_no_stationary_state(width):
    step, u = QuantumCircuit(width), Parameter("u")
    step.rx(u, range(width))
    for qubit in range(1, width):
        step.cx(qubit - 1, qubit)
    with pytest.raises(ValueError, match="no stationary state"):
        exact_capacity(Reservoir(step))


def test_a_diverging_multiplicative_reservoir_has_no_stationary_state():
    for a in (3**0.5, 2):
        with pytest.raises(ValueError, match="no stationary state"):
            exact_capacity(multiplicative_reservoir(a))


@pytest.mark.parametrize("shots", [None, 100])
def test_round_off_is_no_signal(shots):
    step = QuantumCircuit(2)
    step.h(0)
    step.h(0)
    step.rz(Parameter("u"), [0, 1])
    step.cz(0, 1)
    for qubit in range(2):
        step.append(damping(0.1), [qubit])
    result = exact_capacity(Reservoir(step, ["ZI", "IX", "ZZ"]), max_degree=2, shots=shots)
    assert (result.total, result.rank) == (0, 0)


@pytest.mark.parametrize("shots", [None, 100])
def test_the_scale_of_a_feature_does_not_matter(shots):
    scaled = r2([SparsePauliOp("IZ", 1e-30), SparsePauliOp(["ZI", "II"], [1e12, 1e15])])
    assert exact_capacity(scaled, shots=shots).total == pytest.approx(
        exact_capacity(r2(), shots=shots).total, abs=1e-10
    )


def test_refusals_point_to_the_estimate():
    step = QuantumCircuit(1)
    step.ry(sum(ParameterVector("u", 40)), 0)
    step.append(damping(0.5), [0])
    for reservoir in (Reservoir(step), hamiltonian_reservoir(sk_hamiltonian(8, seed=0))):
        with pytest.raises(ValueError, match=r"too large.*estimate_capacity"):
            exact_capacity(reservoir)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"shots": 0}, "shots"),
        ({"shots": 1.5}, "shots"),
        ({"max_degree": 10**9}, "max_degree"),
        ({"max_delay": 10**12}, "max_delay"),
        ({"distribution": "normal"}, "distribution"),
        ({"distribution": stats.beta}, "distribution"),
        ({"distribution": stats.norm()}, "distribution.*cannot take"),
        ({"distribution": [stats.uniform()] * 2}, "distribution"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        exact_capacity(r2(), **options)


def test_inputs_without_a_variance_are_refused():
    with pytest.raises(ValueError, match="tails too heavy"):
        exact_capacity(multiplicative_reservoir(0.5), distribution=stats.t(2))


def test_eigentasks_have_white_signals_and_their_stated_noise():
    reservoir = r2(["IZ", SparsePauliOp("ZI", 5), "ZZ", "XX"])
    tasks = eigentasks(reservoir)
    inputs = np.random.default_rng(0).uniform(-1, 1, 1_000_000)
    exact = simulate(reservoir, inputs) @ tasks.coefficients.T
    noise = simulate(reservoir, inputs, shots=1, seed=0) @ tasks.coefficients.T - exact
    assert_allclose(np.cov(exact.T), np.eye(tasks.rank), atol=0.03)
    assert_allclose(np.cov((noise / tasks.noise_to_signal**0.5).T), np.eye(tasks.rank), atol=0.03)


def test_eigentasks_give_the_capacity_of_all_degrees():
    tasks = eigentasks(r2())
    curve = capacity_against_shots(r2(), [10, 1000], max_degree=25)
    assert_allclose(tasks.capacity(curve.shots), curve.totals, atol=1e-4)
    shots = tasks.shots_for(1.9)
    assert tasks.capacity(shots - 1) < 1.9 <= tasks.capacity(shots)
    with pytest.raises(ValueError, match="below the rank"):
        tasks.shots_for(2)


def test_shot_results_print_and_plot():
    from matplotlib.figure import Figure

    for result in (eigentasks(r2()), capacity_against_shots(r2())):
        assert "shots" in repr(result)
        assert result.plot(Figure().subplots()).get_xscale() == "log"

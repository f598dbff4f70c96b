import numpy as np
import pytest
from numpy.testing import assert_allclose

from qiskit_reservoir import simulate
from qiskit_reservoir.library import chain_reservoir, chain_template
from test.reference import reference_features


def explained(features, target):
    """The share of the target's variance that a linear readout explains on held-out rows."""
    design = np.column_stack([features, np.ones(len(features))])
    weights = np.linalg.lstsq(design[100:2000], target[100:2000])[0]
    return 1 - np.mean((design[2000:] @ weights - target[2000:]) ** 2) / target[2000:].var()


def test_the_default_is_always_the_same_and_seeds_differ():
    assert chain_reservoir() == chain_reservoir()
    assert chain_reservoir(seed=1) == chain_reservoir(seed=np.random.default_rng(1))
    assert chain_reservoir(seed=1) != chain_reservoir(seed=2)


@pytest.mark.parametrize(
    ("num_qubits", "lengths"),
    [(2, [2]), (3, [3]), (4, [4]), (5, [3, 2]), (7, [3, 4]), (12, [3] * 4), (156, [3] * 52)],
)
def test_short_chains_on_a_line_are_read_in_one_basis(num_qubits, lengths):
    reservoir = chain_reservoir(num_qubits)
    step = reservoir.step
    links = [[step.find_bit(q).index for q in item.qubits] for item in step if len(item.qubits) > 1]
    assert all(second == first + 1 for first, second in links)
    assert len(links) == 2 * (num_qubits - len(lengths))
    assert [len(component) for component in reservoir.components()] == lengths
    assert reservoir.num_features == sum(2**length - 1 for length in lengths)
    assert [basis.label for basis in reservoir.bases] == ["Z" * num_qubits]


def test_features_are_the_z_strings_of_each_chain():
    reservoir = chain_reservoir(5, channels=3)
    inputs = np.random.default_rng(0).uniform(-3, 3, (4, 3))
    first = ["IIIIZ", "IIIZI", "IIIZZ", "IIZII", "IIZIZ", "IIZZI", "IIZZZ"]
    expected = reference_features(
        reservoir.step, inputs, observables=[*first, "IZIII", "ZIIII", "ZZIII"]
    )
    assert_allclose(simulate(reservoir, inputs), expected, atol=1e-10)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("num_qubits", [2, 4, 12])
@pytest.mark.parametrize("constant", [None, -1, 1])
def test_it_forgets_its_initial_state(num_qubits, seed, constant):
    reservoir = chain_reservoir(num_qubits, seed=seed)
    inputs = np.random.default_rng(0).uniform(-1, 1, 200) if constant is None else [constant] * 200
    zeros, ones = (simulate(reservoir, inputs, initial_state=bit * num_qubits) for bit in "01")
    assert np.abs(zeros - ones)[0].max() > 0.1
    assert np.abs(zeros - ones)[-1].max() < 1e-3


@pytest.mark.parametrize("seed", [None, 1, 2, 3, 4])
def test_it_has_memory_and_both_even_and_odd_response(seed):
    u = np.random.default_rng(0).uniform(-1, 1, 3000)
    features = simulate(chain_reservoir(seed=seed), u)
    assert explained(features, np.roll(u, 3)) > 0.8
    assert explained(features, u * np.roll(u, 1)) > 0.3
    assert explained(features, u**2) > 0.3
    assert explained(features, u * np.roll(u, 1) * np.roll(u, 2)) > 0.1


@pytest.mark.parametrize(("num_qubits", "channels"), [(12, 2), (12, 4), (12, 12), (36, 12)])
def test_every_channel_can_be_read_back(num_qubits, channels):
    inputs = np.random.default_rng(0).uniform(-1, 1, (3000, channels))
    features = simulate(chain_reservoir(num_qubits, channels=channels), inputs)
    floor = 0.8 if num_qubits >= 3 * channels else 0.1
    assert min(explained(features, channel) for channel in inputs.T) > floor


def test_channels_may_far_outnumber_qubits():
    reservoir = chain_reservoir(3, channels=200)
    features = simulate(reservoir, np.r_[np.zeros((1, 200)), np.eye(200)][:, None])
    assert (np.abs(features[1:] - features[0]).max(axis=(1, 2)) > 1e-4).all()


@pytest.mark.parametrize("seed", [None, 3])
@pytest.mark.parametrize(("num_qubits", "channels"), [(2, 1), (5, 4), (7, 2), (18, 1)])
def test_the_template_at_its_start_is_the_reservoir(num_qubits, channels, seed):
    template = chain_template(num_qubits, channels=channels, seed=seed)
    free = {p.name for p in template.reservoir.step.parameters if not p.name.startswith("u")}
    assert free == set(template.start) == set(template.bounds)
    assert all(low <= template.start[name] <= high for name, (low, high) in template.bounds.items())
    inputs = np.random.default_rng(0).uniform(-1, 1, (8, channels))
    assert_allclose(
        simulate(template.reservoir.assign_parameters(template.start), inputs),
        simulate(chain_reservoir(num_qubits, channels=channels, seed=seed), inputs),
        atol=1e-12,
    )


@pytest.mark.parametrize(
    ("name", "value"), [("num_qubits", 1), ("num_qubits", 4.0), ("channels", 0)]
)
def test_bad_arguments_are_refused(name, value):
    with pytest.raises((ValueError, TypeError), match=name):
        chain_reservoir(**{name: value})

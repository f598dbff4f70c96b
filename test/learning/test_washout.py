import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter

from qiskit_reservoir import Reservoir, simulate
from qiskit_reservoir.learning.data import read_series
from qiskit_reservoir.learning.washout import choose_washouts, forgetting_steps
from qiskit_reservoir.library import chain_reservoir, natural_reservoir, reset_encoding

ONES = np.ones((1000, 1))


@pytest.mark.parametrize("unit", [1e-6, 1.0, 1e3])
@pytest.mark.parametrize("keep", [0.1, 0.5, 0.9, 0.98])
def test_closed_form(leaky, keep, unit):
    """The largest feature is 1, and row t differs by 2 * keep ** (t + 1) between |0> and |1>."""
    rows_apart = np.sum(2 * keep ** np.arange(1, 1001) > 1e-3)
    assert forgetting_steps(leaky(keep, unit), ONES) == rows_apart


def test_other_initial_states_are_forgotten_too():
    reservoir, rng = chain_reservoir(3), np.random.default_rng(0)
    inputs = rng.uniform(-1, 1, (400, 1))
    steps = forgetting_steps(reservoir, inputs)
    state = rng.normal(size=8) + 1j * rng.normal(size=8)
    other = simulate(reservoir, inputs, initial_state=state / np.linalg.norm(state))
    gap = np.abs(other - simulate(reservoir, inputs)).max(axis=1)
    assert gap[steps:].max() < 1e-3 < gap[: steps // 2].min()


def test_no_memory_needs_no_washout():
    assert forgetting_steps(Reservoir(reset_encoding(1)), ONES) == 0


def test_memory_that_is_never_read_needs_no_washout():
    assert forgetting_steps(Reservoir(reset_encoding(2), ["IZ"]), ONES) == 0


def test_memory_held_in_a_phase_counts():
    step = QuantumCircuit(1)
    step.rz(Parameter("u"), 0)
    assert forgetting_steps(Reservoir(step, ["X"]), ONES) == len(ONES)


def test_auto_is_at_most_a_quarter_of_each_series(leaky):
    sequences = read_series([ONES[:3], ONES[:20], ONES])
    assert choose_washouts("auto", leaky(0.5), sequences) == [0, 5, 10]
    assert choose_washouts("auto", natural_reservoir(1), sequences) == [0, 5, 250]


def test_a_number_applies_to_each_series(leaky):
    assert choose_washouts(np.int64(7), leaky(0.5), read_series([ONES[:8], ONES])) == [7, 7]
    with pytest.raises(ValueError, match="leaves nothing of series 1"):
        choose_washouts(7, leaky(0.5), read_series([ONES, ONES[:7]]))

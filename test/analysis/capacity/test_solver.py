import numpy as np
from numpy.testing import assert_allclose

from qiskit_reservoir.analysis.capacity.exact.solver import by_kernel
from qiskit_reservoir.analysis.distributions import input_distribution
from qiskit_reservoir.analysis.moments import expand
from qiskit_reservoir.simulation.linear import as_linear_model
from test.benchmarks.exact_capacity import damped_chain


def test_advancing_gate_by_gate_is_the_sum_over_terms():
    reservoir = damped_chain(5)
    parts = as_linear_model(reservoir).parts
    (expansion,) = expand(reservoir, parts, input_distribution([(-1, 1)]))
    factor = np.random.default_rng(0).normal(size=(1023, 3))
    images = np.hstack(list(expansion.steps[:, 1:, 1:] @ factor))
    assert_allclose(by_kernel(expansion)(factor @ factor.T), images @ images.T, atol=1e-11)

"""Angles mean to the engine what they mean to Qiskit's own binding."""

import numpy as np
import pytest
from qiskit.circuit import Parameter

from qiskit_reservoir.circuits.expressions import to_expression
from qiskit_reservoir.engine.kernels.formulas import Formulas

U, V = Parameter("u"), Parameter("v")
ROWS = np.array([[0.37, -0.81], [-0.62, 0.23]])
#: Each is real and smooth enough wherever its operands are real.
FORMS = (
    lambda a, b, c: a + b,
    lambda a, b, c: a - b,
    lambda a, b, c: a * b,
    lambda a, b, c: c - a,
    lambda a, b, c: c * a,
    lambda a, b, c: a / c,
    lambda a, b, c: -a,
    lambda a, b, c: a / (b**2 + 1),
    lambda a, b, c: c / (a.abs() + 1),
    lambda a, b, c: a**3,
    lambda a, b, c: (a**2 + 1) ** -0.5,
    lambda a, b, c: 2 ** a.sin(),
    lambda a, b, c: (a.cos() + 2) ** b.arctan(),
    lambda a, b, c: (a.abs() + 1).log(),
    lambda a, b, c: a.sin().tan().exp(),
    lambda a, b, c: (a.cos() / 2).arccos() - (b.sin() / 2).arcsin(),
    lambda a, b, c: (a + c).sign() * b.conjugate(),
)


def random_expression(rng, depth):
    if not depth:
        return (U, V)[rng.integers(2)]
    operands = (random_expression(rng, rng.integers(depth)) for _ in range(2))
    return FORMS[rng.integers(len(FORMS))](*operands, float(rng.choice([-3, 2, 0.1, -1 / 3])))


def evaluated(angle):
    return Formulas([to_expression(angle, {"u": 0, "v": 1})])(ROWS)[:, 0]


def check(seed):
    angle = random_expression(np.random.default_rng(seed), 5)
    bound = [angle.bind({U: u, V: v}, allow_unknown_parameters=True) for u, v in ROWS.tolist()]
    np.testing.assert_allclose(evaluated(angle), list(map(float, bound)), rtol=1e-10, atol=1e-12)


def test_random_expressions():
    for seed in range(200):
        check(seed)


@pytest.mark.parametrize("gains", [(1e-14, 1.0001e-14), (0.1, 0.1 + 1e-16), (1e20, 1e20 + 2**14)])
def test_gains_that_barely_differ_are_not_confused(gains):
    for gain in gains:
        np.testing.assert_array_equal(evaluated(gain * U), gain * ROWS[:, 0])

import numpy as np
import pytest
from numpy.testing import assert_allclose
from qiskit.circuit import Parameter, ParameterVector

from qiskit_reservoir.circuits.expressions import to_expression
from qiskit_reservoir.engine.kernels.formulas import Formulas, monomial_expression
from qiskit_reservoir.engine.polynomial import Polynomial, Wave, waves

U = ParameterVector("u", 2)
UNARY = [
    lambda e: e.sin(),
    lambda e: e.cos(),
    lambda e: (e.sin() / 2).tan(),
    lambda e: (0.9 * e.sin()).arcsin(),
    lambda e: (0.9 * e.cos()).arccos(),
    lambda e: e.arctan(),
    lambda e: e.sin().exp(),
    lambda e: (abs(e) + 1).log(),
    lambda e: (e + 0.123).sign(),
    lambda e: e.conjugate(),
    lambda e: 0.7 - e,
    lambda e: 1.3 / (2 + e.cos()),
    lambda e: (abs(e) + 0.1) ** 0.5,
    lambda e: 1.5 ** e.sin(),
    lambda e: e**3,
]
BINARY = [lambda a, b: a + b, lambda a, b: a - b, lambda a, b: a * b, lambda a, b: a / (abs(b) + 1)]


def random_expression(rng, depth):
    if not depth:
        return U[int(rng.integers(2))] * float(rng.normal())
    if rng.random() < 0.6:
        return rng.choice(UNARY)(random_expression(rng, depth - 1))
    return rng.choice(BINARY)(random_expression(rng, depth - 1), random_expression(rng, depth - 1))


@pytest.mark.parametrize("seed", range(10))
def test_expressions_match_qiskits_binding(seed):
    rng = np.random.default_rng(seed)
    expressions = [random_expression(rng, 3) for _ in range(20)]
    inputs = rng.uniform(-1, 1, (130, 2))
    table = Formulas([to_expression(e, {"u[0]": 0, "u[1]": 1}) for e in expressions])(inputs)
    bound = [[e.bind_all(dict(zip(U, row, strict=True))) for e in expressions] for row in inputs]
    assert_allclose(table, bound, rtol=1e-11, atol=1e-12)


@pytest.mark.parametrize("name", ["u", "a", "2", "#", "x[3]", "1 + u"])
@pytest.mark.parametrize("gain", [1, -1, 0.1234567890123456789, -2, 1e-7, 3e8])
@pytest.mark.parametrize("shift", [0, 2, -0.3])
def test_scaled_and_shifted_encodings_match_qiskits_binding(name, gain, shift):
    u, inputs = Parameter(name), np.array([[-0.7], [0.4]])
    expressions = [gain * inner + shift for inner in (u, u.arccos(), u.arcsin(), -u.arccos())]
    expressions += [gain * (u + shift), (gain * u).arctan() + shift, shift - u / gain]
    table = Formulas([to_expression(e, {name: 0}) for e in expressions])(inputs)
    assert_allclose(
        table, [[e.bind_all({u: x}) for e in expressions] for (x,) in inputs], rtol=1e-12
    )


@pytest.mark.parametrize("name", ["acos", "asin"])
def test_waves_of_an_inverse_function_skip_the_trigonometry_exactly(name):
    inputs = np.linspace(-1, 1, 9)[:, None]
    monomials = [(Wave((name, ("input", 0)), 1.0, is_sine),) for is_sine in (False, True)]
    angles = getattr(np, name)(inputs)
    table = Formulas([monomial_expression(m) for m in monomials])(inputs)
    assert_allclose(table, np.hstack([np.cos(angles), np.sin(angles)]), atol=1e-15)


def test_a_high_power_of_waves_stays_short_and_accurate():
    inputs = np.linspace(-3, 3, 50)[:, None]
    factor = tuple(waves(("input", 0), 0.5, is_sine)[0][0] for is_sine in (False, True))
    power = Polynomial.constant(np.ones(1))
    for _ in range(60):
        pairs = power.terms[:, None] * np.array([0.6, 0.8])[:, None]
        power = Polynomial.product(power.monomials, factor, pairs)
    values = Formulas([monomial_expression(m) for m in power.monomials])(inputs) @ power.terms
    assert len(power.terms) == 61
    assert_allclose(values, (0.6 * np.cos(inputs / 2) + 0.8 * np.sin(inputs / 2)) ** 60, atol=1e-13)

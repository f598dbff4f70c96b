import numpy as np
import pytest
from numpy.testing import assert_allclose

from qiskit_reservoir.analysis.arnoldi import arnoldi


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-12), (np.float32, 1e-4)])
def test_the_stated_residual_is_the_true_one(dtype, tolerance):
    rng = np.random.default_rng(0)
    matrix, source = rng.normal(size=(40, 40)) / 8, rng.normal(size=40)
    for projection in arnoldi(matrix.__matmul__, source, 40, dtype):
        x = projection.fixed_point()
        residual = np.linalg.norm(source + matrix @ x - x)
        assert projection.residual == pytest.approx(residual, abs=tolerance)
    assert_allclose(x, np.linalg.solve(np.eye(40) - matrix, source), atol=tolerance)


def test_it_ends_when_the_span_is_complete():
    (projection,) = arnoldi(lambda x: x / 2, np.array([3.0, 0]), 5)
    assert projection.residual == 0
    assert_allclose(projection.fixed_point(), [6, 0])

import math

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from qiskit_reservoir.tasks import delay, parity


@pytest.mark.parametrize("steps", [0, 1, 9])
def test_delay(steps):
    u, y = delay(steps, 500, seed=0)
    assert_array_equal(y[steps:], u[: 500 - steps])
    assert not np.shares_memory(u, y)
    assert -1 <= u.min() < -0.95 < 0.95 < u.max() <= 1


@pytest.mark.parametrize(("order", "age"), [(1, 0), (2, 0), (3, 2), (7, 1)])
def test_parity(order, age):
    u, y = parity(order, 200, delay=age, seed=0)
    assert set(u) == set(y) == {-1, 1}
    assert len(u) == len(y) == 200
    for t in range(order + age - 1, 200):
        assert y[t] == math.prod(u[t - age - k] for k in range(order))


def test_a_target_that_no_input_explains_is_refused():
    with pytest.raises(ValueError, match="steps=100"):
        delay(100, 5)
    with pytest.raises(ValueError, match="order=4 with delay=2"):
        parity(4, 5, delay=2)

"""A sample of ``python -m test.benchmarks.random_steps``: each structure, run in each way."""

import pytest

from test.random_steps import STRUCTURES
from test.reliability.agreement import WAYS, WIDE_EVERY, check
from test.reliability.sparse_steps import check_sparse


@pytest.mark.parametrize("seed", [*range(len(STRUCTURES) * len(WAYS)), WIDE_EVERY - 1])
def test_a_random_step_agrees_with_the_reference(seed):
    check(seed)


@pytest.mark.parametrize("seed", range(60))
def test_a_sparse_step_agrees_with_the_reference(seed):
    check_sparse(seed)

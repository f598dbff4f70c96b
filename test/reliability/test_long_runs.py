"""A hundredth of ``python -m test.benchmarks.long_runs``, with a hundredth of its allowance."""

import pytest

from test.reliability.long_runs import RUNS, allowance, defects


@pytest.mark.parametrize("name", RUNS)
def test_the_state_stays_physical(name):
    steps = RUNS[name][2] // 100
    found = defects(name, steps)
    assert all(size <= allowance(steps) for size in found.values()), found

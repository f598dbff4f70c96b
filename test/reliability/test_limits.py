"""The quick part of ``python -m test.benchmarks.limits``."""

import sys
from functools import cache

import pytest

from test.reliability.capped import try_limits

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Memory caps are Linux's.")

QUICK = {
    "address": ("connected_qubits", "result_rows", "step_ptm_qubits", "shots_of_a_measuring_step"),
    "container": ("state_of_a_stream", "unrolled_measurements", "sampler_clbits"),
}


@cache
def reports(cap):
    return try_limits(QUICK[cap], cap, mebibytes=128)


@pytest.mark.parametrize(("cap", "name"), [(cap, name) for cap in QUICK for name in QUICK[cap]])
def test_beyond_the_limit_is_refused_and_just_inside_it_works(cap, name):
    report = reports(cap)[name]
    assert report["problem"] is None, report

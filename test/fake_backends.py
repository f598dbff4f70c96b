"""Fixtures for Runtime's fake backends, each loaded once. A test that changes one makes its own."""

from functools import cache

import pytest
from qiskit_ibm_runtime import fake_provider


def _fixture(name):
    load = cache(getattr(fake_provider, name))
    return pytest.fixture(scope="session")(lambda: load())


manila, toronto = _fixture("FakeManilaV2"), _fixture("FakeTorontoV2")
torino, boston = _fixture("FakeTorino"), _fixture("FakeBoston")

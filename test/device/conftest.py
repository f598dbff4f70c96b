import pytest
from qiskit_ibm_runtime import fake_provider


@pytest.fixture(scope="session")
def toronto():
    return fake_provider.FakeTorontoV2()


@pytest.fixture(scope="session")
def torino():
    return fake_provider.FakeTorino()


@pytest.fixture(scope="session")
def boston():
    return fake_provider.FakeBoston()

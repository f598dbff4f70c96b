import pytest
from qiskit_ibm_runtime import fake_provider


@pytest.fixture(scope="package")
def manila():
    return fake_provider.FakeManilaV2()


@pytest.fixture(scope="package")
def boston():
    return fake_provider.FakeBoston()

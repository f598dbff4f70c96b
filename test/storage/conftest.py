import pytest

from qiskit_reservoir import load, save


@pytest.fixture
def path(tmp_path):
    return tmp_path / "saved.qres"


@pytest.fixture
def reloaded(path):
    def round_trip(obj):
        save(obj, path)
        return load(path)

    return round_trip

import io
import json
import os
import pickle
import stat
import zipfile

import numpy as np
import pytest
from qiskit import QuantumCircuit, qpy
from qiskit.circuit import Parameter

from qiskit_reservoir import Stream, load, save
from qiskit_reservoir.library import natural_reservoir
from qiskit_reservoir.primitives import ReservoirEstimator
from qiskit_reservoir.storage import archive

RESERVOIR = natural_reservoir(1)


def rewrite(path, suffix, change):
    with zipfile.ZipFile(path) as file:
        members = {name: file.read(name) for name in file.namelist()}
    name = next(name for name in members if name.endswith(suffix))
    members[name] = change(members[name])
    with zipfile.ZipFile(path, "w") as file:
        for name, data in members.items():
            file.writestr(name, data)


def test_a_file_is_strict_json_qpy_and_plain_arrays(path):
    save([RESERVOIR, np.inf, np.eye(2), np.eye(2)], str(path))
    with zipfile.ZipFile(path) as file:
        header, document, *data = file.namelist()
        assert json.loads(file.read(header)) == {"format": "qiskit-reservoir", "version": 1}
        json.loads(file.read(document), parse_constant=pytest.fail)
        assert [name[-3:] for name in data] == ["qpy"] * (len(data) - 1) + ["npy"]
        assert qpy.load(io.BytesIO(file.read(data[0])))[0].num_parameters == 1
        assert np.load(io.BytesIO(file.read(data[-1]))).tolist() == [[1, 0], [0, 1]]


def test_a_truncated_file(path):
    save([RESERVOIR, np.ones(9)], path)
    whole = path.read_bytes()
    for length in [*range(60), *range(60, len(whole), 37), len(whole) - 1]:
        path.write_bytes(whole[:length])
        with pytest.raises(ValueError, match="truncated"):
            load(path)


def test_a_flipped_bit_never_changes_a_value(path):
    save({"x": np.arange(4.0), "y": 0.125}, path)
    whole, refused = path.read_bytes(), 0
    for position in range(len(whole)):
        damaged = bytearray(whole)
        damaged[position] ^= 4
        path.write_bytes(damaged)
        try:
            np.testing.assert_equal(load(path), {"x": np.arange(4.0), "y": 0.125})
        except ValueError:
            refused += 1
    assert refused > len(whole) / 3


@pytest.mark.parametrize(
    "write",
    [
        lambda file: file.write(b"time,value\n0,1\n"),
        lambda file: pickle.dump(RESERVOIR, file),
        lambda file: np.savez(file, x=np.ones(3)),
        lambda file: qpy.dump(RESERVOIR.step, file),
    ],
    ids=["text", "pickle", "npz", "qpy"],
)
def test_a_foreign_file(path, write):
    with path.open("wb") as file:
        write(file)
    with pytest.raises(ValueError, match=r"saved\.qres is not a file that qiskit_reservoir\.save"):
        load(path)


def test_a_newer_version(path):
    save(1, path)
    rewrite(path, "reservoir.json", lambda data: data.replace(b"1", b"2"))
    with pytest.raises(ValueError, match=r"version 2, from a newer release.*Upgrade"):
        load(path)


def test_an_unknown_tag_is_never_imported(path):
    save((), path)
    rewrite(path, "document.json", lambda data: data.replace(b"tuple", b"fractions.Fraction"))
    with pytest.raises(ValueError, match=r"'fractions\.Fraction', which only a newer release"):
        load(path)


def test_an_array_of_objects_is_never_unpickled(path):
    save(np.ones(2), path)
    np.save(pickled := io.BytesIO(), np.array([{}], dtype=object))
    rewrite(path, ".npy", lambda _: pickled.getvalue())
    with pytest.raises(ValueError, match="allow_pickle=False"):
        load(path)


def whole_circuit(_):
    circuit = QuantumCircuit(1)
    circuit.rz(Parameter("u"), 0)
    circuit.h(0)
    qpy.dump(circuit, file := io.BytesIO(), version=13)
    return file.getvalue()


@pytest.mark.parametrize(
    "change",
    [
        lambda data: data[:6] + bytes([12]) + data[7:],
        lambda data: data.replace(b"RZGate", b"RXGate"),
        lambda data: data[:18] + b"e" + data[19:],
        lambda data: data.replace(b"RZGateq\0\0\0\0e", b"RZGateq\0\0\0\0q"),
        whole_circuit,
    ],
    ids=["legacy_version", "other_class", "symengine", "circuit_as_angle", "other_circuit"],
)
def test_qpy_never_sees_more_than_an_angle(path, monkeypatch, change):
    save(2 * Parameter("u"), path)
    rewrite(path, ".qpy", change)
    monkeypatch.setattr(qpy, "load", lambda _: pytest.fail("QPY's loader was called"))
    with pytest.raises(ValueError, match="not one angle"):
        load(path)


def test_a_state_of_the_wrong_size_never_reaches_a_kernel(path):
    stream = Stream(RESERVOIR)
    stream.run([0.1, 0.2])
    save(stream, path)
    np.save(short := io.BytesIO(), np.ones((1, 3)))
    with zipfile.ZipFile(path) as file:
        last = file.namelist()[-1]
    rewrite(path, last, lambda _: short.getvalue())
    with pytest.raises(ValueError, match="do not fit"):
        load(path)


@pytest.mark.parametrize("error", [OSError("No space left on device"), KeyboardInterrupt()])
def test_a_failed_save_leaves_the_old_file(path, monkeypatch, error):
    def fail_halfway(_document, file):
        file.write(b"PK")
        raise error

    save("old", path)
    monkeypatch.setattr(archive, "write_archive", fail_halfway)
    with pytest.raises(type(error)):
        save("new", path)
    assert load(path) == "old"
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize(
    "value", [print, ReservoirEstimator(), np.ma.array([1.0], mask=[True]), {1, 2}]
)
def test_what_cannot_be_stored_is_refused(path, value):
    save("old", path)
    with pytest.raises(TypeError, match=f"no place for a .*{type(value).__name__}"):
        save({"fine": 1, "not": value}, path)
    assert load(path) == "old"


@pytest.mark.skipif(os.name != "posix", reason="needs links and permission bits")
def test_replacing_keeps_permissions_and_links(path):
    save("old", path)
    path.chmod(0o600)
    link = path.with_name("latest")
    link.symlink_to(path)
    save("new", link)
    assert link.is_symlink()
    assert (load(path), stat.S_IMODE(path.stat().st_mode)) == ("new", 0o600)


def test_bad_paths(path):
    with pytest.raises(TypeError, match="path must be a string or a Path, not Reservoir"):
        save(path, RESERVOIR)
    with pytest.raises(FileNotFoundError, match="does not exist"):
        save(1, path / "inner.qres")
    with pytest.raises(OSError, match="regular file"):
        save(1, path.parent)
    with pytest.raises(FileNotFoundError):
        load(path)

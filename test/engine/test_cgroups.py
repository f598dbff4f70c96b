"""The limits of nested control groups, as Slurm and systemd set them, are seen."""

import pytest

from qiskit_reservoir.engine import memory


@pytest.mark.parametrize(
    ("line", "files"),
    [
        ("0::/", {"memory.max": "1000"}),
        ("0::/job/step", {"job/memory.max": "1000", "job/step/memory.max": "max"}),
        ("4:memory:/job/step", {"memory/job/memory.limit_in_bytes": "1000"}),
    ],
    ids=["container", "version 2", "version 1"],
)
def test_a_control_groups_limit_is_seen(tmp_path, monkeypatch, line, files):
    for name, text in {"own": f"3:cpu:/other\n{line}", **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    monkeypatch.setattr(memory, "_OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(memory, "_CGROUP_ROOT", tmp_path)
    assert list(memory.cgroup_limits()) == [1000]

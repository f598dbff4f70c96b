import contextlib
import functools
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from sklearn.linear_model import LinearRegression

from qiskit_reservoir import sweep as parallel_sweep

from .cases import calls, draw, logged, point

sweep = functools.partial(parallel_sweep, n_jobs=1)
POINTS = 150
SCRIPT = f"""
import signal, sys
from qiskit_reservoir import sweep
from test.sweeps.cases import draw, logged
signal.signal(signal.SIGINT, signal.default_int_handler)
grid = dict(x=range({POINTS}), log=[sys.argv[1]], seconds=[0.02])
sweep(logged, grid, dict(m=draw), checkpoint=sys.argv[2], n_jobs=int(sys.argv[3]))
"""


@pytest.fixture
def path(tmp_path):
    return tmp_path / "folder" / "study.checkpoint"


@pytest.mark.skipif(os.name != "posix", reason="Needs process groups.")
@pytest.mark.parametrize(("name", "n_jobs"), [("SIGKILL", 1), ("SIGKILL", 2), ("SIGINT", 2)])
def test_a_stopped_process_resumes(tmp_path, path, name, n_jobs):
    log = tmp_path / "log"
    with subprocess.Popen(
        [sys.executable, "-c", SCRIPT, log, path, str(n_jobs)],
        cwd=Path(__file__).parents[2],
        start_new_session=True,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            while process.poll() is None and len(calls(log)) < 90:
                time.sleep(0.01)
            os.killpg(process.pid, getattr(signal, name))
            stderr = process.communicate(timeout=60)[1]
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
    assert process.returncode != 0
    assert name == "SIGKILL" or "points are finished" in stderr
    log.unlink()
    grid = {"x": range(POINTS), "log": [str(log)], "seconds": [0.02]}
    resumed = sweep(logged, grid, {"m": draw}, checkpoint=path)
    assert 0 < len(calls(log)) < POINTS - 20
    xr.testing.assert_identical(
        resumed, sweep(point, grid, {"m": draw}, seed=resumed.attrs["seed"])
    )


def test_a_file_cut_anywhere_resumes(path):
    built = []

    def build(x, seed):
        built.append(x)
        return x

    def run():
        built.clear()
        metrics = {"m": lambda x: [x] * x, "text": str}
        return sweep(build, {"x": range(4)}, metrics, seed=0, checkpoint=path)

    expected, whole = run(), path.read_bytes()
    breaks = [k for k, byte in enumerate(whole) if byte == ord("\n")]
    cuts = {0, 5, 40, len(whole) - 1, *(k + step for k in breaks for step in (0, 1, 9, 60))}
    for cut in sorted(cuts):
        path.write_bytes(whole[:cut])
        xr.testing.assert_identical(run(), expected)
        assert built
        assert cut < breaks[2] or 0 not in built
        xr.testing.assert_identical(run(), expected)
        assert not built

    damaged = bytearray(whole)
    damaged[breaks[2] - 8] ^= 1
    path.write_bytes(damaged)
    xr.testing.assert_identical(run(), expected)
    assert built == [0]


def test_ctrl_c_keeps_every_finished_point(path):
    built = []

    def build(x, seed):
        built.append(x)
        if len(built) == 21:
            raise KeyboardInterrupt
        return x

    with pytest.raises(KeyboardInterrupt) as caught:
        sweep(build, {"x": range(50)}, {"m": float}, checkpoint=path)
    partial = caught.value.result.squeeze()
    np.testing.assert_array_equal(partial.m, [*range(20), *[np.nan] * 30])
    assert "not run" in partial.error[20].item()
    result = sweep(build, {"x": range(50)}, {"m": float}, checkpoint=path)
    np.testing.assert_array_equal(result.m.squeeze(), range(50))
    assert len(built) == 51


def test_failures_are_kept_until_they_are_retried(tmp_path, path):
    data = tmp_path / "data"

    def run(**options):
        metrics = {"m": lambda r: int(data.read_text()) if r["x"] else 0}
        return sweep(point, {"x": [0, 1]}, metrics, checkpoint=path, **options)

    for _ in range(2):
        with pytest.warns(RuntimeWarning, match="FileNotFoundError"):
            run()
        data.write_text("7")
    assert run(retry_failed=True).m.values.tolist() == [[0], [7]]
    assert run().attrs["failures"] == 0


def scaled(factor):
    return lambda reservoir: factor * draw(reservoir)


STUDY = {
    "build": point,
    "grid": {"x": [1, 2], "y": {"a": 1}},
    "metrics": {"m": scaled(1)},
    "seed": 0,
}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"grid": {"x": [2, 1], "y": {"a": 1}}}, r"grid\['x'\] had other values"),
        ({"grid": {"x": [1, 2 + 1e-15], "y": {"a": 1}}}, r"grid\['x'\] had other values"),
        ({"grid": {"y": {"a": 1}, "x": [1, 2]}}, "grid had the names"),
        ({"grid": {"x": [1, 2], "y": {"a": 2}}}, r"values of grid\['y'\]"),
        ({"seed": 1}, "seed was 0, not 1"),
        ({"repeats": 2}, "repeats was 1, not 2"),
        ({"metrics": {"n": scaled(1)}}, "metrics was"),
        ({"metrics": {"m": scaled(2)}}, r"values of metrics\['m'\]"),
        ({"build": lambda x, y, seed: {"seed": 0}}, "values of build"),
    ],
)
def test_another_study_is_refused_and_the_file_left_alone(path, change, message):
    sweep(**STUDY, checkpoint=path)
    before = path.read_bytes()
    with pytest.raises(ValueError, match=f"different study: .*{message}"):
        sweep(**STUDY | change, checkpoint=path)
    assert path.read_bytes() == before


def test_the_check_of_the_code_can_be_waived(path):
    first = sweep(**STUDY, checkpoint=path)
    changed = STUDY | {"metrics": {"m": scaled(1.0)}}
    assert sweep(**changed, checkpoint=path, check_code=False).identical(first)


@pytest.mark.parametrize("contents", [b"x", b"my notes\n", b"qiskit-reservoir sweep 00000000 {}\n"])
def test_another_file_is_refused_and_left_alone(tmp_path, contents):
    (path := tmp_path / "notes").write_bytes(contents)
    with pytest.raises(ValueError, match="not a sweep's checkpoint"):
        sweep(**STUDY, checkpoint=path)
    assert path.read_bytes() == contents


def test_a_setting_is_compared_although_the_code_writes_beside_it(path):
    options = {"disorder": 0}

    def build(field, seed):
        options["field"] = field
        return sum(options.values())

    def run():
        return sweep(build, {"field": [1]}, {"total": float}, checkpoint=path).total.item()

    assert run() == run() == 1
    options["disorder"] = 5
    with pytest.raises(ValueError, match="captured values of build"):
        run()


def test_a_captured_model_that_was_fitted_again_is_refused(path):
    model = LinearRegression().fit([[0], [1]], [0, 1])
    study = STUDY | {"metrics": {"m": lambda r: model.predict([[r["x"]]])}}
    assert sweep(**study, checkpoint=path).identical(sweep(**study, checkpoint=path))
    model.fit([[0], [1]], [0, 2])
    with pytest.raises(ValueError, match=r"captured values of metrics\['m'\]"):
        sweep(**study, checkpoint=path)


@pytest.mark.parametrize(
    "program",
    [
        "log = []\ndef f(r): log.append(r)",
        "n = 0\ndef f(r):\n global n\n n += 1",
        "count = {'n': 7}\ndef f(r): count['n'] += 1",
        "cache = {}\ndef g(r): cache[r + 1] = r\ndef f(r): return cache.get(r) or g(r)",
        "def make():\n n = 0\n def f(r):\n  nonlocal n\n  n += 1\n return f\nf = make()",
        "rng = np.random.default_rng(0)\nf = lambda r: rng.random()",
        "model = LinearRegression()\nf = lambda r: model.fit([[0], [1]], [0, r]).coef_",
    ],
)
def test_what_the_sweeps_themselves_change_does_not_count(tmp_path, program):
    def define():
        scope = {"__name__": "__main__", "np": np, "LinearRegression": LinearRegression}
        exec(program, scope)
        return scope["f"]

    def run(metric):
        files = [tmp_path / "first", tmp_path / "second"]
        return [sweep(lambda seed: seed, {}, {"m": metric}, checkpoint=file) for file in files]

    metric = define()
    expected = run(metric)
    for again in (metric, define()):
        assert all(map(xr.Dataset.identical, run(again), expected))

import os
import pickle
import random
import time

import joblib
import numpy as np
import pytest
import xarray as xr
from distributed import Client, LocalCluster
from threadpoolctl import threadpool_info, threadpool_limits

from qiskit_reservoir import sweep
from qiskit_reservoir.library import chain_reservoir
from qiskit_reservoir.primitives import ReservoirEstimator, ReservoirSampler
from qiskit_reservoir.sweeps import dispatch
from qiskit_reservoir.sweeps.grid import Grid
from qiskit_reservoir.sweeps.parcel import Parcel
from qiskit_reservoir.sweeps.study import Study

from .cases import draw, point, threads

POOLS = ("OMP", "OPENBLAS", "NUMBA", "RAYON")


def check_workers(path):
    """The active back end agrees with a run here, and gives each worker one thread."""
    metrics = {"m": draw, "curve": lambda r: np.arange(r["x"]), "inverse": lambda r: 1 / r["x"]}
    results = []
    for options in ({"n_jobs": 1}, {"n_jobs": 2, "checkpoint": path}):
        with pytest.warns(RuntimeWarning, match="5 of 200"):
            results.append(sweep(point, {"x": range(40)}, metrics, repeats=5, seed=1, **options))
    xr.testing.assert_identical(*results)
    used = sweep(point, {}, {"threads": threads}, repeats=8, n_jobs=2)
    assert os.getpid() not in used.threads_pid
    for name in ("pools", "numba", "rayon"):
        assert (used[f"threads_{name}"] == 1).all()


def test_local_processes(tmp_path, monkeypatch):
    monkeypatch.setenv("RAYON_NUM_THREADS", "2")
    with joblib.parallel_config(backend="loky", inner_max_num_threads=2):
        check_workers(tmp_path / "checkpoint")


def test_a_dask_cluster(tmp_path):
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            local_directory=tmp_path,
            env={f"{pool}_NUM_THREADS": "2" for pool in POOLS},
        ) as cluster,
        Client(cluster),
        joblib.parallel_config(backend="dask"),
    ):
        check_workers(tmp_path / "checkpoint")


@pytest.mark.parametrize("n_jobs", [1, 3])
def test_the_callers_settings_are_restored(n_jobs):
    def settings():
        blas = [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]
        return dict(os.environ), blas

    with joblib.parallel_config(backend="threading"):
        sweep(point, {}, {"m": draw}, n_jobs=2)  # Loads the libraries.
        with threadpool_limits(2, user_api="blas"):  # tox starts with one, as the sweep would leave
            before = settings()
            sweep(point, {}, {"m": draw}, repeats=50, n_jobs=n_jobs)
            assert settings() == before
    assert max(before[1]) == 2


def batches_of(metric, size):
    study = Study.parse(point, Grid.parse({"x": range(size)}, 1), {"m": metric}, 0)
    batches = []
    dispatch.Dispatcher(study, 1).run(np.ones(size, bool), lambda b: batches.append(b.points))
    assert sorted(np.concatenate(batches)) == list(range(size))
    return batches


def test_quick_points_travel_in_large_batches():
    assert len(batches_of(lambda r: 0, 5000)) < 100


def test_slow_points_among_quick_ones_report_at_once(monkeypatch):
    monkeypatch.setattr(dispatch, "_BUDGET_SECONDS", 0.02)
    slow = set(range(300, 305))
    batches = batches_of(lambda r: time.sleep(0.03 * (r["x"] in slow)), 1000)
    assert max(len(slow & set(batch)) for batch in batches) == 1


@pytest.mark.parametrize("progress", [True, False])
def test_the_progress_bar_counts_points_and_failures(capsys, progress):
    def metric(reservoir):
        time.sleep(1.05 * progress)
        return 1 / reservoir["x"]

    with pytest.warns(RuntimeWarning):
        sweep(point, {"x": [0, 1]}, {"m": metric}, n_jobs=1, progress=progress)
    shown = capsys.readouterr().err
    assert ("2/2" in shown and "failed=1" in shown) if progress else not shown


def run_a_copy(metric):
    """Runs one point as a worker in another process would."""
    study = Study.parse(point, Grid.parse({}, 1), {"m": metric}, 0)
    copy = pickle.loads(pickle.dumps(Parcel(study)))
    batch = dispatch._work(copy, np.array([0]), dispatch._process(), 1).batch
    return [block.name for block in batch.blocks]


@pytest.mark.parametrize("make", [np.random.default_rng, np.random.RandomState, random.Random])
def test_workers_may_hold_a_copied_generator_but_not_draw_from_it(make):
    rng = make(0)
    assert run_a_copy(lambda r: rng is not None) == ["seed", "m"]
    with pytest.raises(ValueError, match="draws from a random generator"):
        run_a_copy(lambda r: rng.random())


def test_a_shared_sampler_is_refused_but_not_an_exact_estimator():
    pubs = [(chain_reservoir(2), [0.1, 0.2])]
    exact, sampled = ReservoirEstimator(), ReservoirEstimator(ReservoirSampler(seed=0))
    assert run_a_copy(lambda r: exact.run(pubs).result()[0].data.evs) == ["seed", "m"]
    with pytest.raises(ValueError, match="draws from a random generator"):
        run_a_copy(lambda r: sampled.run(pubs, shots=10).result()[0].data.evs)

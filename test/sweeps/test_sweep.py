import functools
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st

from qiskit_reservoir import sweep as parallel_sweep
from qiskit_reservoir.analysis import echo_state, exact_capacity
from qiskit_reservoir.library import hamiltonian_reservoir, sk_hamiltonian
from qiskit_reservoir.sweeps.grid import Grid
from qiskit_reservoir.sweeps.study import Study
from qiskit_reservoir.sweeps.table import Table

from .cases import draw, point

sweep = functools.partial(parallel_sweep, n_jobs=1)


def of_values(values):
    """The result for a metric that returns each of the values in turn."""
    grid = {"k": range(len(values))}
    return sweep(point, grid, {"m": lambda r: values[r["k"]]}).squeeze("repeat")


def test_each_entry_is_the_metric_of_the_reservoir_with_its_labels_and_seed():
    def build(field, targets, seed):
        return hamiltonian_reservoir(sk_hamiltonian(2, field=field, seed=seed), targets=targets)

    metrics = {
        "curve": lambda r: exact_capacity(r, max_delay=4).by_delay,
        "holds": lambda r: echo_state(r).holds,
    }
    result = sweep(build, {"field": [0.5, 1, 2], "targets": [(0,), (0, 1)]}, metrics, repeats=2)
    assert result.curve.dims == ("field", "targets", "repeat", "curve_dim_0")
    assert result.holds.dtype == bool
    assert result.attrs["failures"] == 0
    assert len(np.unique(result.seed)) == 12
    for field, targets, repeat in [(0.5, (0, 1), 1), (2, (0,), 0), (1, (0,), 1)]:
        entry = result.sel(field=field, targets=targets, repeat=repeat)
        expected = metrics["curve"](build(field, targets, entry.seed.item()))
        np.testing.assert_array_equal(entry.curve, expected)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([1, 2], [1, 2]),
        ([2**60 + 1, 0], [2**60 + 1, 0]),
        ([True, False], [True, False]),
        ([True, None, False], [1, np.nan, 0]),
        ([None, None], [np.nan, np.nan]),
        ([1, 2.5], [1, 2.5]),
        ([1, 2j], [1, 2j]),
        (["a", None, "longer"], np.array(["a", "", "longer"], dtype=object)),
        ([None, [1, 2]], [[np.nan, np.nan], [1, 2]]),
        ([(True, None), (False, True)], [[1, np.nan], [0, 1]]),
        ([[1], [2, 3], []], [[1, np.nan], [2, 3], [np.nan, np.nan]]),
        ([np.ma.array([1, 2], mask=[0, 1])], [[1, np.nan]]),
        ([pd.Series([1.0, 2.0])], [[1.0, 2.0]]),
    ],
)
def test_kinds_of_metric(values, expected):
    result = of_values(values)
    np.testing.assert_array_equal(result.m.values, np.array(expected), strict=True)
    assert result.attrs["failures"] == 0


def test_a_dict_gives_a_variable_for_each_entry():
    result = of_values([{"a": 1, "b": [1, 2]}, None, {"a": 3}])
    assert list(result) == ["m_a", "m_b", "error"]
    np.testing.assert_array_equal(result.m_a, [1, np.nan, 3])


def test_a_buffer_that_the_metric_reuses_is_copied():
    buffer = np.zeros(1)
    result = sweep(point, {"k": range(20)}, {"m": lambda r: np.add(0, r["k"], out=buffer)})
    np.testing.assert_array_equal(result.m.squeeze(), range(20))


VALUES = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(-9, 9),
    st.floats(),
    st.text("ab"),
    st.lists(st.integers(-9, 9), max_size=7),
)


@given(st.lists(VALUES, min_size=1, max_size=6), st.randoms())
@settings(max_examples=60, deadline=None, derandomize=True)
def test_the_order_of_arrival_does_not_matter(values, random):
    grid = Grid.parse({"k": range(len(values))}, 1)
    study = Study.parse(point, grid, {"m": lambda r: values[r["k"]]}, 0)
    together, singly = Table(grid, ["m"]), Table(grid, ["m"])
    together.add(study.run(np.arange(grid.size), np.inf).batch)
    for index in random.sample(range(grid.size), grid.size):
        singly.add(study.run(np.array([index]), np.inf).batch)
    xr.testing.assert_identical(together.dataset(0), singly.dataset(0))


@pytest.mark.parametrize(
    ("given", "label", "received"),
    [
        (["a", "bc"], "bc", "bc"),
        ([None, 100], 100, 100),
        (np.array([1, 2]), 2, 2),
        (np.float32([0.25, 0.5]), 0.5, 0.5),
        (pd.Series([3.0, 4.0], index=[7, 8]), 4, 4.0),
        ([[0], [0, 1]], (0, 1), [0, 1]),
        ([(0, 1), (1, 2)], (1, 2), (1, 2)),
        ({"one": len, "other": abs}, "other", abs),
    ],
)
def test_kinds_of_grid_value(given, label, received):
    result = sweep(point, {"x": given}, {"m": lambda r: repr(r["x"])})
    assert result.m.sel(x=label).item() == repr(received)


def test_seeds_follow_the_labels_not_the_layout():
    whole = sweep(point, {"x": [1, 2, 3], "y": ["a", "b"]}, {"m": draw}, repeats=3, seed=5)
    part = sweep(point, {"y": ["b"], "x": [3.0, 1.0]}, {"m": draw}, repeats=2, seed=5)
    expected = whole.m.sel(x=[3, 1], y=["b"], repeat=[0, 1])
    np.testing.assert_array_equal(part.m.transpose(*expected.dims), expected)


def test_the_root_seed():
    def run(seed):
        return sweep(point, {}, {"m": draw}, repeats=3, seed=seed)

    fresh = run(None)
    assert run(fresh.attrs["seed"]).identical(fresh)
    assert not run(None).m.equals(fresh.m)
    assert run(np.random.default_rng(1)).identical(run(np.random.default_rng(1)))


def test_a_metric_gets_its_own_seed_unless_it_has_one():
    metrics = {
        "a": lambda r, seed: seed,
        "b": lambda r, seed=None: seed,
        "c": lambda r, seed=7: seed,
    }
    result = sweep(point, {}, metrics, repeats=2, seed=0)
    assert len({*result.a.values, *result.b.values, *result.seed.values}) == 6
    assert (result.c == 7).all()
    assert result.identical(sweep(point, {}, metrics, repeats=2, seed=0))


def test_failures_are_recorded_and_the_rest_go_on():
    metrics = {"inverse": lambda r: 1 / (r - 1), "same": lambda r: r}
    message = "2 of 3 points failed.*x=0, repeat=0: build: ZeroDivisionError"
    with pytest.warns(RuntimeWarning, match=message):
        result = sweep(lambda x, seed: 1 / x, {"x": [0, 1, 2]}, metrics).squeeze()
    np.testing.assert_array_equal(result.inverse, [np.nan, np.nan, -2])
    np.testing.assert_array_equal(result.same, [np.nan, 1, 0.5])
    assert [error.partition(":")[0] for error in result.error.values] == ["build", "inverse", ""]
    assert result.attrs["failures"] == 2


@pytest.mark.parametrize(
    ("values", "message"),
    [([object(), 1], "must return a number"), ([1, [1, 2]], "a number here, but a 1-D array")],
)
def test_a_value_that_does_not_fit_is_a_failure(values, message):
    with pytest.warns(RuntimeWarning, match=message):
        result = of_values(values)
    assert result.m.isnull()[0].all()
    assert result.m.notnull()[1].all()


def test_a_dict_cannot_overwrite_another_metric():
    with pytest.warns(RuntimeWarning, match="'a_b' clashes"):
        result = sweep(point, {}, {"a_b": lambda r: 1, "a": lambda r: {"b": 2}})
    assert result.a_b.item() == 1


def test_a_metrics_name_may_start_with_anothers():
    result = sweep(point, {}, {"a": lambda r: None, "a_b": lambda r: {"c": 2}})
    assert list(result) == ["a", "a_b_c", "error"]


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"build": lambda x: x}, TypeError, "build must accept the keywords x, seed"),
        ({"grid": [1]}, TypeError, "grid must map"),
        ({"grid": {"x": 1}}, TypeError, "must be a list"),
        ({"grid": {"x": "abc"}}, TypeError, "must be a list"),
        ({"grid": {"x": []}}, ValueError, "at least one"),
        ({"grid": {"x": [1, 1.0]}}, ValueError, "more than once"),
        ({"grid": {"x": [np.nan]}}, ValueError, "NaN"),
        ({"grid": {"x": [object()]}}, TypeError, "in a dict"),
        ({"grid": {"seed": [1]}}, ValueError, "reserves"),
        ({"grid": dict.fromkeys("abcdefgh", range(1000))}, MemoryError, "smaller grid"),
        ({"metrics": {}}, ValueError, "at least one"),
        ({"metrics": {"x": draw}}, ValueError, "both"),
        ({"metrics": {"m": 3}}, TypeError, "must be a function"),
        ({"metrics": {"m": lambda a, b: 0}}, TypeError, "one reservoir"),
        ({"repeats": 0}, ValueError, "repeats"),
        ({"seed": 1.5}, TypeError, "seed"),
        ({"n_jobs": 0}, ValueError, "n_jobs"),
        ({"checkpoint": True}, TypeError, "checkpoint"),
    ],
)
def test_bad_arguments(change, error, message):
    with pytest.raises(error, match=message):
        sweep(**{"build": point, "grid": {"x": [1]}, "metrics": {"m": draw}} | change)


def test_memory_grows_only_with_the_result():
    def peak(repeats):
        tracemalloc.start()
        try:
            sweep(point, {}, {"m": lambda r: 1.0}, repeats=repeats, progress=False)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(1)
    # The result takes 32 bytes a point; keeping each point's own objects would take over 500.
    assert peak(30_000) - peak(10_000) < 20_000 * 200

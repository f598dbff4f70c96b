import dataclasses
import datetime

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import stats

from qiskit_reservoir import analysis, save, simulate, sweep
from qiskit_reservoir.analysis.echo.analyses import Analyses
from qiskit_reservoir.learning import tune
from qiskit_reservoir.library import chain_reservoir, multiplicative_reservoir
from qiskit_reservoir.storage.schemas.results import FINDINGS

RESERVOIR = chain_reservoir(2)
INPUTS = np.random.default_rng(0).uniform(-1, 1, 400)


def assert_same(ours, theirs):
    """Also notices a field that a class has gained and its schema lacks."""
    assert type(ours) is type(theirs)
    if dataclasses.is_dataclass(ours):
        for field in dataclasses.fields(ours):
            assert_same(getattr(ours, field.name), getattr(theirs, field.name))
    elif isinstance(ours, dict):
        assert_same(list(ours.items()), list(theirs.items()))
    elif isinstance(ours, tuple | list):
        for pair in zip(ours, theirs, strict=True):
            assert_same(*pair)
    elif isinstance(ours, np.ndarray | np.generic | float | complex):
        np.testing.assert_array_equal(ours, theirs, strict=True)
    else:
        assert ours == theirs


RESULTS = {
    "multiplicative": lambda: multiplicative_reservoir(0.7, -2),
    "transfer_matrix": lambda: analysis.step_ptm(RESERVOIR, 0.3),
    "exact": lambda: analysis.exact_capacity(RESERVOIR, max_degree=2, shots=100),
    "estimated": lambda: analysis.estimate_capacity(
        INPUTS, simulate(RESERVOIR, INPUTS), max_delay=3, seed=0
    ),
    "eigentasks": lambda: analysis.eigentasks(RESERVOIR),
    "shot_curve": lambda: analysis.capacity_against_shots(RESERVOIR, (10, 100)),
    "tuning": lambda: tune(INPUTS, np.roll(INPUTS, 1), num_qubits=2, evaluations=4, washout=9),
    "features": lambda: simulate(RESERVOIR, [INPUTS[:3], INPUTS[:5]]),
    "arrays": lambda: [
        np.arange(12, dtype=">i2").reshape(3, 4).T,
        np.arange(12, dtype=np.float32).reshape(3, 4)[::2, ::-1],
        np.arange(6.0)[::2],
        np.zeros((0, 3)),
        np.zeros((3, 0)),
        np.array(2j),
        np.array(["a", "näme"]),
        np.array([(1, 2), None, "x"], dtype=object),
        np.array(["2020-01-01"], dtype="M8[D]"),
    ],
    "values": lambda: {
        "type": "array",
        ("member", 1): [None, True, 2**80, -0.0, np.nan, -np.inf, 1 + 2j, b"\0", "\ud800\0<b>"],
        2.5: (np.float32(0.1), np.int8(3), np.bool_(1), np.str_("a"), np.datetime64("2020")),
        datetime.date(2020, 1, 2): datetime.datetime(2020, 1, 2, 3, tzinfo=datetime.UTC),
        pd.Timestamp("2020-01-02", tz="Asia/Tokyo"): pd.Period("2020Q1"),
    },
}


@pytest.mark.parametrize("name", RESULTS)
def test_results_and_values_come_back_the_same(reloaded, name):
    result = RESULTS[name]()
    assert_same(reloaded(result), result)


FIELDS = [name for name, item in vars(analysis.EchoState).items() if isinstance(item, property)]


def test_an_echo_state_keeps_what_it_found_and_finds_the_rest_alike(reloaded):
    result = analysis.echo_state(RESERVOIR, window=5)
    early = reloaded(result)
    values = {name: getattr(result, name) for name in FIELDS}
    late = reloaded(result)
    assert set(FINDINGS.values()) <= vars(late._analyses).keys() & vars(Analyses).keys()
    assert not late.inputs.flags.writeable
    for twin in (late, early):
        assert_same({name: getattr(twin, name) for name in FIELDS}, values)
    assert "findings" not in vars(late._analyses)


@pytest.mark.parametrize(
    "law",
    [
        stats.beta(2, b=3, loc=-1, scale=2),
        stats.bernoulli(0.3),
        stats.rv_discrete(values=([-0.5, 1], [0.2, 0.8])),
        stats.uniform(0, 0.5),
    ],
    ids=["beta", "bernoulli", "listed", "uniform"],
)
def test_an_echo_state_keeps_its_distribution(reloaded, law):
    result = analysis.echo_state(multiplicative_reservoir(0.9), distribution=law)
    twin = reloaded(result)
    assert_same(twin.inputs, result.inputs)
    assert twin.mean_square_radius == result.mean_square_radius


def test_a_distribution_with_its_own_code_is_refused(path):
    law = stats.rv_histogram(np.histogram(INPUTS))
    with pytest.raises(TypeError, match="rv_histogram"):
        save(analysis.echo_state(RESERVOIR, distribution=law), path)


@pytest.mark.parametrize(
    "index",
    [
        pd.RangeIndex(2, 8, 2, name=3),
        pd.Index(["a", None, "=1+1"]),
        pd.Index(["a", "b", "c"], dtype=object),
        pd.MultiIndex.from_arrays([[1, 1, 2], list("abc")], names=["n", None]),
        pd.date_range("2020-10-25", periods=3, freq="90min", tz="Europe/London"),
        pd.bdate_range("2020-01-01", periods=3, freq="C", holidays=["2020-01-02"]),
        pd.date_range("2020-01-15", periods=3, freq=pd.DateOffset(months=1)),
        pd.timedelta_range("1s", periods=3, freq="2s"),
        pd.CategoricalIndex(["b", "a", "b"], ["b", "a"], ordered=True),
    ],
    ids=lambda index: type(index).__name__,
)
def test_tables_keep_their_labels_and_types(reloaded, index):
    columns = {"x": [0.5, np.nan, 1], 7: pd.array([1, None, 3], "Int8"), "s": ["a", None, "nan"]}
    frame = pd.DataFrame(columns, index)
    frame.attrs = {"unit": "V"}
    twin, series = reloaded([frame, frame["s"]])
    pd.testing.assert_frame_equal(twin, frame, check_exact=True, check_index_type=True)
    pd.testing.assert_series_equal(series, frame["s"])
    assert twin.attrs == frame.attrs


def build(gain, name, seed):
    return multiplicative_reservoir(gain)


def curve(reservoir):
    return analysis.exact_capacity(reservoir, max_delay=2).by_delay


@pytest.mark.filterwarnings("ignore")
def test_a_sweep_comes_back_identical(reloaded):
    grid = {"gain": [0.5, 0.9, np.inf], "name": ["a", None, (1, 2)]}
    dataset = sweep(build, grid, {"curve": curve}, repeats=2, seed=1, n_jobs=1)
    twin, array = reloaded((dataset, dataset["curve"].isel(gain=0)))
    xr.testing.assert_identical(twin, dataset)
    xr.testing.assert_identical(array, dataset["curve"].isel(gain=0))
    assert {n: v.dtype for n, v in twin.variables.items()} == {
        n: v.dtype for n, v in dataset.variables.items()
    }

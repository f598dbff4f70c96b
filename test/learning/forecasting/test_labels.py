import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_index_equal, assert_series_equal

from qiskit_reservoir.learning.forecasting.labels import Labels

REGULAR = {
    "range": pd.RangeIndex(5, 65, 3, name="n"),
    "years": pd.Index(np.arange(1990, 2010)),
    "floats": pd.Index(0.1 * np.arange(20), name="t"),
    "months": pd.date_range("2020-01-31", periods=20, freq="ME", name="when"),
    "parsed days": pd.DatetimeIndex(pd.date_range("2020-01-01", periods=20).to_numpy()),
    "business days": pd.DatetimeIndex(pd.bdate_range("2020-01-01", periods=20).to_numpy()),
    "clock change": pd.date_range("2021-03-15", periods=20, tz="Europe/Paris"),
    "quarters": pd.period_range("2020Q1", periods=20, freq="Q"),
    "two-month periods": pd.period_range("2020-01", periods=20, freq="2M"),
    "durations": pd.timedelta_range(0, periods=20, freq="5ms"),
}


def series(index):
    return pd.Series(0.0, index)


def assert_same_labels(actual, expected):
    assert_series_equal(pd.Series(actual), pd.Series(expected))


def next_index(labels, count):
    return labels.attach(np.zeros((count, 1))).index


@pytest.mark.parametrize("index", REGULAR.values(), ids=REGULAR)
def test_a_regular_index_continues(index):
    labels = Labels.of(series(index[:12]))
    assert_same_labels(next_index(labels, 8), index[12:])
    for one_row in (series(index[12:13]), np.zeros(1)):
        assert_same_labels(next_index(labels.followed_by(one_row), 7), index[13:])


@pytest.mark.parametrize(
    "index", [pd.to_datetime(["2020-01-01", "2020-01-02", "2020-01-09"]), [1, 2, 4], list("abc")]
)
def test_an_irregular_index_gives_steps_ahead(index):
    expected = pd.RangeIndex(1, 3, name="steps_ahead")
    assert_index_equal(next_index(Labels.of(series(index)), 2), expected)


def test_a_split_may_fall_among_rows_of_one_date():
    days = pd.date_range("2020", periods=4)
    repeated = days.repeat(3)
    assert Labels.of(series(repeated[:4])).followed_by(series(repeated[4:])).last[0] == days[-1]
    for earlier, later in (repeated[:4], repeated[2:]), (days[:2], days[1:]):
        with pytest.raises(ValueError, match="does not follow"):
            Labels.of(series(earlier)).followed_by(series(later))


def test_rows_that_overlap_the_dates_before_them_are_refused():
    days = REGULAR["months"]
    with pytest.raises(ValueError, match="does not follow"):
        Labels.of(series(days[:12])).followed_by(series(days[5:]))

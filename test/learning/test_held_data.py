"""Every entry point takes data as users hold it: with the result of a clean array, or an error."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone

from qiskit_reservoir.learning import (
    EchoStateBaseline,
    FeedbackRegressor,
    LinearBaseline,
    MeanBaseline,
    ReservoirClassifier,
    ReservoirForecaster,
    ReservoirRegressor,
    ReservoirTransformer,
    TimeSeriesRidge,
    tune,
)
from qiskit_reservoir.library import chain_reservoir, chain_template, feedback_reservoir
from qiskit_reservoir.tasks import nmse

# Zeros and ones, which every type holds exactly.
ROWS = 24
X, Y = np.split(np.random.default_rng(0).integers(0, 2, (ROWS, 3)).astype(float), [2], axis=1)
Y = Y.ravel()
FRAME = pd.DataFrame(X, columns=["a", "b"])
DATES = pd.date_range("2020-10-24 12:00", periods=ROWS, freq="h")
CHAIN, TEMPLATE = chain_reservoir(2, channels=2), chain_template(2, channels=2)


def fit_predict(model, method="fit"):
    return lambda X, y, new: getattr(clone(model), method)(X, y).predict(new)


def tuned_loss(X, y, _):
    options = {"reservoir": TEMPLATE.reservoir, "start": TEMPLATE.start, "washout": 2}
    return tune(X, y, evaluations=1, **options).loss


def classify_sequences(X, _, new):
    model = ReservoirClassifier(CHAIN, strategy="pooled").fit([X, X[:9], X[3:]], [0, 1, 1])
    return model.decision_function([new])


def classify_table(X, y, new):
    return ReservoirClassifier(strategy="pooled").fit(X, y).decision_function(new)


REGRESSORS = {
    "regressor": ReservoirRegressor(CHAIN, washout=2),
    "feedback": FeedbackRegressor(feedback_reservoir(2, channels=2), washout=2),
    "linear": LinearBaseline(2),
    "mean": MeanBaseline(),
    "network": EchoStateBaseline(5, washout=2),
}
FORECASTER = ReservoirForecaster(CHAIN, readout=TimeSeriesRidge(), washout=2)
# Each takes training data, its targets and new data.
DOORS = {name: fit_predict(model) for name, model in REGRESSORS.items()} | {
    "partial_fit": fit_predict(REGRESSORS["regressor"], "partial_fit"),
    "ridge": fit_predict(TimeSeriesRidge()),
    "tune": tuned_loss,
    "transformer": lambda X, _, new: ReservoirTransformer(CHAIN).fit(X).transform(new),
    "forecaster": lambda X, _, new: clone(FORECASTER).fit(X).forecast(3, after=new),
    "classifier": classify_sequences,
    "table classifier": classify_table,
    "nmse": lambda X, _, new: nmse(X, new),
}
WITH_TARGETS = [*REGRESSORS, "partial_fit", "ridge", "tune"]
TIME_ORDERED = [*WITH_TARGETS, "transformer", "forecaster", "classifier"]


@cache
def clean_result(door):
    return DOORS[door](X, Y, X)


def read_only(values):
    values = values.copy()
    values.flags.writeable = False
    return values


def held(values, dtype=float, index=None):
    table = pd.Series(values) if values.ndim == 1 else pd.DataFrame(values, columns=["a", "b"])
    return table.astype(dtype).set_axis(table.index if index is None else index)


def with_missing(table, dtype):
    table = table.astype(dtype)
    table.iloc[(7, 1) if table.ndim == 2 else 7] = pd.NA
    return table


FORMS = {
    "list": lambda a: a.tolist(),
    "uint8": lambda a: a.astype(np.uint8),
    "bool": lambda a: a.astype(bool),
    "float32": lambda a: a.astype(np.float32),
    "read-only": read_only,
    "strided": lambda a: np.repeat(a[::-1], 2, axis=0).copy("F")[::-2],
    "Int64": lambda a: held(a, "Int64"),
    "Float64": lambda a: held(a, "Float64"),
    "boolean": lambda a: held(a, "boolean"),
    "categories": lambda a: held(a, "category"),
    "gaps in dates": lambda a: held(a, index=DATES[0] + pd.to_timedelta(np.arange(ROWS) ** 2, "D")),
    "time zone": lambda a: held(a, index=DATES.tz_localize("UTC").tz_convert("Europe/Paris")),
    "local clocks": lambda a: held(
        a, index=DATES[:12].append(DATES[11:-1] - pd.Timedelta("20min"))
    ),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("door", DOORS)
def test_the_form_does_not_matter(door, form):
    inputs, targets = FORMS[form](X), FORMS[form](Y)
    assert_allclose(DOORS[door](inputs, targets, inputs), clean_result(door), atol=1e-9)


BAD_COLUMNS = {
    "text": (FRAME.assign(b="Paris"), "holds text"),
    "dates": (FRAME.assign(b=DATES), "holds dates"),
    "missing Int64": (with_missing(FRAME, "Int64"), r"row 7 is NaN \(missing\)"),
    "missing Float64": (with_missing(FRAME, "Float64"), r"row 7 is NaN \(missing\)"),
    "infinite": (FRAME.assign(b=np.inf), "row 0 is infinite"),
}


@pytest.mark.parametrize("fault", BAD_COLUMNS)
@pytest.mark.parametrize("door", DOORS)
def test_a_bad_column_is_named(door, fault):
    bad, cause = BAD_COLUMNS[fault]
    message = rf"Column 'b' of (X|X\[0\]|y_true|y_pred) .*{cause}"
    for training, new in [(bad, FRAME), (FRAME, bad)][: 1 if door == "tune" else 2]:
        with pytest.raises((TypeError, ValueError), match=message):
            DOORS[door](training, Y, new)


@pytest.mark.parametrize("door", DOORS)
def test_a_masked_input_is_missing(door):
    masked = np.ma.masked_array(X, np.arange(X.size).reshape(X.shape) == 15)
    with pytest.raises(ValueError, match=r"(X|y_true) must be finite, but .*7.* is NaN"):
        DOORS[door](masked, Y, X)


@pytest.mark.parametrize("door", [door for door in DOORS if door != "tune"])
def test_reordered_columns_are_refused(door):
    with pytest.raises(ValueError, match=r"same order|different orders"):
        DOORS[door](FRAME, Y, FRAME[["b", "a"]])


@pytest.mark.parametrize("door", ["regressor", "tune", "transformer", "forecaster", "classifier"])
def test_columns_named_as_channels_must_be_in_their_order(door):
    frame = pd.DataFrame(X, columns=[channel.name for channel in CHAIN.channels[::-1]])
    with pytest.raises(ValueError, match="but the reservoir's channels are"):
        DOORS[door](frame, Y, frame)


DISORDERS = {
    "newest first": DATES[::-1],
    "shuffled": np.random.default_rng(0).permutation(DATES),
    "two files swapped": np.roll(DATES, ROWS // 2),
    "seconds swapped": np.roll(pd.date_range("2020", periods=ROWS, freq="s"), ROWS // 2),
    "date objects": pd.date_range("2020", periods=ROWS).date[::-1],
    "periods": pd.period_range("2020", periods=ROWS, freq="M")[::-1],
    "stacked sites": pd.MultiIndex.from_product([["north", "south"], DATES[: ROWS // 2]]),
}


@pytest.mark.parametrize("disorder", DISORDERS)
@pytest.mark.parametrize("door", TIME_ORDERED)
def test_dates_must_run_forwards(door, disorder):
    with pytest.raises(ValueError, match=r"X(\[0\])? must run from its oldest row to its newest"):
        DOORS[door](FRAME.set_axis(DISORDERS[disorder]), Y, X)


@pytest.mark.parametrize("door", WITH_TARGETS)
def test_targets_in_another_order_are_refused(door):
    with pytest.raises(ValueError, match="X and y have the same index in different orders"):
        DOORS[door](FRAME, pd.Series(Y).sample(frac=1, random_state=0), X)
    with pytest.raises(ValueError, match="y must run from its oldest row"):
        DOORS[door](X, pd.Series(Y, DATES[::-1]), X)
    later = pd.Series(Y, DATES.shift(3))
    assert_allclose(DOORS[door](FRAME.set_axis(DATES), later, FRAME), clean_result(door), atol=1e-9)


REPEATS = {
    "several rows a day": pd.date_range("2020", periods=5).repeat(5),
    "joined frames": pd.Index(np.arange(ROWS + 1) % 9),
    "day and time of day": pd.MultiIndex.from_product(
        [pd.date_range("2020", periods=5), pd.to_timedelta(range(5), unit="h")]
    ),
}


@pytest.mark.parametrize("index", REPEATS.values(), ids=REPEATS)
@pytest.mark.parametrize("door", WITH_TARGETS)
def test_a_shifted_target_may_repeat_its_labels(door, index):
    held = DOORS[door](FRAME.set_axis(index[:-1]), pd.Series(Y, index[1:]), FRAME)
    assert_allclose(held, clean_result(door), atol=1e-9)


def test_an_error_needs_its_rows_in_one_order():
    repeated = pd.Series(Y, np.arange(ROWS) // 2)
    with pytest.raises(ValueError, match="same index in different"):
        nmse(repeated, repeated[::-1])
    with pytest.raises(ValueError, match="y_true and y_pred have the same index in different"):
        nmse(FRAME, FRAME[::-1])


@pytest.mark.parametrize("door", WITH_TARGETS)
def test_a_missing_target_is_nan_and_a_text_column_is_named(door):
    missing = with_missing(pd.Series(Y), "Int64")
    if door == "ridge":
        with pytest.raises(ValueError, match=r"y must be finite, but row 7"):
            DOORS[door](X, missing, X)
    else:
        unknown = np.where(np.arange(ROWS) == 7, np.nan, Y)
        assert_allclose(DOORS[door](X, missing, X), DOORS[door](X, unknown, X))
    with pytest.raises(TypeError, match="Column 'site' of y must hold real numbers"):
        DOORS[door](X, pd.DataFrame({"load": Y, "site": "north"}), X)


@pytest.mark.parametrize("door", [door for door in WITH_TARGETS if door != "ridge"])
def test_ragged_series(door):
    inputs, targets = [X, X[5:]], [Y, Y[5:]]
    expected = DOORS[door](inputs, targets, X)
    for form in "list", "Int64":
        ragged = ([FORMS[form](part) for part in parts] for parts in (inputs, targets))
        assert_allclose(DOORS[door](*ragged, X), expected, atol=1e-9)
    with pytest.raises(ValueError, match=r"X\[1\] has 19 rows, so y\[1\] must"):
        DOORS[door](inputs, [Y, Y], X)
    with pytest.raises(TypeError, match=r"Column 'b' of X\[1\] must hold real numbers"):
        DOORS[door]([FRAME, FRAME.assign(b="Paris")], [Y, Y], X)

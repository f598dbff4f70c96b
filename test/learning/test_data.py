"""What every model makes of data as users hold it."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone

from qiskit_reservoir.learning import (
    FeedbackRegressor,
    LinearBaseline,
    ReservoirForecaster,
    ReservoirRegressor,
    ReservoirTransformer,
    TimeSeriesRidge,
)
from qiskit_reservoir.library import chain_reservoir
from qiskit_reservoir.tasks import narma, nmse

U, Y = narma(2, 400, seed=0)
DATED = pd.Series(U, pd.date_range("2020", periods=len(U), freq="15min"))
CHAIN = chain_reservoir(3)
REGRESSORS = [ReservoirRegressor(CHAIN), LinearBaseline(3), FeedbackRegressor()]


def test_one_wild_input_does_not_spoil_a_regression():
    spoilt = U[:300].copy()
    spoilt[150] = -9999
    assert ReservoirRegressor().fit(spoilt, Y[:300]).score(U[300:], Y[300:]) > 0.9


def test_one_wild_value_does_not_spoil_a_forecast():
    sine = np.sin(0.37 * np.arange(420))
    spoilt = sine[:400].copy()
    spoilt[150] = 9999
    forecast = ReservoirForecaster(chain_reservoir(9)).fit(spoilt).forecast(20)
    assert nmse(sine[400:], forecast) < 0.05


@pytest.mark.parametrize("model", [*REGRESSORS, ReservoirTransformer(CHAIN)])
def test_dated_rows_must_run_forwards(model):
    for series in DATED[::-1], DATED.sample(frac=1, random_state=0):
        with pytest.raises(ValueError, match="oldest row to its newest"):
            clone(model).fit(series, Y)
        with pytest.raises(ValueError, match="oldest row to its newest"):
            clone(model).fit([DATED, series], [Y, Y])


def test_clocks_that_go_back_are_no_disorder():
    local = pd.Series(U, DATED.index[:200].append(DATED.index[196:396]))
    model = ReservoirRegressor(CHAIN).fit(U, Y)
    assert_array_equal(model.predict(local), model.predict(U))


@pytest.mark.parametrize("model", REGRESSORS)
def test_a_series_of_arrays_is_not_taken_for_the_rows_of_one(model):
    inputs, targets = (pd.Series(list(values.reshape(20, 20))) for values in (U, Y))
    with pytest.raises(TypeError, match="Series of arrays"):
        clone(model).fit(inputs, targets)


@pytest.mark.parametrize("model", REGRESSORS)
def test_every_score_checks_and_weighs_its_targets(model):
    model = clone(model).fit(U[:300], Y[:300])
    with pytest.raises(ValueError, match="two known targets"):
        model.score(U[:3], [1, np.nan, np.nan])
    with pytest.raises(ValueError, match="y has 2 output"):
        model.score(U, np.c_[Y, Y])
    weighted = model.score(U[300:], Y[300:], sample_weight=np.arange(100) < 50)
    assert weighted == pytest.approx(model.score(U[300:350], Y[300:350]))


@pytest.mark.parametrize("model", [ReservoirRegressor(CHAIN), FeedbackRegressor()])
def test_a_washout_never_drops_a_whole_series_unnoticed(model):
    with pytest.raises(ValueError, match="washout=30 leaves nothing of series 1"):
        clone(model).set_params(washout=30).fit([U, U[:20]], [Y, Y[:20]])


@pytest.mark.parametrize("column", ["Paris", DATED.index], ids=["text", "dates"])
def test_a_column_that_holds_no_numbers_is_named(column):
    with pytest.raises(TypeError, match="Column 'extra' of X must hold real numbers"):
        ReservoirRegressor().fit(pd.DataFrame({"load": U, "extra": column}), Y)


def test_a_forecaster_does_not_take_a_gap_in_the_dates_for_one_step():
    steps = np.arange(len(DATED))
    rising = pd.Series(np.sin(0.4 * steps) + 0.1 * steps, DATED.index)
    model = ReservoirForecaster(chain_reservoir(6), readout=TimeSeriesRidge()).fit(rising[:150])
    assert model.score(rising[300:]) > 0.99
    assert nmse(rising[390:], model.partial_fit(rising[300:390]).forecast(10)) < 0.01

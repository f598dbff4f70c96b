"""What the models make of wild values, gaps and weights."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone

from qiskit_reservoir.learning import (
    EchoStateBaseline,
    FeedbackRegressor,
    LinearBaseline,
    ReservoirForecaster,
    ReservoirRegressor,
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


@pytest.mark.parametrize("model", [ReservoirRegressor(), EchoStateBaseline()])
def test_a_slightly_larger_swing_is_predicted_as_well_as_the_trained_ones(model):
    steps = np.arange(1001)
    growing = (1 + steps / 3000) * np.sin(0.3 * steps)
    model = clone(model).fit(growing[:700], growing[1:701])
    assert nmse(growing[701:], model.predict(growing[700:-1])) < 1e-5


def test_one_wild_value_does_not_spoil_a_forecast():
    sine = np.sin(0.37 * np.arange(420))
    spoilt = sine[:400].copy()
    spoilt[150] = 9999
    forecast = ReservoirForecaster(chain_reservoir(9)).fit(spoilt).forecast(20)
    assert nmse(sine[400:], forecast) < 0.05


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
    with pytest.raises(ValueError, match=r"y has 1 sample.* needs at least 2"):
        model.score(U[:3], [1, np.nan, np.nan])
    with pytest.raises(ValueError, match="y has 2 output"):
        model.score(U, np.c_[Y, Y])
    weighted = model.score(U[300:], Y[300:], sample_weight=np.arange(100) < 50)
    assert weighted == pytest.approx(model.score(U[300:350], Y[300:350]))


@pytest.mark.parametrize("model", [ReservoirRegressor(CHAIN), FeedbackRegressor()])
def test_a_washout_never_drops_a_whole_series_unnoticed(model):
    with pytest.raises(ValueError, match="washout=30 leaves nothing of series 1"):
        clone(model).set_params(washout=30).fit([U, U[:20]], [Y, Y[:20]])


@pytest.mark.parametrize("model", REGRESSORS)
def test_a_score_leaves_out_the_washout_unless_the_series_continues(model):
    model = clone(model).fit(U[:300], Y[:300])
    assert model.score(U[300:], Y[300:]) == pytest.approx(1 - nmse(Y[300:], model.predict(U[300:])))
    rows = slice(model.washout_, 300)
    assert rows.start > 0
    expected = 1 - nmse(Y[rows], model.predict(U[:300])[rows])
    assert model.score(U[:300], Y[:300]) == pytest.approx(expected)
    assert model.score([U[:300]], [Y[:300]]) == pytest.approx(expected)


def test_a_forecaster_does_not_take_a_gap_in_the_dates_for_one_step():
    steps = np.arange(len(DATED))
    rising = pd.Series(np.sin(0.4 * steps) + 0.1 * steps, DATED.index)
    model = ReservoirForecaster(chain_reservoir(6), readout=TimeSeriesRidge()).fit(rising[:150])
    assert model.score(rising[300:]) > 0.99
    assert nmse(rising[390:], model.partial_fit(rising[300:390]).forecast(10)) < 0.01

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Ridge, SGDRegressor

from qiskit_reservoir import simulate
from qiskit_reservoir.learning import ReservoirRegressor
from qiskit_reservoir.library import chain_reservoir
from qiskit_reservoir.tasks import narma

U, Y = narma(2, 900, seed=0)
LATER = np.random.default_rng(1).uniform(0, 0.5, 40)
CHAIN = chain_reservoir(3)


def in_chunks(model, inputs, targets, cuts):
    for rows in np.split(np.arange(len(inputs)), cuts):
        model.partial_fit(inputs[rows], targets[rows])
    return model


@pytest.mark.parametrize("shots", [None, 100])
@pytest.mark.parametrize("cuts", [[], [1, 2, 19, 21, 30, 500, 501], [400, 401, 402, 899]])
def test_it_equals_a_batch_fit(cuts, shots):
    options = {"washout": 20, "scaling": None, "shots": shots, "random_state": 0}
    batch = ReservoirRegressor(CHAIN, **options).fit(U, Y)
    online = in_chunks(ReservoirRegressor(CHAIN, **options), U, Y, cuts)
    assert_allclose(online.predict(LATER), batch.predict(LATER), atol=1e-9)


def test_the_first_rows_do_not_fix_the_scaling_or_the_washout():
    online = ReservoirRegressor(random_state=0).partial_fit(U[:1], Y[:1])
    with pytest.raises(NotFittedError):
        online.predict(LATER)
    in_chunks(online, U[1:260], Y[1:260], [1, 2, 5, 6, 100])
    batch = ReservoirRegressor(random_state=0).fit(U[:260], Y[:260])
    assert online.washout_ == batch.washout_
    assert_array_equal(online.predict(LATER), batch.predict(LATER))


def test_it_carries_on_from_a_reloaded_fit_through_gaps():
    targets = np.c_[Y, np.roll(U, 1)]
    targets[350:500, 0] = targets[450:600, 1] = np.nan
    model = ReservoirRegressor(CHAIN, washout=20, scaling=None)
    expected = model.fit(U, targets).predict(LATER)
    model = pickle.loads(pickle.dumps(model.fit(U[:300], targets[:300])))
    in_chunks(model, U[300:], targets[300:], [20, 160, 170, 400])
    assert_allclose(model.predict(LATER), expected, atol=1e-9)


@pytest.mark.parametrize("start", ["continue", "fresh"])
def test_each_new_series_has_its_own_washout(start):
    inputs, targets = np.split(U, [100, 450]), np.split(Y, [100, 450])
    online, batch = (ReservoirRegressor(CHAIN, washout=20, scaling=None, start=start) for _ in "ab")
    for u, y in zip(inputs, targets, strict=True):
        online.partial_fit(*((u, y) if start == "fresh" else ([u], [y])))
    assert_allclose(online.predict(LATER), batch.fit(inputs, targets).predict(LATER), atol=1e-9)


def test_memory_is_bounded():
    model, sizes = ReservoirRegressor(CHAIN), []
    for _ in range(3):
        for _ in range(20):
            model.partial_fit(U, Y)
        sizes.append(len(pickle.dumps(model)))
    assert max(sizes) < 1.2 * sizes[0] < 20 * U.nbytes


def test_a_readout_with_its_own_partial_fit():
    model = ReservoirRegressor(CHAIN, readout=SGDRegressor(shuffle=False), washout=20, scaling=None)
    features = simulate(CHAIN, np.r_[U, LATER])
    expected = SGDRegressor(shuffle=False).partial_fit(features[20:900], Y[20:])
    actual = in_chunks(model, U, Y, [300, 700]).predict(LATER)
    assert_allclose(actual, expected.predict(features[900:]), atol=1e-9)
    assert not hasattr(ReservoirRegressor(readout=Ridge()), "partial_fit")


@pytest.mark.parametrize("rows", [100, 300])
@pytest.mark.parametrize(
    ("inputs", "targets", "message"),
    [
        (U[:5], Y[:4], "X has 5 rows"),
        (U[:5], np.c_[Y, Y][:5], "y has 2 output"),
        ([0.1, np.nan], Y[:2], "X must be finite"),
        (pd.DataFrame({"heat": U[:5]}), Y[:5], "columns"),
    ],
)
def test_a_bad_chunk_changes_nothing(rows, inputs, targets, message):
    first = pd.DataFrame({"load": U[:rows]}), Y[:rows]
    model, twin = (ReservoirRegressor(CHAIN).partial_fit(*first) for _ in "ab")
    with pytest.raises(ValueError, match=message):
        model.partial_fit(inputs, targets)
    assert_array_equal(*(m.partial_fit(U[rows:], Y[rows:]).predict(LATER) for m in (model, twin)))


def test_a_channel_that_starts_to_vary_is_not_silently_ignored():
    inputs = np.c_[U, np.r_[np.zeros(600), U[600:]]]
    model = in_chunks(ReservoirRegressor(), inputs[:600], Y[:600], [300])
    with pytest.raises(ValueError, match="Channel 1 of X was constant"):
        model.partial_fit(inputs[600:], Y[600:])

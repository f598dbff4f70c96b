import pickle
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, TimeSeriesSplit

from qiskit_reservoir.learning import (
    EchoStateBaseline,
    FeedbackRegressor,
    LinearBaseline,
    MeanBaseline,
)
from qiskit_reservoir.tasks import delay, narma, nmse, parity

U, Y = narma(2, 400, seed=0)
WITH_MEMORY = [LinearBaseline(5), EchoStateBaseline(20), FeedbackRegressor()]


def test_the_mean_is_that_of_the_known_targets():
    model = MeanBaseline().fit(np.arange(6), [1, 2, np.nan, 3, 4, 10])
    assert_allclose(model.predict([7, 8]), [4, 4])


@pytest.mark.parametrize("unit", [1, 1e-15, 1e15])
def test_the_linear_model_reaches_exactly_max_delay_steps_back(unit):
    u, y = delay(4, 400, seed=0)
    reaching, short = (LinearBaseline(d).fit(unit * u[:300], y[:300]) for d in (4, 3))
    assert_allclose(reaching.predict(unit * u[300:]), y[300:], atol=1e-9)
    assert short.score(unit * u[300:], y[300:]) < 0.05


def test_only_the_network_learns_parity():
    u, y = parity(2, 600, seed=0)
    assert LinearBaseline().fit(u[:400], y[:400]).score(u[400:], y[400:]) < 0.05
    assert (
        EchoStateBaseline(50, spectral_radius=0.5).fit(u[:400], y[:400]).score(u[400:], y[400:])
        > 0.99
    )


def test_the_network_follows_its_documented_equation():
    model = EchoStateBaseline(15, spectral_radius=0.7, leak_rate=0.4, scaling=None).fit(U, Y)
    _, weights = model._system
    assert np.abs(np.linalg.eigvals(weights["W"])).max() == pytest.approx(0.7)
    x, states = np.zeros(15), []
    for u in U:
        x = 0.6 * x + 0.4 * np.tanh(weights["W"] @ x + weights["Win"][:, 0] * u + weights["bias"])
        states.append(x)
    assert_allclose(model.predict(U), model.readout_.predict(states), atol=1e-7)


def test_a_missing_extra_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "reservoirpy.nodes", None)
    with pytest.raises(ImportError, match="pip install reservoirpy"):
        EchoStateBaseline(5).fit(U, Y)


@pytest.mark.parametrize("template", WITH_MEMORY, ids=lambda model: type(model).__name__)
class TestConventions:
    def test_a_new_series_continues_the_training_series(self, template):
        model = clone(template).fit(U[:300], Y[:300])
        (whole,) = model.predict([U])
        for same in (model, model, pickle.loads(pickle.dumps(model))):
            assert_allclose(same.predict(U[300:]), whole[300:], atol=1e-9)
        assert_allclose(model.predict(U[:300]), whole[:300], atol=1e-9)
        assert model.score(U[300:], Y[300:]) == pytest.approx(1 - nmse(Y[300:], whole[300:]))
        fresh = model.set_params(start="fresh").predict(U[300:])
        assert_allclose(fresh, model.predict([U[300:]])[0])
        assert abs(fresh[0] - whole[300]) > 1e-4

    def test_lists_gaps_and_several_outputs(self, template):
        targets = np.c_[Y, -Y]
        targets[50, 0] = np.nan
        model = clone(template).fit([U[:150], U[150:]], [targets[:150], targets[150:]])
        assert model.washout_ > 0
        assert nmse(np.c_[Y, -Y][50:], model.predict(U)[50:]) < 0.3

    def test_bad_data(self, template):
        frame = pd.DataFrame({"a": U, "b": U[::-1]})
        with pytest.raises(ValueError, match="same order"):
            clone(template).fit(frame, Y).predict(frame[["b", "a"]])
        with pytest.raises(ValueError, match="400 rows"):
            clone(template).fit(U, Y[1:])


def test_a_grid_search_finds_the_delay():
    search = GridSearchCV(LinearBaseline(), {"max_delay": [1, 3]}, cv=TimeSeriesSplit(3))
    assert search.fit(*delay(3, 300, seed=0)).best_params_ == {"max_delay": 3}
    assert search.best_score_ == pytest.approx(1)

import pytest
from numpy.testing import assert_allclose

from qiskit_reservoir.learning import FeedbackRegressor
from qiskit_reservoir.library import chain_reservoir, feedback_reservoir
from qiskit_reservoir.tasks import delay

U, Y = delay(2, 500, seed=0)


def test_the_memory_comes_from_the_feedback():
    looped, open_loop = (
        FeedbackRegressor(feedback_reservoir(feedback=gain)).fit(U[:400], Y[:400])
        for gain in (0.8, 0)
    )
    assert looped.score(U[400:], Y[400:]) > 0.9
    assert open_loop.score(U[400:], Y[400:]) < 0.05
    assert looped.washout_ > open_loop.washout_ == 0


def test_predictions_are_the_readout_of_the_simulation():
    reservoir = feedback_reservoir(3)
    model = FeedbackRegressor(reservoir, scaling=None).fit(U, Y)
    assert_allclose(model.predict(U), model.readout_.predict(reservoir.simulate(U)), atol=1e-9)


def test_shots_cost_accuracy_and_repeat():
    model = FeedbackRegressor(shots=1000, random_state=0).fit(U[:150], Y[:150])
    assert 0.3 < model.score(U[150:200], Y[150:200]) < 0.99
    assert_allclose(model.predict(U[150:160]), model.predict(U[150:160]))


def test_a_plain_reservoir_is_refused():
    with pytest.raises(TypeError, match="must be a FeedbackReservoir"):
        FeedbackRegressor(chain_reservoir(3)).fit(U, Y)

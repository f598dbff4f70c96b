"""Shots that were paid for outlast a job that fails."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from qiskit.primitives import BaseSamplerV2
from sklearn.linear_model import Ridge

from qiskit_reservoir import simulate
from qiskit_reservoir.learning import ReservoirForecaster, ReservoirRegressor
from qiskit_reservoir.library import chain_reservoir
from qiskit_reservoir.primitives import IncompleteRunError, ReservoirEstimator, ReservoirSampler

CHAIN = chain_reservoir(2)
SINE = 0.5 * np.sin(0.9 * np.arange(12))


class Failing(BaseSamplerV2):
    """The first attempt to fetch the result of one job raises ``error``."""

    def __init__(self, number, error):
        self.inner, self.jobs, self.number, self.error = ReservoirSampler(seed=0), 0, number, error

    def run(self, pubs, *, shots=None):
        self.jobs += 1
        job = self.inner.run(pubs, shots=shots)
        if self.jobs == self.number:

            def fail():
                del job.result
                raise self.error

            job.result = fail
        return job


@pytest.mark.parametrize(
    ("error", "raised"), [(OSError, IncompleteRunError), (KeyboardInterrupt, KeyboardInterrupt)]
)
def test_a_failed_fit_hands_over_its_job(error, raised):
    sampler = Failing(1, error)
    model = ReservoirRegressor(
        CHAIN, washout=0, scaling=None, shots=10_000, estimator=ReservoirEstimator(sampler)
    )
    with pytest.raises(raised) as caught:
        model.fit(SINE, SINE)
    assert not hasattr(model, "readout_")
    assert_allclose(caught.value.job.retry().result()[0].data.evs, simulate(CHAIN, SINE), atol=0.05)
    assert sampler.jobs == 1


def test_a_failed_forecast_hands_over_its_finished_steps():
    model = ReservoirForecaster(CHAIN, readout=Ridge(0.1)).fit(10 + SINE)
    expected = model.forecast(2)
    estimator = ReservoirEstimator(Failing(3, OSError))
    model.set_params(estimator=estimator, shots=20_000, max_device_steps=5)
    with pytest.raises(IncompleteRunError) as caught:
        model.forecast(5)
    assert_allclose(np.ravel(caught.value.forecast), expected, atol=0.03)

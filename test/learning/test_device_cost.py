import numpy as np

from qiskit_reservoir.learning import ReservoirClassifier, ReservoirRegressor
from qiskit_reservoir.library import chain_reservoir
from qiskit_reservoir.primitives import ReservoirEstimator, ReservoirSampler

U = np.random.default_rng(0).uniform(size=30)


class Counting(ReservoirSampler):
    circuits = 0

    def run(self, pubs, *, shots=None):
        job = super().run(pubs, shots=shots)
        self.circuits += sum(result.data.size for result in job.result())
        return job


def test_only_rows_that_are_used_get_circuits():
    sampler = Counting(seed=0)
    options = {"washout": 5, "shots": 10, "estimator": ReservoirEstimator(sampler, window=3)}
    targets = np.where(np.arange(20) < 18, U[:20], np.nan)
    model = ReservoirRegressor(chain_reservoir(2), **options).fit(U[:20], targets)
    assert sampler.circuits == 13
    model.predict(U[20:])
    assert sampler.circuits == 13 + 10
    ReservoirClassifier(chain_reservoir(2), **options).fit(U.reshape(3, 10), [0, 1, 1])
    assert sampler.circuits == 13 + 10 + 3 * 5

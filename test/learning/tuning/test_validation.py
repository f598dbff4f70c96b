from itertools import pairwise

import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from qiskit_reservoir.learning.tuning.validation import ALPHAS, Validation
from qiskit_reservoir.tasks import nmse


def forward_nmse(features, target, alpha):
    edges = [len(target) * k // 4 for k in range(1, 5)]
    predictions = [
        make_pipeline(StandardScaler(), Ridge(alpha * start, solver="svd"))
        .fit(features[:start], target[:start])
        .predict(features[start:stop])
        for start, stop in pairwise(edges)
    ]
    return nmse(target[edges[0] :], np.concatenate(predictions))


@pytest.mark.parametrize(("rows", "width"), [(83, 4), (40, 15)])
def test_the_loss_is_that_of_scikit_learns_ridge_trained_only_on_the_past(rows, width):
    rng = np.random.default_rng(rows)
    clean = np.c_[rng.normal(size=(rows, width)), np.ones(rows)]
    features = clean + 0.1 * rng.normal(size=(2, *clean.shape)) * (np.arange(width + 1) < width)
    targets = clean @ rng.normal(size=(width + 1, 2)) + [0.1, 3] * rng.normal(size=(rows, 2))
    usable = rng.random((rows, 2)) < 0.9
    best = [
        min(
            np.mean([forward_nmse(draw[known], target[known], alpha) for draw in features])
            for alpha in ALPHAS
        )
        for target, known in zip(targets.T, usable.T, strict=True)
    ]
    residuals, rescore = Validation(targets, usable)(features)
    assert residuals @ residuals == pytest.approx(np.mean(best), rel=1e-6)
    np.testing.assert_array_equal(rescore(features), residuals)

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import Ridge
from sklearn.utils.estimator_checks import parametrize_with_checks

from qiskit_reservoir.learning import TimeSeriesRidge
from qiskit_reservoir.learning.ridge import split_outputs


def slow_fit(features, target, alphas):
    """The documented procedure, with one scikit-learn fit for each block and penalty."""
    scaled = (features - features.mean(axis=0)) / features.std(axis=0)

    def fitted(rows, alpha):
        return Ridge(alpha=rows * alpha, solver="svd").fit(scaled[:rows], target[:rows])

    starts = range(0, len(target), 2 ** max(int(np.ceil(np.log2(len(target) / 12))), 0))
    edges = [*starts[len(starts) // 2 :], len(target)]
    errors = [
        sum(
            np.sum((fitted(start, alpha).predict(scaled[start:stop]) - target[start:stop]) ** 2)
            for start, stop in pairwise(edges)
        )
        for alpha in alphas
    ]
    alpha = alphas[np.argmin(errors)]
    return alpha, fitted(len(target), alpha).predict(scaled)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(rows=st.sampled_from([10, 37, 200, 9000]), width=st.integers(1, 25), seed=st.integers(0, 99))
def test_agrees_with_a_loop_over_scikit_learn_fits(rows, width, seed):
    rng = np.random.default_rng(seed)
    features = rng.normal(size=(rows, width)) * rng.uniform(0.1, 10, width) + rng.normal(size=width)
    noise = rng.normal(size=(rows, 2)) * [0.1, 30]
    targets = features @ rng.normal(size=(width, 2)) + noise + 5
    alphas = [1e-4, 1e-2, 1.0, 100.0]

    model = TimeSeriesRidge(alphas).fit(features, targets)

    for output in range(2):
        alpha, prediction = slow_fit(features, targets[:, output], alphas)
        assert model.alpha_[output] == alpha
        np.testing.assert_allclose(model.predict(features)[:, output], prediction, atol=1e-8)


@settings(max_examples=15, deadline=None, derandomize=True)
@given(cuts=st.sets(st.integers(2, 499), max_size=8), width=st.integers(1, 30))
def test_any_chunks_give_the_batch_fit(cuts, width):
    rng = np.random.default_rng(width)
    features = rng.normal(size=(500, width)).cumsum(axis=0) + 1e3
    targets = features[:, :1] + rng.normal(size=(500, 2)) * [0.1, 30]
    batch, online = TimeSeriesRidge().fit(features, targets), TimeSeriesRidge()
    for rows in np.split(np.arange(500), sorted(cuts)):
        online.partial_fit(features[rows], targets[rows])
    np.testing.assert_allclose(online.predict(features), batch.predict(features), atol=1e-7)
    alone = TimeSeriesRidge().fit(features, targets[:, 1]).predict(features)
    np.testing.assert_allclose(split_outputs(online)[1].predict(features), alone, atol=1e-7)


def test_validation_in_time_order_sees_through_spurious_regression():
    """Unrelated random walks predict each other's shuffled rows, but not each other's future."""
    walks = np.random.default_rng(0).normal(size=(1000, 41)).cumsum(axis=0)
    assert TimeSeriesRidge().fit(walks[:, 1:], walks[:, 0]).alpha_ > 1e-3


def test_round_off_is_not_magnified():
    rng = np.random.default_rng(1)
    target = rng.normal(size=100)
    features = np.c_[1e-15 * target, np.full(100, 0.3), 1e6 + 1e-9 * target]
    model = TimeSeriesRidge().fit(features, target)
    assert not model.coef_.any()
    assert model.intercept_ == pytest.approx(target.mean())


def test_nearly_collinear_features_keep_their_weak_direction():
    strong, weak = np.random.default_rng(2).normal(size=(2, 500))
    features = np.c_[strong, strong + 1e-5 * weak, strong]
    np.testing.assert_allclose(
        TimeSeriesRidge().fit(features, weak).predict(features), weak, atol=2e-3
    )


@pytest.mark.parametrize("alphas", [[], [0.0], [-1.0], [np.nan]])
def test_bad_penalties(alphas):
    with pytest.raises(ValueError, match="alphas must be positive"):
        TimeSeriesRidge(alphas).fit(np.eye(5), np.arange(5))


@parametrize_with_checks([TimeSeriesRidge()])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)

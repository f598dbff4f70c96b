import numpy as np
import pytest
from scipy.signal import lfilter

from qiskit_reservoir.experiments.characterization.decay import fit_decay, fit_squares
from qiskit_reservoir.experiments.characterization.halves import Halves
from qiskit_reservoir.experiments.lengths import FALSE_ALARM, Measured, Squares, length_of

SIGMA = 0.04


def noisy(exact, rng):
    draws = SIGMA * rng.standard_normal((301, *exact.shape))
    return Measured(exact + draws[0], np.full(exact.shape, SIGMA**2), draws[1:])


@pytest.mark.parametrize("factor", [0.05, 0.5, 0.97, 1.0, 1.1])
def test_an_exponential_is_fitted_exactly(factor):
    fitted = fit_squares(3 * factor ** (2.0 * np.arange(20)), 0.01)
    assert fitted == pytest.approx((3, factor**2), rel=1e-4)


@pytest.mark.parametrize("factor", [0.1, 0.6, 0.99])
def test_a_decays_interval_covers_it_and_is_not_inflated(factor):
    rng = np.random.default_rng(1)
    exact = np.outer(factor ** np.arange(20), [1.2, -0.5, 0.1])
    fits = [fit_decay(Squares.of(noisy(exact, rng)), 1024) for _ in range(100)]
    misses = np.array([abs(fit.factor - factor) / fit.shot_error for fit in fits])
    assert (misses < 1.96).sum() >= 90
    assert np.median(misses) > 0.35


@pytest.mark.parametrize("features", [1, 3, 12])
@pytest.mark.parametrize("length", [0, 0.04, 0.1, 0.2, 1])
def test_a_lengths_interval_covers_it_down_to_zero(features, length):
    rng = np.random.default_rng(2)
    exact = np.full(features, length / features**0.5)
    squares = [Squares.of(noisy(exact, rng)) for _ in range(300)]
    value, error, low, high = np.array(list(map(length_of, squares))).T
    assert (abs(value - length) <= 1.96 * error).mean() >= 0.92
    assert ((low <= length) & (length <= high)).mean() >= 0.92
    if length in (0, 1):
        alarms = np.mean([square.chance < FALSE_ALARM for square in squares])
        assert alarms == pytest.approx(length, abs=0.015)


@pytest.mark.parametrize("variances", [[1.0], [1.0] * 150, [1] + [0.05] * 20, [1, 0.5, 0.2, 0]])
def test_a_rare_length_of_pure_noise_gets_its_true_chance(variances):
    rng, variances = np.random.default_rng(6), np.tile(variances, (20, 1))
    distinct, counts = np.unique(variances[0], return_counts=True)
    rare = np.quantile(rng.chisquare(counts, (200_000, len(counts))) @ distinct, 1 - 1e-3)
    values = np.sqrt(rare * variances / variances[0].sum())
    noise = np.sqrt(variances) * rng.standard_normal((500, *variances.shape))
    assert 0.7e-3 < np.median(Squares.of(Measured(values, variances, noise)).chance) < 1.5e-3


@pytest.mark.parametrize(
    ("factor", "walk", "jitter"), [(0.95, 0.1, 0), (0.8, 0.1, 0), (0.5, 0.2, 0), (0.9, 0, 0.15)]
)
def test_a_decays_interval_covers_the_rate_of_other_inputs(factor, walk, jitter):
    rng, misses = np.random.default_rng(7), []
    for _ in range(50):
        logs = np.cumsum(np.log(factor) + rng.normal(0, walk, 20)) + rng.normal(0, jitter, 20)
        fit = fit_decay(Squares.of(noisy(np.outer(np.exp(logs), [1.5, -0.8, 0.1]), rng)), 1024)
        misses.append(abs(fit.factor - factor) / fit.error)
    assert np.mean(np.array(misses) < 1.96) >= 0.85
    assert np.median(misses) > 0.25


@pytest.mark.parametrize("correlation", [0, 0.8])
def test_stationary_series_seldom_raise_an_alarm(correlation):
    rows = lfilter([1], [1, -correlation], np.random.default_rng(3).normal(size=(300, 150, 4)), 1)
    assert np.mean([Halves.of(series[50:]).chance < 0.01 for series in rows]) <= 0.03


@pytest.mark.parametrize(("kind", "shift", "gain"), [(0, 1.5, 1), (1, 0, 4)])
def test_a_change_of_mean_or_variance_is_found(kind, shift, gain):
    rows = np.random.default_rng(4).normal(size=(100, 3))
    rows[50:, 1] = gain * rows[50:, 1] + shift
    halves = Halves.of(rows)
    assert halves.chance < 0.01
    assert np.abs(halves.scores).argmax() == 3 * kind + 1


def test_a_steady_drift_is_not_taken_for_correlation():
    rows = np.linspace(0, 1, 60)[:, None] + 0.02 * np.random.default_rng(5).normal(size=(60, 2))
    assert Halves.of(rows).chance < 1e-6

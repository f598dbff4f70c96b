import dataclasses
import pickle

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy import signal, stats

from qiskit_reservoir import simulate
from qiskit_reservoir.analysis import Capacity, estimate_capacity, exact_capacity
from qiskit_reservoir.library import chain_reservoir, multiplicative_reservoir
from test.analysis.capacity.test_exact import r2, r3

DRAWS = {
    "uniform": lambda rng, n: rng.uniform(-1, 1, n),
    "normal": lambda rng, n: rng.normal(5, 3, n),
    "exponential": lambda rng, n: rng.exponential(size=n),
    "binary": lambda rng, n: rng.integers(2, size=n),
    "spikes": lambda rng, n: rng.random(n) < 0.1,
    "poisson": lambda rng, n: rng.poisson(1.0, n),
}


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def taps(inputs, delays):
    return np.column_stack([np.roll(inputs, delay, axis=0) for delay in delays]).astype(float)


def leaky(values, decay):
    return signal.lfilter([np.sqrt(1 - decay**2)], [1, -decay], values, axis=0)


def orbit(step, rows=3000):
    values = [0.3141]
    for _ in range(rows - 1):
        values.append(step(values[-1]))
    return np.array(values)


def assert_within_errors(result, expected):
    for degree, value in expected.items():
        error = result.by_degree_error[degree]
        assert error < 0.02 * max(value, 1)
        assert result.by_degree[degree] == pytest.approx(value, abs=3.5 * error + 2e-3)


class TestKnownValues:
    @pytest.mark.parametrize("draw", DRAWS.values(), ids=DRAWS)
    def test_a_delay_line_holds_one_per_tap(self, draw, rng):
        inputs = draw(rng, 20_000)
        result = estimate_capacity(inputs, taps(inputs, range(4)), max_degree=2)
        assert result.rank == 4
        assert_allclose(result.by_delay[:6], [1, 1, 1, 1, 0, 0], atol=2e-3)
        assert_within_errors(result, {1: 4, 2: 0})

    @pytest.mark.parametrize(
        ("reservoir", "shots", "expected"),
        [
            (r2(), None, {1: 1.976034, 2: 0}),
            (r2("all"), None, {1: 3.820813, 2: 3.787202}),
            (r3(), 1000, {1: 1.757932, 2: 0.593411}),
            (r3("all"), None, {1: 5.060302, 2: 11.004656}),
        ],
    )
    def test_spin_reservoirs(self, reservoir, shots, expected, rng):
        inputs = rng.uniform(-1, 1, 60_000)
        features = simulate(reservoir, inputs, shots=shots, seed=1)
        result = estimate_capacity(inputs, features, max_degree=2, max_delay=(99, 9))
        assert_within_errors(result, expected)
        assert result.rank == exact_capacity(reservoir).rank

    def test_the_multiplicative_reservoir(self, rng):
        inputs, q = rng.uniform(-1, 1, 50_000), 0.9**2 / 3
        features = simulate(multiplicative_reservoir(0.9), inputs)
        result = estimate_capacity(inputs, features, max_degree=3)
        assert_within_errors(result, {d: (1 - q) * q ** (d - 1) for d in (1, 2, 3)})

    @pytest.mark.parametrize(
        ("reservoir", "distribution", "shape"),
        [
            (chain_reservoir(3, channels=2, seed=1), stats.uniform(-1, 2), (40_000, 2)),
            (r3(), stats.bernoulli(0.3), 40_000),
            (r3(), stats.beta(2, 5), 40_000),
        ],
    )
    def test_default_delays_agree_with_exact_capacity(self, reservoir, distribution, shape, rng):
        inputs = distribution.rvs(shape, random_state=rng)
        result = estimate_capacity(inputs, simulate(reservoir, inputs), max_degree=2)
        exact = exact_capacity(reservoir, max_degree=2, distribution=distribution)
        assert_within_errors(result, exact.by_degree)

    def test_parity_of_bits_is_one_target(self, rng):
        bits = rng.integers(2, size=5000)
        result = estimate_capacity(bits, taps(bits, (0, 2, 5)).sum(axis=1) % 2, max_degree=3)
        assert result.profiles[2][5] == pytest.approx(1, abs=0.02)
        assert result.total == pytest.approx(1, abs=0.03)

    @pytest.mark.parametrize("decay", [0, 0.99])
    def test_noise_scores_zero(self, decay, rng):
        noise = leaky(rng.normal(size=(5000, 20)), decay)
        result = estimate_capacity(rng.uniform(size=5000), noise, max_degree=2, max_delay=(50, 15))
        bias = result.rank * (51 + 16 * 17 / 2) / result.rows
        assert abs(result.total) < 2 * result.total_error < bias / 2


class TestDefaults:
    def test_slow_memory_is_followed_to_its_end(self, rng):
        inputs = rng.normal(size=200_000)
        result = estimate_capacity(inputs, leaky(inputs, 0.99))
        assert 300 < result.max_delay[0] < 2000
        assert result.total == pytest.approx(1, abs=3 * result.total_error)

    def test_memory_is_found_beyond_a_gap(self, rng):
        inputs = rng.uniform(-1, 1, 5000)
        result = estimate_capacity(inputs, taps(inputs, [0, 300]))
        assert result.by_delay[300] == pytest.approx(1)

    def test_memory_longer_than_the_series_is_refused(self, rng):
        inputs = rng.uniform(-1, 1, (300, 16))
        with pytest.raises(ValueError, match="not yet negligible at delay 7"):
            estimate_capacity(list(inputs), [leaky(series, 0.95) for series in inputs])

    def test_degrees_that_a_few_extreme_inputs_dominate_are_refused(self, rng):
        inputs = rng.lognormal(0, 2, 5000)
        with pytest.raises(ValueError, match="do not determine the capacity"):
            estimate_capacity(inputs, inputs[:, None] ** [1, 2, 3], max_degree=3)

    def test_washout_outlasts_a_large_transient(self, rng):
        inputs = rng.uniform(-1, 1, 2000)
        result = estimate_capacity(inputs, inputs + 1e4 * 0.97 ** np.arange(2000))
        assert result.by_delay[0] > 0.999


class TestFormsOfData:
    @pytest.fixture
    def data(self, rng):
        inputs = rng.uniform(-1, 1, 1200)
        return inputs, np.tanh(taps(inputs, range(3)) @ rng.normal(size=(3, 4)) + 0.3)

    @pytest.mark.parametrize(
        "change",
        [
            lambda u, x: (u, x * [1e-6, 1, 1e3, 1e6]),
            lambda u, x: (u * 1e-100, x * 1e-100),
            lambda u, x: (u + 1e6, x + 1e6),
            lambda u, x: (u, np.column_stack([x, x @ np.ones((4, 3)), np.full(len(x), 0.1)])),
            lambda u, x: (u, np.column_stack([x, 1e-17 * u**2])),
            lambda u, x: (u.tolist(), x.tolist()),
            lambda u, x: (pd.Series(u), pd.DataFrame(x)),
            lambda u, x: (u.astype("float32"), x.astype("float32")),
            lambda u, x: ([u, u[:3]], [x, x[:3]]),
        ],
    )
    def test_the_result_is_unchanged(self, change, data):
        options = {"max_degree": 2, "max_delay": 4, "washout": 10}
        result, clean = (estimate_capacity(*pair, **options) for pair in (change(*data), data))
        assert result.rank == 4
        assert_allclose(result.to_dataframe(), clean.to_dataframe(), atol=1e-5)

    def test_constants_and_round_off_hold_nothing(self, data):
        inputs, _ = data
        for features in (np.ones(len(inputs)), (1 + 3e-16 * inputs) - 1):
            result = estimate_capacity(inputs, features)
            assert (result.rank, result.total) == (0, pytest.approx(0, abs=1e-9))

    def test_delays_do_not_cross_between_series(self, rng):
        inputs = [rng.normal(size=length) for length in rng.integers(2, 30, 200)]
        features = [taps(series, [2]) for series in inputs]
        result = estimate_capacity(inputs, features, max_delay=3, washout=0)
        assert result.by_delay[2] == pytest.approx(1)
        assert result.rows == sum(max(len(series) - 3, 0) for series in inputs)

    @pytest.mark.parametrize(
        ("change", "options", "message"),
        [
            (lambda u, x: (u[1:], x), {}, "one row for each row"),
            (lambda u, x: (u, x * np.nan), {}, "features must be finite"),
            (lambda u, x: (0 * u, x), {}, "channel 0 is constant"),
            (lambda u, x: (u[:14], x[:14]), {}, "Too few rows"),
            (lambda u, x: (u, x), {"washout": 5000}, "Too few rows"),
            (lambda u, x: (u, x), {"washout": -1}, "washout must be at least 0"),
            (lambda u, x: (u, x), {"max_delay": (3, 4)}, "one per degree"),
            (lambda u, x: (u, x), {"max_degree": 5, "max_delay": 500}, "the limit is 500,000"),
        ],
    )
    def test_bad_arguments(self, change, options, message, data):
        with pytest.raises(ValueError, match=message):
            estimate_capacity(*change(*data), **options)


class TestIndependence:
    @pytest.mark.parametrize(
        "draw",
        [
            pytest.param(lambda rng: leaky(rng.normal(size=3000), 0.15), id="autocorrelated"),
            pytest.param(lambda rng: leaky(rng.normal(size=150), 0.7), id="short"),
            pytest.param(lambda rng: np.sin(0.7 * np.arange(3000)), id="sine"),
            pytest.param(lambda rng: np.tile(rng.normal(size=1000), 3), id="long period"),
            pytest.param(lambda rng: [rng.normal(size=500)] * 2, id="repeated series"),
            pytest.param(lambda rng: orbit(lambda u: 4 * u * (1 - u)), id="logistic map"),
            pytest.param(lambda rng: orbit(lambda u: np.cos(11 * np.arccos(u))), id="folded map"),
            pytest.param(lambda rng: signal.max_len_seq(15, length=3000)[0], id="shift register"),
            pytest.param(lambda rng: rng.normal(size=(3000, 2)) @ [[1, 0.3], [0, 1]], id="mixed"),
            pytest.param(lambda rng: taps(rng.normal(size=3000), (0, 40)), id="delayed channel"),
            pytest.param(lambda rng: rng.normal(size=(3000, 1)) ** [1, 2], id="squared channel"),
        ],
    )
    def test_dependent_inputs_are_refused(self, draw, rng):
        inputs = draw(rng)
        with pytest.raises(ValueError, match="independent and identically distributed"):
            estimate_capacity(inputs, inputs)

    @pytest.mark.parametrize("draw", DRAWS.values(), ids=DRAWS)
    def test_independent_inputs_pass(self, draw, rng):
        for rows in np.geomspace(100, 3000, 8).astype(int):
            inputs = draw(rng, (rows, 2))
            assert estimate_capacity(inputs, inputs, max_delay=0).total == pytest.approx(2)


@pytest.mark.parametrize("rows", [120, 500])
def test_intervals_cover_the_truth_on_short_series(rows, rng):
    curve = 0.36 * 0.64 ** np.arange(8) / 1.25
    results = []
    for _ in range(200):
        inputs = rng.uniform(-(3**0.5), 3**0.5, rows)
        features = rng.normal(0, 0.5, (rows, 4))
        features[:, 0] += leaky(inputs, 0.8)
        results.append(estimate_capacity(inputs, features, max_delay=7, check_inputs=False))
    misses = np.array([result.total - curve.sum() for result in results])
    errors = np.array([result.total_error for result in results])
    assert abs(misses.mean()) < 0.25 * misses.std()
    assert errors.mean() < 1.5 * misses.std()
    assert np.mean(abs(misses) < 1.96 * errors) > 0.9
    assert np.mean([abs(r.by_delay - curve) < 1.96 * r.by_delay_error for r in results]) > 0.93


class TestResult:
    result = Capacity(([0.5, 0.25], [0.125]), 2, 90, None, ([0.1, 0.2], [0.3]), (0.2, 0.3), 0.4)

    def test_sums_table_and_summary(self):
        assert (self.result.total, self.result.by_degree) == (0.875, {1: 0.75, 2: 0.125})
        table = [[1, 0, 0.5, 0.1], [1, 1, 0.25, 0.2], [2, 0, 0.125, 0.3]]
        assert_allclose(self.result.to_dataframe(), table)
        assert "0.8750 +/- 0.4 (rank 2, estimated from 90 rows)" in str(self.result)

    def test_a_pickled_copy_is_equal_and_frozen(self):
        copy = pickle.loads(pickle.dumps(self.result))
        assert copy.to_dataframe().equals(self.result.to_dataframe())
        with pytest.raises(dataclasses.FrozenInstanceError):
            copy.rank = 3
        with pytest.raises(ValueError, match="read-only"):
            copy.by_delay[0] = 0

    def test_plots(self):
        for result in (self.result, Capacity(([0.5, 0.25],), 1)):
            ax = Figure().subplots()
            assert result.plot(ax) is ax
            assert ax.has_data()


def test_the_plot_by_degree_has_error_bars():
    inputs = np.random.default_rng(0).uniform(-1, 1, 500)
    result = estimate_capacity(inputs, inputs + inputs**2, max_degree=2, max_delay=2)
    (bars,) = result.plot(Figure().subplots()).collections
    heights = [np.ptp(segment[:, 1]) / 2 for segment in bars.get_segments()]
    assert heights == pytest.approx(list(result.by_degree_error.values()))


def test_a_huge_degree_is_refused():
    inputs = np.random.default_rng(0).uniform(-1, 1, 500)
    with pytest.raises(ValueError, match="max_degree must be at most 100"):
        estimate_capacity(inputs, inputs, max_degree=10**9)


def test_memory_that_is_too_thin_for_any_one_delay_is_counted():
    rng = np.random.default_rng(0)
    inputs = rng.uniform(-1, 1, 10_000)
    # Each of 30 features holds 0.015, spread over its own 20 delays.
    features = rng.normal(size=(len(inputs), 30))
    for delay in range(600):
        features[:, delay % 30] += rng.choice([-1, 1]) * 0.0478 * np.roll(inputs, delay)
    result = estimate_capacity(inputs, features)
    assert result.total == pytest.approx(0.45, abs=3 * result.total_error)
    assert result.total_error < 0.04

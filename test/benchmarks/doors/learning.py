"""The estimators, against the same models written with NumPy and scikit-learn."""

import numpy as np
from numpy.testing import assert_allclose
from scipy.optimize import least_squares
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import RidgeClassifierCV, RidgeCV
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from qiskit_reservoir import Stream
from qiskit_reservoir.learning import (
    ReservoirClassifier,
    ReservoirForecaster,
    ReservoirRegressor,
    ReservoirTransformer,
    TimeSeriesRidge,
    tune,
)
from qiskit_reservoir.library import chain_reservoir, chain_template
from qiskit_reservoir.tasks import mackey_glass, nmse

from . import learning_peers as peers
from .learning_peers import Chains
from .race import SIZES, Door, Race

WASHOUT = 10


def scale(size, small, large):
    return dict(zip(SIZES, (small, large, 10 * large), strict=True))[size]


def reservoir():
    return chain_reservoir(15, channels=2, seed=1)


def series(rows):
    """Two channels, whose first two rows hold their extremes, and a target that needs memory."""
    rng = np.random.default_rng(rows)
    X = np.r_[[[-1, -1], [1, 1]], rng.uniform(-1, 1, (rows - 2, 2))]
    return 5 + 3 * X, np.roll(X[:, 0], 1) + X[:, 0] * X[:, 1] + rng.normal(0, 0.05, rows)


def ragged(count):
    lengths = np.random.default_rng(count).integers(15, 46, count)
    return (np.split(part, lengths.cumsum()[:-1]) for part in series(lengths.sum()))


def joined(sequences):
    return np.concatenate(sequences), np.array([len(sequence) for sequence in sequences])


def close(ours, theirs):
    assert_allclose(np.concatenate(ours, axis=None), np.concatenate(theirs, axis=None), atol=1e-6)


def similar(ours, theirs):
    """Each picks its own penalty."""
    assert nmse(theirs, ours) < 0.02


def fit(size):
    X, y = series(scale(size, 700, 15_000))

    def numpy():
        chains, scaled = Chains.of(reservoir()), peers.scaler(X)
        features, state = chains.run(scaled(X))
        weights, _ = peers.validated_ridge(peers.block_grams(features[WASHOUT:], y[WASHOUT:], 12))
        return weights[0] + chains.run(scaled(X[:50]), state)[0] @ weights[1:]

    model = ReservoirRegressor(washout=WASHOUT)
    return Race(
        lambda: model.set_params(reservoir=reservoir()).fit(X, y).predict(X[:50]),
        {"NumPy": numpy},
        similar,
    )


def fitted():
    """A model, and the peer's chains, scaling, readout and state after the same training."""
    X, y = series(500)
    model = ReservoirRegressor(reservoir()).fit(X, y)
    chains, scaled, ridge = Chains.of(model.reservoir_), peers.scaler(X), model.readout_
    state = chains.run(scaled(X))[1]
    return model, chains, scaled, lambda rows: rows @ ridge.coef_ + ridge.intercept_, state


def predict_long(size):
    X = series(scale(size, 300, 15_000))[0]
    model, chains, scaled, readout, state = fitted()
    peer = {"NumPy": lambda: readout(chains.run(scaled(X), state)[0])}
    return Race(lambda: model.predict(X), peer, close)


def predict_short(size):
    X, _ = ragged(scale(size, 20, 600))
    model, chains, scaled, readout, _ = fitted()

    def numpy():
        values, lengths = joined(X)
        return np.split(readout(chains.run_each(scaled(values), lengths)), lengths.cumsum()[:-1])

    return Race(lambda: model.predict(X), {"NumPy": numpy}, close)


def predict_rows(size):
    rows = series(scale(size, 10, 50))[0][:, None]
    model, chains, scaled, readout, state = fitted()
    trained = Stream(model.reservoir_)
    trained.run(model.scaling_(series(500)[0]))

    def ours():
        stream = trained.copy()
        return [model.readout_.predict(stream.run(model.scaling_(row))) for row in rows]

    def numpy():
        states, predictions = state, []
        for row in rows:
            features, states = chains.step(scaled(row), states)
            predictions.append(readout(features))
        return predictions

    return Race(ours, {"NumPy": numpy}, close)


def transform(size):
    X = series(scale(size, 300, 15_000))[0]
    return Race(
        lambda: ReservoirTransformer(reservoir()).fit_transform(X),
        {"NumPy": lambda: Chains.of(reservoir()).run(peers.scaler(X)(X))[0]},
        assert_close,
    )


def assert_close(ours, theirs):
    assert_allclose(ours, theirs, atol=1e-6)


def partial_fit(size):
    count = scale(size, 4, 24)
    X, y = (np.split(part, count) for part in series(500 * count))

    def ours():
        model = ReservoirRegressor(reservoir(), washout=WASHOUT)
        for chunk in zip(X, y, strict=True):
            model.partial_fit(*chunk)
        return model.predict(X[1][:50])

    def numpy():
        chains, scaled, state, grams = Chains.of(reservoir()), peers.scaler(X[0]), None, []
        for inputs, target in zip(X, y, strict=True):
            features, state = chains.run(scaled(inputs), state)
            rows = slice(0 if grams else WASHOUT, None)
            grams.append(peers.gram_of(features[rows], target[rows]))
        blocks = [part.sum(axis=0) for part in np.array_split(np.array(grams), min(count, 12))]
        weights, _ = peers.validated_ridge(blocks)
        return weights[0] + chains.run(scaled(X[1][:50]), state)[0] @ weights[1:]

    return Race(ours, {"NumPy": numpy}, similar)


def labelled(count):
    """Ragged sequences whose class is the lag at which the second channel repeats the first."""
    sequences, labels = next(ragged(count)), np.arange(count) % 3
    for rows, lag in zip(sequences, labels, strict=True):
        rows[:, 1] = np.roll(rows[:, 0], lag)
    return sequences, labels


def kernel_ridge(count, width):
    kernel = Nystroem(gamma=0.5 / width, n_components=min(count, 512), random_state=0)
    return make_pipeline(StandardScaler(), kernel, RidgeClassifierCV(np.logspace(-6, 2, 17)))


def mostly_equal(ours, theirs):
    assert np.mean(ours == theirs) > 0.9


def classifier_fit(size):
    X, y = labelled(scale(size, 45, 150))

    def numpy():
        """Both strategies over five folds, as ``strategy="auto"`` has them, then the pooled fit."""
        values, lengths = joined(X)
        features = Chains.of(reservoir()).run_each(peers.scaler(values)(values), lengths)
        table, owners = peers.pool(features, lengths), np.repeat(np.arange(len(y)), lengths)
        cross_val_score(kernel_ridge(4 * len(y) // 5, table.shape[1]), table, y)
        for train, _ in StratifiedKFold(5).split(y, y):
            rows = np.isin(owners, train)
            linear = make_pipeline(StandardScaler(), RidgeClassifierCV(np.logspace(-6, 2, 17)))
            linear.fit(features[rows], y[owners[rows]]).decision_function(features[~rows])
        return kernel_ridge(*table.shape).fit(table, y).predict(table[:30])

    return Race(
        lambda: ReservoirClassifier(reservoir()).fit(X, y).predict(X[:30]),
        {"NumPy, scikit-learn": numpy},
        mostly_equal,
    )


def classifier_predict(size):
    (X, y), (new, _) = labelled(300), labelled(scale(size, 20, 400))
    model = ReservoirClassifier(reservoir(), strategy="pooled").fit(X, y)
    chains, scaled = Chains.of(model.reservoir_), peers.scaler(np.concatenate(X))

    def table(sequences):
        values, lengths = joined(sequences)
        return peers.pool(chains.run_each(scaled(values), lengths), lengths)

    readout = kernel_ridge(*table(X).shape).fit(table(X), y)
    peer = {"NumPy, scikit-learn": lambda: readout.predict(table(new))}
    return Race(lambda: model.predict(new), peer, mostly_equal)


def forecast(size):
    horizon, X = scale(size, 100, 1500), np.sin(0.3 * np.arange(300)[:, None])
    model = ReservoirForecaster(chain_reservoir(21), readout=TimeSeriesRidge([1e-6])).fit(X)
    chains, ridge, scaling = Chains.of(model.reservoir_), model.readout_, model.scaling_
    seen, state = chains.run(scaling(X))

    def numpy():
        features, states, path = seen[-1:], state, np.empty((horizon, 1, 1))
        for position in path:
            position[:] = features @ ridge.coef_ + ridge.intercept_
            features, states = chains.step(position, states)
        return scaling.centre + path[:, 0] * scaling.radius / 0.8

    return Race(lambda: model.forecast(horizon), {"NumPy": numpy}, similar)


def tuning(size):
    """The start, its derivatives and nothing more: all that a search repeats."""
    u, y = mackey_glass(scale(size, 200, 800), horizon=5, seed=0)
    alphas = np.logspace(2, -10, 25)

    def numpy():
        start, inputs = chain_template(9).start, peers.scaler(u)(u)[:, None]

        def error(angles):
            features = Chains.at(dict(zip(start, angles, strict=True))).run(inputs)[0]
            grams = peers.block_grams(features[WASHOUT:], y[WASHOUT:], 4)
            validated = y[WASHOUT:][(len(y) - WASHOUT) // 4 :]
            return np.sqrt(
                peers.validated_ridge(grams, alphas)[1] / validated.var() / len(validated)
            )

        return 2 * least_squares(error, list(start.values()), max_nfev=1).cost

    return Race(
        lambda: tune(u, y, num_qubits=9, washout=WASHOUT, evaluations=26, seed=0).start_loss,
        {"NumPy, SciPy": numpy},
        lambda ours, theirs: assert_allclose(ours, theirs, rtol=1e-2),
    )


def ridge(size):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(scale(size, 400, 8000), 45))
    y = X @ rng.normal(size=(45, 3)) + rng.normal(size=(len(X), 3))
    peer = make_pipeline(StandardScaler(), RidgeCV(len(X) * peers.ALPHAS, alpha_per_target=True))
    return Race(
        lambda: TimeSeriesRidge().fit(X, y).predict(X[:99]),
        {"scikit-learn's RidgeCV": lambda: peer.fit(X, y).predict(X[:99])},
        similar,
    )


DOORS = [
    Door("regressor fit", fit),
    Door("predict, one long series", predict_long),
    Door("predict, many short series", predict_short),
    Door("predict, a row at a time", predict_rows),
    Door("transform", transform),
    Door("partial_fit, 500 rows at a time", partial_fit),
    Door("classifier fit, ragged, auto", classifier_fit),
    Door("classifier predict, ragged", classifier_predict),
    Door("forecast", forecast),
    Door("tune", tuning),
    Door("TimeSeriesRidge", ridge),
]

"""Compare ``ReservoirForecaster`` with an echo state network, in error and in time per step.

Run ``python -m test.benchmarks.forecasting``, optionally with ``accuracy`` or ``speed``.
"""

import argparse
import timeit
from itertools import product

import numpy as np
from reservoirpy.datasets import santafe_laser
from reservoirpy.nodes import Reservoir as Network
from reservoirpy.nodes import Ridge

from qiskit_reservoir import simulate
from qiskit_reservoir.learning import EchoStateBaseline, ReservoirForecaster
from qiskit_reservoir.learning.forecasting.search import JITTERS, _ridges, handicaps
from qiskit_reservoir.tasks import lorenz, mackey_glass
from test.learning.forecasting.sunspots import SUNSPOTS

UNITS, ORIGINS, WASHOUT = 84, 20, 40
TIME = np.arange(4000)


def tasks():
    """Each task's series, training rows and horizon."""
    noise = np.random.default_rng(0).normal(size=len(TIME))
    yield "two sines", np.sin(0.17 * TIME) + np.sin(0.41 * TIME), 1000, 100
    yield "Mackey-Glass", mackey_glass(4000, seed=0)[0], 2000, 100
    yield "Lorenz", lorenz(4000, seed=0)[0], 2000, 100
    yield "Lorenz, x only", lorenz(4000, seed=0)[0][:, 0], 2000, 50
    yield "Santa Fe laser", santafe_laser()[3000:7000].astype(float), 2000, 20
    yield "noisy sine on a trend", (0.01 * TIME + np.sin(0.25 * TIME) + noise / 10)[:1000], 500, 100
    yield "sunspots", SUNSPOTS, 250, 11


def ours(series, rows, starts, horizon, seed):
    model = ReservoirForecaster(random_state=seed).fit(series[:rows])
    return np.array([model.forecast(horizon, after=[series[:start]])[0] for start in starts])


def network(series, rows, starts, horizon, seed):
    """The same jitters and penalties as ours, and four settings of the network besides.

    It is given increments whenever the forecaster takes them.
    """
    summed = ReservoirForecaster(shots=1).fit(series[:rows]).differenced_
    modelled = np.where(summed, np.diff(series, axis=0, prepend=series[:1]), series)
    low, high = modelled[:rows].min(axis=0), modelled[:rows].max(axis=0)
    centre, unit = (low + high) / 2, (high - low) / 1.6
    scaled = (modelled - centre) / unit
    draws = np.random.default_rng(seed).normal(size=scaled[:rows].shape)
    split, lead = 3 * rows // 4, min(rows // 10, 100)
    trials = np.linspace(split, rows - lead, 16).astype(int)

    def close(weights, readout, states, steps):
        path = []
        for _ in range(steps):
            path.append(np.clip(readout(states), -1, 1))
            drive = states @ weights["W"].T + path[-1] @ weights["Win"].T + weights["bias"]
            states = states + weights["lr"] * (np.tanh(drive) - states)
        modelled = centre + unit * np.stack(path, axis=1)
        return np.where(summed, modelled.cumsum(axis=1), modelled)

    candidates = []
    for gain, leak in product((0.2, 1.0), (0.3, 1.0)):
        baseline = EchoStateBaseline(UNITS, input_scaling=gain, leak_rate=leak)
        weights = baseline._draw_weights(series.shape[1], np.random.default_rng(seed))
        clean = Network(**weights).run(scaled)
        for jitter in JITTERS:
            states = Network(**weights).run(scaled[:rows] + jitter * draws)
            early, final = (
                _ridges(states[WASHOUT : stop - 1], scaled[WASHOUT + 1 : stop])
                for stop in (split, rows)
            )
            true = windows(series, trials, lead) - summed * series[trials - 1, None]
            for handicap, *pair in zip(handicaps(rows - split), early, final, strict=True):
                misses = [
                    close(weights, readout, clean[trials - 1], lead) - true for readout in pair
                ]
                error = np.log(np.square(misses).sum(axis=1).max(axis=0)).mean()
                candidates.append((error + handicap, weights, pair[1], clean))
    _, weights, readout, clean = min(candidates, key=lambda candidate: candidate[0])
    return close(weights, readout, clean[starts - 1], horizon) + summed * series[starts - 1, None]


def windows(series, starts, horizon):
    return series[starts[:, None] + np.arange(horizon)]


def accuracy(seeds):
    print(f"NMSE over {ORIGINS} forecasts; median (worst) of {seeds} seeds")
    for name, values, rows, horizon in tasks():
        series = np.c_[values]
        starts = np.linspace(rows, len(series) - horizon, ORIGINS).astype(int)
        true, variance = windows(series, starts, horizon), series[rows:].var(axis=0)
        line = f"{name:22} horizon {horizon:3}"
        unseeded = ours(series, rows, starts, horizon, None)
        line += f"  unseeded {np.mean((unseeded - true) ** 2 / variance):.2g}"
        for method in (ours, network):
            forecasts = [method(series, rows, starts, horizon, seed) for seed in range(seeds)]
            errors = np.mean((forecasts - true) ** 2 / variance, axis=(1, 2, 3))
            line += f"  {method.__name__} {np.median(errors):.2g} ({errors.max():.2g})"
        for label, flat in ("mean", series[:rows].mean(axis=0)), ("last", series[starts - 1, None]):
            line += f"  {label} {np.mean((flat - true) ** 2 / variance):.2g}"
        print(line, flush=True)


def speed(steps=20_000):
    def best(function):
        return min(timeit.repeat(function, number=1, repeat=5))

    series, target = mackey_glass(2000, seed=0)
    model = ReservoirForecaster().fit(series)
    inputs = model.scaling_(model.forecast(steps)[:, None])
    peer = (Network(UNITS, sr=0.9, seed=0) >> Ridge(1e-6)).fit(series[:, None], target[:, None])

    def peer_loop():
        value = series[-1:]
        for _ in range(steps):
            value = peer(value)

    times = {
        "forecast": best(lambda: model.forecast(steps)),
        "simulate": best(lambda: simulate(model.reservoir_, inputs)),
        "reservoirpy's closed loop": best(peer_loop),
    }
    for name, seconds in times.items():
        print(f"{name:26} {1e6 * seconds / steps:6.2f} us a step")
    print(f"fit on {len(series)} rows: {best(lambda: model.fit(series)):.2f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=["accuracy", "speed"])
    parser.add_argument("--seeds", type=int, default=5)
    arguments = parser.parse_args()
    if arguments.part != "accuracy":
        speed()
    if arguments.part != "speed":
        accuracy(arguments.seeds)

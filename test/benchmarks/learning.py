"""Test errors on NARMA and the Santa Fe laser, tuned and untuned, beside classical models.

Run ``python -m test.benchmarks.learning narma`` or ``... laser``. docs/tuning.rst has the method
and the figures. Tuning sees only the training rows, and each model predicts the test rows once.
"""

import argparse
from collections import defaultdict

import numpy as np
from qiskit_ibm_runtime.fake_provider import FakeKingston
from reservoirpy.datasets import santafe_laser
from reservoirpy.nodes import Reservoir as Network

from qiskit_reservoir.learning import ReservoirRegressor, TimeSeriesRidge, tune
from qiskit_reservoir.learning.baselines import LinearBaseline, MeanBaseline
from qiskit_reservoir.learning.scaling import InputScaling
from qiskit_reservoir.learning.tuning.search import Evaluation, Search
from qiskit_reservoir.learning.tuning.validation import Validation
from qiskit_reservoir.library import chain_reservoir, chain_template, natural_reservoir
from qiskit_reservoir.tasks import narma, nmse

SHOTS = 8192
NARMA_EVALUATIONS, LASER_EVALUATIONS = 110, 224
UNITS = 28


def held_out_error(model, u, y, washout, split, normalize="variance"):
    known = np.where(np.arange(split) < washout, np.nan, y[:split])
    return nmse(y[split:], model.fit(u[:split], known).predict(u[split:]), normalize=normalize)


def narma_errors(seed):
    backend = FakeKingston()
    template = chain_template(12, seed=seed)
    placed = template.reservoir.on_backend(backend)
    natural = natural_reservoir(6).on_backend(backend)
    run = {"shots": SHOTS, "washout": 10}
    for order in (2, 5, 10):
        u, y = narma(order, 100, signal="sines")
        tuned = tune(
            u[:80],
            y[:80],
            reservoir=placed,
            bounds=template.bounds,
            start=template.start,
            evaluations=NARMA_EVALUATIONS,
            seed=seed,
            progress=False,
            **run,
        )
        fresh = {"random_state": 1000 + seed, **run}  # shots that tuning has not seen
        models = {
            "chains, untuned": ReservoirRegressor(
                placed.assign_parameters(template.start), **fresh
            ),
            "chains, tuned": ReservoirRegressor(tuned.reservoir, **fresh),
            "natural reservoir": ReservoirRegressor(natural, scaling=None, **fresh),
            "linear, present input": LinearBaseline(0),
            "linear, 11 inputs": LinearBaseline(10),
            "mean": MeanBaseline(),
        }
        for name, model in models.items():
            yield f"NARMA{order:<3}{name}", held_out_error(model, u, y, 10, 80, "power")


def network_error(u, y, seed, *, per_unit):
    """Tune an echo state network with the search, validation rows and budget that `tune` has.

    Its spectral radius, leak rate, input scale and bias scale are free. ``per_unit`` frees each
    input weight too, which makes as many parameters as the chains have.
    """
    rng = np.random.default_rng(seed)
    inputs = InputScaling.from_data(u[:3000, None], np.array([[-1.0, 1.0]]))(u[:, None])
    recurrent = rng.normal(size=(UNITS, UNITS)) * (rng.random((UNITS, UNITS)) < 10 / UNITS)
    recurrent /= np.abs(np.linalg.eigvals(recurrent)).max()
    drawn, bias = rng.random(UNITS), rng.uniform(-1, 1, UNITS)
    validation = Validation(y[:3000, None], np.arange(3000)[:, None] >= 100)

    def states(point, rows):
        weights = 2 * (point[4:] if len(point) > 4 else drawn) - 1
        network = Network(
            W=(0.1 + 1.4 * point[0]) * recurrent,
            lr=0.1 + 0.9 * point[1],
            Win=0.1 * 100 ** point[2] * weights[:, None],
            bias=3 * point[3] * bias,
            seed=0,
        )
        return network.run(inputs[:rows])

    def objective(point):
        residuals, rescore = validation(states(point, 3000)[None])
        return Evaluation(residuals, lambda other: rescore(states(other, 3000)[None]))

    first = LASER_EVALUATIONS // 5 if per_unit else LASER_EVALUATIONS
    search = Search(objective, 4, first, rng)
    search.run(None)
    if per_unit:
        start = np.r_[search.best, drawn]
        search = Search(objective, len(start), LASER_EVALUATIONS - first, rng)
        search.run(start)
    features = states(search.best, len(u))
    readout = TimeSeriesRidge().fit(features[100:3000], y[100:3000])
    return nmse(y[3000:], readout.predict(features[3000:]))


def laser_errors(seed):
    laser = santafe_laser()[:4001, 0].astype(float)
    u, y = laser[:-1], laser[1:]
    template = chain_template(12, seed=seed)
    options = {"evaluations": LASER_EVALUATIONS, "washout": 100, "seed": seed, "progress": False}
    task = {"X": u[:3000], "y": y[:3000], **options}
    reservoirs = {
        "chains, untuned": chain_reservoir(12, seed=seed),
        "chains, tuned from the default": tune(start=template.start, **task).reservoir,
        "chains, tuned from random angles": tune(
            reservoir=template.reservoir, bounds=template.bounds, **task
        ).reservoir,
    }
    models = {name: ReservoirRegressor(r, washout=100) for name, r in reservoirs.items()}
    models |= {"linear, 28 inputs": LinearBaseline(UNITS - 1), "mean": MeanBaseline()}
    for name, model in models.items():
        yield name, held_out_error(model, u, y, 100, 3000)
    yield "network, 4 parameters tuned", network_error(u, y, seed, per_unit=False)
    yield "network, 32 parameters tuned", network_error(u, y, seed, per_unit=True)


def main():
    tasks = {"narma": narma_errors, "laser": laser_errors}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=tasks)
    parser.add_argument("--seeds", type=int, default=10)
    arguments = parser.parse_args()
    errors = defaultdict(list)
    for seed in range(arguments.seeds):
        for name, error in tasks[arguments.task](seed):
            errors[name].append(error)
        print(f"Finished seed {seed}", flush=True)
    print(f"{'Test NMSE':<36}{'median':>10}{'least':>10}{'most':>10}")
    for name, values in errors.items():
        print(f"{name:<36}" + "".join(f"{v:>10.2e}" for v in np.quantile(values, [0.5, 0, 1])))


if __name__ == "__main__":
    main()

"""The task generators, against reservoirpy's."""

import numpy as np
from numpy.testing import assert_allclose
from reservoirpy import datasets

from qiskit_reservoir.tasks import lorenz, mackey_glass, narma

from .race import SIZES, Door, Race

ROWS = dict(zip(SIZES, (1000, 10_000, 100_000), strict=True))


def same_statistics(ours, theirs):
    """Chaos, and reservoirpy's shifted NARMA window, rule out comparing row by row."""
    ours, theirs = (np.reshape(rows, (len(rows), -1))[200:, -1] for rows in (ours, theirs))
    assert_allclose([ours.mean(), ours.std()], [theirs.mean(), theirs.std()], rtol=0.15)


def narma_race(size):
    def peer():
        options = {"order": 7, "a1": 0.3, "a2": 0.05, "b": 1.5, "c": 0.1, "seed": 0}
        return datasets.narma(ROWS[size], **options)[1]

    return Race(lambda: narma(7, ROWS[size], seed=0)[1], {"reservoirpy": peer}, same_statistics)


def mackey_glass_race(size):
    """The peer takes one step a row and holds the delayed value, so it is far less accurate."""
    return Race(
        lambda: mackey_glass(ROWS[size], tau=23, transient=0, seed=0)[0],
        {"reservoirpy": lambda: datasets.mackey_glass(ROWS[size], tau=23, seed=0)},
        same_statistics,
    )


def lorenz_race(size):
    """At our tolerance; the peer's default of 1e-3 is off the true path within a few turns."""
    rows, tolerance = ROWS[size] // 10 + 400, {"rtol": 1e-11, "atol": 1e-11}
    return Race(
        lambda: lorenz(rows, dt=0.03, initial=(1, 1, 1), transient=0)[0],
        {"reservoirpy": lambda: datasets.lorenz(rows, h=0.03, method="LSODA", **tolerance)},
        same_statistics,
    )


DOORS = [
    Door("narma", narma_race),
    Door("mackey_glass", mackey_glass_race),
    Door("lorenz", lorenz_race),
]

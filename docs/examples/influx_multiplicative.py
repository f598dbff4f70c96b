"""Figures 4 and 5 of Kobayashi, Tran and Nakajima: the capacities of x' = a u x + b.

By default the grids are coarse. With --full, Figure 4 has 40 x 20 settings, and Figure 5 the
paper's values of a. The pictures are saved as influx_figure_*.png in the current folder.
"""

import sys

import numpy as np
from matplotlib.figure import Figure

from qiskit_reservoir import simulate, sweep
from qiskit_reservoir.analysis import estimate_capacity, exact_capacity
from qiskit_reservoir.library import multiplicative_reservoir

FULL = "--full" in sys.argv
STEPS = 100_000 if FULL else 10_000


def build(a, b, seed):
    """Eq. 29, in which nothing is random."""
    return multiplicative_reservoir(a, b)


def exact(reservoir):
    """The linear capacity, and that of degrees 2 to 8; the rest is under 0.0002."""
    capacity = exact_capacity(reservoir, max_degree=8, max_delay=7)
    return {"linear": capacity.by_degree[1], "nonlinear": capacity.total - capacity.by_degree[1]}


def estimated(reservoir, seed):
    """The memory capacity as the paper finds it, from a simulated series."""
    inputs = np.random.default_rng(seed).uniform(-1, 1, STEPS)
    features = simulate(reservoir, inputs)
    return estimate_capacity(inputs, features, max_delay=5, washout=100, seed=seed).total


def figure_4():
    """Both capacities by a and b."""
    grid = {
        "a": np.linspace(0.025, 1, 40 if FULL else 5),
        "b": np.linspace(0.05, 1, 20 if FULL else 3),
    }
    data = sweep(build, grid, {"exact": exact}, n_jobs=1).squeeze("repeat")
    figure = Figure(figsize=(8.8, 3.5), layout="constrained")
    titles = {"exact_linear": r"$C^{MC}_{tot}$", "exact_nonlinear": r"$C^{IPC}_{2+}$"}
    for ax, (name, title) in zip(figure.subplots(1, 2), titles.items(), strict=True):
        figure.colorbar(ax.pcolormesh(data.a, data.b, data[name].T))
        ax.set(xlabel="a", ylabel="b", title=title)
    figure.savefig("influx_figure_4.png", dpi=90)
    print(f"largest change with b: {data.exact_linear.std('b').max():.0e}")
    print(f"nonlinear capacity against a²/3: {abs(data.exact_nonlinear - data.a**2 / 3).max():.0e}")


def figure_5():
    """The memory capacity against Eq. 33."""
    grid = {"a": np.linspace(0, 1, 100 if FULL else 6)[1:], "b": [0.5]}
    metrics = {"exact": exact, "estimated": estimated}
    data = sweep(build, grid, metrics, seed=0, n_jobs=1).squeeze(["b", "repeat"])
    theory = 1 - data.a**2 / 3
    figure = Figure(figsize=(4.4, 3.5), layout="constrained")
    ax = figure.subplots()
    ax.plot(data.a, data.estimated, ".", label=f"{STEPS:,} simulated steps")
    ax.plot(data.a, theory, label="$1 - a^2/3$")
    ax.set(xlabel="a", ylabel=r"$C^{MC}_{tot}$")
    ax.legend()
    figure.savefig("influx_figure_5.png", dpi=90)
    print(f"exact against Eq. 33: {abs(data.exact_linear - theory).max():.0e}")
    print(f"estimated against Eq. 33: {abs(data.estimated - theory).max():.4f}")


if __name__ == "__main__":
    figure_4()
    figure_5()

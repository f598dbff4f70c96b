"""Past the coherence-influx paper: its map at five qubits, and two more predictors of forgetting.

By default the grids are tiny, and the map has four qubits. With --full the map has five qubits at
13 x 13 settings, and the predictors are compared at 20 x 20 settings for two and three qubits. The
pictures are saved as influx_larger.png and influx_predictors.png in the current folder.
"""

import sys

import numpy as np
from matplotlib.figure import Figure
from scipy.stats import spearmanr

from qiskit_reservoir import sweep
from qiskit_reservoir.analysis import echo_state, exact_capacity
from qiskit_reservoir.library import hamiltonian_reservoir, sk_hamiltonian

FULL = "--full" in sys.argv
INDICATOR = r"$\log_{10} I_{NS}$"
PREDICTORS = {
    "paper_radius": r"$\ln \rho(W)$",
    "paper_effective": r"$\ln \rho_{eff}(W)$",
    "rate_mean_square": r"$\frac{1}{2} \ln \rho_2$",
    "rate_lyapunov": r"$\lambda$",
}


def build(qubits, field, disorder, seed):
    """Eq. 25 to 27, with the coupling 1 and the time 10."""
    return hamiltonian_reservoir(sk_hamiltonian(qubits, field=field, disorder=disorder, seed=seed))


def paper(reservoir, seed):
    """The paper's two predictors as logarithms, and its indicator after 200 steps."""
    state = echo_state(reservoir, seed=seed)
    return {
        "radius": np.log(state.spectral_radius),
        "effective": np.log(state.effective_radius),
        "indicator": state.log_indicator[-1] / np.log(10),
    }


def rate(reservoir, seed):
    """Two rates of forgetting per step. Their seed differs from the indicator's."""
    state = echo_state(reservoir, seed=seed)
    return {
        "mean_square": np.log(state.mean_square_radius) / 2,
        "lyapunov": state.lyapunov_exponent,
    }


def paper_and_memory(reservoir, seed):
    """The same for a large reservoir, and its exact memory capacity unless that takes seconds."""
    state = echo_state(reservoir, seed=seed)
    # Each input costs an eigenvalue problem, so Eq. 23 is taken over only eight.
    effective = echo_state(reservoir, np.linspace(-7 / 8, 7 / 8, 8), window=2).effective_radius
    return {
        "radius": np.log(state.spectral_radius),
        "effective": np.log(effective),
        "indicator": state.log_indicator[-1] / np.log(10),
        "memory": exact_capacity(reservoir).total if effective < 0.995 else None,
    }


def sweep_map(name, qubits, size, metrics):
    """One Hamiltonian at each of size x size settings."""
    axis = np.logspace(-2, 2, size)
    options = {"checkpoint": f"influx_{name}.checkpoint"} if FULL else {"n_jobs": 1}
    grid = {"qubits": qubits, "field": axis, "disorder": axis}
    return sweep(build, grid, metrics, seed=0, **options).squeeze("repeat")


def larger_map():
    """The radii, the indicator and the capacity of a larger reservoir."""
    qubits, size = (5, 13) if FULL else (4, 3)
    data = sweep_map("larger", [qubits], size, {"paper": paper_and_memory}).squeeze()
    maps = {
        INDICATOR: data.paper_indicator,
        r"$\rho(W)$": np.exp(data.paper_radius),
        r"$\rho_{eff}(W)$": np.exp(data.paper_effective),
        r"$C^{MC}_{tot}$": data.paper_memory,
    }
    figure = Figure(figsize=(8.8, 7), layout="constrained")
    decades = np.log10(data.field)
    for ax, (title, values) in zip(figure.subplots(2, 2).flat, maps.items(), strict=True):
        figure.colorbar(ax.pcolormesh(decades, decades, values))
        ax.set(xlabel=r"$\log_{10}$ disorder", ylabel=r"$\log_{10}$ field h", title=title)
    figure.suptitle(f"{qubits} qubits")
    figure.savefig("influx_larger.png", dpi=90)
    score(data, "paper_radius")
    score(data, "paper_effective")


def predictors():
    """The indicator against each predictor."""
    data = sweep_map("predictors", [2, 3], 20 if FULL else 4, {"paper": paper, "rate": rate})
    figure = Figure(figsize=(11, 5.5), layout="constrained")
    rows = figure.subplots(2, 4, sharey="row")
    for axes, qubits in zip(rows, data.qubits.values, strict=True):
        part = data.sel(qubits=qubits)
        axes[0].set_ylabel(f"{INDICATOR}, {qubits} qubits")
        for ax, (name, label) in zip(axes, PREDICTORS.items(), strict=True):
            ax.scatter(part[name], part.paper_indicator, s=4)
            ax.axline((0, 0), slope=200 / np.log(10), color="gray", linewidth=0.7)
            ax.set(xlabel=label, title=f"R² = {score(part, name):.3f}")
    figure.savefig("influx_predictors.png", dpi=80)


def score(data, name):
    """Print how well a variable predicts the indicator, and return R²."""
    x, y = data[name].values.ravel(), data.paper_indicator.values.ravel()
    known = np.isfinite(x) & np.isfinite(y)
    x, y = x[known], y[known]
    explained = np.corrcoef(x, y)[0, 1] ** 2
    print(
        f"{data.qubits.item()} qubits, {len(x)} reservoirs, {name:<17}"
        f"Spearman {spearmanr(x, y)[0]:.3f}  R² {explained:.4f}"
    )
    return explained


if __name__ == "__main__":
    larger_map()
    predictors()

"""Figures 2, 3 and 6 to 9 of Kobayashi, Tran and Nakajima, all from one map of 2-qubit reservoirs.

By default the map has 10 x 10 settings with 2 Hamiltonians each. With --full it has the paper's
100 x 100 x 10, and is kept in influx_map.checkpoint: stop the script at any time, and run it again
to go on, or to redraw. The pictures are saved as influx_figure_*.png in the current folder.
"""

import sys

import numpy as np
from matplotlib.figure import Figure
from scipy.ndimage import convolve
from scipy.stats import spearmanr

from qiskit_reservoir import sweep
from qiskit_reservoir.analysis import echo_state, exact_capacity, step_ptm
from qiskit_reservoir.library import hamiltonian_reservoir, random_cptp_reservoir, sk_hamiltonian

WINDOW = 20
INDICATOR, RADIUS, EFFECTIVE = r"$\log_{10} I_{NS}$", r"$\rho(W)$", r"$\rho_{eff}(W)$"
TOTAL, RECENT = r"$C^{MC}_{tot}$", r"$C^{MC}$, delays below 100"


def build(field, disorder, seed):
    """Eq. 25 to 27, with the coupling 1 and the time 10."""
    return hamiltonian_reservoir(sk_hamiltonian(2, field=field, disorder=disorder, seed=seed))


def step(reservoir):
    """What the paper reads from b and W, the step where the encoding turns nothing."""
    ptm = step_ptm(reservoir, 1.0)
    w, b = ptm.linear_part, ptm.coherence_influx
    leading = max(np.linalg.eigvals(w), key=abs)
    return {
        "radius": abs(leading),
        "leading": leading.real,
        "norm": ptm.spectral_norm,
        "retention": np.linalg.norm(w @ b) / np.linalg.norm(b),
    }


def echo(reservoir, seed):
    """Eq. 23, and Eq. 24 and 35 along 200 random inputs."""
    state = echo_state(reservoir, window=WINDOW, seed=seed)
    return {
        "radius": state.effective_radius,
        "indicator": state.log_indicator[-1] / np.log(10),
        "decay": state.variance_decay[WINDOW - 1 :].mean(),
    }


def memory(reservoir):
    """The exact memory capacity: in total, of the last 100 inputs, and at delay 1."""
    capacity = exact_capacity(reservoir)
    curve = capacity.by_delay
    return {"total": capacity.total, "recent": curve[:100].sum(), "previous": curve[1:2].sum()}


def sweep_map(size, repeats, **options):
    """Everything that the figures need, at size x size settings."""
    axis = np.logspace(-2, 2, size)
    metrics = {"step": step, "echo": echo, "memory": memory}
    grid = {"field": axis, "disorder": axis}
    return sweep(build, grid, metrics, repeats=repeats, seed=0, **options)


def panels(columns, rows=1):
    """A row or two of axes."""
    figure = Figure(figsize=(4.2 * columns, 3.5 * rows), layout="constrained")
    return figure.subplots(rows, columns, squeeze=False).ravel()


def save(axes, number):
    """Write the figure that holds the axes."""
    axes[0].figure.savefig(f"influx_figure_{number}.png", dpi=90)


def dots(ax, x, y, color, label):
    """A scatter plot whose dots get fainter as they get more numerous."""
    x, y = np.ravel(x), np.ravel(y)
    ax.plot(x, y, ".", color=color, markersize=3, markeredgewidth=0, alpha=min(1, 50 / x.size**0.5))
    ax.plot([], [], "o", color=color, label=label)


def heatmap(ax, values, title, levels=None, **style):
    """Values by field and disorder, in a number of flat levels if that is given."""
    if levels:
        image = ax.contourf(values.disorder, values.field, values, levels, **style)
    else:
        low, high = np.nanpercentile(values, [0.5, 99.5])
        image = ax.pcolormesh(
            values.disorder, values.field, values, shading="gouraud", vmin=low, vmax=high
        )
    ax.set(xscale="log", yscale="log", xlabel="disorder", ylabel="field h", title=title)
    ax.figure.colorbar(image)


def smoothed(logs):
    """The mean of the logarithms over the repeats, and then over the kernel of Eq. 34."""
    kernel = np.ones((5, 5))
    kernel[2, 2] = 0
    mean = logs.mean("repeat")
    return mean.copy(data=convolve(mean.values, kernel / kernel.sum(), mode="nearest"))


def compare(name, x, y):
    """Print how well x predicts y."""
    known = np.isfinite(x.values) & np.isfinite(y.values)
    x, y = x.values[known], y.values[known]
    print(f"{name:<36} Spearman {spearmanr(x, y)[0]:6.3f}  R² {np.corrcoef(x, y)[0, 1] ** 2:.3f}")


def figure_2(data):
    """The indicator against both radii and the norm."""
    (ax,) = axes = panels(1)
    dots(ax, data.step_radius, data.echo_indicator, "C0", RADIUS)
    dots(ax, data.echo_radius, data.echo_indicator, "C3", EFFECTIVE)
    dots(ax, data.step_norm, data.echo_indicator, "C2", r"$\sigma_{max}(W)$")
    ax.set(xlabel="radius or norm", ylabel=INDICATOR)
    ax.legend(loc=(0.62, 0.05))
    save(axes, 2)
    compare("ln I against ln radius", np.log(data.step_radius), data.echo_indicator)
    compare("ln I against ln effective radius", np.log(data.echo_radius), data.echo_indicator)
    print(f"norm {data.step_norm.min():.12f} to {data.step_norm.max():.12f}")
    print(f"indicator above 1: {(data.echo_indicator > 0).mean():.1%}")


def figure_3(data, channels):
    """The leading eigenvalue against the share of the influx that a step retains."""
    axes = panels(2)
    names = {"step_radius": RADIUS, "step_leading": r"Re $\lambda_{max}(W)$"}
    for ax, (name, label) in zip(axes, names.items(), strict=True):
        dots(ax, data.step_retention, data[name], "C0", "SK")
        dots(ax, channels.step_retention, channels[name], "C2", "random channel")
        ax.set(xlabel=r"$\|Wb\| / \|b\|$", ylabel=label)
    axes[0].legend(loc="lower left")
    save(axes, 3)
    print(f"least 1 - radius {1 - data.step_radius.max():.1e}")
    envelope = data.step_radius**4 + data.step_retention**2 / 2
    print(f"largest radius⁴ + retention² / 2: {envelope.max():.9f}")
    print(f"largest radius of a random channel {channels.step_radius.max():.3f}")


def figures_6_and_7(data):
    """The phase diagram, as it is and smoothed."""
    axes = panels(2)
    heatmap(axes[0], data.echo_indicator.mean("repeat"), INDICATOR)
    heatmap(axes[1], data.step_radius.mean("repeat"), RADIUS)
    save(axes, 6)

    axes = panels(2, rows=2)
    radius, effective = (np.exp(smoothed(np.log(r))) for r in (data.step_radius, data.echo_radius))
    heatmap(axes[0], smoothed(data.echo_indicator), INDICATOR, 8)
    heatmap(axes[1], radius, RADIUS, 8)
    heatmap(axes[2], effective, EFFECTIVE, 8)
    heatmap(axes[3], effective / radius, f"{EFFECTIVE} / {RADIUS}", 8, cmap="magma")
    save(axes, 7)


def figures_8_and_9(data):
    """The memory capacity over the map, and against the radii."""
    axes = panels(3)
    heatmap(axes[0], data.memory_total.mean("repeat"), TOTAL)
    heatmap(axes[1], data.memory_recent.mean("repeat"), RECENT)
    heatmap(axes[2], data.echo_decay.mean("repeat"), "variance decay")
    save(axes, 8)

    axes = panels(3)
    for radius, color, label in (
        (data.step_radius, "C2", RADIUS),
        (data.echo_radius, "C0", EFFECTIVE),
    ):
        dots(axes[0], radius, data.memory_previous, color, label)
        dots(axes[1], 1 - radius, data.memory_total, color, label)
        dots(axes[2], 1 - radius, data.memory_recent, color, label)
    axes[0].set(xlabel="radius", ylabel=r"$C^{MC}_1$")
    axes[1].set(xlabel="1 - radius", ylabel=TOTAL, xscale="log")
    axes[2].set(xlabel="1 - radius", ylabel=RECENT, xscale="log")
    axes[0].legend(loc="lower left")
    save(axes, 9)
    compare("C_1 against effective radius", data.echo_radius, data.memory_previous)
    compare("C_tot against ln(1 - effective)", np.log(1 - data.echo_radius), data.memory_total)
    compare("the same for delays below 100", np.log(1 - data.echo_radius), data.memory_recent)
    compare("C_tot against variance decay", data.echo_decay, data.memory_total)


if __name__ == "__main__":
    if "--full" in sys.argv:
        data = sweep_map(100, 10, checkpoint="influx_map.checkpoint")
    else:
        data = sweep_map(10, 2, n_jobs=1)
    print(f"{data.error.size:,} reservoirs, of which {data.attrs['failures']} failed")
    channels = sweep(
        lambda seed: random_cptp_reservoir(2, seed=seed),
        {},
        {"step": step},
        repeats=10 * len(data.field),
        seed=0,
        n_jobs=1,
    )
    figure_2(data)
    figure_3(data, channels)
    figures_6_and_7(data)
    figures_8_and_9(data)

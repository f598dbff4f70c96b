"""Repeat the NARMA experiment of Suzuki et al. on simulated Melbourne and Toronto devices.

The paper is "Natural quantum reservoir computing for temporal information processing", Scientific
Reports 12, 1353 (2022). This script prints its Tables 1 and 2 beside the printed values, and then
varies the noise. The plots are saved as natural_narma.png and natural_stationarity.png in the
current folder.
"""

import numpy as np
from matplotlib.figure import Figure
from numpy.lib.stride_tricks import sliding_window_view
from qiskit.providers import QubitProperties
from qiskit.transpiler import InstructionProperties
from qiskit_ibm_runtime.fake_provider import FakeMelbourneV2, FakeTorontoV2
from sklearn.linear_model import LinearRegression

from qiskit_reservoir import simulate
from qiskit_reservoir.library import natural_reservoir
from qiskit_reservoir.tasks import narma, nmse

ORDERS, PAIRS, SHOTS = (2, 5, 10), (4, 5, 6), 8192
TRAIN, TEST = slice(10, 80), slice(80, 100)
INPUTS = narma(2, 100, signal="sines")[0]
TARGETS = np.column_stack([narma(order, 100, signal="sines")[1] for order in ORDERS])

# What on_backend chooses for six pairs. As in the paper, m pairs are the first m of the six.
QUBITS = {
    "Melbourne": (1, 0, 12, 11, 9, 8, 10, 4, 3, 2, 13, 14),
    "Toronto": (11, 14, 3, 5, 9, 8, 25, 24, 4, 7, 1, 2),
}

# The paper's Table 1, by device and pairs: the means for NARMA 2, 5 and 10, then the deviations.
PRINTED = {
    ("Melbourne", 4): ((1.3e-5, 1.3e-3, 1.9e-3), (6.3e-5, 6.7e-4, 4.8e-4)),
    ("Melbourne", 5): ((1.3e-5, 1.3e-3, 2.1e-3), (2.8e-6, 4.0e-4, 6.0e-4)),
    ("Melbourne", 6): ((8.9e-6, 1.3e-3, 2.0e-3), (2.8e-6, 5.3e-4, 3.5e-4)),
    ("Toronto", 4): ((2.9e-5, 2.7e-3, 3.6e-3), (6.7e-6, 9.6e-4, 8.5e-4)),
    ("Toronto", 5): ((2.5e-5, 2.2e-3, 3.1e-3), (1.3e-5, 2.1e-4, 1.2e-3)),
    ("Toronto", 6): ((2.2e-5, 1.9e-3, 2.3e-3), (4.1e-6, 3.7e-4, 5.3e-4)),
}
PRINTED_LINEAR = (1.8e-5, 2.6e-3, 9.7e-4)
PRINTED_TABLE_2 = {
    "training mean": (0.193, 0.178, 0.192),
    "training variance": (1.71e-6, 1.61e-4, 1.74e-4),
    "test mean": (0.193, 0.182, 0.197),
    "test variance": (9.14e-7, 4.35e-5, 6.46e-4),
}


def recalibrated(backend, *, durations=1.0, errors=1.0, t1=None):
    """Multiply a fake backend's durations and gate errors, and optionally set every T1."""
    target = backend.target
    for name in target.operation_names:
        for qubits, old in list(target[name].items()):
            if old is not None and old.duration:
                error = old.error if name == "measure" or not old.error else old.error * errors
                new = InstructionProperties(old.duration * durations, error)
                target.update_instruction_properties(name, qubits, new)
    if t1 is not None:
        target.qubit_properties = [QubitProperties(t1, old.t2) for old in target.qubit_properties]
    return backend


# FakeTorontoV2's sx and measurement last exactly 16 times as long as those of FakeSydneyV2, a chip
# of the same family. The retimed device differs from it in its durations alone.
DEVICES = {
    "Melbourne": ("Melbourne", FakeMelbourneV2()),
    "Toronto": ("Toronto", FakeTorontoV2()),
    "Toronto, retimed": ("Toronto", recalibrated(FakeTorontoV2(), durations=1 / 16)),
}


def place(device, pairs, *, backend=None, scale=2.0, **noise):
    """Return the paper's reservoir on a simulated device, or on ``backend`` with its qubits."""
    chip, default = DEVICES[device]
    qubits = QUBITS[chip][: 2 * pairs]
    return natural_reservoir(pairs, scale).on_backend(backend or default, qubits, **noise)


def record(device, pairs, trials=10, **options):
    """Return each trial's measured signals, shape ``(trials, 100, 2 * pairs)``."""
    batch = np.tile(INPUTS[:, None], (trials, 1, 1))
    return simulate(place(device, pairs, **options), batch, shots=SHOTS, seed=0)


def predict(signals):
    """Fit the paper's readout, least squares with a bias, and return its output for all steps."""
    return LinearRegression().fit(signals[TRAIN], TARGETS[TRAIN]).predict(signals)


def errors_of(predictions):
    """Return the paper's NMSE on the test steps, for each order."""
    columns = zip(TARGETS[TEST].T, predictions[TEST].T, strict=True)
    return np.array([nmse(true, predicted, normalize="power") for true, predicted in columns])


def trial_errors(trials):
    """Return the NMSE of a readout trained on each trial, shape ``(trials, orders)``."""
    return np.array([errors_of(predict(signals)) for signals in trials])


LINEAR = errors_of(predict(INPUTS[:, None]))
LAST_8_INPUTS = errors_of(predict(sliding_window_view(np.pad(INPUTS, (7, 0)), 8)))
MEAN_PREDICTOR = errors_of(np.broadcast_to(TARGETS[TRAIN].mean(axis=0), TARGETS.shape))


def print_row(label, values, spreads=None, digits=2):
    """Print one value for each order, with its spread if it has one."""
    cells = [f"{value:.{digits - 1}e}" for value in values]
    if spreads is not None:
        cells = [f"{cell} ± {spread:.1e}" for cell, spread in zip(cells, spreads, strict=True)]
    print(f"  {label:<36}" + "".join(f"{cell:<20}" for cell in cells).rstrip())


def print_tables(recordings):
    """Print the paper's Tables 2 and 1, each row followed by the printed one."""
    print("Table 2: the targets of NARMA 2, 5 and 10")
    computed = [f(TARGETS[rows], axis=0) for rows in (TRAIN, TEST) for f in (np.mean, np.var)]
    for (name, printed), values in zip(PRINTED_TABLE_2.items(), computed, strict=True):
        print_row(name, values, digits=3)
        print_row("  printed", printed, digits=3)

    print("\nTable 1: test NMSE, mean ± deviation over 10 trials")
    for (device, pairs), trials in recordings.items():
        errors = trial_errors(trials)
        print_row(f"{device}, {pairs} pairs", errors.mean(axis=0), errors.std(axis=0, ddof=1))
        print_row("  printed", *PRINTED[DEVICES[device][0], pairs])
    print_row("linear", LINEAR)
    print_row("  printed", PRINTED_LINEAR)
    print_row("linear on the last 8 inputs", LAST_8_INPUTS)
    print_row("mean predictor", MEAN_PREDICTOR)
    oracle = errors_of(np.broadcast_to(TARGETS[TEST].mean(axis=0), TARGETS.shape))
    print_row("test mean, known in advance", oracle)


def stationarity(device):
    """Describe the exact signals of six pairs; each entry has a value for each qubit."""
    reservoir = place(device, 6)
    signals = simulate(reservoir, INPUTS)
    settled = simulate(reservoir, np.pad(INPUTS, (500, 0), constant_values=0.1))[500:]
    return {
        "training deviation": signals[TRAIN].std(axis=0),
        "transient": (signals - settled)[TRAIN].std(axis=0),
        "shift of the mean": abs(signals[TEST].mean(axis=0) - signals[TRAIN].mean(axis=0)),
        "training / test variance": signals[TRAIN].var(axis=0) / signals[TEST].var(axis=0),
    }


def print_stationarity():
    """Print each device's stationarity figures."""
    print("\nExact signals of 6 pairs, medians over the qubits")
    for device in DEVICES:
        figures = (f"{name} {np.median(x):.2g}" for name, x in stationarity(device).items())
        print(f"  {device:<20}" + ", ".join(figures))


def noise_variants():
    """Return changes to the Melbourne device, as options of ``record``."""
    undamped = recalibrated(FakeMelbourneV2(), t1=1e3)
    return {
        "as calibrated": {},
        **{f"noise_scale={scale}": {"noise_scale": scale} for scale in (0, 0.3, 3, 10)},
        "no energy relaxation": {"backend": undamped},
        "no depolarising error": {"backend": recalibrated(FakeMelbourneV2(), errors=0)},
        "extra_noise=False": {"extra_noise": False},
        **{f"crosstalk={khz} kHz": {"crosstalk": khz * 1e3} for khz in (10, 50, 100)},
        "100 kHz, no energy relaxation": {"crosstalk": 1e5, "backend": undamped},
        **{f"scale={scale}": {"scale": scale} for scale in (1, 4)},
    }


def print_noise_study(trials=40):
    """Print the error of four pairs under each change to the noise."""
    studies = {
        "Melbourne": noise_variants(),
        "Toronto, retimed": {"as calibrated": {}, "crosstalk=50 kHz": {"crosstalk": 5e4}},
    }
    for device, variants in studies.items():
        print(f"\n{device}, 4 pairs: test NMSE, mean ± standard error over {trials} trials")
        for name, options in variants.items():
            errors = trial_errors(record(device, 4, trials, **options))
            print_row(name, errors.mean(axis=0), errors.std(axis=0, ddof=1) / np.sqrt(trials))


def plot_errors(recordings):
    """Draw Table 1, and under it the predictions of six pairs on Melbourne."""
    figure = Figure(figsize=(10, 6), layout="constrained")
    above, below = figure.subplots(2, 3)
    errors = {case: trial_errors(trials) for case, trials in recordings.items()}
    predictions = np.array([predict(signals) for signals in recordings["Melbourne", 6]])
    colours = {"Melbourne": "C0", "Toronto": "C1"}
    for k, (order, ax, trace) in enumerate(zip(ORDERS, above, below, strict=True)):
        for chip, colour in colours.items():
            printed = [PRINTED[chip, pairs][0][k] for pairs in PAIRS]
            ax.plot(PAIRS, printed, "*", color=colour, markersize=11, label=f"{chip}, printed")
        for (device, (chip, _)), marker, shift in zip(
            DEVICES.items(), "oxo", (-0.14, 0.14, 0.14), strict=True
        ):
            values = np.array([errors[device, pairs][:, k] for pairs in PAIRS])
            points = np.add(PAIRS, shift), values.mean(axis=1), values.std(axis=1, ddof=1)
            style = {"color": colours[chip], "markersize": 5, "linewidth": 1}
            ax.errorbar(*points, fmt=marker, label=f"{device}, simulated", **style)
        ax.axhline(LINEAR[k], color="0.4", linestyle="--", linewidth=1, label="linear")
        ax.axhline(MEAN_PREDICTOR[k], color="0.4", linestyle=":", label="mean predictor")
        ax.set(title=f"NARMA{order}", xlabel="pairs", xticks=PAIRS)
        ax.set_ylim(0, 1.05 * ax.get_ylim()[1])
        ax.ticklabel_format(axis="y", scilimits=(0, 0))

        steps = np.arange(TRAIN.start, TEST.stop)
        mean, spread = predictions[:, steps, k].mean(axis=0), predictions[:, steps, k].std(axis=0)
        trace.axvspan(TEST.start, TEST.stop - 1, color="0.92")
        trace.plot(steps, TARGETS[steps, k], color="black", linewidth=1, label="target")
        trace.plot(steps, mean, color="C0", label="Melbourne, 6 pairs: mean ± 2 deviations")
        trace.fill_between(steps, mean - 2 * spread, mean + 2 * spread, color="C0", alpha=0.25)
        trace.set(xlabel="time step (test steps shaded)")
    above[0].set(ylabel="test NMSE")
    below[0].set(ylabel="output")
    for place, ax, columns in (("upper", above[0], 4), ("lower", below[0], 2)):
        handles = ax.get_legend_handles_labels()
        figure.legend(*handles, loc=f"outside {place} center", ncols=columns, frameon=False)
    return figure


def plot_stationarity(recordings):
    """Draw one trial's signals, and their means and variances as in the paper's Figs. 6 and 7."""
    figure = Figure(figsize=(10, 6.5), layout="constrained")
    axes = figure.subplots(3, 3, sharey="row")
    for device, (trace, means, variances) in zip(DEVICES, axes.T, strict=True):
        trials = recordings[device, 6]
        signals = np.arange(trials.shape[2])
        trace.plot(trials[0], color="0.3", linewidth=0.5)
        for name, rows, colour, shift in (
            ("training", TRAIN, "C3", -0.2),
            ("test", TEST, "C0", 0.2),
        ):
            trace.axvspan(rows.start, rows.stop, color=colour, alpha=0.1, linewidth=0)
            bars = {"x": signals + shift, "width": 0.4, "color": colour}
            means.bar(height=abs(trials[:, rows].mean(axis=(0, 1))), label=name, **bars)
            variances.bar(height=trials[:, rows].var(axis=1).mean(axis=0), log=True, **bars)
        shot_noise = variances.axhline(1 / SHOTS, color="black", linestyle="--", linewidth=1)
        trace.set(title=f"{device}, simulated", xlabel="time step")
        for ax in (means, variances):
            ax.set(xlabel="device qubit")
            ax.set_xticks(signals, QUBITS[DEVICES[device][0]], fontsize=8)
    for ax, label in zip(axes[:, 0], ("⟨Z⟩", "|mean|", "variance"), strict=True):
        ax.set(ylabel=label)
    variances.set(ylim=(3e-5, None))
    handles, labels = means.get_legend_handles_labels()
    legend = [*handles, shot_noise], [*labels, "shot noise at ⟨Z⟩ = 0"]
    figure.legend(*legend, loc="outside lower center", ncols=3, frameon=False)
    return figure


if __name__ == "__main__":
    recordings = {(device, pairs): record(device, pairs) for device in DEVICES for pairs in PAIRS}
    print_tables(recordings)
    print_stationarity()
    print_noise_study()
    plot_errors(recordings).savefig("natural_narma.png", dpi=90)
    plot_stationarity(recordings).savefig("natural_stationarity.png", dpi=90)

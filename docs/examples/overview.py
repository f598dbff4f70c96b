"""Draw the README's picture, and save it as overview.png in the current folder."""

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image
from qiskit_ibm_runtime.fake_provider import FakeManilaV2

from qiskit_reservoir import simulate
from qiskit_reservoir.analysis import exact_capacity
from qiskit_reservoir.learning import ReservoirForecaster
from qiskit_reservoir.library import chain_reservoir
from qiskit_reservoir.primitives import ReservoirEstimator, ReservoirSampler
from qiskit_reservoir.tasks import mackey_glass

figure = Figure(figsize=(11, 2.7), dpi=130, layout="constrained")
forecast, memory, device = figure.subplots(1, 3, width_ratios=(3, 2, 2.4))

series, _ = mackey_glass(1800, seed=0)
forecast.plot(np.arange(-60, 300), series[1440:], color="0.78", linewidth=3.5, label="series")
forecast.plot(ReservoirForecaster().fit(series[:1500]).forecast(300), label="forecast")
forecast.set(title="Forecast a chaotic series", xlabel="steps after training", ylabel="value")

backend = FakeManilaV2()
ideal = chain_reservoir(3)
twin = ideal.on_backend(backend)
memory.plot(exact_capacity(ideal, max_delay=9).by_delay, "o-", label="ideal")
memory.plot(exact_capacity(twin, max_delay=9, shots=1024).by_delay, "o-", label="noisy")
memory.set(title="Compute the memory", xlabel="delay", ylabel="capacity")

inputs = np.random.default_rng(0).uniform(-1, 1, 20)
job = ReservoirEstimator(ReservoirSampler(backend, seed=0)).run([(twin, inputs)], shots=1024)
data = job.result()[0].data
device.plot(simulate(twin, inputs)[:, 0], label="predicted")
device.errorbar(range(20), data.evs[:, 0], 2 * data.stds[:, 0], fmt=".", label="sampled")
device.set(title="Run on a simulated device", xlabel="time step", xticks=range(0, 20, 5))
device.set_ylabel(twin.feature_names[0])

for ax in (forecast, memory, device):
    low, high = ax.get_ylim()
    ax.set_ylim(low, high + 0.2 * (high - low))
    ax.legend(loc="upper center", ncols=2, frameon=False, borderaxespad=0, columnspacing=1)
    ax.spines[["top", "right"]].set_visible(False)

# A palette makes the file a third of the size.
canvas = FigureCanvasAgg(figure)
canvas.draw()
Image.fromarray(np.asarray(canvas.buffer_rgba())).quantize(128).save("overview.png", optimize=True)

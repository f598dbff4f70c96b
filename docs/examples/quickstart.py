"""Forecast a chaotic laser one step ahead with a simulated quantum reservoir.

The data is the far-infrared laser recording of the Santa Fe time series competition (Weigend,
"Time Series Prediction: Forecasting the Future and Understanding the Past"), in the copy that
reservoirpy ships. The plot is saved as quickstart.png in the current folder.
"""

import numpy as np
from matplotlib.figure import Figure
from numpy.lib.stride_tricks import sliding_window_view
from reservoirpy.datasets import santafe_laser

from qiskit_reservoir.analysis import step_ptm
from qiskit_reservoir.learning import ReservoirRegressor, TimeSeriesRidge
from qiskit_reservoir.library import chain_reservoir, multiplex
from qiskit_reservoir.tasks import nmse

# Four chains of three qubits run side by side. They never interact, so each is analysed alone:
# a spectral radius below 1 lets it forget, and a coherence influx keeps its signal from dying out.
chains = [chain_reservoir(3, seed=seed) for seed in range(4)]
reservoir = multiplex(chains)
print(f"Reservoir: {reservoir.num_qubits} qubits, {reservoir.num_features} features")
for index, chain in enumerate(chains):
    ptm = step_ptm(chain, 0.0)
    print(
        f"  chain {index} at u = 0: spectral radius {ptm.spectral_radius:.3f}, "
        f"coherence influx {np.linalg.norm(ptm.coherence_influx):.3f}"
    )

laser = santafe_laser()[:4001, 0]
now, following = laser[:-1], laser[1:]
train, test = slice(0, 3000), slice(3000, 4000)

# The test inputs follow on from the training inputs, so predict continues from the trained state.
model = ReservoirRegressor(reservoir).fit(now[train], following[train])

# The linear baseline has the same readout and training rows, and as many features: past values.
lags = sliding_window_view(
    np.pad(now, (reservoir.num_features - 1, 0), mode="edge"), reservoir.num_features
)
rows = slice(model.washout_, train.stop)
linear = TimeSeriesRidge().fit(lags[rows], following[rows])

predictions = {
    "quantum reservoir": model.predict(now[test]),
    f"linear, {lags.shape[1]} past values": linear.predict(lags[test]),
    "training mean": np.full(test.stop - test.start, following[rows].mean()),
}
errors = {name: nmse(following[test], values) for name, values in predictions.items()}
print("Santa Fe laser, next step, test NMSE:")
for name, error in errors.items():
    print(f"  {name:<24}{error:.3f}")

figure = Figure(figsize=(10, 5.5), layout="constrained")
above, below = figure.subplots(2, sharex=True)
steps, shown = np.arange(test.start, test.stop) + 1, slice(0, 300)
above.plot(steps[shown], following[test][shown], color="0.75", linewidth=3, label="measured")
for layer, name in zip((3, 2), list(predictions)[:2], strict=True):
    style = {"linewidth": 1, "zorder": layer}
    above.plot(
        steps[shown], predictions[name][shown], label=f"{name}: NMSE {errors[name]:.3f}", **style
    )
    below.plot(steps[shown], (predictions[name] - following[test])[shown], **style)
above.set(
    title="Santa Fe laser, one step ahead: the first 300 of 1,000 test steps", ylabel="intensity"
)
below.set(xlabel="time step", ylabel="prediction − measured")
figure.legend(loc="outside lower center", ncols=3, frameon=False)
figure.savefig("quickstart.png", dpi=130)
print("Saved quickstart.png")

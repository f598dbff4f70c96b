"""
Your first forecast
===================

Write a reservoir as a circuit, train it to predict a chaotic series, and then let it continue the
series on its own.
"""

# %%
# Write one time step
# -------------------
#
# The step runs once for each input, and its free parameter is that input. Qubit 0 is reset and
# takes the input. The other two are never reset, so they carry the past into the next step.

import matplotlib.pyplot as plt
import numpy as np
from qiskit.circuit import Parameter, QuantumCircuit
from qiskit.circuit.library import XXPlusYYGate

from qiskit_reservoir import Reservoir, simulate
from qiskit_reservoir.learning import LinearBaseline, ReservoirForecaster, ReservoirRegressor
from qiskit_reservoir.tasks import mackey_glass, nmse

step = QuantumCircuit(3)
step.reset(0)
step.ry(Parameter("u"), 0)
for qubit in (0, 1):
    step.append(XXPlusYYGate(1.2), [qubit, qubit + 1])  # a partial swap
step.ry(0.4, [0, 1, 2])
print(step)

# %%
# A :class:`~qiskit_reservoir.Reservoir` is that step with the observables to read after it. Their
# values are the *features*, and :func:`~qiskit_reservoir.simulate` returns a row of them for each
# input. After a single pulse, they ring for a while and then settle.

reservoir = Reservoir(step, ["IIZ", "IZI", "ZII", "IZZ", "ZIZ", "ZZI", "ZZZ"])
pulse = np.zeros(100)
pulse[50] = 1
features = simulate(reservoir, pulse)

figure, ax = plt.subplots()
ax.plot(np.arange(-5, 30), (features - features[49])[45:80, :3])
ax.set(xlabel="steps since the pulse", ylabel="change in the feature")
ax.legend(reservoir.feature_names[:3])
plt.show()

# %%
# Train a readout
# ---------------
#
# The circuit stays fixed. Training only fits a linear map from the features to a target, here the
# Mackey–Glass series 20 steps ahead. Train on the past and test on what follows it.

now, later = mackey_glass(2000, horizon=20, seed=0)
model = ReservoirRegressor(reservoir).fit(now[:1500], later[:1500])
error = nmse(later[1500:], model.predict(now[1500:]))
print(f"NMSE {error:.3f}, washout {model.washout_} steps")

# %%
# The model scaled the inputs into the reservoir's range, and left out the first rows, which still
# depend on the initial state (the *washout*). ``predict`` carried on from where training ended.
#
# Predicting the mean has an NMSE of 1. That is easy to beat, so compare with a linear model of the
# last inputs too. With no reservoir given, the regressor uses four chains of three qubits.

models = {
    "our 3 qubits, 7 features": model,
    "linear, 28 last inputs": LinearBaseline(27),
    "default reservoir, 28 features": ReservoirRegressor(),
    "the same with 8,192 shots": ReservoirRegressor(shots=8192, random_state=0),
}
errors = {}
for name, candidate in models.items():
    candidate.fit(now[:1500], later[:1500])
    errors[name] = nmse(later[1500:], candidate.predict(now[1500:]))
    print(f"{name:32}{errors[name]:.4f}")
# sphinx_gallery_start_ignore
ours, linear, default, sampled = errors.values()
assert 10 * default < sampled < ours < linear
# sphinx_gallery_end_ignore

# %%
# Three qubits already beat the linear model, since their features mix past inputs nonlinearly. A
# device gives means over shots, not exact features, and here that raises the error over tenfold.
#
# Close the loop
# --------------
#
# :class:`~qiskit_reservoir.learning.ReservoirForecaster` learns the next value, and then feeds the
# reservoir its own predictions. It sees nothing to the right of the dotted line.

forecast = ReservoirForecaster().fit(now[:1500]).forecast(500)

figure, ax = plt.subplots()
ax.plot(np.arange(1400, 2000), now[1400:], color="0.75", linewidth=3, label="series")
ax.plot(np.arange(1500, 2000), forecast, label="forecast")
ax.axvline(1500, color="black", linestyle=":")
ax.set(xlabel="time step", ylabel="value")
figure.legend(loc="outside upper center", ncols=2)
print(f"NMSE of the first 100 steps: {nmse(now[1500:1600], forecast[:100]):.4f}")
plt.show()

# %%
# The series is chaotic, so every forecast leaves it in the end.
#
# :doc:`/learning` and :doc:`/forecasting` have the options for your own data. The next tutorial
# asks why this step works, and which steps cannot.

"""
From simulator to device
========================

Place a reservoir on a device, find the cheapest run that is accurate enough, and rehearse it. The
device here is simulated, so this needs no account. The package has not been run on hardware.
"""

# %%
# Make a twin
# -----------
#
# :meth:`~qiskit_reservoir.Reservoir.on_backend` picks good qubits, writes the step in the device's
# gates and attaches its calibrated noise. The result is a reservoir like any other.

import matplotlib.pyplot as plt
import numpy as np
from qiskit_ibm_runtime import SamplerV2
from qiskit_ibm_runtime.fake_provider import FakeManilaV2

from qiskit_reservoir import simulate
from qiskit_reservoir.analysis import echo_state, exact_capacity
from qiskit_reservoir.learning import ReservoirRegressor
from qiskit_reservoir.library import chain_reservoir
from qiskit_reservoir.primitives import ReservoirEstimator, ReservoirSampler
from qiskit_reservoir.tasks import narma, nmse

backend = FakeManilaV2()
ideal = chain_reservoir(3)
twin = ideal.on_backend(backend)
print(twin)

# %%
# See what shots and noise leave of the memory before you pay for any.

shots = 4096
print(f"ideal, exact       {exact_capacity(ideal).total:.2f}")
print(f"ideal, with shots  {exact_capacity(ideal, shots=shots).total:.2f}")
print(f"twin, with shots   {exact_capacity(twin, shots=shots).total:.2f}")

# %%
# Choose a window
# ---------------
#
# Reading an observable destroys the state, so each row needs a circuit of its own that replays the
# inputs so far. Since the reservoir forgets, the last ``window`` inputs will do. With no sampler,
# :class:`~qiskit_reservoir.primitives.ReservoirEstimator` shows exactly what a window loses.

inputs = np.random.default_rng(0).uniform(-1, 1, 200)
pubs = [(twin, inputs)]
predicted = simulate(twin, inputs)
windows = range(2, 26, 2)
losses = [
    abs(ReservoirEstimator(window=w).run(pubs).result()[0].data.evs - predicted).max()
    for w in windows
]
window = echo_state(twin).washout

figure, ax = plt.subplots()
ax.semilogy(windows, losses, "o-", label="largest error from the window")
ax.axhline(shots**-0.5, color="0.4", linestyle="--", label="shot noise, at most")
ax.axvline(window, color="black", linestyle=":", label=f"washout: {window} steps")
ax.set(xlabel="window", ylabel="error in a feature", xticks=windows)
ax.legend()
plt.show()
# sphinx_gallery_start_ignore
assert losses[window // 2 - 1] < 0.1 * shots**-0.5
# sphinx_gallery_end_ignore

# %%
# The twin's washout is a safe window: what it loses is well below the shot noise.
#
# Read the cost
# -------------
#
# ``cost`` makes all the checks of a run and submits nothing.

for choice in (None, window):
    cost = ReservoirEstimator(SamplerV2(backend), window=choice).cost(pubs, shots=shots)
    print(f"window={choice}: {cost}")

# %%
# The window saves most of the gates. What remains is mostly the pause between shots, so from here
# only fewer rows or fewer shots save much.
#
# Rehearse
# --------
#
# :class:`~qiskit_reservoir.primitives.ReservoirSampler` runs the very circuits that the device
# would get. The result has the columns of ``simulate``, with standard errors.

estimator = ReservoirEstimator(ReservoirSampler(backend, seed=0), window=window)
data = estimator.run([(twin, inputs[:30])], shots=shots).result()[0].data

figure, ax = plt.subplots()
ax.plot(simulate(ideal, inputs[:30])[:, 2], color="0.6", linestyle="--", label="ideal")
ax.plot(predicted[:30, 2], label="twin")
ax.errorbar(range(30), data.evs[:, 2], 2 * data.stds[:, 2], fmt=".", label="sampled, ± 2 errors")
ax.set(xlabel="time step", ylabel=twin.feature_names[2])
figure.legend(loc="outside upper center", ncols=3)
plt.show()

# %%
# Train through the sampler
# -------------------------
#
# Give a model the estimator, and it measures its features. Each ``fit`` or ``predict`` is one run.

u, y = narma(2, 250, seed=0)
models = {
    "measured through the sampler": ReservoirRegressor(twin, estimator=estimator, shots=shots),
    "simulated on the twin": ReservoirRegressor(twin, shots=shots, random_state=0),
}
for name, model in models.items():
    model.fit(u[:150], y[:150])
    print(f"{name:30}NMSE {nmse(y[150:], model.predict(u[150:])):.2f}")

# %%
# The two differ only in their shots, so choose settings on the twin, where trials are free.
#
# Go to hardware
# --------------
#
# Only the backend and the sampler change:
#
# .. code-block:: py
#
#    backend = QiskitRuntimeService().least_busy(operational=True, simulator=False)
#    twin = ideal.on_backend(backend)
#    estimator = ReservoirEstimator(SamplerV2(backend), window=echo_state(twin).washout)
#
# Read :doc:`/pitfalls` first. :doc:`/devices` shows how to keep job ids, collect results later and
# retry a failed job.

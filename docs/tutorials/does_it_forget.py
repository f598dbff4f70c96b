"""
Does my reservoir forget?
=========================

A readout can only learn if the features depend on recent inputs, and no longer on the initial
state. That is the *echo state property*. Test a step for it, repair the step, and measure what it
remembers. None of this needs training data.
"""

# %%
# Three candidates
# ----------------
#
# Start with gates alone. Then try adding depolarising noise, and try a reset instead.

import matplotlib.pyplot as plt
import numpy as np
from qiskit.circuit import Parameter, QuantumCircuit
from qiskit_aer.noise import NoiseModel, depolarizing_error

from qiskit_reservoir import Reservoir, simulate
from qiskit_reservoir.analysis import capacity_against_shots, echo_state, exact_capacity, step_ptm

gates = QuantumCircuit(2)
gates.ry(Parameter("u").arccos(), 0)
gates.rxx(0.6, 0, 1)
gates.ryy(0.6, 0, 1)
gates.ry(0.4, [0, 1])

noise = NoiseModel()
noise.add_all_qubit_quantum_error(depolarizing_error(0.05, 2), ["rxx", "ryy"])

reset = QuantumCircuit(2)
reset.reset(0)

candidates = {
    "gates alone": Reservoir(gates),
    "depolarised": Reservoir(gates).with_noise(noise),
    "with a reset": Reservoir(reset.compose(gates)),
}

# %%
# Drive each with the same inputs from two different initial states.

inputs = np.random.default_rng(0).uniform(-1, 1, 60)
figure, axes = plt.subplots(1, 3, sharey=True)
for ax, (name, reservoir) in zip(axes, candidates.items(), strict=True):
    for state in ("00", "11"):
        ax.plot(simulate(reservoir, inputs, initial_state=state)[:, 1], label=f"from |{state}⟩")
    ax.set(title=name, xlabel="time step")
axes[0].set_ylabel("Z on qubit 1")
axes[2].legend()
plt.show()

# %%
# With gates alone the two runs never meet. With depolarising noise they meet at zero, where the
# input has no effect either. Only with the reset do they meet and keep moving.
#
# Ask for the verdict
# -------------------
#
# :func:`~qiskit_reservoir.analysis.echo_state` decides this for all initial states, and says why.

verdicts = {name: echo_state(reservoir, seed=0) for name, reservoir in candidates.items()}
for name, verdict in verdicts.items():
    print(f"{name}: holds={verdict.holds}\n  {verdict.reason}")
# sphinx_gallery_start_ignore
assert [(v.forgets, v.holds) for v in verdicts.values()] == [(0, 0), (1, 0), (1, 1)]
# sphinx_gallery_end_ignore

# %%
# A step moves the state's Pauli expectation values as :math:`x \mapsto b + M x`. It forgets if
# products of the :math:`M` shrink. It then needs a *coherence influx* :math:`b`, or :math:`x`
# shrinks to zero too. Resets and energy relaxation supply one; depolarising noise does not.

for name, reservoir in candidates.items():
    step = step_ptm(reservoir, 0.5)
    influx = np.linalg.norm(step.coherence_influx)
    print(f"{name:14}spectral radius {step.spectral_radius:.2f}, influx {influx:.2f}")

# %%
# How fast does it forget?
# ------------------------
#
# The ``washout`` is the number of steps after which two runs agree to 0.001, in root mean square.

verdict = verdicts["with a reset"]
print(verdict)
verdict.plot(plt.gca())
plt.show()

# %%
# How much does it remember?
# --------------------------
#
# The *memory capacity* at a delay is the share of that past input's variance which a linear readout
# recovers. :func:`~qiskit_reservoir.analysis.exact_capacity` computes it with no simulated series.
# Degrees 2 and 3 count nonlinear functions of the past. The total cannot exceed the number of
# features, here 2.

reservoir = candidates["with a reset"]
print(exact_capacity(reservoir, max_degree=3))

figure, (left, right) = plt.subplots(1, 2)
exact_capacity(reservoir).plot(left)
capacity_against_shots(reservoir).plot(right)
plt.show()

# %%
# On a device each feature is a mean over shots, whose noise hides part of that memory. The right
# panel shows how many shots are worth paying for.
#
# :doc:`/echo-state` and :doc:`/exact-capacity` have the options, and :doc:`/theory` the reasons.

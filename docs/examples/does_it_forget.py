"""Judge two qubits alone, with damping and with a reset; then measure the damped reservoir.

The plots are saved as does_it_forget.png in the current folder.
"""

from matplotlib.figure import Figure

from qiskit_reservoir.analysis import capacity_against_shots, echo_state, exact_capacity, step_ptm
from qiskit_reservoir.library import damped_reservoir, hamiltonian_reservoir, sk_hamiltonian
from qiskit_reservoir.visualization import plot_indicator

hamiltonian = sk_hamiltonian(2, disorder=1.0, seed=4)
reservoirs = {
    "Unitary": damped_reservoir(hamiltonian, damping=0),
    "Damped": damped_reservoir(hamiltonian, damping=0.2),
    "Reset": hamiltonian_reservoir(hamiltonian),
}

figure = Figure(figsize=(14, 8), layout="constrained")
indicator, matrix, spectrum, memory, degrees, shots = figure.subplots(2, 3).flat
for name, reservoir in reservoirs.items():
    verdict = echo_state(reservoir, seed=0)
    print(f"{name}\n{verdict}\n")
    plot_indicator(verdict.log_indicator, label=name, ax=indicator)
indicator.set_title("A unitary step never forgets")

damped = reservoirs["Damped"]
step = step_ptm(damped, 1.0)
step.plot(matrix).set_title("Damped: the step at u = 1")
step.plot(spectrum, kind="spectrum").set_title("Damped: the eigenvalues of W")

capacity = exact_capacity(damped, max_degree=4)
print(f"Damped\n{capacity}")
exact_capacity(damped).plot(memory).set_title("Damped: linear memory")
capacity.plot(degrees).set_title("Damped: nonlinearity")
capacity_against_shots(damped, max_degree=4).plot(shots).set_title("Damped: degrees 1 to 4")
figure.savefig("does_it_forget.png")

"""Steps that round-off could wear down over a long series, and how far from physical they end."""

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit.library import UnitaryGate
from qiskit.quantum_info import random_unitary
from qiskit_aer.noise import NoiseModel, amplitude_damping_error

from qiskit_reservoir import Reservoir, Stream
from test.reliability.limits import U, chain

CHUNK = 100_000


def dense(width, *, reset=False):
    step = QuantumCircuit(width)
    if reset:
        step.reset(0)
    step.ry(U.arccos(), 0)
    step.append(UnitaryGate(random_unitary(2**width, seed=0)), step.qubits)
    return Reservoir(step)


def damped(width, damping):
    error, noise = amplitude_damping_error(damping), NoiseModel()
    noise.add_all_qubit_quantum_error(error, "ry")
    return Reservoir(chain(width)).with_noise(noise)


def with_feedback():
    step = chain(3, clbits=1)
    with step.if_test((0, 1)):
        step.rx(U, 2)
    return Reservoir(step)


#: By name: the reservoir, whether its state stays pure, and how many steps are affordable.
#: A unitary step forgets nothing, so no error in it ever fades.
RUNS = {
    "unitary_2": (lambda: Reservoir(chain(2)), True, 10**7),
    "unitary_4": (lambda: Reservoir(chain(4)), True, 10**7),
    "unitary_dense_4": (lambda: dense(4), True, 10**7),
    "reset_3": (lambda: Reservoir(chain(3, reset=True)), False, 10**7),
    "reset_dense_5": (lambda: dense(5, reset=True), False, 10**7),
    "noisy_4": (lambda: damped(4, 0.01), False, 10**7),
    "barely_noisy_2": (lambda: damped(2, 1e-6), False, 10**7),
    "feedback_3": (with_feedback, False, 10**7),
    "unitary_vector_6": (lambda: Reservoir(chain(6)), True, 10**7),
    "unitary_vector_9": (lambda: Reservoir(chain(9)), True, 10**4),
    "barely_noisy_tiled_9": (lambda: damped(9, 1e-6), False, 10**4),
}


def defects(name, steps):
    """How far the features and the last state are from physical, by kind of defect."""
    make, is_pure, _ = RUNS[name]
    stream, rng, largest = Stream(make(), progress=False), np.random.default_rng(0), 0.0
    for done in range(0, steps, CHUNK):
        features = stream.run(rng.uniform(-1, 1, min(CHUNK, steps - done)))
        largest = np.maximum(largest, abs(features).max())  # passes a NaN on
    state = stream.state.data
    return {
        "features": np.maximum(largest - 1, 0),
        "trace": abs(state.trace() - 1),
        "hermiticity": abs(state - state.conj().T).max(),
        "negativity": np.maximum(-np.linalg.eigvalsh(state)[0], 0),
        "purity": abs(np.vdot(state, state) - 1) if is_pure else 0.0,
    }


def allowance(steps):
    """Round-off may add up, by about twenty units in the last place a step, but not compound.

    At ten million steps that is 5e-8.
    """
    return 5e-15 * steps

"""Random steps of swaps, Cliffords and resets, whose exact zeros the planner exploits."""

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter
from qiskit.quantum_info import random_statevector

from qiskit_reservoir import Reservoir, Stream, simulate
from test.reference import reference_run
from test.reliability.agreement import assert_exact

U = Parameter("u")
PAIRS = "swap", "swap", "iswap", "cx", "cz"
KINDS = *PAIRS, "h", "x", "s", "rz", "ry", "reset", "reset", "measure", "if_test", "ccx"


def sparse_step(rng, width):
    step, written = QuantumCircuit(width, 12), 0
    step.rz(U, int(rng.integers(width)))
    for kind in rng.choice(KINDS[: len(KINDS) - (width < 3)], rng.integers(2, 11)):
        on = rng.permutation(width).tolist()
        if kind == "measure" or (kind == "if_test" and not written):
            step.measure(on[0], written)
            written += 1
        elif kind == "if_test":
            with step.if_test((step.clbits[rng.integers(written)], 1)):
                getattr(step, rng.choice(["x", "h", "reset"]))(on[0])
        elif kind in ("rz", "ry"):
            getattr(step, kind)(U, on[0])
        else:
            getattr(step, kind)(*on[: {"ccx": 3}.get(kind, 1 + (kind in PAIRS))])
    for qubit in np.flatnonzero(rng.random(width) < 0.3).tolist():
        step.reset(qubit)
        if rng.random() < 0.3:
            step.h(qubit)
    return step


def check_sparse(seed):
    """From a state with every coherence, for long enough that it can cross the register."""
    rng = np.random.default_rng([2028, seed])
    width = int(rng.choice([2, 3, 3, 4, 4, 5]))
    step, inputs = sparse_step(rng, width), rng.uniform(-1, 1, width + 1)
    labels = ["".join(rng.choice(list("IIXYZ"), width)) for _ in range(6)]
    start = random_statevector(2**width, seed=rng) if seed % 3 else "0" * width
    features, state = reference_run(step, inputs, observables=labels, initial_state=start)
    reservoir = Reservoir(step, labels)
    assert_exact(simulate(reservoir, inputs, initial_state=start), features)
    stream = Stream(reservoir, initial_state=start)
    cut = rng.integers(1, len(inputs))
    assert_exact(np.vstack([stream.run(inputs[:cut]), stream.run(inputs[cut:])]), features)
    assert_exact(stream.state.data, state.data)
    first = Stream(reservoir, initial_state=start)
    first.run(inputs[:1])
    assert_exact(first.state.data, reference_run(step, inputs[:1], initial_state=start)[1].data)

"""Making a ``Reservoir`` and unrolling one, against building the same circuits in plain Qiskit."""

import math

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter
from qiskit.primitives import EstimatorPub

from qiskit_reservoir import Reservoir

from .race import Door, Race

U = Parameter("u")


def append_layers(circuit, u, layers):
    for layer in range(layers):
        for qubit in range(layer % 2, circuit.num_qubits - 1, 2):
            circuit.rx(0.1 * (qubit + 1) * u, qubit)
            circuit.cx(qubit, qubit + 1)
            circuit.rz(0.3 + 0.01 * layer, qubit + 1)
            circuit.cx(qubit, qubit + 1)
            circuit.sx(qubit)


def making(width, layers):
    """A reservoir has no peer, so the yardstick is what the user has already paid Qiskit.

    That is building the step, and having it and its observables checked as a PUB.
    """
    observables = [("I" * q + "ZX").ljust(width, "I") for q in range(width - 1)]

    def build():
        step = QuantumCircuit(width)
        append_layers(step, U, layers)
        return step

    def check(reservoir, pub):
        assert reservoir.step == pub.circuit
        assert reservoir.num_features == pub.size

    step = build()
    return Race(
        lambda: Reservoir(step, observables),
        {"Qiskit, building a PUB": lambda: EstimatorPub.coerce((build(), observables, [0.1]))},
        check,
    )


def unrolling(write, step_clbits, width, steps, binds):
    """``write(circuit, u, arccos of u, t)`` appends step ``t``."""
    inputs, step = (
        np.random.default_rng(0).uniform(-1, 1, steps),
        QuantumCircuit(width, step_clbits),
    )
    write(step, U, U.arccos(), 0)
    reservoir = Reservoir(step)

    def joined(append):
        circuit = QuantumCircuit(width, step_clbits * steps)
        for t, u in enumerate(inputs.tolist()):
            if t:
                circuit.barrier()
            append(circuit, u, t)
        return circuit

    def gate_by_gate(circuit, u, t):
        write(circuit, u, math.acos(u), t)

    def by_binding(circuit, u, _):
        circuit.compose(step.assign_parameters([u]), inplace=True, copy=False)

    def check(ours, theirs):
        assert ours.count_ops() == theirs.count_ops()
        assert list(ours.data[-40:]) == list(theirs.data[-40:])

    peers = {"Qiskit, gate by gate": lambda: joined(gate_by_gate)}
    if binds:
        peers["Qiskit, bind and compose"] = lambda: joined(by_binding)
    return Race(lambda: reservoir.circuit(inputs), peers, check)


def gates(circuit, u, angle, _):
    circuit.reset(0)
    circuit.ry(angle, 0)
    append_layers(circuit, u, 2)


FLIP = QuantumCircuit(1)
FLIP.x(0)


def feedback(circuit, u, angle, t):
    gates(circuit, u, angle, t)
    circuit.measure(1, t)
    circuit.if_test((circuit.clbits[t], True), FLIP, [2], [])


def sized(small, large):
    return {"small": small, "large": large, "tenfold": 10 * large}.get


DOORS = [
    Door("Reservoir, deep step", lambda size: making(5, sized(10, 300)(size))),
    Door("Reservoir, wide step", lambda size: making(sized(27, 156)(size), 4)),
    Door("circuit, gates", lambda size: unrolling(gates, 0, 7, sized(50, 500)(size), True)),
    Door("circuit, if_test", lambda size: unrolling(feedback, 1, 3, sized(50, 500)(size), False)),
]

"""Reservoirs, stand-in samplers and checks that the estimator's tests share."""

import uuid

import numpy as np
from qiskit.circuit import Parameter, QuantumCircuit
from qiskit.primitives import BaseSamplerV2
from qiskit.primitives.containers.sampler_pub import SamplerPub
from qiskit.quantum_info import SparsePauliOp

from qiskit_reservoir import Reservoir
from qiskit_reservoir.primitives import ReservoirSampler

INPUTS = np.array([0.3, 1.0, -0.7, -1.0, 0.1, 0.8])
SUM = SparsePauliOp(["ZI", "IZ", "ZZ", "XX", "II"], [1, -2, 0.5, 0.7, 3])


def exchange(observables=("IZ", "ZI", "XY"), *, probe=False, measure=False, angle=0.9):
    """Qubit 0 takes the input and qubit 1 remembers."""
    step = QuantumCircuit(2, int(measure))
    step.reset(0)
    step.ry(Parameter("u").arccos(), 0)
    step.rxx(angle, 0, 1)
    if probe:
        step.barrier(label="probe")
    step.ryy(0.6, 0, 1)
    step.ry(0.5, 1)
    if measure:
        step.measure(0, 0)
    initial = QuantumCircuit(2)
    initial.rx(0.7, 1)
    parities = [(0,)] if measure else None
    return Reservoir(step, observables, parities=parities, initial=initial)


def with_feedback(observables):
    step = exchange(probe=True, measure=True).step
    with step.if_test((step.clbits[0], 1)):
        step.rx(step.parameters[0], 1)
    return Reservoir(step, observables, parities=[(0,)])


def assert_within_shot_noise(data, exact, shots):
    assert data.evs.shape == data.stds.shape == exact.shape
    # A rare outcome may not be seen at all, which makes its standard error zero.
    np.testing.assert_array_less(abs(data.evs - exact), 4.5 * data.stds + 10 / shots)


class CuedJob:
    """A job of a service. ``state`` is its status, and ``is_reachable`` the network's."""

    def __init__(self, result, state):
        self._result, self._id = result, uuid.uuid4().hex
        self.state, self.is_reachable, self.fetches = state, True, 0

    def job_id(self):
        return self._id

    def status(self):
        return self.state

    def cancel(self):
        self.state = "CANCELLED"

    def result(self):
        if not self.is_reachable:
            raise ConnectionError("no network")
        if self.state in ("ERROR", "CANCELLED"):
            raise RuntimeError(f"the job is {self.state}")
        self.state, self.fetches = "DONE", self.fetches + 1
        return self._result


class CuedSampler(BaseSamplerV2):
    """Records its calls. ``cues`` gives a call's number a job status, or an error to raise."""

    def __init__(self, cues=None, backend=None):
        self.backend, self.cues = backend, cues or {}
        self.calls, self.accepted, self.jobs = 0, [], []
        self._inner = ReservoirSampler(backend, seed=0)

    def run(self, pubs, *, shots=None):
        cue, self.calls = self.cues.get(self.calls, "DONE"), self.calls + 1
        if isinstance(cue, BaseException):
            raise cue
        self.accepted.append([SamplerPub.coerce(pub, shots) for pub in pubs])
        self.jobs.append(CuedJob(self._inner.run(self.accepted[-1]).result(), cue))
        return self.jobs[-1]

    @property
    def executions(self):
        return [sum(pub.size * pub.shots for pub in pubs) for pubs in self.accepted]

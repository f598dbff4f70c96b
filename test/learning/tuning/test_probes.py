import numpy as np
import pytest
from numpy.testing import assert_allclose
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter
from qiskit_ibm_runtime.fake_provider import FakeManilaV2

from qiskit_reservoir import Reservoir, simulate
from qiskit_reservoir.learning.tuning.probes import shared_probes
from qiskit_reservoir.learning.tuning.search import probe_steps
from qiskit_reservoir.learning.tuning.space import Space
from qiskit_reservoir.library import chain_template

INPUTS = np.random.default_rng(0).uniform(-1, 1, 20)


def tangled(**features):
    """Three lone qubits, with a shared angle, an initial one and one inside a branch."""
    u, shared, own, start, branch = map(Parameter, ["u", "shared", "own", "start", "branch"])
    step, initial = QuantumCircuit(3, 1), QuantumCircuit(3)
    initial.ry(start, 1)
    step.ry(u + shared, [0, 1])
    step.rx(u * own, 2)
    step.measure(2, 0)
    with step.if_test((0, 1)):
        step.ry(branch, 2)
    return Reservoir(step, initial=initial, channels=[u], **features)


@pytest.mark.parametrize(
    ("build", "runs"),
    [
        (lambda: chain_template(6).reservoir, 8),
        (lambda: chain_template(5).reservoir.on_backend(FakeManilaV2()), 8),
        (lambda: tangled(observables=["IIZ", "IXI", "ZII"]), 2),
        (lambda: tangled(observables=["IIZ", "ZXI"]), 4),
        (lambda: tangled(observables=["IZI"], parities=[(0,)]), 4),
    ],
)
def test_shared_runs_give_each_probe_its_own_features(build, runs):
    space, calls = Space.of(build(), [], []), []
    point = np.random.default_rng(1).random(len(space.parameters))

    def run(reservoir):
        calls.append(reservoir)
        return simulate(reservoir, INPUTS)

    probed = shared_probes(space, point, simulate(space.at(point), INPUTS), run)
    for probe in point + np.diag(probe_steps(point)):
        assert_allclose(probed(probe), simulate(space.at(probe), INPUTS), atol=1e-12)
    assert len(calls) == runs

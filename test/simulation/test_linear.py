import numpy as np
import pytest
from numpy.testing import assert_allclose

from qiskit_reservoir.analysis import step_ptm
from qiskit_reservoir.reservoir import specification_of
from qiskit_reservoir.simulation.linear import linear_model
from qiskit_reservoir.simulation.system import System
from test.reference import STRUCTURES, random_step, reference_features


@pytest.mark.parametrize("structure", STRUCTURES)
def test_the_parts_reproduce_the_features_and_the_spectrum(structure):
    rng = np.random.default_rng([3, STRUCTURES.index(structure)])
    case = random_step(rng, 3, structure=structure)
    reservoir, inputs = case.reservoir(), case.inputs(rng, 4)
    model = linear_model(specification_of(reservoir))
    system = System(specification_of(reservoir))
    system.program = model.program
    reads, traces = np.zeros((3, model.weights.shape[1])), []
    for index, part in enumerate(model.parts):
        dynamics = part.dynamics
        first = np.empty((1, len(part.columns)))
        initial = system.initial(index, dynamics.needed)
        states = dynamics.start(initial, inputs, np.array([[0, 1, 0]]), first)
        vectors = dynamics.steady.unload(states).values
        final, values = part.run(vectors, inputs[1:])
        reads[:, part.columns] = values[0]
        steps, readers = part.matrices(inputs[1:])
        assert_allclose(readers[0] @ vectors[0], values[0, 0], atol=1e-12)
        assert_allclose(steps[2] @ steps[1] @ steps[0] @ vectors[0], final[0], atol=1e-12)
        traces.append(np.trace(steps[0] @ steps[0]))
    expected = reference_features(case.step, inputs, **case.options)[1:]
    assert_allclose(model.offsets + reads @ model.weights.T, expected, atol=1e-10)
    whole = step_ptm(reservoir, inputs[1]).matrix
    assert_allclose(np.prod(traces), np.trace(whole @ whole), atol=1e-10)

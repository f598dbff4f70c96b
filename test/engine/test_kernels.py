"""Every kernel against the slow reference, with the planner's choice overruled."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from qiskit_reservoir import Stream, simulate
from qiskit_reservoir.engine.kernels import tiled
from qiskit_reservoir.engine.kernels.compact import CompactKernel
from qiskit_reservoir.engine.kernels.tape import TapeKernel
from qiskit_reservoir.engine.planning import fusion, lowering, planner
from test.reference import STRUCTURES, random_step, reference_features, reference_state

NO_MATRIX_FORMS = {(planner, "_MAX_MATRIX_BITS"): -1}
PLANS = {
    "compact": (
        CompactKernel,
        {(planner, "_CHEAP_ENOUGH"): 1e9, (planner, "cost"): lambda *_: 1e9},
    ),
    "unfused": (TapeKernel, NO_MATRIX_FORMS | {(fusion, "_merging_pays"): lambda *_: False}),
    "fused": (TapeKernel, NO_MATRIX_FORMS | {(fusion, "block_cost"): lambda *_: 1}),
    "kraus": (
        TapeKernel,
        NO_MATRIX_FORMS
        | {(lowering, "dense_cost"): lambda *_: 0, (lowering, "block_cost"): lambda *_: 0}
        | {
            (lowering, "_fusing_pays"): lambda run, *_: bool(run),
            (lowering, "_taps_pay"): lambda *_: True,
        },
    ),
    "tiled": (
        tiled.TiledKernel,
        NO_MATRIX_FORMS | {(planner, "TILED_FROM_BITS"): 5, (tiled, "_TILE_BITS"): 8},
    ),
}


@pytest.fixture(params=PLANS)
def forced(request, monkeypatch):
    """The kernel class that the planner now prefers, and the kernels that it has built."""
    kernel, patches = PLANS[request.param]
    for (module, name), value in patches.items():
        monkeypatch.setattr(module, name, value)
    built = []

    class Recorded(kernel):
        def __init__(self, *arguments):
            super().__init__(*arguments)
            built.append(self)

    monkeypatch.setattr(planner, kernel.__name__, Recorded)
    return request.param, built


@pytest.mark.parametrize("structure", STRUCTURES)
def test_kernel_matches_the_reference(forced, structure):
    name, built = forced
    widths = {"compact": (1, 2, 2, 3), "tiled": (4, 5)}.get(name, (2, 3, 5))
    for seed, width in enumerate(widths):
        rng = np.random.default_rng([seed, *name.encode(), *structure.encode()])
        case = random_step(rng, width, structure=structure)
        inputs = case.inputs(rng, 3)
        stream = Stream(case.reservoir())
        expected = reference_features(case.step, inputs, **case.options)
        assert_allclose(stream.run(inputs), expected, rtol=0, atol=1e-10)
        state = reference_state(case.step, inputs, **case.options)
        assert_allclose(stream.state.data, state.data, rtol=0, atol=1e-10)
        ragged = simulate(stream.reservoir, [inputs[:1], inputs, inputs[:2]] * 3)
        assert_allclose(ragged[4], expected, rtol=0, atol=1e-10)
        assert_allclose(ragged[8], expected[:2], rtol=0, atol=1e-10)
    assert built

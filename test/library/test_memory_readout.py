import numpy as np
import pytest
from numpy.testing import assert_allclose

from qiskit_reservoir import Reservoir, simulate
from qiskit_reservoir.library import memory_readout_reservoir
from test.reference import reference_features


@pytest.mark.parametrize(
    ("memory", "readout", "channels", "parities"),
    [
        (1, 1, 1, [(0,)]),
        (2, 2, 2, [(0,), (1,), (0, 1)]),
        (1, 3, 1, [(0,), (1,), (2,), (0, 1), (0, 2), (1, 2), (0, 1, 2)]),
    ],
)
def test_against_the_reference(memory, readout, channels, parities):
    reservoir = memory_readout_reservoir(memory, readout, channels=channels, seed=memory)
    inputs = np.random.default_rng(0).uniform(-1, 1, (5, channels))
    expected = reference_features(reservoir.step, inputs, parities=parities)
    assert_allclose(simulate(reservoir, inputs), expected, atol=1e-12)
    measured, reset = (
        {item.qubits for item in reservoir.step.get_instructions(name)}
        for name in ("measure", "reset")
    )
    assert measured == reset
    assert (len(measured), reservoir.num_qubits) == (readout, memory + readout)


def test_the_reset_is_what_keeps_the_memory_alive():
    reservoir = memory_readout_reservoir()
    without = reservoir.step.copy_empty_like()
    for item in reservoir.step.data:
        if item.name != "reset":
            without.append(item)
    inputs = np.random.default_rng(0).uniform(-1, 1, (2, 500, 1))
    inputs[1, -2:] = inputs[0, -2:]
    assert np.ptp(simulate(reservoir, inputs)[:, -1], axis=0).max() > 1e-3
    assert np.abs(simulate(Reservoir(without), inputs)[:, -1]).max() < 1e-9


@pytest.mark.parametrize("bad", [{"num_memory": 0}, {"num_readout": 40}, {"layers": 1}])
def test_bad_arguments_are_named(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        memory_readout_reservoir(**bad)

"""Inputs as users hold them, and inputs that must be refused."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter

from qiskit_reservoir import Reservoir, simulate
from test.reference import reference_features

CONTAINERS = {
    "list": list,
    "tuple": tuple,
    "float32": lambda u: u.astype(np.float32),
    "column": lambda u: u[:, None],
    "list of rows": lambda u: [[value] for value in u],
    "strided": lambda u: np.repeat(u, 2)[::2],
    "big-endian": lambda u: u.astype(">f8"),
    "read-only": lambda u: np.frombuffer(u.tobytes()),
    "objects": lambda u: u.astype(object),
    "series": lambda u: pd.Series(u, index=np.arange(len(u))[::-1]),
    "nullable series": lambda u: pd.Series(u, dtype="Float64"),
    "frame": lambda u: pd.DataFrame({"load": u}),
}


@pytest.mark.parametrize("container", CONTAINERS)
def test_containers_give_the_same_features(step, reservoir, container):
    inputs = np.array([0.5, -0.25, 0.125, 1.0, -0.75])
    features = simulate(reservoir, CONTAINERS[container](inputs))
    assert features.dtype == np.float64
    assert_allclose(features, reference_features(step, inputs), atol=1e-12)


@pytest.mark.parametrize("dtype", [int, np.uint8, bool])
def test_integers_are_numbers(step, reservoir, dtype):
    inputs = np.array([1, 0, 0, 1], dtype=dtype)
    assert_allclose(simulate(reservoir, inputs), reference_features(step, inputs), atol=1e-12)


def test_a_frame_has_a_column_per_channel(two_channels):
    frame = pd.DataFrame({"a": [3, -2, 1], "b": np.float32([0.5, 0.25, -1])})
    expected = reference_features(two_channels.step, frame.to_numpy(float))
    assert_allclose(simulate(two_channels, frame), expected, atol=1e-12)


def test_each_member_of_a_batch_starts_afresh(step, reservoir, rng):
    batch = rng.uniform(-1, 1, (4, 5, 1))
    features = simulate(reservoir, batch)
    assert isinstance(features, np.ndarray)
    assert_allclose(features, [reference_features(step, inputs) for inputs in batch], atol=1e-12)


@pytest.mark.parametrize("container", [np.asarray, list, pd.Series])
def test_ragged_sequences_come_back_as_a_list(step, reservoir, rng, container):
    sequences = [rng.uniform(-1, 1, length) for length in (4, 1, 7)]
    features = simulate(reservoir, [container(inputs) for inputs in sequences])
    assert isinstance(features, list)
    for actual, inputs in zip(features, sequences, strict=True):
        assert_allclose(actual, reference_features(step, inputs), atol=1e-12)


def test_a_list_of_series_that_happen_to_be_equally_long(step, reservoir, rng):
    sequences = [rng.uniform(-1, 1, 4) for _ in range(3)]
    expected = [reference_features(step, inputs) for inputs in sequences]
    assert_allclose(simulate(reservoir, sequences), expected, atol=1e-12)


def test_ragged_sequences_with_several_channels(two_channels, rng):
    sequences = [rng.uniform(-1, 1, (length, 2)) for length in (2, 5)]
    for actual, inputs in zip(simulate(two_channels, sequences), sequences, strict=True):
        assert_allclose(actual, reference_features(two_channels.step, inputs), atol=1e-12)


def test_no_rows_give_no_rows(reservoir):
    assert simulate(reservoir, np.empty(0)).shape == (0, 3)


def test_inputs_are_left_as_they_were(reservoir):
    inputs = np.array([0.3, 1 + 2e-16])
    simulate(reservoir, inputs)
    assert inputs.tolist() == [0.3, 1 + 2e-16]


def test_round_off_beyond_the_domain_is_accepted(step, reservoir):
    features = simulate(reservoir, [1 + 2e-16, -1 - 2e-16])
    assert_allclose(features, reference_features(step, [1, -1]), atol=1e-10)


def test_input_range_is_no_limit(two_channels):
    inputs = [[250.0, 0.5], [-7.0, 0.1]]
    expected = reference_features(two_channels.step, inputs)
    assert_allclose(simulate(two_channels, inputs), expected, atol=1e-10)


@pytest.mark.parametrize("value", [np.nan, np.inf, 1.2, -1.000001])
def test_a_bad_value_is_named_by_row_and_channel(two_channels, value):
    inputs = np.zeros((40, 2))
    inputs[37, 1] = value
    with pytest.raises(ValueError, match=r"row 37\b") as error:
        simulate(two_channels, inputs)
    assert error.match(r"channel\W+(1|b)\b")


@pytest.mark.parametrize(
    ("angle", "value"),
    [(lambda u: u.log(), -0.5), (lambda u: u**0.5, -0.5), (lambda u: 1 / u, 0.0)],
    ids=["log", "root", "reciprocal"],
)
def test_every_expression_has_its_domain(angle, value):
    step = QuantumCircuit(1)
    step.rx(angle(Parameter("u")), 0)
    with pytest.raises(ValueError, match=r"row 1\b"):
        simulate(Reservoir(step), [0.5, value])


def test_a_bad_value_in_a_later_sequence_is_found(reservoir):
    with pytest.raises(ValueError, match=r"row 2\b") as error:
        simulate(reservoir, [[0.1], [0.1, 0.2, 1.5]])
    assert error.match(r"sequence 1\b|\[1\]")


@pytest.mark.parametrize(
    "inputs",
    [
        np.array([0.1, 0.2j]),
        [0.1, 0.2j],
        [0.1, None],
        ["low", "high"],
        pd.Series([0.1, pd.NA], dtype="Float64"),
        pd.Series(pd.to_datetime(["2020-01-01"])),
        np.ma.masked_array([0.1, 0.2], mask=[False, True]),
        np.zeros((2, 2, 2, 1)),
        None,
    ],
    ids=["complex", "complex list", "None", "text", "NA", "dates", "masked", "4-D", "nothing"],
)
def test_what_is_not_a_series_of_real_numbers_is_refused(reservoir, inputs):
    with pytest.raises((ValueError, TypeError), match="inputs"):
        simulate(reservoir, inputs)


@pytest.mark.parametrize("shape", [(5,), (5, 1), (5, 3), (2, 5), (4, 5, 3)])
def test_a_wrong_number_of_channels_is_refused(two_channels, shape):
    with pytest.raises(ValueError, match="channel"):
        simulate(two_channels, np.zeros(shape))


def test_a_circuit_is_not_a_reservoir(step):
    with pytest.raises(TypeError, match="Reservoir"):
        simulate(step, [0.1])


@pytest.mark.timeout(20)
@pytest.mark.parametrize("num_qubits", [20, 70])
def test_a_state_too_large_for_memory_is_refused(num_qubits):
    step = QuantumCircuit(num_qubits)
    step.ry(Parameter("u"), range(num_qubits))
    step.cx(range(num_qubits - 1), range(1, num_qubits))
    step.cx(num_qubits - 1, 0)
    step.reset(0)
    with pytest.raises(MemoryError, match="qubits"):
        simulate(Reservoir(step), [0.1, 0.2])

import copy
import dataclasses
import pickle

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from qiskit import QuantumCircuit

from qiskit_reservoir import Reservoir
from qiskit_reservoir.analysis import echo_state, step_ptm
from qiskit_reservoir.analysis.echo import analyses
from qiskit_reservoir.library import reset_encoding
from test.analysis.echo import cases


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda r: pickle.loads(pickle.dumps(r))])
@pytest.mark.parametrize("read_first", [False, True])
def test_results_are_frozen_and_survive_copying(duplicate, read_first):
    result = echo_state(cases.r2())
    if read_first:
        _ = str(result), result.log_indicator, result.schur_certificates, result.linear_part
    twin = duplicate(result)
    assert_array_equal(twin.log_indicator, result.log_indicator)
    assert str(twin) == str(result)
    for name in ("inputs", "log_traditional_indicator", "variance_decay", "linear_part"):
        assert not getattr(twin, name).flags.writeable
    assert not twin.schur_certificates[0].matrix.flags.writeable
    with pytest.raises(dataclasses.FrozenInstanceError):
        twin.holds = False


def test_the_seed_fixes_every_field_in_any_order():
    one, other = echo_state(cases.r2(), seed=3), echo_state(cases.r2(), seed=3)
    exponent, indicator = one.lyapunov_exponent, one.log_indicator
    assert_array_equal(other.log_indicator, indicator)
    assert other.lyapunov_exponent == exponent
    assert echo_state(cases.r2(), seed=4).log_indicator[-1] != indicator[-1]


def test_inputs_are_copied_and_may_come_in_any_form():
    inputs = np.linspace(-1, 1, 50)
    expected = echo_state(cases.r2(), inputs, seed=0)
    forms = [inputs.tolist(), pd.Series(inputs.copy()), inputs[:, None].copy()]
    inputs[:] = 0
    for form in forms:
        assert_array_equal(
            echo_state(cases.r2(), form, seed=0).log_indicator, expected.log_indicator
        )
    assert echo_state(cases.r2(), inputs).holds is True


def test_the_indicator_and_effective_radius_need_no_verdict(monkeypatch):
    monkeypatch.setattr(analyses, "examine", None)
    result = echo_state(cases.r2(), seed=0)
    assert result.log_indicator[-1] == pytest.approx(200 * np.log(result.effective_radius), rel=0.1)
    assert "not yet" in repr(result)


def test_the_summary():
    text = str(echo_state(cases.r2()))
    assert all(words in text for words in ("holds", "2 of 2", "0.6326", "0.401505"))
    assert "1 - 1e-07" in str(echo_state(cases.driven("rx", cases.depolarising(1 - 1e-7))))


def test_plots_show_the_results():
    result = echo_state(cases.r2(), seed=0)
    ax = Figure().subplots()
    assert result.plot(ax) is ax
    assert_allclose(ax.lines[0].get_ydata(), result.log_indicator / np.log(10))
    assert len(result.indicators.plot(Figure().subplots()).get_legend().texts) == 2
    ptm = step_ptm(cases.r2(), 1)
    assert_array_equal(ptm.plot(Figure().subplots()).images[0].get_array(), ptm.matrix)
    ax = ptm.plot(Figure().subplots(), kind="spectrum")
    assert_allclose(ax.lines[0].get_xdata(), ptm.eigenvalues.real)
    with pytest.raises(ValueError, match="kind"):
        ptm.plot(kind="other")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"window": 1}, "window"),
        ({"inputs": np.zeros(5)}, "only 5 rows"),
        ({"inputs": np.zeros((2, 30, 1))}, "one series"),
        ({"inputs": np.full(30, 1.5)}, "row 0"),
        ({"reference_input": [0, 1]}, "reference_input"),
        ({"reference_input": 2}, "reference_input"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(ValueError, match=message):
        echo_state(cases.r2(), **options)


def test_other_mistakes():
    with pytest.raises(TypeError, match="window"):
        echo_state(cases.r2(), window=2.5)
    with pytest.raises(TypeError, match="Reservoir"):
        echo_state(QuantumCircuit(1))
    with pytest.raises(ValueError, match="tolerance"):
        echo_state(cases.r2()).washout_for(0)
    with pytest.raises(ValueError, match="input_range"):
        _ = echo_state(Reservoir(reset_encoding(2), input_range=(0, 2))).holds

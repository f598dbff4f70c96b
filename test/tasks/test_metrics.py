import numpy as np
import pandas as pd
import pytest

from qiskit_reservoir.tasks import nmse

# The squared errors sum to 2, the squared deviations to 14 and the squares to 50.
TRUE, PREDICTED = np.array([1, 2, 3, 6]), np.array([1, 3, 3, 5])


def test_both_forms():
    assert nmse(TRUE, PREDICTED) == pytest.approx(2 / 14)
    assert nmse(TRUE, PREDICTED, normalize="power") == pytest.approx(2 / 50)


def test_the_mean_predictor_scores_one():
    assert nmse(TRUE, np.full(4, TRUE.mean())) == pytest.approx(1)


@pytest.mark.parametrize(
    "hold",
    [
        list,
        pd.Series,
        pd.DataFrame,
        lambda y: y[:, None],
        lambda y: y.astype(np.uint8),
        lambda y: y.astype(np.float32),
        lambda y: y.reshape(2, 2, 1),
        lambda y: [y[:2], y[2:]],
        lambda y: [list(y[:1]), list(y[1:])],
    ],
)
def test_the_container_does_not_matter(hold):
    assert nmse(hold(TRUE), hold(PREDICTED)) == pytest.approx(2 / 14)
    assert nmse(TRUE, hold(PREDICTED)) == pytest.approx(2 / 14)


@pytest.mark.parametrize("unit", [1, 1e-200, 1e200])
def test_each_output_is_normalised_by_itself(unit):
    true, predicted = np.c_[TRUE, TRUE * unit], np.c_[PREDICTED, (TRUE + 1) * unit]
    assert nmse(true, predicted) == pytest.approx((2 / 14 + 4 / 14) / 2)
    assert nmse(true.tolist(), predicted.tolist()) == pytest.approx((2 / 14 + 4 / 14) / 2)


@pytest.mark.parametrize(
    ("true", "predicted", "message"),
    [
        (TRUE, PREDICTED[:3], "must match"),
        (TRUE, np.c_[PREDICTED, PREDICTED], "must match"),
        (TRUE, 3.0, "y_pred must be a series"),
        ([TRUE[:1], TRUE[1:]], [TRUE[:3], TRUE[3:]], "series differ in length"),
        ([1, np.nan, 2], [1, 2, 3], "y_true must be finite, but row 1"),
        ([1, 2, 3], [1, 2, np.inf], "y_pred must be finite, but row 2"),
        ([1, 2], [1, 2j], "y_pred must be real"),
        ([], [], "empty"),
        ([0.3, 0.1 + 0.2], [1, 2], "y_true has no variance"),
        (np.full(100_000, 0.1), np.zeros(100_000), "y_true has no variance"),
        (np.c_[TRUE, np.ones(4)], np.zeros((4, 2)), "Output 1 of y_true has no variance"),
    ],
)
def test_bad_series(true, predicted, message):
    with pytest.raises(ValueError, match=message):
        nmse(true, predicted)


def test_power_needs_only_a_nonzero_target():
    assert nmse([2, 2], [1, 3], normalize="power") == pytest.approx(0.25)
    with pytest.raises(ValueError, match="no power"):
        nmse([0, 0], [1, 3], normalize="power")


def test_unknown_form():
    with pytest.raises(ValueError, match="normalize must be"):
        nmse(TRUE, PREDICTED, normalize="std")

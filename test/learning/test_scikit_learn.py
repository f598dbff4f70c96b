import pytest
from sklearn.utils import estimator_checks
from sklearn.utils.estimator_checks import parametrize_with_checks

from qiskit_reservoir.learning import (
    ReservoirClassifier,
    ReservoirRegressor,
    ReservoirTransformer,
)

# The classifier's rows are whole sequences, so it has no exceptions.
ROWS_ARE_TIME = {
    "check_methods_sample_order_invariance": "A row's features depend on the rows before it.",
    "check_methods_subset_invariance": "A row's features depend on the rows before it.",
    "check_fit1d": "An array of shape (T,) is a series with one channel, not a mistake.",
}


@parametrize_with_checks(
    [ReservoirTransformer(), ReservoirRegressor(), ReservoirClassifier()],
    expected_failed_checks=lambda m: {} if isinstance(m, ReservoirClassifier) else ROWS_ARE_TIME,
)
def test_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "name",
    [
        "check_set_output_transform",
        "check_set_output_transform_pandas",
        "check_global_output_transform_pandas",
        "check_transformer_get_feature_names_out",
        "check_transformer_get_feature_names_out_pandas",
        "check_get_feature_names_out_error",
    ],
)
def test_names_and_frames(name):
    getattr(estimator_checks, name)("ReservoirTransformer", ReservoirTransformer())

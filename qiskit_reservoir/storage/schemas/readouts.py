"""scikit-learn's linear models, with the scalers and pipelines that go round them."""

import inspect
import warnings
from typing import Any

import numpy as np
from sklearn import discriminant_analysis, dummy, linear_model, model_selection, preprocessing, svm
from sklearn.pipeline import Pipeline

from ...records.codec import Fields, Schema, UnstorableError, by_attributes

_NAMES = {
    linear_model: """
        ARDRegression BayesianRidge ElasticNet ElasticNetCV GammaRegressor HuberRegressor Lars
        LarsCV Lasso LassoCV LassoLars LassoLarsCV LassoLarsIC LinearRegression LogisticRegression
        LogisticRegressionCV MultiTaskElasticNet MultiTaskElasticNetCV MultiTaskLasso
        MultiTaskLassoCV OrthogonalMatchingPursuit OrthogonalMatchingPursuitCV Perceptron
        PoissonRegressor QuantileRegressor RANSACRegressor Ridge RidgeCV RidgeClassifier
        RidgeClassifierCV SGDClassifier SGDRegressor TheilSenRegressor TweedieRegressor""",
    dummy: "DummyRegressor",
    svm: "LinearSVC LinearSVR",
    discriminant_analysis: "LinearDiscriminantAnalysis",
    preprocessing: "LabelBinarizer MaxAbsScaler MinMaxScaler RobustScaler StandardScaler",
}
_CLASSES = {name: getattr(module, name) for module in _NAMES for name in _NAMES[module].split()}
# scikit-learn has no public form of these. `_write` notices if predictions come to need others.
_PRIVATE = {
    "label_binarizer": "_label_binarizer",
    "standard_coef": "_standard_coef",
    "standard_intercept": "_standard_intercept",
    "average_coef": "_average_coef",
    "average_intercept": "_average_intercept",
    "max_components": "_max_components",
    "output": "_sklearn_output_config",
}
_GENERALISED = "GammaRegressor", "PoissonRegressor", "TweedieRegressor"


def _is_fitted_attribute(name: str) -> bool:
    return name.endswith("_") and not name.startswith("_")


def _write(model: Any) -> dict[str, Any]:
    state = vars(model)
    fitted = Fields({name: value for name, value in state.items() if _is_fitted_attribute(name)})
    fitted.update({key: state[name] for key, name in _PRIVATE.items() if name in state})
    record: dict[str, Any] = {
        "name": type(model).__name__,
        "options": Fields(model.get_params(deep=False)),
        "fitted": fitted,
    }
    if hasattr(model, "n_features_in_") and not _agree(model, _read(**record)):
        raise UnstorableError(
            f"this {record['name']} holds more than its coefficients, and would predict otherwise."
        )
    return record


def _read(name: str, options: dict[str, Any], fitted: dict[str, Any]) -> Any:
    # A later scikit-learn may have dropped an option; the coefficients do not depend on it.
    known = inspect.signature(_CLASSES[name]).parameters
    model = _CLASSES[name](**{key: value for key, value in options.items() if key in known})
    for key, value in fitted.items():
        vars(model)[key if _is_fitted_attribute(key) else _PRIVATE[key]] = value
    # An averaging SGD classifier updates its average through `intercept_`, as one array.
    if "average_intercept" in fitted and 0 < model.average <= model.t_ - 1:
        model._average_intercept = model.intercept_
    if name in _GENERALISED and "coef_" in fitted:
        model._base_loss = model._get_loss()
    return model


def _agree(model: Any, restored: Any) -> bool:
    rows = np.random.default_rng(0).uniform(-1, 1, (3, model.n_features_in_))
    names = "predict", "predict_proba", "decision_function", "transform"
    # These rows lack any column names that the model was fitted with.
    with warnings.catch_warnings(action="ignore"):
        for name in filter(lambda name: hasattr(model, name), names):
            try:
                ours, theirs = (np.asarray(getattr(m, name)(rows)) for m in (model, restored))
                np.testing.assert_equal(ours, theirs)
            except (AssertionError, AttributeError):
                return False
    return True


SCHEMAS = (
    Schema("scikit_learn", tuple(_CLASSES.values()), _write, _read, shared=True),
    # Its `memory` is left behind: that is a folder of pickles, which fitting would read.
    by_attributes("pipeline", Pipeline, "steps transform_input verbose"),
    by_attributes(
        "time_series_split",
        model_selection.TimeSeriesSplit,
        "n_splits max_train_size test_size gap",
    ),
    by_attributes("k_fold", model_selection.KFold, "n_splits shuffle random_state"),
    by_attributes(
        "stratified_k_fold", model_selection.StratifiedKFold, "n_splits shuffle random_state"
    ),
)

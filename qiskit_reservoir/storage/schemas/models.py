"""The package's own estimators, fitted or not, and what they are made of."""

from typing import Any

from ... import learning
from ...learning.class_ridge import ClassRidge
from ...learning.driver import Driver
from ...learning.forecasting.labels import Labels
from ...learning.forecasting.loop import AffineReadout, Origin
from ...learning.forecasting.model import End, Predictor
from ...learning.forecasting.trend import Differencing
from ...learning.opening import Opening
from ...learning.readout import PerOutputReadout
from ...learning.row_summary import RowSummary
from ...learning.scaling import InputScaling
from ...records.codec import Fields, Schema, UnstorableError, by_attributes
from ..detached import DetachedEstimator


def _model(tag: str, cls: type, options: str, fitted: str, **parts: str) -> Schema:
    """The schema of an estimator.

    Args:
        tag: The record's type.
        cls: The class.
        options: Its constructor's arguments.
        fitted: The attributes that fitting may set. Each is stored without its outer underscores,
            or under another name if given as ``field=attribute``.
        parts: For each stored tuple, the names of its members.
    """
    pairs = (entry.rpartition("=") for entry in fitted.split())
    attributes = {field or name.strip("_"): name for field, _, name in pairs}

    def write(model: Any) -> dict[str, Any]:
        state = vars(model)
        if unknown := sorted(state.keys() - {*options.split(), *attributes.values()}):
            raise UnstorableError(f"the {cls.__name__}'s attribute {unknown[0]} would be lost.")
        chosen = Fields({name: state[name] for name in options.split()})
        if chosen.get("estimator") is not None:
            chosen["estimator"] = Fields(window=getattr(model.estimator, "window", None))
        learnt = Fields({key: state[name] for key, name in attributes.items() if name in state})
        for key in parts.keys() & learnt.keys():
            learnt[key] = Fields(zip(parts[key].split(), learnt[key], strict=True))
        return {"options": chosen, "fitted": learnt}

    def read(options: dict[str, Any], fitted: dict[str, Any]) -> Any:
        if options.get("estimator") is not None:
            options["estimator"] = DetachedEstimator(window=options["estimator"]["window"])
        model = cls(**options)
        for key, value in fitted.items():
            restored = tuple(value[n] for n in parts[key].split()) if key in parts else value
            setattr(model, attributes[key], restored)
        return model

    return Schema(tag, (cls,), write, read, shared=True)


def _grown(tag: str, cls: type, names: str, **defaults: Any) -> Schema:
    """As `by_attributes`, with further attributes that a record may lack."""
    schema = by_attributes(tag, cls, " ".join([names, *defaults]))
    return Schema(tag, (cls,), schema.write, lambda **fields: schema.read(**defaults | fields))


_OPTIONS = "reservoir scaling shots estimator random_state"
_TRAINING = f"{_OPTIONS} readout washout start"
_COLUMNS = "n_features_in_ feature_names_in_"
_DRIVEN = f"{_COLUMNS} _driver reservoir_ scaling_"
_TRAINED = f"{_DRIVEN} readout_ washout_"
_RECURSION = "n_features_in_ readout_ washout_ _system _columns _output_shape _history _end"

SCHEMAS = (
    _model(
        "regressor", learning.ReservoirRegressor, _TRAINING, f"{_TRAINED} _output_shape _opening"
    ),
    _model(
        "classifier",
        learning.ReservoirClassifier,
        f"{_TRAINING} strategy",
        f"{_TRAINED} classes_ strategy_ validation_scores_ _is_table",
    ),
    _model(
        "transformer",
        learning.ReservoirTransformer,
        _OPTIONS,
        f"{_DRIVEN} output=_sklearn_output_config",
    ),
    _model(
        "forecaster",
        learning.ReservoirForecaster,
        f"{_TRAINING} difference jitter validation_horizon max_device_steps",
        f"{_TRAINED} differenced_ jitter_ validation_horizon_ _predictor _ends _form _seed "
        "_rows_seen jittered_end=_shaken",
    ),
    _model(
        "feedback_regressor",
        learning.FeedbackRegressor,
        "reservoir readout washout scaling start shots random_state",
        _RECURSION,
        system="reservoir scaling shots seed",
        end="stream features",
    ),
    _model("mean_baseline", learning.MeanBaseline, "", _RECURSION),
    _model(
        "linear_baseline",
        learning.LinearBaseline,
        "max_delay readout start",
        _RECURSION,
        system="max_delay mean spread",
    ),
    _model(
        "time_series_ridge",
        learning.TimeSeriesRidge,
        "alphas",
        f"{_COLUMNS} alpha_ coef_ intercept_ _summary _is_flat",
    ),
    _model(
        "class_ridge",
        ClassRidge,
        "gaussian weights",
        f"{_COLUMNS} mean_ gain_ landmarks_ alpha_ coef_ intercept_",
    ),
    by_attributes("per_output_readout", PerOutputReadout, "estimators"),
    by_attributes("row_summary", RowSummary, "origin width blocks size rows"),
    # A record without `affine` bends at the end of the training range.
    _grown("input_scaling", InputScaling, "centre radius input_range", affine=0.8),
    _grown(
        "driver", Driver, "reservoir scaling columns shots seeds history end memory", exact=False
    ),
    by_attributes("opening", Opening, "values targets columns"),
    by_attributes("predictor", Predictor, "readout affine seen differencing"),
    by_attributes("affine_readout", AffineReadout, "weights intercept"),
    by_attributes("differencing", Differencing, "channels drift"),
    by_attributes("series_end", End, "origin observed labels"),
    by_attributes("origin", Origin, "inputs stream features"),
    by_attributes("series_labels", Labels, "flat names last step"),
    by_attributes(
        "tuning_result",
        learning.TuningResult,
        "reservoir metric names values losses spent evaluations shots interrupted",
    ),
)

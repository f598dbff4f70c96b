"""A regression's targets, and the predictions and scores that answer them."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from qiskit_reservoir.circuits.inputs import Sequences, as_real_array
from qiskit_reservoir.learning.data import require_time_order
from qiskit_reservoir.learning.washout import past_washouts
from qiskit_reservoir.tasks.frames import naming_columns, require_same_order

MIN_ROWS = 4


def as_targets(y: Any, X: Any, inputs: Sequences, argument: str = "y") -> np.ndarray:
    """Return ``y`` as ``(rows,)`` or ``(rows, outputs)``; ``inputs`` is what was read from ``X``.

    NaN stays, and marks a target that is not known.
    """
    if y is None:
        raise ValueError("The model requires y to be passed, but the target y is None.")
    lengths = np.diff(inputs.bounds).tolist()
    with naming_columns(y, argument, finite=False):
        if inputs.form == "single":
            targets = _one_target(y, lengths[0], argument, "")
        else:
            targets = _joined_targets(y, lengths, argument)
    require_same_order(X, y, ("X", argument))
    require_time_order(y, argument)
    if (infinite := np.isinf(targets)).any():
        raise ValueError(
            f"{argument} is infinite at {inputs.describe(np.argwhere(infinite)[0, 0])}. Use NaN "
            "for a target that is not known."
        )
    return targets


def check_outputs(targets: np.ndarray, row_shape: tuple[int, ...]) -> np.ndarray:
    """Return ``targets`` with rows of a fitted model's shape, or refuse another output count."""
    given, expected = math.prod(targets.shape[1:]), math.prod(row_shape)
    if given != expected:
        raise ValueError(f"y has {given} output(s), but the model has {expected}.")
    return targets.reshape(-1, *row_shape)


def usable_targets(
    targets: np.ndarray, inputs: Sequences, washouts: Sequence[int], fewest: int = MIN_ROWS
) -> np.ndarray:
    """Mark, in shape ``(rows, outputs)``, the known targets that are past their series' washout.

    Raises:
        ValueError: If some output has under ``fewest`` of them.
    """
    known = ~np.isnan(targets.reshape(len(targets), -1))
    usable = known & past_washouts(inputs, washouts)[:, None]
    if fewest and (counts := usable.sum(axis=0)).min() < fewest:
        name = "y" if len(counts) == 1 else f"Output {counts.argmin()} of y"
        raise ValueError(
            f"{name} has {counts.min()} sample(s) left after the washout ({max(washouts)} rows) "
            f"and NaN targets are left out; it needs at least {fewest}."
        )
    return np.asarray(usable)


def shaped_predictions(rows: Any, inputs: Sequences, row_shape: tuple[int, ...]) -> Any:
    """Return a readout's predictions in the form of ``inputs``, with rows as in training."""
    rows = np.reshape(rows, (-1, *row_shape))  # some readouts flatten a single column
    if inputs.form == "batch":
        return rows.reshape(len(inputs.bounds) - 1, -1, *row_shape)
    return inputs.shaped(rows)


def score_known(
    predict: Callable[[np.ndarray], Any],
    X: Any,
    inputs: Sequences,
    washouts: Sequence[int],
    y: Any,
    row_shape: tuple[int, ...],
    sample_weight: Any,
) -> float:
    """Return the mean R² of the outputs; ``predict(wanted)`` gives the rows that count."""
    from sklearn.metrics import r2_score

    rows = len(inputs.values)
    true = check_outputs(as_targets(y, X, inputs), row_shape).reshape(rows, -1)
    weights = np.ones(rows)
    if sample_weight is not None:
        weights = as_targets(sample_weight, X, inputs, "sample_weight").reshape(rows)
    known = usable_targets(true, inputs, washouts, fewest=2)
    predicted, wanted = np.empty_like(true), np.asarray(known.any(axis=1))
    predicted[wanted] = np.reshape(predict(wanted), (-1, true.shape[1]))
    scores = [
        r2_score(true[kept, k], predicted[kept, k], sample_weight=weights[kept])
        for k, kept in enumerate(known.T)
    ]
    return float(np.mean(scores))


def _joined_targets(y: Any, lengths: list[int], argument: str) -> np.ndarray:
    is_list = isinstance(y, list | tuple | np.ndarray) and len(y) == len(lengths)
    if not is_list or np.isscalar(y[0]):
        raise ValueError(
            f"X holds {len(lengths)} series, so {argument} must be a list of {len(lengths)} "
            "series. If X lists the rows of one series, pass np.array(X)."
        )
    series = [_one_target(y[k], length, argument, f"[{k}]") for k, length in enumerate(lengths)]
    if len(shapes := {target.shape[1:] for target in series}) > 1:
        raise ValueError(
            f"The series in {argument} must have the same outputs, but their rows have shapes "
            f"{sorted(shapes)}."
        )
    return np.concatenate(series)


def _one_target(y: Any, length: int, argument: str, index: str) -> np.ndarray:
    name = argument + index
    target = as_real_array(y, name)
    if target.ndim not in (1, 2) or len(target) != length or 0 in target.shape[1:]:
        raise ValueError(
            f"X{index} has {length} rows, so {name} must have shape ({length},) or "
            f"({length}, outputs), but it has shape {target.shape}."
        )
    return target

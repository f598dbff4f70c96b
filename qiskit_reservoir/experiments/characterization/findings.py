"""Each result of the analysis, from the records."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import stats

from ...analysis import echo_indicators, estimate_capacity
from ..lengths import FALSE_ALARM, Measured, Squares, length_of
from .decay import fit_decay
from .halves import Halves
from .records import Records

_SIGNIFICANT = 3.0
_INDICATOR_DRAWS = 100
_DRIFT_ALARM = 0.01


@dataclass
class Finding:
    """One row of the table of results.

    Attributes:
        problem: Why the quality is bad; empty if it is good.
        columns: Further columns of the row.
        arrays: The data behind it, for its artifact and its figure.
        remark: What the reader should know about a good result.
    """

    value: float = np.nan
    error: float = np.nan
    problem: str = ""
    columns: dict[str, Any] = field(default_factory=dict)
    arrays: dict[str, Any] = field(default_factory=dict)
    remark: str = ""


def memory_capacity(
    records: Records, series: tuple[np.ndarray, np.ndarray], washout: int, max_delay: int | None
) -> Finding:
    """The linear memory of the memory run, and its curve."""
    inputs, (features, errors) = records.design.inputs, series
    capacity = estimate_capacity(
        inputs, np.nan_to_num(features), max_delay=max_delay, washout=washout, check_inputs=False
    )
    resolved = capacity.total > _SIGNIFICANT * capacity.total_error
    return Finding(
        capacity.total,
        capacity.total_error,
        "" if resolved else "The capacity cannot be told from zero. Raise num_steps or shots.",
        {"max_delay": capacity.max_delay[0], "rows": capacity.rows},
        {
            "by_delay": capacity.by_delay,
            "by_delay_error": capacity.by_delay_error,
            "inputs": inputs,
            "features": features,
            "errors": errors,
        },
    )


def echo_state_decay(records: Records, first: Measured, second: Measured) -> Finding:
    """The factor per step by which the two echo states' features approach each other."""
    squares = Squares.of(first.minus(second))
    resolved = _resolved(squares)
    arrays = {
        "inputs": records.design.echo_inputs,
        "first": first.values,
        "second": second.values,
        "squared_distance": squares.values,
        "squared_distance_error": squares.noise.std(axis=0),
        "shot_noise": squares.bias,
        "resolved": resolved,
    }
    if not resolved.any():
        problem = (
            "The two states' features never differ by more than shot noise: the reservoir forgets "
            "in one step, or its features do not see these echo_states."
        )
        return Finding(problem=problem, arrays=arrays)
    decay = fit_decay(squares, records.shots)
    problem = "The two states' features differ by more than shot noise in only one step."
    return Finding(
        decay.factor,
        decay.error,
        "" if resolved.sum() > 1 else problem,
        {"shot_error": decay.shot_error},
        {**arrays, "amplitude": decay.amplitude, "floor": decay.floor},
    )


def nonstationary_indicator(first: Measured, second: Measured, window: int) -> Finding:
    """The indicator at the last step at which the two states can be told apart."""
    squares = Squares.of(first.minus(second))
    resolved = _resolved(squares)
    if not resolved[0]:
        return Finding(problem="The two states' features differ only by shot noise at the start.")
    indicators = echo_indicators(first.values, second.values, window=window)
    arrays = {
        "log_indicator": indicators.log_indicator,
        "log_traditional_indicator": indicators.log_traditional_indicator,
        "resolved": resolved,
    }
    usable = np.flatnonzero(resolved & np.isfinite(indicators.log_indicator))
    if not len(usable):
        problem = (
            f"By step {window}, when the first window is full, the two states' features differ "
            "only by shot noise, or do not vary."
        )
        return Finding(problem=problem, arrays=arrays)
    step = int(usable[-1])
    logs = [
        echo_indicators(first.values + one, second.values + other, window=window).log_indicator[
            step
        ]
        for one, other in zip(first.noise[:_INDICATOR_DRAWS], second.noise, strict=False)
    ]
    value = float(np.exp(indicators.log_indicator[step]))
    # The indicator divides by variances, which must be the signal's and not the shots'.
    varies = all(
        run.values[rows].var(axis=0, ddof=1).sum()
        > _SIGNIFICANT * run.variances[rows].sum() / window
        for run in (first, second)
        for rows in (slice(window), slice(step + 1 - window, step + 1))
    )
    problem = "" if varies else "The features' variation in time cannot be told from shot noise."
    return Finding(value, value * float(np.nanstd(logs)), problem, {"steps": step + 1}, arrays)


def coherence_influx(records: Records) -> Finding:
    """How far some steps move the features of the maximally mixed state."""
    design = records.design
    steps, states, spanning = len(design.influx_inputs), design.mixed_states, design.spanning
    count = len(design.features)
    values, variances, noise = np.zeros(count), np.zeros(count), np.zeros((1, count))
    for state in range(states):
        mixed = records.measured("mixed", state, steps)
        change = mixed.row(-1).minus(records.measured("reference", state, 1).row(0))
        # A parity that spans gates is compared with its own first step, which has the same input.
        change.values[spanning] = (mixed.values[-1] - mixed.values[0])[spanning]
        change.noise[:, spanning] = (mixed.noise[:, -1] - mixed.noise[:, 0])[:, spanning]
        change.variances[spanning] = change.noise[:, spanning].var(axis=0)
        values += change.values / states
        variances += change.variances / states**2
        noise = noise + change.noise / states
    square = Squares.of(Measured(values, variances, noise))
    length, chance = length_of(square), float(square.chance)
    return Finding(
        length.value,
        length.error,
        "" if chance < FALSE_ALARM else "The change cannot be told from shot noise.",
        {"steps": steps, "p_value": chance},
        {"inputs": design.influx_inputs, "change": values, "change_error": np.sqrt(variances)},
    )


def stationarity(features: np.ndarray, names: tuple[str, ...]) -> Finding:
    """The largest change of a feature's mean or spread between the halves of the memory run."""
    halves = Halves.of(features)
    kind, column = np.unravel_index(np.abs(halves.scores).argmax(), halves.scores.shape)
    problem = (
        f"The {('mean', 'variance')[kind]} of {names[column]} differs between the early and the "
        "late half. Raise washout, or suspect drift of the device."
    )
    return Finding(
        float(abs(halves.scores[kind, column])),
        1.0,
        "" if halves.chance > _DRIFT_ALARM else problem,
        {"p_value": halves.chance},
        {**halves._asdict(), "limit": stats.norm.isf(_DRIFT_ALARM / 2 / halves.scores.size)},
    )


def _resolved(squares: Squares) -> np.ndarray:
    """The steps at which a distance exceeds shot noise, allowing for their number."""
    return np.asarray(squares.chance < FALSE_ALARM / len(squares.chance))

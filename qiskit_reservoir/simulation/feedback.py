"""Run a reservoir whose features set its next input."""

from typing import cast

import numpy as np

from ..engine.saturation import saturate
from ..reservoir import specification_of
from .progress import progress_bar
from .stream import Stream

# Short enough for Ctrl-C to feel prompt.
_CYCLES_AT_ONCE = 1e8


def run_closed_loop(
    stream: Stream,
    previous: np.ndarray,
    weights: np.ndarray,
    offsets: np.ndarray,
    core: float = 1.0,
) -> tuple[np.ndarray, np.ndarray, Stream]:
    """Continue a copy of ``stream``, with each input an affine function of the last features.

    On a scale where each channel's ``input_range`` is -1 to 1, the input of row ``t`` is
    ``saturate(offsets[t] + weights @ features[t - 1], core)``.

    Args:
        stream: Where to start; it does not change.
        previous: The features before the first row, of shape ``(features,)``.
        weights: Shape ``(channels, features)``.
        offsets: Shape ``(steps, channels)``.
        core: The share of the range within which inputs pass unchanged.

    Returns:
        The inputs in the reservoir's units, the features, and the stream after them.
    """
    stream, reservoir = stream.copy(), stream.reservoir
    steps, limits = len(offsets), np.array(reservoir.input_range)
    low, high = limits.T
    weights = np.array(weights, dtype=float, order="C")
    inputs, features = np.array(offsets, dtype=float, order="C"), stream._runner.allocate(steps)
    if weights.shape != (reservoir.num_channels, reservoir.num_features) or inputs.shape[1:] != (
        len(weights),
    ):
        raise ValueError("weights and offsets do not fit the reservoir's channels and features.")
    row, previous = 0, np.array(previous, dtype=float)
    with progress_bar(steps, "step", stream._progress) as report:
        while row < steps:
            if (record := stream._record()) is not None and (joint := stream._runner.joint):
                rows = slice(row, min(steps, row + 1 + int(_CYCLES_AT_ONCE / joint.cost)))
                feedback = previous, weights, core, limits
                record = joint.run_closed(record, inputs[rows], features[rows], *feedback)
                specification_of(reservoir).parse_inputs(inputs[rows], "the fed-back input")
                stream._held = cast(np.ndarray, record)
            else:
                rows = slice(row, row + 1)
                position = saturate(inputs[row] + weights @ previous, core)
                inputs[row] = np.clip((low + high) / 2 + position * (high - low) / 2, low, high)
                features[row] = stream.run(inputs[rows])[0]
            report(rows.stop - row)
            row, previous = rows.stop, features[rows.stop - 1]
    return inputs, features, stream

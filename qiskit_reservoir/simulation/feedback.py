"""Run a reservoir whose features set its next input."""

from typing import TYPE_CHECKING

import numpy as np

from ..engine.saturation import saturate
from ..reservoir import specification_of
from .progress import progress_bar
from .run import Stream

if TYPE_CHECKING:
    from ..engine.kernels.feedback import CompactLoop
    from .runner import Runner

_COMPILED_ROWS_AT_ONCE = 2**14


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
    loop = _compiled_loop(stream._runner) if steps > 2 else None
    row = 0
    with progress_bar(steps, "step", stream._progress) as report:
        while row < steps:
            # The stream takes the first step, from any state, and the last, which it remembers.
            if loop and 0 < row < steps - 1:
                stop = min(steps - 1, row + _COMPILED_ROWS_AT_ONCE)
                stream._position = stream._position.copy()
                states = [state for state in stream._position.averaged if state is not None]
                loop.run(
                    states, weights, core, limits, inputs[row - 1 : stop], features[row - 1 : stop]
                )
                specification_of(reservoir).parse_inputs(inputs[row:stop], "the fed-back input")
            else:
                stop = row + 1
                position = saturate(
                    inputs[row] + weights @ (features[row - 1] if row else previous), core
                )
                inputs[row] = np.clip((low + high) / 2 + position * (high - low) / 2, low, high)
                features[row] = stream.run(inputs[row:stop])[0]
            report(stop - row)
            row = stop
    return inputs, features, stream


def _compiled_loop(runner: "Runner") -> "CompactLoop | None":
    """For small components read exactly, where Python's overhead would be most of the time."""
    from ..engine.kernels.compact import CompactKernel
    from ..engine.kernels.feedback import CompactLoop

    kernels = [part.kernel for part in runner.parts]
    compact = [kernel for kernel in kernels if isinstance(kernel, CompactKernel)]
    return CompactLoop(compact) if runner.reads_features and len(compact) == len(kernels) else None

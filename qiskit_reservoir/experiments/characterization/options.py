"""Turn an experiment's options into its `Design`."""

from typing import Any

import numpy as np

from ...primitives.protocols import checked_window
from ...reservoir import Reservoir, specification_of
from ...scalars import as_count
from .circuits import PREPARATIONS, count_mixed_states, spanning_parities
from .design import Design

_MINIMA = {"num_steps": 1, "washout": 0, "max_delay": 0, "echo_steps": 3, "influx_steps": 1}
_OPTIONAL = ("num_steps", "washout", "max_delay", "max_circuits")
_WASHOUT, _ROWS, _ROWS_PER_FEATURE = 20, 100, 4


def checked_option(name: str, value: Any, num_qubits: int) -> Any:
    """An option's value as plain JSON. A seed becomes an integer, so that a run can be rebuilt."""
    if name == "window":
        return checked_window(value)
    if name == "seed":
        if value is None or isinstance(value, np.random.Generator):
            return int(np.random.default_rng(value).integers(2**53))
        return as_count(value, name, minimum=0)
    if value is None and name in (*_OPTIONAL, "echo_states"):
        return None
    if name == "echo_states":
        return _checked_states(value, num_qubits)
    if name in _MINIMA or name == "max_circuits":
        return as_count(value, name, minimum=_MINIMA.get(name, 1))
    return value


def _checked_states(value: Any, num_qubits: int) -> list[str]:
    labels = list(value) if isinstance(value, list | tuple) else []
    if (
        len(labels) != 2
        or labels[0] == labels[1]
        or not all(
            isinstance(label, str) and len(label) == num_qubits and set(label) <= set(PREPARATIONS)
            for label in labels
        )
    ):
        raise ValueError(
            f"echo_states must be two different labels, each with one of 0, 1, + and - for each "
            f"of the {num_qubits} qubits, not {value!r}."
        )
    return labels


def draw_design(reservoir: Reservoir, options: Any) -> Design:
    """Draw the inputs, and fill in the options that depend on the reservoir."""
    specification, width = specification_of(reservoir), reservoir.num_qubits
    steps, washout = options.num_steps, options.washout
    if washout is None:
        washout = _WASHOUT if steps is None else min(_WASHOUT, steps // 4)
    if steps is None:
        steps = washout + max(_ROWS, _ROWS_PER_FEATURE * reservoir.num_features)
    if washout >= steps:
        raise ValueError(f"washout is {washout}, which leaves none of num_steps={steps}.")
    # Separate streams, so that the length of one series does not change the others.
    streams = np.random.default_rng(options.seed).spawn(3)
    lengths = steps, options.echo_steps, options.influx_steps
    low, high = reservoir.input_range.T
    inputs, echo, influx = (
        stream.uniform(low, high, (length, reservoir.num_channels))
        for stream, length in zip(streams, lengths, strict=True)
    )
    influx[-1] = influx[0]
    for series in (inputs, echo, influx):
        specification.parse_inputs(series, "The inputs drawn from input_range")
    return Design(
        specification.features,
        width,
        specification.step.num_clbits,
        inputs,
        echo,
        influx,
        washout,
        options.window,
        options.max_delay,
        options.echo_states or ["0" * width, "1" * width],
        count_mixed_states(reservoir),
        spanning_parities(reservoir),
    )

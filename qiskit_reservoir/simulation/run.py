"""`simulate`, and the checks of its options that `Stream` shares."""

from typing import TYPE_CHECKING, Any

import numpy as np

from ..reservoir import Reservoir, specification_of
from ..scalars import as_count
from .classical import MultiplicativeReservoir, simulate_multiplicative
from .progress import progress_bar

if TYPE_CHECKING:
    from .runner import Runner
    from .system import OnVectors

Seed = int | np.random.Generator | None

# From this many steps on, fusing whole circuits and moving observables repays its cost.
_LONG_RUN = 16


def simulate(
    reservoir: Reservoir | MultiplicativeReservoir,
    inputs: Any,
    *,
    shots: int | None = None,
    seed: Seed = None,
    initial_state: Any = None,
    progress: bool = True,
) -> Any:
    """The reservoir's features after each input.

    Args:
        reservoir: What to run.
        inputs: One series, ``(T,)`` or ``(T, channels)``; a batch, ``(batch, T, channels)``; or a
            list of series of any lengths. Each series starts from the initial state.
        shots: Without shots the result is exact, and averaged over measurement outcomes. With
            them it is distributed as a device's would be: jointly within each of
            ``reservoir.bases``, and correlated through time for parities. They count for each
            row, probe and basis.
        seed: Seeds the shots.
        initial_state: Replaces the state that the reservoir's ``initial`` circuit prepares: a
            ``Statevector``, a ``DensityMatrix``, an array, a circuit (run without noise), a label
            such as ``"0+1"``, or ``"mixed"`` for the maximally mixed state. For a multiplicative
            reservoir it is a number.
        progress: Whether a run that lasts over two seconds shows a progress bar.

    Returns:
        An array of shape ``(T, features)`` or ``(batch, T, features)``, or a list of arrays.

    Raises:
        ValueError: If an input is NaN, complex or outside the step's domain, or if the channels
            do not match.
        MemoryError: If the state or the result cannot fit in memory.
        OverflowError: If a multiplicative reservoir diverges beyond the range of a double.
    """
    if isinstance(reservoir, MultiplicativeReservoir):
        return simulate_multiplicative(reservoir, inputs, shots, initial_state)
    sequences = specification_of(reservoir).parse_inputs(inputs)
    # The plan lays out the draws, and a seed must give the same shots as in a stream.
    long_run = shots is not None or len(sequences.values) >= _LONG_RUN
    runner = make_runner(reservoir, shots, initial_state, long_run=long_run, keeps_state=False)
    streams = [] if shots is None else runner.random_streams(as_generator(seed))
    out = runner.allocate(len(sequences.values))
    with progress_bar(len(out), "step", progress) as report:
        runner.run_each(sequences.values, sequences.bounds, out, streams, report)
    return sequences.shaped(out)


def make_runner(
    reservoir: Reservoir,
    shots: Any,
    initial_state: Any,
    on_vectors: "OnVectors | None" = None,
    long_run: bool = True,
    keeps_state: bool = True,
) -> "Runner":
    """The runner for users' options; `System` and `Runner` describe the others."""
    from .runner import Runner
    from .system import System

    specification = specification_of(reservoir)
    if shots is not None and (shots := as_count(shots, "shots")) >= 2**63:
        raise ValueError(f"shots must be below 2**63, got {shots}.")
    return Runner(System(specification, initial_state, long_run, on_vectors), shots, keeps_state)


def as_generator(seed: Any) -> np.random.Generator:
    """The generator for a user's ``seed``."""
    try:
        return np.random.default_rng(seed)
    except (TypeError, ValueError) as error:
        raise type(error)(
            f"seed must be a non-negative integer, a Generator or None, not {seed!r}."
        ) from error

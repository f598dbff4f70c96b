"""The entry point, and the checks of its arguments."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np

from qiskit_reservoir.learning.data import read_series
from qiskit_reservoir.learning.tuning.objectives import ProfileObjective, TaskObjective
from qiskit_reservoir.learning.tuning.result import TuningResult
from qiskit_reservoir.learning.tuning.search import Search
from qiskit_reservoir.learning.tuning.space import Space
from qiskit_reservoir.library import chain_template
from qiskit_reservoir.reservoir import Reservoir, specification_of
from qiskit_reservoir.scalars import as_count
from qiskit_reservoir.simulation.progress import progress_bar

_DEFAULT_QUBITS = 12
_FEWEST_EVALUATIONS, _EVALUATIONS_PER_PARAMETER = 100, 7


def tune(
    X: Any = None,
    y: Any = None,
    *,
    profile: Any = None,
    reservoir: Reservoir | None = None,
    num_qubits: int | None = None,
    backend: Any = None,
    shots: int | None = None,
    evaluations: int | None = None,
    bounds: Mapping[Any, Any] | None = None,
    start: Mapping[Any, Any] | None = None,
    washout: int | Literal["auto"] = "auto",
    scaling: Literal["auto"] | None = "auto",
    seed: int | np.random.Generator | None = None,
    progress: bool = True,
) -> TuningResult:
    """Tune a reservoir's free parameters for a regression task or for a capacity profile.

    A task's loss is the NMSE of a ridge readout on the last three quarters of the rows, each
    quarter predicted from the rows before it. Several series are joined in the order given. With
    ``shots``, under 2,000 rows are scored on several draws of them. Everything is simulated: no job
    is submitted. Ctrl-C ends the search and returns the best reservoir so far.

    Both losses are sums of squares, so the search takes Gauss-Newton steps, with SciPy's
    trust-region least squares. With shots, the derivatives reuse the present point's noise, but
    each trial samples its own. When a descent stalls, another begins from the best of some random
    points.

    Args:
        X: Training inputs, as for :meth:`ReservoirRegressor.fit`. Keep the test data out.
        y: Their targets. NaN marks one that is not known.
        profile: In place of a task, the capacities wanted at delays 0, 1, ... for each degree, as
            in ``{1: [1, 1, 1], 2: [0.5]}``, or a ``Capacity``. Only falling short counts.
        reservoir: A reservoir with parameters that are not input channels. The default is
            :func:`~qiskit_reservoir.library.chain_template`, started from ``chain_reservoir``.
        num_qubits: The width of the default reservoir: 12, or one for each channel if that is more.
        backend: A device to place the reservoir on, once, so that it is tuned under that noise. For
            other options of ``on_backend``, pass a reservoir that is already placed.
        shots: The shots per row, probe and basis that the reservoir will be run with.
        evaluations: The most reservoirs to score. A step of the search takes one more than there
            are parameters. The default is seven for each parameter, and at least 100.
        bounds: ``(low, high)`` by parameter, name or ``ParameterVector``. The default is the
            template's range for the default reservoir, and otherwise ``(-π, π)``.
        start: The value to begin from for each parameter. Without it, the search of your own
            reservoir begins with points scattered within the bounds.
        washout: As for :class:`ReservoirRegressor`. ``"auto"`` is measured once, on the start.
        scaling: As for :class:`ReservoirRegressor`; give the final model the same.
        seed: Seeds the search and the shots.
        progress: Whether a search that lasts over two seconds shows a progress bar.

    Returns:
        The best reservoir found, whose loss is never above the start's, and all the trials.

    Raises:
        ValueError: If there is not exactly one of a task and a profile, if nothing is free to tune,
            or if the start, or every point tried, cannot be scored.
    """
    is_task = X is not None or y is not None
    if is_task == (profile is not None) or (X is None) != (y is None):
        raise ValueError("tune needs either a task, as both X and y, or a profile.")
    if shots is not None:
        shots = as_count(shots, "shots")
    if evaluations is not None:
        evaluations = as_count(evaluations, "evaluations")
    rng = np.random.default_rng(seed)
    space = _space(reservoir, X, num_qubits, backend, bounds, start)
    size = len(space.parameters)
    budget = evaluations or max(_FEWEST_EVALUATIONS, _EVALUATIONS_PER_PARAMETER * size)
    objective = (
        TaskObjective(space, X, y, washout, scaling, shots, rng)
        if is_task
        else ProfileObjective(space, profile, shots)
    )

    interrupted = False
    with progress_bar(budget, "evaluation", progress) as advance:
        search = Search(objective, size, budget, rng, advance)
        try:
            search.run(space.start)
        except KeyboardInterrupt:
            if all(loss == np.inf for *_, loss in search.trials):
                raise
            interrupted = True
    spent, points, losses = map(np.array, zip(*search.trials, strict=True))
    return TuningResult(
        reservoir=space.at(search.best),
        metric="validation NMSE" if is_task else "capacity shortfall",
        names=tuple(parameter.name for parameter in space.parameters),
        values=space.values(points),
        losses=losses,
        spent=spent,
        evaluations=search.spent,
        shots=shots,
        interrupted=interrupted,
    )


def _space(
    reservoir: Reservoir | None,
    X: Any,
    num_qubits: int | None,
    backend: Any,
    bounds: Mapping[Any, Any] | None,
    start: Mapping[Any, Any] | None,
) -> Space:
    all_bounds, all_starts = [bounds], [start]
    if reservoir is None:
        channels = 1 if X is None else read_series(X).values.shape[1]
        width = max(_DEFAULT_QUBITS, channels) if num_qubits is None else num_qubits
        template = chain_template(width, channels=channels)
        reservoir, all_bounds = template.reservoir, [template.bounds, bounds]
        # The template's own start gives way to narrower bounds.
        limits = Space.of(reservoir, all_bounds, [])
        inside = {
            parameter: np.clip(template.start[parameter.name], *pair)
            for parameter, pair in zip(limits.parameters, limits.bounds, strict=True)
        }
        all_starts = [inside, start]
    elif num_qubits not in (None, width := specification_of(reservoir).step.num_qubits):
        raise ValueError(f"num_qubits is {num_qubits}, but reservoir has {width} qubits.")
    if backend is not None:
        reservoir = reservoir.on_backend(backend)
    return Space.of(reservoir, all_bounds, all_starts)

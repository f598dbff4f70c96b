"""`sweep`."""

import os
import warnings
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ..scalars import as_count
from .grid import Grid
from .study import Batch, Study

if TYPE_CHECKING:
    from xarray import Dataset


def sweep(
    build: Callable[..., Any],
    grid: Mapping[str, Iterable[Any]],
    metrics: Mapping[str, Callable[..., Any]],
    *,
    repeats: int = 1,
    seed: int | np.random.Generator | None = None,
    n_jobs: int = -1,
    checkpoint: str | os.PathLike[str] | None = None,
    check_code: bool = True,
    retry_failed: bool = False,
    progress: bool = True,
) -> "Dataset":
    """Build a reservoir at every point of a grid, and measure each.

    The work goes through joblib, so inside ``joblib.parallel_config(backend="dask")`` it runs on a
    Dask cluster. The result does not depend on the workers.

    Args:
        build: Called as ``build(**point, seed=seed)`` with an integer seed; returns a reservoir.
        grid: The values of each setting: numbers, text, ``None`` or tuples. Give other objects in
            a dict, whose keys become the labels.
        metrics: Functions of a reservoir, by name. Each returns a number, boolean, text, ``None``
            or array, or a dict of these, whose entries become the variables ``name_key``. One with
            a parameter ``seed`` (with no default, or ``None``) receives a seed of its own.
        repeats: How many reservoirs to build at each setting, each with another seed.
        seed: Determines every point's seed, together with its labels and repeat. ``None`` takes
            the checkpoint's, or draws one.
        n_jobs: The number of workers, as in joblib: -1 is one for each core, and 1 runs here.
        checkpoint: A file that keeps finished points. The same call resumes from it.
        check_code: Whether to refuse a checkpoint if the functions, or the values that they
            capture, have changed.
        retry_failed: Whether to run the checkpoint's failed points again.
        progress: Whether to show a progress bar once the sweep has taken two seconds.

    Returns:
        A variable for each metric, with the grid's dimensions, ``repeat`` and, for an array,
        ``name_dim_0`` and so on. Missing values and the ends of shorter arrays are NaN, which turns
        booleans and integers into floats. The variable ``error`` holds what a point raised, or
        empty text, and the coordinate ``seed`` what ``build`` received. The attributes are the root
        ``seed`` and the number of ``failures``.

    Raises:
        ValueError: If ``checkpoint`` holds another study, or is some other file; or if workers
            draw from copies of one random generator.
        KeyboardInterrupt: On Ctrl-C. Its attribute ``result`` holds the finished points.

    Warns:
        RuntimeWarning: If any point failed.
    """
    from tqdm.auto import tqdm

    from .checkpoint import Checkpoint
    from .dispatch import Dispatcher
    from .table import Table

    if as_count(n_jobs, "n_jobs", minimum=-(2**16)) == 0:
        raise ValueError("n_jobs must be a number of workers, or -1 for one on each core, got 0.")
    if not isinstance(checkpoint, str | os.PathLike | None):
        raise TypeError(f"checkpoint must be the path of a file, got {checkpoint!r}.")
    study = Study.parse(build, Grid.parse(grid, repeats), metrics, _root_seed(seed))
    table = Table(study.grid, list(study.metrics))

    with ExitStack() as stack:
        file = None
        if checkpoint is not None:
            path = Path(checkpoint).expanduser()
            file = Checkpoint(path, study, any_seed=seed is None, check_code=check_code)
            stack.enter_context(closing(file))
            study = replace(study, seed=file.seed)
            for batch in file.batches():
                table.add(batch)
        pending = ~table.done | (table.failed & bool(retry_failed))
        failures = int(np.count_nonzero(table.failed & ~pending))
        done = len(pending) - int(np.count_nonzero(pending))
        bar = stack.enter_context(
            tqdm(total=len(pending), initial=done, unit="point", delay=2, disable=not progress)
        )

        def keep(batch: Batch) -> None:
            nonlocal failures
            if file is not None:
                file.append(batch)
            table.add(batch)
            failures += int(np.count_nonzero(table.failed[batch.points]))
            if failures:
                bar.set_postfix(failed=failures, refresh=False)
            bar.update(len(batch.points))

        try:
            Dispatcher(study, int(n_jobs)).run(pending, keep)
        except KeyboardInterrupt as interrupt:
            interrupt.result = table.dataset(study.seed)  # type: ignore[attr-defined]
            interrupt.add_note(
                f"{np.count_nonzero(table.done):,} of {len(pending):,} points are finished. They "
                f"are in this exception's `result`{' and in the checkpoint' if file else ''}."
            )
            raise

    result = table.dataset(study.seed)
    if result.attrs["failures"]:
        errors = result["error"].values.ravel()
        first = int(errors.astype(bool).argmax())
        warnings.warn(
            f"{result.attrs['failures']:,} of {len(errors):,} points failed, and their missing "
            f"values are NaN; see result['error']. The first is {study.grid.describe(first)}: "
            f"{errors[first]}",
            RuntimeWarning,
            stacklevel=2,
        )
    return result


def _root_seed(seed: int | np.random.Generator | None) -> int:
    if seed is None or isinstance(seed, np.random.Generator):
        return int(np.random.default_rng(seed).integers(2**63))
    return as_count(seed, "seed", minimum=0)

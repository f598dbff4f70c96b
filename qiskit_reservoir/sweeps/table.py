"""The result of a sweep while it fills up, and its form as a Dataset."""

import sys
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import psutil
import xarray as xr

from .grid import Grid
from .study import Batch, Block, owner

_LEAST_BYTES_PER_POINT = 40
_NOT_RUN = "not run: the sweep was interrupted"


class Column:
    """One variable at every point. Its type and shape widen to hold whatever arrives."""

    def __init__(self, size: int, first: np.ndarray) -> None:
        self.is_text = first.dtype.kind == "U"
        self.present = np.zeros(size, dtype=bool)
        self._shape = first.shape[1:]
        _check_memory(size * first[0:1].nbytes)
        self._values = np.zeros((size, *self._shape), object if self.is_text else first.dtype)

    def put(self, points: np.ndarray, values: np.ndarray) -> None:
        """Store ``values[k]`` at ``points[k]``."""
        if self.is_text:
            shared = map(sys.intern, values.ravel().tolist())
            values = np.fromiter(shared, dtype=object).reshape(values.shape)
        self._values = self._values.astype(np.result_type(self._values, values), copy=False)
        shape = values.shape[1:]
        if shape != self._values.shape[1:]:
            self._make_room(shape)
            self._blank(points)
        self._shape = tuple(map(max, self._shape, shape))
        where: tuple[Any, ...] = (points, *map(slice, shape))
        self._values[where] = values
        self.present[points] = True

    def finished(self) -> np.ndarray:
        """The values, with NaN (or empty text) wherever there is none."""
        if not self.present.all():
            self._blank(~self.present)
        return np.ascontiguousarray(self._values[:, *map(slice, self._shape)])

    def _blank(self, points: np.ndarray) -> None:
        if self._values.dtype.kind in "biu":
            self._values = self._values.astype(float)
        self._values[points] = "" if self.is_text else np.nan

    def _make_room(self, shape: tuple[int, ...]) -> None:
        old, room = self._values, self._values.shape[1:]
        # With room to spare, so that steadily growing arrays are not copied at every point.
        wanted = [max(n, 3 * r // 2) if n > r else r for n, r in zip(shape, room, strict=True)]
        if tuple(wanted) != room:
            _check_memory(len(old) * max(old.itemsize, 8) * int(np.prod(wanted)))
            self._values = np.zeros((len(old), *wanted), old.dtype)
            self._blank(np.ones(len(old), dtype=bool))
            self._values[:, *map(slice, room)] = old


class Table:
    """Collects batches in any order. A point that arrives again replaces itself."""

    def __init__(self, grid: Grid, metrics: Sequence[str]) -> None:
        _check_memory(grid.size * _LEAST_BYTES_PER_POINT)
        self._grid, self._metrics = grid, metrics
        self.done = np.zeros(grid.size, dtype=bool)
        self.failed = np.zeros(grid.size, dtype=bool)
        # A metric may return different kinds of value. Each has its column until the end, so that
        # the outcome does not depend on which came first.
        self._columns: dict[str, dict[tuple[int, bool], Column]] = defaultdict(dict)
        self._columns["error"][1, True] = Column(grid.size, np.array([""]))

    def add(self, batch: Batch) -> None:
        """Store a batch."""
        self.failed[batch.points] = False
        for kinds in self._columns.values():
            for column in kinds.values():
                column.present[batch.points] = False
        for block in batch.blocks:
            self._put(block)
        self.done[batch.points] = True

    def _put(self, block: Block) -> None:
        name, points, values = block
        kinds, kind = self._columns[name], (values.ndim, values.dtype.kind == "U")
        if kind == (1, False) and values.dtype == float:
            # A lone NaN only says that there is no value, whatever the metric's kind.
            known = ~np.isnan(values)
            points, values = points[known], values[known]
        if not len(points):
            return
        if kind not in kinds:
            kinds[kind] = Column(self._grid.size, values)
        kinds[kind].put(points, values)
        if name == "error":
            self.failed[points] = True

    def dataset(self, seed: int) -> xr.Dataset:
        """The result, which shares this table's memory."""
        grid = self._grid
        errors = self._columns["error"][1, True].finished()
        errors[~self.done] = _NOT_RUN
        variables = {}
        for name in self._names():
            values = self._merged(name, errors)
            dims = (*grid.dims, *(f"{name}_dim_{k}" for k in range(values.ndim - 1)))
            variables[name] = dims, values.reshape(*grid.shape, *values.shape[1:])
        variables["error"] = grid.dims, errors.reshape(grid.shape)
        coords = {axis.name: ((axis.name,), axis.coordinate()) for axis in grid.axes}
        return xr.Dataset(
            variables,
            coords={
                **coords,
                "repeat": np.arange(grid.repeats),
                "seed": (grid.dims, self._merged("seed", errors).reshape(grid.shape)),
            },
            attrs={"seed": seed, "failures": int(np.count_nonzero(errors))},
        )

    def _names(self) -> list[str]:
        """The variables, in the order of the metrics. One that never answered is all NaN."""
        names = []
        for metric in self._metrics:
            filled = [name for name in self._columns if owner(name, self._metrics) == metric]
            names += sorted(name for name in filled if self._columns[name]) or [metric]
        return names

    def _merged(self, name: str, errors: np.ndarray) -> np.ndarray:
        """The variable's richest kind of value. Points with another kind get an error."""
        kinds = self._columns.get(name)
        if not kinds:
            return np.full(self._grid.size, np.nan)
        *others, richest = sorted(kinds)
        for kind in others:
            text = f"{name}: returned {_words(*kind)} here, but {_words(*richest)} elsewhere"
            odd = kinds[kind].present
            errors[odd] = [f"{error}\n{text}" if error else text for error in errors[odd]]
        return kinds[richest].finished()


def _words(ndim: int, is_text: bool) -> str:
    single, plural = ("text", "text") if is_text else ("a number", "numbers")
    return single if ndim == 1 else f"a {ndim - 1}-D array of {plural}"


def _check_memory(needed: int) -> None:
    if needed > psutil.virtual_memory().total:
        raise MemoryError(
            f"The result needs at least {needed / 2**30:,.0f} GiB, more than this machine has. "
            "Use a smaller grid, fewer repeats or metrics that return less."
        )

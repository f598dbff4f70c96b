"""What a worker does: build the reservoirs of a batch of points and measure them."""

import inspect
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .grid import Grid, check_name, derive_seed

_MESSAGE_LENGTH = 1000


class Block(NamedTuple):
    """Values of one variable that share a shape and type: ``values[k]`` is at ``points[k]``."""

    name: str
    points: np.ndarray
    values: np.ndarray


class Batch(NamedTuple):
    """Finished points, with their seeds, errors and metrics as blocks."""

    points: np.ndarray
    blocks: list[Block]


class Report(NamedTuple):
    """A worker's answer, with the interruption that cut it short, if any."""

    batch: Batch
    seconds: float
    stop: BaseException | None


class Metric(NamedTuple):
    """A function of a reservoir, and whether it wants a seed."""

    function: Callable[..., Any]
    is_seeded: bool


@dataclass(frozen=True)
class Study:
    """The checked arguments of `sweep` that determine its result."""

    build: Callable[..., Any]
    grid: Grid
    metrics: dict[str, Metric]
    seed: int

    @classmethod
    def parse(cls, build: Any, grid: Grid, metrics: Any, seed: int) -> "Study":
        """Refuse functions that would fail at every point because of their signatures."""
        keywords = grid.arguments(0, seed)
        _check_call(build, "build", f"the keywords {', '.join(keywords)}", **keywords)
        if not isinstance(metrics, Mapping):
            raise TypeError(f"metrics must map names to functions, got {type(metrics).__name__}.")
        if not metrics:
            raise ValueError("metrics must have at least one entry.")
        checked = {}
        for name, function in metrics.items():
            check_name(name, "metrics")
            if name in grid.dims:
                raise ValueError(f"{name!r} is a name in both grid and metrics.")
            parameter = _signature(function, f"metrics[{name!r}]").parameters.get("seed")
            is_seeded = parameter is not None and (
                parameter.default is None or parameter.default is parameter.empty
            )
            keywords = {"seed": 0} if is_seeded else {}
            _check_call(function, f"metrics[{name!r}]", "one reservoir", None, **keywords)
            checked[name] = Metric(function, is_seeded)
        return cls(build, grid, checked, seed)

    def run(self, points: np.ndarray, budget: float) -> Report:
        """Evaluate the points in order, starting none after ``budget`` seconds."""
        start, stop = time.perf_counter(), None
        finished: list[tuple[int, dict[str, np.ndarray]]] = []
        try:
            for index in points.tolist():
                finished.append((index, self._evaluate(index)))
                if time.perf_counter() - start > budget:
                    break
        except (KeyboardInterrupt, SystemExit) as interruption:
            stop = interruption
        return Report(_pack(finished), time.perf_counter() - start, stop)

    def _evaluate(self, index: int) -> dict[str, np.ndarray]:
        arguments = self.grid.arguments(index, self.seed)
        row, errors = {"seed": np.array(arguments["seed"])}, []
        try:
            reservoir = self.build(**arguments)
        except Exception as error:
            return {**row, "error": np.array(_message("build", error))}
        for name, (function, is_seeded) in self.metrics.items():
            keywords = {"seed": derive_seed(arguments["seed"], name)} if is_seeded else {}
            try:
                row |= dict(self._variables(name, function(reservoir, **keywords)))
            except Exception as error:
                errors.append(_message(name, error))
        return {**row, "error": np.array("\n".join(errors))} if errors else row

    def _variables(self, name: str, value: Any) -> Iterator[tuple[str, np.ndarray]]:
        if not isinstance(value, Mapping):
            yield name, _as_array(value)
            return
        for key, item in value.items():
            variable = f"{name}_{key}"
            if owner(variable, self.metrics) != name or variable in self.grid.dims:
                raise ValueError(f"The name {variable!r} clashes with another in grid or metrics.")
            yield variable, _as_array(item)


def owner(variable: str, metrics: Iterable[str]) -> str | None:
    """The one metric that may fill a variable: the longest that its name starts with."""
    fitting = (name for name in metrics if f"{variable}_".startswith(f"{name}_"))
    return max(fitting, key=len, default=None)


def _signature(function: Any, argument: str) -> inspect.Signature:
    if not callable(function):
        raise TypeError(f"{argument} must be a function, got {type(function).__name__}.")
    try:
        return inspect.signature(function, follow_wrapped=False)
    except ValueError:  # Compiled functions may not say.
        return inspect.signature(lambda *args, **keywords: None)


def _check_call(
    function: Any, argument: str, expected: str, /, *args: Any, **keywords: Any
) -> None:
    signature = _signature(function, argument)
    try:
        signature.bind(*args, **keywords)
    except TypeError as error:
        raise TypeError(f"{argument} must accept {expected}: {error}.") from None


def _message(source: str, error: Exception) -> str:
    return f"{source}: {type(error).__name__}: {error}"[:_MESSAGE_LENGTH]


def _as_array(value: Any) -> np.ndarray:
    """A copy of a metric's value as numbers or text, with NaN for ``None``."""
    if np.ma.isMaskedArray(value):
        value = value.tolist()
    array = np.array(np.nan if value is None else value)
    if array.dtype == object:
        items = [np.nan if item is None else item for item in array.flat]
        array = np.array(items).reshape(array.shape)
    if array.dtype.kind not in "biufcU":
        raise TypeError(
            "A metric must return a number, boolean, text, None, an array of these or a dict of "
            f"them, got {type(value).__name__}."
        )
    return array


def _pack(finished: list[tuple[int, dict[str, np.ndarray]]]) -> Batch:
    groups = defaultdict(list)
    for index, row in finished:
        for name, value in row.items():
            groups[name, value.shape, value.dtype].append((index, value))
    blocks = [
        Block(name, *map(np.array, zip(*entries, strict=True)))
        for (name, _, _), entries in groups.items()
    ]
    return Batch(np.array([index for index, _ in finished], dtype=np.int64), blocks)

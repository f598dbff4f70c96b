"""The points of a sweep: their settings, labels and seeds."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass
from hashlib import blake2b
from numbers import Complex, Integral, Real
from typing import Any

import numpy as np

from ..scalars import as_count

RESERVED = ("repeat", "seed", "error")


@dataclass(frozen=True)
class Axis:
    """One setting.

    Attributes:
        name: The keyword of ``build``, and the result's dimension.
        values: What ``build`` receives.
        labels: What the result shows: numbers, text, ``None`` or tuples of them.
        keys: Each label as text, from which seeds are derived.
        named: The values if they were given in a dict, where the labels do not determine them.
    """

    name: str
    values: tuple[Any, ...]
    labels: tuple[Any, ...]
    keys: tuple[str, ...]
    named: tuple[Any, ...]

    @classmethod
    def parse(cls, name: str, given: Any) -> "Axis":
        """The axis for one entry of ``grid``."""
        check_name(name, "grid")
        argument = f"grid[{name!r}]"
        is_scalar = not isinstance(given, Iterable) or getattr(given, "ndim", 1) == 0
        if is_scalar or isinstance(given, str | bytes | Set):
            raise TypeError(f"{argument} must be a list of values, in order, got {given!r}.")
        if isinstance(given, Mapping):
            names, values = list(given), list(given.values())
        else:
            items = np.asarray(given) if hasattr(given, "__array__") else given
            names = values = [v.item() if isinstance(v, np.generic) else v for v in items]
        if not values:
            raise ValueError(f"{argument} must have at least one value.")
        labels = tuple(_label(item, argument) for item in names)
        label, count = Counter(labels).most_common(1)[0]
        if count > 1:
            raise ValueError(f"{argument} holds {label!r} more than once. Use repeats instead.")
        # Twelve digits, since the last bits of np.logspace differ between machines.
        keys = tuple(f"{name}={spell(label, digits=12)}" for label in labels)
        return cls(name, tuple(values), labels, keys, () if names is values else tuple(values))

    def coordinate(self) -> np.ndarray:
        """The labels as a 1-D array."""
        kinds = {type(label) for label in self.labels}
        if kinds <= {int, float, complex} or kinds in ({str}, {bool}):
            return np.array(self.labels)
        return np.fromiter(self.labels, dtype=object)


@dataclass(frozen=True)
class Grid:
    """Every combination of the axes, ``repeats`` times. Points are numbered in C order."""

    axes: tuple[Axis, ...]
    repeats: int

    @classmethod
    def parse(cls, grid: Mapping[str, Any], repeats: int) -> "Grid":
        """Check the arguments of `sweep`."""
        if not isinstance(grid, Mapping):
            raise TypeError(f"grid must map names to values, got {type(grid).__name__}.")
        axes = tuple(Axis.parse(name, values) for name, values in grid.items())
        return cls(axes, as_count(repeats, "repeats"))

    @property
    def dims(self) -> tuple[str, ...]:
        """The result's dimensions."""
        return (*(axis.name for axis in self.axes), "repeat")

    @property
    def shape(self) -> tuple[int, ...]:
        """Their lengths."""
        return (*(len(axis.values) for axis in self.axes), self.repeats)

    @property
    def size(self) -> int:
        """The number of points."""
        return math.prod(self.shape)

    def _locate(self, index: int) -> tuple[list[tuple[Axis, int]], int]:
        index, repeat = divmod(index, self.repeats)
        places = []
        for axis in reversed(self.axes):
            index, place = divmod(index, len(axis.values))
            places.append((axis, place))
        return places[::-1], repeat

    def arguments(self, index: int, root_seed: int) -> dict[str, Any]:
        """The keywords of ``build`` at a point. Its seed follows its labels, not its position."""
        places, repeat = self._locate(index)
        seed = derive_seed(root_seed, repeat, *sorted(axis.keys[k] for axis, k in places))
        return {**{axis.name: axis.values[k] for axis, k in places}, "seed": seed}

    def describe(self, index: int) -> str:
        """A point's labels, for messages."""
        places, repeat = self._locate(index)
        return "".join(f"{axis.name}={axis.labels[k]!r}, " for axis, k in places) + f"{repeat=}"


def derive_seed(*parts: int | str) -> int:
    """A seed that depends on all the parts. It has 32 bits, which every library accepts."""
    return int.from_bytes(blake2b(ascii(parts).encode(), digest_size=4).digest())


def check_name(name: object, argument: str) -> None:
    """Refuse a key that cannot name part of the result."""
    if not isinstance(name, str):
        raise TypeError(f"The names in {argument} must be text, got {name!r}.")
    if name in RESERVED:
        raise ValueError(f"{argument} cannot use the name {name!r}, which the result reserves.")


def spell(label: Any, digits: int = 17) -> str:
    """A label as text, the same for 1 and 1.0."""
    if isinstance(label, tuple):
        return f"({', '.join(spell(item, digits) for item in label)})"
    if isinstance(label, float):
        return str(int(label)) if label.is_integer() else f"{label:.{digits}g}"
    return repr(label)


def _label(value: Any, argument: str) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, tuple | list | range):
        return tuple(_label(item, argument) for item in value)
    if isinstance(value, Complex) and value != value:
        raise ValueError(f"{argument} holds NaN, which cannot label a point.")
    for kind, plain in ((str, str), (Integral, int), (Real, float), (Complex, complex)):
        if isinstance(value, kind):
            return plain(value)  # type: ignore[arg-type]
    raise TypeError(
        f"{argument} must hold numbers, text, None or tuples of them, got "
        f"{type(value).__name__}. Name other values in a dict: {{'label': value, ...}}."
    )

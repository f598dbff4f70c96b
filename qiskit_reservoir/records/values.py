"""Python's and NumPy's own values, as users put them in labels, options and metadata."""

import datetime
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np

from .codec import Schema, UnstorableError

_BIT_GENERATORS = {
    "MT19937": np.random.MT19937,
    "PCG64": np.random.PCG64,
    "PCG64DXSM": np.random.PCG64DXSM,
    "Philox": np.random.Philox,
    "SFC64": np.random.SFC64,
}
_NUMBERS = tuple({np.dtype(code).type for code in "?bhilqBHILQefdFD"})


def _write_objects(array: np.ndarray) -> dict[str, Any]:
    if array.dtype != object:
        raise UnstorableError(f"it is an array of dtype {array.dtype}; convert it with astype.")
    return {"shape": list(array.shape), "items": list(array.flat)}


def _read_objects(shape: list[int], items: list[Any]) -> np.ndarray:
    return np.fromiter(items, object, len(items)).reshape(shape)


def _write_generator(generator: np.random.Generator) -> dict[str, Any]:
    if type(generator.bit_generator) not in _BIT_GENERATORS.values():
        raise UnstorableError("its bit generator is not one of NumPy's own.")
    return {"state": generator.bit_generator.state}


def _bit_generator(state: dict[str, Any]) -> Any:
    source = _BIT_GENERATORS[state["bit_generator"]]()
    source.state = state
    return source


def _read_random_state(state: dict[str, Any]) -> np.random.RandomState:
    generator: Any = np.random.RandomState(_bit_generator(state))
    generator.set_state(state)
    return generator


def _write_zone(zone: ZoneInfo) -> dict[str, Any]:
    if zone.key is None:
        raise UnstorableError("the time zone has no name.")
    return {"key": zone.key}


SCHEMAS = (
    Schema("float", (float,), lambda x: {"text": str(x)}, lambda text: float(text)),
    Schema("complex", (complex,), lambda z: {"real": z.real, "imag": z.imag}, complex),
    Schema("tuple", (tuple,), lambda items: {"items": list(items)}, lambda items: tuple(items)),
    Schema(
        "range",
        (range,),
        lambda span: {"start": span.start, "stop": span.stop, "step": span.step},
        lambda start, stop, step: range(start, stop, step),
    ),
    Schema(
        "dict",
        (dict,),
        lambda table: {"items": [list(pair) for pair in table.items()]},
        lambda items: dict(items),
    ),
    Schema("object_array", (np.ndarray,), _write_objects, _read_objects),
    Schema(
        "number",
        _NUMBERS,
        lambda number: {"dtype": number.dtype.name, "value": number.item()},
        lambda dtype, value: {np.dtype(t).name: t for t in _NUMBERS}[dtype](value),
    ),
    Schema(
        "scalar",
        (np.str_, np.bytes_, np.datetime64, np.timedelta64),
        lambda scalar: {"array": np.asarray(scalar)},
        lambda array: array[()],
    ),
    Schema(
        "generator",
        (np.random.Generator,),
        _write_generator,
        lambda state: np.random.Generator(_bit_generator(state)),
    ),
    Schema(
        "random_state",
        (np.random.RandomState,),
        lambda generator: {"state": generator.get_state(legacy=False)},
        _read_random_state,
    ),
    Schema(
        "date",
        (datetime.date,),
        lambda day: {"text": day.isoformat()},
        lambda text: datetime.date.fromisoformat(text),
    ),
    Schema(
        "datetime",
        (datetime.datetime,),
        lambda t: {"text": t.replace(tzinfo=None).isoformat(), "zone": t.tzinfo, "fold": t.fold},
        lambda text, zone, fold: datetime.datetime.fromisoformat(text).replace(
            tzinfo=zone, fold=fold
        ),
    ),
    Schema("named_zone", (ZoneInfo,), _write_zone, lambda key: ZoneInfo(key)),
    Schema(
        "fixed_zone",
        (datetime.timezone,),
        lambda zone: {"seconds": zone.utcoffset(None).total_seconds()},
        lambda seconds: datetime.timezone(datetime.timedelta(seconds=seconds)),
    ),
)

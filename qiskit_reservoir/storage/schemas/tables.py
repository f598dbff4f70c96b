"""pandas objects: features, and the labels that models remember."""

from typing import Any

import pandas as pd
from pandas.tseries.frequencies import to_offset

from ...records.codec import Fields, Schema, UnstorableError

_NULLABLE = {
    "boolean",
    "string",
    *(f"{sign}Int{bits}" for sign in ("", "U") for bits in (8, 16, 32, 64)),
    *("Float32", "Float64"),
}


def _write_frequency(offset: Any) -> Any:
    if type(offset) is pd.offsets.CustomBusinessDay and not offset.offset:
        holidays = [str(day) for day in offset.holidays]
        return Fields(count=offset.n, weekdays=offset.weekmask, holidays=holidays)
    if type(offset) is pd.DateOffset:
        return Fields(count=offset.n, units=offset.kwds)
    if offset is not None and to_offset(offset.freqstr) != offset:
        raise UnstorableError(f"the frequency {offset!r} has no exact text form.")
    return None if offset is None else offset.freqstr


def _read_frequency(record: Any) -> Any:
    if not isinstance(record, dict):
        return record
    if "units" in record:
        return pd.DateOffset(record["count"], **record["units"])
    return pd.offsets.CustomBusinessDay(
        record["count"], weekmask=record["weekdays"], holidays=record["holidays"]
    )


def _write_index(index: pd.Index) -> dict[str, Any]:
    """A column of values goes as an index too, since that can have any dtype."""
    record: dict[str, Any]
    if isinstance(index, pd.MultiIndex):
        levels = [index.get_level_values(k) for k in range(index.nlevels)]
        record = {"kind": "levels", "values": levels}
    elif isinstance(index, pd.RangeIndex):
        record = {
            "kind": "range",
            "values": [int(n) for n in (index.start, index.stop, index.step)],
        }
    elif isinstance(index, pd.DatetimeIndex):
        instants = index if index.tz is None else index.tz_convert(None)
        zone = getattr(index.tz, "zone", None) or index.tz  # pandas 2's pytz zones go by name
        record = {"kind": "times", "values": instants.to_numpy(), "zone": zone}
        record["frequency"] = _write_frequency(index.freq)
    elif isinstance(index, pd.TimedeltaIndex):
        record = {"kind": "durations", "values": index.to_numpy()}
        record["frequency"] = _write_frequency(index.freq)
    elif isinstance(index, pd.PeriodIndex):
        record = {"kind": "periods", "values": index.asi8, "frequency": index.freqstr}
    elif isinstance(index, pd.CategoricalIndex):
        record = {"kind": "categories", "values": index.codes, "categories": index.categories}
        record["ordered"] = bool(index.ordered)
    elif str(index.dtype) in (*_NULLABLE, "str"):
        values = index.to_numpy(object, na_value=None).tolist()
        record = {"kind": "nullable", "values": values, "dtype": str(index.dtype)}
    elif isinstance(index.dtype, pd.api.extensions.ExtensionDtype):
        raise UnstorableError(f"it has the pandas dtype {index.dtype}; convert it with astype.")
    else:
        record = {"kind": "plain", "values": index.to_numpy()}
    return record | {"names": list(index.names)}


def _read_index(kind: str, values: Any, names: list[Any], **rest: Any) -> pd.Index:
    if kind == "levels":
        index = pd.MultiIndex.from_arrays(values)
    elif kind == "range":
        index = pd.RangeIndex(*values)
    elif kind == "times":
        index = pd.DatetimeIndex(values)
        if rest["zone"] is not None:
            index = index.tz_localize("UTC").tz_convert(rest["zone"])
        index = pd.DatetimeIndex(index, freq=_read_frequency(rest["frequency"]))
    elif kind == "durations":
        index = pd.TimedeltaIndex(values, freq=_read_frequency(rest["frequency"]))
    elif kind == "periods":
        index = pd.PeriodIndex.from_ordinals(values, freq=rest["frequency"])
    elif kind == "categories":
        index = pd.Index(pd.Categorical.from_codes(values, rest["categories"], rest["ordered"]))
    elif kind == "nullable" and rest["dtype"] in (*_NULLABLE, "str"):
        index = pd.Index(values, dtype=rest["dtype"])
    elif kind == "plain":
        index = pd.Index(values, dtype=values.dtype, tupleize_cols=False)
    else:
        raise ValueError(f"an index is of the unknown kind {kind!r}")
    index.names = names
    return index


def _column(series: pd.Series) -> Any:
    if isinstance(series.dtype, pd.api.extensions.ExtensionDtype):
        return pd.Index(series.array)
    return series.to_numpy()


def _read_series(values: Any, index: Any = None, name: Any = None, attrs: Any = ()) -> pd.Series:
    series = pd.Series(values, index, values.dtype, name)
    series.attrs = attrs
    return series


def _write_frame(frame: pd.DataFrame) -> dict[str, Any]:
    values = [_column(column) for _, column in frame.items()]
    return {"values": values, "index": frame.index, "columns": frame.columns, "attrs": frame.attrs}


def _read_frame(values: list[Any], index: Any, columns: Any, attrs: Any) -> pd.DataFrame:
    frame = pd.DataFrame(dict(enumerate(map(_read_series, values))), pd.RangeIndex(len(index)))
    frame.index, frame.columns, frame.attrs = index, columns, attrs
    return frame


SCHEMAS = (
    Schema(
        "index",
        (
            *(pd.Index, pd.RangeIndex, pd.MultiIndex, pd.CategoricalIndex),
            *(pd.DatetimeIndex, pd.TimedeltaIndex, pd.PeriodIndex),
        ),
        _write_index,
        _read_index,
    ),
    Schema(
        "label",
        (pd.Timestamp, pd.Timedelta, pd.Period),
        lambda label: {"index": pd.Index([label])},
        lambda index: index[0],
    ),
    Schema(
        "series",
        (pd.Series,),
        lambda s: {"values": _column(s), "index": s.index, "name": s.name, "attrs": s.attrs},
        _read_series,
    ),
    Schema("data_frame", (pd.DataFrame,), _write_frame, _read_frame),
)

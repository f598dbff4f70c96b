"""xarray objects, as `sweep` returns them."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ...records.codec import Fields, Schema, UnstorableError


def _write_variable(name: Any, variable: Any) -> Fields:
    is_plain = isinstance(variable.dtype, np.dtype)
    values = variable.to_numpy() if is_plain else pd.Index(variable.data)
    return Fields(name=name, dims=list(variable.dims), values=values, attrs=dict(variable.attrs))


def _write_coordinates(labelled: Any) -> list[Fields]:
    if any(isinstance(index, pd.MultiIndex) for index in labelled.indexes.values()):
        raise UnstorableError("it has a stacked dimension; call unstack or reset_index first.")
    return [_write_variable(*pair) for pair in labelled.coords.items()]


def _read_variables(records: list[Mapping[str, Any]]) -> dict[Any, Any]:
    return {r["name"]: (r["dims"], r["values"], r["attrs"]) for r in records}


def _read_array(coordinates: list[Any], variable: Mapping[str, Any]) -> xr.DataArray:
    return xr.DataArray(
        variable["values"],
        _read_variables(coordinates),
        variable["dims"],
        variable["name"],
        variable["attrs"],
    )


SCHEMAS = (
    Schema(
        "dataset",
        (xr.Dataset,),
        lambda dataset: {
            "variables": [_write_variable(*pair) for pair in dataset.data_vars.items()],
            "coordinates": _write_coordinates(dataset),
            "attrs": dict(dataset.attrs),
        },
        lambda variables, coordinates, attrs: xr.Dataset(
            _read_variables(variables), _read_variables(coordinates), attrs
        ),
    ),
    Schema(
        "data_array",
        (xr.DataArray,),
        lambda array: {
            "variable": _write_variable(array.name, array),
            "coordinates": _write_coordinates(array),
        },
        _read_array,
    ),
)

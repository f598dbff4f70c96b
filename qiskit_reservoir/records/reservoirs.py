"""A reservoir with its features, noise and placement."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..device.calibration import Calibration
from ..device.device_noise import DeviceNoise
from ..device.noise import Noise, Site
from ..device.placement import Placement
from ..features import Expectation, Feature, Parity
from ..reservoir import Reservoir, Specification, from_specification, specification_of
from . import circuits, expressions, gate_runs, operators, values
from .codec import Fields, Schema


def write_feature(feature: Feature) -> Fields:
    """What a column means, as plain JSON."""
    if isinstance(feature, Parity):
        return Fields(clbits=list(feature.clbits))
    terms = [[float(w), [[int(q), letter] for q, letter in string]] for w, string in feature.terms]
    return Fields(terms=terms, probe=feature.probe)


def read_feature(record: Mapping[str, Any]) -> Feature:
    """The inverse of `write_feature`."""
    if "clbits" in record:
        return Parity(_tuples(record["clbits"]))
    return Expectation(_tuples(record["terms"]), record["probe"])


def _tuples(value: Any) -> Any:
    return tuple(map(_tuples, value)) if isinstance(value, list | tuple) else value


def _lists(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_lists(item) for item in value]
    return value.item() if isinstance(value, np.generic) else value


def _write_reservoir(reservoir: Reservoir) -> dict[str, Any]:
    own = specification_of(reservoir)
    return {
        "step": own.step,
        "initial": own.initial,
        "channels": list(own.channels),
        "input_range": _lists(own.input_range),
        "features": [write_feature(feature) for feature in own.features],
        "noise": own.noise,
        "placement": own.placement,
        "ideal_initial": own.ideal_initial,
    }


def _read_reservoir(**record: Any) -> Reservoir:
    own = Specification(
        step=record["step"],
        initial=record["initial"],
        channels=tuple(record["channels"]),
        input_range=_tuples(record["input_range"]),
        features=tuple(map(read_feature, record["features"])),
        noise=record["noise"],
        placement=record["placement"],
        ideal_initial=record["ideal_initial"],
    )
    width = own.step.num_qubits
    if (
        own.initial.num_qubits != width
        or len(own.input_range) != len(own.channels)
        or not all(0 <= qubit < width for qubit in own.observed_qubits)
    ):
        raise ValueError(
            "a reservoir's initial circuit, input range or features do not fit its step"
        )
    return from_specification(own)


def _write_noise(noise: Noise) -> dict[str, Any]:
    return {
        field: [[name, _lists(qubits), matrix] for (name, qubits), matrix in table.items()]
        for field, table in (("channels", noise.channels), ("confusions", noise.confusions))
    }


def _read_sites(entries: list[Any], levels: int) -> dict[Site, np.ndarray]:
    if any(matrix.shape != (levels ** len(qubits),) * 2 for _, qubits, matrix in entries):
        raise ValueError("a matrix of the noise does not fit its qubits")
    return {(name, tuple(qubits)): matrix for name, qubits, matrix in entries}


def _write_device_noise(noise: DeviceNoise) -> dict[str, Any]:
    calibration = noise.calibration
    return {
        "instructions": _lists([(*site, *v) for site, v in calibration.instructions.items()]),
        "lifetimes": _lists(calibration.lifetimes),
        "misreadings": _lists(calibration.misreadings),
        "dt": _lists(calibration.dt),
        "scale": noise.scale,
        "crosstalk": _lists(list(noise.crosstalk.items())),
        "extra": noise.extra,
    }


def _read_device_noise(**record: Any) -> DeviceNoise:
    entries = _tuples(record["instructions"])
    calibration = Calibration(
        instructions={(name, qubits): (time, error) for name, qubits, time, error in entries},
        lifetimes=_tuples(record["lifetimes"]),
        misreadings=_tuples(record["misreadings"]),
        dt=record["dt"],
    )
    crosstalk = dict(_tuples(record["crosstalk"]))
    return DeviceNoise(calibration, record["scale"], crosstalk, record["extra"])


#: All that a reservoir needs.
SCHEMAS = (
    *values.SCHEMAS,
    *expressions.SCHEMAS,
    *operators.SCHEMAS,
    *gate_runs.SCHEMAS,
    *circuits.SCHEMAS,
    Schema(
        "reservoir", (Reservoir,), _write_reservoir, _read_reservoir, shared=True, rehearsed=True
    ),
    Schema(
        "noise",
        (Noise,),
        _write_noise,
        lambda channels, confusions: Noise(_read_sites(channels, 4), _read_sites(confusions, 2)),
    ),
    Schema("device_noise", (DeviceNoise,), _write_device_noise, _read_device_noise),
    Schema(
        "placement",
        (Placement,),
        lambda placement: {
            "backend": placement.backend_name,
            "qubits": _lists(placement.qubits),
            "step": placement.step,
            "initial": placement.initial,
        },
        lambda backend, qubits, step, initial: Placement(backend, tuple(qubits), step, initial),
    ),
)

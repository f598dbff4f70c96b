"""A `Reservoir` in a form that qiskit-experiments' JSON encoder keeps."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from qiskit.circuit import QuantumCircuit

from ..device.calibration import Calibration
from ..device.device_noise import DeviceNoise
from ..device.noise import Noise
from ..device.placement import Placement
from ..features import Expectation, Feature, Parity
from ..reservoir import Reservoir, specification_of
from ..reservoir.model import from_specification
from ..reservoir.specification import Specification


@dataclass(frozen=True)
class StoredReservoir:
    """Stands for a reservoir in an experiment's config, with its noise and placement."""

    reservoir: Reservoir

    def __json_encode__(self) -> dict[str, Any]:
        own = specification_of(self.reservoir)
        # The encoder cannot write a bare parameter, but keeps those of a circuit.
        channels = QuantumCircuit(1)
        for channel in own.channels:
            channels.rz(channel, 0)
        return {
            "step": own.step,
            "initial": own.initial,
            "channels": channels,
            "input_range": own.input_range,
            "features": encode_features(own.features),
            "noise": _encode_noise(own.noise),
            "placement": own.placement and vars(own.placement),
            "ideal_initial": own.ideal_initial,
        }

    @classmethod
    def __json_decode__(cls, value: dict[str, Any]) -> "StoredReservoir":
        placement = value["placement"]
        specification = Specification(
            value["step"],
            value["initial"],
            tuple(instruction.params[0] for instruction in value["channels"].data),
            _tuples(value["input_range"]),
            decode_features(value["features"]),
            _decode_noise(value["noise"]),
            placement and Placement(**{name: _tuples(v) for name, v in placement.items()}),
            value["ideal_initial"],
        )
        return cls(from_specification(specification))


def encode_features(features: Iterable[Feature]) -> list[dict[str, Any]]:
    """What the columns mean, as plain JSON."""
    return [dict(vars(feature)) for feature in features]


def decode_features(encoded: Iterable[dict[str, Any]]) -> tuple[Feature, ...]:
    """The inverse of `encode_features`."""
    return tuple(
        Parity(_tuples(f["clbits"]))
        if "clbits" in f
        else Expectation(_tuples(f["terms"]), f["probe"])
        for f in encoded
    )


def _encode_noise(noise: Noise | DeviceNoise | None) -> dict[str, Any] | None:
    if isinstance(noise, DeviceNoise):
        return {
            **_items(noise, "scale", "crosstalk", "extra"),
            "calibration": _items(noise.calibration),
        }
    return noise and _items(noise)


def _decode_noise(value: dict[str, Any] | None) -> Noise | DeviceNoise | None:
    if value is None:
        return None
    if "calibration" not in value:
        return Noise(**_fields(value))
    fields = _fields(value)
    return DeviceNoise(Calibration(**_fields(fields.pop("calibration"))), **fields)


def _items(data: Any, *names: str) -> dict[str, Any]:
    """A dataclass's fields. Mappings become lists of pairs, since JSON has only text for keys."""
    values = {name: getattr(data, name) for name in names or data.__dataclass_fields__}
    return {
        name: {"items": list(value.items())} if isinstance(value, Mapping) else value
        for name, value in values.items()
    }


def _fields(encoded: dict[str, Any]) -> dict[str, Any]:
    return {
        name: dict(_tuples(v["items"])) if isinstance(v, dict) and "items" in v else _tuples(v)
        for name, v in encoded.items()
    }


def _tuples(value: Any) -> Any:
    return tuple(map(_tuples, value)) if isinstance(value, list | tuple) else value

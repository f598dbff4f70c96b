"""A `Reservoir` in a form that qiskit-experiments' JSON encoder keeps."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from ..features import Feature
from ..records.codec import Codec
from ..records.reservoirs import SCHEMAS, read_feature, write_feature
from ..reservoir import Reservoir


@dataclass(frozen=True)
class StoredReservoir:
    """Stands for a reservoir in an experiment's config, with its noise and placement."""

    reservoir: Reservoir

    def __json_encode__(self) -> dict[str, Any]:
        # The encoder's own form for circuits is QPY, which drops a delay's unit and more.
        return Codec([SCHEMAS]).encode(self.reservoir)

    @classmethod
    def __json_decode__(cls, value: dict[str, Any]) -> "StoredReservoir":
        return cls(Codec([SCHEMAS]).decode(value))


def encode_features(features: Iterable[Feature]) -> list[dict[str, Any]]:
    """What the columns mean, as plain JSON."""
    return [dict(write_feature(feature)) for feature in features]


def decode_features(encoded: Iterable[dict[str, Any]]) -> tuple[Feature, ...]:
    """The inverse of `encode_features`."""
    return tuple(map(read_feature, encoded))

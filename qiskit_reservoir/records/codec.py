"""Between objects and records, through explicit schemas only."""

import dataclasses
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, is_dataclass
from typing import Any

import numpy as np

# Their own records. Long lists hold little else, and a call for each would take most of the time.
_PLAIN = frozenset({type(None), bool, int, str, bytes})


class Fields(dict[str, Any]):
    """A part of a record that is a plain JSON object. The key ``type`` is reserved for tags."""


class UnstorableError(TypeError):
    """A value has no record.

    Attributes:
        place: The fields that lead to the value, outermost first.
    """

    def __init__(self, problem: str) -> None:
        super().__init__(problem)
        self.place: list[str] = []

    def __str__(self) -> str:
        where = ".".join(self.place) or "the object"
        return f"Cannot store {where}: {self.args[0]}"


class UnknownTagError(ValueError):
    """A record has a tag that this release lacks."""


@dataclass(frozen=True)
class Schema:
    """How one kind of object is stored.

    Attributes:
        tag: The record's ``type``.
        classes: The exact classes; a subclass may hold more, and so is not covered by default.
        write: Gives an object's fields, whose values are encoded in turn.
        read: Takes the decoded fields as keywords.
        shared: Whether an object that occurs twice is stored once, and comes back as one.
        inherited: Whether subclasses are stored as the class itself.
        rehearsed: Whether each record is read back at once, so that a constructor which refuses
            it does so while the original still exists.
    """

    tag: str
    classes: tuple[type, ...]
    write: Callable[[Any], Mapping[str, Any]]
    read: Callable[..., Any]
    shared: bool = False
    inherited: bool = False
    rehearsed: bool = False


def by_attributes(tag: str, cls: type, names: str) -> Schema:
    """The schema of a class whose constructor takes the attributes ``names``, and no others."""
    attributes = names.split()
    declared = {field.name for field in dataclasses.fields(cls)} if is_dataclass(cls) else set()

    def write(obj: Any) -> dict[str, Any]:
        if unknown := sorted(declared.difference(attributes)):
            raise UnstorableError(f"the {cls.__name__}'s attribute {unknown[0]} would be lost.")
        return {name: getattr(obj, name) for name in attributes}

    return Schema(tag, (cls,), write, lambda **fields: cls(**{n: fields[n] for n in attributes}))


class Codec:
    """Encodes or decodes one document.

    Args:
        tables: Groups of schemas. A group is asked for only when the earlier ones lack something,
            so a generator can put off heavy imports.
    """

    def __init__(self, tables: Iterable[Sequence[Schema]]) -> None:
        self._tables: Iterator[Sequence[Schema]] = iter(tables)
        self._schemas: dict[type | str, Schema] = {}
        self._shared: list[Any] = []
        # The objects are held too, so that no identity is used twice.
        self._index_of: dict[int, tuple[int, Any]] = {}

    def encode(self, obj: Any) -> dict[str, Any]:
        """The document for ``obj``: its record, and the records that it refers to by index."""
        return {"shared": self._shared, "object": self._encode(obj)}

    def decode(self, document: Mapping[str, Any]) -> Any:
        """The inverse of `encode`."""
        for record in document["shared"]:
            self._shared.append(self._decode(record))
        return self._decode(document["object"])

    def _schema(self, key: type | str) -> Schema | None:
        while key not in self._schemas and (table := next(self._tables, None)) is not None:
            for schema in table:
                self._schemas.update(dict.fromkeys((schema.tag, *schema.classes), schema))
        return self._schemas.get(key)

    def _schema_for(self, kind: type) -> Schema | None:
        parents = (self._schemas.get(parent) for parent in kind.__mro__[1:])
        return next((s for s in parents if s and s.inherited), None) or self._schema(kind)

    def _encode(self, value: Any) -> Any:
        kind = type(value)
        if kind in _PLAIN:
            return value
        if kind is float and math.isfinite(value):
            return value
        if kind is list:
            return [item if type(item) in _PLAIN else self._encode(item) for item in value]
        if kind is Fields:
            return self._encode_fields(value)
        if kind in (np.ndarray, np.memmap) and not value.dtype.hasobject:
            return np.asarray(value)
        if id(value) in self._index_of:
            return {"type": "shared", "index": self._index_of[id(value)][0]}
        if (schema := self._schema_for(kind)) is None:
            raise UnstorableError(
                f"the format has no place for a {kind.__module__}.{kind.__qualname__}, and never "
                "falls back on pickle. The manual's page on saving lists what it holds."
            )
        record = {"type": schema.tag, **self._encode_fields(schema.write(value))}
        if schema.rehearsed:
            try:
                self._decode(record)
            except Exception as error:
                raise UnstorableError(f"it could not be read back ({error!r}).") from error
        if not schema.shared:
            return record
        self._index_of[id(value)] = len(self._shared), value
        self._shared.append(record)
        return {"type": "shared", "index": len(self._shared) - 1}

    def _encode_fields(self, fields: Mapping[str, Any]) -> dict[str, Any]:
        record = {}
        for name, value in fields.items():
            try:
                record[name] = self._encode(value)
            except UnstorableError as error:
                error.place.insert(0, name)
                raise
        return record

    def _decode(self, record: Any) -> Any:
        if isinstance(record, list):
            return [item if type(item) in _PLAIN else self._decode(item) for item in record]
        if not isinstance(record, dict):
            return record
        fields = {name: self._decode(value) for name, value in record.items() if name != "type"}
        if "type" not in record:
            return fields
        if record["type"] == "shared":
            return self._shared[fields["index"]]
        if (schema := self._schema(record["type"])) is None:
            raise UnknownTagError(repr(record["type"]))
        return schema.read(**fields)

"""The container: a ZIP file of one JSON document, with its arrays and QPY beside it."""

import hashlib
import json
import zipfile
from pathlib import Path
from typing import IO, Any

import numpy as np

from ..engine.memory import require_memory

FORMAT = "qiskit-reservoir"
#: Rises only when a record that was already written would be read differently.
VERSION = 1
UPGRADE = "Upgrade qiskit-reservoir."

# These two members come first, and the first keeps its name and form in every version.
_HEADER, _DOCUMENT = "qiskit-reservoir.json", "document.json"
_ZIP_MAGIC, _FIRST_NAME_AT = b"PK\x03\x04", 30


def write_archive(document: dict[str, Any], file: IO[bytes]) -> None:
    """Write a document of records. Equal arrays share one member."""
    members: dict[Any, tuple[str, Any]] = {}

    def refer(value: np.ndarray | bytes) -> dict[str, str]:
        if isinstance(value, bytes):
            suffix = "qpy" if value.startswith(b"QISKIT") else "bin"
            kind, key = "bytes", (value, None, None, False)
        else:
            content = hashlib.sha256(value.ravel("A").view(np.uint8).data).digest()
            suffix, kind = "npy", "array"
            key = (content, value.dtype, value.shape, np.isfortran(value))  # type: ignore[assignment]
        name, _ = members.setdefault(key, (f"data/{len(members)}.{suffix}", value))
        return {"type": kind, "member": name}

    text = json.dumps(document, default=refer, allow_nan=False, separators=(",", ":"))
    with zipfile.ZipFile(file, "w") as archive:
        header = json.dumps({"format": FORMAT, "version": VERSION})
        archive.writestr(zipfile.ZipInfo(_HEADER), header)
        archive.writestr(zipfile.ZipInfo(_DOCUMENT), text, zipfile.ZIP_DEFLATED)
        for name, value in members.values():
            if isinstance(value, bytes):
                archive.writestr(zipfile.ZipInfo(name), value)
            else:
                with archive.open(zipfile.ZipInfo(name), "w", force_zip64=True) as member:
                    np.lib.format.write_array(member, value, allow_pickle=False)


def read_archive(path: Path) -> dict[str, Any]:
    """The document in a file, with its arrays and bytes in place."""
    with path.open("rb") as file:
        start = file.read(_FIRST_NAME_AT + len(_HEADER))
        is_ours = _ZIP_MAGIC.startswith(start[:4]) and _HEADER.encode().startswith(
            start[_FIRST_NAME_AT:]
        )
        try:
            with zipfile.ZipFile(file) as archive:
                is_ours = is_ours or _HEADER in archive.namelist()
                header = json.loads(archive.read(_HEADER))
                is_ours, version = header["format"] == FORMAT, header["version"]
                if is_ours and version == VERSION:
                    return _read_document(archive)
                if not is_ours or version <= VERSION:
                    raise ValueError(f"its header is {header}")
        except MemoryError:
            raise
        except Exception as error:  # ZIP, zlib, JSON and NumPy each have errors of their own.
            if is_ours:
                raise ValueError(f"{path} is truncated or damaged: {error}.") from error
            raise ValueError(f"{path} is not a file that qiskit_reservoir.save wrote.") from None
    raise ValueError(
        f"{path} has format version {version}, from a newer release; this one reads up to version "
        f"{VERSION}. {UPGRADE}"
    )


def _read_document(archive: zipfile.ZipFile) -> dict[str, Any]:
    require_memory(sum(info.file_size for info in archive.infolist()), "The file's contents")

    def resolve(record: dict[str, Any]) -> Any:
        if record.get("type") == "bytes":
            return archive.read(record["member"])
        if record.get("type") != "array":
            return record
        with archive.open(record["member"]) as member:
            array = np.lib.format.read_array(member, allow_pickle=False)
            # The checksum is compared only at the member's end.
            if member.read(1):
                raise ValueError(f"{record['member']} is longer than its array")
        return array

    document: dict[str, Any] = json.loads(archive.read(_DOCUMENT), object_hook=resolve)
    return document

"""A sweep's finished points, in a file that is only ever appended to.

The first line describes the study. Each later line is one batch: a CRC-32, a space, and JSON with
arrays in base64. A line that a crash has torn fails its check, and its points are run again.
"""

import base64
import json
import os
import sys
import zlib
from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from .fingerprint import fingerprint
from .grid import spell
from .study import Batch, Block, Study

_MAGIC = b"qiskit-reservoir sweep "
_VERSION = 1
# Running a function may change what it captures: a counter, a cache, a model that it fits. This
# maps each fingerprint that a sweep in this process left behind to the one that it began with.
_ORIGINS: dict[str, str] = {}


class Checkpoint:
    """An open checkpoint file of one study.

    Attributes:
        seed: The root seed of the points in the file.
    """

    def __init__(self, path: Path, study: Study, *, any_seed: bool, check_code: bool) -> None:
        """Start the file, or raise ``ValueError`` and leave it alone if it is not the study's."""
        self._path, self._study = path, study
        self._code = {name: _ORIGINS.get(d, d) for name, d in _fingerprints(study).items()}
        ours = _describe(study, self._code)
        path.parent.mkdir(parents=True, exist_ok=True)
        if self._is_new():
            path.write_bytes(_MAGIC + _line(ours) + b"\n")
        theirs = self._header()
        if differences := list(_differences(ours, theirs, any_seed, check_code)):
            raise ValueError(
                f"checkpoint {str(path)!r} belongs to a different study: {'; '.join(differences)}. "
                "Give another path, or delete the file to start again."
            )
        self.seed: int = theirs["seed"]
        self._file: BinaryIO = path.open("ab", buffering=0)

    def _is_new(self) -> bool:
        """Whether the file is missing, or ends within its first line."""
        if not self._path.exists():
            return True
        with self._path.open("rb") as file:
            return _MAGIC.startswith(file.read(len(_MAGIC))) and not file.readline().endswith(b"\n")

    def _header(self) -> dict[str, Any]:
        with self._path.open("rb") as file:
            header = _parse(file.readline()) if file.read(len(_MAGIC)) == _MAGIC else None
        if header is None:
            raise ValueError(
                f"checkpoint {str(self._path)!r} is not a sweep's checkpoint, or its first line is "
                "damaged. Give another path."
            )
        if header["version"] > _VERSION:
            raise ValueError(
                f"checkpoint {str(self._path)!r} is from a newer qiskit-reservoir. Upgrade it."
            )
        return header

    def batches(self) -> Iterator[Batch]:
        """The intact batches, oldest first."""
        with self._path.open("rb") as file:
            for record in filter(None, map(_parse, file)):
                blocks = [Block(n, _decode(p), _decode(v)) for n, p, v in record["blocks"]]
                yield Batch(_decode(record["points"]), blocks)

    def append(self, batch: Batch) -> None:
        """Hand a batch to the operating system, after which no kill can lose it."""
        blocks = [(name, _encode(points), _encode(values)) for name, points, values in batch.blocks]
        # The line break comes first, to end any line that an earlier run left torn.
        data = b"\n" + _line({"points": _encode(batch.points), "blocks": blocks})
        while data:
            data = data[self._file.write(data) :]

    def close(self) -> None:
        """Wait until the file is on the disk, and close it."""
        with self._file:
            os.fsync(self._file.fileno())
        _ORIGINS.update({d: self._code[name] for name, d in _fingerprints(self._study).items()})


def _fingerprints(study: Study) -> dict[str, str]:
    functions: dict[str, Any] = {"build": study.build}
    functions |= {f"metrics[{name!r}]": metric.function for name, metric in study.metrics.items()}
    for axis in study.grid.axes:
        functions[f"grid[{axis.name!r}]"] = axis.named
    return {name: fingerprint(value) for name, value in functions.items()}


def _describe(study: Study, code: dict[str, str]) -> dict[str, Any]:
    return {
        "version": _VERSION,
        "grid": [
            [axis.name, sha256(ascii(spell(axis.labels)).encode()).hexdigest()]
            for axis in study.grid.axes
        ],
        "repeats": study.grid.repeats,
        "seed": study.seed,
        "metrics": sorted(study.metrics),
        "python": "{}.{}".format(*sys.version_info),
        "code": code,
    }


def _differences(
    ours: dict[str, Any], theirs: dict[str, Any], any_seed: bool, check_code: bool
) -> Iterator[str]:
    new, old = dict(ours["grid"]), dict(theirs["grid"])
    found = [f"grid[{n!r}] had other values" for n in new if new[n] != old.get(n, new[n])]
    if list(new) != list(old):
        found.append(f"grid had the names {list(old)}, not {list(new)}")
    for key in ("repeats", "metrics") if any_seed else ("repeats", "metrics", "seed"):
        if ours[key] != theirs[key]:
            found.append(f"{key} was {theirs[key]}, not {ours[key]}")
    yield from found
    changed = [name for name, code in ours["code"].items() if code != theirs["code"].get(name)]
    if check_code and changed and not found:
        cause = f"the code or captured values of {', '.join(changed)} have changed"
        if ours["python"] != theirs["python"]:
            cause = f"code from Python {theirs['python']} cannot be compared"
        yield f"{cause} (check_code=False resumes if you know that the results are the same)"


def _line(record: dict[str, Any]) -> bytes:
    text = json.dumps(record, separators=(",", ":")).encode()
    return b"%08x %s" % (zlib.crc32(text), text)


def _parse(line: bytes) -> dict[str, Any] | None:
    check, _, text = line.rstrip().partition(b" ")
    return json.loads(text) if text and check == b"%08x" % zlib.crc32(text) else None


def _encode(array: np.ndarray) -> tuple[str, tuple[int, ...], str]:
    return array.dtype.str, array.shape, base64.b64encode(array.tobytes()).decode()


def _decode(encoded: tuple[str, list[int], str]) -> np.ndarray:
    dtype, shape, data = encoded
    return np.frombuffer(base64.b64decode(data), dtype).reshape(shape)

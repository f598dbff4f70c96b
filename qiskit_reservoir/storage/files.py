"""`save` and `load`."""

import os
import secrets
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ..records.codec import Schema


def save(obj: Any, path: str | os.PathLike[str]) -> None:
    """Write ``obj`` to one file, which every later release can :func:`load`.

    The file appears whole or not at all: a save that fails leaves an older file as it was. A
    model's ``estimator`` is never written, nor is any sampler, backend or credential.

    Args:
        obj: A reservoir, stream, model, result, array, pandas or xarray object, or lists, tuples
            and dictionaries of those and of plain values.
        path: The file, used as given; ``.qres`` is the usual suffix.

    Raises:
        TypeError: If a part of ``obj`` cannot be stored, such as a readout that is not linear.
        OSError: If the file cannot be written.
    """
    from ..records.codec import Codec
    from .archive import write_archive

    # Through a link, the file that it points to is replaced.
    target = _as_path(path).resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"path is in the folder {target.parent}, which does not exist.")
    if target.exists() and not target.is_file():
        raise OSError(f"path must name a regular file, but {target} is a folder or a device.")
    if target.exists() and not os.access(target, os.W_OK):
        raise PermissionError(f"path names {target}, which is read-only.")
    document = Codec(schema_tables()).encode(obj)
    draft = target.with_name(f".{secrets.token_hex(8)}.qres.tmp")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            write_archive(document, file)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def load(path: str | os.PathLike[str]) -> Any:
    """Return the object that :func:`save` wrote. Nothing is unpickled, and no code is run.

    A model that had an ``estimator`` refuses to run until it gets one again, with
    ``set_params(estimator=ReservoirEstimator(sampler))``, or ``estimator=None`` for the engine.

    Raises:
        ValueError: If the file is truncated, damaged, of another kind, or from a newer release.
        OSError: If it cannot be read.
    """
    from ..records.codec import Codec, UnknownTagError
    from .archive import UPGRADE, read_archive

    source = _as_path(path)
    document = read_archive(source)
    try:
        return Codec(schema_tables()).decode(document)
    except UnknownTagError as error:
        raise ValueError(
            f"{source} holds a {error}, which only a newer release knows. {UPGRADE}"
        ) from None
    except (ImportError, MemoryError):
        raise
    except Exception as error:
        raise ValueError(f"{source} is damaged: its records are not valid ({error!r}).") from error


def schema_tables() -> Iterator[Sequence["Schema"]]:
    """Every schema of the format, with the dearest imports last."""
    from ..records import reservoirs

    yield reservoirs.SCHEMAS
    from .schemas import streams

    yield streams.SCHEMAS
    from .schemas import results

    yield results.SCHEMAS
    from .schemas import tables

    yield tables.SCHEMAS
    from .schemas import datasets

    yield datasets.SCHEMAS
    from .schemas import models, readouts

    yield (*models.SCHEMAS, *readouts.SCHEMAS)
    from .schemas import measurements

    yield measurements.SCHEMAS


def _as_path(path: Any) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise TypeError(f"path must be a string or a Path, not {type(path).__name__}.")
    return Path(path).expanduser()

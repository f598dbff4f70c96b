"""Digests of functions with the values that they capture, the same in every process.

The user's own functions, classes and modules are followed, and installed code counts by name.
``joblib.hash`` and cloudpickle cannot stand in: they take an importable function by its name, so
they miss an edit, and they include line numbers and Qiskit's random identifiers, so they tell
equal studies apart.
"""

import contextlib
import datetime
import enum
import functools
import importlib
import importlib.util
import inspect
import numbers
import site
import sys
import sysconfig
from collections.abc import Iterator, Mapping, MappingView, Set
from hashlib import sha256
from pathlib import PurePath
from types import BuiltinMethodType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np
from qiskit.circuit import Clbit, Qubit
from qiskit.transpiler import Target

from .bytecode import attributes_read, modules_imported, names_read, operations
from .contents import PACKAGE, contents

_LITERALS = (
    *(type(None), str, bytes, numbers.Number, np.generic, np.dtype, range, slice, enum.Enum),
    *(PurePath, datetime.date, datetime.timedelta, Qubit, Clbit),
)
_INSTALLED = (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages())


def fingerprint(value: Any) -> str:
    """A digest of ``value`` and of everything that it refers to."""
    # Holding each value keeps its id from being used again.
    seen: dict[int, tuple[Any, str]] = {}

    def digest(value: Any) -> str:
        if isinstance(value, _LITERALS):
            return repr(value.item() if isinstance(value, np.generic) else value)
        if id(value) not in seen:
            seen[id(value)] = value, "cycle"
            kind = type(value)
            if isinstance(value, Set):
                parts = sorted(map(digest, value))
            else:
                parts = list(map(digest, _parts(value)))
            parts.append(digest(kind) if _is_users_class(kind) else kind.__qualname__)
            seen[id(value)] = value, sha256(ascii(parts).encode()).hexdigest()
        return seen[id(value)][1]

    return digest(value)


def _parts(value: Any) -> Any:
    """The values that make ``value`` what it is."""
    if isinstance(value, tuple | list | MappingView):
        return value
    if isinstance(value, Mapping) and not isinstance(value, Target):
        return [*value.items(), getattr(value, "__dict__", None)]
    if isinstance(value, np.vectorize):
        return [value.pyfunc]
    if isinstance(value, CodeType):
        return value.co_varnames[: value.co_argcount], operations(value)
    if isinstance(value, FunctionType) and _is_users(value.__globals__):
        defaults = value.__defaults__, value.__kwdefaults__
        return value.__code__, defaults, vars(value), _captured(value)
    if isinstance(value, type) and _is_users_class(value):
        members = sorted(vars(value).items())
        return value.__bases__, {k: v for k, v in members if _is_member(k, v)}
    if isinstance(value, MethodType):
        return value.__func__, value.__self__
    if isinstance(value, property | functools.cached_property):
        return [value.fget if isinstance(value, property) else value.func]
    if isinstance(value, ModuleType):
        return [value.__name__]
    if isinstance(value, functools.partial):
        return value.func, value.args, sorted(value.keywords.items())
    if isinstance(value, type | np.ufunc) or inspect.isroutine(value):
        owner = value.__self__ if isinstance(value, BuiltinMethodType) else None
        return getattr(value, "__name__", None), getattr(value, "__wrapped__", None), owner
    return [contents(value)]


def _captured(function: FunctionType) -> dict[str, Any]:
    code, scope = function.__code__, function.__globals__
    found = {name: scope[name] for name in names_read(code) & set(scope)}
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):  # Not yet assigned.
            found[name] = cell.cell_contents
    found |= {f"import {module.__name__}": module for module in _imported(function)}
    names = attributes_read(code)
    return {name: _used_part(found[name], names, ()) for name in sorted(found)}


def _imported(function: FunctionType) -> Iterator[ModuleType]:
    """The user's modules that a function imports as it runs."""
    for written in modules_imported(function.__code__):
        # An import that fails here fails in the function too, which may expect that.
        with contextlib.suppress(ImportError, ValueError):
            name = importlib.util.resolve_name(written, function.__globals__.get("__package__"))
            top = importlib.util.find_spec(name.partition(".")[0])
            if top and _is_users({"__name__": name, "__file__": _location(top)}):
                yield importlib.import_module(name)


def _location(spec: Any) -> str:
    if spec.origin == "frozen":
        return _INSTALLED[0]
    return str(spec.origin or next(iter(spec.submodule_search_locations or ()), ""))


def _used_part(value: Any, names: set[str], parents: tuple[ModuleType, ...]) -> Any:
    """For a module of the user's, those of its attributes that are among ``names``."""
    if not isinstance(value, ModuleType) or value in parents or not _is_users(vars(value)):
        return value
    used = sorted(names & set(vars(value)))
    return {name: _used_part(vars(value)[name], names, (*parents, value)) for name in used}


def _is_users(scope: Mapping[str, Any]) -> bool:
    """Whether a module's globals are those of a script, a notebook or an editable project."""
    name = scope.get("__name__") or ""
    top = name.partition(".")[0]
    # A compiled submodule has no file, but its package does.
    file = scope.get("__file__") or getattr(sys.modules.get(top), "__file__", None)
    if top in ("", PACKAGE, *sys.builtin_module_names):
        return False
    return name == "__main__" or not file or not str(file).startswith(_INSTALLED)


def _is_users_class(kind: type) -> bool:
    file = getattr(sys.modules.get(kind.__module__), "__file__", None)
    return _is_users({"__name__": kind.__module__, "__file__": file})


def _is_member(name: str, value: Any) -> bool:
    """Whether a class attribute is the user's work, rather than Python's bookkeeping."""
    return isinstance(value, FunctionType) or not name.startswith(("__", "_abc_"))

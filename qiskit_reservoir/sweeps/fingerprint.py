"""Digests of functions with the values that they capture, the same in every process.

The user's own functions, classes and modules are followed. Installed code counts by name. An object
whose state cannot be told from its identity (a lock, a client, a file) counts by its type.
"""

import copyreg
import dataclasses
import datetime
import enum
import functools
import inspect
import numbers
import site
import sys
import sysconfig
from collections.abc import Collection, Iterator, Mapping, MappingView, Set
from hashlib import sha256
from pathlib import PurePath
from types import BuiltinMethodType, CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse
from qiskit.circuit import Clbit, Instruction, ParameterExpression, QuantumCircuit, Qubit
from qiskit.providers import BackendV2
from qiskit.quantum_info import (
    PTM,
    Chi,
    Choi,
    Kraus,
    Pauli,
    PauliList,
    SparseObservable,
    SparsePauliOp,
    Stinespring,
    SuperOp,
)
from qiskit.transpiler import CouplingMap, Target

from .bytecode import attributes_read, names_read, names_written, operations

_LITERALS = (
    *(type(None), str, bytes, numbers.Number, np.generic, np.dtype, range, slice, enum.Enum),
    *(PurePath, datetime.date, datetime.timedelta, Qubit, Clbit),
)
_INSTALLED = (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages())
_PACKAGE = __name__.partition(".")[0]
# What these modules' objects hand to `copy` is their value, with no handle or clock in it.
_VALUE_MODULES = (
    *("argparse.", "collections.", "operator.", "random.", "re.", "numpy.polynomial."),
    *("numpy.random.", "scipy.interpolate.", "sklearn.model_selection.", "qiskit.synthesis."),
    *("qiskit.circuit.classical.", "qiskit._accelerate.circuit.classical."),
)


def scratch_names(objects: Mapping[str, Any]) -> list[str]:
    """The counters, logs and caches: variables that the code changes, and that are still blank."""
    return sorted({name for name, _, value in _written(objects) if _is_blank(value)})


def fingerprints(objects: Mapping[str, Any], scratch: Collection[str]) -> dict[str, str]:
    """A digest of each object, without the variables that `scratch_names` gave before any ran."""
    ignored = frozenset(key for name, key, _ in _written(objects) if name in scratch)
    return {name: _Walk(ignored).digest(value) for name, value in objects.items()}


def _written(objects: Mapping[str, Any]) -> list[tuple[str, Any, Any]]:
    """The name, identity and value of each variable that the objects' code changes."""
    walk = _Walk(frozenset())
    walk.digest(list(objects.values()))
    return walk.written


def _is_blank(value: Any) -> bool:
    if isinstance(value, dict | list | set):
        return all(map(_is_blank, value.values() if isinstance(value, dict) else value))
    return value is None or (isinstance(value, int | float) and not value)


class _Walk:
    """One pass over everything that some objects refer to."""

    def __init__(self, ignored: frozenset[Any]) -> None:
        self.written: list[tuple[str, Any, Any]] = []
        self._ignored = ignored
        self._seen: dict[int, tuple[Any, str]] = {}

    def digest(self, value: Any) -> str:
        if isinstance(value, _LITERALS):
            return repr(value.item() if isinstance(value, np.generic) else value)
        if id(value) in self._ignored:
            return "state"
        if id(value) not in self._seen:
            # Holding the value keeps its id from being used again.
            self._seen[id(value)] = value, "cycle"
            kind = type(value)
            parts = [kind.__qualname__, *map(self.digest, self._parts(value))]
            if isinstance(value, tuple | list | Set | Mapping) and _is_users_class(kind):
                parts.append(self.digest(kind))
            self._seen[id(value)] = value, sha256(ascii(parts).encode()).hexdigest()
        return self._seen[id(value)][1]

    def _parts(self, value: Any) -> Any:
        """The values that make ``value`` what it is."""
        if isinstance(value, tuple | list):
            return value
        if isinstance(value, Set):
            return sorted(map(self.digest, value))
        if isinstance(value, BackendV2 | Target | CouplingMap):
            return [_device(value)]
        if isinstance(value, Mapping):
            return list(value.items())
        if isinstance(value, MappingView | bytearray):
            return list(value)  # type: ignore[arg-type]
        if isinstance(value, np.vectorize):
            return [value.pyfunc]
        if isinstance(value, CodeType):
            return value.co_varnames[: value.co_argcount], operations(value)
        if isinstance(value, FunctionType) and _is_users(value.__globals__):
            return value.__code__, value.__defaults__, value.__kwdefaults__, self._captured(value)
        if isinstance(value, type) and _is_users_class(value):
            members = sorted(vars(value).items())
            return value.__bases__, {k: v for k, v in members if _is_member(k, v)}
        if isinstance(value, MethodType):
            return value.__func__, value.__self__
        if isinstance(value, functools.partial):
            return value.func, value.args, sorted(value.keywords.items())
        if isinstance(value, property | functools.cached_property):
            return [value.fget if isinstance(value, property) else value.func]
        if isinstance(value, ModuleType):
            return [value.__name__]
        if isinstance(value, type | np.ufunc) or inspect.isroutine(value):
            owner = getattr(value, "__self__", None)
            table = owner if isinstance(value, BuiltinMethodType) and type(owner) is dict else None
            return getattr(value, "__name__", None), getattr(value, "__wrapped__", None), table
        return type(value), _data(value)

    def _captured(self, function: FunctionType) -> dict[str, Any]:
        code, scope = function.__code__, function.__globals__
        found = {name: (scope[name], (id(scope), name)) for name in names_read(code) & set(scope)}
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            try:
                found[name] = cell.cell_contents, (id(cell), name)
            except ValueError:  # Not yet assigned.
                continue
        rebound, changed = names_written(code)
        captured = {}
        for name, (value, variable) in sorted(found.items()):
            if name in rebound:
                self.written.append((name, variable, value))
            if name in changed and isinstance(value, list | dict | set):
                self.written.append((name, id(value), value))
            if variable not in self._ignored:
                captured[name] = _used_part(value, attributes_read(code), ())
        return captured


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
    if top in ("", _PACKAGE, *sys.builtin_module_names):
        return False
    return name == "__main__" or not file or not str(file).startswith(_INSTALLED)


def _is_users_class(kind: type) -> bool:
    file = getattr(sys.modules.get(kind.__module__), "__file__", None)
    return _is_users({"__name__": kind.__module__, "__file__": file})


def _is_member(name: str, value: Any) -> bool:
    """Whether a class attribute is the user's work, rather than Python's bookkeeping."""
    return isinstance(value, FunctionType) or not name.startswith(("__", "_abc_"))


def _data(value: Any) -> Any:
    """An instance's state as plain values, without generated names, or ``None`` if unknown."""
    if isinstance(value, np.ndarray):
        if value.dtype.hasobject:
            return value.tolist()
        return value.dtype, value.shape, sha256(value.tobytes()).digest()
    if isinstance(value, pd.Series | pd.DataFrame):
        return value.to_numpy(), [axis.to_numpy() for axis in value.axes]
    if isinstance(value, ParameterExpression):
        return str(value.sympify())
    if isinstance(value, QuantumCircuit):
        steps = [
            (i.operation, [value.find_bit(bit).index for bit in (*i.qubits, *i.clbits)])
            for i in value.data
        ]
        return value.num_qubits, value.num_clbits, steps
    if isinstance(value, Instruction):
        if value.name.startswith("circuit-"):
            return value.definition
        names = "operator", "synthesis", "unit", "condition"
        extras = [getattr(value, name, None) for name in names]
        is_custom = type(value).__name__ in ("Gate", "Instruction", "ControlledGate")
        return value.name, value.label, value.params, extras, is_custom and value.definition
    if isinstance(value, SparsePauliOp | SparseObservable):
        return value.num_qubits, value.to_sparse_list()
    if isinstance(value, Pauli | PauliList):
        return value.x, value.z, value.phase
    if isinstance(value, np.random.Generator):
        # Its seed, which drawing from it leaves alone.
        return repr(value.bit_generator.seed_seq)
    if isinstance(value, Kraus | Stinespring | SuperOp | Choi | Chi | PTM):
        return value.data, value.input_dims()
    if scipy.sparse.issparse(value):
        return value.shape, scipy.sparse.find(value)
    if dataclasses.is_dataclass(value):
        return [getattr(value, field.name, None) for field in dataclasses.fields(value)]
    return _data_by_protocol(value)


def _device(value: BackendV2 | Target | CouplingMap) -> Any:
    if isinstance(value, CouplingMap):
        return value.size(), sorted(value.get_edges())
    if isinstance(value, BackendV2):
        # A real device's calibration drifts, and reading it would call the service.
        if type(value).__name__ == "IBMBackend":
            return value.name
        return value.name, value.target, getattr(value.options, "noise_model", None)
    gates = sorted(
        repr((name, qubits, known and (known.duration, known.error)))
        for name, sites in value.items()
        for qubits, known in sites.items()
    )
    lifetimes = [known and (known.t1, known.t2) for known in value.qubit_properties or ()]
    return value.dt, "".join(gates), lifetimes


def _is_unseeded(value: Any) -> bool:
    """Whether this is a generator that the operating system has given its 128 bits."""
    if not isinstance(value, np.random.Generator):
        return False
    entropy = getattr(value.bit_generator.seed_seq, "entropy", None)
    return isinstance(entropy, int) and entropy >= 2**64


def _data_by_protocol(value: Any) -> Any:
    kind = type(value)
    module = kind.__module__ or ""  # Qiskit's singleton classes have none.
    if hasattr(kind, "get_params"):
        return value.get_params(deep=False)
    if module.startswith("qiskit_aer.noise") and hasattr(kind, "to_dict"):
        described = value.to_dict()
        errors = described.get("errors", [described])
        return [{key: item for key, item in error.items() if key != "id"} for error in errors]
    if hasattr(kind, "__array__"):
        return np.asarray(value)
    attributes = getattr(value, "__dict__", {})
    if {"dist", "args", "kwds"} <= set(attributes):  # A frozen SciPy distribution.
        return value.dist.name, value.args, value.kwds
    if "__wrapped__" in attributes:
        return attributes["__wrapped__"]
    is_ours = module.partition(".")[0] == _PACKAGE
    if is_ours or _is_users_class(kind) or isinstance(value, SimpleNamespace):
        slots = {name: getattr(value, name, None) for name in getattr(kind, "__slots__", ())}
        return {
            name: item
            for name, item in sorted({**slots, **attributes}.items())
            if not isinstance(getattr(kind, name, None), functools.cached_property)
            and not (is_ours and _is_unseeded(item))
        }
    if f"{module}.".startswith(_VALUE_MODULES):
        try:
            reduced = copyreg.dispatch_table.get(kind, lambda item: item.__reduce_ex__(4))(value)
        except (TypeError, NotImplementedError):
            return None
        return [list(part) if isinstance(part, Iterator) else part for part in reduced[1:]]
    return None

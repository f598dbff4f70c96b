"""What an object holds, for `fingerprint`.

By default that is whatever it hands to ``pickle``, so that an unknown kind of object is sooner
refused than taken for unchanged. The exceptions leave out generated names, identifiers and caches.
"""

import copyreg
import functools
from collections.abc import Iterator
from hashlib import sha256
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse
from qiskit.circuit import Instruction, ParameterExpression, ParameterVector, QuantumCircuit
from qiskit.providers import BackendV2
from qiskit.quantum_info import SparseObservable
from qiskit.transpiler import CouplingMap, Target

from ..simulation import Stream
from ..simulation.snapshot import snapshot_of

PACKAGE = __name__.partition(".")[0]
# These hold connections, credentials, clocks or counters, and no setting of a study.
_HANDLES = (
    *("concurrent.", "distributed.", "multiprocessing.", "queue.", "threading.", "tqdm."),
    *("qiskit_ibm_runtime.qiskit_runtime_service.", "qiskit_ibm_runtime.session."),
    "qiskit_ibm_runtime.batch.",
)
# A model draws these from its `random_state`, which counts itself, or else at random.
_DRAWN = "seeds", "_seed"


def contents(value: Any) -> Any:
    """The values in an instance, or ``None`` for a handle, such as a lock, a file or a client."""
    if isinstance(value, np.ndarray):
        mask = value.mask if isinstance(value, np.ma.MaskedArray) else None
        if value.dtype.hasobject:
            return value.tolist()
        return value.dtype, value.shape, sha256(value.tobytes()).digest(), mask
    if isinstance(value, pd.Series | pd.DataFrame):
        return value.to_numpy(), [axis.to_numpy() for axis in value.axes]
    if scipy.sparse.issparse(value):
        return value.shape, scipy.sparse.find(value)
    if isinstance(value, np.random.Generator):
        return value.bit_generator.state
    if isinstance(value, Stream):
        return snapshot_of(value)
    if isinstance(value, ParameterExpression):
        return str(value.sympify())
    if isinstance(value, ParameterVector):
        return value.name, len(value)
    if isinstance(value, SparseObservable):
        return value.num_qubits, value.to_sparse_list()
    if isinstance(value, QuantumCircuit | Instruction):
        return _circuit(value)
    if isinstance(value, BackendV2 | Target | CouplingMap):
        return _device(value)
    return _by_protocol(value)


def _circuit(value: QuantumCircuit | Instruction) -> Any:
    if isinstance(value, QuantumCircuit):
        steps = [
            (i.operation, [value.find_bit(bit).index for bit in (*i.qubits, *i.clbits)])
            for i in value.data
        ]
        return value.num_qubits, value.num_clbits, value.global_phase, steps
    if value.name.startswith("circuit-"):
        return value.definition
    extras = [getattr(value, name, None) for name in ("operator", "synthesis", "unit", "condition")]
    is_custom = type(value).__name__ in ("Gate", "Instruction", "ControlledGate")
    return value.name, value.label, value.params, extras, is_custom and value.definition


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


def _by_protocol(value: Any) -> Any:
    kind, attributes = type(value), getattr(value, "__dict__", {})
    module = f"{kind.__module__}."
    if module.startswith(_HANDLES):
        return None
    if module.startswith("qiskit_aer.noise.") and hasattr(kind, "to_dict"):
        described = value.to_dict()
        errors = described.get("errors", [described])
        return [{key: item for key, item in error.items() if key != "id"} for error in errors]
    # Qiskit's operators would be written out as matrices, and xarray's would lose their labels.
    if hasattr(kind, "__array__") and not module.startswith(("qiskit", "xarray.")):
        return np.asarray(value)
    if {"dist", "args", "kwds"} <= set(attributes):  # A frozen SciPy distribution.
        return value.dist.name, value.args, value.kwds, getattr(value.dist, "pk", None)
    if "__wrapped__" in attributes:
        return attributes["__wrapped__"]
    try:
        reduced = copyreg.dispatch_table.get(kind, lambda item: item.__reduce_ex__(4))(value)
    except Exception:  # Each kind of handle refuses with an error of its own.
        return None
    return [_settled(part, kind) for part in reduced[1:]]


def _settled(part: Any, kind: type) -> Any:
    """A part of a pickled state, without cached properties and without our own unseeded noise."""
    if isinstance(part, Iterator):
        return list(part)
    if not isinstance(part, dict):
        return part
    is_ours = kind.__module__.partition(".")[0] == PACKAGE
    return {
        # A backend lists its instructions in another order in each process.
        name: sorted(item.items(), key=_key_text) if is_ours and type(item) is dict else item
        for name, item in part.items()
        if not isinstance(getattr(kind, str(name), None), functools.cached_property)
        and name != "_random_state"  # SciPy's distributions refer to NumPy's global generator.
        and not (is_ours and (name in _DRAWN or _is_unseeded(item)))
    }


def _key_text(pair: tuple[Any, Any]) -> str:
    return repr(pair[0])


def _is_unseeded(value: Any) -> bool:
    """Whether this is a generator that the operating system has given its 128 bits."""
    if not isinstance(value, np.random.Generator):
        return False
    entropy = getattr(value.bit_generator.seed_seq, "entropy", None)
    return isinstance(entropy, int) and entropy >= 2**64

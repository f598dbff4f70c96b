"""The states, operators and product formulas that circuits and streams refer to."""

from typing import Any

from qiskit.quantum_info import (
    Clifford,
    DensityMatrix,
    SparseObservable,
    SparsePauliOp,
    Statevector,
)
from qiskit.synthesis import LieTrotter, MatrixExponential, QDrift, SuzukiTrotter

from .codec import Schema, UnstorableError


def _state(tag: str, cls: type) -> Schema:
    return Schema(
        tag,
        (cls,),
        lambda state: {"data": state.data, "dims": [int(size) for size in state.dims()]},
        lambda data, dims: cls(data, tuple(dims)),
    )


def _formula(tag: str, cls: type, *extra: str) -> Schema:
    def write(formula: Any) -> dict[str, Any]:
        if formula.atomic_evolution is not None:
            raise UnstorableError("its atomic_evolution is a function, and code is never stored.")
        settings = formula.settings | {"preserve_order": formula.preserve_order}
        settings["seed"] = getattr(formula, "rng", None)
        names = "reps", "insert_barriers", "cx_structure", "wrap", "preserve_order", *extra
        return {name: settings[name] for name in names}

    return Schema(tag, (cls,), write, cls)


SCHEMAS = (
    _state("statevector", Statevector),
    _state("density_matrix", DensityMatrix),
    Schema(
        "pauli_sum",
        (SparsePauliOp,),
        lambda op: {"labels": op.paulis.to_labels(), "coefficients": op.coeffs},
        lambda labels, coefficients: SparsePauliOp(labels, coefficients),
    ),
    Schema(
        "sparse_observable",
        (SparseObservable,),
        lambda op: {"terms": [list(term) for term in op.to_sparse_list()], "width": op.num_qubits},
        lambda terms, width: SparseObservable.from_sparse_list([*map(tuple, terms)], width),
    ),
    Schema(
        "clifford",
        (Clifford,),
        lambda op: {"tableau": op.tableau},
        lambda tableau: Clifford(tableau),
    ),
    _formula("lie_trotter", LieTrotter),
    _formula("suzuki_trotter", SuzukiTrotter, "order"),
    _formula("qdrift", QDrift, "seed"),
    Schema("matrix_exponential", (MatrixExponential,), lambda _: {}, MatrixExponential),
)

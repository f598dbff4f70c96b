"""The estimator's PUBs, and how a later process recognises them."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from qiskit.primitives import DataBin, PubResult
from qiskit.quantum_info import Operator, SparsePauliOp

from ...circuits import actions
from ...circuits.inputs import Sequences
from ...features import Parity
from ...reservoir import Reservoir, specification_of
from ..protocols import Readings, plan_readings

# Digests ignore the round-off by which two machines' inputs and matrices differ.
_DECIMALS = 9
_ROWS_OF_ANGLES = 64


@dataclass(frozen=True, eq=False)
class Pub:
    """A reservoir and its own copy of some checked inputs; ``name`` stands in messages."""

    name: str
    reservoir: Reservoir
    inputs: Sequences
    rows: np.ndarray | None = None  # which rows to read; by default all

    def readings(self, window: int | None) -> list[Readings]:
        """The circuits that give its features."""
        planned = plan_readings(self.reservoir, self.inputs.bounds, window)
        if self.rows is None:
            return planned
        before = np.concatenate([[0], self.rows.cumsum()])
        wanted = (
            r.only(before[r.last_rows + 1] > before[r.starts if r.basis is None else r.last_rows])
            for r in planned
        )
        return [readings for readings in wanted if len(readings.starts)]

    @property
    def placement(self) -> list[Any] | None:
        """The backend's name and the qubits, as JSON has them."""
        qubits = self.reservoir.physical_qubits
        return None if qubits is None else [self.reservoir.backend_name, list(qubits)]

    @cached_property
    def inputs_digest(self) -> str:
        """Identifies the series."""
        rows = [] if self.rows is None else [self.rows]
        return _digest([self.inputs.values, self.inputs.bounds, *rows])

    @cached_property
    def reservoir_digest(self) -> str:
        """Identifies what the logical circuits do and what is read, whatever things are named."""
        return _digest(self._description())

    def result(self, evs: np.ndarray, stds: np.ndarray, **metadata: Any) -> PubResult:
        """Rows of features, in the form that the inputs had."""
        if self.rows is not None:
            evs, stds = (np.where(self.rows[:, None], table, np.nan) for table in (evs, stds))
        evs, stds = self.inputs.shaped(evs), self.inputs.shaped(stds)
        data = DataBin(evs=evs, stds=stds, shape=getattr(evs, "shape", ()))
        return PubResult(data, {"feature_names": self.reservoir.feature_names, **metadata})

    def _description(self) -> Iterator[Any]:
        from ...engine.kernels.formulas import Formulas

        logical = specification_of(self.reservoir)
        source = logical.placement or logical
        logical = replace(logical, step=source.step, initial=source.initial, noise=None)
        yield logical.step.num_qubits, logical.step.num_clbits
        for feature in logical.features:
            if isinstance(feature, Parity):
                yield feature.clbits
            else:
                yield feature.probe, [string for _, string in feature.terms]
                yield np.array([weight for weight, _ in feature.terms])
        if logical.angles and len(self.inputs.values):
            rows = self.inputs.values[:: -(-len(self.inputs.values) // _ROWS_OF_ANGLES)]
            yield Formulas(list(logical.angles.values()))(rows.copy())
        for action in actions.walk(logical.step_instructions):
            if isinstance(action, actions.Applied) and action.instruction.name == "delay":
                yield action.qubits, float(action.instruction.duration), action.instruction.unit
        for part in (logical.initial_actions, logical.step_actions):
            yield len(part)
            for action in actions.walk(part):
                yield type(action).__name__, getattr(action, "qubits", ())
                yield from _contents(action, action in logical.angles)


def _contents(action: actions.Action, takes_input: bool) -> Iterator[Any]:
    if isinstance(action, actions.Unitary):
        yield Operator(action.gate).data
    elif isinstance(action, actions.Evolution):
        h = action.hamiltonian
        yield from (h.paulis.to_labels(), h.coeffs) if isinstance(h, SparsePauliOp) else (h,)
        yield np.array([] if takes_input else [float(action.time)])
    elif isinstance(action, actions.KrausMap):
        yield action.operators
    elif isinstance(action, actions.Measurement):
        yield action.clbit
    elif isinstance(action, actions.Branch):
        yield action.clbits, action.truth.tolist(), len(action.when_true), len(action.when_false)


def _digest(items: Iterable[Any]) -> str:
    digest = hashlib.sha256()
    for item in items:
        if isinstance(item, np.ndarray):
            digest.update(repr(item.shape).encode())
            digest.update((item.astype("<c16").round(_DECIMALS) + 0j).tobytes())
        else:
            digest.update(repr(item).encode())
    return digest.hexdigest()[:16]


def parse_pubs(pubs: Any) -> list[Pub]:
    """A user's list of ``(reservoir, inputs)``."""
    if not isinstance(pubs, Iterable):
        raise TypeError(f"pubs must be a list of (reservoir, inputs), not {type(pubs).__name__}.")
    parsed = []
    for index, pub in enumerate(pubs):
        name = f"pubs[{index}]"
        if not isinstance(pub, tuple | list) or len(pub) not in (2, 3):
            raise TypeError(
                f"{name} must be a pair (reservoir, inputs). Even one pair goes in a list: "
                "[(reservoir, inputs)]."
            )
        inputs = specification_of(pub[0], f"{name}[0]").parse_inputs(pub[1], f"{name}'s inputs")
        rows = np.array(pub[2]) if len(pub) == 3 else None
        if rows is not None and (rows.dtype != bool or rows.shape != (len(inputs.values),)):
            raise TypeError(
                f"{name} must be a pair (reservoir, inputs), or have a third item with a boolean "
                f"for each of its {len(inputs.values)} rows."
            )
        parsed.append(Pub(name, pub[0], replace(inputs, values=inputs.values.copy()), rows))
    return parsed

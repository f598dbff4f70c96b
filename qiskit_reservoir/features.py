"""What a reservoir's columns mean, and which of them a device can measure together."""

import re
from cmath import isfinite
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

from qiskit.quantum_info import Pauli, SparsePauliOp

#: A Pauli string as its ``(qubit, letter)`` pairs in qubit order, without identities.
PauliString = tuple[tuple[int, str], ...]
#: A real combination of Pauli strings.
Terms = tuple[tuple[float, PauliString], ...]

_HERMITIAN_TOLERANCE = 1e-12
_NOT_IDENTITY = re.compile("[^I]")


@dataclass(frozen=True)
class Parity:
    """The mean of the product of some clbits' outcomes, each as +1 or -1."""

    clbits: tuple[int, ...]


@dataclass(frozen=True)
class Expectation:
    """An observable's value at the probe numbered ``probe``, or at the step's end for ``None``."""

    terms: Terms
    probe: int | None = None


Feature = Parity | Expectation


@dataclass(frozen=True)
class Basis:
    """One setting in which observables are measured together.

    Attributes:
        probe: The probe's number, or ``None`` for the end of the step.
        label: Each qubit's letter, in Qiskit order; ``I`` where it is not measured.
        strings: The Pauli strings that this setting estimates.
    """

    probe: int | None
    label: str
    strings: tuple[PauliString, ...]


def as_list(items: Any, argument: str, kind: str) -> list[Any]:
    """What names columns, in order. A set has no order, and a mapping would lose its values."""
    is_listable = isinstance(items, Iterable) or hasattr(items, "__len__")
    if not is_listable or isinstance(items, set | frozenset | Mapping):
        raise TypeError(f"{argument} must be a list of {kind}, not {type(items).__name__}.")
    return list(items)


def parse_observables(observables: Any, num_qubits: int) -> list[Terms]:
    """One observable, or several, as real combinations of Pauli strings."""
    if isinstance(observables, str | Pauli | SparsePauliOp):
        observables = [observables]
    listed = as_list(observables, "observables", "Pauli labels or operators")
    return [_parse_observable(o, num_qubits, f"observables[{k}]") for k, o in enumerate(listed)]


def _parse_observable(observable: Any, num_qubits: int, argument: str) -> Terms:
    if isinstance(observable, Pauli):
        observable = SparsePauliOp(observable)
    if isinstance(observable, SparsePauliOp):
        weighted = observable.to_list()
    elif isinstance(observable, str):
        sign = -1 if observable.startswith("-") else 1
        weighted = [(observable[observable.startswith(("+", "-")) :], sign)]
    else:
        raise TypeError(
            f"{argument} must be a Pauli label, Pauli or SparsePauliOp, "
            f"not {type(observable).__name__}."
        )
    weights: dict[PauliString, complex] = {}
    for label, weight in weighted:
        string = tuple((m.start(), m[0]) for m in _NOT_IDENTITY.finditer(label[::-1]))
        if len(label) != num_qubits or any(letter not in "XYZ" for _, letter in string):
            raise ValueError(
                f"{argument} has the label {label!r}, but needs one of I, X, Y and Z for each of "
                f"the step's {num_qubits} qubits."
            )
        if not isinstance(weight, int | float | complex) or not isfinite(weight):
            raise ValueError(f"{argument} must have finite, numeric coefficients, not {weight}.")
        weights[string] = weights.get(string, 0) + weight
    scale = max(map(abs, weights.values()))
    if any(abs(weight.imag) > _HERMITIAN_TOLERANCE * scale for weight in weights.values()):
        raise ValueError(f"{argument} must be Hermitian, but has a complex coefficient.")
    return tuple((float(w.real), string) for string, w in weights.items() if w.real)


def parse_parities(parities: Any, writes: Mapping[int, int]) -> list[Parity]:
    """Tuples of clbit indices, checked against how often the step ``writes`` each clbit."""
    result = []
    for k, parity in enumerate(as_list(parities, "parities", "tuples of clbit indices")):
        clbits = tuple(parity) if isinstance(parity, Iterable) else None
        if clbits is None or not all(isinstance(clbit, Integral) for clbit in clbits):
            raise TypeError(f"parities[{k}] must be a tuple of clbit indices, not {parity!r}.")
        if not clbits or len(set(clbits)) < len(clbits):
            raise ValueError(
                f"parities[{k}] must list one or more distinct clbits, not {parity!r}."
            )
        for clbit in clbits:
            if writes.get(clbit, 0) != 1:
                raise ValueError(
                    f"parities[{k}] uses clbit {clbit}, which the step writes "
                    f"{writes.get(clbit, 0)} times; it must be written exactly once."
                )
        result.append(Parity(tuple(map(int, clbits))))
    return result


def feature_names(features: Sequence[Feature]) -> tuple[str, ...]:
    """Distinct names, such as ``c0c1`` for a parity, ``X0Z2``, and ``Z0@1`` at probe 1."""
    names = []
    seen: Counter[str] = Counter()
    for column, feature in enumerate(features):
        if isinstance(feature, Parity):
            name = "".join(f"c{clbit}" for clbit in feature.clbits)
        else:
            name = f"O{column}"
            if len(feature.terms) == 1 and feature.terms[0][0] == 1:
                name = "".join(f"{letter}{qubit}" for qubit, letter in feature.terms[0][1]) or "I"
            if feature.probe is not None:
                name += f"@{feature.probe}"
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name}#{seen[name]}")
    return tuple(names)


def group_into_bases(features: Sequence[Feature], num_qubits: int) -> tuple[Basis, ...]:
    """Group each probe's strings qubit-wise: longest first, each into the first basis that fits."""
    by_probe: dict[int | None, dict[PauliString, None]] = {}
    for feature in features:
        if isinstance(feature, Expectation):
            strings = by_probe.setdefault(feature.probe, {})
            strings.update(dict.fromkeys(string for _, string in feature.terms if string))
    bases = []
    for probe in sorted(by_probe, key=lambda probe: (probe is None, probe)):
        groups: list[tuple[dict[int, str], list[PauliString]]] = []
        for string in sorted(by_probe[probe], key=len, reverse=True):
            fitting = (g for g in groups if all(g[0].get(q, a) == a for q, a in string))
            if (group := next(fitting, None)) is None:
                groups.append(group := ({}, []))
            group[0].update(string)
            group[1].append(string)
        for letters, members in groups:
            label = "".join(letters.get(qubit, "I") for qubit in reversed(range(num_qubits)))
            bases.append(Basis(probe, label, tuple(members)))
    return tuple(bases)

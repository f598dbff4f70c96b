"""Linear functions of one component's state, and the reads that compute them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ..engine.memory import require_memory
from ..engine.pauli import move_bits, pauli_bits
from ..engine.polynomial import NEGLIGIBLE
from ..engine.program import Operation, Program, Read
from ..features import PauliString

#: The weights of I, Z, X and Y on one wire.
Letters = tuple[float, float, float, float]
#: A product of one-wire functions, in wire order.
Product = tuple[tuple[int, Letters], ...]

_IDEAL: dict[str, Letters] = {"Z": (0, 1, 0, 0), "X": (0, 0, 1, 0), "Y": (0, 0, 0, 1)}
# In a small component one read is cheaper than several; in a large one, separate reads let
# wires be dropped sooner.
_MAX_WIRES_READ_AS_ONE = 4
_MAX_READ_WIRES = 31


def measured_letters(program: Program, qubit: int, letter: str) -> Letters:
    """What measuring ``letter`` on ``qubit`` reports, with its readout noise."""
    if (detector := program.detectors.get((qubit, letter != "Z"))) is None:
        return _IDEAL[letter]
    i, z, x, y = detector.tolist()
    # The rotations to the Z basis are H for X, and Sdg then H for Y.
    return {"Z": (i, z, x, y), "X": (i, x, z, -y), "Y": (i, x, y, z)}[letter]


def string_factors(program: Program, string: PauliString) -> dict[int, Product]:
    """A measured Pauli string as one factor for each component that it touches."""
    factors: dict[int, Product] = {}
    for qubit, letter in string:
        index, wire = program.qubit_homes[qubit]
        factors[index] = (*factors.get(index, ()), (wire, measured_letters(program, qubit, letter)))
    return factors


def parity_factors(program: Program, clbits: Iterable[int]) -> dict[int, Product]:
    """A parity as one factor for each component that it touches."""
    factors: dict[int, Product] = {}
    for index, wire in sorted(program.clbit_homes[clbit] for clbit in clbits):
        factors[index] = (*factors.get(index, ()), (wire, _IDEAL["Z"]))
    return factors


@dataclass(frozen=True)
class _Function:
    column: int
    terms: tuple[tuple[float, Product], ...]

    @property
    def wires(self) -> set[int]:
        return {wire for _, product in self.terms for wire, _ in product}


class ReadList:
    """Collects functions of the components' states, each with its column in the output."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self._functions: list[dict[int | None, list[_Function]]] = [{} for _ in program.components]

    def add(
        self, component: int, probe: int | None, column: int, terms: Sequence[tuple[float, Product]]
    ) -> None:
        """Read a weighted sum of products at a probe, or at the step's end for ``None``."""
        self._functions[component].setdefault(probe, []).append(_Function(column, tuple(terms)))

    def operations(self) -> list[list[Operation]]:
        """Each component's step, with the reads in place."""
        result = []
        for component, by_probe in zip(self._program.components, self._functions, strict=True):
            as_one = len(component.qubits) + len(component.clbit_wires) <= _MAX_WIRES_READ_AS_ONE
            as_one = as_one and not component.clbit_wires
            reads: Mapping[int | None, list[Read]] = {
                probe: [_small_read(tuple(functions))]
                if as_one
                else [_read(group) for group in _cluster(functions)]
                for probe, functions in by_probe.items()
            }
            result.append(component.observed(reads))
        return result


def _cluster(functions: Sequence[_Function]) -> list[list[_Function]]:
    """Put each function with a wider one that covers its wires, if there is one."""
    clusters: list[tuple[set[int], list[_Function]]] = []
    by_wire: dict[int | None, list[int]] = {}
    for function in sorted(functions, key=lambda function: -len(function.wires)):
        wires = function.wires
        candidates = by_wire.get(min(wires, default=None), ())
        index = next((k for k in candidates if wires <= clusters[k][0]), len(clusters))
        if index == len(clusters):
            clusters.append((wires, []))
            for wire in (*wires, None):
                by_wire.setdefault(wire, []).append(index)
        clusters[index][1].append(function)
    return [members for _, members in clusters]


def _read(functions: Sequence[_Function]) -> Read:
    wires = sorted(set().union(*(function.wires for function in functions)))
    if len(wires) > _MAX_READ_WIRES:
        require_memory(
            8 << len(wires), f"The joint state of {len(wires)} qubits that are read together"
        )
    z_of = {wire: 1 << position for position, wire in enumerate(wires)}
    rows: list[int] = []
    indices: list[int] = []
    weights: list[float] = []
    for row, function in enumerate(functions):
        for weight, product in function.terms:
            strings, scales = [0], [weight]
            for wire, letters in product:
                z, x = z_of[wire], z_of[wire] << len(wires)
                parts = [
                    (at, w)
                    for at, w in zip((0, z, x, x | z), letters, strict=True)
                    if abs(w) > NEGLIGIBLE
                ]
                require_memory(100 * len(strings) * len(parts), "A noisy reading of so many qubits")
                strings = [string | at for at, _ in parts for string in strings]
                scales = [scale * w for _, w in parts for scale in scales]
            rows += [row] * len(strings)
            indices += strings
            weights += scales
    index_array = np.array(indices, dtype=np.int64)
    mask = int(np.bitwise_or.reduce(index_array))
    bits = pauli_bits(wires)
    used = tuple(bit for position, bit in enumerate(bits) if mask >> position & 1)
    if used != bits[: len(used)]:
        index_array = move_bits(index_array, [used.index(b) if b in used else None for b in bits])
    columns = np.array([function.column for function in functions])
    return Read(
        used, columns, np.array(rows, dtype=np.int64), index_array, np.array(weights, dtype=float)
    )


# Reservoirs that differ only in their matrices share their reads.
_small_read = lru_cache(maxsize=64)(_read)

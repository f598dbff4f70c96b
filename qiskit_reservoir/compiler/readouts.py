"""What each component must read, for exact features and for finite shots."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..engine.memory import require_memory
from ..engine.program import Collapse, Operation, Program
from ..features import Basis, Feature, Parity, PauliString
from .reads import Product, ReadList, measured_letters, parity_factors, string_factors


@dataclass(frozen=True)
class ExactReadout:
    """Reads from which the exact features follow.

    A feature within one component is read straight into its own column. Any other is a sum of
    products of further columns, since the components' states are independent given the inputs.

    Attributes:
        operations: Each component's step, with its reads.
        width: The number of columns that the reads fill.
        products: For each such other feature, its weights and the columns that they multiply.
    """

    operations: list[list[Operation]]
    width: int
    products: dict[int, list[tuple[float, list[int]]]]

    def multiply_out(self, values: np.ndarray) -> None:
        """Complete the features, in place, in the first columns of ``values``."""
        for column, terms in self.products.items():
            values[:, column] = sum(w * values[:, factors].prod(axis=1) for w, factors in terms)


def exact_readout(program: Program, features: Sequence[Feature]) -> ExactReadout:
    """Plan the reads of ``features``."""
    reads = ReadList(program)
    extra: dict[tuple[int, int | None, Product], int] = {}
    products = {}

    def column_of(component: int, probe: int | None, product: Product) -> int:
        if (key := (component, probe, product)) not in extra:
            extra[key] = len(features) + len(extra)
            reads.add(component, probe, extra[key], [(1.0, product)])
        return extra[key]

    for column, feature in enumerate(features):
        if isinstance(feature, Parity):
            probe, terms = None, [(1.0, parity_factors(program, feature.clbits))]
        else:
            probe, terms = (
                feature.probe,
                [(w, string_factors(program, s)) for w, s in feature.terms],
            )
        touched = {component for _, factors in terms for component in factors}
        if len(touched) <= 1:
            home = min(touched, default=0)
            reads.add(home, probe, column, [(w, factors.get(home, ())) for w, factors in terms])
        else:
            products[column] = [
                (w, [column_of(c, probe, product) for c, product in factors.items()])
                for w, factors in terms
            ]
    return ExactReadout(reads.operations(), len(features) + len(extra), products)


@dataclass(frozen=True)
class Marginal:
    """The qubits that one basis measures in one component.

    Attributes:
        qubits: The measured qubits; the first is the lowest bit of a subset or an outcome.
        columns: Where the mean of each subset's product is read, from the empty subset on.
    """

    qubits: tuple[int, ...]
    columns: slice

    def subset(self, string: PauliString) -> int:
        """The part of ``string`` that lies on these qubits."""
        return sum(1 << self.qubits.index(qubit) for qubit, _ in string if qubit in self.qubits)


@dataclass(frozen=True)
class OutcomeReadout:
    """Reads that fix the distribution of outcomes in each basis.

    Attributes:
        operations: Each component's step, with its reads.
        width: The number of columns that the reads fill.
        marginals: For each basis, its independent parts by component.
    """

    operations: list[list[Operation]]
    width: int
    marginals: list[dict[int, Marginal]]


def outcome_readout(program: Program, bases: Sequence[Basis]) -> OutcomeReadout:
    """Plan the reads of every product of measured letters, for each basis and component."""
    reads, width = ReadList(program), 0
    marginals: list[dict[int, Marginal]] = []
    for basis in bases:
        measured: dict[int, list[tuple[int, str]]] = {}
        for qubit, letter in enumerate(reversed(basis.label)):
            if letter != "I":
                measured.setdefault(program.qubit_homes[qubit][0], []).append((qubit, letter))
        marginals.append({})
        for component, letters in measured.items():
            require_memory(500 << len(letters), f"The joint outcome of {len(letters)} qubits")
            subsets: list[Product] = [()]
            for qubit, letter in letters:
                factor = program.qubit_homes[qubit][1], measured_letters(program, qubit, letter)
                subsets += [(*subset, factor) for subset in subsets]
            for offset, subset in enumerate(subsets):
                reads.add(component, basis.probe, width + offset, [(1.0, subset)])
            qubits = tuple(qubit for qubit, _ in letters)
            marginals[-1][component] = Marginal(qubits, slice(width, width + len(subsets)))
            width += len(subsets)
    return OutcomeReadout(reads.operations(), width, marginals)


def record_readout(
    program: Program, clbits: Sequence[int]
) -> dict[int, tuple[list[int], list[Operation]]]:
    """For each component that writes some of ``clbits``: those, and a step that draws them."""
    by_component: dict[int, list[int]] = {}
    for clbit in clbits:
        by_component.setdefault(program.clbit_homes[clbit][0], []).append(clbit)
    return {
        index: (
            own,
            program.components[index].observed(
                {None: [Collapse((program.clbit_homes[c][1],), k) for k, c in enumerate(own)]}
            ),
        )
        for index, own in by_component.items()
    }

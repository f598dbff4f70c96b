"""A reservoir as independent linear systems, which is what analyses work on."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from ..circuits.actions import Evolution, walk
from ..circuits.inputs import Sequences, as_sequences
from ..compiler.program import compile_program
from ..compiler.readouts import exact_readout
from ..engine.memory import require_memory
from ..engine.pauli import PauliState
from ..engine.polynomial import Expression
from ..engine.program import Operation, Program, Read
from ..features import Feature, Parity
from ..reservoir import Reservoir, Specification, specification_of
from .classical import MultiplicativeReservoir, step_matrices, trajectory

if TYPE_CHECKING:
    from ..engine.kernels.compact import CompactKernel

#: What analyses accept. Both have ``input_range``, ``num_channels`` and ``feature_names``.
AnyReservoir = Reservoir | MultiplicativeReservoir


class LinearPart:
    """One component: ``x' = A(u) x`` and ``reads = R(u) x``, where ``x`` precedes the step.

    ``x`` holds the expectation values of the Pauli strings that are carried from step to step,
    over `bits`; its first entry is the identity's. The rest of the whole state either vanishes
    after one step or never matters, so the whole step's other eigenvalues are zero.

    Attributes:
        qubits: The reservoir's qubits in this part; wire ``k`` is ``qubits[k]``.
        channels: The input channels that the part depends on.
        columns: The model's reads that the part provides.
        dynamics: The kernels, including those for a first step from any state.
    """

    def __init__(
        self, qubits: tuple[int, ...], channels: tuple[int, ...], operations: Sequence[Operation]
    ) -> None:
        from ..engine.dynamics import Dynamics  # loads Numba

        self.qubits, self.channels = qubits, channels
        reads = [op for op in operations if isinstance(op, Read)]
        self.columns = np.array(
            sorted(c for read in reads for c in read.columns.tolist()), dtype=int
        )
        local: dict[Operation, Operation] = {}
        if reads and self.columns[-1] >= len(self.columns):
            local = {r: replace(r, columns=self.columns.searchsorted(r.columns)) for r in reads}
        self.dynamics = Dynamics([local.get(op, op) for op in operations], len(qubits))

    @property
    def size(self) -> int:
        """The length of ``x``; asking for it plans nothing."""
        return 1 << len(self.dynamics.carried)

    @property
    def bits(self) -> tuple[int, ...]:
        """The address bits of ``x``, as `qiskit_reservoir.engine.pauli` defines them."""
        return self.dynamics.steady.final

    @cached_property
    def _compact(self) -> "CompactKernel | None":
        from ..engine.kernels.compact import CompactKernel

        kernel = self.dynamics.steady if self.qubits else None
        return kernel if isinstance(kernel, CompactKernel) else None

    @property
    def waves(self) -> tuple[Expression, ...] | None:
        """Functions of the input that span every entry of ``A(u)`` and ``R(u)``, if known."""
        return self._compact.formulas.expressions if self._compact else None

    def run(self, vectors: np.ndarray, inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Advance any real vectors, not only states, through checked inputs.

        Args:
            vectors: Shape ``(batch, size)``.
            inputs: Shape ``(steps, channels)``, shared, or ``(batch, steps, channels)``.

        Returns:
            The final vectors, and the reads with shape ``(batch, steps, len(columns))``.
        """
        batch, steps = len(vectors), inputs.shape[-2]
        starts = np.arange(batch) * steps
        rows = np.array(inputs, dtype=float, order="C").reshape(
            math.prod(inputs.shape[:-1]), inputs.shape[-1]
        )
        final, reads = self._run(vectors, rows, starts * (inputs.ndim == 3), steps)
        return final, reads.reshape(batch, steps, len(self.columns))

    def matrices(self, inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """``A(u)`` and ``R(u)`` for each row of checked ``inputs``.

        Returns:
            Arrays of shape ``(rows, size, size)`` and ``(rows, len(columns), size)``.
        """
        count, size = len(inputs), self.size
        purpose = f"The step matrix of {len(self.qubits)} qubits"
        require_memory(8 * count * size * (2 * size + self.dynamics.steady.size), purpose)
        rows = np.array(inputs, dtype=float, order="C")
        if self._compact:
            both = self._compact.matrices(rows)
            return both[:, :size], both[:, size:]
        images, reads = self._run(
            np.tile(np.eye(size), (count, 1)), rows, np.repeat(np.arange(count), size), 1
        )
        return (
            images.reshape(count, size, size).swapaxes(1, 2),
            reads.reshape(count, size, len(self.columns)).swapaxes(1, 2),
        )

    def _run(
        self, vectors: np.ndarray, rows: np.ndarray, starts: np.ndarray, steps: int
    ) -> tuple[np.ndarray, np.ndarray]:
        kernel = self.dynamics.steady
        states = kernel.load(PauliState(self.bits, vectors))
        spans = np.empty((len(starts), 3), dtype=np.int64)
        spans[:, 0], spans[:, 1], spans[:, 2] = starts, steps, np.arange(len(starts)) * steps
        reads = np.empty((len(starts) * steps, len(self.columns)))
        kernel.run(states, rows, spans, reads)
        return kernel.unload(states).values, reads


class MultiplicativePart(LinearPart):
    """A multiplicative reservoir as a part on ``(1, x)``, with no qubits, bits or dynamics."""

    def __init__(self, reservoir: MultiplicativeReservoir) -> None:
        self.qubits, self.channels, self.columns = (), (0,), np.array([0])
        self._reservoir = reservoir

    @property
    def size(self) -> int:
        """The length of ``(1, x)``."""
        return 2

    def matrices(self, inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """As `LinearPart.matrices`."""
        steps = step_matrices(self._reservoir, inputs)
        return steps, steps[:, 1:].copy()

    def _run(
        self, vectors: np.ndarray, rows: np.ndarray, starts: np.ndarray, steps: int
    ) -> tuple[np.ndarray, np.ndarray]:
        final, reads = np.array(vectors, dtype=float), np.empty((len(starts), steps))
        for (identity, x), first, states in zip(final, starts, reads, strict=True):
            states[:] = trajectory(self._reservoir, rows[first : first + steps, 0], x, identity)
        if steps:
            final[:, 1] = reads[:, -1]
        return final, reads


@dataclass(frozen=True)
class LinearModel:
    """The features as ``offsets + weights @ reads``, where the parts provide the reads.

    Components that one Pauli string or parity spans form one part, since its value is not linear
    in their separate states.

    Attributes:
        program: The Program; its components correspond to the parts. A multiplicative reservoir's
            is empty.
        parts: The linear systems, which share only their input.
        weights: Shape ``(features, reads)``.
        offsets: Shape ``(features,)``.
    """

    program: Program
    parts: tuple[LinearPart, ...]
    weights: np.ndarray
    offsets: np.ndarray


def as_linear_model(reservoir: AnyReservoir) -> LinearModel:
    """The linear model of either kind of reservoir's features."""
    if isinstance(reservoir, MultiplicativeReservoir):
        parts = (MultiplicativePart(reservoir),)
        return LinearModel(Program((), {}), parts, np.ones((1, 1)), np.zeros(1))
    return linear_model(specification_of(reservoir))


def input_range(reservoir: AnyReservoir) -> np.ndarray:
    """The limits of each channel of either kind of reservoir, with shape ``(channels, 2)``."""
    if not isinstance(reservoir, MultiplicativeReservoir):
        specification_of(reservoir)  # refuses anything else
    return reservoir.input_range


def parse_inputs(reservoir: AnyReservoir, inputs: Any, argument: str = "inputs") -> Sequences:
    """``inputs`` as checked series for either kind of reservoir."""
    if isinstance(reservoir, MultiplicativeReservoir):
        return as_sequences(inputs, 1, argument)
    return specification_of(reservoir).parse_inputs(inputs, argument)


def linear_model(
    specification: Specification, features: Sequence[Feature] | None = None
) -> LinearModel:
    """The linear model of a reservoir's features, or of other ``features`` of the same step."""
    chosen = specification.features if features is None else tuple(features)
    return specification.memoized(("linear", chosen), lambda: _build(specification, chosen))


def _build(specification: Specification, features: Sequence[Feature]) -> LinearModel:
    program = compile_program(specification)
    if len(program.components) > 1:
        program = compile_program(specification, _spanned(program, features))
    readout = exact_readout(program, features)
    weights, offsets = np.eye(len(features), readout.width), np.zeros(len(features))
    for column, terms in readout.products.items():
        weights[column, column] = 0
        for weight, factors in terms:
            if factors:
                weights[column, factors] += weight
            else:
                offsets[column] += weight
    channel_of = {parameter: index for index, parameter in enumerate(specification.channels)}
    used: list[set[int]] = [set() for _ in program.components]
    for action in walk(specification.step_actions):
        if isinstance(action, Evolution) and not isinstance(action.time, float):
            part = program.qubit_homes[action.qubits[0]][0]
            used[part].update(channel_of[parameter] for parameter in action.time.parameters)
    parts = tuple(
        LinearPart(component.qubits, tuple(sorted(channels)), operations)
        for component, channels, operations in zip(
            program.components, used, readout.operations, strict=True
        )
    )
    return LinearModel(program, parts, weights, offsets)


def _spanned(program: Program, features: Sequence[Feature]) -> tuple[tuple[int, ...], ...]:
    """A qubit from each component, for every string or parity that spans several."""
    spans = set()
    for feature in features:
        if isinstance(feature, Parity):
            homes = [{program.clbit_homes[clbit][0] for clbit in feature.clbits}]
        else:
            homes = [{program.qubit_homes[q][0] for q, _ in string} for _, string in feature.terms]
        spans |= {
            tuple(sorted(program.components[k].qubits[0] for k in h)) for h in homes if len(h) > 1
        }
    return tuple(sorted(spans))

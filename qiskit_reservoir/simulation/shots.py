"""Finite shots, distributed as a device's would be."""

from collections.abc import Sequence

import numpy as np

from ..compiler.readouts import Marginal, OutcomeReadout, record_readout
from ..engine.memory import require_memory
from ..engine.pauli import walsh
from ..features import Basis, Expectation, Feature, PauliString
from .parts import VectorPart
from .system import System


class ObservableSampler:
    """Draws each basis's outcomes. Every row is a fresh run, so rows are independent.

    Attributes:
        num_streams: The random generators that `sample` needs.
        bytes_per_step: Its working memory for each row.
    """

    def __init__(
        self,
        features: Sequence[Feature],
        bases: Sequence[Basis],
        readout: OutcomeReadout,
        shots: int,
    ) -> None:
        self._shots = shots
        self._marginals = [m for marginals in readout.marginals for m in marginals.values()]
        home = {
            (b, q): m
            for b, ms in enumerate(readout.marginals)
            for m in ms.values()
            for q in m.qubits
        }
        # Each string's mean is a column of the subsets' means, or follows them if it spans parts.
        self._spanning: list[list[tuple[Marginal, int]]] = []
        source: dict[tuple[int | None, PauliString], int] = {}
        for index, basis in enumerate(bases):
            for string in basis.strings:
                touched = {home[index, q].qubits: home[index, q] for q, _ in string}.values()
                factors = [(marginal, marginal.subset(string)) for marginal in touched]
                if len(factors) == 1:
                    source[basis.probe, string] = factors[0][0].columns.start + factors[0][1]
                else:
                    source[basis.probe, string] = readout.width + len(self._spanning)
                    self._spanning.append(factors)
        self._width = readout.width + len(self._spanning) + 1
        observables = [(k, f) for k, f in enumerate(features) if isinstance(f, Expectation)]
        self._columns = [column for column, _ in observables]
        terms = [
            [(weight, source.get((f.probe, string), -1)) for weight, string in f.terms]
            or [(0.0, -1)]
            for _, f in observables
        ]
        self._weights = np.array([weight for group in terms for weight, _ in group])
        self._sources = np.array([column for group in terms for _, column in group], dtype=int)
        self._first_terms = np.cumsum([0, *map(len, terms)])[:-1]
        self._shuffled = {m.columns.start for factors in self._spanning for m, _ in factors}
        self.num_streams = 2 * len(self._marginals)
        self.bytes_per_step = 8 * (
            2 * self._width
            + len(self._weights)
            + shots * (len(self._shuffled) + 2) * bool(self._spanning)
        )
        require_memory(self.bytes_per_step, f"A record of {shots} shots")

    def sample(
        self, means: np.ndarray, streams: Sequence[np.random.Generator], out: np.ndarray
    ) -> None:
        """Fill the observables' columns of ``out``, given the exact ``means`` of all subsets."""
        estimates = np.ones((len(means), self._width))
        outcomes = {}
        for marginal, draws, shuffles in zip(
            self._marginals, streams[::2], streams[1::2], strict=True
        ):
            # Round-off, which differs between kernels, must not change how many draws are used.
            weights = walsh(means[:, marginal.columns]).round(12).clip(0)
            counts = draws.multinomial(self._shots, weights / weights.sum(axis=1, keepdims=True))
            estimates[:, marginal.columns] = walsh(counts) / self._shots
            if marginal.columns.start in self._shuffled:
                # Parts are independent, so pairing their shots at random gives the joint outcomes.
                size = counts.shape[1]
                labels = np.tile(np.arange(size, dtype=np.min_scalar_type(size)), len(counts))
                in_order = np.repeat(labels, counts.ravel()).reshape(len(counts), -1)
                outcomes[marginal.columns.start] = shuffles.permuted(in_order, axis=1)
        for column, factors in enumerate(self._spanning, start=means.shape[1]):
            joint = 0
            for marginal, subset in factors:
                joint = joint ^ (outcomes[marginal.columns.start] & subset)
            odd = np.count_nonzero(np.bitwise_count(joint) & 1, axis=1)
            estimates[:, column] = 1 - 2 * odd / self._shots
        if self._columns:
            terms = estimates[:, self._sources] * self._weights
            out[:, self._columns] = np.add.reduceat(terms, self._first_terms, axis=1)


class RecordSampler:
    """Follows each shot through time, conditioned on its own measurement record.

    Attributes:
        parts: The components that write the recorded clbits.
        indices: Their places among all components.
        cost: Cycles for a step of all shots.
        bytes_per_step: Working memory for each step.
        state_bytes: The memory that the shots' states take.
    """

    def __init__(self, system: System, clbits: Sequence[int], shots: int) -> None:
        self._shots = shots
        readout = system.memoized(
            ("records", *clbits), lambda: record_readout(system.program, clbits)
        )
        self.indices = list(readout)
        self._clbits = [own for own, _ in readout.values()]
        self.parts = [system.part(("records", *clbits), k, ops) for k, (_, ops) in readout.items()]
        self._rows = [-(-shots >> part.kernel.shot_bits) for part in self.parts]
        by_rows = list(zip(self.parts, self._rows, strict=True))
        self.cost = sum(part.kernel.cost * rows for part, rows in by_rows)
        most_draws = max((part.num_draws for part in self.parts), default=0)
        self.bytes_per_step = shots * (len(clbits) + 8 * most_draws)
        self.state_bytes = sum(part.bytes_per_state * rows for part, rows in by_rows)
        require_memory(self.state_bytes + self.bytes_per_step, f"A state for each of {shots} shots")

    def sample(
        self,
        states: list[np.ndarray | None],
        inputs: np.ndarray,
        streams: Sequence[np.random.Generator],
    ) -> dict[int, np.ndarray]:
        """Advance ``states`` through one series; give each clbit's values, ``(steps, shots)``."""
        records = {}
        for k, (part, clbits, rows) in enumerate(
            zip(self.parts, self._clbits, self._rows, strict=True)
        ):
            per_row = 1 << part.kernel.shot_bits
            if states[k] is None and isinstance(part, VectorPart):
                states[k] = part.begin(rows, streams[k])
            # Time comes first, so that cutting a series into chunks leaves the draws as they are.
            draws = streams[k].random((len(inputs), rows, part.num_draws, per_row))
            spans = np.stack(
                [np.zeros(rows, int), np.full(rows, len(inputs)), np.arange(rows)], axis=1
            )
            out = draws.reshape(len(inputs) * rows, -1)
            states[k] = part.advance(states[k], inputs, spans, out, stride=rows)
            for position, clbit in enumerate(clbits):
                records[clbit] = (draws[:, :, position] < 0).reshape(len(inputs), -1)[
                    :, : self._shots
                ]
        return records

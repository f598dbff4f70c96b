"""Drive a reservoir's components through input rows, a bounded chunk at a time."""

import copy
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any, cast

import numpy as np

from ..compiler.readouts import exact_readout, outcome_readout
from ..engine.kernels.joint import JointKernel, can_join
from ..engine.memory import aligned_zeros, require_memory
from ..features import Parity
from .parts import Part
from .shots import ObservableSampler, RecordSampler
from .system import System

# A chunk is short enough for Ctrl-C to feel prompt, and its tables stay in cache.
_CHUNK_CYCLES = 3e8
_CHUNK_BYTES = 2**24
_CHUNK_ROWS = 2**13


@dataclass
class Position:
    """Where a series has got to. A state is ``None`` before the first step.

    Attributes:
        averaged: Each component's working state, averaged over measurement outcomes.
        by_shot: The working states of each recorded component's shots.
    """

    averaged: list[np.ndarray | None]
    by_shot: list[np.ndarray | None]

    def copy(self) -> "Position":
        """A position with its own states."""
        return Position(self.copy_averaged(), [_copied(states) for states in self.by_shot])

    def copy_averaged(self) -> list[np.ndarray | None]:
        """Copies of the averaged states."""
        return [_copied(states) for states in self.averaged]


class Runner:
    """Computes a system's features, exactly or with shots.

    Args:
        system: What to run.
        shots: As for `simulate`.
        keeps_state: Whether the averaged state is wanted even if no feature depends on it.

    Attributes:
        parts: Each component, averaged over measurement outcomes; empty if that is not wanted.
        row_shapes: The shapes that a row of one series can have.
        state_bytes: The memory that one `Position` takes.
        reads_features: Whether the kernels' reads are the features themselves.
        drops_bits: Whether some component carries less than its whole state.
    """

    def __init__(self, system: System, shots: int | None, keeps_state: bool) -> None:
        self.system = system
        features, program = system.specification.features, system.program
        self.num_features = len(features)
        channels = len(system.specification.channels)
        self.row_shapes = {(channels,), ()} if channels == 1 else {(channels,)}
        self._parities = [(k, f.clbits) for k, f in enumerate(features) if isinstance(f, Parity)]
        self._observables: ObservableSampler | None = None
        self._records: RecordSampler | None = None
        self.readout: Any
        if shots is None:
            self.readout = system.memoized("exact", lambda: exact_readout(program, features))
        else:
            bases = system.specification.bases
            self.readout = system.memoized("outcomes", lambda: outcome_readout(program, bases))
            self._observables = ObservableSampler(features, bases, self.readout, shots)
            recorded = sorted({clbit for _, clbits in self._parities for clbit in clbits})
            self._records = RecordSampler(system, recorded, shots)
        purpose = "exact steps" if shots is None else "outcome steps"
        steps = self.readout.operations if keeps_state or self.readout.width else []
        self.parts = [system.part(purpose, k, operations) for k, operations in enumerate(steps)]
        self.reads_features = shots is None and self.readout.width == self.num_features
        self.drops_bits = any(part.drops_bits for part in self.parts)
        cost = sum(part.kernel.cost for part in self.parts)
        row_bytes = 8 * self.readout.width + max((p.bytes_per_step for p in self.parts), default=0)
        self.state_bytes = sum(part.bytes_per_state for part in self.parts)
        self._series_at_once = max(1, _CHUNK_BYTES // max(self.state_bytes, 1))
        if self._observables and self._records:
            cost += self._records.cost + 500 * self.readout.width
            row_bytes += self._observables.bytes_per_step + self._records.bytes_per_step
            self.state_bytes += self._records.state_bytes
            if self._records.parts:
                self._series_at_once = 1
        self._rows_at_once = max(
            1, int(min(_CHUNK_CYCLES / max(cost, 1), _CHUNK_BYTES / max(row_bytes, 1), _CHUNK_ROWS))
        )
        require_memory(self.state_bytes, "The reservoir's state")

    @property
    def recorded_parts(self) -> dict[int, Part]:
        """The components that have a state for each shot, by index, as in `Position.by_shot`."""
        records = self._records
        return dict(zip(records.indices, records.parts, strict=True)) if records else {}

    @cached_property
    def joint(self) -> JointKernel | None:
        """The whole step as one compiled call, for small components that are read exactly."""
        kernels, specification = [part.kernel for part in self.parts], self.system.specification
        if not (self.reads_features and can_join(kernels)):
            return None
        angles, channels = list(set(specification.angles.values())), len(specification.channels)
        return self.system.memoized("joint", lambda: JointKernel(kernels, angles, channels))

    def unpack(self, record: np.ndarray) -> tuple[Position, np.ndarray, list[np.ndarray | None]]:
        """The position in a record of `joint`, its last input, and the states before that."""
        now, before, last_input = cast(JointKernel, self.joint).unpack(record)
        return Position(now, []), last_input, before if self.drops_bits else []

    def random_streams(self, generator: np.random.Generator) -> list[np.random.Generator]:
        """Independent generators for `run`, so that no draw depends on the chunks' size."""
        if not (self._observables and self._records):
            return []
        seeds = np.random.SeedSequence(generator.integers(2**63, size=2).tolist())
        count = self._observables.num_streams + len(self._records.parts)
        return [np.random.default_rng(seed) for seed in seeds.spawn(count)]

    def beginning(self) -> Position:
        """The position before the first step."""
        return Position(
            [None] * len(self.parts), [None] * len(self._records.parts if self._records else ())
        )

    def allocate(self, num_rows: int) -> np.ndarray:
        """An array for ``num_rows`` of features."""
        require_memory(8 * num_rows * self.num_features, f"The result of {num_rows} steps")
        return np.empty((num_rows, self.num_features))

    def run(
        self,
        position: Position,
        inputs: np.ndarray,
        out: np.ndarray,
        streams: list[np.random.Generator],
        report: Callable[[int], None],
    ) -> None:
        """Continue one series from ``position``, which moves along."""
        for first in range(0, len(inputs), self._rows_at_once):
            rows = slice(first, first + self._rows_at_once)
            count = len(inputs[rows])
            self._chunk(position, inputs[rows], np.array([[0, count, 0]]), out[rows], streams)
            report(count)

    def run_each(
        self,
        inputs: np.ndarray,
        bounds: np.ndarray,
        out: np.ndarray,
        streams: list[np.random.Generator],
        report: Callable[[int], None],
    ) -> None:
        """Run each series from the initial state; short ones share a chunk."""
        for group in self._groups(bounds):
            rows = slice(group[0], group[-1])
            if len(group) == 2:
                self.run(self.beginning(), inputs[rows], out[rows], streams, report)
            else:
                starts = group[:-1] - group[0]
                spans = np.stack([starts, np.diff(group), starts], axis=1)
                self._chunk(self.beginning(), inputs[rows], spans, out[rows], streams)
                report(int(group[-1] - group[0]))

    def _groups(self, bounds: np.ndarray) -> Iterator[np.ndarray]:
        """The bounds of non-empty series that fit one chunk together, or of one long series."""
        if len(bounds) > 2:
            bounds = np.unique(bounds)
        first = 0
        while first < len(bounds) - 1:
            fitting = (
                int(np.searchsorted(bounds, bounds[first] + self._rows_at_once, side="right")) - 1
            )
            last = max(first + 1, min(fitting, first + self._series_at_once))
            yield bounds[first : last + 1]
            first = last

    def _chunk(
        self,
        position: Position,
        inputs: np.ndarray,
        spans: np.ndarray,
        out: np.ndarray,
        streams: list[np.random.Generator],
    ) -> None:
        values = out if self.reads_features else np.empty((len(inputs), self.readout.width))
        for k, part in enumerate(self.parts):
            position.averaged[k] = part.advance(position.averaged[k], inputs, spans, values)
        if self._observables and self._records:
            split = self._observables.num_streams
            self._observables.sample(values, streams[:split], out)
            records = self._records.sample(position.by_shot, inputs, streams[split:])
            for column, clbits in self._parities:
                odd = reduce(np.logical_xor, (records[clbit] for clbit in clbits))
                out[:, column] = 1 - 2 * np.count_nonzero(odd, axis=1) / odd.shape[1]
        elif not self.reads_features:
            self.readout.multiply_out(values)
            out[...] = values[:, : self.num_features]


def _copied(states: np.ndarray | None) -> np.ndarray | None:
    if states is None or states.size < 64:
        return copy.copy(states)
    result = aligned_zeros(*states.shape)
    result[...] = states
    return result

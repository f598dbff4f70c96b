"""Everything that the analysis must know about a run, small enough to travel with the jobs."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from qiskit.circuit import QuantumCircuit

from ...features import Feature
from ...primitives.protocols import plan_readings
from ...reservoir import Reservoir
from ...reservoir.model import from_specification
from ...reservoir.specification import Specification
from ..serialization import decode_features, encode_features


class Setting(NamedTuple):
    """One circuit.

    Attributes:
        run: ``"memory"``; ``"echo"``; ``"mixed"``, for steps from the maximally mixed state; or
            ``"reference"``, for that state with no step.
        state: Which of the run's initial states it starts in.
        start: Its first input row.
        steps: The number of rows that it takes.
        basis: The index in ``reservoir.bases`` that it measures, or ``None`` for the parities.
    """

    run: str
    state: int
    start: int
    steps: int
    basis: int | None


@dataclass(frozen=True, eq=False)
class Design:
    """The inputs and circuits of one `ReservoirExperiment`, whose options name most fields.

    Attributes:
        inputs: The series of the memory run, of shape ``(num_steps, channels)``.
        echo_inputs: The series that both echo states receive.
        influx_inputs: The series that the mixed state receives. It ends as it begins.
        mixed_states: The number of preparations whose average is the maximally mixed state.
        spanning: The parities that span gates, which have no meaning without a step.
    """

    features: tuple[Feature, ...]
    num_qubits: int
    num_clbits: int
    inputs: np.ndarray
    echo_inputs: np.ndarray
    influx_inputs: np.ndarray
    washout: int
    window: int | None
    max_delay: int | None
    echo_states: list[str]
    mixed_states: int
    spanning: list[int]

    @cached_property
    def text(self) -> str:
        """The design as one string, which no service's handling of metadata can change."""
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        values["features"] = encode_features(self.features)
        return json.dumps(values, default=np.ndarray.tolist, separators=(",", ":"))

    @cached_property
    def digest(self) -> str:
        """Tells this design's circuits from those of any other."""
        return hashlib.sha256(self.text.encode()).hexdigest()[:16]

    @classmethod
    def from_text(cls, text: str) -> "Design":
        """The inverse of `text`."""
        values: dict[str, Any] = json.loads(text)
        values["features"] = decode_features(values["features"])
        for name in ("inputs", "echo_inputs", "influx_inputs"):
            values[name] = np.array(values[name], dtype=float)
        return cls(**values)

    @cached_property
    def readout(self) -> Reservoir:
        """A reservoir with these features and no gates, which is all that decoding needs."""
        step = QuantumCircuit(self.num_qubits, self.num_clbits)
        return from_specification(Specification(step, QuantumCircuit(), (), (), self.features))

    @cached_property
    def settings(self) -> list[Setting]:
        """The circuits in order. Those that are compared are adjacent, so that drift cancels."""
        return list(self._settings())

    def _settings(self) -> Iterator[Setting]:
        for start, steps, basis in self._readings(len(self.inputs), self.window):
            if start + steps > self.washout:
                yield Setting("memory", 0, start, steps, basis)
        for reading in self._readings(len(self.echo_inputs), None):
            yield from (Setting("echo", state, *reading) for state in range(2))
        steps = len(self.influx_inputs)
        bases = [basis for _, own, basis in self._readings(steps, None) if own == steps]
        for state in range(self.mixed_states):
            for basis in bases:
                # The parities' reference is laid out as one step, of measurements alone.
                yield Setting("reference", state, 0, 1, basis)
                yield Setting("mixed", state, 0, steps, basis)

    def _readings(self, rows: int, window: int | None) -> list[tuple[int, int, int | None]]:
        """The start, steps and basis of each circuit of a series: parities, then row by row."""
        readings = [
            (start, steps, basis)
            for steps, basis, starts in plan_readings(self.readout, [0, rows], window)
            for start in starts.tolist()
        ]
        return sorted(readings, key=lambda r: 0 if r[2] is None else r[0] + r[1])

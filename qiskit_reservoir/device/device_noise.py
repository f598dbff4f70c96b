"""A device's calibrated noise, which depends on when each instruction runs."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Integral, Real
from typing import Any

import numpy as np
from qiskit.circuit import Gate, Instruction
from qiskit.circuit.library import RZZGate, SXGate
from qiskit.utils import apply_prefix

from ..circuits.actions import Action, Applied, Branch, Qubits, Transfer, Unitary, expand
from ..circuits.kinds import is_measure, is_reset
from . import channels
from .calibration import Calibration, coupler_errors
from .noise import misread
from .scheduling import schedule

# Differences of start times carry round-off; no device resolves less than this many seconds.
_INSTANT = 1e-13


@dataclass(frozen=True)
class NoiseSettings:
    """A user's changes to a device's noise; see ``Reservoir.on_backend``."""

    scale: float = 1.0
    crosstalk: float | Mapping[tuple[int, int], float] = 0.0
    extra: bool = True

    @classmethod
    def parse(cls, noise_scale: Any, crosstalk: Any, extra_noise: Any) -> "NoiseSettings":
        """Check the arguments of those names."""
        if not isinstance(noise_scale, Real) or not 0 <= float(noise_scale) < math.inf:
            raise ValueError(f"noise_scale must be a finite number from 0 up, not {noise_scale!r}.")
        by_pair = crosstalk if isinstance(crosstalk, Mapping) else {(0, 1): crosstalk}
        for pair, shift in by_pair.items():
            if not isinstance(shift, Real) or not math.isfinite(shift):
                raise ValueError(f"crosstalk must be finite, in hertz, not {shift!r}.")
            if np.shape(pair) != (2,) or not all(isinstance(qubit, Integral) for qubit in pair):
                raise ValueError(
                    f"crosstalk must have pairs of device qubits as keys, not {pair!r}."
                )
        shifts = {(int(min(pair)), int(max(pair))): float(shift) for pair, shift in by_pair.items()}
        if len(shifts) < len(by_pair):
            raise ValueError("crosstalk lists a pair twice, once in each order.")
        return cls(
            float(noise_scale), shifts if crosstalk is by_pair else shifts[0, 1], bool(extra_noise)
        )


@dataclass(frozen=True, repr=False)
class DeviceNoise:
    """The noise of some device qubits, which are numbered from 0 here.

    Attributes:
        calibration: What the backend reported.
        scale: Multiplies every error probability and rate.
        crosstalk: The ZZ shift in hertz of each pair that has one, before scaling.
        extra: Whether to add idle and measurement relaxation, imperfect reset and asymmetric
            readout to Aer's device model.
    """

    calibration: Calibration
    scale: float = 1.0
    crosstalk: Mapping[tuple[int, int], float] = field(default_factory=dict)
    extra: bool = True

    @classmethod
    def of(cls, backend: Any, qubits: Sequence[int], settings: NoiseSettings) -> "DeviceNoise":
        """The noise of ``qubits`` on ``backend``. Crosstalk with other qubits is left out."""
        calibration = Calibration.of(backend, qubits)
        index_of = {qubit: index for index, qubit in enumerate(qubits)}
        shifts = settings.crosstalk
        if not isinstance(shifts, Mapping):
            coupled = coupler_errors(backend.target) if shifts else ()
            shifts = dict.fromkeys(((min(pair), max(pair)) for pair in coupled), shifts)
        crosstalk = {
            (index_of[a], index_of[b]): shift
            for (a, b), shift in shifts.items()
            if shift and a != b and a in index_of and b in index_of
        }
        return cls(calibration, settings.scale, crosstalk, settings.extra)

    def duration(self, instructions: Iterable[Action]) -> float:
        """The seconds that a flattened circuit takes."""
        return schedule(_applied(instructions), self._duration)[1]

    def applied_to(
        self, instructions: Iterable[Action], qubits: Collection[int] | None = None
    ) -> list[Action]:
        """A flattened circuit in the device's instructions, expanded, with its errors.

        Args:
            instructions: The circuit.
            qubits: The qubits that relax while idle and meet crosstalk; by default all.
        """
        if not self.scale:
            return expand(instructions)
        if qubits is None:
            qubits = range(len(self.calibration.lifetimes))
        crosstalk = {
            pair: f for pair, f in self.crosstalk.items() if all(q in qubits for q in pair)
        }
        return self._timed(_applied(instructions), qubits, 0.0, crosstalk)

    def readout(
        self, qubit: int, rotated: bool = False
    ) -> tuple[np.ndarray | None, np.ndarray | None]:
        """The channel before, and the confusion of, a final measurement of ``qubit``.

        A ``rotated`` one, of X or Y, follows an ``sx`` and so meets its error.
        """
        has_error = rotated and self.scale and ("sx", (qubit,)) in self.calibration.instructions
        return self._error(SXGate(), (qubit,)) if has_error else None, self._confusion(
            "measure", qubit
        )

    def __repr__(self) -> str:
        return f"<DeviceNoise: {len(self.calibration.lifetimes)} qubits, scale {self.scale:g}>"

    def _timed(
        self,
        instructions: Sequence[Applied],
        qubits: Iterable[int],
        at_least: float,
        crosstalk: Mapping[tuple[int, int], float],
    ) -> list[Action]:
        slots, total = schedule(instructions, self._duration)
        idle_since, coupled_since = dict.fromkeys(qubits, 0.0), dict.fromkeys(crosstalk, 0.0)
        pairs_of = {qubit: [pair for pair in crosstalk if qubit in pair] for qubit in idle_since}
        result: list[Action] = []

        def catch_up(qubit: int, now: float) -> None:
            for pair in pairs_of[qubit]:
                if (waited := now - coupled_since[pair]) > _INSTANT:
                    result.append(
                        Unitary(pair, RZZGate(math.pi * self.scale * crosstalk[pair] * waited))
                    )
                    coupled_since[pair] = now
            if self.extra and (waited := now - idle_since[qubit]) > _INSTANT:
                result.append(Transfer((qubit,), self._relaxation(round(waited, 15), (qubit,))))
            idle_since[qubit] = now

        # Crosstalk links qubits that no instruction does, so it needs the order in time.
        for start, stop, applied in (
            sorted(slots, key=lambda slot: slot.start) if crosstalk else slots
        ):
            for qubit in filter(idle_since.__contains__, applied.qubits):
                catch_up(qubit, start)
                idle_since[qubit] = stop
            result += self._dress(applied, stop - start)
            # A two-qubit gate's calibration already includes its own pair's ZZ.
            if crosstalk and isinstance(applied.instruction, Gate):
                for pair in {applied.qubits, applied.qubits[::-1]} & crosstalk.keys():
                    coupled_since[pair] = stop  # type: ignore[index]
        for qubit in idle_since:
            catch_up(qubit, max(total, at_least))
        return result

    def _dress(self, applied: Applied, duration: float) -> list[Action]:
        name, qubits = applied.instruction.name, applied.qubits
        if name == "if_else" and isinstance(branch := applied.parts[0], Branch):
            bodies = (branch.when_true, branch.when_false)
            timed = (tuple(self._timed(_applied(body), qubits, duration, {})) for body in bodies)
            return [Branch(branch.clbits, branch.truth, *timed)]
        parts = expand(applied.parts)
        if name == "delay":
            return [Transfer(qubits, self._relaxation(round(duration, 15), qubits))]
        if name == "barrier" or not qubits:
            return parts
        if is_measure(applied.instruction):
            parts = misread(parts, self._confusion(name, qubits[0]))
        if (name, qubits) not in self._errors:
            self._errors[name, qubits] = self._error(applied.instruction, qubits)
        ptm = self._errors[name, qubits]
        return parts if ptm is None else [*parts, Transfer(qubits, ptm)]

    @cached_property
    def _errors(self) -> dict[tuple[str, Qubits], np.ndarray | None]:
        return {}

    @cached_property
    def _relaxations(self) -> dict[tuple[float, Qubits], np.ndarray]:
        return {}

    def _error(self, op: Instruction, qubits: Qubits) -> np.ndarray | None:
        """The channel after an instruction."""
        duration, error = self.calibration.instructions[op.name, qubits]
        if is_reset(op):
            # A reset is a measurement and a flip, so it fails about as often as a readout.
            if error is None:
                error = self.calibration.instructions.get(("measure", qubits), (0, None))[1]
            return channels.bit_flip(min(self.scale * error, 0.5)) if error and self.extra else None
        if is_measure(op):
            # The readout error already counts decay before the outcome; this is the qubit's own.
            return self._relaxation(duration, qubits) if duration and self.extra else None
        if not duration and not error:
            return None
        return channels.gate_error(self._relaxation(duration, qubits), self.scale * (error or 0))

    def _relaxation(self, duration: float, qubits: Qubits) -> np.ndarray:
        if (duration, qubits) not in self._relaxations:
            lifetimes = [self.calibration.lifetimes[qubit] for qubit in qubits]
            self._relaxations[duration, qubits] = channels.relaxation(
                self.scale * duration, lifetimes
            )
        return self._relaxations[duration, qubits]

    def _confusion(self, name: str, qubit: int) -> np.ndarray | None:
        error = self.calibration.instructions.get((name, (qubit,)), (0, None))[1]
        if not error or not self.scale:
            return None
        shares = self.calibration.misreadings[qubit] if self.extra else None
        # Each kind of measurement has its own mean error, split as the final one's is.
        low, high = (2 * s / sum(shares) for s in shares) if shares and any(shares) else (1, 1)
        mean = min(self.scale * error, max(0.5, error))
        return channels.confusion(min(mean * low, 1), min(mean * high, 1))

    def _duration(self, applied: Applied) -> float:
        op = applied.instruction
        if op.name == "barrier" or not applied.qubits:
            return 0.0
        if op.name == "if_else" and isinstance(branch := applied.parts[0], Branch):
            return max(self.duration(branch.when_true), self.duration(branch.when_false))
        if op.name == "delay":
            if op.unit == "dt" and not self.calibration.dt:
                raise ValueError("A delay is in units of dt, but the backend has no dt.")
            in_dt = op.unit == "dt"
            return float(
                op.duration * self.calibration.dt if in_dt else apply_prefix(op.duration, op.unit)
            )
        if (entry := self.calibration.instructions.get((op.name, applied.qubits))) is None:
            raise ValueError(
                f"The backend has no '{op.name}' on the qubits that the circuit puts it on."
            )
        return entry[0]


def _applied(instructions: Iterable[Action]) -> list[Applied]:
    return [action for action in instructions if isinstance(action, Applied)]

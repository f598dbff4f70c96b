"""A stream's position by qubits and Pauli bits, free of the kernels' layouts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from ..engine.memory import require_memory
from ..engine.pauli import PauliState, pauli_bits, wires_of
from ..reservoir import Reservoir
from .parts import Part, PauliPart, VectorPart
from .states import row_products
from .stream import Place, Stream


@dataclass(frozen=True)
class StateVectors:
    """A batch of pure states: ``values`` has shape ``(batch, 2 ** len(qubits))``."""

    qubits: Sequence[int]
    values: np.ndarray


#: Independent factors of a state. Qubit ``q`` has the bits ``2q`` (z) and ``2q + 1`` (x).
Factors = Sequence[PauliState | StateVectors]


@dataclass(frozen=True)
class Snapshot:
    """All that a stream needs to carry on. The first four attributes are its arguments.

    A state may leave out a bit that is zero or that no later step depends on, and a qubit that
    every step leaves in one fixed state.

    Attributes:
        generators: The sources of later shots.
        last_input: Shape ``(1, channels)``, or ``None`` before the first step.
        state: After that input, averaged over measurement outcomes.
        previous: Before that input, if ``state`` is not whole; empty for the initial state.
        by_shot: Like ``state``, with a row for each shot, for the qubits behind the parities.
    """

    reservoir: Reservoir
    shots: int | None
    initial_state: Any
    progress: bool
    generators: Sequence[np.random.Generator]
    last_input: np.ndarray | None
    state: Factors
    previous: Factors | None
    by_shot: Factors


def snapshot_of(stream: Stream) -> Snapshot:
    """Where ``stream`` stands. It shares the stream's arrays and generators."""
    runner, place = stream._runner, stream._place
    components, position = runner.system.program.components, place.position

    def by_qubit(index: int, state: PauliState, rows: int | None = 1) -> PauliState:
        qubits = components[index].qubits
        bits = tuple(None if b is None else 2 * qubits[b >> 1] + (b & 1) for b in state.bits)
        return PauliState(bits, state.values[:rows])

    def factors(parts: dict[int, Part], working: Sequence[Any], rows: int | None) -> Factors:
        return [
            StateVectors(list(components[index].qubits), part.kernel.unload(states)[:rows])
            if isinstance(part, VectorPart)
            else by_qubit(index, part.kernel.unload(states), rows)
            for (index, part), states in zip(parts.items(), working, strict=True)
            if states is not None
        ]

    reservoir, shots, initial_state, _ = stream._arguments
    parts = dict(enumerate(runner.parts))
    return Snapshot(
        reservoir,
        None if shots is None else int(shots),
        initial_state,
        bool(stream._progress),
        stream._streams,
        place.last_input,
        [
            by_qubit(index, place.whole[index]) if index in place.whole else factor
            for index, factor in enumerate(factors(parts, position.averaged, 1))
        ],
        factors(parts, place.earlier, 1) if place.earlier else None,
        factors(runner.recorded_parts, position.by_shot, shots),
    )


def resume(snapshot: Snapshot) -> Stream:
    """The stream that stands at ``snapshot``, however this release plans its step."""
    on_vectors = frozenset(
        (tuple(factor.qubits), by_shot)
        for by_shot, factors in ((False, snapshot.state), (True, snapshot.by_shot))
        for factor in factors
        if isinstance(factor, StateVectors)
    )
    arguments = snapshot.reservoir, snapshot.shots, snapshot.initial_state
    stream, is_fresh = object.__new__(Stream), snapshot.last_input is None
    stream._open((*arguments, None if is_fresh else on_vectors), None, snapshot.progress)
    runner = stream._runner
    position = runner.beginning()
    if len(snapshot.generators) == len(stream._streams):
        stream._streams = list(snapshot.generators)
    elif snapshot.generators:
        stream._streams = runner.random_streams(snapshot.generators[0])
    if snapshot.last_input is None:
        return stream
    last_input = np.array(snapshot.last_input, dtype=float).reshape(
        1, snapshot.reservoir.num_channels
    )

    def gathered(factors: Factors, index: int, bits: Sequence[int], rows: int = 1) -> PauliState:
        def after_any_step() -> PauliState:
            part = cast(PauliPart, runner.parts[index])
            return part.whole_state_after(None, last_input, runner.readout.width)

        qubits = runner.system.program.components[index].qubits
        return _gather(_paulis(factors), qubits, bits, rows, after_any_step)

    def working(factors: Factors, index: int, part: Part, rows: int = 1) -> np.ndarray:
        if isinstance(part, PauliPart):
            return part.kernel.load(gathered(factors, index, part.kernel.final, rows), rows)
        qubits = list(runner.system.program.components[index].qubits)
        own = next(f for f in factors if isinstance(f, StateVectors) and f.qubits == qubits)
        return part.kernel.load(_for_shots(own.values, rows), rows)

    def averaged(factors: Factors) -> list[np.ndarray | None]:
        return [
            working(factors, k, part) if factors else None for k, part in enumerate(runner.parts)
        ]

    position.averaged = averaged(snapshot.state)
    if snapshot.shots is not None:
        recorded = {bit for factor in _paulis(snapshot.by_shot) for bit in factor.bits}
        others = (f for f in _paulis(snapshot.state) if recorded.isdisjoint(f.bits))
        factors = [*snapshot.by_shot, *others]
        position.by_shot = [
            working(factors, k, part, snapshot.shots) for k, part in runner.recorded_parts.items()
        ]
    if snapshot.previous is not None:
        stream._held = Place(position, last_input, averaged(snapshot.previous))
    else:
        whole = {
            k: gathered(snapshot.state, k, pauli_bits(range(len(component.qubits))))
            for k, component in enumerate(runner.system.program.components)
            if runner.parts[k].drops_bits
        }
        stream._held = Place(position, last_input, whole=whole)
    return stream


def _paulis(factors: Factors) -> list[PauliState]:
    return [factor for factor in factors if isinstance(factor, PauliState)]


def _for_shots(values: np.ndarray, shots: int) -> np.ndarray:
    if len(values) not in (1, shots):
        raise ValueError(f"a stream has {len(values)} states for {shots} shots")
    return values


def _gather(
    factors: Sequence[PauliState],
    qubits: Sequence[int],
    wanted: Sequence[int],
    rows: int,
    after_any_step: Callable[[], PauliState],
) -> PauliState:
    """The product of ``factors`` on the ``wanted`` bits of the wires that hold ``qubits``."""
    require_memory(16 * rows << len(wanted), "The stream's state")
    local_of = {2 * qubits[bit >> 1] + (bit & 1): bit for bit in wanted}
    bits: list[int] = []
    parts = []
    for factor in factors:
        if kept := [bit for bit in factor.bits if bit in local_of and bit is not None]:
            bits += [local_of[bit] for bit in kept]
            parts.append(factor.over(kept))
    if absent := sorted(set(wires_of(wanted)) - set(wires_of(bits))):
        # Such a qubit is either without effect, or the same after every step.
        whole = after_any_step()
        for wire in absent:
            bits += pauli_bits([wire])
            parts.append(whole.over(pauli_bits([wire])))
    return PauliState(tuple(bits), _for_shots(row_products(parts), rows))

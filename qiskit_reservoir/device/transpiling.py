"""Put a step on a device: exactly, with no optimisation, and with its qubits back in order."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import pairwise
from numbers import Integral
from typing import Any

import rustworkx as rx
from qiskit.circuit import Barrier, ControlFlowOp, Delay, Parameter, QuantumCircuit
from qiskit.transpiler import PassManager, Target, TranspilerError, generate_preset_pass_manager
from qiskit.utils import apply_prefix

from ..circuits.kinds import PROBE_LABEL, is_measure, is_probe, is_reset
from .calibration import (
    MID_CIRCUIT,
    UNUSED,
    coupler_errors,
    instructions_on,
    is_broken,
    is_device,
    target_of,
)
from .layout import Demands, choose_qubits
from .placement import Placement
from .synthesis import rewritten, synthesise


def place(
    step: QuantumCircuit,
    initial: QuantumCircuit,
    observed: Iterable[int],
    backend: Any,
    qubits: Any,
    mid_circuit: bool,
) -> tuple[QuantumCircuit, QuantumCircuit, Placement]:
    """The step and the initial circuit in a backend's instructions, at their logical width."""
    target, width = target_of(backend), step.num_qubits
    if not is_device(backend):
        raise ValueError(
            f"backend {backend.name} has no calibrated qubits, so it is no device. To add noise to "
            "a simulation, use with_noise."
        )
    if width > target.num_qubits:
        raise ValueError(
            f"backend {backend.name} has {target.num_qubits} qubits, but the step has {width}."
        )
    circuits = [
        rewritten(synthesise(circuit, argument), partial(_append_aligned, target))
        for circuit, argument in ((step, "step"), (initial, "initial"))
    ]
    used = [entry for circuit in circuits for entry in _instructions(circuit, range(width))]
    _require_instructions(backend, [op for op, _ in used])
    if qubits is None:
        chosen = choose_qubits(target, width, _demands(used, observed))
    else:
        chosen = checked_qubits(qubits, width, target.num_qubits, "qubits")
    cut = cut_target(target, chosen)
    router = _Router(cut, chosen)
    passes = generate_preset_pass_manager(
        0,
        target=cut,
        routing_method="none",
        initial_layout=list(range(width)),
        qubits_initially_zero=False,
    )
    placed = []
    for circuit in circuits:
        try:
            translated = _translate(router.route(circuit), passes) if circuit.data else circuit
        except TranspilerError as error:
            raise ValueError(
                f"backend {backend.name} cannot run the step on qubits {chosen}: {error}"
            ) from error
        placed.append(
            _finish(translated, circuit, cut if mid_circuit and circuit is circuits[0] else None)
        )
    return placed[0], placed[1], Placement(backend.name, chosen, step, initial)


def _append_aligned(
    target: Target, result: QuantumCircuit, op: Any, qubits: Sequence[Any], clbits: Sequence[Any]
) -> None:
    """A device starts pulses and measurements only on a grid, which a delay must not leave."""
    if op.name == "delay" and op.duration and (op.unit == "dt" or target.dt):
        ticks = op.duration if op.unit == "dt" else apply_prefix(op.duration, op.unit) / target.dt
        grid = math.lcm(target.pulse_alignment, target.acquire_alignment)
        op = Delay(grid * max(1, round(ticks / grid)), "dt")
    result.append(op, qubits, clbits, copy=False)


def _translate(circuit: QuantumCircuit, passes: PassManager) -> QuantumCircuit:
    # The translator names its own parameters after gates, and its ``u[0]`` clashes with a user's.
    aliases = {p: Parameter(f"step parameter {k}") for k, p in enumerate(circuit.parameters)}
    translated = passes.run(circuit.assign_parameters(aliases))
    return translated.assign_parameters({alias: p for p, alias in aliases.items()}, strict=False)


def checked_qubits(qubits: Any, width: int, available: int, argument: str) -> tuple[int, ...]:
    """A user's list of ``width`` device qubits."""
    listed = tuple(qubits) if isinstance(qubits, Iterable) else None
    if listed is None or not all(isinstance(qubit, Integral) for qubit in listed):
        raise TypeError(f"{argument} must be a list of device qubit indices, not {qubits!r}.")
    if (
        len(set(listed)) != width
        or len(listed) != width
        or not all(0 <= q < available for q in listed)
    ):
        raise ValueError(
            f"{argument} must be {width} distinct qubits from 0 to {available - 1}, "
            f"not {list(listed)}."
        )
    return tuple(map(int, listed))


def cut_target(target: Target, qubits: Sequence[int]) -> Target:
    """The target on ``qubits`` alone, renumbered from 0, without its broken couplers."""
    cut = Target(num_qubits=len(qubits), dt=target.dt)
    for name, entries in instructions_on(target, qubits).items():
        operation = target.operation_from_name(name)
        if isinstance(operation, type):
            cut.add_instruction(operation, name=name)
            continue
        working = {on: p for on, p in entries.items() if len(on) == 1 or not is_broken(p)}
        if working and name != UNUSED:
            cut.add_instruction(operation, working, name=name)
    return cut


def _instructions(
    circuit: QuantumCircuit, qubits: Sequence[int]
) -> Iterator[tuple[Any, list[int]]]:
    index_of = dict(zip(circuit.qubits, qubits, strict=True))
    for instruction in circuit.data:
        on = [index_of[qubit] for qubit in instruction.qubits]
        yield instruction.operation, on
        if instruction.is_control_flow():
            for block in instruction.operation.blocks:
                yield from _instructions(block, on)


def _require_instructions(backend: Any, operations: Iterable[Any]) -> None:
    for op in operations:
        name = op.name
        if (name == "if_else" or is_reset(op) or is_measure(op)) and name not in backend.target:
            raise ValueError(
                f"backend {backend.name} has no '{name}' instruction, which the step needs. "
                "Choose a backend that has it, or a step without it."
            )


def _demands(used: Iterable[tuple[Any, list[int]]], observed: Iterable[int]) -> Demands:
    demands = Demands(Counter(), Counter(observed), Counter())
    for op, on in used:
        name = op.name
        if is_measure(op) or is_reset(op):
            demands.readouts[on[0]] += 1
        elif name not in ("barrier", "if_else", "delay") and len(on) == 1:
            demands.single[on[0]] += 1
        elif name not in ("barrier", "if_else") and len(on) == 2:
            demands.pairs[min(on), max(on)] += 1
    return demands


class _Router:
    """Moves qubits together by swaps, and back before anything that depends on their order."""

    def __init__(self, cut: Target, names: Sequence[int]) -> None:
        self._names = names
        self._graph = rx.PyGraph()
        self._graph.add_nodes_from(range(len(names)))
        self._graph.add_edges_from([(a, b, 1 + e) for (a, b), e in coupler_errors(cut).items()])

    def route(self, circuit: QuantumCircuit) -> QuantumCircuit:
        """``circuit`` with every two-qubit gate on a coupler."""
        return self._route(circuit, range(circuit.num_qubits), list(circuit.qubits))

    def _route(
        self, circuit: QuantumCircuit, homes: Sequence[int], bits: list[Any]
    ) -> QuantumCircuit:
        """``circuit``'s qubits start and end at ``homes``; the result spans all of ``bits``."""
        result = QuantumCircuit(
            bits, circuit.clbits, *circuit.cregs, global_phase=circuit.global_phase
        )
        holder = dict(zip(homes, circuit.qubits, strict=True))
        place_of = {qubit: home for home, qubit in holder.items()}
        swaps: list[tuple[int, int]] = []

        def swap(a: int, b: int) -> None:
            result.swap(a, b)
            holder[a], holder[b] = holder.get(b), holder.get(a)
            place_of.update({holder[a]: a, holder[b]: b})

        def restore() -> None:
            while swaps:
                swap(*swaps.pop())

        def are_apart(qubits: Sequence[Any]) -> bool:
            return len(qubits) == 2 and not self._graph.has_edge(*(place_of[q] for q in qubits))

        for instruction in circuit.data:
            op = instruction.operation
            is_gate = not (
                instruction.is_control_flow()
                or is_measure(op)
                or is_reset(op)
                or op.name in ("barrier", "delay")
            )
            if not is_gate or are_apart(instruction.qubits):
                restore()
            if is_gate and are_apart(instruction.qubits):
                for pair in pairwise(self._path(*(place_of[q] for q in instruction.qubits))[:-1]):
                    swaps.append(pair)
                    swap(*pair)
            on = [place_of[qubit] for qubit in instruction.qubits]
            if isinstance(op, ControlFlowOp):
                blocks = [self._route(block, on, bits) for block in op.blocks]
                on = sorted(
                    {*on, *(b.find_bit(q).index for b in blocks for i in b.data for q in i.qubits)}
                )
                op = op.replace_blocks([_narrowed(block, on) for block in blocks])
            elif is_probe(op):
                # A device stops every qubit at a probe, so all must have got that far.
                op, on = Barrier(len(bits), label=PROBE_LABEL), list(range(len(bits)))
            result.append(op, on, instruction.clbits, copy=False)
        restore()
        return result

    def _path(self, source: int, goal: int) -> list[int]:
        paths = rx.dijkstra_shortest_paths(self._graph, source, goal, weight_fn=float)
        if goal not in paths:
            raise ValueError(
                f"qubits {self._names[source]} and {self._names[goal]} of the device must "
                f"interact, but no working couplers link them within {list(self._names)}."
            )
        return list(paths[goal])


def _narrowed(block: QuantumCircuit, positions: Sequence[int]) -> QuantumCircuit:
    qubits = [block.qubits[position] for position in positions]
    result = QuantumCircuit(qubits, block.clbits, *block.cregs, global_phase=block.global_phase)
    for instruction in block.data:
        result.append(instruction, copy=False)
    return result


def _finish(
    translated: QuantumCircuit, logical: QuantumCircuit, cut: Target | None
) -> QuantumCircuit:
    """A plain circuit with no layout, and with the mid-circuit instructions of ``cut``."""
    result = QuantumCircuit(
        translated.qubits, logical.clbits, *logical.cregs, global_phase=translated.global_phase
    )
    for instruction in translated.data:
        result.append(instruction, copy=False)
    if cut is None or not any(name in cut for name in MID_CIRCUIT.values()):
        return result
    return rewritten(result, partial(_append_mid_circuit, cut, result))


def _append_mid_circuit(
    cut: Target,
    whole: QuantumCircuit,
    result: QuantumCircuit,
    op: Any,
    qubits: Sequence[Any],
    clbits: Sequence[Any],
) -> None:
    name = MID_CIRCUIT.get(op.name, "")
    on = tuple(whole.find_bit(qubit).index for qubit in qubits) if name in cut else None
    if on and on in cut[name] and not is_broken(cut[name][on]):
        op = cut.operation_from_name(name)
    result.append(op, qubits, clbits, copy=False)

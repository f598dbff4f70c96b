"""Which pairs a survey measures, in which rounds, and for how many steps."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import rustworkx as rx
from qiskit.transpiler import Target

from ..device.calibration import coupler_errors, dead_qubits
from ..device.transpiling import checked_qubits

Pair = tuple[int, int]

# Forgetting is measured best when about this much of the slowest memory is left.
_MEMORY_LEFT = 0.55
_MOST_AUTOMATIC_STEPS = 100


@dataclass(frozen=True)
class SurveyPlan:
    """All that decoding a survey needs. Every job carries a copy, so it holds JSON types only.

    Attributes:
        id: What the jobs of one run have in common.
        backend_name: The chip.
        is_hardware: Whether a real device takes the shots.
        reservoir: A digest of the logical step.
        mid_circuit_instructions: As for ``Reservoir.on_backend``.
        u: The input.
        num_steps: How often the step is repeated.
        shots: For each circuit.
        rounds: The pairs that run together, each in the order of the step's qubits.
        predictions: For each of those, the twin's spectral radius and influx.
        pulse_decay: For each qubit of the chip; see `fit_steps`.
        couplers: All of the chip's, lower qubit first.
        dead_couplers: Those that the calibration reports as broken.
        dead_qubits: Likewise.
    """

    id: str
    backend_name: str
    is_hardware: bool
    reservoir: str
    mid_circuit_instructions: bool
    u: list[float]
    num_steps: int
    shots: int
    rounds: list[list[list[int]]]
    predictions: list[list[list[float]]]
    pulse_decay: list[float]
    couplers: list[list[int]]
    dead_couplers: list[list[int]]
    dead_qubits: list[int]


def chip_health(target: Target) -> tuple[list[Pair], list[Pair], list[int]]:
    """All couplers, the dead ones, and the qubits whose readout or pulses do not work."""
    operands = (on for entries in target.values() for on in entries if on and len(on) == 2)
    couplers = sorted({(min(on), max(on)) for on in operands})
    working = coupler_errors(target)
    dead = [pair for pair in couplers if frozenset(pair) not in working]
    return couplers, dead, dead_qubits(target)


def pairs_to_measure(target: Target, pairs: Any) -> list[Pair]:
    """The working ones among a user's ``pairs``, or among all of the chip's."""
    couplers, dead_couplers, dead = chip_health(target)
    if pairs is not None and not isinstance(pairs, Iterable):
        raise TypeError(f"pairs must be a list of pairs of device qubits, not {pairs!r}.")
    chosen: dict[Pair, Pair] = {}
    for pair in couplers if pairs is None else pairs:
        a, b = checked_qubits(pair, 2, target.num_qubits, "Each of pairs")
        if (coupler := (min(a, b), max(a, b))) not in couplers:
            raise ValueError(f"pairs has {(a, b)}, but those qubits are not coupled.")
        if coupler in chosen:
            raise ValueError(f"pairs has the coupler {coupler} twice.")
        chosen[coupler] = a, b
    working = [
        pair
        for coupler, pair in chosen.items()
        if coupler not in dead_couplers and set(pair).isdisjoint(dead)
    ]
    if not working:
        raise ValueError(f"{'backend' if pairs is None else 'pairs'} has no working pair.")
    return working


def parallel_rounds(pairs: Sequence[Pair]) -> list[list[Pair]]:
    """Groups of pairs that share no qubit.

    On heavy-hex and square lattices there are only as many as the busiest qubit has pairs; on any
    other chip at most one more.
    """
    graph = rx.PyGraph()
    graph.extend_from_edge_list(list(pairs))
    colouring = (
        rx.graph_bipartite_edge_color if rx.is_bipartite(graph) else rx.graph_misra_gries_edge_color
    )
    colours = colouring(graph)
    return [
        [pair for index, pair in enumerate(pairs) if colours[index] == colour]
        for colour in sorted(set(colours.values()))
    ]


def steps_to_forget(radii: Sequence[float]) -> int:
    """The number of steps that shows the forgetting of a typical pair best."""
    rate = -math.log(max(float(np.median(radii)), 1e-9))
    steps = -math.log(_MEMORY_LEFT) / max(rate, 1e-9)
    return min(max(1, round(steps)), _MOST_AUTOMATIC_STEPS)

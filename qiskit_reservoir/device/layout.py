"""Choose the device qubits on which a step has the least error."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations, islice, pairwise

import numpy as np
import rustworkx as rx
from qiskit.transpiler import Target

from ..circuits.graphs import connected_groups
from .calibration import coupler_errors, dead_qubits, lifetimes, qubit_errors

Edge = tuple[int, int]

_MAX_EMBEDDINGS = 50_000
_MAX_SEARCH_STATES = 2_000_000


@dataclass(frozen=True)
class Demands:
    """What one step asks of its qubits.

    Attributes:
        single: The number of one-qubit gates on each qubit.
        readouts: The number of measurements and resets of each qubit.
        pairs: The number of two-qubit gates on each pair, lower qubit first.
    """

    single: Counter[int]
    readouts: Counter[int]
    pairs: Counter[Edge]


def choose_qubits(target: Target, num_qubits: int, demands: Demands) -> tuple[int, ...]:
    """A device qubit for each logical one; a group that fits no part of the device gets a line."""
    device = _Device(target, demands)
    groups = connected_groups([*((qubit,) for qubit in range(num_qubits)), *demands.pairs])
    groups.sort(key=len, reverse=True)
    options = [device.options(group) for group in groups]
    # Taking the best places first can strand qubits; on a crowded device, fill from the rim.
    for crowding in (0.0, 0.05, 1e6):
        free = device.working.copy()
        chosen: dict[int, int] = {}
        for group, (places, errors) in zip(groups, options, strict=True):
            fitting = free[places].all(axis=1)
            if not fitting.any():
                break
            neighbours = device.adjacency @ free
            cost = errors[fitting] + crowding * neighbours[places[fitting]].sum(axis=1)
            best = places[fitting][cost.argmin()]
            free[best] = False
            chosen.update(zip(group, best.tolist(), strict=True))
        else:
            return tuple(chosen[qubit] for qubit in range(num_qubits))
    sizes = ", ".join(f"{count} of {size}" for size, count in Counter(map(len, groups)).items())
    raise ValueError(
        f"backend has no room for the step's groups of connected qubits ({sizes}) among its "
        f"{device.working.sum()} working qubits. Use fewer, or name the qubits."
    )


class _Device:
    def __init__(self, target: Target, demands: Demands) -> None:
        self._demands = demands
        width = target.num_qubits
        self._readout = np.array(qubit_errors(target, "measure"))
        self._single = np.maximum(qubit_errors(target, "sx"), qubit_errors(target, "x"))
        self.working = ~np.isin(np.arange(width), dead_qubits(target))
        times = np.array([lifetimes(target, qubit) for qubit in range(width)])
        self._decay = (1 / times).sum(axis=1) * _typical_duration(target, demands) / 4
        self._graph = rx.PyGraph()
        self._graph.add_nodes_from(range(width))
        self._coupler = np.full((width, width), np.nan)
        for (a, b), error in coupler_errors(target).items():
            if self.working[a] and self.working[b]:
                self._coupler[a, b] = self._coupler[b, a] = error
                self._graph.add_edge(a, b, None)
        self.adjacency = np.isfinite(self._coupler).astype(int)
        self._embeddings: dict[tuple[int, tuple[Edge, ...]], np.ndarray] = {}

    def options(self, group: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
        """The places for a connected group, ``(count, len(group))``, and each one's error."""
        demands = self._demands
        local = {
            (group.index(a), group.index(b)): n for (a, b), n in demands.pairs.items() if a in group
        }
        places = self._embed(len(group), tuple(sorted(local)))
        if not len(places):
            local = dict.fromkeys(pairwise(_line_order(len(group), local)), sum(local.values()))
            places = self._embed(len(group), tuple(sorted(local)))
        errors = self._decay[places].sum(axis=1)
        errors += self._single[places] @ [demands.single[qubit] for qubit in group]
        errors += self._readout[places] @ [demands.readouts[qubit] for qubit in group]
        for (a, b), count in local.items():
            errors += count * self._coupler[places[:, a], places[:, b]]
        return places, errors

    def _embed(self, size: int, edges: tuple[Edge, ...]) -> np.ndarray:
        if (size, edges) not in self._embeddings:
            shape = rx.PyGraph()
            shape.add_nodes_from(range(size))
            shape.add_edges_from_no_data(edges)
            search = rx.vf2_mapping(
                self._graph,
                shape,
                subgraph=True,
                induced=False,
                id_order=False,
                call_limit=_MAX_SEARCH_STATES,
            )
            found = [
                sorted(match, key=match.__getitem__) for match in islice(search, _MAX_EMBEDDINGS)
            ]
            self._embeddings[size, edges] = np.array(sorted(found), dtype=int).reshape(-1, size)
        return self._embeddings[size, edges]


def _line_order(size: int, weights: Mapping[Edge, int]) -> list[int]:
    """An order on a line in which the pairs with the most gates are neighbours."""
    lines = [[qubit] for qubit in range(size)]
    for a, b in sorted(combinations(range(size), 2), key=lambda pair: -weights.get(pair, 0)):
        left, right = (next(line for line in lines if qubit in line) for qubit in (a, b))
        if left is not right and a in (left[0], left[-1]) and b in (right[0], right[-1]):
            lines.remove(right)
            left[:] = left[:: 1 if left[-1] == a else -1] + right[:: 1 if right[0] == b else -1]
    return lines[0]


def _typical_duration(target: Target, demands: Demands) -> float:
    """Roughly how long a step takes, for weighing lifetimes against gate errors."""
    durations: dict[int, list[float]] = {1: [0.0], 2: [0.0]}
    for name, entries in target.items():
        for on, properties in entries.items():
            if on and properties and properties.duration and (len(on) == 2 or name == "measure"):
                durations[len(on)].append(properties.duration)
    readouts, gates = (max(c.values(), default=0) for c in (demands.readouts, demands.pairs))
    return float(
        (readouts - 1) * (readouts > 0) * np.median(durations[1])
        + 2 * gates * np.median(durations[2])
    )

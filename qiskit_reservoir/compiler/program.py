"""Compile a reservoir to its Program."""

from collections.abc import Iterable, Sequence

import numpy as np

from ..circuits.actions import Action, ProbeMark
from ..circuits.graphs import connected_groups
from ..engine.program import Component, Probe, Program
from ..reservoir import Specification
from .lowering import Evolver, Lowering

#: Groups of qubits to hold in one state although the step does not connect them.
Joined = tuple[tuple[int, ...], ...]


def compile_program(specification: Specification, joined: Joined = ()) -> Program:
    """The reservoir's Program, compiled once."""
    return specification.memoized(("program", joined), lambda: _compile(specification, joined))


def _compile(specification: Specification, joined: Joined) -> Program:
    width = specification.step.num_qubits
    groups = connected_groups([*specification.links, *joined])
    qubits = [tuple(node for node in group if node < width) for group in groups]
    part_of = {node: index for index, group in enumerate(groups) for node in group}
    evolver = Evolver()

    def lower(actions: Iterable[Action]) -> Sequence[Lowering]:
        parts = [Lowering(q, specification.angles, evolver) for q in qubits]
        probes = 0
        for action in actions:
            if isinstance(action, ProbeMark):
                for part in parts:
                    part.channels.append(Probe(probes))
                probes += 1
            elif (node := next(specification.nodes([action]), None)) is not None:
                parts[part_of[node]].add(action)
        return parts

    components = tuple(
        Component(
            members,
            step.clbit_wires,
            tuple(channel for channel in initial.channels if not isinstance(channel, Probe)),
            tuple(step.channels),
        )
        for members, initial, step in zip(
            qubits,
            lower(specification.initial_actions),
            lower(specification.step_actions),
            strict=True,
        )
    )
    return Program(components, _detectors(specification))


def _detectors(specification: Specification) -> dict[int, np.ndarray]:
    if specification.noise is None:
        return {}
    detectors = {}
    for qubit in range(specification.step.num_qubits):
        channel, confusion = specification.noise.readout(qubit)
        if channel is not None or confusion is not None:
            if_zero, if_one = (1, -1) if confusion is None else confusion @ [1, -1]
            reported = np.array([if_zero + if_one, 0, 0, if_zero - if_one]) / 2
            detectors[qubit] = (reported if channel is None else reported @ channel)[[0, 3, 1, 2]]
    return detectors

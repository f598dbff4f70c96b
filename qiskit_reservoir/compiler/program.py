"""Compile a reservoir to its Program."""

from collections.abc import Iterable, Sequence

import numpy as np

from ..circuits.actions import Action, ProbeMark
from ..circuits.graphs import connected_groups
from ..device.noise import Noise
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
        parts = [Lowering(q, specification.angles, specification.noise, evolver) for q in qubits]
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
    return Program(components, _detectors(specification.noise))


def _detectors(noise: Noise | None) -> dict[int, np.ndarray]:
    if noise is None:
        return {}
    detectors = {}
    for site in {*noise.channels, *noise.confusions}:
        if site[0] == "measure":
            if_zero, if_one = noise.confusions.get(site, np.eye(2)) @ [1, -1]
            reported = np.array([if_zero + if_one, 0, 0, if_zero - if_one]) / 2
            before_error = reported @ noise.channels.get(site, np.eye(4))
            detectors[site[1][0]] = before_error[[0, 3, 1, 2]]
    return detectors

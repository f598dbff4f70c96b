"""Compile a reservoir to its Program."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import product

import numpy as np

from ..circuits.actions import Action, Evolution, ProbeMark
from ..circuits.connectivity import independent_parts, nodes_of
from ..engine.polynomial import Expression
from ..engine.program import Component, Probe, Program
from ..reservoir import Specification
from .lowering import Evolver, Lowering

#: Groups of qubits to hold in one state although the step does not connect them.
Joined = tuple[tuple[int, ...], ...]


def compile_program(specification: Specification, joined: Joined = ()) -> Program:
    """The reservoir's Program, compiled once."""
    return specification.memoized(("program", joined), lambda: _compile(specification, joined))


def _compile(specification: Specification, joined: Joined) -> Program:
    qubits, angles = range(specification.step.num_qubits), specification.angles
    components = compile_components(
        qubits, specification.step_actions, angles, specification.initial_actions, joined
    )
    return Program(components, _detectors(specification))


def compile_components(
    qubits: Iterable[int],
    step: Sequence[Action],
    angles: Mapping[Evolution, Expression],
    initial: Sequence[Action] = (),
    joined: Joined = (),
) -> tuple[Component, ...]:
    """The components of expanded actions on ``qubits``."""
    groups = independent_parts(qubits, [*initial, *step], joined)
    part_of = {
        node: index
        for index, (own, clbits) in enumerate(groups)
        for node in (*own, *(~c for c in clbits))
    }
    evolver = Evolver()

    def lower(actions: Iterable[Action]) -> Sequence[Lowering]:
        parts = [Lowering(own, angles, evolver) for own, _ in groups]
        probes = 0
        for action in actions:
            if isinstance(action, ProbeMark):
                for part in parts:
                    part.channels.append(Probe(probes))
                probes += 1
            elif (node := next(nodes_of(action), None)) is not None:
                parts[part_of[node]].add(action)
        return parts

    return tuple(
        Component(
            own,
            repeated.clbit_wires,
            tuple(channel for channel in first.channels if not isinstance(channel, Probe)),
            tuple(repeated.channels),
        )
        for (own, _), first, repeated in zip(groups, lower(initial), lower(step), strict=True)
    )


def _detectors(specification: Specification) -> dict[tuple[int, bool], np.ndarray]:
    if specification.noise is None:
        return {}
    detectors = {}
    for key in product(range(specification.step.num_qubits), (False, True)):
        channel, confusion = specification.noise.readout(*key)
        if channel is not None or confusion is not None:
            if_zero, if_one = (1, -1) if confusion is None else confusion @ [1, -1]
            reported = np.array([if_zero + if_one, 0, 0, if_zero - if_one]) / 2
            detectors[key] = (reported if channel is None else reported @ channel)[[0, 3, 1, 2]]
    return detectors

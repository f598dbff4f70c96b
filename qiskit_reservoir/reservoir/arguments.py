"""Check the constructor's arguments, and fill in their defaults."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any

import numpy as np
from qiskit.circuit import Parameter, QuantumCircuit, Qubit

from ..circuits.actions import Action, Measurement, count_writes, expand, walk
from ..circuits.copies import detached_copy, with_probes_exposed
from ..circuits.flatten import flatten
from ..circuits.inputs import as_real_array
from ..circuits.kinds import is_probe
from ..features import Expectation, Feature, Terms, parse_observables, parse_parities
from .specification import Specification


def specify(
    step: Any, observables: Any, parities: Any, initial: Any, channels: Any, input_range: Any
) -> Specification:
    """The specification for `Reservoir`'s arguments."""
    if not isinstance(step, QuantumCircuit):
        raise TypeError(f"step must be a QuantumCircuit, not {type(step).__name__}.")
    if not step.num_qubits:
        raise ValueError("step must have at least one qubit.")
    step = with_probes_exposed(detached_copy(step))
    actions = flatten(step, "step")
    parameters = _channels(channels, step)
    specification = Specification(
        step,
        _no_preparation(tuple(step.qubits))
        if initial is None
        else checked_preparation(initial, step.num_qubits, "initial"),
        parameters,
        _input_range(input_range, len(parameters)),
        _features(step, actions, observables, parities),
    )
    if {p.name for p in parameters} & {p.name for p in specification.initial.parameters}:
        raise ValueError("initial must not depend on an input channel.")
    vars(specification)["step_instructions"] = actions  # fills the cached property
    return specification


@lru_cache(maxsize=16)
def _no_preparation(qubits: tuple[Qubit, ...]) -> QuantumCircuit:
    return QuantumCircuit(list(qubits))


def checked_preparation(circuit: Any, num_qubits: int, argument: str) -> QuantumCircuit:
    """A copy of a circuit that prepares a state of ``num_qubits``."""
    if not isinstance(circuit, QuantumCircuit):
        raise TypeError(f"{argument} must be a QuantumCircuit, not {type(circuit).__name__}.")
    if circuit.num_qubits != num_qubits:
        raise ValueError(
            f"{argument} has {circuit.num_qubits} qubits, but the step has {num_qubits}."
        )
    if any(isinstance(action, Measurement) for action in walk(flatten(circuit, argument))):
        raise ValueError(f"{argument} must not measure; it only prepares a state.")
    copy = QuantumCircuit(circuit.qubits, global_phase=circuit.global_phase)
    for instruction in with_probes_exposed(detached_copy(circuit)).data:
        if instruction.clbits:
            raise ValueError(f"{argument} must not use clbits; it only prepares a state.")
        if not is_probe(instruction):
            copy.append(instruction, copy=False)
    return copy


def _channels(channels: Any, step: QuantumCircuit) -> tuple[Parameter, ...]:
    if channels is None:
        return tuple(step.parameters)
    listed = [channels] if isinstance(channels, Parameter | str) else channels
    if not isinstance(listed, Iterable) and not hasattr(listed, "__len__"):
        raise TypeError(f"channels must list the step's input parameters, not {channels!r}.")
    parameters = tuple(find_parameter(item, step.parameters, "channels") for item in listed)
    if len(set(parameters)) < len(parameters):
        raise ValueError("channels lists a parameter twice.")
    if step.parameters and not parameters:
        raise ValueError("channels is empty, so the step would take no input.")
    return parameters


def find_parameter(wanted: Any, parameters: Iterable[Parameter], argument: str) -> Parameter:
    """The one of ``parameters`` that ``wanted`` is, or names."""
    for parameter in parameters:
        if wanted == (parameter.name if isinstance(wanted, str) else parameter):
            return parameter
    raise ValueError(
        f"{argument} has {wanted!r}, which is not one of the step's parameters "
        f"({', '.join(parameter.name for parameter in parameters) or 'it has none'})."
    )


def _input_range(input_range: Any, num_channels: int) -> tuple[tuple[float, float], ...]:
    limits = as_real_array(input_range, "input_range")
    if limits.shape not in ((2,), (num_channels, 2)):
        raise ValueError(
            f"input_range must be one (low, high) pair, or one for each of the {num_channels} "
            f"channels, but has shape {limits.shape}."
        )
    pairs = limits.reshape(-1, 2).tolist()
    if not all(-np.inf < low < high < np.inf for low, high in pairs):
        raise ValueError(f"input_range needs finite limits with low < high, not {input_range!r}.")
    return tuple((low, high) for low, high in (pairs * num_channels if limits.ndim == 1 else pairs))


def _features(
    step: QuantumCircuit, actions: tuple[Action, ...], observables: Any, parities: Any
) -> tuple[Feature, ...]:
    writes = count_writes(expand(actions))
    terms: list[Terms] = []
    if observables is not None:
        terms = parse_observables(observables, step.num_qubits)
    elif parities is None and writes:
        parities = [(clbit,) for clbit in sorted(writes)]
    elif parities is None:
        terms = [((1.0, ((qubit, "Z"),)),) for qubit in range(step.num_qubits)]
    features: list[Feature] = [*parse_parities(() if parities is None else parities, writes)]
    features += [
        Expectation(t, probe) for probe in (*range(_inner_probes(step)), None) for t in terms
    ]
    if not features:
        raise ValueError("observables and parities are empty, so the reservoir has no features.")
    return tuple(features)


def _inner_probes(step: QuantumCircuit) -> int:
    """The number of probes, less one that the step ends on."""
    count, is_last = 0, False
    for instruction in step.data:
        if instruction.name != "barrier":
            is_last = False
        elif is_probe(instruction):
            count, is_last = count + 1, True
    return count - is_last

"""Check the arguments of `Reservoir` and its methods, and fill in their defaults."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import takewhile
from typing import Any

import numpy as np
from qiskit.circuit import Parameter, ParameterVector, QuantumCircuit, Qubit

from ..circuits.actions import Action, Measurement, count_writes, walk
from ..circuits.copies import detached_copy, with_probes_exposed
from ..circuits.flatten import flatten
from ..circuits.inputs import as_real_array
from ..circuits.kinds import is_probe
from ..features import Expectation, Feature, Terms, as_list, parse_observables, parse_parities
from ..scalars import as_real
from .specification import Specification


def specify(
    step: Any, observables: Any, parities: Any, initial: Any, channels: Any, input_range: Any
) -> Specification:
    """The specification for `Reservoir`'s arguments."""
    if not isinstance(step, QuantumCircuit):
        raise TypeError(f"step must be a QuantumCircuit, not {type(step).__name__}.")
    if not step.num_qubits:
        raise ValueError("step must have at least one qubit.")
    _refuse_routed(step, "step")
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
    return specification.flattened_as(actions)


def _refuse_routed(circuit: QuantumCircuit, argument: str) -> None:
    if circuit.layout and (order := circuit.layout.routing_permutation()) != sorted(order):
        raise ValueError(
            f"{argument} was transpiled and leaves its qubits permuted, so the next step would "
            "start from the wrong ones. Give the circuit before transpiling, and use on_backend."
        )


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
    _refuse_routed(circuit, argument)
    if any(isinstance(action, Measurement) for action in walk(flatten(circuit, argument))):
        raise ValueError(f"{argument} must not measure; it only prepares a state.")
    copy = QuantumCircuit(circuit.qubits, global_phase=circuit.global_phase)
    for instruction in with_probes_exposed(detached_copy(circuit)).data:
        if instruction.clbits:
            raise ValueError(f"{argument} must not use clbits; it only prepares a state.")
        if not is_probe(instruction):
            copy._append(instruction)
    return copy


def _channels(channels: Any, step: QuantumCircuit) -> tuple[Parameter, ...]:
    if channels is None:
        return tuple(step.parameters)
    is_one = isinstance(channels, Parameter | str)
    listed = [channels] if is_one else as_list(channels, "channels", "the step's input parameters")
    parameters = tuple(find_parameters(listed, list(step.parameters), "channels"))
    if len(set(parameters)) < len(parameters):
        raise ValueError("channels lists a parameter twice.")
    if step.parameters and not parameters:
        raise ValueError("channels is empty, so the step would take no input.")
    return parameters


def find_parameters(
    wanted: Iterable[Any], parameters: Sequence[Parameter], argument: str
) -> Iterator[Parameter]:
    """The one of ``parameters`` that each of ``wanted`` is, or names."""
    known = {key: p for p in reversed(parameters) for key in (p, p.name)}
    for item in wanted:
        if not isinstance(item, Parameter | str) or item not in known:
            raise ValueError(
                f"{argument} has {item!r}, which is not one of the step's parameters "
                f"({', '.join(parameter.name for parameter in parameters) or 'it has none'})."
            )
        yield known[item]


def assigned_numbers(values: Any, parameters: Sequence[Parameter]) -> dict[Parameter, float]:
    """The number that `Reservoir.assign_parameters` gives to each of some ``parameters``."""
    if not isinstance(values, Mapping):
        raise TypeError(f"values must map parameters to numbers, not {type(values).__name__}.")
    singly = {}
    for key, value in values.items():
        if not isinstance(key, ParameterVector):
            singly[key] = value
        elif np.shape(value) == (len(key),):
            singly.update(zip(key, value, strict=True))
        else:
            raise ValueError(f"values needs {len(key)} numbers for {key.name}, not {value!r}.")
    found = zip(find_parameters(singly, parameters, "values"), singly.values(), strict=True)
    return {p: as_real(number, f"values[{p.name!r}]") for p, number in found}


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
    writes = count_writes(actions) if step.num_clbits else {}
    terms: list[Terms] = []
    if observables is not None:
        terms = parse_observables(observables, step.num_qubits)
    elif parities is None and writes:
        parities = [(clbit,) for clbit in sorted(writes)]
    elif parities is None:
        terms = [((1.0, ((qubit, "Z"),)),) for qubit in range(step.num_qubits)]
    features: list[Feature] = [*parse_parities(() if parities is None else parities, writes)]
    probes = (*range(_inner_probes(step)), None) if terms else ()
    features += [Expectation(t, probe) for probe in probes for t in terms]
    if not features:
        raise ValueError("observables and parities are empty, so the reservoir has no features.")
    return tuple(features)


def _inner_probes(step: QuantumCircuit) -> int:
    """The number of probes, less one that the step ends on."""
    if "barrier" not in step.count_ops():
        return 0
    closing = takewhile(lambda instruction: instruction.name == "barrier", reversed(step.data))
    return sum(map(is_probe, step.data)) - any(map(is_probe, closing))

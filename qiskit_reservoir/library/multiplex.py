"""Reservoirs side by side."""

from collections.abc import Iterable
from functools import reduce
from operator import or_

from qiskit.circuit import Parameter, QuantumCircuit

from ..circuits.composing import append_circuit
from ..circuits.kinds import PROBE_LABEL, is_probe
from ..device.noise import Noise
from ..features import Expectation, Feature, Parity
from ..reservoir import Reservoir, Specification, from_specification, specification_of


def multiplex(reservoirs: Iterable[Reservoir]) -> Reservoir:
    """Independent reservoirs on the same input, as one.

    Each member keeps its qubits, its noise and its columns together, in the order given. Channels
    are joined by position, and each takes the range that all of its members accept.

    Args:
        reservoirs: One or more reservoirs. One with fewer channels takes the first ones.

    Raises:
        ValueError: If the members' ranges for a channel do not overlap, or one is on a backend.
    """
    if not isinstance(reservoirs, Iterable):
        raise TypeError(
            f"reservoirs must be a list of reservoirs, not {type(reservoirs).__name__}."
        )
    members = [specification_of(r, f"reservoirs[{k}]") for k, r in enumerate(reservoirs)]
    if not members:
        raise ValueError("reservoirs must hold at least one reservoir.")
    if any(member.placement for member in members):
        raise ValueError(
            "reservoirs must not be on a backend yet, since neighbours share a schedule: "
            "multiplex them first, then call on_backend."
        )
    channels = max((member.channels for member in members), key=len)
    _check_names(members, channels)
    width = sum(member.step.num_qubits for member in members)
    step = QuantumCircuit(width, sum(member.step.num_clbits for member in members))
    initial = QuantumCircuit(step.qubits)
    features: list[Feature] = []
    noises, placed = [], []
    qubit = clbit = 0
    for member in members:
        qubits = step.qubits[qubit : qubit + member.step.num_qubits]
        clbits = step.clbits[clbit : clbit + member.step.num_clbits]
        renamed = member.step.assign_parameters(
            dict(zip(member.channels, channels, strict=False)), strict=False
        )
        placed.append((_between_probes(renamed), qubits, clbits))
        initial.compose(member.initial, qubits, inplace=True)
        features += [_shifted(feature, qubit, clbit) for feature in member.features]
        if isinstance(member.noise, Noise):
            noises.append(member.noise.shifted(qubit))
        qubit, clbit = qubit + len(qubits), clbit + len(clbits)
    # Members share their probes, so that a device reads them in the same circuits.
    for index in range(max(len(pieces) for pieces, _, _ in placed)):
        if index:
            step.barrier(label=PROBE_LABEL)
        for pieces, qubits, clbits in placed:
            if index < len(pieces):
                append_circuit(step, pieces[index], qubits, clbits)
    ranges = tuple(_shared_range(members, channel) for channel in range(len(channels)))
    noise = reduce(or_, noises) if noises else None
    return from_specification(
        Specification(step, initial, channels, ranges, tuple(features), noise)
    )


def _check_names(members: list[Specification], channels: tuple[Parameter, ...]) -> None:
    by_name = {channel.name: None for channel in channels}
    for member in members:
        for parameter in {*member.step.parameters, *member.initial.parameters} - {*member.channels}:
            if by_name.setdefault(parameter.name, parameter) != parameter:
                raise ValueError(
                    f"reservoirs use the name '{parameter.name}' for different things; assign "
                    "that parameter first, or rename it."
                )


def _between_probes(step: QuantumCircuit) -> list[QuantumCircuit]:
    if "barrier" not in step.count_ops():
        return [step]
    pieces = [step.copy_empty_like()]
    for instruction in step.data:
        if is_probe(instruction):
            pieces.append(step.copy_empty_like())
        else:
            pieces[-1]._append(instruction)
    for piece in pieces:
        piece.global_phase = 0
    pieces[0].global_phase = step.global_phase
    return pieces


def _shifted(feature: Feature, qubits: int, clbits: int) -> Feature:
    if isinstance(feature, Parity):
        return Parity(tuple(clbit + clbits for clbit in feature.clbits))
    terms = tuple(
        (w, tuple((q + qubits, letter) for q, letter in string)) for w, string in feature.terms
    )
    return Expectation(terms, feature.probe)


def _shared_range(members: list[Specification], channel: int) -> tuple[float, float]:
    ranges = [m.input_range[channel] for m in members if channel < len(m.channels)]
    low, high = max(low for low, _ in ranges), min(high for _, high in ranges)
    if low >= high:
        raise ValueError(
            f"reservoirs have no input_range in common for channel {channel}: {ranges}."
        )
    return low, high

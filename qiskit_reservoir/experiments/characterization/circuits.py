"""The circuits of a `Design`."""

from functools import cache
from typing import Any

from qiskit.circuit import QuantumCircuit
from qiskit.transpiler import Target, generate_preset_pass_manager

from ...circuits.actions import Applied, Branch, Measurement, expand, walk
from ...circuits.graphs import connected_groups
from ...circuits.kinds import is_measure
from ...features import Expectation, Parity
from ...primitives.protocols import Layout, ReadingCircuits, one_qubit_gates
from ...reservoir import Reservoir, specification_of
from .design import Design, Setting

#: The gates that prepare each letter of a state's label.
PREPARATIONS = {"0": (), "1": ("x",), "+": ("h",), "-": ("x", "h")}

# Up to this many linked qubits, the mixed state is the average over all basis states.
_ENUMERATED = 4
# In state s, qubit k of a group is flipped by the parity of s & _MASKS[k]. Over the sixteen states,
# any three of eight neighbours take all their values equally often.
_MASKS = (1, 2, 4, 8, 7, 11, 13, 14)


def count_mixed_states(reservoir: Reservoir) -> int:
    """The number of preparations whose average is maximally mixed for every feature."""
    return int(2 ** min(max(map(len, _linked_qubits(reservoir))), _ENUMERATED))


def spanning_parities(reservoir: Reservoir) -> list[int]:
    """The columns of the parities in which a qubit is acted on between two of the measurements."""
    specification = specification_of(reservoir)
    actions = expand(specification.step_instructions)
    measured = {
        a.clbit: (k, a.qubits[0]) for k, a in enumerate(actions) if isinstance(a, Measurement)
    }

    def spans(parity: Parity) -> bool:
        if not all(clbit in measured for clbit in parity.clbits):
            return True
        last = max(measured[clbit][0] for clbit in parity.clbits)
        return any(
            qubit in getattr(action, "qubits", ()) and not isinstance(action, Measurement)
            for position, qubit in map(measured.__getitem__, parity.clbits)
            for action in walk(actions[position:last])
        )

    return [k for k, f in enumerate(specification.features) if isinstance(f, Parity) and spans(f)]


def _linked_qubits(reservoir: Reservoir) -> list[tuple[int, ...]]:
    """Groups of qubits, such that each term of each feature depends on one group alone."""
    specification = specification_of(reservoir)
    writers: dict[int, list[int]] = {}
    for action in walk(specification.step_instructions):
        if isinstance(action, Measurement):
            writers.setdefault(action.clbit, []).append(action.qubits[0])
    links = [list(component) for component in specification.components]
    for feature in specification.features:
        if isinstance(feature, Expectation):
            links += [[qubit for qubit, _ in string] for _, string in feature.terms if string]
        else:
            links.append([qubit for clbit in feature.clbits for qubit in writers[clbit]])
    return list(connected_groups(links))


class DesignCircuits:
    """Builds the circuits of a design.

    Args:
        design: What to build.
        reservoir: The reservoir that it was drawn for.
        target: The sampler's, if it has one.
        layout: Where the step's qubits go, if not on the first ones.
    """

    def __init__(
        self, design: Design, reservoir: Reservoir, target: Target | None, layout: Layout | None
    ) -> None:
        self._design, self._reservoir = design, reservoir
        self._reader = reader = ReadingCircuits(reservoir, target, layout)
        self._angles = {
            "memory": reader.angles(design.inputs),
            "echo": reader.angles(design.echo_inputs),
            "mixed": reader.angles(design.influx_inputs),
        }
        self._echo_states = [dict(enumerate(reversed(label))) for label in design.echo_states]
        self._initial = cache(self._initial_circuit)
        self._groups = _linked_qubits(reservoir)
        self._gates = one_qubit_gates(target) if reservoir.physical_qubits else None

    def build(self, index: int) -> QuantumCircuit:
        """The circuit of ``design.settings[index]``, with the metadata that identifies it."""
        setting = self._design.settings[index]
        circuit = self._unnamed(setting)
        circuit.name = f"reservoir_{setting.run}_{index}"
        circuit.metadata = {"design": self._design.digest, "index": index, "run": setting.run}
        if not index:
            circuit.metadata["reservoir_design"] = self._design.text
        return circuit

    def _unnamed(self, setting: Setting) -> QuantumCircuit:
        run, state, start, steps, basis = setting
        initial = None if run == "memory" else self._initial(run == "echo", state)
        if run != "reference":
            return self._reader.bound(self._angles[run][start : start + steps], basis, initial)
        if basis is None:
            initial = self._with_bare_measurements(initial)
        return self._reader.bound(self._angles["mixed"][:0], basis, initial)

    def _initial_circuit(self, is_echo: bool, state: int) -> QuantumCircuit:
        if is_echo:
            return self._prepared(self._echo_states[state], 0)
        # Wide groups start in a random basis state; the flips cancel its decay towards 0.
        wide = [qubit for group in self._groups if len(group) > _ENUMERATED for qubit in group]
        circuit = self._prepared(dict.fromkeys(wide, "+"), len(wide))
        if wide:
            circuit.measure(wide, circuit.clbits)
        flips = {
            qubit: "01"[(state & _MASKS[k % len(_MASKS)]).bit_count() % 2]
            for group in self._groups
            for k, qubit in enumerate(group)
        }
        return circuit.compose(self._prepared(flips, 0))

    def _prepared(self, letters: dict[int, str], num_clbits: int) -> QuantumCircuit:
        circuit = QuantumCircuit(self._reservoir.num_qubits, num_clbits)
        for qubit, letter in letters.items():
            circuit.compose(_preparation(letter, self._gates), [qubit], inplace=True)
        return circuit

    def _with_bare_measurements(self, initial: Any) -> QuantumCircuit:
        """``initial``, and then the step's measurements, which write the first clbits."""
        width = self._design.num_clbits
        circuit = QuantumCircuit(self._design.num_qubits, width + initial.num_clbits)
        circuit.compose(initial, clbits=circuit.clbits[width:], inplace=True)
        circuit.barrier()
        pending = list(reversed(specification_of(self._reservoir).step_instructions))
        while pending:
            if not isinstance(action := pending.pop(), Applied):
                continue
            if is_measure(action.instruction):
                clbits = [part.clbit for part in action.parts if isinstance(part, Measurement)]
                circuit.append(action.instruction, action.qubits, clbits)
            else:
                pending += [p for p in reversed(action.parts) if not isinstance(p, Branch)]
        return circuit


@cache
def _preparation(letter: str, gates: tuple[str, ...] | None) -> QuantumCircuit:
    circuit = QuantumCircuit(1)
    for name in PREPARATIONS[letter]:
        getattr(circuit, name)(0)
    if gates is None:
        return circuit
    return generate_preset_pass_manager(0, basis_gates=list(gates)).run(circuit)

"""The circuits of a `Design`."""

from functools import cache

from qiskit.circuit import ClassicalRegister, QuantumCircuit
from qiskit.transpiler import Target, generate_preset_pass_manager

from ...circuits.actions import Applied, Branch, Measurement, expand, walk
from ...circuits.composing import append_circuit
from ...circuits.graphs import connected_groups
from ...circuits.kinds import is_measure
from ...features import Expectation, Parity
from ...primitives.protocols import ReadingCircuits, one_qubit_gates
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
    """Builds the circuits of a design, at the reservoir's logical width.

    Args:
        design: What to build.
        reservoir: The reservoir that it was drawn for.
        target: The sampler's, if it has one.
    """

    def __init__(self, design: Design, reservoir: Reservoir, target: Target | None) -> None:
        self._design, self._reservoir = design, reservoir
        self._reader = reader = ReadingCircuits(reservoir, target)
        self._steps = {
            "memory": reader.bound_steps(design.inputs),
            "echo": reader.bound_steps(design.echo_inputs),
            "mixed": reader.bound_steps(design.influx_inputs),
        }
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
        run, state, (start, stop, basis) = setting
        if run == "reference":
            steps = [self._bare_measurements()] if basis is None else []
        else:
            steps = self._steps[run][start:stop]
        if run == "memory":
            return self._reader.assemble(steps, basis)
        if run == "echo":
            letters = dict(enumerate(reversed(self._design.echo_states[state])))
            return self._reader.assemble(steps, basis, initial=self._prepared(letters))
        letters = {
            qubit: "01"[(state & _MASKS[k % len(_MASKS)]).bit_count() % 2]
            for group in self._groups
            for k, qubit in enumerate(group)
        }
        return self._randomised(
            self._reader.assemble(steps, basis, initial=self._prepared(letters))
        )

    def _prepared(self, letters: dict[int, str]) -> QuantumCircuit:
        circuit = QuantumCircuit(self._reservoir.num_qubits)
        for qubit, letter in letters.items():
            circuit.compose(_preparation(letter, self._gates), [qubit], inplace=True)
        return circuit

    def _randomised(self, circuit: QuantumCircuit) -> QuantumCircuit:
        """Start wide groups in a random basis state; the flips cancel its decay towards 0."""
        wide = [qubit for group in self._groups if len(group) > _ENUMERATED for qubit in group]
        if not wide:
            return circuit
        result = circuit.copy_empty_like()
        result.add_register(discarded := ClassicalRegister(len(wide), "discarded"))
        result.compose(self._prepared(dict.fromkeys(wide, "+")), inplace=True)
        result.measure(wide, discarded)
        append_circuit(result, circuit, result.qubits, circuit.clbits)
        return result

    def _bare_measurements(self) -> QuantumCircuit:
        circuit = QuantumCircuit(self._design.num_qubits, self._design.num_clbits)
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

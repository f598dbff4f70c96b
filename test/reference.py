"""A slow, plain simulator of what a step means, which shares no code with the package.

It keeps one unnormalised ``DensityMatrix`` for each classical record and walks the bound circuit
instruction by instruction. ``test_reference.py`` checks it against Aer.
"""

import operator

import numpy as np
import scipy.linalg
from qiskit.circuit import AnnotatedOperation, ClassicalRegister, Clbit, ControlledGate, IfElseOp
from qiskit.circuit.classical import expr
from qiskit.circuit.library import (
    DiagonalGate,
    HamiltonianGate,
    HGate,
    Initialize,
    PauliEvolutionGate,
    PauliGate,
    PermutationGate,
    QFTGate,
    SdgGate,
    StatePreparation,
    UnitaryGate,
    get_standard_gate_name_mapping,
)
from qiskit.quantum_info import (
    Clifford,
    DensityMatrix,
    Kraus,
    Operator,
    Pauli,
    SparseObservable,
    SparsePauliOp,
    SuperOp,
)
from qiskit.transpiler import PassManager

from test.random_steps import STRUCTURES, Case, random_step

__all__ = [
    "STRUCTURES",
    "Case",
    "random_step",
    "reference_features",
    "reference_run",
    "reference_state",
]

STANDARD_NAMES = frozenset(get_standard_gate_name_mapping())
WHOLE_GATES = (
    AnnotatedOperation
    | Clifford
    | DiagonalGate
    | PauliGate
    | PermutationGate
    | QFTGate
    | StatePreparation
    | UnitaryGate
)
PROJECTORS = (Operator(np.diag([1.0, 0.0])), Operator(np.diag([0.0, 1.0])))
RESET = Kraus([np.array([[1, 0], [0, 0]]), np.array([[0, 1], [0, 0]])])
MEASUREMENTS = ("measure", "measure_2", "measure_reset")
TO_Z_BASIS = {"X": [HGate()], "Y": [SdgGate(), HGate()], "Z": []}
BINARY_OPERATORS = {
    "BIT_AND": operator.and_,
    "BIT_OR": operator.or_,
    "BIT_XOR": operator.xor,
    "LOGIC_AND": lambda left, right: left and right,
    "LOGIC_OR": lambda left, right: left or right,
    "EQUAL": operator.eq,
    "NOT_EQUAL": operator.ne,
    "LESS": operator.lt,
    "LESS_EQUAL": operator.le,
    "GREATER": operator.gt,
    "GREATER_EQUAL": operator.ge,
    "SHIFT_LEFT": operator.lshift,
    "SHIFT_RIGHT": operator.rshift,
}


def reference_features(step, inputs, **options):
    """Return the exact (T, F) features of one sequence.

    The options are ``observables``, ``parities``, ``initial``, ``channels``, ``noise_model`` and
    ``initial_state``.
    """
    return reference_run(step, inputs, **options)[0]


def reference_state(step, inputs, **options):
    """Return the ``DensityMatrix`` after the last input; the options are as for the features."""
    return reference_run(step, inputs, **options)[1]


def reference_run(
    step,
    inputs,
    *,
    observables=None,
    parities=None,
    initial=None,
    channels=None,
    noise_model=None,
    initial_state=None,
):
    """Return both the features and the last state."""
    noise = Noise(noise_model)
    if observables is None and parities is None:
        parities = [(clbit,) for clbit in sorted(_written(step, range(step.num_clbits)))]
        if not parities:
            width = step.num_qubits
            observables = [("I" * q + "Z").ljust(width, "I")[::-1] for q in range(width)]
    observables = [SparsePauliOp(observable) for observable in observables or []]
    channels = list(step.parameters if channels is None else channels)

    state = _starting_state(step.num_qubits, initial, initial_state, noise)
    rows = []
    for values in np.asarray(inputs, dtype=float):
        bound = step.assign_parameters(dict(zip(channels, np.atleast_1d(values), strict=True)))
        walk = Walk(bound, state, noise)
        state = walk.state
        reads = walk.probes if walk.ends_on_probe else [*walk.probes, state]
        rows.append(
            [walk.parity(clbits) for clbits in parities or []]
            + [_observe(read, observable, noise) for read in reads for observable in observables]
        )
    return np.array(rows), state


def _starting_state(num_qubits, initial, initial_state, noise):
    if isinstance(initial_state, str):
        if initial_state == "mixed":
            return DensityMatrix(np.eye(2**num_qubits) / 2**num_qubits)
        return DensityMatrix.from_label(initial_state)
    if initial_state is not None:
        return DensityMatrix(initial_state)
    zero = DensityMatrix.from_label("0" * num_qubits)
    return zero if initial is None else Walk(initial, zero, noise).state


class Noise:
    """Look errors up in an Aer noise model; a qubit's own error replaces the all-qubit one."""

    def __init__(self, model):
        self.model = model
        self.channels = {}

    def with_delay_errors(self, circuit):
        if self.model is None or not self.model._custom_noise_passes:
            return circuit
        return PassManager(self.model._custom_noise_passes).run(circuit)

    def apply(self, state, key, qubits):
        if self.model is None:
            return state
        error = self.model._local_quantum_errors.get(key, {}).get(tuple(qubits))
        if error is None:
            error = self.model._default_quantum_errors.get(key)
        if error is None:
            return state
        if id(error) not in self.channels:
            self.channels[id(error)] = error.to_quantumchannel()
        return state.evolve(self.channels[id(error)], qubits)

    def confusion(self, qubit):
        """Entry [true, read] is a probability."""
        if self.model is None:
            return np.eye(2)
        error = self.model._local_readout_errors.get((qubit,), self.model._default_readout_error)
        return np.eye(2) if error is None else error.probabilities


class Walk:
    """One pass through a bound circuit, with every clbit at zero to begin with."""

    def __init__(self, circuit, state, noise):
        self.noise = noise
        self.probes = []
        self.ends_on_probe = False
        self.branches = self._circuit(
            {(0,) * circuit.num_clbits: state},
            noise.with_delay_errors(circuit),
            range(circuit.num_qubits),
            range(circuit.num_clbits),
        )
        self.state = _total(self.branches)

    def parity(self, clbits):
        return sum(
            (-1) ** sum(record[clbit] for clbit in clbits) * state.trace().real
            for record, state in self.branches.items()
        )

    def _circuit(self, branches, circuit, qubit_map, clbit_map):
        clbit_index = dict(zip(circuit.clbits, clbit_map, strict=True))
        for instruction in circuit.data:
            operation = instruction.operation
            qubits = [qubit_map[circuit.find_bit(qubit).index] for qubit in instruction.qubits]
            clbits = [clbit_index[clbit] for clbit in instruction.clbits]
            if operation.name == "barrier":
                if operation.label == "probe":
                    self.probes.append(_total(branches))
                    self.ends_on_probe = True
                continue
            self.ends_on_probe = False
            if operation.name in MEASUREMENTS:
                branches = self._measure(branches, operation.name, qubits[0], clbits[0])
            elif isinstance(operation, IfElseOp):
                branches = self._if_else(branches, operation, qubits, clbits, clbit_index)
            elif qubits:
                branches = self._operation(branches, operation, qubits, clbits)
        return branches

    def _operation(self, branches, operation, qubits, clbits):
        if (channel := _channel(operation)) is None:
            branches = self._circuit(branches, operation.definition, qubits, clbits)
        else:
            branches = {record: state.evolve(channel, qubits) for record, state in branches.items()}
        key = getattr(operation, "label", None) or operation.name
        return {record: self.noise.apply(state, key, qubits) for record, state in branches.items()}

    def _measure(self, branches, name, qubit, clbit):
        confusion, result = self.noise.confusion(qubit), {}
        for record, state in branches.items():
            noisy = self.noise.apply(state, name, [qubit])
            for true, read in zip(*np.nonzero(confusion), strict=True):
                collapsed = noisy.evolve(PROJECTORS[true], [qubit]) * confusion[true, read]
                if name == "measure_reset":
                    collapsed = collapsed.evolve(RESET, [qubit])
                _add(result, (*record[:clbit], int(read), *record[clbit + 1 :]), collapsed)
        return result

    def _if_else(self, branches, operation, qubits, clbits, clbit_index):
        result = {}
        for record, state in branches.items():
            bits = {clbit: record[index] for clbit, index in clbit_index.items()}
            body = operation.params[0 if _holds(operation.condition, bits) else 1]
            after = {record: state}
            if body is not None:
                after = self._circuit(after, body, qubits, clbits)
            for new_record, new_state in after.items():
                _add(result, new_record, new_state)
        return result


def _add(branches, record, state):
    branches[record] = branches[record] + state if record in branches else state


def _total(branches):
    return DensityMatrix(sum(state.data for state in branches.values()))


def _channel(operation):
    """What an indivisible instruction does, or None for one that is made of others."""
    if operation.name in ("reset", "reset_2"):
        return RESET
    if operation.name == "delay":
        return Operator(np.eye(2))
    if operation.name == "kraus":
        return Kraus(list(operation.params))
    if operation.name == "quantum_channel":
        return SuperOp(operation.definition)
    if isinstance(operation, Initialize):
        target = DensityMatrix(operation.definition).to_statevector().data
        return Kraus([np.outer(target, row) for row in np.eye(len(target))])
    if isinstance(operation, PauliEvolutionGate):
        terms = operation.operator if isinstance(operation.operator, list) else [operation.operator]
        terms = [
            SparsePauliOp.from_sparse_observable(t) if isinstance(t, SparseObservable) else t
            for t in terms
        ]
        return _exponential(sum(term.to_matrix() for term in terms), operation.params[0])
    if isinstance(operation, HamiltonianGate):
        return _exponential(*operation.params)
    if isinstance(operation, ControlledGate):
        # As in Aer, an open control is two X gates around the gate, each with its own errors.
        is_closed = operation.ctrl_state == 2**operation.num_ctrl_qubits - 1
        return Operator(operation) if is_closed else None
    if operation.name in STANDARD_NAMES or isinstance(operation, WHOLE_GATES):
        return Operator(operation)
    return None


def _exponential(hamiltonian, time):
    return Operator(scipy.linalg.expm(-1j * float(time) * hamiltonian))


def _written(circuit, clbit_map):
    written = set()
    for instruction in circuit.data:
        operation = instruction.operation
        clbits = [clbit_map[circuit.find_bit(clbit).index] for clbit in instruction.clbits]
        if operation.name in MEASUREMENTS:
            written.update(clbits)
        elif clbits:
            for body in getattr(operation, "blocks", None) or [operation.definition]:
                written |= _written(body, clbits)
    return written


def _holds(condition, bits):
    if isinstance(condition, tuple):
        return _read(condition[0], bits) == int(condition[1])
    return bool(_evaluate(condition, bits))


def _read(target, bits):
    if isinstance(target, Clbit):
        return bits[target]
    assert isinstance(target, ClassicalRegister)
    return sum(bits[clbit] << place for place, clbit in enumerate(target))


def _evaluate(node, bits):
    mask = 2 ** getattr(node.type, "width", 1) - 1
    match node:
        case expr.Var():
            return _read(node.var, bits)
        case expr.Value():
            return int(node.value)
        case expr.Cast():
            value = _evaluate(node.operand, bits)
            return value & mask if hasattr(node.type, "width") else int(value != 0)
        case expr.Index():
            return _evaluate(node.target, bits) >> _evaluate(node.index, bits) & 1
        case expr.Unary():
            return ~_evaluate(node.operand, bits) & mask
        case expr.Binary():
            left, right = _evaluate(node.left, bits), _evaluate(node.right, bits)
            return int(BINARY_OPERATORS[node.op.name](left, right)) & mask
    raise NotImplementedError(node)


def _observe(state, observable, noise):
    return sum(
        coefficient.real * _measured_mean(state, Pauli(label), noise)
        for label, coefficient in observable.to_list()
    )


def _measured_mean(state, pauli, noise):
    """Stop, rotate, measure with errors, and average the product of the outcomes."""
    signs = np.ones(1)
    for qubit, letter in enumerate(reversed(pauli.to_label())):
        if letter == "I":
            signs = np.kron([1, 1], signs)
            continue
        for gate in TO_Z_BASIS[letter]:
            state = state.evolve(gate, [qubit])
        state = noise.apply(state, "measure", [qubit])
        signs = np.kron(noise.confusion(qubit) @ [1, -1], signs)
    return signs @ state.data.diagonal().real

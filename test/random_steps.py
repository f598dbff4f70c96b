"""Seeded random steps that mix every kind of instruction, with readouts and noise to match."""

from dataclasses import dataclass

import numpy as np
from qiskit import ClassicalRegister, QuantumCircuit, QuantumRegister
from qiskit.circuit import AnnotatedOperation, Gate, Instruction, ParameterVector, PowerModifier
from qiskit.circuit.classical import expr
from qiskit.circuit.library import (
    DiagonalGate,
    GlobalPhaseGate,
    HamiltonianGate,
    MCPhaseGate,
    MCXGate,
    PauliEvolutionGate,
    PauliGate,
    PermutationGate,
    QFTGate,
    StatePreparation,
    UnitaryGate,
    get_standard_gate_name_mapping,
)
from qiskit.quantum_info import (
    Kraus,
    Pauli,
    SparseObservable,
    SparsePauliOp,
    random_clifford,
    random_hermitian,
    random_statevector,
    random_unitary,
)
from qiskit_aer.noise import (
    NoiseModel,
    ReadoutError,
    amplitude_damping_error,
    depolarizing_error,
    kraus_error,
    thermal_relaxation_error,
)

STANDARD_GATES = {
    name: gate
    for name, gate in get_standard_gate_name_mapping().items()
    if isinstance(gate, Gate) and gate.num_qubits
}
UNITARY_KINDS = ("gate",) * 6 + ("unitary", "hamiltonian", "evolution", "nested", "delay")
QUANTUM_KINDS = (*UNITARY_KINDS, "reset", "kraus", "initialize")
ALL_KINDS = (
    *QUANTUM_KINDS,
    "measure",
    "measure",
    "measure",
    "if_test",
    "if_test",
    "if_test",
    "probe",
)
#: Drawn only on request, since Aer or a device cannot run some of them.
RARE_KINDS = (
    "controlled",
    "annotated",
    "library_gate",
    "custom_gate",
    "commuting_evolution",
    "nested_channel",
    "quantum_error",
    "device_measure",
    "device_reset",
    "barrier",
)
RARE_UNITARY_KINDS = RARE_KINDS[:5]
STRUCTURES = (
    "mixed",  # every kind of instruction, anywhere
    "disconnected",  # two interleaved parts that never interact
    "reset_first",
    "reset_last",
    "measure_last",  # qubits are measured, and some then reset, at the end
    "dense",  # reset input, then one full-width unitary between probes
    "noiseless",  # a deep unitary circuit
    "gates",  # one- and two-qubit gates only
)


@dataclass(frozen=True)
class Case:
    """A step with everything else that a reservoir needs."""

    step: QuantumCircuit
    observables: list | None
    parities: list | None
    initial: QuantumCircuit | None
    noise_model: NoiseModel | None

    @property
    def options(self):
        """The keywords of ``reference_features`` and ``reference_state``."""
        return {name: value for name, value in vars(self).items() if name != "step"}

    def inputs(self, rng, length):
        return rng.uniform(-1, 1, (length, self.step.num_parameters))

    def reservoir(self):
        from qiskit_reservoir import Reservoir

        ideal = Reservoir(self.step, self.observables, parities=self.parities, initial=self.initial)
        return ideal if self.noise_model is None else ideal.with_noise(self.noise_model)


def random_step(
    rng,
    num_qubits,
    *,
    structure="mixed",
    channels=None,
    depth=None,
    noise=None,
    kinds=None,
    for_aer=False,
):
    """Draw a ``Case``.

    Args:
        rng: A NumPy generator or a seed.
        num_qubits: The step's width.
        structure: One of ``STRUCTURES``.
        channels: The number of inputs; one to three by default.
        depth: About how many instructions to draw.
        noise: Whether to add a noise model; by default half of the cases have one, "gates" always
            and "dense" and "noiseless" never.
        kinds: The kinds of instruction to draw from, out of ``ALL_KINDS`` and ``RARE_KINDS``.
        for_aer: Leave out the shifts and indexing that Aer's conditions lack.
    """
    assert structure in STRUCTURES
    rng = np.random.default_rng(rng)
    writer = _Writer(rng, num_qubits, channels or int(rng.integers(1, 4)), for_aer)
    writer.write(structure, depth or 8 + 2 * num_qubits, kinds)
    if noise is None:
        noise = {"gates": True, "dense": False, "noiseless": False}.get(
            structure, rng.random() < 0.5
        )

    once = [clbit for clbit, count in enumerate(writer.writes) if count == 1]
    parities = [_subset(rng, once) for _ in range(3)] if once else None
    observables = [random_observable(rng, num_qubits) for _ in range(rng.integers(1, 5))]
    if structure == "disconnected":
        # An observable or parity across parts would join them.
        observables = [random_observable(rng, num_qubits, part) for part in writer.parts]
        parities = [(clbit,) for clbit in once] or None
    if rng.random() < 0.15 and max(writer.writes) <= 1:
        observables = parities = None

    initial = None
    if rng.random() < 0.5:
        initial = QuantumCircuit(num_qubits)
        for part in writer.parts:
            for qubit in part:
                initial.u(*rng.uniform(0, np.pi, 3), qubit)
            if len(part) > 1:
                initial.cx(*_sample(rng, part, 2))
    model = random_noise_model(rng, num_qubits, writer.used) if noise else None
    return Case(writer.step, observables, parities, initial, model)


def random_observable(rng, num_qubits, qubits=None):
    """A label, a ``Pauli`` or a real ``SparsePauliOp`` on some of the given qubits."""

    def label():
        support = _subset(rng, qubits or range(num_qubits))
        letters = [rng.choice(list("XYZ")) if q in support else "I" for q in range(num_qubits)]
        return "".join(reversed(letters))

    match rng.integers(3):
        case 0:
            return label()
        case 1:
            return Pauli(label())
    return SparsePauliOp([label(), label(), "I" * num_qubits], rng.normal(size=3))


def random_kraus(rng, num_qubits, rank=2):
    dim = 2**num_qubits
    return list(random_unitary(dim * rank, seed=rng).data[:, :dim].reshape(rank, dim, dim))


def random_noise_model(rng, num_qubits, used):
    """Errors on instructions that ``used`` maps to their qubits, and on measurement and readout."""
    model = NoiseModel()
    for place, (key, uses) in enumerate(used.items()):
        if place == 0 or rng.random() < 0.6:
            model.add_all_qubit_quantum_error(_random_error(rng, len(uses[0])), key, warnings=False)
        if rng.random() < 0.3:
            model.add_quantum_error(_random_error(rng, len(uses[0])), key, uses[0], warnings=False)
    if rng.random() < 0.5:
        model.add_all_qubit_quantum_error(_random_error(rng, 1), "measure")
    if rng.random() < 0.5:
        model.add_all_qubit_readout_error(_random_readout_error(rng))
    for qubit in range(num_qubits):
        if rng.random() < 0.3:
            model.add_readout_error(_random_readout_error(rng), [qubit], warnings=False)
    return model


def _random_error(rng, num_qubits):
    match rng.integers(3):
        case 0:
            return depolarizing_error(rng.uniform(0.02, 0.2), num_qubits)
        case 1:
            identity = np.sqrt(0.8) * np.eye(2**num_qubits)
            return kraus_error(
                [identity, *(np.sqrt(0.2) * k for k in random_kraus(rng, num_qubits))]
            )
    error = thermal_relaxation_error(1.0, rng.uniform(0.5, 1.9), rng.uniform(0.05, 0.3), 0.1)
    return error if num_qubits == 1 else error.tensor(amplitude_damping_error(0.2))


def _random_readout_error(rng):
    up, down = rng.uniform(0.02, 0.2, 2)
    return ReadoutError([[1 - up, up], [down, 1 - down]])


def _sample(rng, items, size):
    return [int(item) for item in rng.choice(list(items), size, replace=False)]


def _subset(rng, items, largest=None):
    return tuple(_sample(rng, items, rng.integers(min(len(items), largest or len(items))) + 1))


class _Writer:
    """Appends random instructions to a step, and remembers what it wrote."""

    def __init__(self, rng, num_qubits, num_channels, for_aer):
        self.rng = rng
        self.for_aer = for_aer
        self.channels = ParameterVector("u", num_channels)
        self.registers = [ClassicalRegister(2, "a"), ClassicalRegister(2, "b")]
        self.step = QuantumCircuit(QuantumRegister(num_qubits, "q"), *self.registers)
        self.parts = [list(range(num_qubits))]
        self.writes = [0] * self.step.num_clbits
        self.used = {}

    def write(self, structure, depth, kinds):
        rng, qubits = self.rng, self.parts[0]
        edge = _subset(rng, qubits, max(1, len(qubits) // 2))
        if structure == "disconnected" and len(qubits) > 1:
            self.parts = [list(edge), [qubit for qubit in qubits if qubit not in edge]]
        if structure in ("reset_first", "dense"):
            for qubit in edge:
                self.reset([qubit])
        for channel in self.channels:
            target = _sample(rng, edge if structure == "dense" else qubits, 1)
            self.step.ry(channel.arccos(), target)
            self._note("ry", target)
        if structure == "dense":
            gate = UnitaryGate(random_unitary(2 ** len(qubits), seed=rng))
            for node in range(rng.integers(1, 4)):
                if node:
                    self.probe(qubits)
                self.step.append(gate, qubits)
            if rng.random() < 0.5:
                self.probe(qubits)
            return

        kinds = kinds or {"noiseless": UNITARY_KINDS, "gates": ("small_gate",)}.get(
            structure, ALL_KINDS
        )
        for _ in range(depth * (4 if structure == "noiseless" else 1)):
            getattr(self, rng.choice(kinds))(self.parts[rng.integers(len(self.parts))])
        for qubit in edge:
            if structure == "measure_last":
                self.measure([qubit], qubits)
            if structure == "reset_last" or (structure == "measure_last" and rng.random() < 0.5):
                self.reset([qubit])

    def _note(self, key, qubits):
        if len(qubits) <= 2:
            self.used.setdefault(key, []).append(tuple(qubits))

    def _clbits(self, part):
        """Each part of a disconnected step has its own register."""
        if len(self.parts) == 1:
            return range(4)
        return range(2) if part[0] in self.parts[0] else range(2, 4)

    def _angle(self):
        rng = self.rng
        u, v = (self.channels[int(index)] for index in rng.integers(len(self.channels), size=2))
        a, b = (float(value) for value in rng.uniform(-2, 2, 2))
        forms = [a, b, a, np.pi / 2, u, a * u + b, u * v, u.arccos(), (a * u).sin() + v]
        forms += [u.exp() / (v + 3), ((u + 1) / 2) ** 0.5, u.arcsin() - v**2, u.abs()]
        return forms[rng.integers(len(forms))]

    def _standard_gate(self, largest):
        names = [name for name, gate in STANDARD_GATES.items() if gate.num_qubits <= largest]
        template = STANDARD_GATES[self.rng.choice(names)]
        return template.base_class(*(self._angle() for _ in template.params))

    def gate(self, part, largest=4):
        gate = self._standard_gate(min(len(part), largest))
        qubits = _sample(self.rng, part, gate.num_qubits)
        if self.rng.random() < 0.1:
            gate = gate.to_mutable()
            gate.label = f"marked{gate.num_qubits}"
        self.step.append(gate, qubits)
        self._note(gate.label or gate.name, qubits)

    def small_gate(self, part):
        self.gate(part, largest=2)

    def unitary(self, part):
        qubits = _subset(self.rng, part)
        gate = UnitaryGate(
            random_unitary(2 ** len(qubits), seed=self.rng), label=f"box{len(qubits)}"
        )
        self.step.append(gate, qubits)
        self._note(gate.label, qubits)

    def hamiltonian(self, part):
        qubits = _subset(self.rng, part, 3)
        matrix = random_hermitian(2 ** len(qubits), seed=self.rng)
        self.step.append(HamiltonianGate(matrix, self._angle()), qubits)

    def evolution(self, part):
        qubits = _subset(self.rng, part)
        labels = ["".join(self.rng.choice(list("IXYZ"), len(qubits))) for _ in range(4)]
        hamiltonian = SparsePauliOp(labels, self.rng.normal(size=4))
        self.step.append(PauliEvolutionGate(hamiltonian, self._angle()), qubits)

    def nested(self, part):
        qubits = _subset(self.rng, part, 3)
        self.step.append(self._box(len(qubits), levels=2), qubits)

    def _box(self, width, levels):
        box = QuantumCircuit(width, name="nested")
        for _ in range(2):
            gate = self._standard_gate(width)
            box.append(gate, _sample(self.rng, range(width), gate.num_qubits))
        if levels > 1:
            box.append(self._box(width, levels - 1), _sample(self.rng, range(width), width))
        return box.to_instruction()

    def controlled(self, part):
        """Open controls and several controls, which Qiskit writes as other classes."""
        if len(part) < 2:
            return self.gate(part)
        gate = self._standard_gate(1)
        controls = int(self.rng.integers(1, min(len(part), 3)))
        state = int(self.rng.integers(2**controls))
        gate = gate.control(controls, ctrl_state=state, annotated=self.rng.random() < 0.5)
        return self.step.append(gate, _sample(self.rng, part, gate.num_qubits))

    def annotated(self, part):
        gate = self._standard_gate(min(len(part), 2))
        if self.rng.random() < 0.5:
            gate = gate.inverse(annotated=True)
        else:
            gate = AnnotatedOperation(gate, PowerModifier(int(self.rng.choice([-2, 2, 3]))))
        self.step.append(gate, _sample(self.rng, part, gate.num_qubits))

    def library_gate(self, part):
        rng, qubits = self.rng, _subset(self.rng, part, 4)
        width = len(qubits)
        makers = [
            lambda: random_clifford(width, seed=rng),
            lambda: DiagonalGate(np.exp(1j * rng.uniform(0, 7, 2**width)).tolist()),
            lambda: PauliGate("".join(rng.choice(list("IXYZ"), width))),
            lambda: PermutationGate(rng.permutation(width).tolist()),
            lambda: QFTGate(width),
            lambda: StatePreparation(random_statevector(2**width, seed=rng)),
            lambda: GlobalPhaseGate(self._angle()),
        ]
        if width > 1:
            makers += [lambda: MCXGate(width - 1), lambda: MCPhaseGate(self._angle(), width - 1)]
        gate = makers[rng.integers(len(makers))]()
        self.step.append(gate, qubits[: gate.num_qubits])

    def custom_gate(self, part):
        qubits = _subset(self.rng, part, 2)
        box = QuantumCircuit(len(qubits), name=f"custom{len(qubits)}", global_phase=self._angle())
        for _ in range(3):
            gate = self._standard_gate(len(qubits))
            box.append(gate, _sample(self.rng, range(len(qubits)), gate.num_qubits))
        self.step.append(box.to_gate(), qubits)
        self._note(box.name, qubits)

    def commuting_evolution(self, part):
        """Terms that commute, which split into local factors, in each form that the gate takes."""
        rng, qubits = self.rng, _subset(self.rng, part)
        letters = rng.choice(list("XYZ"), len(qubits))
        labels = ["".join(np.where(rng.random(len(qubits)) < 0.5, letters, "I")) for _ in range(4)]
        operator = SparsePauliOp(labels, rng.normal(size=4))
        forms = [operator, [operator[:2], operator[2:]], SparseObservable(operator)]
        self.step.append(PauliEvolutionGate(forms[rng.integers(3)], self._angle()), qubits)

    def nested_channel(self, part):
        """An instruction that holds a reset, a measurement and sometimes a probe."""
        rng, qubits = self.rng, _subset(self.rng, part, 2)
        box = QuantumCircuit(len(qubits), 1, name="nested_channel")
        box.reset(0)
        box.append(self._box(len(qubits), levels=1), box.qubits)
        if rng.random() < 0.3:
            box.barrier(label="probe")
        box.measure(len(qubits) - 1, 0)
        self.step.append(box.to_instruction(), qubits, [self._clbit_to_write(part)])

    def quantum_error(self, part):
        qubits = _subset(self.rng, part, 2)
        self.step.append(_random_error(self.rng, len(qubits)), qubits)

    def device_measure(self, part):
        measure = Instruction(self.rng.choice(["measure_2", "measure_reset"]), 1, 1, [])
        self.step.append(measure, _sample(self.rng, part, 1), [self._clbit_to_write(part)])

    def device_reset(self, part):
        self.step.append(Instruction("reset_2", 1, 0, []), _sample(self.rng, part, 1))

    def barrier(self, part):
        self.step.barrier(_subset(self.rng, part))

    def delay(self, part):
        self.step.delay(int(self.rng.integers(1, 200)), _sample(self.rng, part, 1), unit="ns")

    def reset(self, part):
        qubits = _sample(self.rng, part, 1)
        self.step.reset(qubits)
        self._note("reset", qubits)

    def kraus(self, part):
        qubits = _subset(self.rng, part, 4)
        self.step.append(
            Kraus(random_kraus(self.rng, len(qubits), self.rng.integers(2, 4))), qubits
        )

    def initialize(self, part):
        qubits = _subset(self.rng, part, min(2, max(1, len(part) - 1)))
        self.step.initialize(random_statevector(2 ** len(qubits), seed=self.rng), qubits)

    def probe(self, part):
        self.step.barrier(label="probe")

    def measure(self, qubits, part=None):
        clbit = self._clbit_to_write(part or qubits)
        self.step.measure(_sample(self.rng, qubits, 1), clbit)

    def _clbit_to_write(self, part):
        clbits = self._clbits(part)
        fresh = [clbit for clbit in clbits if not self.writes[clbit]]
        clbit = fresh[0] if fresh and self.rng.random() < 0.9 else _sample(self.rng, clbits, 1)[0]
        self.writes[clbit] += 1
        return clbit

    def if_test(self, part, levels=2):
        if not any(self.writes[clbit] for clbit in self._clbits(part)):
            self.measure(part)
        with self.step.if_test(self._condition(part)) as otherwise:
            self._body(part, levels)
        if self.rng.random() < 0.5:
            with otherwise:
                self._body(part, levels)

    def _body(self, part, levels):
        for _ in range(self.rng.integers(1, 3)):
            getattr(self, self.rng.choice(["gate", "gate", "gate", "reset", "kraus", "unitary"]))(
                part
            )
        if levels > 1 and self.rng.random() < 0.3:
            self.if_test(part, levels - 1)
        if self.rng.random() < 0.15:
            # Measured twice or more, so that no parity reads a bit that one branch alone writes.
            clbit = _sample(self.rng, [c for c in self._clbits(part) if self.writes[c]], 1)[0]
            self.step.measure(_sample(self.rng, part, 1), clbit)
            self.writes[clbit] += 1

    def _condition(self, part):
        rng = self.rng
        known = [self.step.clbits[clbit] for clbit in self._clbits(part) if self.writes[clbit]]
        first, second = (known[index] for index in rng.integers(len(known), size=2))
        forms = [
            (first, int(rng.integers(2))),
            expr.logic_not(first),
            expr.bit_xor(first, second),
            expr.logic_or(expr.logic_not(first), expr.logic_and(first, second)),
        ]
        for register in self.registers:
            if all(clbit in known for clbit in register):
                forms += [
                    (register, int(rng.integers(4))),
                    (register, int(rng.integers(4))),
                    expr.less(register, 2),
                    expr.not_equal(expr.bit_and(expr.bit_not(register), 1), 0),
                ]
                if not self.for_aer:
                    forms += [expr.equal(expr.shift_right(register, 1), 1), expr.index(register, 1)]
        return forms[rng.integers(len(forms))]

"""What a ``Reservoir`` means, seen only through its public interface."""

import copy
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from qiskit import QuantumCircuit, transpile
from qiskit.circuit import Gate, Parameter, ParameterVector
from qiskit.circuit.library import PauliEvolutionGate
from qiskit.quantum_info import DensityMatrix, Operator, Pauli, SparsePauliOp
from qiskit_aer import AerSimulator

from qiskit_reservoir import Reservoir, simulate
from test.random_steps import ALL_KINDS, RARE_KINDS
from test.reference import random_step, reference_features, reference_state

U = Parameter("u")


def rotation(num_qubits=2, num_clbits=0):
    """Qubit 0 turns about Y by the input."""
    step = QuantumCircuit(num_qubits, num_clbits)
    step.ry(U, 0)
    return step


class TestColumns:
    def test_default_is_z_on_each_qubit_after_the_input(self):
        features = simulate(Reservoir(rotation()), [0.3, 0.4])
        assert_allclose(features, [[np.cos(0.3), 1], [np.cos(0.7), 1]])

    def test_default_of_a_measuring_step_is_each_written_clbit(self):
        step = rotation(2, 4)
        step.x(1)
        step.measure([0, 1], [3, 1])
        assert_allclose(simulate(Reservoir(step), [0.3]), [[-1, np.cos(0.3)]])

    def test_observables_are_in_qiskit_order(self):
        observables = ["IX", Pauli("-ZZ"), SparsePauliOp(["XI", "IX", "II"], [5, 2, 0.5]), "II"]
        features = simulate(Reservoir(rotation(), observables), [0.3])
        assert_allclose(features, [[np.sin(0.3), -np.cos(0.3), 2 * np.sin(0.3) + 0.5, 1]])

    def test_parities_then_probes_then_the_end(self):
        step = rotation(2, 1)
        step.barrier(label="probe")
        step.ry(U, 0)
        step.barrier(label="other")
        step.barrier(label="probe")
        step.measure(0, 0)
        reservoir = Reservoir(step, ["IZ", "IX"], parities=[(0,)])
        once, twice = [np.cos(0.3), np.sin(0.3)], [np.cos(0.6), np.sin(0.6)]
        expected = [np.cos(0.6), *once, *twice, np.cos(0.6), 0]
        assert_allclose(simulate(reservoir, [0.3]), [expected], atol=1e-12)
        assert len(set(reservoir.feature_names)) == reservoir.num_features == 7

    def test_a_step_that_ends_on_a_probe_is_read_there_once(self):
        step = rotation(1)
        step.barrier(label="probe")
        assert_allclose(simulate(Reservoir(step), [0.3]), [[np.cos(0.3)]])

    def test_a_parity_is_the_mean_of_a_product(self):
        step = rotation(2, 2)
        step.cx(0, 1)
        step.measure([0, 1], [0, 1])
        assert_allclose(simulate(Reservoir(step, parities=[(0, 1), (1,)]), [1.0]), [[1, np.cos(1)]])

    def test_a_parity_across_independent_qubits(self):
        step = rotation(2, 2)
        step.ry(0.5, 1)
        step.measure([0, 1], [0, 1])
        features = simulate(Reservoir(step, parities=[(0, 1)]), [1.0])
        assert_allclose(features, [[np.cos(1) * np.cos(0.5)]])

    def test_measurement_disturbs_the_state(self):
        step = rotation(1, 1)
        step.measure(0, 0)
        assert_allclose(simulate(Reservoir(step), [0.3, 0.4])[1], np.cos(0.3) * np.cos(0.4))

    def test_bases_group_observables_qubit_wise(self):
        reservoir = Reservoir(rotation(), ["IZ", "XX", "ZI", "IX", "ZZ"])
        assert sorted(basis.label for basis in reservoir.bases) == ["XX", "ZZ"]


class TestChannels:
    def test_order_follows_the_argument(self):
        a, b = Parameter("a"), Parameter("b")
        step = QuantumCircuit(2)
        step.ry(b, 1)
        step.ry(a, 0)
        assert_allclose(simulate(Reservoir(step), [[0.3, 0.8]]), np.cos([[0.3, 0.8]]))
        assert_allclose(
            simulate(Reservoir(step, channels=[b, a]), [[0.3, 0.8]]), np.cos([[0.8, 0.3]])
        )

    def test_a_vector_keeps_its_numerical_order(self):
        step, inputs = QuantumCircuit(12), np.linspace(0, 2, 12)[None]
        for qubit, channel in enumerate(ParameterVector("u", 12)):
            step.ry(channel, qubit)
        assert_allclose(simulate(Reservoir(step), inputs), np.cos(inputs))

    def test_an_angle_may_sum_hundreds_of_channels(self):
        step, inputs = QuantumCircuit(1), np.linspace(0, 0.01, 600)[None]
        step.ry(sum(ParameterVector("u", 600)), 0)
        assert_allclose(simulate(Reservoir(step), inputs), [[np.cos(inputs.sum())]])

    @pytest.mark.parametrize("name", ["lambda", "sin", "I", "pi", "θ 1", "x.y", "1/0"])
    def test_any_name_will_do(self, name):
        step = QuantumCircuit(1)
        step.ry(2 * Parameter(name).sin(), 0)
        assert_allclose(simulate(Reservoir(step), [0.3]), [[np.cos(2 * np.sin(0.3))]])

    def test_assign_parameters_fixes_what_is_no_input(self):
        phi, step = Parameter("phi"), rotation(1)
        step.ry(phi * U, 0)
        free = Reservoir(step, input_range=[(0, 7), (-2, 2)])
        fixed = free.assign_parameters({phi: 0.5})
        assert (free.channels, fixed.channels) == ((phi, U), (U,))
        assert fixed.input_range.tolist() == [[-2, 2]]
        assert_allclose(simulate(fixed, [0.4]), [[np.cos(0.6)]])

    def test_one_input_range_serves_every_channel(self):
        step = rotation()
        step.rx(Parameter("v"), 1)
        assert Reservoir(step).input_range.tolist() == [[-1, 1], [-1, 1]]
        assert Reservoir(step, input_range=(0, 2)).input_range.tolist() == [[0, 2], [0, 2]]


class TestValue:
    def test_it_copies_what_it_is_given_and_what_it_gives(self):
        step, initial, observable = rotation(1), QuantumCircuit(1), SparsePauliOp("Z")
        reservoir = Reservoir(step, [observable], initial=initial)
        for circuit in (step, initial, reservoir.step, reservoir.initial):
            circuit.ry(1.0, 0)
        observable.coeffs[:] = 7
        assert_allclose(simulate(reservoir, [0.3]), [[np.cos(0.3)]])

    def test_it_copies_the_operators_inside_gates(self):
        hamiltonian, step = SparsePauliOp("X", 0.5), QuantumCircuit(1)
        step.append(PauliEvolutionGate(hamiltonian, U), [0])
        reservoir = Reservoir(step)
        hamiltonian.coeffs[:] = 3
        step.data[0].operation.operator.coeffs[:] = 4
        assert_allclose(simulate(reservoir, [0.3]), [[np.cos(0.3)]])

    def test_it_cannot_be_changed(self):
        reservoir = Reservoir(rotation())
        with pytest.raises(AttributeError):
            reservoir.step = rotation()
        with pytest.raises(ValueError, match="read-only"):
            reservoir.input_range[0, 0] = 5

    @pytest.mark.parametrize("seed", range(4))
    @pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda r: pickle.loads(pickle.dumps(r))])
    def test_a_duplicate_is_equal_and_runs(self, duplicate, seed):
        case = random_step(seed, 3, noise=seed % 2)
        reservoir, inputs = case.reservoir(), case.inputs(np.random.default_rng(0), 2)
        expected = simulate(reservoir, inputs)
        assert duplicate(reservoir) == reservoir
        assert_allclose(simulate(duplicate(reservoir), inputs), expected, atol=1e-12)

    def test_equality_sees_every_part(self):
        flip = QuantumCircuit(2)
        flip.x(0)
        reservoir = Reservoir(rotation())
        assert reservoir == Reservoir(rotation())
        assert reservoir != Reservoir(rotation().compose(flip))
        assert reservoir != Reservoir(rotation(), ["XX"])
        assert reservoir != Reservoir(rotation(), initial=flip)
        assert reservoir != Reservoir(rotation(), input_range=(0, 1))


class TestComponents:
    def test_gates_join_qubits_and_barriers_do_not(self):
        step = rotation(5)
        step.cx(0, 3)
        step.barrier(label="probe")
        step.cz(4, 1)
        assert Reservoir(step).components() == ((0, 3), (1, 4), (2,))

    def test_feedback_joins_qubits(self):
        step = rotation(3, 1)
        step.measure(0, 0)
        with step.if_test((step.clbits[0], 1)):
            step.x(2)
        assert Reservoir(step).components() == ((0, 2), (1,))

    def test_entanglement_from_the_initial_circuit_is_kept(self):
        initial = QuantumCircuit(2)
        initial.h(0)
        initial.cx(0, 1)
        features = simulate(Reservoir(rotation(), ["ZZ"], initial=initial), [0.3])
        assert_allclose(features, [[np.cos(0.3)]])


class TestUnrolledCircuit:
    def test_it_reaches_the_same_state(self):
        case = random_step(3, 3, kinds=("gate", "reset", "kraus", "nested"), noise=False)
        inputs = case.inputs(np.random.default_rng(0), 3)
        expected = reference_state(case.step, inputs, **case.options)
        assert_allclose(
            DensityMatrix(case.reservoir().circuit(inputs)).data, expected.data, atol=1e-10
        )

    @pytest.mark.parametrize("seed", range(6))
    def test_each_step_writes_and_reads_its_own_clbits(self, seed):
        case = random_step(seed, 2, kinds=("gate", "measure", "if_test"), depth=6, noise=False)
        inputs = case.inputs(np.random.default_rng(0), 2)
        circuit = case.reservoir().circuit(inputs)
        unrolled = reference_features(circuit, [[]], parities=[(clbit,) for clbit in range(8)])
        stepwise = reference_features(
            case.step, inputs, parities=[(clbit,) for clbit in range(4)], initial=case.initial
        )
        assert_allclose(unrolled.reshape(2, 4), stepwise, atol=1e-10)

    @pytest.mark.parametrize("seed", range(8))
    def test_every_kind_of_instruction_is_bound(self, seed):
        case = random_step(seed, 2, kinds=ALL_KINDS[4:] + RARE_KINDS, depth=9, noise=False)
        inputs = case.inputs(np.random.default_rng(0), 2)
        circuit = case.reservoir().circuit(inputs)
        assert not circuit.parameters
        expected = reference_state(case.step, inputs, **case.options)
        assert_allclose(reference_state(circuit, [[]]).data, expected.data, atol=1e-10)

    def test_aer_follows_each_steps_own_feedback_after_transpiling(self):
        step = rotation(2, 2)
        step.measure(0, 0)
        with step.if_test((0, 1)):
            step.x(1)
        step.measure(1, 1)
        reservoir, inputs, simulator = Reservoir(step), [np.pi, 0, np.pi, np.pi], AerSimulator()
        circuit = transpile(reservoir.circuit(inputs), basis_gates=["u", "if_else"])
        (outcome,) = simulator.run(circuit, shots=5).result().get_counts()
        signs = [1 - 2 * int(bit) for bit in reversed(outcome)]
        assert_allclose(simulate(reservoir, inputs).ravel(), signs)

    def test_the_global_phase_adds_up(self):
        step = rotation(1)
        step.global_phase = 2 * U
        expected = np.exp(0.6j) * Operator(rotation(1).assign_parameters([0.3])).data
        assert_allclose(Operator(Reservoir(step).circuit([0.1, 0.2])).data, expected)

    @pytest.mark.parametrize("nested", [False, True])
    @pytest.mark.parametrize(
        ("angle", "value", "expected"),
        [(1e13 * U, 1e-13, 1), (U.arccos(), 1 + 2e-16, 0)],
        ids=["tiny units", "round-off"],
    )
    def test_inputs_mean_what_they_do_to_simulate(self, angle, value, expected, nested):
        step = QuantumCircuit(1)
        step.ry(angle, 0)
        if nested:
            step = QuantumCircuit(1).compose(step, wrap=True)
        state = DensityMatrix(Reservoir(step).circuit([value]))
        assert_allclose(state.expectation_value(Pauli("X")), np.sin(expected), atol=1e-12)

    def test_round_off_inside_an_expression_is_accepted(self):
        step = QuantumCircuit(1)
        step.ry((U / 0.3).arccos(), 0)
        assert Reservoir(step).circuit([0.1 + 0.2]).data[0].params == [0]

    def test_changing_it_leaves_the_reservoir_alone(self):
        step = rotation(1)
        step.unitary([[0, 1], [1, 0]], 0)
        reservoir = Reservoir(step)
        reservoir.circuit([0.1]).data[1].operation.params[0][:] = np.eye(2)
        assert_allclose(simulate(reservoir, [0]), [[-1]])

    def test_barriers_keep_the_steps_apart(self):
        circuit = Reservoir(rotation()).circuit([0.1, 0.2])
        assert [instruction.name for instruction in circuit.data] == ["ry", "barrier", "ry"]


class TestRefusals:
    @pytest.mark.parametrize(
        "observable",
        ["Z", "ZZZ", "ZQ", "iZZ", SparsePauliOp("ZZ", 1j), SparsePauliOp("ZZ", np.nan), 3],
        ids=str,
    )
    def test_bad_observable(self, observable):
        with pytest.raises((ValueError, TypeError), match="observable"):
            Reservoir(rotation(), [observable])

    @pytest.mark.parametrize("parity", [(1,), (2,), (3,), (-1,), (), (0.5,)], ids=str)
    def test_bad_parity(self, parity):
        step = rotation(2, 3)
        step.measure([0, 0, 1], [0, 1, 1])
        with pytest.raises((ValueError, TypeError), match="parit"):
            Reservoir(step, parities=[parity])

    @pytest.mark.parametrize("input_range", [(1, -1), (0, 0), (0, np.nan), (0, 1, 2), [(0, 1)] * 2])
    def test_bad_input_range(self, input_range):
        with pytest.raises(ValueError, match="input_range"):
            Reservoir(rotation(), input_range=input_range)

    @pytest.mark.parametrize("channels", [[], [U, U], [Parameter("v")]])
    def test_bad_channels(self, channels):
        with pytest.raises(ValueError, match="channels"):
            Reservoir(rotation(), channels=channels)

    @pytest.mark.parametrize("initial", [QuantumCircuit(3), rotation()], ids=["width", "parameter"])
    def test_bad_initial(self, initial):
        with pytest.raises(ValueError, match="initial"):
            Reservoir(rotation(), initial=initial)

    @pytest.mark.parametrize(
        "options",
        [
            {"observables": {"ZZ": 0.5, "XX": 2}},
            {"observables": {"ZZ", "XX"}},
            {"parities": {(0,), (1,)}},
            {"channels": (U + Parameter("v")).parameters},
        ],
        ids=["weights", "observables", "parities", "channels"],
    )
    def test_columns_in_a_set_or_a_mapping(self, options):
        step = rotation(2, 2)
        step.measure([0, 1], [0, 1])
        with pytest.raises(TypeError, match=f"{next(iter(options))} must be a list"):
            Reservoir(step, **options)

    @pytest.mark.parametrize("value", [np.nan, 1j, "1"])
    def test_bad_assigned_value(self, value):
        with pytest.raises((ValueError, TypeError), match=r"values\['u'\]"):
            Reservoir(rotation()).assign_parameters({U: value})

    def test_a_gate_without_a_definition(self):
        step = rotation()
        step.append(Gate("mystery", 1, []), [0])
        with pytest.raises(ValueError, match="mystery"):
            simulate(Reservoir(step), [0.1])

    def test_a_while_loop(self):
        step = rotation(1, 1)
        step.measure(0, 0)
        with step.while_loop((step.clbits[0], 1)):
            step.h(0)
            step.measure(0, 0)
        with pytest.raises(ValueError, match="while"):
            simulate(Reservoir(step, ["Z"]), [0.1])

    def test_a_condition_on_a_bit_that_the_step_has_not_yet_measured(self):
        step = rotation(1, 1)
        with step.if_test((step.clbits[0], 1)):
            step.x(0)
        step.measure(0, 0)
        with pytest.raises(ValueError, match="measure"):
            simulate(Reservoir(step), [0.1])


def test_a_step_that_transpiling_left_permuted_is_refused():
    step = QuantumCircuit(3)
    step.rx(Parameter("u"), 0)
    step.swap(0, 1)
    step.cx(1, 2)
    routed = transpile(step, basis_gates=["rx", "rz", "cx"], optimization_level=3)
    with pytest.raises(ValueError, match="step was transpiled and leaves its qubits permuted"):
        Reservoir(routed)
    unmoved = transpile(step, basis_gates=["rx", "rz", "cx"], optimization_level=0)
    expected = simulate(Reservoir(step), [0.3, 0.9])
    np.testing.assert_allclose(simulate(Reservoir(unmoved), [0.3, 0.9]), expected, atol=1e-12)

"""Gaps and faults in what a backend reports."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter
from qiskit.circuit.library import RZZGate
from qiskit.providers import QubitProperties
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit.transpiler import InstructionProperties
from qiskit_aer import AerSimulator
from qiskit_ibm_runtime.circuit import MidCircuitMeasure
from qiskit_ibm_runtime.fake_provider import FakeManilaV2

from qiskit_reservoir import Reservoir, simulate
from qiskit_reservoir.device.calibration import Calibration
from qiskit_reservoir.library import chain_reservoir, natural_reservoir

INPUTS = np.random.default_rng(0).uniform(-1, 1, 5)
MEASURED = natural_reservoir(1, readout="mid_circuit")


def line():
    return GenericBackendV2(6, coupling_map=[[k, k + 1] for k in range(5)], seed=1)


@pytest.mark.parametrize("gap", [None, InstructionProperties()])
@pytest.mark.parametrize(("name", "on"), [("cx", (2, 3)), ("measure", (2,)), ("sx", (2,))])
def test_a_missing_error_is_the_chips_worst(name, on, gap):
    lacking, worst = line(), line()
    others = [properties for key, properties in worst.target[name].items() if key != on]
    filled = InstructionProperties(max(p.duration for p in others), max(p.error for p in others))
    lacking.target.update_instruction_properties(name, on, gap)
    worst.target.update_instruction_properties(name, on, filled)
    for qubits in ([2, 3], None):
        ours, expected = (MEASURED.on_backend(backend, qubits) for backend in (lacking, worst))
        assert ours.physical_qubits == expected.physical_qubits
        assert_allclose(simulate(ours, INPUTS), simulate(expected, INPUTS), rtol=0, atol=1e-12)


def test_missing_lifetimes_are_the_chips_shortest():
    backend = line()
    known = backend.target.qubit_properties[1:]
    backend.target.qubit_properties = [QubitProperties(), *known]
    t1, t2 = (min(getattr(qubit, name) for qubit in known) for name in ("t1", "t2"))
    lifetimes = MEASURED.on_backend(backend, [0, 1]).noise.calibration.lifetimes
    assert lifetimes[0] == (t1, min(t2, 2 * t1))


def test_an_uncalibrated_mid_circuit_measurement_is_as_noisy_as_a_final_one():
    backend = line()
    backend.target.add_instruction(MidCircuitMeasure(), {(qubit,): None for qubit in range(6)})
    twin, ordinary = (MEASURED.on_backend(device, [1, 2]) for device in (backend, line()))
    assert twin.step.count_ops()["measure_2"] == 2
    assert_allclose(simulate(twin, INPUTS), simulate(ordinary, INPUTS), rtol=0, atol=1e-12)


def test_a_broken_mid_circuit_measurement_is_not_used():
    backend = line()
    errors = {(qubit,): InstructionProperties(1e-6, 0.01 if qubit else 1.0) for qubit in range(6)}
    backend.target.add_instruction(MidCircuitMeasure(), errors)
    counts = MEASURED.on_backend(backend, [0, 1]).step.count_ops()
    assert (counts["measure"], counts["measure_2"]) == (1, 1)


def test_a_fractional_gate_does_not_revive_a_dead_coupler():
    backend = line()
    for on in list(backend.target["cx"])[:-1]:
        backend.target.update_instruction_properties("cx", on, InstructionProperties(1e-7, 1.0))
    errors = {(k, k + 1): InstructionProperties(1e-7, 1e-6 + 0.1 * (k == 4)) for k in range(5)}
    backend.target.add_instruction(RZZGate(Parameter("angle")), errors)
    backend.target.update_instruction_properties("cx", (4, 5), InstructionProperties(1e-7, 0.1))
    assert set(MEASURED.on_backend(backend).physical_qubits) == {4, 5}


@pytest.mark.parametrize(
    ("duration", "unit", "ticks"), [(100, "dt", 96), (1, "dt", 16), (3, "us", 13_504)]
)
def test_delays_keep_to_the_devices_grid(duration, unit, ticks):
    step = QuantumCircuit(1)
    step.ry(Parameter("u"), 0)
    step.delay(duration, 0, unit=unit)
    twin = Reservoir(step).on_backend(FakeManilaV2())
    (delay,) = twin.step.get_instructions("delay")
    assert (delay.operation.duration, delay.operation.unit) == (ticks, "dt")


def test_aers_copy_of_a_backend_gives_the_same_twin():
    # The copy lacks the two readout errors apart, which only the extra noise uses.
    backend = FakeManilaV2()
    ours, copied = (
        chain_reservoir(3).on_backend(device, extra_noise=False)
        for device in (backend, AerSimulator.from_backend(backend))
    )
    assert ours.physical_qubits == copied.physical_qubits
    assert_allclose(simulate(ours, INPUTS), simulate(copied, INPUTS), rtol=0, atol=1e-12)


def test_instructions_have_one_order_in_every_process():
    instructions = list(Calibration.of(FakeManilaV2(), [2, 1, 0]).instructions)
    assert instructions == sorted(instructions)

"""A job for each stated limit, with sizes that fall from far beyond it to well inside."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter
from qiskit.circuit.library import PauliEvolutionGate, UnitaryGate
from qiskit.quantum_info import random_statevector, random_unitary

import qiskit_reservoir as qr
from qiskit_reservoir import Reservoir, Stream, analysis, library, primitives

U = Parameter("u")
INPUTS = [0.3, -0.5]


@dataclass(frozen=True)
class Limit:
    """``job(size)`` for falling ``sizes``. The last must fit in 256 MiB, with the first refused.

    Attributes:
        refusal: What the error's message must match.
    """

    job: Callable
    sizes: Sequence
    refusal: str = "too large for memory"


LIMITS: dict[str, Limit] = {}


def limit(sizes, **options):
    def register(job):
        LIMITS[job.__name__] = Limit(job, list(sizes), **options)
        return job

    return register


def widths(first, last):
    return range(first, last - 1, -1)


def counts(first, last):
    """Each is 10% below the one before, so the first that is accepted is close to the limit."""
    return np.geomspace(first, last, int(np.log(first / last) / 0.1)).astype(int).tolist()


def chain(width, *, reset=False, clbits=0):
    """Qubits that all interact, of which the first takes the input."""
    step = QuantumCircuit(width, clbits)
    if reset:
        step.reset(0)
    step.ry(U, 0)
    for qubit in range(width - 1):
        step.rxx(0.9, qubit, qubit + 1)
        step.ryy(0.7, qubit, qubit + 1)
        step.ry(0.4, qubit + 1)
    if clbits:
        step.measure(range(clbits), range(clbits))
    return step


def separate(width):
    step = QuantumCircuit(width)
    step.ry(U, range(width))
    return step


def simulate(reservoir, inputs=INPUTS, **options):
    return qr.simulate(reservoir, inputs, progress=False, **options)


@limit([156, 40, *widths(16, 10)])
def connected_qubits(width):
    simulate(Reservoir(chain(width)))


@limit([40, *widths(16, 10)])
def connected_qubits_in_a_stream(width):
    stream = Stream(Reservoir(chain(width, reset=True)), progress=False)
    for _ in range(3):
        stream.run(INPUTS)


@limit([40, *widths(16, 9)])
def connected_qubits_from_a_circuit(width):
    simulate(Reservoir(chain(width), initial=chain(width).assign_parameters([0.3])))


@limit([20, *widths(14, 9)])
def hamiltonian_qubits(width):
    hamiltonian = library.sk_hamiltonian(width, seed=0)
    simulate(library.hamiltonian_reservoir(hamiltonian, virtual_nodes=4), INPUTS * 8)


@limit([40, *widths(14, 9)])
def state_of_a_stream(width):
    stream = Stream(Reservoir(separate(width)))
    stream.run(INPUTS)
    assert stream.state.num_qubits == width


@limit([20, *widths(14, 9)])
def entangled_initial_state(width):
    simulate(Reservoir(separate(width)), initial_state=random_statevector(2**width, seed=0))


@limit(counts(2e6, 2e5))
def result_rows(rows):
    simulate(Reservoir(chain(1), ["Z", "X"] * 32), np.zeros(rows))


@limit([10**12, *counts(1e7, 1e5)])
def shots_of_a_measuring_step(shots):
    simulate(Reservoir(chain(3, clbits=1)), shots=shots, seed=0)


@limit([10**12, *counts(1e7, 1e5)])
def shots_in_a_stream(shots):
    stream = Stream(Reservoir(chain(3, clbits=1)), shots=shots, seed=0, progress=False)
    for _ in range(2):
        stream.run(INPUTS)


@limit([10**12, *counts(1e8, 1e6)])
def shots_across_components(shots):
    simulate(Reservoir(separate(3), ["ZZZ"]), shots=shots, seed=0)


@limit([10**7, *counts(1e6, 1e3)])
def unrolled_steps(rows):
    step = chain(4)
    step.u(U, 2 * U, 3 * U, range(4))
    Reservoir(step).circuit(np.zeros(rows))


@limit(counts(1e6, 1e3))
def unrolled_steps_with_feedback(rows):
    step = chain(4, clbits=4)
    with step.if_test((0, 1)):
        step.rx(U, 1)
    Reservoir(step).circuit(np.zeros(rows))


@limit(counts(1e6, 1e3))
def unrolled_measurements(rows):
    Reservoir(chain(2, clbits=2)).circuit(np.zeros(rows))


@limit(counts(1e6, 1e3))
def unrolled_nested_steps(rows):
    step = QuantumCircuit(4).compose(chain(4), wrap=True)
    step.append(PauliEvolutionGate(library.sk_hamiltonian(4, seed=0), U), range(4))
    Reservoir(step).circuit(np.zeros(rows))


@limit(widths(12, 10), refusal="limit is 10")
def clbits_in_a_condition(clbits):
    step = QuantumCircuit(1, clbits)
    step.ry(U, 0)
    step.measure([0] * clbits, range(clbits))
    with step.if_test((step.cregs[0], 0)):
        step.x(0)
    simulate(Reservoir(step, ["Z"]))


@limit([30, *widths(8, 5)])
def step_ptm_qubits(width):
    analysis.step_ptm(Reservoir(chain(width)), 0.3)


@limit([30, *widths(8, 4)], refusal="1 to 6 qubits|too large for memory")
def extract_ptm_qubits(width):
    analysis.extract_ptm(chain(width).assign_parameters([0.3]))


@limit([40, *widths(10, 5)], refusal="too large")
def exact_capacity_qubits(width):
    analysis.exact_capacity(Reservoir(chain(width, reset=True)))


@limit([40, *widths(14, 7)])
def echo_state_qubits(width):
    assert analysis.echo_state(Reservoir(chain(width, reset=True)), seed=0).holds is not False


@limit([30, 8, 4, 3], refusal="500,000|too large for memory")
def estimated_capacity_degree(degree):
    inputs = np.random.default_rng(0).uniform(-1, 1, 20_000)
    analysis.estimate_capacity(inputs, inputs[:, None], max_degree=degree, max_delay=70)


@limit([10**12, *counts(1e9, 1e6)])
def sampler_shots(shots):
    circuit = chain(2, clbits=2).assign_parameters([0.3])
    primitives.ReservoirSampler(seed=0).run([circuit], shots=shots).result()


@limit([40, *widths(16, 9)])
def sampler_qubits(width):
    circuit = chain(width).assign_parameters([0.3]).repeat(width).decompose()
    circuit.measure_all()
    primitives.ReservoirSampler(seed=0).run([circuit], shots=10).result()


@limit([(24, 10**12), (24, 10), (2, 10)])
def sampler_clbits(size):
    """A shallow chain is cheap at any width, though the distribution of its outcomes is not."""
    circuit = chain(size[0], clbits=size[0]).assign_parameters([0.3])
    primitives.ReservoirSampler(seed=0).run([circuit], shots=size[1]).result()


@limit(counts(4e6, 5e4))
def training_rows(rows):
    from qiskit_reservoir.learning import ReservoirRegressor

    inputs = np.sin(np.arange(rows))
    ReservoirRegressor(Reservoir(chain(2, reset=True), ["ZI", "XX"] * 16)).fit(inputs, inputs)


@limit([10**12, *counts(1e9, 1e6)])
def forecast_horizon(horizon):
    from qiskit_reservoir.learning import ReservoirForecaster

    model = ReservoirForecaster(library.chain_reservoir(2), difference=False, jitter=0)
    model.fit(np.sin(np.arange(60))).forecast(horizon)


@limit([30, *widths(5, 3)], refusal="at most 3")
def tomography_qubits(width):
    from qiskit_reservoir.experiments import StepTomography

    assert StepTomography(Reservoir(chain(width)), 0.3).circuits()


@limit(widths(8, 4), refusal="at most 6 qubits")
def dense_gate_on_a_device(width):
    from qiskit.providers.fake_provider import GenericBackendV2

    step = chain(width)
    step.append(UnitaryGate(random_unitary(2**width, seed=0)), step.qubits)
    Reservoir(step).on_backend(GenericBackendV2(width, seed=0), range(width))


@limit([30, *widths(7, 3)], refusal="at most 5|too large for memory")
def random_channel_qubits(width):
    library.random_cptp_reservoir(width, seed=0)

"""What we assume of simulators' seeds. `seeding` sets the private ``_seed`` of two samplers."""

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter
from qiskit.primitives import BackendSamplerV2, StatevectorSampler
from qiskit_aer import AerSimulator
from qiskit_aer.primitives import SamplerV2 as AerSampler
from qiskit_ibm_runtime import SamplerV2

from qiskit_reservoir import Reservoir
from qiskit_reservoir.primitives import JobLimits, ReservoirEstimator
from qiskit_reservoir.primitives.estimator.destination import Destination
from qiskit_reservoir.primitives.estimator.seeding import AER_STRIDE, run_independently

SEED = {"seed_simulator": 5}
SEEDED = {
    "statevector": lambda: StatevectorSampler(seed=5),
    "aer": lambda: AerSampler(seed=5),
    "aer's run options": lambda: AerSampler(options={"run_options": SEED}),
    "aer's backend options": lambda: AerSampler(options={"backend_options": SEED}),
    "qiskit": lambda: BackendSamplerV2(backend=AerSimulator(), options=SEED),
    "qiskit's backend": lambda: BackendSamplerV2(backend=AerSimulator(**SEED)),
    "runtime": lambda: SamplerV2(AerSimulator(), options={"simulator": SEED}),
}


def coins():
    circuit = QuantumCircuit(1, 2)
    for clbit in range(2):
        circuit.h(0)
        circuit.measure(0, clbit)
    return circuit


def shares_shots(first, second):
    """Whether 24 shots in a row of ``second`` are also in ``first``."""
    return any(second.tobytes()[k : k + 24] in first.tobytes() for k in range(len(second) - 24))


@pytest.mark.parametrize("name", SEEDED)
def test_each_job_has_its_own_shots_and_the_seed_repeats_them(name):
    step = QuantumCircuit(1)
    step.ry(Parameter("u"), 0)
    estimator = ReservoirEstimator(SEEDED[name](), limits=JobLimits(executions=200))
    first, second = (estimator.run([(Reservoir(step), [1.5])], shots=400) for _ in range(2))
    one, other = (job.result()[0].data.c for job in first.jobs)
    assert one != other
    assert [one, other] == [job.result()[0].data.c for job in second.jobs]


def test_aer_repeats_the_last_circuits_shots_after_its_stride():
    results = AerSampler().run([coins()] * 2, shots=AER_STRIDE + 50).result()
    first, second = (result.data.c.array for result in results)
    np.testing.assert_array_equal(first[AER_STRIDE:], second[:50])


@pytest.mark.parametrize("as_rows", [False, True])
@pytest.mark.parametrize("build", [AerSampler, SEEDED["aer"], SEEDED["runtime"]])
def test_no_two_circuits_share_shots(build, as_rows):
    circuit = coins()
    circuit.metadata = {"kept": True}
    if as_rows:
        circuit.rz(Parameter("a"), 0)
    pubs = [(circuit, np.zeros((2, 1)))] if as_rows else [(circuit,)] * 2
    results = run_independently(Destination(build()), pubs, 2501, 0).result()
    first, second = np.reshape([result.data.c.array for result in results], (2, 2501))
    assert not shares_shots(first, second)
    assert results[-1].metadata["circuit_metadata"] == {"kept": True}


def test_aers_backend_is_found_although_it_is_private():
    backend = AerSimulator(method="density_matrix")
    assert Destination(AerSampler.from_backend(backend)).backend is backend

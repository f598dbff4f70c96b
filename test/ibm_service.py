"""Runtime's own client code for a real device, with a stand-in where the network would be.

`device` is a real ``IBMBackend``, so ``SamplerV2`` takes the path of paid jobs: its encoder, JSON,
``RuntimeJobV2`` and its decoders. The stand-in checks each circuit with Runtime's validators, and
takes the shots from `ReservoirSampler`.
"""

import json
import uuid
from pathlib import Path

from ibm_quantum_schemas.common import CompressedTensorModel
from qiskit.primitives import SamplerPub
from qiskit_ibm_runtime import IBMBackend, RuntimeEncoder, RuntimeJobV2
from qiskit_ibm_runtime.executor import Executor
from qiskit_ibm_runtime.quantum_program.params_converters import QUANTUM_PROGRAM_PARAMS_CONVERTERS
from qiskit_ibm_runtime.utils import validations
from qiskit_ibm_runtime.utils.backend_decoder import configuration_from_server_data

from qiskit_reservoir.primitives import ReservoirSampler

COMPLETED = {"status": "Completed"}
FAILED = {"status": "Failed", "reason": "a fault of the device"}
RAN_TOO_LONG = {"status": "Cancelled", "reason": "ran too long", "reason_code": 1305}


def device(fake, *, fractional=False, faulty=(), states=None):
    """A device with a fake backend's data. ``states`` gives a job's number its state."""
    folder = Path(fake.dirname)
    raw = json.loads((folder / fake.conf_filename).read_text())
    service = Service(folder / fake.props_filename, faulty, states or {})
    service.backend = IBMBackend(
        configuration_from_server_data(raw, use_fractional_gates=fractional), service, service
    )
    service.backend.options.use_fractional_gates = fractional
    return service.backend


class Service:
    """Stands in for ``QiskitRuntimeService`` and for its API client.

    Attributes:
        received: For each job, the PUBs and the options that arrived.
        uploads: Each job's JSON.
    """

    is_local = False

    def __init__(self, properties, faulty, states):
        self._properties, self._faulty, self._states = properties, faulty, states
        self._jobs, self.received, self.uploads = {}, [], []

    def job(self, job_id):
        return RuntimeJobV2(self.backend, self, job_id, "executor", self)

    def _run(self, program_id, inputs, **_options):
        assert program_id == "executor"
        self.uploads.append(json.dumps(inputs, cls=RuntimeEncoder))
        converter = QUANTUM_PROGRAM_PARAMS_CONVERTERS[Executor._SCHEMA_VERSION]
        program, options = converter.decoder(converter.model.model_validate_json(self.uploads[-1]))
        pubs = [
            SamplerPub.coerce((item.circuit, item.circuit_arguments), program.shots)
            for item in program.items
        ]
        validations.validate_classical_registers(pubs)
        validations.validate_rzz_pubs(pubs)
        validations.validate_isa_circuits([pub.circuit for pub in pubs], self.backend.target)
        for pub in pubs if self._faulty else ():
            self.backend.check_faulty(pub.circuit)
        number = len(self.received)
        self.received.append((pubs, options))
        results = ReservoirSampler(self.backend, seed=number).run(pubs).result()
        sent = json.loads(self.uploads[-1])["quantum_program"]
        download = {
            "schema_version": Executor._SCHEMA_VERSION,
            "data": [{"results": _registers(result), "metadata": {}} for result in results],
            "metadata": {"chunk_timing": []},
            "passthrough_data": sent["passthrough_data"],
            "semantic_role": sent["semantic_role"],
        }
        job_id = uuid.uuid4().hex
        self._jobs[job_id] = self._states.get(number, COMPLETED), json.dumps(download)
        return self.job(job_id)

    def job_get(self, job_id):
        return {"state": self._jobs[job_id][0]}

    def job_results(self, job_id):
        state, download = self._jobs[job_id]
        return download if state == COMPLETED else ""

    def backend_properties(self, _name, **_options):
        properties = json.loads(self._properties.read_text())
        for qubit in self._faulty:
            entries = properties["qubits"][qubit]
            entries.append({**entries[0], "name": "operational", "unit": "", "value": 0})
        return properties


def _registers(result):
    """In reverse, since the schema promises no order."""
    return {
        name: CompressedTensorModel.from_numpy(bits.to_bool_array(order="little")).model_dump(
            mode="json"
        )
        for name, bits in reversed(list(result.data.items()))
    }

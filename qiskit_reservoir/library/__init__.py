"""Ready-made encodings, Hamiltonians and reservoirs."""

from qiskit_reservoir.library.chain import ChainTemplate, chain_reservoir, chain_template
from qiskit_reservoir.library.cptp import nearest_channel, random_cptp_reservoir
from qiskit_reservoir.library.damped import damped_reservoir
from qiskit_reservoir.library.encoding import reset_encoding
from qiskit_reservoir.library.feedback import FeedbackReservoir, feedback_reservoir
from qiskit_reservoir.library.hamiltonian import hamiltonian_reservoir, sk_hamiltonian
from qiskit_reservoir.library.memory_readout import memory_readout_reservoir
from qiskit_reservoir.library.multiplex import multiplex
from qiskit_reservoir.library.multiplicative import multiplicative_reservoir
from qiskit_reservoir.library.natural import natural_reservoir
from qiskit_reservoir.library.weak import weakly_measured

__all__ = [
    "ChainTemplate",
    "FeedbackReservoir",
    "chain_reservoir",
    "chain_template",
    "damped_reservoir",
    "feedback_reservoir",
    "hamiltonian_reservoir",
    "memory_readout_reservoir",
    "multiplex",
    "multiplicative_reservoir",
    "natural_reservoir",
    "nearest_channel",
    "random_cptp_reservoir",
    "reset_encoding",
    "sk_hamiltonian",
    "weakly_measured",
]

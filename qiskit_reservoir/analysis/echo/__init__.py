"""Whether a reservoir forgets its initial state, and how fast."""

from .indicators import Indicators, echo_indicators
from .result import EchoState, echo_state
from .theorem import TheoremConditions
from .worst_case import SchurCertificate

__all__ = [
    "EchoState",
    "Indicators",
    "SchurCertificate",
    "TheoremConditions",
    "echo_indicators",
    "echo_state",
]

"""What a sampler runs on, and whether a reservoir may go there."""

from collections.abc import Iterable
from numbers import Integral
from typing import Any

from qiskit.primitives import BaseEstimatorV2, StatevectorSampler
from qiskit.providers import BackendV2
from qiskit.transpiler import Target

from ...circuits.actions import Action, Applied, KrausMap, Measurement, ResetQubit, walk
from ...circuits.kinds import is_measure, is_reset
from ...device.calibration import is_broken, is_device, is_same_device
from ...reservoir import specification_of
from ..sampler import ReservoirSampler
from .pubs import Pub

_DEFAULT_SHOTS = 4096


def option(sampler: Any, path: str) -> Any:
    """The sampler's option with this dotted name, or ``None`` if it has none."""
    value = sampler
    for name in ("options", *path.split(".")):
        value = getattr(value, name, None)
    return value


def comes_from(instance: Any, *modules: str) -> bool:
    """Whether a class of ``instance`` is from one of these modules, without importing them."""
    return any(base.__module__.startswith(modules) for base in type(instance).__mro__)


def is_simulated(backend: Any) -> bool:
    """Whether ``backend`` is one of Aer's, or one of Qiskit's or Runtime's imitations."""
    return comes_from(
        backend, "qiskit_aer", "qiskit_ibm_runtime.fake_provider", "qiskit.providers.fake"
    )


def default_shots(sampler: Any, otherwise: int = _DEFAULT_SHOTS) -> int:
    """The shots for a run that names none."""
    named = getattr(sampler, "default_shots", option(sampler, "default_shots"))
    return int(named) if isinstance(named, Integral) else otherwise


def checked_sampler(sampler: Any) -> Any:
    """A user's ``sampler`` argument."""
    if (
        isinstance(sampler, BackendV2 | BaseEstimatorV2 | type)
        or not callable(getattr(sampler, "run", None))
        or comes_from(sampler, "qiskit_ibm_runtime.session")
    ):
        raise TypeError(
            f"sampler must be a V2 sampler, not {type(sampler).__name__}. For a backend, Batch or "
            "Session, pass SamplerV2(mode=...)."
        )
    return sampler


class Destination:
    """A sampler, and what can be found out about it.

    Attributes:
        sampler: The user's.
        device: Its backend, if that has calibrated qubits.
        target: The instructions that it takes, if it says.
    """

    def __init__(self, sampler: Any) -> None:
        self.sampler = sampler
        # The V2 interface has no backend. Runtime has a method, Qiskit a property, and Aer neither.
        backend: Any = getattr(sampler, "backend", getattr(sampler, "_backend", None))
        backend = backend() if callable(backend) else backend
        self._backend = backend if isinstance(backend, BackendV2) else None
        self.target: Target | None = None if self._backend is None else backend.target
        self.device = backend if is_device(self._backend) else None
        if self.device is None and comes_from(backend, "qiskit_aer"):
            from qiskit_aer import AerSimulator

            # A noise model narrows Aer's target, but not what it can run.
            self.target = AerSimulator(method=backend.options.get("method", "automatic")).target
        if option(sampler, "execution.meas_type") not in (None, "classified"):
            raise ValueError("sampler.options.execution.meas_type must be 'classified'.")
        if option(sampler, "execution.init_qubits") is False:
            raise ValueError(
                "sampler.options.execution.init_qubits must be True, or each shot would start "
                "from the state that the last one left."
            )

    @property
    def is_simulated(self) -> bool:
        """Whether the backend imitates a device, or is none."""
        return is_simulated(self._backend)

    @property
    def is_hardware(self) -> bool:
        """Whether a real device takes the shots."""
        imitates = self.is_simulated or isinstance(self.sampler, ReservoirSampler)
        return self.device is not None and not imitates

    @property
    def rep_delay(self) -> float:
        """The seconds between shots."""
        chosen = option(self.sampler, "execution.rep_delay")
        if isinstance(chosen, int | float):
            return float(chosen)
        return float(getattr(self.device, "default_rep_delay", None) or 0.0)

    def layout(self, pub: Pub) -> tuple[tuple[int, ...], int] | None:
        """The qubits and the width to which the circuits of ``pub`` are widened, if any."""
        qubits = pub.reservoir.physical_qubits
        if qubits is None or isinstance(self.sampler, StatevectorSampler):
            return None
        return qubits, max(qubits) + 1 if self.device is None else self.device.num_qubits

    def check_reservoir(self, pub: Pub) -> None:
        """Refuse a reservoir that is meant for another place, or that would get wrong numbers."""
        placed_on = pub.reservoir.backend_name
        if self.device is not None and placed_on is None:
            raise ValueError(
                f"{pub.name} has a reservoir that is not placed, but the sampler runs on "
                f"{self.device.name}. Use reservoir.on_backend(backend)."
            )
        if self.device is not None and not is_same_device(placed_on, self.device):
            raise ValueError(
                f"{pub.name} has a reservoir that is placed on {placed_on}, but the sampler runs "
                f"on {self.device.name}. Use on_backend with the sampler's backend."
            )
        if isinstance(self.sampler, StatevectorSampler) and _is_mixing(pub):
            raise ValueError(
                f"{pub.name} resets, measures or has a Kraus channel, and StatevectorSampler would "
                "draw every shot from one trajectory. Use ReservoirSampler or Aer's SamplerV2."
            )

    def check_instructions(self, pub: Pub, instructions: Iterable[Action]) -> None:
        """Refuse what the backend cannot run; Runtime would queue it first."""
        if (qubits := pub.reservoir.physical_qubits) is None or self.target is None:
            return
        runs_on_aer = self.is_simulated and self.sampler.run.__module__.startswith(
            ("qiskit.", "qiskit_aer", "qiskit_ibm_runtime")
        )
        for applied in walk(instructions):
            if not isinstance(applied, Applied) or applied.instruction.name == "barrier":
                continue
            op, on = applied.instruction, tuple(qubits[q] for q in applied.qubits)
            name = op.name
            if runs_on_aer and (is_measure(op) or is_reset(op)) and "_" in name:
                raise ValueError(
                    f"{pub.name} uses '{name}', which Aer and Runtime's local mode cannot run. Use "
                    "ReservoirSampler(backend), or on_backend(..., mid_circuit_instructions=False)."
                )
            if self.device is None or not on:
                continue
            if not self.target.instruction_supported(name, None if name == "if_else" else on):
                raise ValueError(
                    f"{pub.name} has '{name}' on qubits {on}, which {self.device.name} does not "
                    "support. Use on_backend with the sampler's backend."
                )
            if is_broken(self.target[name].get(on)):
                part = f"the coupler {on}" if len(on) == 2 else f"'{name}' on qubit {on[0]}"
                raise ValueError(
                    f"{pub.name} uses {part}, which {self.device.name} reports as broken. Use "
                    "on_backend again, with working qubits."
                )


def _is_mixing(pub: Pub) -> bool:
    specification = specification_of(pub.reservoir.with_noise(None))
    used: set[int] = set()
    for action in specification.initial_actions:
        qubits: Any = getattr(action, "qubits", ())
        if isinstance(action, KrausMap) or (isinstance(action, ResetQubit) and qubits[0] in used):
            return True
        used.update(() if isinstance(action, ResetQubit) else qubits)
    mixing = KrausMap | Measurement | ResetQubit
    return any(isinstance(action, mixing) for action in specification.step_actions)

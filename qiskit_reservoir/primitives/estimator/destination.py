"""What a sampler runs on, and whether a reservoir may go there."""

import math
from collections.abc import Iterable
from functools import cached_property
from numbers import Integral
from typing import Any

from qiskit.primitives import BaseEstimatorV2, StatevectorSampler
from qiskit.providers import BackendV2
from qiskit.transpiler import Target

from ...circuits.actions import Action, Applied, Branch, KrausMap, Measurement, ResetQubit, walk
from ...circuits.kinds import is_measure, is_reset
from ...device.calibration import durations_and_errors, is_broken, is_device, is_same_device
from ...reservoir import Reservoir, specification_of
from ..protocols import Layout
from ..sampler import ReservoirSampler
from .pubs import Pub

_DEFAULT_SHOTS = 4096
# For a backend that reports none, such as Aer's copy of a device: that of most of IBM's.
_USUAL_REP_DELAY = 250e-6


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
        backend: Its backend, if it has one.
        device: That backend, if it has calibrated qubits.
        target: The instructions that it takes, if it says.
    """

    def __init__(self, sampler: Any) -> None:
        self.sampler = sampler
        # The V2 interface has no backend. Runtime has a method, Qiskit a property, and Aer neither.
        backend: Any = getattr(sampler, "backend", getattr(sampler, "_backend", None))
        backend = backend() if callable(backend) else backend
        self.backend = backend if isinstance(backend, BackendV2) else None
        self.target: Target | None = None if self.backend is None else backend.target
        self.device = backend if is_device(self.backend) else None
        if self.device is None and comes_from(backend, "qiskit_aer"):
            from qiskit_aer import AerSimulator

            # A noise model narrows Aer's target, but not what it can run.
            self.target = AerSimulator(method=backend.options.get("method", "automatic")).target
        self._twirls = bool(
            option(sampler, "twirling.enable_gates") or option(sampler, "twirling.enable_measure")
        )
        self._checked: set[tuple[str, tuple[int, ...]]] = set()
        self._check_options()

    @property
    def is_simulated(self) -> bool:
        """Whether the backend imitates a device, or is none."""
        return is_simulated(self.backend)

    @property
    def runs_on_aer(self) -> bool:
        """Whether one of Qiskit's, Aer's or Runtime's samplers takes the shots from Aer."""
        package = (getattr(self.sampler.run, "__module__", None) or "").partition(".")[0]
        return self.is_simulated and package in ("qiskit", "qiskit_aer", "qiskit_ibm_runtime")

    @property
    def is_hardware(self) -> bool:
        """Whether a real device takes the shots."""
        imitates = self.is_simulated or isinstance(self.sampler, ReservoirSampler)
        return self.device is not None and not imitates

    @cached_property
    def seconds_between_shots(self) -> float:
        """The repetition delay, and the reset with which a device begins each shot."""
        if self.device is None:
            return 0.0
        delay = option(self.sampler, "execution.rep_delay")
        if delay is None:
            delay = getattr(self.device, "default_rep_delay", None) or _USUAL_REP_DELAY
        resets = durations_and_errors(self.device.target, "reset").values()
        return float(delay + max((duration for duration, _ in resets), default=0.0))

    def batches(self, shots: int) -> tuple[int, int]:
        """How many circuits Runtime makes of one, and each one's shots; twirling rounds them up."""
        if not self._twirls:
            return 1, shots
        count = option(self.sampler, "twirling.num_randomizations")
        each = option(self.sampler, "twirling.shots_per_randomization")
        if count != "auto":
            return count, -(-shots // count)
        each = max(64, -(-shots // 32)) if each == "auto" else each
        return -(-shots // each), each

    def layout(self, reservoir: Reservoir) -> Layout | None:
        """Where the circuits of ``reservoir`` go, if it is placed."""
        qubits = reservoir.physical_qubits
        if qubits is None or isinstance(self.sampler, StatevectorSampler):
            return None
        return Layout(qubits, max(qubits) + 1 if self.device is None else self.device.num_qubits)

    def _check_options(self) -> None:
        sampler = self.sampler
        if option(sampler, "execution.meas_type") not in (None, "classified"):
            raise ValueError("sampler.options.execution.meas_type must be 'classified'.")
        if option(sampler, "execution.init_qubits") is False:
            raise ValueError(
                "sampler.options.execution.init_qubits must be True, or each shot would start "
                "from the state that the last one left."
            )
        if (delay := option(sampler, "execution.rep_delay")) is not None:
            low, high = getattr(self.device, "rep_delay_range", None) or (0, math.inf)
            if not low * (1 - 1e-9) <= delay <= high * (1 + 1e-9):
                raise ValueError(
                    f"sampler.options.execution.rep_delay must be from {low:g} to {high:g} "
                    f"seconds, not {delay:g}."
                )
        sizes = ("twirling.num_randomizations", "twirling.shots_per_randomization")
        if self._twirls and "auto" not in [option(sampler, name) for name in sizes]:
            raise ValueError(
                "sampler.options.twirling sets both num_randomizations and "
                "shots_per_randomization, so Runtime would ignore shots. Leave one as 'auto'."
            )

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
        self._check_step(pub)

    def _check_step(self, pub: Pub) -> None:
        actions = list(walk(specification_of(pub.reservoir).step_instructions))
        branches = [action for action in actions if isinstance(action, Branch)]
        if self._twirls and any(isinstance(action, Measurement) for action in actions):
            raise ValueError(
                f"{pub.name} measures within its step, which Runtime cannot twirl. Turn "
                "sampler.options.twirling off."
            )
        if branches and option(self.sampler, "dynamical_decoupling.enable"):
            raise ValueError(
                f"{pub.name} has an if_test, which Runtime cannot decouple. Turn "
                "sampler.options.dynamical_decoupling off."
            )
        bodies = (action for branch in branches for action in branch.when_true + branch.when_false)
        # IBM's guide "Execute dynamic circuits" says so; neither the target nor Runtime checks it.
        if comes_from(self.device, "qiskit_ibm_runtime") and any(
            isinstance(action, Branch | Measurement | ResetQubit) for action in walk(bodies)
        ):
            raise ValueError(
                f"{pub.name} has a measurement, a reset or another if_test inside an if_test, "
                "which IBM's devices cannot run. Put only gates there."
            )

    def check_instructions(self, pub: Pub, instructions: Iterable[Action]) -> None:
        """Refuse what the backend cannot run; Runtime would queue it first."""
        if (qubits := pub.reservoir.physical_qubits) is None or self.target is None:
            return
        for applied in walk(instructions):
            if not isinstance(applied, Applied) or applied.instruction.name == "barrier":
                continue
            op, on = applied.instruction, tuple(qubits[q] for q in applied.qubits)
            name = op.name
            if "_" in name and (is_measure(op) or is_reset(op)) and self.runs_on_aer:
                raise ValueError(
                    f"{pub.name} uses '{name}', which Aer and Runtime's local mode cannot run. Use "
                    "ReservoirSampler(backend), or on_backend(..., mid_circuit_instructions=False)."
                )
            if self.device is None or not on or (name, on) in self._checked:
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
            self._checked.add((name, on))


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

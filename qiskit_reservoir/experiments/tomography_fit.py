"""From tomography counts to a transfer matrix that is free of readout error.

Linear inversion gives ``M O P`` for the steps ``O`` between a faulty preparation ``P`` and a faulty
measurement ``M``, and ``M P`` with no step. Their quotient, ``P^-1 O P``, holds no ``M`` and has
exactly the eigenvalues of ``O``. Nothing projects it onto physical channels, which would bias it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cache, lru_cache, reduce
from typing import Any, NamedTuple

import numpy as np
from qiskit.quantum_info import pauli_basis
from qiskit_experiments.library.tomography.basis import (
    Pauli6PreparationBasis,
    PauliMeasurementBasis,
)
from scipy import stats

from ..analysis import TransferMatrix
from .lengths import Measured, Squares, length_of

# With opposite states in the basis, a faulty initialisation shrinks the sphere but cannot shift it.
PREPARATIONS, MEASUREMENTS = Pauli6PreparationBasis(), PauliMeasurementBasis()
NUM_PREPARATIONS, NUM_MEASUREMENTS = 6, 3

_REPLICAS = 200
# A value is told from shot noise at this many standard errors.
_SIGNIFICANT = 3.0
# Traces of this many powers are tested, each a little more strictly since there are several.
_POWERS, _SIGNIFICANT_TRACE = 16, 3.5


class Estimate(NamedTuple):
    """A measured number.

    Attributes:
        value: The estimate.
        error: Its standard error: two of them on each side span the interval.
        low: The lower end of a 95% interval.
        high: Its upper end.
        problem: Why the value cannot be told from shot noise, or empty if it can.
    """

    value: float
    error: float
    low: float
    high: float
    problem: str

    @property
    def quality(self) -> str:
        """``"good"``, or ``"bad"`` if there is a problem."""
        return "bad" if self.problem else "good"


@dataclass(frozen=True, eq=False, repr=False)
class MeasuredTransferMatrix(TransferMatrix):
    """A transfer matrix from tomography, corrected for preparation and readout.

    Each element is unbiased, up to terms that fall as ``1 / shots``. The spectral radius and other
    functions of the matrix are not: shot noise raises them, so quote the experiment's own results.

    Attributes:
        errors: The standard error of each element.
        num_steps: The number of steps that the matrix spans.
    """

    errors: np.ndarray
    num_steps: int

    def __post_init__(self) -> None:
        super().__post_init__()
        errors = np.array(self.errors, dtype=float)
        errors.setflags(write=False)
        object.__setattr__(self, "errors", errors)

    def __reduce__(self) -> tuple:
        return type(self), tuple(self.__json_encode__().values())

    def __json_encode__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @classmethod
    def __json_decode__(cls, value: dict[str, Any]) -> "MeasuredTransferMatrix":
        return cls(**value)


class StepFit(NamedTuple):
    """What tomography finds.

    Attributes:
        transfer: The transfer matrix of all the steps together, or ``None`` if the fit failed.
        spectral_radius: That of one step's linear part.
        coherence_influx: The length of ``transfer``'s influx, without shot noise's share.
    """

    transfer: MeasuredTransferMatrix | None
    spectral_radius: Estimate
    coherence_influx: Estimate

    @classmethod
    def failed(cls, problem: str) -> "StepFit":
        """No numbers, and the reason."""
        nothing = Estimate(np.nan, np.nan, np.nan, np.nan, problem)
        return cls(None, nothing, nothing)


def fit_steps(counts: np.ndarray, num_steps: int, pulse_decay: Sequence[float]) -> StepFit:
    """Fit the counts of ``n`` qubits. The same counts always give the same fit.

    Args:
        counts: Of shape ``(2, 6**n, 3**n, 2**n)``: without and with the steps, by preparation,
            measurement and outcome. Qubit 0 is the least significant digit of each index.
        num_steps: How often the step was repeated.
        pulse_decay: Each qubit's chance of relaxing during one pulse. That shifts the prepared
            states in a way that no data can tell from influx, so it widens the errors.
    """
    width = len(pulse_decay)
    shots = counts.sum(axis=-1, keepdims=True)
    if not shots.all():
        return StepFit.failed(f"{(shots == 0).sum()} of the {shots.size} circuits have no data")
    # An outcome that never came up is not impossible, so replicas are drawn as if it might have.
    smoothed = (counts + 0.5**width) / (shots + 1)
    normal, roots = _draws(counts.shape), np.sqrt(smoothed)
    # These have the covariance of the frequencies, and are far quicker to draw than counts.
    drawn = (normal - roots * np.vecdot(normal, roots)[..., None]) * (roots / np.sqrt(shots))
    reference, stepped = linear_inversion(counts / shots)
    noise = linear_inversion(drawn)
    if np.linalg.svd(reference)[1][-1] < 2 * np.linalg.norm(noise[:16, 0], 2, (1, 2)).mean():
        return StepFit.failed(
            "the prepared states cannot be told apart even with no step: the readout is broken, "
            "or the shots are too few"
        )
    matrix = np.linalg.solve(reference, stepped)
    replicas = np.linalg.solve(reference + noise[:, 0], stepped + noise[:, 1])
    shifts = np.random.default_rng(1).normal(size=(_REPLICAS, width)) * pulse_decay
    replicas = _shifts(shifts) @ replicas @ _shifts(-shifts)
    for matrices in (matrix, replicas):
        matrices[..., 0, :] = np.eye(4**width)[0]
    return StepFit(
        MeasuredTransferMatrix(matrix, tuple(range(width)), replicas.std(0, ddof=1), num_steps),
        _spectral_radius(matrix[1:, 1:], replicas[:, 1:, 1:], num_steps),
        _length(matrix[1:, 0], replicas[:, 1:, 0]),
    )


def linear_inversion(frequencies: np.ndarray) -> np.ndarray:
    """The transfer matrices, ``(..., 4**n, 4**n)``, of frequencies ``(..., 6**n, 3**n, 2**n)``.

    This is the framework's fitter of that name, for thousands of data sets at once.
    """
    states, effects = _duals(frequencies.shape[-1].bit_length() - 1)
    return effects @ frequencies.reshape(*frequencies.shape[:-2], -1).swapaxes(-1, -2) @ states


@lru_cache(1)
def _draws(shape: tuple[int, ...]) -> np.ndarray:
    """Standard normal numbers for each replica; all the pairs of a survey share them."""
    return np.random.default_rng(0).standard_normal((_REPLICAS, *shape), dtype=np.float32)


@cache
def _duals(width: int) -> tuple[np.ndarray, np.ndarray]:
    """The pseudo-inverses of the prepared states and of the outcomes' projectors."""
    paulis = pauli_basis(1).to_matrix(array=True)
    states = [PREPARATIONS.matrix([p], [0]) for p in range(NUM_PREPARATIONS)]
    effects = [[MEASUREMENTS.matrix([m], o, [0]) for o in (0, 1)] for m in range(NUM_MEASUREMENTS)]
    by_state = reduce(np.kron, [np.einsum("iab,pba->ip", paulis, states).real] * width)
    by_effect = reduce(np.kron, [np.einsum("iab,moba->moi", paulis, effects).real / 2] * width)
    return np.linalg.pinv(by_state), np.linalg.pinv(by_effect.reshape(-1, 4**width))


def _shifts(amounts: np.ndarray) -> np.ndarray:
    """For each row, the transfer matrix that adds these amounts to the qubits' Z."""
    singles = np.tile(np.eye(4), (*amounts.shape, 1, 1))
    singles[..., 3, 0] = amounts
    result = singles[:, 0]
    for single in singles.swapaxes(0, 1)[1:]:
        size = 4 * result.shape[-1]
        result = np.einsum("rab,rcd->racbd", single, result).reshape(-1, size, size)
    return result


def _spectral_radius(linear: np.ndarray, replicas: np.ndarray, num_steps: int) -> Estimate:
    """Noise splits equal eigenvalues, which raises the largest; that bias is taken off."""
    noise = replicas - linear
    # The measured matrix is split already, and shows too little of the bias. Without the elements
    # that could be noise, it has its equal eigenvalues back.
    cleaned = np.where(abs(linear) > 2 * noise.std(axis=0), linear, 0)
    seen, repeated = np.linalg.eigvals(linear), np.linalg.eigvals(replicas)
    radii = abs(repeated).max(axis=-1)
    bias = max(radii.mean() - abs(seen).max(), _radius(cleaned + noise).mean() - _radius(cleaned))
    value = abs(seen).max() - bias
    # The largest of several contenders strays further than one would, and the bias is rough.
    scatter = radii.std(ddof=1)
    contenders = np.sum((abs(seen) >= abs(seen).max() - 4 * scatter) & (seen.imag >= 0))
    error = np.hypot(scatter * stats.norm.isf(0.025 / contenders) / stats.norm.isf(0.025), bias)
    # Noise moves a zero eigenvalue by a root of its size, but the traces of powers only linearly.
    powers = np.arange(1, _POWERS + 1)
    traces, spread = ((values[..., None] ** powers).sum(axis=-2) for values in (seen, repeated))
    if (abs(traces) <= _SIGNIFICANT_TRACE * spread.std(axis=0)).all():
        error = max(error, value / 2)
    problem = ""
    if value < _SIGNIFICANT * error:
        problem = "no memory stands out from shot noise" + (": use fewer steps" * (num_steps > 1))
    elif value > 1 - _SIGNIFICANT * error:
        problem = "no forgetting stands out from shot noise: use more steps or shots"
    ends = np.clip(np.clip(value, 0, 1) + error * np.array([0, -2, 2]), 0, 1) ** (1 / num_steps)
    # The interval of a root is lopsided, so the longer side sets its error.
    root, low, high = ends.tolist()
    return Estimate(root, max(root - low, high - root) / 2, low, high, problem)


def _radius(matrices: np.ndarray) -> np.ndarray:
    return np.asarray(abs(np.linalg.eigvals(matrices)).max(axis=-1))


def _length(vector: np.ndarray, replicas: np.ndarray) -> Estimate:
    covariance, size = np.cov(replicas.T), len(vector)
    square = Squares.of(Measured(vector, covariance.diagonal(), replicas - replicas.mean(axis=0)))
    # Hotelling's test, since the covariance is itself estimated.
    statistic = vector @ np.linalg.solve(covariance, vector)
    scaled = statistic * (_REPLICAS - size) / (size * (_REPLICAS - 1))
    chance = stats.f.sf(scaled, size, _REPLICAS - size)
    is_seen = square.values > 0 and chance < stats.norm.sf(_SIGNIFICANT)
    return Estimate(*length_of(square), "" if is_seen else "no influx stands out from shot noise")

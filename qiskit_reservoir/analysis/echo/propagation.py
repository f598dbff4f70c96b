"""Follow differences between states, rescaling them so that round-off stays relative."""

import math
from typing import NamedTuple

import numpy as np

from ..nilpotent import ERASED
from .components import Component
from .indicators import Scaled

_COMPILED_SIZE = 16
_COMPILED_ENTRIES = 2**22
# Steps between rescalings aim to change the length by the first factor, and never by the second.
_LOG_AIM, _LOG_MOST = math.log(1e2), math.log(1e6)


class Propagated(NamedTuple):
    """Vectors ``final * exp(log_length)``, and reads ``reads[:, t] * exp(logs[t])`` on the way."""

    reads: np.ndarray
    logs: np.ndarray
    final: np.ndarray
    log_length: float


def propagate(
    component: Component,
    vectors: np.ndarray,
    inputs: np.ndarray,
    projector: np.ndarray | None = None,
) -> Propagated:
    """Advance traceless ``vectors`` as `LinearPart.run` does, with one scale for them all.

    Args:
        component: The system.
        vectors: Shape ``(batch, size)``; the identity's entry is ignored.
        inputs: Shape ``(steps, channels)`` or ``(batch, steps, channels)``.
        projector: Applied at each rescaling, to remove what can never be read.
    """
    total = inputs.shape[-2]
    reads = np.zeros((len(vectors), total, len(component.part.columns)))
    logs = np.full(total, -np.inf)
    vectors, log_length = _unit(np.array(vectors), projector)
    done, count = 0, 1
    while done < total and log_length > -np.inf:
        count = min(count, total - done)
        images, values = component.part.run(vectors, inputs[..., done : done + count, :])
        images, change = _unit(images, projector)
        if count > 1 and not abs(change) < _LOG_MOST:
            count = max(count // 4, 1)
            continue
        reads[:, done : done + count], logs[done : done + count] = values, log_length
        erased = component.is_quantum and change < math.log(ERASED)
        vectors, log_length = images, -np.inf if erased else log_length + change
        done += count
        count = max(int(count * _LOG_AIM / max(abs(change), _LOG_AIM / 4)), 1)
    return Propagated(reads, logs, vectors, log_length)


def scaled_reads(
    component: Component,
    vector: np.ndarray,
    inputs: np.ndarray,
    projector: np.ndarray | None = None,
) -> Scaled:
    """The reads of one traceless vector; ``values`` are those of a vector of about unit length."""
    size = component.size
    if projector is not None or size > _COMPILED_SIZE or len(inputs) * size**2 > _COMPILED_ENTRIES:
        run = propagate(component, vector[None], inputs, projector)
        return Scaled(run.reads[0], run.logs)
    from .kernels import run_rescaled

    steps, readers = map(np.ascontiguousarray, component.part.matrices(inputs))
    return Scaled(*run_rescaled(steps, readers, vector, ERASED * component.is_quantum))


def gaussian_vectors(rng: np.random.Generator, count: int, size: int) -> np.ndarray:
    """Traceless vectors with standard normal entries."""
    vectors = rng.standard_normal((count, size))
    vectors[:, 0] = 0
    return vectors


def _unit(vectors: np.ndarray, projector: np.ndarray | None) -> tuple[np.ndarray, float]:
    # Round-off in the identity's entry would never decay.
    vectors[:, 0] = 0
    if projector is not None:
        vectors = vectors @ projector
    with np.errstate(over="ignore", invalid="ignore"):
        length = math.sqrt(np.vdot(vectors, vectors) / len(vectors))
        return (vectors / length, math.log(length)) if length else (vectors, -np.inf)

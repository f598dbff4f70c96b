"""Decide forgetting without matrices, by following one random difference.

For a standard normal vector ``g``, ``|P g| < p * |P|`` has a probability below ``p`` whatever the
matrix ``P``. So once ``g`` has shrunk far enough, the steps so far shrink every difference, and
the argument of `dense` applies. A difference whose trace norm has stopped falling lasts.
"""

import math

import numpy as np

from .components import Component
from .finding import FALSE_POSITIVE, FEATURE_ROUND_OFF, Finding, decide, unmoved_state
from .propagation import gaussian_vectors, propagate
from .source import Source

#: About twenty seconds.
PROBING_CYCLES = 4e10
_NO_LOSS = 1e-12
# A feature's share of the probe is round-off below the first, and no transient above the second.
_UNSEEN, _SEEN = 1e-10, 1e-4
_TRACE_NORM_WIRES = 11


def probing_steps(component: Component) -> int:
    """The most steps for which one difference is followed."""
    return component.affordable_steps(PROBING_CYCLES, 400, 10**6)


def examine_by_probing(component: Component, source: Source) -> Finding:
    """The finding for a quantum component of any size; undecided if time runs out."""
    rng = np.random.default_rng(0)
    budget = probing_steps(component)
    probe = _Probe(component, rng)
    unmoved = unmoved_state(component, source)
    state = start = component.own_state(source.explore(rng, 1)[0])
    uncertainty = np.full(len(component.features), np.inf)
    settling = unmoved is None and len(uncertainty) > 0
    while probe.steps < budget and (not probe.decided or (settling and not probe.lasts)):
        inputs = source.explore(rng, min(max(8, probe.steps // 8), 4096))
        probe.advance(inputs)
        if settling:
            final, reads = component.part.run(state[None], inputs)
            state, uncertainty = final[0], 3 * component.diameter * probe.peaks
            variation = np.ptp(component.relative(reads[0]), axis=0)
            varies = variation > 12 * np.maximum(uncertainty, FEATURE_ROUND_OFF)
            known = (varies | (uncertainty < FEATURE_ROUND_OFF)).all()
            enough = known or (varies.any() and probe.decided)
            settling = not enough or probe.steps < 2 * len(component.part.qubits)

    if unmoved is not None and all(probe.forgets):
        state, uncertainty = unmoved, np.zeros_like(uncertainty)
    elif probe.is_isometry:
        state, uncertainty = start, np.zeros_like(uncertainty)
    elif probe.lasts and unmoved is None and settling:
        uncertainty = np.minimum(uncertainty, _SEEN)
    state_forgets = True if probe.vanished else False if probe.lasts else None
    return Finding(state_forgets, probe.forgets, state, uncertainty)


class _Probe:
    """A Gaussian difference, and what its history shows.

    Attributes:
        peaks: Its largest share in each feature over the last block of steps.
        lasts: Whether it has stopped shrinking.
        is_isometry: Whether it never shrank at all.
    """

    def __init__(self, component: Component, rng: np.random.Generator) -> None:
        self._component = component
        self._vector = gaussian_vectors(rng, 1, component.size)
        self._log_length = self._first_log_length = math.log(np.linalg.norm(self._vector))
        self._vector /= np.linalg.norm(self._vector)
        self.steps, self.lasts, self.is_isometry = 0, False, False
        self.peaks = np.full(len(component.features), np.inf)
        self._last_seen = np.zeros(len(self.peaks))
        self._steady = np.zeros(len(self.peaks), dtype=bool)
        self._mark = (0, self._vector, self._log_length, self.peaks)

    @property
    def vanished(self) -> bool:
        """Whether the steps so far shrink every difference."""
        return self._log_length < math.log(FALSE_POSITIVE)

    @property
    def forgets(self) -> tuple[bool | None, ...]:
        """The answer for each feature so far."""
        # A difference may need a step for each qubit to reach a feature.
        unseen = self.steps >= 2 * self._last_seen + 4 * len(self._component.part.qubits)
        return decide(unseen | self.vanished, self._steady & self.lasts)

    @property
    def decided(self) -> bool:
        """Whether further steps would add nothing that the verdict needs."""
        # An unread part of the state is followed only while that is cheap.
        enough = self.lasts or self.steps >= self._component.affordable_steps(1e9, 32, 10**4)
        return self.vanished or (enough and None not in self.forgets)

    def advance(self, inputs: np.ndarray) -> None:
        """Take one block of steps."""
        run = propagate(self._component, self._vector, inputs)
        shares = np.abs(self._component.relative(run.reads[0]))
        self.peaks = (shares * np.exp(run.logs + self._log_length)[:, None]).max(axis=0)
        self._vector, self._log_length = run.final, self._log_length + run.log_length
        self.steps += len(inputs)
        self._last_seen[self.peaks > _UNSEEN] = self.steps
        if self.steps >= max(16, 2 * self._mark[0]) and not self.vanished:
            self._compare_with_mark()

    def _compare_with_mark(self) -> None:
        steps, vector, log_length, peaks = self._mark
        allowed, change = _NO_LOSS * (self.steps - steps), self._log_length - log_length
        self.lasts = abs(change) < allowed
        # Where what lasts sits beside a driven state, only its trace norm is constant.
        if not self.lasts and abs(change) < 2 and len(self._component.wires) <= _TRACE_NORM_WIRES:
            norms = [self._component.trace_norm(v[0]) for v in (self._vector, vector)]
            self.lasts = abs(change + math.log(norms[0] / norms[1])) < allowed
        self.is_isometry = abs(self._log_length - self._first_log_length) < _NO_LOSS * self.steps
        self._steady = (self.peaks > _SEEN) & (self.peaks > 0.05 * peaks)
        self._mark = (self.steps, self._vector, self._log_length, self.peaks)

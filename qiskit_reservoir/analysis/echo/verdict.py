"""From the components' findings to the verdict on the features, and its reason."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...engine.pauli import PauliState
from .components import Component
from .dense import DENSE_SIZE, NO_LOSS, SURE_LOSS, examine_densely
from .finding import FEATURE_ROUND_OFF, FEATURE_UNKNOWN, Finding, all_of, decide, unmoved_state
from .krylov import examine_by_krylov
from .probing import examine_by_probing
from .rates import mean_square_radius
from .source import Source

_NAMED_FEATURES = 4
# From this length of the carried vector, iteration is worth trying before whole matrices.
_ITERATED_SIZE = 128


@dataclass(frozen=True)
class Verdict:
    """The fields of `EchoState` that say yes, no or undecided."""

    holds: bool | None
    forgets: bool | None
    responds: bool | None
    state_forgets: bool | None
    feature_forgets: tuple[bool | None, ...]
    feature_responds: tuple[bool | None, ...]
    reason: str


def examine(component: Component, source: Source) -> Finding:
    """What one component forgets, by the method that suits it."""
    if not component.is_quantum:
        return _examine_multiplicative(component, source)
    if component.size > DENSE_SIZE:
        from .local_noise import examine_by_local_noise  # loads the engine

        return (
            examine_by_local_noise(component, source)
            or examine_by_krylov(component, source)
            or examine_by_probing(component, source)
        )
    if component.size >= _ITERATED_SIZE and (found := examine_by_krylov(component, source)):
        return found
    finding = examine_densely(component, source)
    discrete = any(source.distribution.marginals[c].is_discrete for c in component.part.channels)
    if discrete and finding.state_forgets is False and component.size <= 64:
        # Among a few values, the one pattern that erases may be too long to turn up by chance.
        radius = mean_square_radius(component, source)
        if radius is not None and radius < 1 - 1e-9:
            count, nothing = len(component.features), np.zeros((component.size, 0))
            return Finding(True, (True,) * count, finding.settled, np.full(count, np.inf), nothing)
    return finding


def _examine_multiplicative(component: Component, source: Source) -> Finding:
    """No distance is monotone here, so the mean-square radius itself decides."""
    radius = mean_square_radius(component, source)
    loss = np.nan if radius is None else 1 - radius
    forgets = True if loss > SURE_LOSS else False if loss < NO_LOSS else None
    # The influx is what one step makes of the start, 0, and also sets the feature's scale.
    settled = component.part.run(np.eye(1, 2), np.ones((1, 1)))[0][0]
    return Finding(forgets, (forgets,), settled / (abs(settled[1]) or 1.0), np.zeros(1))


def judge(components: Sequence[Component], findings: Sequence[Finding], source: Source) -> Verdict:
    """Combine the findings. Components start independently, so their memories cannot cancel."""
    names = source.reservoir.feature_names
    answers: list[list[bool | None]] = [[] for _ in names]
    uncertainty = np.zeros(len(names))
    for component, finding in zip(components, findings, strict=True):
        uncertainty[component.features] += finding.uncertainty
        for feature, answer in zip(component.features, finding.forgets, strict=True):
            answers[feature].append(answer)
    feature_forgets = tuple(map(all_of, answers))
    settled = [finding.settled for finding in findings]
    varies = _varies(components, settled, source, np.maximum(FEATURE_ROUND_OFF, 4 * uncertainty))
    feature_responds = decide(varies, uncertainty < FEATURE_UNKNOWN)
    forgets = all_of(feature_forgets)
    responds = True if True in feature_responds else None if None in feature_responds else False
    holds = all_of([forgets, responds])
    if holds is None and _has_silent_state(components, source):
        holds = False
    state_forgets = all_of(finding.state_forgets for finding in findings)

    if holds:
        reason = "every feature forgets the initial state, and the input keeps driving them"
        if not all(feature_responds):
            reason = "every feature forgets the initial state, and the input keeps driving some"
        if state_forgets is False:
            reason += "; a part of the state that no feature reads never forgets"
    elif holds is None:
        reason = _why_undecided(components, findings, _listed(names, feature_forgets, None))
    else:
        reason = _why_not(components, source, _listed(names, feature_forgets, False), responds)
    return Verdict(
        holds, forgets, responds, state_forgets, feature_forgets, feature_responds, reason
    )


def _varies(
    components: Sequence[Component],
    states: Sequence[np.ndarray],
    source: Source,
    threshold: np.ndarray | float,
) -> np.ndarray:
    """Whether each feature's range exceeds ``threshold``; components' contributions may cancel."""
    most = min(c.affordable_steps(1e9, 12, 256) if c.is_quantum else 12 for c in components)
    inputs = source.explore(np.random.default_rng(1), most)
    for steps in (4, most):
        features = np.zeros((steps, source.reservoir.num_features))
        for component, state in zip(components, states, strict=True):
            if len(component.features):
                reads = component.part.run(state[None], inputs[:steps])[1][0]
                features[:, component.features] += component.relative(reads)
        if (varies := np.ptp(features, axis=0) > threshold).all():
            break
    return np.asarray(varies)


def _has_silent_state(components: Sequence[Component], source: Source) -> bool:
    """Whether some state gives constant features, so that they cannot both forget and respond."""
    read = [component for component in components if len(component.features)]
    states = [state for c in read if (state := unmoved_state(c, source)) is not None]
    return len(states) == len(read) and not _varies(read, states, source, FEATURE_ROUND_OFF).any()


def _is_unital(component: Component, source: Source) -> bool:
    rows = source.explore(np.random.default_rng(0), component.affordable_steps(1e5, 2, 16))
    images = component.whole_step(PauliState((), np.ones((1, 1))), rows).values
    return bool(np.abs(images[:, 1:]).max(initial=0) < 2e-14)


def _why_not(
    components: Sequence[Component], source: Source, remembering: str, responds: bool | None
) -> str:
    read = [component for component in components if len(component.features)]
    if remembering:
        symptom = f"the initial state is never forgotten by {remembering}"
    elif responds is False:
        symptom = "the features forget the initial state but settle to constants"
    else:
        symptom = "the features either never forget or settle to constants"
    if not read:
        return "no feature depends on the state"
    if not read[0].is_quantum:
        if remembering:
            return "the gain is too high: differences do not shrink in mean square"
        silent = unmoved_state(read[0], source) is not None
        cause = "b is zero: no coherence influx" if silent else "a is zero or round-off"
        return f"{cause}, so x is constant"
    if all(_is_unital(component, source) for component in read):
        return f"the step is unital: no coherence influx, and {symptom}"
    if remembering:
        return f"{symptom}: a part of the state is out of the dissipation's reach"
    if not any(component.part.channels for component in read):
        return f"{symptom}: no input acts on the qubits that they read"
    unmoved = [state for c in read if (state := unmoved_state(c, source)) is not None]
    if len(unmoved) == len(read):
        if any(len(state) > 1 for state in unmoved) and not any(s[1:].any() for s in unmoved):
            return (
                f"no coherence influx reaches the memory: the step is unital there, and {symptom}"
            )
        return f"{symptom}: there is coherence influx, but no input moves the state it leads to"
    return f"{symptom}: there is coherence influx, but they show no effect of the input"


def _why_undecided(components: Sequence[Component], findings: Sequence[Finding], names: str) -> str:
    if not names:
        return "the features forget, but a response cannot be told from the transient or round-off"
    pairs = zip(components, findings, strict=True)
    if any(None in finding.forgets and c.size > DENSE_SIZE for c, finding in pairs):
        return f"forgetting by {names}, if any, is too slow to settle for so large a state"
    return f"forgetting by {names}, if any, is too slow to tell from round-off"


def _listed(names: Sequence[str], answers: Sequence[bool | None], wanted: bool | None) -> str:
    chosen = [name for name, answer in zip(names, answers, strict=True) if answer is wanted]
    more = len(chosen) - _NAMED_FEATURES
    return ", ".join(chosen[:_NAMED_FEATURES]) + (f" and {more} more" if more > 0 else "")

"""The computations behind an `EchoState`: each runs once, and combines the components."""

from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np

from ...reservoir import Reservoir
from ..frozen import FrozenArrays, read_only
from ..ptm import step_ptm
from .components import Component, components_of
from .finding import Finding
from .indicators import Indicators
from .influx import influx_norms
from .radii import EVERY_INPUT_SIZE, effective_radius, step_radii
from .rates import Growth, growth, mean_square_radius
from .source import Source
from .subspaces import forgetting_projector
from .theorem import TheoremConditions, theorem_conditions
from .trajectory import indicators_along
from .verdict import Verdict, examine, judge
from .washout import washout_steps
from .worst_case import SEARCHED_SIZE, SchurCertificate, WorstCase, worst_case

_DEFAULT_STEPS = 200
_MATRIX_QUBITS = 6
_INPUTS, _STATES, _GROWTH = range(3)


@dataclass(frozen=True, eq=False)
class Analyses(FrozenArrays):
    """Checked arguments of `echo_state`; the properties are described on `EchoState`."""

    source: Source
    series: np.ndarray | None
    window: int
    reference: np.ndarray
    entropy: int
    _memo: dict[tuple[str, float], Any] = field(default_factory=dict)

    def __getstate__(self) -> dict[str, Any]:
        # Kernels and whole states are large, and are made again if a later field needs them.
        return {k: v for k, v in vars(self).items() if k not in ("components", "findings")}

    def _rng(self, *purpose: int) -> np.random.Generator:
        return np.random.default_rng([self.entropy, *purpose])

    @cached_property
    def components(self) -> tuple[Component, ...]:
        """The independent systems."""
        return components_of(self.source.reservoir)

    @cached_property
    def findings(self) -> tuple[Finding, ...]:
        """What each component forgets."""
        return tuple(examine(component, self.source) for component in self.components)

    @cached_property
    def verdict(self) -> Verdict:
        """The verdict."""
        return judge(self.components, self.findings, self.source)

    @property
    def _is_small(self) -> bool:
        return all(component.size <= EVERY_INPUT_SIZE for component in self.components)

    @property
    def _lasts(self) -> bool:
        """Whether some state is known never to forget, so that every radius is exactly 1."""
        return self.components[0].is_quantum and self.verdict.state_forgets is False

    def is_quick(self, name: str) -> bool:
        """Whether a summary can afford the field ``name``."""
        key = "growth" if name == "lyapunov_exponent" else name
        known = ("washout", 1e-3) in self._memo if name == "washout" else key in vars(self)
        return known or self._is_small

    @cached_property
    def inputs(self) -> np.ndarray:
        """The given series, or a drawn one."""
        if self.series is not None:
            return self.series
        return read_only(self.source.draw(self._rng(_INPUTS), max(_DEFAULT_STEPS, 2 * self.window)))

    @cached_property
    def indicators(self) -> Indicators:
        """The indicators."""
        rng = self._rng(_STATES)
        read = [k for k, component in enumerate(self.components) if len(component.features)]
        components = [self.components[k] for k in read]
        starts = [component.random_states(rng, 2) for component in components]

        def resting() -> list[np.ndarray] | None:
            if self.verdict.responds is not False or not self.verdict.forgets:
                return None
            return [self.findings[k].settled / self.findings[k].settled[0] for k in read]

        return indicators_along(components, starts, self.inputs, self.window, self.source, resting)

    @cached_property
    def effective_radius(self) -> float:
        """Eq. 23."""
        if not self._is_small and self.series is None and self._lasts:
            return 1.0
        return effective_radius(self.components, self.source, self.series)

    @cached_property
    def spectral_radius(self) -> float:
        """The radius at the reference input."""
        radii = [step_radii(component, self.reference[None])[0] for component in self.components]
        return float(np.max(radii))

    def _exact_radius_of(self, index: int) -> float | None:
        component = self.components[index]
        if ("radius", index) not in self._memo:
            lasts = component.is_quantum and self.findings[index].state_forgets is False
            self._memo["radius", index] = (
                1.0 if lasts else mean_square_radius(component, self.source)
            )
        radius: float | None = self._memo["radius", index]
        return radius

    def _growth_of(self, index: int) -> Growth:
        if ("growth", index) not in self._memo:
            self._memo["growth", index] = growth(
                self.components[index], self.source, self._rng(_GROWTH, index)
            )
        result: Growth = self._memo["growth", index]
        return result

    def _radius_of(self, index: int) -> float:
        exact = self._exact_radius_of(index)
        radius = self._growth_of(index).mean_square_radius if exact is None else exact
        return min(radius, 1.0) if self.components[index].is_quantum else radius

    @cached_property
    def mean_square_radius(self) -> float:
        """The largest among the components; a cross term never exceeds both of its factors."""
        if self._lasts:
            return 1.0
        return float(np.max([self._radius_of(k) for k in range(len(self.components))]))

    @cached_property
    def growth(self) -> Growth:
        """The slowest component's Lyapunov exponent."""
        if self._lasts:
            return Growth(0.0, 0.0)
        with np.errstate(divide="ignore"):
            limits = [
                0.5 * float(np.log(self._radius_of(k))) if component.size <= 256 else 0.0
                for k, component in enumerate(self.components)
            ]
        best = Growth(-np.inf, 0.0)
        # No exponent exceeds its limit, which spares most components the sampling.
        for index in np.argsort(limits)[::-1].tolist():
            if limits[index] > best.exponent:
                found = self._growth_of(index)
                if np.isnan(found.exponent):
                    return found
                best = max(best, found._replace(exponent=min(found.exponent, limits[index])))
        return best

    def washout(self, tolerance: float) -> int | None:
        """The washout for a checked ``tolerance``."""
        if ("washout", tolerance) not in self._memo:
            self._memo["washout", tolerance] = (
                self._washout(tolerance) if self.verdict.forgets else None
            )
        steps: int | None = self._memo["washout", tolerance]
        return steps

    def _washout(self, tolerance: float) -> int | None:
        # A feature that several components contribute to shares its tolerance among them.
        shares = np.bincount(np.concatenate([c.features for c in self.components]))
        longest = 0
        for index, component in enumerate(self.components):
            if len(component.features):
                tolerances = tolerance / shares[component.features]
                radius = partial(self._radius_of, index)
                steps = washout_steps(component, self.source, tolerances, radius)
                if steps is None:
                    return None
                longest = max(longest, steps)
        return longest

    @cached_property
    def _worst_cases(self) -> tuple[WorstCase, ...]:
        is_uniform = self.source == self.source.over_range()
        if is_uniform and self._lasts:
            return (WorstCase(1.0, 1.0),)
        return tuple(worst_case(component, self.source) for component in self.components)

    @property
    def joint_radius_bounds(self) -> tuple[float, float]:
        """The largest of the components' bounds."""
        cases = self._worst_cases
        return max(case.lower for case in cases), max(case.upper for case in cases)

    @property
    def schur_certificates(self) -> tuple[SchurCertificate, ...] | None:
        """Every component's certificate."""
        if any(component.size > SEARCHED_SIZE for component in self.components):
            return None
        found = tuple(case.certificate for case in self._worst_cases if case.certificate)
        return found if len(found) == len(self._worst_cases) else None

    @cached_property
    def conditions(self) -> TheoremConditions:
        """Theorem III.4."""
        return theorem_conditions(self.components, self.source, self.joint_radius_bounds)

    @cached_property
    def subspace_projector(self) -> np.ndarray | None:
        """The projector onto what forgets."""
        if isinstance(self.source.reservoir, Reservoir):
            projector = forgetting_projector(self.source.reservoir, self.source)
        else:
            forgets = self.verdict.forgets
            projector = None if forgets is None else np.full((1, 1), float(forgets))
        return None if projector is None else read_only(projector)

    @cached_property
    def step(self) -> np.ndarray:
        """The whole transfer matrix at the reference input."""
        reservoir = self.source.reservoir
        if isinstance(reservoir, Reservoir) and reservoir.num_qubits > _MATRIX_QUBITS:
            raise ValueError(
                f"coherence_influx, linear_part and spectral_norm need the whole transfer matrix, "
                f"for at most {_MATRIX_QUBITS} qubits, but the reservoir has "
                f"{reservoir.num_qubits}. Use influx_norm, influx_retention and spectral_radius, "
                "or each of reservoir.components()."
            )
        return step_ptm(reservoir, self.reference).matrix

    @cached_property
    def spectral_norm(self) -> float:
        """The norm at the reference input."""
        return float(np.linalg.norm(self.step[1:, 1:], 2))

    @cached_property
    def influx_norms(self) -> tuple[float, float]:
        """``|b|`` and ``|W b| / |b|`` at the reference input."""
        return influx_norms(self.components, self.reference)

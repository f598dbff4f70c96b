"""`echo_state` and its result, whose fields are computed on first use."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from ...circuits.inputs import as_real_array
from ...simulation.linear import AnyReservoir, input_range, parse_inputs
from ..distributions import input_distribution
from ..frozen import read_only
from ..ptm import rate_text
from .analyses import Analyses
from .indicators import Indicators, checked_window
from .source import Source
from .theorem import TheoremConditions
from .worst_case import SchurCertificate

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_WORDS = {True: "holds", False: "fails", None: "undecided"}


@dataclass(frozen=True, eq=False, repr=False)
class EchoState:
    r"""Whether a reservoir forgets its initial state while it responds to its input, and how fast.

    :math:`M(u)` is the linear part of the step. The verdict and the washout concern the features;
    radii and exponents concern the whole state, read or not. Each field is computed on first use
    and then kept. An answer is ``None``, and a number NaN, where it could not be settled.

    Limits count the qubits that one group of interacting qubits *carries* from step to step: a
    qubit that is reset does not count, and a measured one counts as half.
    """

    _analyses: Analyses

    @property
    def holds(self) -> bool | None:
        """The nonstationary echo state property of the features: `forgets` and `responds`."""
        return self._analyses.verdict.holds

    @property
    def forgets(self) -> bool | None:
        """Whether every feature forgets the initial state, in mean square."""
        return self._analyses.verdict.forgets

    @property
    def responds(self) -> bool | None:
        """Whether some feature keeps varying by more than round-off, about 1e-12 of its scale."""
        return self._analyses.verdict.responds

    @property
    def reason(self) -> str:
        """Why `holds` is what it is, in plain words."""
        return self._analyses.verdict.reason

    @property
    def state_forgets(self) -> bool | None:
        """Whether the whole state forgets, including what no feature reads."""
        return self._analyses.verdict.state_forgets

    @property
    def feature_forgets(self) -> tuple[bool | None, ...]:
        """Whether each column forgets. Those that do have the subset ESP if one responds."""
        return self._analyses.verdict.feature_forgets

    @property
    def feature_responds(self) -> tuple[bool | None, ...]:
        """Whether each column keeps varying."""
        return self._analyses.verdict.feature_responds

    @property
    def subspace_projector(self) -> np.ndarray | None:
        """The orthogonal projector onto the combinations of Pauli values that forget.

        It has the shape and order of `linear_part`, and is available up to five qubits.
        """
        return self._analyses.subspace_projector

    @property
    def effective_radius(self) -> float:
        r"""The geometric mean of :math:`\rho(M(u))` (Eq. 23).

        It is taken over the inputs if they were given, and else over their distribution. With
        several continuous channels, 4,096 quasi-random inputs stand for that. Beyond three carried
        qubits it is an estimate from 32 representative inputs, falling to 4 beyond six.
        """
        return self._analyses.effective_radius

    @property
    def mean_square_radius(self) -> float:
        r""":math:`\rho(E[M \otimes M])`: the factor per step of a difference's mean square.

        Beyond four carried qubits it is estimated from the samples behind `lyapunov_exponent`.
        """
        return self._analyses.mean_square_radius

    @property
    def lyapunov_exponent(self) -> float:
        """The change per step in the logarithm of a difference, along a typical series.

        Beyond five carried qubits it is NaN if the slowest mode takes too long to stand out.
        """
        return self._analyses.growth.exponent

    @property
    def lyapunov_error(self) -> float:
        """The standard error of `lyapunov_exponent`, which is sampled."""
        return self._analyses.growth.error

    @property
    def joint_radius_bounds(self) -> tuple[float, float]:
        """Bounds on the joint spectral radius. Below 1, every series in the range is forgotten.

        The upper bound comes from a refined grid over the range, so it is numerical evidence and
        no proof. Beyond three channels or three carried qubits it is 1.
        """
        return self._analyses.joint_radius_bounds

    @property
    def schur_certificates(self) -> tuple[SchurCertificate, ...] | None:
        """For each component, a metric that every input contracts; ``None`` unless all have one.

        They are the evidence for the upper of `joint_radius_bounds`, and share its limits.
        """
        return self._analyses.schur_certificates

    @property
    def conditions(self) -> TheoremConditions:
        """Theorem III.4's conditions over the input range; limited as `joint_radius_bounds`."""
        return self._analyses.conditions

    @property
    def washout(self) -> int | None:
        """`washout_for` a tolerance of 1e-3."""
        return self.washout_for(1e-3)

    def washout_for(self, tolerance: float) -> int | None:
        """Return how many first rows to drop, or ``None`` unless the features forget.

        It is also ``None`` where they forget too slowly for the rate to be found. It is sampled
        beyond three carried qubits, and a very long one is extrapolated at the slowest rate.

        Args:
            tolerance: How far a feature may then differ between any two initial states, as a root
                mean square over inputs, and relative to the sum of its absolute coefficients.
        """
        value = as_real_array(tolerance, "tolerance")
        if value.ndim or not 0 < value < 1:
            raise ValueError(f"tolerance must be a number between 0 and 1, not {tolerance!r}.")
        return self._analyses.washout(float(value))

    @property
    def inputs(self) -> np.ndarray:
        """The series behind the indicators, of shape ``(T, channels)``."""
        return self._analyses.inputs

    @property
    def indicators(self) -> Indicators:
        """The features' indicators along `inputs`, from two random pure product states.

        Those are states of the carried qubits, and their distance is that of the components' Pauli
        vectors laid end to end. Their difference is propagated and rescaled, not subtracted, so the
        logarithms stay accurate below the smallest double.
        """
        return self._analyses.indicators

    @property
    def log_indicator(self) -> np.ndarray:
        """The natural logarithm of Eq. 24, of shape ``(T,)``; NaN until the window is full."""
        return self.indicators.log_indicator

    @property
    def log_traditional_indicator(self) -> np.ndarray:
        """The logarithm of the features' distance over that of the initial states, by time."""
        return self.indicators.log_traditional_indicator

    @property
    def variance_decay(self) -> np.ndarray:
        """Eq. 35, of shape ``(T,)``; NaN until the window is full."""
        return self.indicators.variance_decay

    @property
    def coherence_influx(self) -> np.ndarray:
        """The vector :math:`b` at the reference input, as in `step_ptm`; up to six qubits."""
        return self._analyses.step[1:, 0]

    @property
    def linear_part(self) -> np.ndarray:
        """The block :math:`W` at the reference input, as in `step_ptm`; up to six qubits."""
        return self._analyses.step[1:, 1:]

    @property
    def spectral_radius(self) -> float:
        r""":math:`\rho(W)`; beyond five carried qubits, by an iteration that may end in NaN."""
        return self._analyses.spectral_radius

    @property
    def spectral_norm(self) -> float:
        r""":math:`\sigma_\max(W)`; up to six qubits."""
        return self._analyses.spectral_norm

    @property
    def influx_norm(self) -> float:
        r""":math:`\|b\|`, which is zero for a unital step."""
        return self._analyses.influx_norms[0]

    @property
    def influx_retention(self) -> float:
        r""":math:`\|Wb\| / \|b\|`; NaN for a unital step."""
        return self._analyses.influx_norms[1]

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Plot the nonstationary indicator against time, with the washout."""
        from ...visualization import plot_indicator

        return plot_indicator(self.log_indicator, washout=self.washout, ax=ax)

    def __repr__(self) -> str:
        # Showing an object must be quick.
        verdict = vars(self._analyses).get("verdict")
        status = "not yet computed" if verdict is None else _WORDS[verdict.holds]
        return f"<EchoState: {status}>"

    def __str__(self) -> str:
        forgetting = f"{self.feature_forgets.count(True)} of {len(self.feature_forgets)}"
        lines = [f"Echo state property {_WORDS[self.holds]}: {self.reason}."]
        lines.append(f"  features that forget  {forgetting}")
        for name, label in _SUMMARY.items():
            if self._analyses.is_quick(name):
                lines.append(f"  {label:<22}{_text(getattr(self, name))}")
        return "\n".join(lines)


_SUMMARY = {
    "washout": "washout (1e-3)",
    "effective_radius": "effective radius",
    "mean_square_radius": "mean-square radius",
    "lyapunov_exponent": "Lyapunov exponent",
}


def _text(value: float | None) -> str:
    if value is None:
        return "none"
    if isinstance(value, int):
        return f"{value} steps"
    return rate_text(value)


def echo_state(
    reservoir: AnyReservoir,
    inputs: ArrayLike | None = None,
    *,
    window: int = 20,
    seed: int | np.random.Generator | None = None,
    distribution: Any = None,
    reference_input: ArrayLike | None = None,
) -> EchoState:
    """Decide whether a reservoir has the echo state property under independent inputs.

    Args:
        reservoir: A `Reservoir` or a `MultiplicativeReservoir`.
        inputs: One series of shape ``(T,)`` or ``(T, channels)``. It affects only the indicators
            and the effective radius. By default 200 steps, or two windows, are drawn.
        window: The rows over which the indicators take each variance.
        seed: For those draws, the indicators' initial states and sampled rates. The verdict does
            not depend on it.
        distribution: A frozen SciPy distribution of the inputs, or one for each channel. By default
            they are uniform on the reservoir's ``input_range``.
        reference_input: The input at which :math:`b` and :math:`W` are reported. By default 1,
            where ``reset_encoding`` turns nothing, or the nearest value in ``input_range``.
    """
    limits = input_range(reservoir)
    source = Source(reservoir, input_distribution(limits.tolist(), distribution))
    series = None
    if inputs is not None:
        sequences = parse_inputs(reservoir, inputs)
        if len(sequences.bounds) != 2:
            raise ValueError(f"inputs must be one series, but holds {len(sequences.bounds) - 1}.")
        series = read_only(sequences.values.copy())
    window = checked_window(window, math.inf if series is None else len(series), "inputs")
    if reference_input is None:
        reference = np.array([min(max(1.0, low), high) for low, high in limits.tolist()], float)
    else:
        reference = np.array(as_real_array(reference_input, "reference_input"), ndmin=1)
        if reference.shape != (len(limits),):
            raise ValueError(
                f"reference_input must have one value for each of the reservoir's {len(limits)} "
                f"channels, but has shape {reference.shape}."
            )
        reference = parse_inputs(reservoir, reference[None], "reference_input").values[0]
    # Fixed now, so that no field depends on the order in which they are read.
    entropy = int(np.random.default_rng(seed).integers(2**63))
    return EchoState(Analyses(source, series, window, reference, entropy))

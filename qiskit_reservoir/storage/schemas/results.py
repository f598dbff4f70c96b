"""The results of the analyses."""

from typing import Any

import numpy as np

from ... import analysis
from ...analysis.distributions import InputDistribution, Marginal
from ...analysis.echo.analyses import Analyses
from ...analysis.echo.rates import Growth
from ...analysis.echo.source import Source
from ...analysis.echo.verdict import Verdict
from ...analysis.echo.worst_case import WorstCase
from ...analysis.frozen import read_only
from ...library import FeedbackReservoir
from ...records.codec import Fields, Schema, UnstorableError, by_attributes

#: The cached property of `Analyses` behind each stored finding.
FINDINGS = {
    "verdict": "verdict",
    "inputs": "inputs",
    "indicators": "indicators",
    "effective_radius": "effective_radius",
    "spectral_radius": "spectral_radius",
    "mean_square_radius": "mean_square_radius",
    "lyapunov": "growth",
    "worst_cases": "_worst_cases",
    "conditions": "conditions",
    "subspace_projector": "subspace_projector",
    "transfer_matrix": "step",
    "spectral_norm": "spectral_norm",
    "influx_norms": "influx_norms",
}


def _write_echo_state(result: analysis.EchoState) -> dict[str, Any]:
    own = result._analyses
    cached = vars(own)
    return {
        "reservoir": own.source.reservoir,
        "distribution": list(own.source.distribution.marginals),
        "inputs": own.series,
        "window": own.window,
        "reference_input": own.reference,
        "entropy": own.entropy,
        "findings": Fields({key: cached[name] for key, name in FINDINGS.items() if name in cached}),
        "washouts": [[key[1], steps] for key, steps in own._memo.items() if key[0] == "washout"],
    }


def _read_echo_state(**record: Any) -> analysis.EchoState:
    source = Source(record["reservoir"], InputDistribution(tuple(record["distribution"])))
    own = Analyses(
        source, record["inputs"], record["window"], record["reference_input"], record["entropy"]
    )
    for key, value in record["findings"].items():
        vars(own)[FINDINGS[key]] = read_only(value) if isinstance(value, np.ndarray) else value
    own._memo.update({("washout", tolerance): steps for tolerance, steps in record["washouts"]})
    return analysis.EchoState(own)


def _families() -> dict[str, Any]:
    """SciPy's named distributions."""
    from scipy import stats

    kinds = stats.rv_continuous, stats.rv_discrete
    return {name: family for name, family in vars(stats).items() if isinstance(family, kinds)}


def _write_marginal(marginal: Marginal) -> dict[str, Any]:
    record: dict[str, Any] = {"low": marginal.low, "high": marginal.high, "law": None}
    if (law := marginal.law) is None:
        return record
    family = getattr(law, "dist", law)
    if hasattr(family, "xk"):
        described = Fields(values=family.xk, probabilities=family.pk)
    elif names := [name for name, known in _families().items() if type(known) is type(family)]:
        described = Fields(family=family.name if family.name in names else names[0])
    else:
        raise UnstorableError(
            f"its distribution is a {type(family).__name__}. Only SciPy's named distributions and "
            "rv_discrete(values=...) can be stored."
        )
    described.update(arguments=list(getattr(law, "args", ())), keywords=getattr(law, "kwds", {}))
    return record | {"law": described}


def _read_marginal(low: float, high: float, law: dict[str, Any] | None) -> Marginal:
    if law is None:
        return Marginal(low, high)
    from scipy.stats import rv_discrete

    if "family" in law:
        family = _families()[law["family"]]
    else:
        family = rv_discrete(values=(law["values"], law["probabilities"]))
    return Marginal(low, high, family(*law["arguments"], **law["keywords"]))


SCHEMAS = (
    by_attributes("feedback_reservoir", FeedbackReservoir, "reservoir weights"),
    by_attributes("transfer_matrix", analysis.TransferMatrix, "matrix qubits"),
    by_attributes(
        "capacity",
        analysis.Capacity,
        "profiles rank rows shots profile_errors degree_errors total_error tails",
    ),
    by_attributes("eigentasks", analysis.Eigentasks, "noise_to_signal coefficients"),
    by_attributes("shot_curve", analysis.ShotCurve, "capacities limit"),
    Schema("echo_state", (analysis.EchoState,), _write_echo_state, _read_echo_state),
    Schema("input_distribution", (Marginal,), _write_marginal, _read_marginal),
    by_attributes(
        "verdict",
        Verdict,
        "holds forgets responds state_forgets feature_forgets feature_responds reason",
    ),
    by_attributes("lyapunov", Growth, "exponent error variance"),
    by_attributes("worst_case", WorstCase, "lower upper certificate"),
    by_attributes(
        "indicators", analysis.Indicators, "log_traditional_indicator log_variance_decay window"
    ),
    by_attributes(
        "schur_certificate", analysis.SchurCertificate, "qubits strings matrix contraction"
    ),
    by_attributes(
        "theorem_conditions", analysis.TheoremConditions, "invertible injective contracts"
    ),
)

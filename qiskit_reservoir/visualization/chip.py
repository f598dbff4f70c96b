"""A value for each coupler, drawn on a chip's coupling map."""

from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from .canvas import axes_or_new

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Pair = tuple[int, int]

_LAYOUT_ROUNDS = 300
_INCHES_PER_COUPLER = 0.42
_DEAD = "#c0392b"


def plot_chip(
    couplers: Sequence[Pair],
    values: Mapping[Pair, float],
    *,
    doubtful: Collection[Pair] = (),
    dead_couplers: Collection[Pair] = (),
    dead_qubits: Collection[int] = (),
    label: str | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw a coupling map whose couplers are coloured by their values.

    The order of the two qubits in a pair never matters.

    Args:
        couplers: Every pair of coupled qubits, working or not.
        values: A number for some of them. The others, and NaN, are drawn as not measured.
        doubtful: Couplers whose value is lost in noise. They are drawn hollow, with no colour.
        dead_couplers: Couplers to cross out.
        dead_qubits: Qubits to mark as dead.
        label: The name of the values.
        ax: Where to draw; a new figure by default.
    """
    from matplotlib.collections import LineCollection
    from matplotlib.lines import Line2D
    from matplotlib.patheffects import withStroke

    pairs = _ordered(couplers)
    if not pairs:
        raise ValueError("couplers must hold at least one pair of qubits.")
    numbers = {(min(pair), max(pair)): float(value) for pair, value in values.items()}
    unsure, dead = _ordered(doubtful), _ordered(dead_couplers)
    for argument, listed in (("values", numbers), ("doubtful", unsure), ("dead_couplers", dead)):
        if unknown := sorted(set(listed).difference(pairs)):
            raise ValueError(f"{argument} has the pair {unknown[0]}, which is not in couplers.")
    qubits = sorted({*np.ravel(pairs).tolist(), *dead_qubits})
    places = np.zeros((qubits[-1] + 1, 2))
    places[qubits] = _layout(len(qubits), np.searchsorted(qubits, pairs))
    size = np.maximum(_INCHES_PER_COUPLER * np.ptp(places[qubits], axis=0), (5, 3))
    ax = axes_or_new(ax, (size[0] + 1.6, size[1] + 1))

    def draw(which: Sequence[Pair], name: str, **style: Any) -> LineCollection:
        lines = LineCollection([places[list(pair)] for pair in which], gid=name, **style)
        ax.add_collection(lines)
        return lines

    handles = []
    unsure = [pair for pair in unsure if pair not in dead]
    known = [p for p in pairs if np.isfinite(numbers.get(p, np.nan)) and p not in unsure + dead]
    if known:
        lines = draw(known, "values", array=[numbers[p] for p in known], linewidth=8)
        text = None if label is None else str(label).replace("$", r"\$")
        bar = ax.figure.colorbar(lines, ax=ax, label=text, shrink=0.7)
        bar.formatter.set_useOffset(False)  # type: ignore[attr-defined]
    hollow = [withStroke(linewidth=7, foreground="0.55")]
    rest = [pair for pair in pairs if pair not in known + unsure + dead]
    groups: list[tuple[list[Pair], str, dict[str, Any]]] = [
        (unsure, "Lost in shot noise", {"color": "white", "linewidth": 5, "path_effects": hollow}),
        (rest, "Not measured", {"color": "0.6", "linewidth": 1}),
        (dead, "Dead coupler", {"color": _DEAD, "linewidth": 1, "linestyle": ":"}),
    ]
    for which, name, style in groups:
        if which:
            draw(which, name, **style)
            handles.append(Line2D([], [], label=name, marker="x" * (which is dead), **style))
    if dead:
        ax.plot(*places[np.array(dead)].mean(axis=1).T, "x", color=_DEAD, markersize=6)
    circle: dict[str, Any] = {"marker": "o", "linestyle": "", "markeredgecolor": "0.3"}
    ax.plot(*places[qubits].T, markersize=13, color="white", markeredgewidth=0.6, **circle)
    if dead_qubits:
        where = places[list(dead_qubits)].T
        handles += ax.plot(*where, markersize=13, color=_DEAD, label="Dead qubit", **circle)
    for qubit in qubits:
        color = "white" if qubit in dead_qubits else "black"
        x, y = places[qubit]
        ax.text(x, y, str(qubit), ha="center", va="center_baseline", size=6, color=color)
    if handles:
        ax.legend(
            handles=handles, frameon=False, ncols=4, loc="upper center", bbox_to_anchor=(0.5, 0)
        )
    ax.set_aspect("equal")
    ax.set_axis_off()
    return ax


def _ordered(pairs: Collection[Pair]) -> list[Pair]:
    return sorted({(int(min(pair)), int(max(pair))) for pair in pairs})


def _layout(count: int, edges: np.ndarray) -> np.ndarray:
    """Points whose distances follow those in the graph, which unfolds any flat lattice."""
    from scipy.sparse.csgraph import shortest_path

    adjacency = np.zeros((count, count))
    adjacency[tuple(edges.T)] = 1
    hops = shortest_path(adjacency, directed=False)
    hops[np.isinf(hops)] = hops[np.isfinite(hops)].max() + 1
    # Classical scaling is the start, and stress majorisation evens out the couplers' lengths.
    centring = np.eye(count) - 1 / count
    strengths, directions = np.linalg.eigh(-centring @ hops**2 @ centring / 2)
    points = directions[:, :-3:-1] * np.sqrt(strengths[:-3:-1].clip(0))
    # Twins, such as two leaves of one qubit, would otherwise stay on top of each other.
    points += np.random.default_rng(0).normal(scale=1e-3, size=points.shape)
    weights = np.divide(1, hops**2, out=np.zeros_like(hops), where=hops > 0)
    solver = np.linalg.pinv(np.diag(weights.sum(axis=1)) - weights, hermitian=True, rtol=1e-10)
    for _ in range(_LAYOUT_ROUNDS):
        apart = np.linalg.norm(points[:, None] - points, axis=-1)
        pull = weights * hops / apart.clip(1e-9)
        points = solver @ (pull.sum(axis=1)[:, None] * points - pull @ points)
    return points * np.where(points[0] * (-1, 1) < 0, -1, 1)  # The first qubit is at the top left.

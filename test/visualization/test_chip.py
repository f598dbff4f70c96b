import numpy as np
import pytest
from matplotlib.figure import Figure
from qiskit.transpiler import CouplingMap
from scipy.spatial.distance import pdist

from qiskit_reservoir.visualization.chip import plot_chip


def segments(ax):
    return {lines.get_gid(): np.array(lines.get_segments()) for lines in ax.collections}


@pytest.mark.parametrize(
    "coupling",
    [CouplingMap.from_heavy_hex(7), CouplingMap.from_grid(6, 5), CouplingMap.from_line(2)],
)
def test_lattices_unfold_with_even_couplers_and_no_overlap(coupling):
    (lines,) = segments(plot_chip(list(coupling), {}, ax=Figure().subplots())).values()
    lengths = np.linalg.norm(lines[:, 0] - lines[:, 1], axis=1)
    points = np.unique(lines.reshape(-1, 2), axis=0)
    assert len(points) == coupling.size()
    assert lengths.max() < 1.5 * lengths.min()
    assert pdist(points).min() > 0.7 * lengths.mean()


def test_each_coupler_is_drawn_once_between_its_qubits():
    couplers = [(0, 1), (1, 2), (2, 3), (3, 4), (4, 5)]
    values = {(2, 1): 0.5, (0, 1): 0.25, (2, 3): 9.0, (4, 5): np.nan}
    ax = Figure().subplots()
    plot_chip(couplers, values, doubtful=[(3, 2)], dead_couplers=[(3, 4)], label="$x^$", ax=ax)
    ax.figure.draw_without_rendering()
    qubit_at = {text.get_position(): int(text.get_text()) for text in ax.texts}
    drawn = {
        name: [tuple(qubit_at[tuple(end)] for end in line) for line in lines]
        for name, lines in segments(ax).items()
    }
    assert drawn == {
        "values": [(0, 1), (1, 2)],
        "Lost in shot noise": [(2, 3)],
        "Dead coupler": [(3, 4)],
        "Not measured": [(4, 5)],
    }
    assert list(ax.collections[0].get_array()) == [0.25, 0.5]


def test_a_value_for_no_coupler_is_refused():
    with pytest.raises(ValueError, match=r"values has the pair \(0, 2\)"):
        plot_chip([(0, 1)], {(2, 0): 1.0})

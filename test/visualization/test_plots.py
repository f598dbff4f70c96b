import io

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from qiskit import QuantumCircuit
from qiskit.quantum_info import PTM, Choi

from qiskit_reservoir.visualization import (
    plot_capacity_against_shots,
    plot_capacity_by_degree,
    plot_indicator,
    plot_memory_curve,
    plot_ptm,
    plot_spectrum,
)

EXAMPLES = [
    (plot_ptm, [np.eye(16)]),
    (plot_ptm, [np.eye(256)]),
    (plot_spectrum, [[0.5j, -0.5j, 1, 1]]),
    (plot_indicator, [-5.0 * np.arange(300)]),
    (plot_memory_curve, [[0.9, 0.4, 0.1]]),
    (plot_capacity_by_degree, [{1: 2.0, 2: 0.5}]),
    (plot_capacity_against_shots, [[10, 1000], [0.5, 1.5]]),
]


@pytest.fixture
def ax():
    axes = Figure().subplots()
    yield axes
    axes.figure.draw_without_rendering()


def texts(artists):
    return [artist.get_text() for artist in artists]


def line_named(ax, start):
    (line,) = (line for line in ax.lines if line.get_label().startswith(start))
    return line


@pytest.mark.parametrize(("plot", "arguments"), EXAMPLES)
def test_given_axes_are_used_and_no_figure_is_opened(plot, arguments, ax):
    before = pyplot.get_fignums()
    assert plot(*arguments, ax=ax) is ax
    assert pyplot.get_fignums() == before


@pytest.mark.parametrize(("plot", "arguments"), EXAMPLES)
def test_a_new_figure_holds_all_its_labels(plot, arguments):
    pyplot.switch_backend("agg")
    figure = plot(*arguments).figure
    pyplot.close(figure)
    figure.draw_without_rendering()
    drawn = figure.get_tightbbox()
    assert (drawn.min >= 0).all()
    assert (drawn.max <= figure.get_size_inches()).all()


def test_the_heat_map_names_rows_and_columns_in_qiskits_order(ax):
    circuit = QuantumCircuit(2)
    circuit.s(0)  # X becomes Y, and Y becomes -X
    (image,) = plot_ptm(PTM(circuit), ax=ax).images
    rows, columns = texts(ax.get_yticklabels()), texts(ax.get_xticklabels())
    assert image.get_array()[rows.index("ZY"), columns.index("ZX")] == pytest.approx(1)
    assert image.get_array()[rows.index("ZX"), columns.index("ZY")] == pytest.approx(-1)
    assert_allclose(image.norm([-1, 0, 1]), [0, 0.5, 1])


def test_a_large_heat_map_labels_the_right_strings(ax):
    plot_ptm(np.eye(64), ax=ax)
    assert dict(zip(ax.get_xticks(), texts(ax.get_xticklabels()), strict=True))[28] == "XZI"


def test_the_colours_cover_a_multiplicative_reservoirs_large_gain(ax):
    (image,) = plot_ptm([[1, 0], [0.5, -3]], ax=ax).images
    assert image.get_clim() == (-3, 3)
    assert texts(ax.get_xticklabels()) == ["1", "x"]


def test_the_spectrum_shows_each_eigenvalue_the_radius_and_multiplicities(ax):
    plot_spectrum([0.9 + 1.2j, 0.9 - 1.2j, 0, 1e-9, -1e-9j], ax=ax)
    assert_allclose(ax.lines[0].get_xydata()[:3], [[0.9, 1.2], [0.9, -1.2], [0, 0]])
    assert_allclose(np.hypot(*ax.lines[1].get_data()), 1)
    assert_allclose(np.hypot(*line_named(ax, "Spectral radius 1.5").get_data()), 1.5)
    assert texts(ax.texts) == ["×3"]
    assert ax.get_xlim()[1] > 1.5


def test_a_radius_just_below_one_is_not_shown_as_one(ax):
    plot_spectrum([1 - 1e-8], ax=ax)
    assert texts(ax.get_legend().texts) == ["Spectral radius 0.99999999"]


def test_the_indicator_is_drawn_in_decades_below_the_smallest_double(ax):
    rate = -10 * np.log(10)
    plot_indicator([np.nan, *(rate * np.arange(100))], rate=rate, washout=7, ax=ax)
    assert_allclose(ax.lines[0].get_ydata(), [np.nan, *(-10 * np.arange(100))])
    assert_allclose(line_named(ax, "Predicted").get_xydata(), [[1, 0], [100, -990]])
    assert_array_equal(line_named(ax, "Washout").get_xdata(), 7)
    assert ax.yaxis.get_major_formatter()(-400.0, 0) == "$10^{-400}$"


def test_zero_and_infinite_indicators_are_marked(ax):
    plot_indicator([0, -np.inf, -np.inf, np.inf], rate=-np.inf, washout=50, ax=ax)
    assert_array_equal(line_named(ax, "Exactly zero").get_xdata(), [1, 2])
    assert_array_equal(line_named(ax, "Infinite").get_xdata(), [3])
    assert_array_equal(ax.lines[0].get_markevery(), [True, False, False, False])
    assert ax.get_xlim()[1] < 4


def test_an_undefined_indicator_says_so(ax):
    assert texts(plot_indicator([np.nan] * 5, ax=ax).texts) == ["Undefined at every step"]


def test_the_memory_curve_starts_at_delay_zero_with_its_error_bars(ax):
    plot_memory_curve(pd.Series([0.9, 0.4], index=[5, 6]), [0.1, 0.2], ax=ax)
    assert_allclose(ax.lines[0].get_xydata(), [[0, 0.9], [1, 0.4]])
    assert_allclose(ax.collections[0].get_segments(), [[[0, 0.8], [0, 1]], [[1, 0.2], [1, 0.6]]])


def test_a_long_memory_curve_has_an_error_band(ax):
    plot_memory_curve(np.full(200, 0.5), np.full(200, 0.25), ax=ax)
    assert set(ax.collections[0].get_paths()[0].vertices[:, 1]) == {0.25, 0.75}


def test_a_negligible_tail_is_out_of_view_but_no_earlier_curve_is(ax):
    plot_memory_curve(0.5 ** np.arange(700), ax=ax)
    assert len(ax.lines[0].get_xdata()) == 700
    assert 8 < ax.get_xlim()[1] < 12
    plot_memory_curve(np.full(40, 0.1), ax=ax)
    assert plot_memory_curve([1], ax=ax).get_xlim()[1] > 39


def test_round_off_is_not_magnified(ax):
    assert plot_memory_curve([1e-30, 3e-30], ax=ax).get_ylim()[1] > 1e-3


def test_each_degree_has_a_labelled_bar(ax):
    plot_capacity_by_degree({3: 0.25, 1: 2, 2: -1e-17}, ax=ax)
    assert_allclose([bar.get_center()[0] for bar in ax.patches], [3, 1, 2])
    assert [bar.get_height() for bar in ax.patches] == [0.25, 2, -1e-17]
    assert texts(ax.texts) == ["0.250", "2.000", "0.000"]


def test_shots_are_sorted_and_infinitely_many_are_the_limit(ax):
    plot_capacity_against_shots([1000, np.inf, 10], [1.5, 2.5, 0.5], ax=ax)
    assert_allclose(ax.lines[0].get_xydata(), [[10, 0.5], [1000, 1.5]])
    assert_allclose(line_named(ax, "Without shot noise").get_ydata(), 2.5)
    assert ax.get_xscale() == "log"
    assert ax.get_ylim()[1] > 2.5


@pytest.mark.parametrize("label", [r"$\oops$ at $5", "_hidden"])
def test_a_label_stays_text(label, ax):
    plot_memory_curve([1, 0.5], label=label, ax=ax)
    with pyplot.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(picture := io.StringIO(), format="svg")
    assert f"{label}</text>" in picture.getvalue()


@pytest.mark.parametrize(
    ("plot", "arguments", "name"),
    [
        (plot_ptm, [np.eye(8)], "matrix"),
        (plot_ptm, [1j * np.eye(4)], "matrix"),
        (plot_ptm, [np.full((4, 4), np.nan)], "matrix"),
        (plot_spectrum, [np.eye(3)], "eigenvalues"),
        (plot_spectrum, [[np.nan]], "eigenvalues"),
        (plot_spectrum, [["a"]], "eigenvalues"),
        (plot_indicator, [np.eye(2)], "log_indicator"),
        (plot_memory_curve, [[1, 0], [0.1]], "errors"),
        (plot_memory_curve, [[1], [-0.1]], "errors"),
        (plot_capacity_by_degree, [[1, 2]], "by_degree"),
        (plot_capacity_against_shots, [[0, 1], [0, 1]], "shots"),
        (plot_capacity_against_shots, [[1, 2], [1]], "capacities"),
    ],
)
def test_bad_data_is_named_before_a_figure_opens(plot, arguments, name):
    before = pyplot.get_fignums()
    with pytest.raises((TypeError, ValueError), match=name):
        plot(*arguments)
    assert pyplot.get_fignums() == before


def test_an_array_of_axes_is_refused():
    with pytest.raises(TypeError, match="ax must be one"):
        plot_memory_curve([1], ax=Figure().subplots(2))


def test_a_choi_matrix_is_not_drawn_as_a_transfer_matrix():
    ax = plot_ptm(Choi(PTM(np.diag([1, 0.5, 0.5, 1]))), ax=Figure().subplots())
    assert_allclose(ax.images[0].get_array(), np.diag([1, 0.5, 0.5, 1]), atol=1e-12)

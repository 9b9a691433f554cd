"""Pictures hold the results' numbers, fit their space, and keep labels as text."""

import csv
import io
import subprocess
import sys
from itertools import pairwise
from xml.etree import ElementTree

import fourfold as ff
import numpy as np
import pytest
from fourfold.metrics import auc

matplotlib = pytest.importorskip("matplotlib")

from fourfold import plot  # noqa: E402
from matplotlib.backends.backend_agg import FigureCanvasAgg  # noqa: E402
from matplotlib.figure import Figure  # noqa: E402

CURVES = [plot.roc, plot.precision_recall, plot.tradeoff]
AWKWARD = ["$5 to $10", r"$\frac$", r"a\$b", "<b>&", "_hidden", "não", "50%"]
SMALL = ([1, 0, 1, 1, 0], [0.9, 0.8, 0.8, 0.4, 0.1])


def new_axes():
    return FigureCanvasAgg(Figure(layout="constrained")).figure.add_subplot()


@pytest.fixture
def ax():
    return new_axes()


@pytest.fixture
def pyplot():
    matplotlib.use("agg")
    from matplotlib import pyplot

    yield pyplot
    pyplot.close("all")


def drawn_text(ax):
    """Every piece of text that really appears in the picture."""
    svg = io.BytesIO()
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(svg, format="svg")
    elements = ElementTree.fromstring(svg.getvalue()).findall(".//{*}text")
    return [(element.text or "").strip() for element in elements]


def pixels(ax):
    ax.figure.canvas.draw()
    return np.asarray(ax.figure.canvas.buffer_rgba()).astype(int)


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def cells(ax):
    return [text.get_text() for text in ax.texts]


def test_two_classes_have_the_truth_in_rows(ax):
    assert plot.confusion(ff.Counts(tp=20, fp=80, fn=60, tn=1840), ax=ax) is ax
    placed = {text.get_position(): text.get_text() for text in ax.texts}
    assert placed == {(0, 0): "TN\n1,840", (1, 0): "FP\n80", (0, 1): "FN\n60", (1, 1): "TP\n20"}
    assert (ax.get_ylabel(), ax.get_xlabel()) == ("truth", "prediction")
    assert ax.yaxis_inverted()


@pytest.mark.parametrize(
    ("normalize", "expected"),
    [
        (None, ["3", "1", "0", "0"]),
        ("true", ["75.0%", "25.0%", "n/a", "n/a"]),
        ("pred", ["100%", "100%", "0%", "0%"]),
        ("all", ["75.0%", "25.0%", "0%", "0%"]),
    ],
)
def test_normalize(ax, normalize, expected):
    plot.confusion(ff.confusion(list("aaaa"), list("aaab")), normalize, ax=ax)
    assert cells(ax) == expected
    assert set(expected) <= set(drawn_text(ax))


def test_a_rare_mistake_is_not_rounded_away(ax):
    plot.confusion(ff.Counts(tp=5, fp=1, fn=0, tn=10**15), "true", ax=ax)
    assert cells(ax) == ["TN\n>99.9%", "FP\n<0.1%", "FN\n0%", "TP\n100%"]


def test_weighted_cells(ax):
    plot.confusion(ff.confusion([0, 0, 1], [0, 1, 1], sample_weight=[0.25, 1e-9, 12345.6]), ax=ax)
    assert cells(ax) == ["0.25", "1e-09", "0", "12,346"]


@pytest.mark.parametrize("normalize", [None, "true"])
@pytest.mark.parametrize(
    ("file", "truth", "predicted"),
    [
        ("pathology.csv", "pathology", "scan"),
        ("cleanlab_cifar10.csv", "truth", "predicted"),
        ("cleanlab_20news.csv", "truth", "predicted"),
    ],
)
def test_real_matrices_are_legible(pyplot, shared_data, file, truth, predicted, normalize):
    rows = list(csv.DictReader((shared_data / file).read_text().splitlines()))
    result = ff.confusion([row[truth] for row in rows], [row[predicted] for row in rows])
    ax = plot.confusion(result, normalize)
    ax.figure.canvas.draw()

    assert [name.get_text() for name in ax.get_xticklabels()] == list(result.labels)
    assert len(ax.texts) == len(result.labels) ** 2
    assert min(text.get_fontsize() for text in [*ax.texts, *ax.get_yticklabels()]) >= 8
    cell = ax.get_window_extent().width / len(result.labels)
    assert max(text.get_window_extent().width for text in ax.texts) < cell
    assert all(ax.figure.bbox.contains(*corner) for corner in ax.get_tightbbox().corners())


@pytest.mark.parametrize("classes", [20, 31, 1000])
def test_names_do_not_overlap_on_small_axes(ax, classes):
    names = [f"a rather long class {number:04}" for number in range(classes)]
    plot.confusion(ff.confusion(names, names), ax=ax)
    ax.figure.canvas.draw()
    boxes = [name.get_window_extent() for name in ax.get_yticklabels()]
    assert len(boxes) >= 10
    assert not any(one.overlaps(other) for one, other in pairwise(boxes))
    assert [name.get_text() for name in ax.get_yticklabels()] == [names[n] for n in ax.get_yticks()]
    has_colour_bar = len(ax.figure.axes) == 2
    assert has_colour_bar == (not ax.texts) == (classes > 30)


def test_too_many_classes_are_refused_before_a_figure_is_made(pyplot):
    with pytest.raises(ValueError, match=r"100,000 classes.*1,000.*most_confused"):
        plot.confusion(ff.confusion(np.arange(100_000), np.arange(100_000)))
    assert not pyplot.get_fignums()


def test_empty_matrices():
    assert "no rows" in drawn_text(plot.confusion(ff.confusion([], []), ax=new_axes()))
    ax = plot.confusion(ff.confusion([], [], labels=["a", "b"]), ax=new_axes())
    assert drawn_text(ax).count("0") == 4
    assert drawn_text(plot.confusion(ff.count([], []), "all", ax=new_axes())).count("n/a") == 4


def test_class_names_stay_text(ax):
    names = [*AWKWARD, "", "a ", "two\nlines", "start" + "x" * 500 + "end"]
    text = drawn_text(plot.confusion(ff.confusion(names, names), ax=ax))
    for name in [*AWKWARD, "''", "'a '", r"'two\nlines'", "startxxxxxxxxx…xxxxxxxxxxend"]:
        assert text.count(name) == 2


@pytest.mark.parametrize(
    ("draw", "area"), [(plot.roc, "AUC 0.750"), (plot.precision_recall, "AP 0.806")]
)
def test_model_names_stay_text_in_a_later_legend_too(ax, draw, area):
    for name in AWKWARD:
        draw(ff.sweep(*SMALL), label=name, ax=ax)
    expected = {f"{name} ({area})" for name in AWKWARD}
    assert expected <= set(drawn_text(ax))
    ax.legend(loc="upper left")
    assert expected <= set(drawn_text(ax))


def test_roc_points(ax):
    plot.roc(ff.sweep(*SMALL), ax=ax)
    x, y = ax.lines[0].get_data()
    assert x.tolist() == [0, 0, 0.5, 0.5, 1, 1]
    assert y.tolist() == [0, 1 / 3, 2 / 3, 1, 1, 1]


def test_the_area_under_the_drawn_steps_is_the_average_precision(ax):
    plot.precision_recall(ff.sweep(*SMALL), ax=ax)
    x, y = ax.lines[0].get_path().vertices.T
    assert auc(x, y) == pytest.approx((1 + 2 / 3 + 3 / 4) / 3)


def test_each_chance_line_is_drawn_once():
    sweeps = [ff.sweep(*SMALL), ff.sweep(SMALL[0], [1, 2, 3, 4, 5]), ff.sweep([1, 0], [2, 1])]
    roc, precision_recall = new_axes(), new_axes()
    for name, sweep in zip("abc", sweeps, strict=True):
        plot.roc(sweep, label=name, ax=roc)
        plot.precision_recall(sweep, label=name, ax=precision_recall)
    assert legend(roc) == ["a (AUC 0.750)", "b (AUC 0.333)", "c (AUC 1.000)", "chance"]
    assert legend(precision_recall)[3:] == ["chance (0.6)", "chance (0.5)"]
    dashed = [line for line in precision_recall.lines if line.get_linestyle() == "--"]
    assert [list(line.get_ydata()) for line in dashed] == [[0.6, 0.6], [0.5, 0.5]]
    assert len({line.get_color() for line in roc.lines}) == len(roc.lines) == 4


def test_a_coarse_grid_shows_the_range_of_its_auc_and_does_not_warn():
    sweep = ff.sweep(*SMALL, thresholds=[0.5, 2, np.inf])
    roc = plot.roc(sweep, ax=new_axes())
    assert legend(roc)[0] == "AUC 0.333 to 0.833"
    assert roc.lines[0].get_xydata()[[0, -1]].tolist() == [[0, 0], [1, 1]]
    steps = plot.precision_recall(sweep, label="grid", ax=new_axes())
    assert legend(steps)[0] == "grid"
    assert steps.lines[0].get_xydata().tolist() == [[0, 2 / 3], [2 / 3, 2 / 3], [1, 0.6]]


def test_weights_draw_as_repeated_rows():
    weights = [3, 1, 2, 1, 4]
    weighted = ff.sweep(*SMALL, sample_weight=np.divide(weights, 8))
    repeated = ff.sweep(*(np.repeat(column, weights) for column in SMALL))
    for draw in CURVES:
        one, other = (draw(sweep, ax=new_axes()) for sweep in (weighted, repeated))
        assert np.array_equal(pixels(one), pixels(other))


@pytest.mark.parametrize(
    ("draw", "truth", "reason"),
    [
        (plot.roc, [1, 1], "no negative rows"),
        (plot.roc, [0, 0], "no positive rows"),
        (plot.roc, [], "no rows"),
        (plot.precision_recall, [0, 0], "no positive rows"),
        (plot.precision_recall, [], "no rows"),
    ],
)
def test_an_undefined_curve_says_why(ax, draw, truth, reason):
    draw(ff.sweep(truth, [0.2, 0.7][: len(truth)]), label="model", ax=ax)
    assert len(ax.lines[0].get_xydata()) == 0
    assert f"model (undefined: {reason})" in drawn_text(ax)


def test_the_tradeoff_steps_give_the_metric_between_scores_too(ax):
    plot.tradeoff(ff.sweep(*SMALL), ax=ax)
    assert legend(ax) == ["precision", "recall", "F1", "specificity"]
    for line, metric in zip(ax.lines, ["precision", "recall", "f1", "specificity"], strict=True):
        x, y = line.get_path().vertices[::-1].T
        for threshold in (0.2, 0.6, 0.85):
            expected = getattr(ff.count(*SMALL, threshold=threshold), metric)
            assert np.interp(threshold, x, y) == pytest.approx(expected)


def test_the_chosen_point_is_marked(ax):
    sweep = ff.sweep(*SMALL)
    plot.tradeoff(sweep, threshold=sweep.best("f1").threshold, ax=ax)
    values = ["precision 0.750", "recall 1.000", "F1 0.857", "specificity 0.500", "threshold 0.4"]
    assert legend(ax) == values
    dots = [line.get_xydata().tolist() for line in ax.lines if line.get_marker() == "o"]
    assert dots == [[[0.4, value]] for value in (0.75, 1, 6 / 7, 0.5)]


@pytest.mark.parametrize(("threshold", "recall"), [(np.inf, 0), (-np.inf, 1)])
def test_an_infinite_threshold_is_marked_at_the_edge(ax, threshold, recall):
    plot.tradeoff(ff.sweep([1, 0, 1, 0], [-1, -2, -np.inf, -np.inf]), threshold=threshold, ax=ax)
    assert {f"threshold {threshold}", f"recall {recall:.3f}"} <= set(drawn_text(ax))
    assert ax.lines[0].get_xdata().tolist() == [-1, -2]
    left, right = ax.get_xlim()
    mark = ax.lines[4].get_xdata()[0]
    assert -1 < mark <= right if threshold > 0 else left <= mark < -2


def test_flagging_nothing_can_be_marked_on_a_grid(ax):
    sweep = ff.sweep([0, 1], [0.9, 0.1], thresholds=[0.05, 0.5])
    plot.tradeoff(sweep, threshold=sweep.cheapest(fp=100, fn=1).threshold, ax=ax)
    assert legend(ax)[-2:] == ["specificity 1.000", "threshold inf"]


@pytest.mark.parametrize("draw", CURVES)
@pytest.mark.parametrize(
    ("truth", "scores", "grid"),
    [
        ([], [], None),
        ([], [], [0.5]),
        ([1, 0], [0.5, 0.5], None),
        ([1, 0], [-np.inf, -np.inf], None),
        ([1, 1], [0.2, 0.7], None),
        ([0, 0], [0.2, 0.7], [0.5]),
        ([1, 0], [0.2, 0.7], [5.0]),
        ([1, 0], np.float16([0.2, 0.7]), None),
        ([1, 0], np.uint8([255, 0]), None),
    ],
)
def test_odd_sweeps_draw_without_a_warning(ax, draw, truth, scores, grid):
    draw(ff.sweep(truth, scores, thresholds=grid), ax=ax)
    assert any("recall" in text for text in drawn_text(ax))


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("prevalence", [0.3, 0.001])
def test_a_long_curve_keeps_its_shape_with_far_fewer_points(prevalence, weighted):
    rng = np.random.default_rng(0)
    truth = rng.random(400_000) < prevalence
    scores = rng.normal(truth * 1.5)
    scores[:40_000] = 0.25
    weights = rng.lognormal(0, 2, len(truth)) if weighted else None
    sweep = ff.sweep(truth, scores, sample_weight=weights)

    ax = plot.tradeoff(sweep, ax=new_axes())
    for line, metric in zip(ax.lines, ["precision", "recall", "f1", "specificity"], strict=True):
        thresholds, values = line.get_data()
        assert len(thresholds) < len(sweep.thresholds) / 6
        assert (thresholds[0], thresholds[-1]) == (scores.max(), scores.min())
        shown = values[np.searchsorted(-thresholds, -sweep.thresholds)]
        assert np.abs(shown - getattr(sweep, metric)).max() <= 1 / 2000

    x, y = plot.roc(sweep, ax=new_axes()).lines[0].get_data()
    assert auc(x, y) == pytest.approx(sweep.roc_auc, abs=1e-5)


def test_pyplot_is_not_imported_when_axes_are_given():
    program = """
import io, sys
import fourfold as ff
assert "matplotlib" not in sys.modules
from fourfold import plot
from matplotlib.figure import Figure
figure = Figure()
axes = figure.subplots(4)
for draw, ax in zip([plot.roc, plot.precision_recall, plot.tradeoff], axes):
    draw(ff.sweep([0, 1], [0.1, 0.9]), ax=ax)
plot.confusion(ff.confusion(list(range(40)), list(range(40))), ax=axes[3])
figure.savefig(io.BytesIO())
assert "matplotlib.pyplot" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_without_axes_each_call_makes_a_figure(pyplot):
    assert len({draw(ff.sweep(*SMALL)).figure for draw in CURVES}) == len(pyplot.get_fignums()) == 3


def test_bad_arguments_leave_no_figure(pyplot):
    counts, grid = ff.count([1], [1]), ff.sweep(*SMALL, thresholds=[0.5])
    for draw in CURVES:
        with pytest.raises(TypeError, match=r"not Counts.*ff\.sweep"):
            draw(counts)
    with pytest.raises(TypeError, match="Counts or a Confusion, not Sweep"):
        plot.confusion(grid)
    with pytest.raises(ValueError, match=r"normalize.*\"true\".*not True"):
        plot.confusion(counts, normalize=True)
    with pytest.raises(ValueError, match=r"0\.6"):
        plot.tradeoff(grid, threshold=0.6)
    with pytest.raises(TypeError, match="one Matplotlib Axes, not ndarray"):
        plot.roc(grid, ax=Figure().subplots(2))
    assert not pyplot.get_fignums()


def test_a_table_has_a_curve_for_each_row_and_a_log_axis_shows_the_rarest_point(ax):
    truth, scores = np.arange(4000) % 100 == 0, np.random.default_rng(0).random(4000)
    table = ff.sweep(truth, scores + truth, by=np.array(AWKWARD[:2]).repeat(2000))
    plot.roc(table, log=True, ax=ax)
    ax.figure.canvas.draw()
    assert (len(ax.lines), ax.get_xscale()) == (3, "log")
    assert ax.get_xlim()[0] < 1 / 1980
    other = plot.precision_recall(table, log=True, ax=new_axes())
    assert (len(other.lines), other.get_yscale()) == (2, "log")


def test_groups_are_drawn_with_their_intervals(ax):
    table = ff.count([1, 1, 1, 0], [1, 0, 1, 0], by=[*AWKWARD[:1], *AWKWARD[:3]])
    plot.groups(table, "recall", ax=ax).figure.canvas.draw()
    np.testing.assert_array_equal(ax.lines[0].get_xdata(), table.recall)
    ends = [each[:, 0] for each in ax.collections[0].get_segments() if len(each)]
    np.testing.assert_array_equal(ends, np.transpose(table.interval("recall"))[:2])
    assert [text.get_text() for text in ax.texts] == ["undefined"]
    with pytest.raises(ValueError, match="select"):
        plot.groups(ff.count([1] * 101, [1] * 101, by=range(101)), "f1", ax=ax)


def test_the_reliability_curve_leaves_out_empty_bins(ax):
    k = ff.calibration([1, 0, 1, 1], [0.1, 0.1, 0.9, 0.9])
    plot.calibration(k, ax=ax).figure.canvas.draw()
    assert ax.lines[0].get_xydata().tolist() == [[0.1, 0.5], [0.9, 1]]


def test_bins_in_log_odds_get_logarithmic_axes_that_hold_every_model(ax):
    given, rows = [1e-4, 1e-3, 1e-3, 0.1, 0.1], [500, 998, 2, 9, 1]
    k = ff.calibration([0, 0, 1, 0, 1], given, frequency=rows, bins="logit")
    plot.calibration(k, ax=ax)
    plot.calibration(ff.calibration([0, 1], [0.5, 0.5], bins="logit"), ax=ax).figure.canvas.draw()
    assert (ax.get_xscale(), ax.get_yscale()) == ("log", "log")
    np.testing.assert_allclose(ax.lines[0].get_xydata(), [[1e-3, 2e-3], [0.1, 0.1]])
    assert ax.lines[1].get_xdata() == pytest.approx([1e-4])
    assert max(ax.get_xlim()[0], ax.get_ylim()[0]) < 1e-3
    assert legend(ax)[0] == "predicted / observed 0.683"


@pytest.mark.parametrize(("truth", "given"), [([], []), ([0, 0], [0, 0.1]), ([1, 1], [0, 1])])
def test_odd_bins_in_log_odds_draw_without_a_warning(ax, truth, given):
    plot.calibration(ff.calibration(truth, given, bins="logit"), ax=ax)
    assert "perfect calibration" in drawn_text(ax)


def test_groups_take_any_number_of_the_table_and_name_a_wrong_one():
    table = ff.confusion([0, 1, 1, 1], [0, 1, 0, 1], by=list("aabb"))
    assert plot.groups(table, "macro.dice", ax=new_axes()).get_xlabel().startswith("macro F1")
    assert plot.groups(table, "total", ax=new_axes()).get_xlabel() == "total"
    with pytest.raises(ValueError, match="roc_auc"):
        plot.groups(table, "roc_auc", ax=new_axes())


def test_a_sweep_without_a_grid_is_drawn_as_the_exact_one():
    rng = np.random.default_rng(0)
    truth = rng.random(60_000) < 0.02
    scores = 1 / (1 + np.exp(-rng.normal(2 * truth - 6)))
    auto, exact = (ff.sweep(truth, scores, thresholds=each) for each in ("auto", None))
    assert len(auto.thresholds) < len(exact.thresholds) / 2
    for draw, area in (plot.roc, exact.roc_auc), (plot.precision_recall, exact.average_precision):
        ax = draw(auto, ax=new_axes())
        assert auc(*ax.lines[0].get_path().vertices.T) == pytest.approx(area, abs=0.001)
        assert float(legend(ax)[0].split()[1]) == pytest.approx(area, abs=0.002)
    point = auto.best("f1")
    ax = plot.tradeoff(auto, threshold=point.threshold, ax=new_axes())
    assert ax.lines[0].get_drawstyle() == "steps-post"
    assert auto.at(float(legend(ax)[-1].split()[1])) == point.counts


def test_groups_beside_classes_have_a_row_for_each_pair_and_no_overall_value(ax):
    truth, scores = [0, 1, 0, 1], [[0.8, 0.2], [0.3, 0.7], [0.4, 0.6], [0.5, 0.5]]
    table = ff.sweep(truth, scores, class_axis=1, by=list("aabb"), thresholds="auto")
    plot.groups(table, "roc_auc", ax=ax)
    assert [name.get_text() for name in ax.get_yticklabels()] == ["a, 0", "a, 1", "b, 0", "b, 1"]
    assert [line.get_xdata().tolist() for line in ax.lines] == [[1, 1, 0, 0]]

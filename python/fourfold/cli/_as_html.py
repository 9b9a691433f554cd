"""Renders the report as one HTML page, with pictures."""

import io
import warnings
from collections.abc import Callable, Iterator
from functools import partial

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

import fourfold as ff
from fourfold import plot
from fourfold._display import html
from fourfold._display.parts import Alert, Picture, Section
from fourfold._stats.metrics import title
from fourfold.cli._errors import quoted
from fourfold.cli._figures import AREAS
from fourfold.cli._gate import group_text
from fourfold.cli._outline import (
    CURVE_TITLE,
    LOSS_TITLE,
    MATRIX_TITLE,
    class_names,
    groups_title,
    outline,
)
from fourfold.cli._parts import Figures
from fourfold.cli._report import Report
from fourfold.plot._groups import MOST_GROUPS, GroupsPicture
from fourfold.plot._matrix import MatrixPicture

_CURVE_INCHES = (4.6, 4.3)
_MOST_CURVES = 10
# Below this share of positive rows, even axes would press the curves into a corner.
_RARE = 0.05


def as_html(report: Report) -> str:
    first, *others = outline(report)
    alerts = [Alert(each, "warning") for each in report.figures["warnings"]]
    return html.page([first._replace(extras=alerts), *(_drawn(each, report) for each in others)])


def _drawn(section: Section, report: Report) -> Section:
    if section.title == MATRIX_TITLE:
        return Section(MATRIX_TITLE, [], [_matrix(report)])
    if section.title == CURVE_TITLE and report.options.scored:
        curves = _curves if report.options.scores is None else _curves_of_classes
        return section._replace(extras=list(curves(report)))
    if section.title == LOSS_TITLE and "brier" in report.figures:
        bins: Figures = {"bins": "logit"} if _is_rare(report) else {}
        draw = partial(_each_model, report, plot.calibration, "brier", **bins)
        return section._replace(extras=[_picture("Reliability curve", draw, _CURVE_INCHES)])
    has_few_groups = 0 < len(report.figures.get("groups", ())) <= MOST_GROUPS
    if has_few_groups and section.title == groups_title(report):
        return section._replace(extras=list(_groups(report.figures)))
    return section


def _groups(figures: Figures) -> Iterator[Picture]:
    groups = figures["groups"]
    names = [group_text(each["label"]) for each in groups]
    of_two_classes = ("precision", "recall") if "tp" in figures else AREAS
    for metric in ["accuracy"] if "macro" in figures else of_two_classes:
        values = np.array([each[metric] for each in groups])
        ends = np.transpose(
            [each.get("intervals", {}).get(metric, [np.nan] * 2) for each in groups]
        )
        picture = GroupsPicture(title(metric), names, values, ends, figures[metric])
        yield _picture(f"{title(metric)} of each group", picture.draw, picture.figure_size())


def _matrix(report: Report) -> Picture:
    matrix = report.whole.result("accuracy")
    if isinstance(matrix, ff.Counts):
        # Drawn as a Confusion, two classes carry the file's own labels.
        matrix = ff.Confusion.from_matrix(matrix.matrix, class_names(report.figures))
    picture = MatrixPicture.of(matrix, None)
    return _picture(MATRIX_TITLE, picture.draw, picture.figure_size())


def _is_rare(report: Report) -> bool:
    best = report.figures.get("best_f1")
    return best is not None and best["prevalence"] < _RARE


def _each_model(
    report: Report, draw: Callable[..., object], name: str, ax: Axes, **options: object
) -> None:
    """Draws the model and its baseline from the results that have this metric."""
    for model in report.options.models:
        if (result := report.whole.result(name, model, **options)) is not None:
            label = report.columns[model] if report.options.baseline else None
            draw(result, label=label, ax=ax)


def _curves(report: Report) -> Iterator[Picture]:
    for name, draw in ("ROC curve", plot.roc), ("Precision-recall curve", plot.precision_recall):
        both = partial(_each_model, report, partial(draw, log=_is_rare(report)), "roc_auc")
        yield _picture(name, both, _CURVE_INCHES)
    name = "Precision, recall, F1 and specificity against the threshold"
    yield _picture(name, partial(_tradeoff, report), (2 * _CURVE_INCHES[0], 3.6))


def _tradeoff(report: Report, ax: Axes) -> None:
    best = report.figures["best_f1"] or {}
    marked = report.figures.get("threshold", best.get("threshold", np.inf))
    plot.tradeoff(report.whole.result("roc_auc"), threshold=marked, ax=ax)
    if _is_rare(report) and "brier" in report.figures and marked > 0:
        ax.set(xscale="log", xlim=(min(best["prevalence"] / 100, marked / 2), 1.1))


def _curves_of_classes(report: Report) -> Iterator[Picture]:
    """Draws the classes with the lowest average precision, for each model side by side."""
    table = report.whole.result("roc_auc")
    hardest = np.sort(np.argsort(table.average_precision)[:_MOST_CURVES])
    labels = [table.labels[at] for at in hardest]
    which = f", the {len(labels)} hardest classes" if len(labels) < len(table) else ""
    for name, draw in ("ROC curves", plot.roc), ("Precision-recall curves", plot.precision_recall):
        for model in report.options.models:
            curves = partial(draw, report.whole.result("roc_auc", model).select(labels))
            yield _picture(name, curves, _CURVE_INCHES, quoted(report.columns[model]) + which)


def _picture(
    description: str, draw: Callable[..., object], inches: tuple[float, float], heading: str = ""
) -> Picture:
    svg = io.BytesIO()
    # Text in the pictures stays text, so the browser finds a font for any script.
    with (
        mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": "fourfold"}),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", message="Glyph .* missing|Matplotlib currently does not")
        figure = Figure(figsize=inches, layout="constrained")
        ax = figure.add_subplot()
        ax.set_title(heading, fontsize="medium", parse_math=False)
        draw(ax=ax)
        figure.savefig(svg, format="svg", metadata={"Date": None})
    return Picture(description, svg.getvalue())

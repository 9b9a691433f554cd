"""The report as one HTML page, with pictures."""

import functools
import io
import warnings
from collections.abc import Callable, Iterator

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure

import fourfold as ff
from fourfold import plot
from fourfold._display import html
from fourfold._display.parts import Alert, Picture, Section
from fourfold._stats.metrics import title
from fourfold.cli._figures import Figures
from fourfold.cli._gate import group_text
from fourfold.cli._outline import (
    CURVE_TITLE,
    LOSS_TITLE,
    MATRIX_TITLE,
    class_names,
    groups_title,
    outline,
    where,
)
from fourfold.cli._report import Report
from fourfold.plot._groups import MOST_GROUPS, GroupsPicture
from fourfold.plot._matrix import MatrixPicture

_CURVE_INCHES = (4.2, 4.0)


def as_html(report: Report) -> str:
    first, *others = outline(report)
    alerts = [Alert(each, "warning") for each in report.figures["warnings"]] + [
        Alert(f"Requirement failed: {each['requirement']} {where(each)}".rstrip(), "failed")
        for each in report.figures["requirements"]
        if not each["met"]
    ]
    return html.page([first._replace(extras=alerts), *(_drawn(each, report) for each in others)])


def _drawn(section: Section, report: Report) -> Section:
    if section.title == MATRIX_TITLE:
        return Section(MATRIX_TITLE, [], [_matrix(report)])
    if section.title == CURVE_TITLE and (sweep := report.whole.result("roc_auc")) is not None:
        return section._replace(extras=list(_curves(report, sweep)))
    if section.title == LOSS_TITLE and (calibration := report.whole.result("brier")) is not None:
        draw = functools.partial(plot.calibration, calibration)
        return section._replace(extras=[_picture("Reliability curve", draw, _CURVE_INCHES)])
    has_few_groups = 0 < len(report.figures.get("groups", ())) <= MOST_GROUPS
    if has_few_groups and section.title == groups_title(report):
        return section._replace(extras=list(_groups(report.figures)))
    return section


def _groups(figures: Figures) -> Iterator[Picture]:
    groups = figures["groups"]
    names = [group_text(each["label"]) for each in groups]
    shown = (
        ["precision", "recall"]
        if "tp" in figures
        else ["roc_auc" if "ks" in figures else "accuracy"]
    )
    for metric in shown:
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
        cells = [[report.figures[cell] for cell in row] for row in (("tn", "fp"), ("fn", "tp"))]
        matrix = ff.Confusion.from_matrix(cells, class_names(report.figures))
    inches = MatrixPicture.of(matrix, None).figure_size()
    return _picture(MATRIX_TITLE, functools.partial(plot.confusion, matrix), inches)


def _curves(report: Report, sweep: ff.Sweep) -> Iterator[Picture]:
    best = report.figures["best_f1"] or {}
    marked = report.figures.get("threshold", best.get("threshold"))
    yield _picture("ROC curve", functools.partial(plot.roc, sweep), _CURVE_INCHES)
    yield _picture(
        "Precision-recall curve", functools.partial(plot.precision_recall, sweep), _CURVE_INCHES
    )
    yield _picture(
        "Precision, recall, F1 and specificity against the threshold",
        functools.partial(plot.tradeoff, sweep, threshold=marked),
        (2 * _CURVE_INCHES[0], 3.6),
    )


def _picture(description: str, draw: Callable[..., object], inches: tuple[float, float]) -> Picture:
    svg = io.BytesIO()
    # Text in the pictures stays text, so the browser finds a font for any script.
    with (
        mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": "fourfold"}),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", message="Glyph .* missing|Matplotlib currently does not")
        figure = Figure(figsize=inches, layout="constrained")
        draw(ax=figure.add_subplot())
        figure.savefig(svg, format="svg", metadata={"Date": None})
    return Picture(description, svg.getvalue())

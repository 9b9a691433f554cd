"""Pictures of results, on Matplotlib.

Each function draws on `ax`, or on a new pyplot figure, and returns the Axes. Given `ax`, none of
them touches pyplot, so they are safe in a server.
"""

from __future__ import annotations

import math
from contextlib import suppress
from operator import attrgetter
from typing import Any, Literal

import numpy as np

try:
    from matplotlib.axes import Axes
except ModuleNotFoundError as error:
    error.add_note("fourfold.plot needs Matplotlib (the `plot` extra): pip install matplotlib")
    raise

from fourfold import Calibration, CalibrationTable, Confusion, Counts, Sweep, SweepTable
from fourfold._base.arguments import flag
from fourfold._display.words import bounds_text, rate_text
from fourfold._results.describe import class_sizes, threshold_text
from fourfold._results.result import counted_of
from fourfold._results.summaries import is_exact
from fourfold._results.table import Table, numbers_of
from fourfold._stats.metrics import COUNTS, MAIN, title
from fourfold.plot._canvas import UNIT, axes, chance_line, legend, legend_entry
from fourfold.plot._groups import MOST_GROUPS, GroupsPicture
from fourfold.plot._matrix import MatrixPicture
from fourfold.plot._points import visible_points

__all__ = ["calibration", "confusion", "groups", "precision_recall", "roc", "tradeoff"]

_MOST_DOTS = 30
_SIZES = (*COUNTS, "total", "positives", "negatives")
# As many as Matplotlib has colours, times four kinds of line.
_COLOURS, _LINES = 10, ("-", "--", ":", "-.")


def confusion(
    result: Counts | Confusion,
    normalize: Literal["true", "pred", "all"] | None = None,
    *,
    ax: Axes | None = None,
) -> Axes:
    """Draw the confusion matrix, with the truth in rows.

    Args:
        result: Past 30 classes a colour bar replaces the numbers; past 1,000 it is a ValueError.
        normalize: Shows each cell as a share of its row ("true"), its column ("pred") or "all".
        ax: Where to draw; by default on a new pyplot figure.

    >>> import fourfold as ff
    >>> from fourfold import plot
    >>> ax = plot.confusion(ff.confusion(["cat", "dog"], ["cat", "cat"]), normalize="true")
    """
    picture = MatrixPicture.of(result, normalize)
    ax = axes(ax, picture.figure_size())
    picture.draw(ax)
    return ax


def roc(
    sweep: Sweep | SweepTable,
    *,
    label: str | None = None,
    log: bool = False,
    ax: Axes | None = None,
) -> Axes:
    """Draw recall against the false positive rate: one curve, or one for each row of a table.

    Args:
        sweep: A sweep, or a table of up to 40.
        label: Names the curve. To compare models, draw each on the same `ax` with its own.
        log: Puts the false positive rate on a log axis, for rare events.
        ax: Where to draw; by default on a new pyplot figure.

    >>> import fourfold as ff
    >>> from fourfold import plot
    >>> ax = plot.roc(ff.sweep([1, 0, 1], [0.9, 0.5, 0.4]), label="new")
    """
    curves, least = _each(sweep, label, Sweep, SweepTable), 0.1
    ax = axes(ax, (4.8, 4.8))
    for one, name, style in curves:
        if not all(class_sizes(one)):
            ax.plot([], [], style, label=legend_entry(name, _why_undefined(one)))
            continue
        _, fpr, recall = visible_points(one, "fpr", "recall")
        entry = legend_entry(name, f"AUC {bounds_text(one.roc_auc_bounds)}")
        ax.plot(np.r_[0, fpr, 1], np.r_[0, recall, 1], style, label=entry)
        least = fpr.min(initial=least, where=fpr > 0)
    diagonal = np.geomspace(1e-12, 1, 400) if flag(log, "log") else [0, 1]
    chance_line(ax, diagonal, diagonal, "chance")
    ax.set(xlabel="false positive rate (1 - specificity)", ylabel="recall", ylim=UNIT)
    if log:
        least = min(least / 2, ax.get_xlim()[0] if ax.get_xscale() == "log" else 1)
        ax.set_xscale("log")
    ax.set_xlim((least, 1.1) if log else UNIT)
    legend(ax, "best" if log else "lower right")
    return ax


def precision_recall(
    sweep: Sweep | SweepTable,
    *,
    label: str | None = None,
    log: bool = False,
    ax: Axes | None = None,
) -> Axes:
    """Draw precision against recall, as the steps whose area is the average precision.

    Args:
        sweep: A sweep, or a table of up to 40, with a curve for each row.
        label: Names the curve. To compare models, draw each on the same `ax` with its own.
        log: Puts precision on a log axis, for rare events.
        ax: Where to draw; by default on a new pyplot figure.

    >>> import fourfold as ff
    >>> from fourfold import plot
    >>> ax = plot.precision_recall(ff.sweep([1, 0, 1], [0.9, 0.5, 0.4]))
    """
    curves, least = _each(sweep, label, Sweep, SweepTable), 0.1
    ax = axes(ax, (4.8, 4.8))
    for one, name, style in curves:
        negatives, positives = class_sizes(one)
        if not positives:
            ax.plot([], [], style, label=legend_entry(name, _why_undefined(one)))
            continue
        _, recall, precision = visible_points(one, "recall", "precision")
        chance, flagged = (
            Counts(tp=positives, fp=negatives, fn=0, tn=0).precision,
            ~np.isnan(precision),
        )
        recall, precision = np.r_[0, recall[flagged], 1], np.r_[precision[flagged], chance]
        # A grid's steps only estimate the area.
        area = f"AP {rate_text(one.average_precision, 3)}" if is_exact(one) else None
        steps = np.r_[precision[0], precision]
        ax.plot(recall, steps, style, drawstyle="steps-pre", label=legend_entry(name, area))
        least = precision.min(initial=least, where=precision > 0)
        if isinstance(sweep, Sweep):
            chance_line(ax, [0, 1], [chance, chance], f"chance ({rate_text(chance, 3, 'g')})")
    ax.set(xlabel="recall", ylabel="precision", xlim=UNIT)
    if flag(log, "log"):
        least = min(least / 2, ax.get_ylim()[0] if ax.get_yscale() == "log" else 1)
        ax.set_yscale("log")
    ax.set_ylim((least, 1.1) if log else UNIT)
    legend(ax, "best")
    return ax


def calibration(
    result: Calibration | CalibrationTable, *, label: str | None = None, ax: Axes | None = None
) -> Axes:
    """Draw how often something happened against the probability that it was given.

    Args:
        result: Each bin with rows is a dot, whose area follows them. A table has several curves.
        label: Names the curve. To compare models, draw each on the same `ax` with its own.
        ax: Where to draw; by default on a new pyplot figure.

    >>> import fourfold as ff
    >>> from fourfold import plot
    >>> ax = plot.calibration(ff.calibration([1, 0, 1], [0.9, 0.5, 0.4]))
    """
    curves = _each(result, label, Calibration, CalibrationTable)
    ax = axes(ax, (4.8, 4.8))
    for one, name, style in curves:
        kept = one.rows > 0
        points, rows = (one.predicted[kept], one.observed[kept]), one.rows[kept]
        (line,) = ax.plot(*points, style, label=legend_entry(name, f"ECE {rate_text(one.ece, 3)}"))
        areas = 6 + 120 * rows / rows.max(initial=0)
        ax.scatter(*points, areas, color=line.get_color(), zorder=3, clip_on=False)
    chance_line(ax, [0, 1], [0, 1], "perfect calibration")
    ax.set(xlabel="predicted probability", ylabel="observed share", xlim=UNIT, ylim=UNIT)
    legend(ax, "best")
    return ax


def groups(table: Table[Any], metric: str, *, ax: Axes | None = None) -> Axes:
    """Draw each row's value of a metric, with its 95% interval where it has one.

    Args:
        table: Any table of up to 100 rows.
        metric: Such as "recall", "macro.f1" or "roc_auc".
        ax: Where to draw; by default on a new pyplot figure.

    >>> import fourfold as ff
    >>> from fourfold import plot
    >>> ax = plot.groups(ff.count([1, 1, 1], [1, 0, 1], by=["a", "a", "b"]), "recall")
    """
    if not isinstance(table, Table):
        raise TypeError(f"table is a {type(table).__name__}; pass the result of a verb with by=")
    _check_size(table, MOST_GROUPS)
    name, values = numbers_of(table, metric)
    ends, overall = np.full((2, len(table)), math.nan), math.nan
    # Weights, grids and some metrics have no interval.
    with suppress(ValueError):
        ends = np.array(table.interval(name))
    if counted_of(table).groups.kind == "groups" and name not in _SIZES:
        overall = attrgetter(name)(table.overall)
    heading = name if name in _SIZES else title(name)
    picture = GroupsPicture(heading, _names(table), values.astype(np.float64), ends, overall)
    ax = axes(ax, picture.figure_size())
    picture.draw(ax)
    return ax


def tradeoff(sweep: Sweep, *, threshold: float | None = None, ax: Axes | None = None) -> Axes:
    """Draw precision, recall, F1 and specificity against the threshold.

    Args:
        sweep: Exact, or on a grid.
        threshold: Marks a point, such as `sweep.best("f1").threshold`, with its values.
        ax: Where to draw; by default on a new pyplot figure.

    >>> import fourfold as ff
    >>> from fourfold import plot
    >>> ax = plot.tradeoff(ff.sweep([1, 0, 1], [0.9, 0.5, 0.4]), threshold=0.5)
    """
    _check(sweep, Sweep)
    chosen = None if threshold is None else sweep.at(threshold)
    ax = axes(ax, (6.4, 4.0))
    thresholds, *curves = visible_points(sweep, *MAIN)
    finite = np.isfinite(thresholds)
    # Nothing changes between two scores; between two points of a grid, the path is unknown.
    drawstyle = "steps-post" if is_exact(sweep) else "default"
    marker = "." if finite.sum() <= _MOST_DOTS else None
    dots = []
    for metric, curve in zip(MAIN, curves, strict=True):
        name, values = title(metric), curve[finite]
        (line,) = ax.plot(
            thresholds[finite], values, drawstyle=drawstyle, marker=marker, label=name
        )
        if chosen is not None:
            line.set_label(f"{name} {rate_text(getattr(chosen, metric), 3)}")
            dots.append((getattr(chosen, metric), line.get_color()))
    ax.set(xlabel="threshold", ylim=UNIT)
    if threshold is not None:
        place = float(threshold)
        if math.isinf(place):
            place = ax.get_xlim()[place > 0]
        entry = f"threshold {threshold_text(sweep, threshold, is_exact(sweep))}"
        ax.axvline(place, color="0.3", linestyle=":", label=entry)
        for value, colour in dots:
            ax.plot(place, value, "o", color=colour, markeredgecolor="white", clip_on=False)
    legend(ax, "best")
    return ax


def _check(result: object, *kinds: type) -> None:
    if not isinstance(result, kinds):
        verb = kinds[0].__name__.lower()
        raise TypeError(
            f"{'sweep' if verb == 'sweep' else 'result'} must be a {kinds[0].__name__}, not "
            f"{type(result).__name__}. Pass ff.{verb}(y_true, y_score), or one row of a table."
        )


def _check_size(table: Table[Any], most: int) -> None:
    if len(table) > most:
        raise ValueError(
            f"the table has {len(table):,} rows, and a picture has room for {most}; draw "
            "table.select([...]) of some"
        )


def _names(table: Table[Any]) -> list[str]:
    has_several = len(table.names) > 1
    return [", ".join(map(str, label)) if has_several else str(label) for label in table.labels]


def _each(result: Any, label: str | None, *kinds: type) -> list[tuple[Any, str | None, str]]:
    """Each curve's result, its name and its kind of line."""
    _check(result, *kinds)
    if not isinstance(result, Table):
        return [(result, label, "-")]
    _check_size(result, _COLOURS * len(_LINES))
    names = (name if label is None else f"{label}: {name}" for name in _names(result))
    rows = enumerate(zip(result.labels, names, strict=True))
    return [(result[key], name, _LINES[at // _COLOURS]) for at, (key, name) in rows]


def _why_undefined(sweep: Sweep) -> str:
    negatives, positives = class_sizes(sweep)
    if positives:
        return "undefined: no negative rows"
    return "undefined: no positive rows" if negatives else "undefined: no rows"

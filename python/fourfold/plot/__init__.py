"""Pictures of results, on Matplotlib.

Each function draws on `ax`, or on a new pyplot figure, and returns the Axes. Given `ax`, none of
them touches pyplot, so they are safe in a server.
"""

import math
from contextlib import suppress
from operator import attrgetter
from typing import Any, Literal, TypeAlias, get_args

import numpy as np

try:
    from matplotlib.axes import Axes
except ModuleNotFoundError as error:
    error.add_note("fourfold.plot needs Matplotlib (the `plot` extra): pip install matplotlib")
    raise

import fourfold as ff
from fourfold._results.result import counted_of
from fourfold._results.sweep import threshold_text
from fourfold._stats.metrics import MAIN, MEASURES, title
from fourfold.plot._canvas import UNIT, axes, chance_line, legend, legend_entry, rated, scale
from fourfold.plot._groups import MOST_GROUPS, GroupsPicture
from fourfold.plot._matrix import MatrixPicture
from fourfold.plot._points import visible_points

__all__ = ["calibration", "confusion", "groups", "precision_recall", "roc", "tradeoff"]

_Table: TypeAlias = ff.CountsTable | ff.ConfusionTable | ff.SweepTable | ff.CalibrationTable
_MOST_DOTS = 30
# Matplotlib has ten colours, so each ten curves get another kind of line.
_COLOURS, _LINES = 10, ("-", "--", ":", "-.")
# A straight line needs many points to look right beside one logarithmic axis.
_DIAGONAL = np.geomspace(1e-12, 1, 400)


def confusion(
    result: ff.Counts | ff.Confusion,
    normalize: Literal["true", "pred", "all"] | None = None,
    *,
    ax: Axes | None = None,
) -> Axes:
    """Draw the confusion matrix, with the truth in rows.

    Args:
        result: Past 30 classes a colour bar replaces the numbers; past 1,000 it is a ValueError.
        normalize: Shows each cell as a share of its row ("true"), its column ("pred") or "all".

    >>> from fourfold import plot
    >>> ax = plot.confusion(ff.confusion(["cat", "dog"], ["cat", "cat"]), normalize="true")
    """
    _check(result, "ff.confusion", ff.Counts, ff.Confusion)
    picture = MatrixPicture.of(result, normalize)
    ax = axes(ax, picture.figure_size())
    picture.draw(ax)
    return ax


def roc(
    sweep: ff.Sweep | ff.SweepTable,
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

    >>> from fourfold import plot
    >>> ax = plot.roc(ff.sweep([1, 0, 1], [0.9, 0.5, 0.4]), label="new")
    """
    curves, least = _each(sweep, label, ff.Sweep, ff.SweepTable), 0.1
    ax = axes(ax)
    for one, name, style in curves:
        if reason := _why_undefined(one, needs_negatives=True):
            ax.plot([], [], style, label=legend_entry(name, reason))
            continue
        fpr, recall = visible_points(one, "fpr", "recall")
        entry = legend_entry(name, rated("AUC", *one.roc_auc_bounds))
        ax.plot(np.r_[0, fpr, 1], np.r_[0, recall, 1], style, label=entry)
        least = fpr.min(initial=least, where=fpr > 0)
    chance_line(ax, _DIAGONAL, _DIAGONAL, "chance")
    ax.set(xlabel="false positive rate (1 - specificity)", ylabel="recall", ylim=UNIT)
    scale(ax, "x", log, least)
    return legend(ax, "best" if log else "lower right")


def precision_recall(
    sweep: ff.Sweep | ff.SweepTable,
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

    >>> from fourfold import plot
    >>> ax = plot.precision_recall(ff.sweep([1, 0, 1], [0.9, 0.5, 0.4]))
    """
    curves, least = _each(sweep, label, ff.Sweep, ff.SweepTable), 0.1
    ax = axes(ax)
    for one, name, style in curves:
        if reason := _why_undefined(one, needs_negatives=False):
            ax.plot([], [], style, label=legend_entry(name, reason))
            continue
        recall, precision = visible_points(one, "recall", "precision")
        chance, flagged = one.at(math.inf).prevalence, ~np.isnan(precision)
        recall, precision = np.r_[0, recall[flagged], 1], np.r_[precision[flagged], chance]
        low, high = one.average_precision_bounds
        # The steps of a coarse grid say little about the area.
        entry = legend_entry(name, rated("AP", low, high) if high - low < 0.05 else None)
        ax.plot(recall, np.r_[precision[0], precision], style, drawstyle="steps-pre", label=entry)
        least = precision.min(initial=least, where=precision > 0)
        if isinstance(sweep, ff.Sweep):
            chance_line(ax, [0, 1], [chance, chance], "chance", chance)
    ax.set(xlabel="recall", ylabel="precision", xlim=UNIT)
    scale(ax, "y", log, least)
    return legend(ax)


def calibration(
    result: ff.Calibration | ff.CalibrationTable,
    *,
    label: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw how often something happened against the probability that it was given.

    With `bins="logit"` the axes are logarithmic, and a dot's area follows its positive rows. A bin
    without any is a triangle at the bottom.

    Args:
        result: Each bin with rows is a dot, whose area follows them. A table has several curves.
        label: Names the curve. To compare models, draw each on the same `ax` with its own.

    >>> from fourfold import plot
    >>> ax = plot.calibration(ff.calibration([1, 0, 1], [0.9, 0.5, 0.4]))
    """
    curves, least = _each(result, label, ff.Calibration, ff.CalibrationTable), 0.1
    # A first bin that is far narrower than the others would be lost in the corner of linear axes.
    ax, log = axes(ax), result.edges[1] * len(result.edges) < 0.01
    for one, name, style in curves:
        summary = rated("predicted / observed", one.predicted_over_observed)
        entry = legend_entry(name, summary if log else rated("ECE", one.ece))
        sizes = one.rows * one.observed if log else one.rows
        across, up, sizes = (each[sizes > 0] for each in (one.predicted, one.observed, sizes))
        colour = ax.plot(across, up, style, label=entry)[0].get_color()
        areas = 6 + 120 * sizes / sizes.max(initial=0)
        ax.scatter(across, up, areas, color=colour, zorder=3, clip_on=False)
        if log:
            at, bottom = one.predicted[one.observed == 0], ax.get_xaxis_transform()
            ax.plot(at, 0 * at + 0.015, "v", color=colour, markersize=4, transform=bottom)
            least = min([least, *across[across > 0], *up])
    chance_line(ax, _DIAGONAL, _DIAGONAL, "perfect calibration")
    ax.set(xlabel="predicted probability", ylabel="observed share")
    scale(ax, "x", log, least)
    scale(ax, "y", log, least)
    return legend(ax)


def groups(table: _Table, metric: str, *, ax: Axes | None = None) -> Axes:
    """Draw each row's value of a metric, with its 95% interval where it has one.

    Args:
        table: A table of up to 100 rows.
        metric: Such as "recall", "macro.f1" or "roc_auc".

    >>> from fourfold import plot
    >>> ax = plot.groups(ff.count([1, 1, 1], [1, 0, 1], by=["a", "a", "b"]), "recall")
    """
    _check(table, "a verb with by=", *get_args(_Table))
    names = _names(table, MOST_GROUPS)
    # This refuses a name that is no number of this table.
    table.gap(metric)
    ends, overall, value_of = np.full((2, len(table)), math.nan), math.nan, attrgetter(metric)
    # Weighted rows and some metrics have no interval, and classes and columns no overall value.
    with suppress(ValueError):
        ends = np.array(table.interval(metric))
    is_rate = metric in MEASURES and MEASURES[metric].metric.kind != "count"
    with suppress(ValueError):
        if is_rate and not isinstance(pooled := table.overall, _Table):
            overall = value_of(pooled)
    heading = title(metric) if is_rate else metric
    picture = GroupsPicture(heading, names, value_of(table).astype(np.float64), ends, overall)
    ax = axes(ax, picture.figure_size())
    picture.draw(ax)
    return ax


def tradeoff(sweep: ff.Sweep, *, threshold: float | None = None, ax: Axes | None = None) -> Axes:
    """Draw precision, recall, F1 and specificity against the threshold.

    Args:
        sweep: It is drawn as steps, unless it is on a grid.
        threshold: Marks a point, such as `sweep.best("f1").threshold`, with its values.

    >>> from fourfold import plot
    >>> ax = plot.tradeoff(ff.sweep([1, 0, 1], [0.9, 0.5, 0.4]), threshold=0.5)
    """
    _check(sweep, "ff.sweep", ff.Sweep)
    chosen = None if threshold is None else sweep.at(threshold)
    ax = axes(ax, (6.4, 4.0))
    thresholds, *curves = visible_points(sweep, "thresholds", *MAIN)
    finite = np.isfinite(thresholds)
    # Nothing changes between two scores; between two points of a grid, the path is unknown.
    options = counted_of(sweep).options
    drawstyle = "steps-post" if options.edges is None else "default"
    marker = "." if finite.sum() <= _MOST_DOTS else None
    for metric, curve in zip(MAIN, curves, strict=True):
        entry = title(metric) if chosen is None else rated(title(metric), getattr(chosen, metric))
        ax.plot(thresholds[finite], curve[finite], drawstyle=drawstyle, marker=marker, label=entry)
    ax.set(xlabel="threshold", ylim=UNIT)
    if threshold is not None:
        place = ax.get_xlim()[int(threshold > 0)] if math.isinf(threshold) else float(threshold)
        colours = [line.get_color() for line in ax.lines[-len(MAIN) :]]
        entry = f"threshold {threshold_text(sweep, threshold)}"
        ax.axvline(place, color="0.3", linestyle=":", label=entry)
        for metric, colour in zip(MAIN, colours, strict=True):
            ax.plot(place, getattr(chosen, metric), "o", color=colour, mec="white", clip_on=False)
    return legend(ax)


def _check(result: object, source: str, *kinds: type) -> None:
    if not isinstance(result, kinds):
        raise TypeError(
            f"this picture is of a {' or a '.join(kind.__name__ for kind in kinds)}, not "
            f"{type(result).__name__}; pass the result of {source}, or one row of a table"
        )


def _names(table: _Table, most: int) -> list[str]:
    if len(table) > most:
        raise ValueError(
            f"the table has {len(table):,} rows, and a picture has room for {most}; draw "
            "table.select([...]) of some"
        )
    return [", ".join(map(str, each)) if type(each) is tuple else str(each) for each in table]


def _each(result: Any, label: str | None, *kinds: type) -> list[tuple[Any, str | None, str]]:
    """Gives each curve's result, its name and its kind of line."""
    _check(result, f"ff.{kinds[0].__name__.lower()}", *kinds)
    if not isinstance(result, _Table):
        return [(result, label, "-")]
    rows = enumerate(zip(result, _names(result, _COLOURS * len(_LINES)), strict=True))
    prefix = "" if label is None else f"{label}: "
    return [(result[key], prefix + name, _LINES[at // _COLOURS]) for at, (key, name) in rows]


def _why_undefined(sweep: ff.Sweep, *, needs_negatives: bool) -> str | None:
    unflagged = sweep.at(math.inf)
    if not unflagged.fn:
        return "undefined: no positive rows" if unflagged.tn else "undefined: no rows"
    return "undefined: no negative rows" if needs_negatives and not unflagged.tn else None

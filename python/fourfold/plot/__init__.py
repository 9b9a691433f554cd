"""Pictures of results, on Matplotlib.

Each function draws on `ax`, or on a new pyplot figure, and returns the Axes. Given `ax`, none of
them touches pyplot, so they are safe in a server.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Literal

import numpy as np

try:
    from matplotlib.axes import Axes
    from matplotlib.layout_engine import ConstrainedLayoutEngine
except ModuleNotFoundError as error:
    error.add_note("fourfold.plot needs Matplotlib (the `plot` extra): pip install matplotlib")
    raise

from fourfold import Confusion, Counts, Sweep
from fourfold._display.words import bounds_text, label_text, rate_text
from fourfold._results.describe import class_sizes, threshold_text
from fourfold._results.sweep import is_exact
from fourfold._stats.metrics import MAIN, title
from fourfold.plot._matrix import MatrixPicture
from fourfold.plot._points import visible_points

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

__all__ = ["confusion", "precision_recall", "roc", "tradeoff"]

_UNIT = (-0.02, 1.02)
_LONGEST_LABEL = 48
_MOST_DOTS = 30


def confusion(
    result: Counts | Confusion,
    normalize: Literal["true", "pred", "all"] | None = None,
    *,
    ax: Axes | None = None,
) -> Axes:
    """Draw the confusion matrix, with the truth in rows.

    `normalize` shows each cell as a share of its row ("true"), its column ("pred") or the whole
    ("all"). Past 30 classes a colour bar replaces the numbers; past 1,000 it is a ValueError.
    """
    picture = MatrixPicture.of(result, normalize)
    ax = _axes(ax, picture.figure_size())
    picture.draw(ax)
    return ax


def roc(sweep: Sweep, *, label: str | None = None, ax: Axes | None = None) -> Axes:
    """Draw recall against the false positive rate.

    To compare models, draw each on the same `ax` with its own `label`.
    """
    _check(sweep)
    ax = _axes(ax, (4.8, 4.8))
    if not all(class_sizes(sweep)):
        ax.plot([], [], label=_legend_entry(label, _why_undefined(sweep)))
    else:
        _, fpr, recall = visible_points(sweep, "fpr", "recall")
        entry = _legend_entry(label, f"AUC {bounds_text(sweep.roc_auc_bounds)}")
        ax.plot(np.r_[0, fpr, 1], np.r_[0, recall, 1], label=entry)
    _chance_line(ax, [0, 1], "chance")
    ax.set(xlabel="false positive rate (1 - specificity)", ylabel="recall", xlim=_UNIT, ylim=_UNIT)
    _legend(ax, "lower right")
    return ax


def precision_recall(sweep: Sweep, *, label: str | None = None, ax: Axes | None = None) -> Axes:
    """Draw precision against recall, as the steps whose area is the average precision.

    To compare models, draw each on the same `ax` with its own `label`.
    """
    _check(sweep)
    ax = _axes(ax, (4.8, 4.8))
    negatives, positives = class_sizes(sweep)
    if not positives:
        ax.plot([], [], label=_legend_entry(label, _why_undefined(sweep)))
    else:
        _, recall, precision = visible_points(sweep, "recall", "precision")
        everything = Counts(tp=positives, fp=negatives, fn=0, tn=0)
        flagged = ~np.isnan(precision)
        recall = np.r_[0, recall[flagged], 1]
        precision = np.r_[precision[flagged], everything.precision]
        # A grid's steps only estimate the area.
        area = f"AP {rate_text(sweep.average_precision, 3)}" if is_exact(sweep) else None
        entry = _legend_entry(label, area)
        ax.plot(recall, np.r_[precision[0], precision], drawstyle="steps-pre", label=entry)
        chance = everything.precision
        _chance_line(ax, [chance, chance], f"chance ({rate_text(chance, 3, 'g')})")
    ax.set(xlabel="recall", ylabel="precision", xlim=_UNIT, ylim=_UNIT)
    _legend(ax, "best")
    return ax


def tradeoff(sweep: Sweep, *, threshold: float | None = None, ax: Axes | None = None) -> Axes:
    """Draw precision, recall, F1 and specificity against the threshold.

    `threshold` marks a chosen point, such as `sweep.best("f1").threshold`, and puts its values in
    the legend.
    """
    _check(sweep)
    chosen = None if threshold is None else sweep.at(threshold)
    ax = _axes(ax, (6.4, 4.0))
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
    ax.set(xlabel="threshold", ylim=_UNIT)
    if threshold is not None:
        place = float(threshold)
        if math.isinf(place):
            place = ax.get_xlim()[place > 0]
        entry = f"threshold {threshold_text(sweep, threshold, is_exact(sweep))}"
        ax.axvline(place, color="0.3", linestyle=":", label=entry)
        for value, colour in dots:
            ax.plot(place, value, "o", color=colour, markeredgecolor="white", clip_on=False)
    _legend(ax, "best")
    return ax


def _check(sweep: object) -> None:
    if not isinstance(sweep, Sweep):
        raise TypeError(
            f"sweep must be a Sweep, not {type(sweep).__name__}. Pass ff.sweep(y_true, y_score)."
        )


def _axes(ax: Axes | None, inches: tuple[float, float]) -> Axes:
    if ax is None:
        from matplotlib import pyplot

        layout = ConstrainedLayoutEngine(w_pad=0.1, h_pad=0.1, compress=True)
        return pyplot.figure(figsize=inches, layout=layout).add_subplot()
    if not isinstance(ax, Axes):
        raise TypeError(f"ax must be one Matplotlib Axes, not {type(ax).__name__}")
    return ax


def _why_undefined(sweep: Sweep) -> str:
    negatives, positives = class_sizes(sweep)
    if positives:
        return "undefined: no negative rows"
    return "undefined: no positive rows" if negatives else "undefined: no rows"


def _legend_entry(label: str | None, summary: str | None) -> str | None:
    """The entry, written so that any legend, a later one too, shows the label as typed."""
    if label is None:
        return summary
    # Matplotlib reads $...$ as mathematics, and hides an entry that starts with an underscore.
    text = label_text(label, _LONGEST_LABEL).replace("$", r"\$")
    if text.startswith("_"):
        text = f" {text}"
    return text if summary is None else f"{text} ({summary})"


def _chance_line(ax: Axes, ends: ArrayLike, entry: str) -> None:
    if all(line.get_label() != entry or line.get_gid() != "chance" for line in ax.lines):
        ax.plot([0, 1], ends, "--", color="0.55", linewidth=1, zorder=1, label=entry, gid="chance")


def _legend(ax: Axes, place: Literal["best", "lower right"]) -> None:
    entries = zip(*ax.get_legend_handles_labels(), strict=True)
    chance_last = sorted(entries, key=lambda entry: entry[1].startswith("chance"))
    handles, labels = zip(*chance_last, strict=True)
    ax.legend(handles, labels, loc=place, fontsize="small")

"""Counts rows by their classes: `count` and `confusion`."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import Any, Literal, overload

import numpy as np

from fourfold import _arguments, _core, _labels, _rules, _thresholds
from fourfold._confusion import Confusion
from fourfold._core import count_plain, count_plain_columns
from fourfold._counts import Counts
from fourfold._request import Request
from fourfold._result import check_total, check_weight
from fourfold._table import CountsTable, spread
from fourfold._types import FourCells, Missing, Rows

_new = object.__new__
_RAISE = "raise"


@overload
def count(
    y_true: Rows,
    y_pred: Rows,
    *,
    pos_label: Hashable = None,
    threshold: float | None = None,
    sample_weight: Rows | None = None,
    ignore_label: Hashable = None,
    missing: Missing = "raise",
    axis: None = None,
    by: None = None,
) -> Counts: ...
@overload
def count(
    y_true: Rows,
    y_pred: Rows,
    *,
    pos_label: Hashable = None,
    threshold: float | None = None,
    sample_weight: Rows | None = None,
    ignore_label: Hashable = None,
    missing: Missing = "raise",
    axis: Literal[0],
    by: None = None,
) -> CountsTable: ...
@overload
def count(
    y_true: Rows,
    y_pred: Rows,
    *,
    pos_label: Hashable = None,
    threshold: float | None = None,
    sample_weight: Rows | None = None,
    ignore_label: Hashable = None,
    missing: Missing = "raise",
    axis: None = None,
    by: Rows,
) -> CountsTable: ...
def count(
    y_true: Rows,
    y_pred: Rows,
    *,
    pos_label: Hashable = None,
    threshold: float | None = None,
    sample_weight: Rows | None = None,
    ignore_label: Hashable = None,
    missing: Missing = "raise",
    axis: Literal[0] | None = None,
    by: Rows | None = None,
) -> Counts | CountsTable:
    """Count true and false positives and negatives.

    Args:
        y_true: The true classes: booleans, 0 and 1, or any two labels with `pos_label`.
        y_pred: The predicted classes, or scores with `threshold`.
        pos_label: The positive class. The inputs may hold one other label.
        threshold: Rows whose score is at least this are predicted positive.
        sample_weight: One finite, non-negative number a row.
        ignore_label: Skips the rows with this truth.
        missing: "drop" skips rows with a missing value, which are otherwise an error.
        axis: 0 gives a table with one row for each column of 2-D input.
        by: Gives a table with one row for each of these groups.

    >>> import fourfold as ff
    >>> ff.count(["spam", "ham", "spam"], [0.9, 0.2, 0.4], pos_label="spam", threshold=0.5)
    Counts(tp=1, fp=0, fn=1, tn=1)
    """
    if (
        sample_weight is None
        and (threshold is None or type(threshold) is float)
        and ignore_label is None
        and by is None
        and (pos_label is None or (type(pos_label) is int and pos_label == 1))
        and (missing is _RAISE or (type(missing) is str and missing in ("raise", "drop")))
    ):
        if axis is None and (cells := count_plain(y_true, y_pred, threshold)):
            # Spelled out, because at 128 rows one more call is a tenth of the time.
            counts = _new(Counts)
            counts._cells = cells
            return counts
        by_columns = type(axis) is int and axis == 0 and threshold is None
        if by_columns and (arrays := count_plain_columns(y_true, y_pred)):
            return CountsTable._of("columns", tuple(range(len(arrays[0]))), arrays)
    return count_and_negative(
        y_true,
        y_pred,
        pos_label=pos_label,
        threshold=threshold,
        sample_weight=sample_weight,
        ignore_label=ignore_label,
        missing=missing,
        axis=axis,
        by=by,
    )[0]


def count_and_negative(
    y_true: object,
    y_pred: object,
    *,
    threshold: float | None = None,
    sample_weight: object = None,
    axis: int | None = None,
    by: object = None,
    **options: Any,
) -> tuple[Counts | CountsTable, Hashable]:
    """`count`, and the negative label that it met: batches of one input must agree on it."""
    if axis is not None and not (_arguments.is_whole(axis) and axis == 0):
        raise ValueError(
            f"axis={axis!r} is not supported; pass 0 for one row a column, or transpose"
        )
    if axis is not None and by is not None:
        raise ValueError("axis=0 and by= do not go together; count each column with by= on its own")
    predicts: Literal["binary", "score"] = "binary" if threshold is None else "score"
    request = Request(y_true, y_pred, predicts, _rules.checked(**options), sample_weight, by)
    if axis is None and by is None:
        cells, negative = four_cells(request, threshold)
        return Counts._of(cells), negative
    names = None if axis is None else request.group_by_column()
    found, arrays, negative = request.run_two_classes(
        _core.count_groups, _rounded(threshold, request)
    )
    if sample_weight is not None:
        with np.errstate(all="ignore"):
            check_weight(float(np.sum(arrays)))
    if names is not None:
        arrays = spread(arrays, np.array(found, np.int64), len(names))
        return CountsTable._of("columns", names, arrays), negative
    _labels.check_groups(found)
    labels, places = _labels.arranged(found, request.group_order)
    arrays = arrays if places is None else spread(arrays, places, len(labels))
    return CountsTable._of("groups", labels, arrays), negative


def four_cells(request: Request, threshold: float | None) -> tuple[FourCells, Hashable]:
    threshold = _rounded(threshold, request)
    if (sides := request.plain_sides()) and (cells := count_plain(*sides, threshold)):
        return cells, 0
    cells, negative = request.run_two_classes(_core.count, threshold)
    check_total(sum(cells))
    return cells, negative


def _rounded(threshold: float | None, request: Request) -> float | None:
    if threshold is None:
        return None
    return _core.rounded(_thresholds.number(threshold, "threshold"), request.score_type)


def confusion(
    y_true: Rows,
    y_pred: Rows,
    *,
    labels: Iterable[Hashable] | None = None,
    sample_weight: Rows | None = None,
    ignore_label: Hashable = None,
    missing: Missing = "raise",
) -> Confusion:
    """Count each pair of a true and a predicted class, for any number of classes.

    `labels` fixes the classes and their order, and a row outside them is an error. The other
    options are those of `count`.

    >>> import fourfold as ff
    >>> ff.confusion(["cat", "cat", "dog"], ["cat", "dog", "dog"]).matrix
    array([[1, 1],
           [0, 1]])
    """
    rules = _rules.checked(labels=labels, ignore_label=ignore_label, missing=missing)
    return matrix(Request(y_true, y_pred, "class", rules, sample_weight), rules.allowed)


def matrix(request: Request, labels: tuple[Hashable, ...] | None) -> Confusion:
    found, truth, predicted, counts = request.run(_core.confusion)
    request.check_classes(found)
    if labels is None:
        labels, places = _labels.arranged(found, request.class_order)
    else:
        places = _labels.places(found, labels)
    if places is not None:
        truth, predicted = places[truth], places[predicted]
    return Confusion._from_pairs(labels, truth, predicted, counts)

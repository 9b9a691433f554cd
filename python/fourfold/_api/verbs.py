"""The verbs: `count`, `confusion` and `sweep`."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import TYPE_CHECKING, Literal, overload

from fourfold._api.counting import counted
from fourfold._base.public import public
from fourfold._base.types import Keys, Missing, MissingKey, Rows
from fourfold._core import count_columns_fast, count_fast
from fourfold._inputs.spec import checked
from fourfold._results.cells import Cells
from fourfold._results.confusion import Confusion
from fourfold._results.counts import Counts, counts_of
from fourfold._results.counts_table import CountsTable
from fourfold._results.rows import Rows as TableRows
from fourfold._results.table import table_of

if TYPE_CHECKING:
    from fourfold._results.confusion_table import ConfusionTable
    from fourfold._results.sweep import Sweep
    from fourfold._results.sweep_table import SweepTable

_RAISE = "raise"
_COUNT, _CONFUSION, _SWEEP = checked("count"), checked("confusion"), checked("sweep")


@overload
def count(
    y_true: Rows,
    y_pred: Rows,
    *,
    pos_label: Hashable = None,
    threshold: float | None = None,
    sample_weight: Rows | None = None,
    frequency: Rows | None = None,
    ignore_label: Hashable = None,
    missing: Missing = "raise",
    axis: None = None,
    by: None = None,
    missing_key: MissingKey = None,
) -> Counts: ...
@overload
def count(
    y_true: Rows,
    y_pred: Rows,
    *,
    pos_label: Hashable = None,
    threshold: float | None = None,
    sample_weight: Rows | None = None,
    frequency: Rows | None = None,
    ignore_label: Hashable = None,
    missing: Missing = "raise",
    axis: Literal[0],
    by: None = None,
    missing_key: MissingKey = None,
) -> CountsTable: ...
@overload
def count(
    y_true: Rows,
    y_pred: Rows,
    *,
    pos_label: Hashable = None,
    threshold: float | None = None,
    sample_weight: Rows | None = None,
    frequency: Rows | None = None,
    ignore_label: Hashable = None,
    missing: Missing = "raise",
    axis: None = None,
    by: Keys,
    missing_key: MissingKey = None,
) -> CountsTable: ...
def count(
    y_true: Rows,
    y_pred: Rows,
    *,
    pos_label: Hashable = None,
    threshold: float | None = None,
    sample_weight: Rows | None = None,
    frequency: Rows | None = None,
    ignore_label: Hashable = None,
    missing: Missing = "raise",
    axis: Literal[0] | None = None,
    by: Keys | None = None,
    missing_key: MissingKey = None,
) -> Counts | CountsTable:
    """Count true and false positives and negatives.

    Args:
        y_true: The true classes: booleans, 0 and 1, or any two labels with `pos_label`.
        y_pred: The predicted classes, or scores with `threshold`.
        pos_label: The positive class. The inputs may hold one other label.
        threshold: Rows whose score is at least this are predicted positive.
        sample_weight: One finite, non-negative number a row. The cells are then floats.
        frequency: How many rows each row stands for, a whole number. The cells stay ints.
        ignore_label: Skips the rows with this truth.
        missing: "drop" skips rows with a missing value, which are otherwise an error.
        axis: 0 gives a table with one row for each column of 2-D input.
        by: Gives a table with a row for each group: one key a row, or several keys as a mapping
            from their names or as a data frame.
        missing_key: "keep" makes a missing key the key `None`. By default it follows `missing`.

    >>> import fourfold as ff
    >>> ff.count(["spam", "ham", "spam"], [0.9, 0.2, 0.4], pos_label="spam", threshold=0.5)
    Counts(tp=1, fp=0, fn=1, tn=1)
    """
    spec = None
    if (
        ignore_label is None
        and missing_key is None
        and (threshold is None or type(threshold) is float)
        and (pos_label is None or (type(pos_label) is int and pos_label == 1))
        and (missing is _RAISE or (type(missing) is str and missing in ("raise", "drop")))
    ):
        if sample_weight is None and by is None and frequency is None:
            if axis is None and (cells := count_fast(y_true, y_pred, threshold)):
                return counts_of(cells)
            is_by_column = type(axis) is int and axis == 0 and threshold is None
            if is_by_column and (array := count_columns_fast(y_true, y_pred)) is not None:
                columns = TableRows("columns", tuple(range(len(array))))
                return table_of(CountsTable, columns, Cells(array))
        if pos_label is threshold is axis is None and missing == _RAISE:
            spec = _COUNT
    spec = spec or checked(
        "count",
        pos_label=pos_label,
        threshold=threshold,
        ignore_label=ignore_label,
        missing=missing,
        missing_key=missing_key,
        axis=axis,
    )
    result: Counts | CountsTable = counted(spec, y_true, y_pred, sample_weight, frequency, by)[0]
    return result


@overload
def confusion(
    y_true: Rows,
    y_pred: Rows,
    *,
    labels: Iterable[Hashable] | None = None,
    sample_weight: Rows | None = None,
    frequency: Rows | None = None,
    ignore_label: Hashable = None,
    missing: Missing = "raise",
    by: None = None,
    missing_key: MissingKey = None,
) -> Confusion: ...
@overload
def confusion(
    y_true: Rows,
    y_pred: Rows,
    *,
    labels: Iterable[Hashable] | None = None,
    sample_weight: Rows | None = None,
    frequency: Rows | None = None,
    ignore_label: Hashable = None,
    missing: Missing = "raise",
    by: Keys,
    missing_key: MissingKey = None,
) -> ConfusionTable: ...
def confusion(
    y_true: Rows,
    y_pred: Rows,
    *,
    labels: Iterable[Hashable] | None = None,
    sample_weight: Rows | None = None,
    frequency: Rows | None = None,
    ignore_label: Hashable = None,
    missing: Missing = "raise",
    by: Keys | None = None,
    missing_key: MissingKey = None,
) -> Confusion | ConfusionTable:
    """Count each pair of a true and a predicted class, for any number of classes.

    Args:
        y_true: The true classes: numbers, text or other hashable values.
        y_pred: The predicted classes.
        labels: Fixes the classes and their order. A row outside them is an error.
        sample_weight: One finite, non-negative number a row. The cells are then floats.
        frequency: How many rows each row stands for, a whole number. The cells stay ints.
        ignore_label: Skips the rows with this truth.
        missing: "drop" skips rows with a missing value, which are otherwise an error.
        by: Gives a table with a row for each group: one key a row, or several keys as a mapping
            from their names or as a data frame.
        missing_key: "keep" makes a missing key the key `None`. By default it follows `missing`.

    >>> import fourfold as ff
    >>> ff.confusion(["cat", "cat", "dog"], ["cat", "dog", "dog"]).matrix
    array([[1, 1],
           [0, 1]])
    """
    spec = _CONFUSION
    if not (labels is ignore_label is missing_key is None and missing is _RAISE):
        spec = checked(
            "confusion",
            labels=labels,
            ignore_label=ignore_label,
            missing=missing,
            missing_key=missing_key,
        )
    result: Confusion | ConfusionTable
    result, _ = counted(spec, y_true, y_pred, sample_weight, frequency, by)
    return result


@overload
def sweep(
    y_true: Rows,
    y_score: Rows,
    *,
    pos_label: Hashable = None,
    thresholds: int | Rows | None = None,
    sample_weight: Rows | None = None,
    frequency: Rows | None = None,
    ignore_label: Hashable = None,
    missing: Missing = "raise",
    axis: None = None,
    by: None = None,
    missing_key: MissingKey = None,
) -> Sweep: ...
@overload
def sweep(
    y_true: Rows,
    y_score: Rows,
    *,
    pos_label: Hashable = None,
    thresholds: int | Rows | None = None,
    sample_weight: Rows | None = None,
    frequency: Rows | None = None,
    ignore_label: Hashable = None,
    missing: Missing = "raise",
    axis: Literal[0],
    by: None = None,
    missing_key: MissingKey = None,
) -> SweepTable: ...
@overload
def sweep(
    y_true: Rows,
    y_score: Rows,
    *,
    pos_label: Hashable = None,
    thresholds: int | Rows | None = None,
    sample_weight: Rows | None = None,
    frequency: Rows | None = None,
    ignore_label: Hashable = None,
    missing: Missing = "raise",
    axis: None = None,
    by: Keys,
    missing_key: MissingKey = None,
) -> SweepTable: ...
def sweep(
    y_true: Rows,
    y_score: Rows,
    *,
    pos_label: Hashable = None,
    thresholds: int | Rows | None = None,
    sample_weight: Rows | None = None,
    frequency: Rows | None = None,
    ignore_label: Hashable = None,
    missing: Missing = "raise",
    axis: Literal[0] | None = None,
    by: Keys | None = None,
    missing_key: MissingKey = None,
) -> Sweep | SweepTable:
    """Count at every threshold: each distinct score, or each point of a grid.

    Args:
        y_true: The true classes: booleans, 0 and 1, or any two labels with `pos_label`.
        y_score: A number for each row, higher where it is more likely positive.
        pos_label: The positive class. The truth may hold one other label.
        thresholds: A grid, which needs no sort and no memory for the rows. 101 is 0, 0.01, ... 1.
        sample_weight: One finite, non-negative number a row. The cells are then floats.
        frequency: How many rows each row stands for, a whole number. The cells stay ints.
        ignore_label: Skips the rows with this truth.
        missing: "drop" skips rows with a missing value, which are otherwise an error.
        axis: 0 gives a table with one row for each column of 2-D input.
        by: Gives a table with a row for each group: one key a row, or several keys as a mapping
            from their names or as a data frame.
        missing_key: "keep" makes a missing key the key `None`. By default it follows `missing`.

    >>> import fourfold as ff
    >>> s = ff.sweep([1, 1, 0, 1, 0], [0.9, 0.8, 0.6, 0.4, 0.1])
    >>> s.best("recall", at_least={"precision": 0.9})
    OperatingPoint(threshold=0.8, counts=Counts(tp=2, fp=0, fn=1, tn=2))
    """
    spec = _SWEEP
    if not (
        pos_label is thresholds is ignore_label is missing_key is axis is None and missing is _RAISE
    ):
        spec = checked(
            "sweep",
            pos_label=pos_label,
            thresholds=thresholds,
            ignore_label=ignore_label,
            missing=missing,
            missing_key=missing_key,
            axis=axis,
        )
    result: Sweep | SweepTable
    result, _ = counted(spec, y_true, y_score, sample_weight, frequency, by)
    return result


for _verb in count, confusion, sweep:
    public(_verb)

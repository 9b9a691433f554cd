"""The four functions that count rows, or verbs: `count`, `confusion`, `sweep`, `calibration`."""

# A chain such as `a is b is None` is the quickest test that options are left out.
# mypy: disable-error-code="comparison-overlap"

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import Literal, Unpack, cast, overload

from fourfold._api.frames import in_column_order, run_on
from fourfold._base.public import public
from fourfold._base.types import (
    Axis,
    CalibrationOptions,
    ConfusionOptions,
    CountOptions,
    Keys,
    Missing,
    MissingKey,
    Rows,
    SweepOptions,
)
from fourfold._inputs.run import run
from fourfold._inputs.spec import Spec, spec_of
from fourfold._results.calibration import Calibration, CalibrationTable
from fourfold._results.confusion import Confusion, ConfusionTable
from fourfold._results.counts import Counts
from fourfold._results.counts_table import CountsTable
from fourfold._results.result import VIEWS
from fourfold._results.sweep import Sweep
from fourfold._results.sweep_table import SweepTable

# Looking a Spec up takes as long as counting a small batch, so the default ones are at hand.
_COUNT, _CONFUSION, _SWEEP = Spec("count"), Spec("confusion"), Spec("sweep")
_RAISE = "raise"


@overload
def count(
    y_true: Rows,
    y_pred: Rows,
    *,
    axis: None = None,
    by: None = None,
    **options: Unpack[CountOptions],
) -> Counts: ...
@overload
def count(
    y_true: Rows,
    y_pred: Rows,
    *,
    axis: Axis,
    by: Keys | None = None,
    **options: Unpack[CountOptions],
) -> CountsTable: ...
@overload
def count(
    y_true: Rows, y_pred: Rows, *, axis: None = None, by: Keys, **options: Unpack[CountOptions]
) -> CountsTable: ...
def count(
    y_true: Rows,
    y_pred: Rows,
    *,
    pos_label: Hashable = None,
    threshold: float | Rows | None = None,
    sample_weight: Rows | None = None,
    frequency: Rows | None = None,
    ignore_label: Hashable = None,
    missing: Missing = "raise",
    axis: Axis | None = None,
    by: Keys | None = None,
    missing_key: MissingKey = None,
    data: object = None,
) -> Counts | CountsTable:
    """Count the true and false positives and negatives of a prediction of two classes.

    The result has those four cells, and precision, recall, F1 and every other metric of them.

    Args:
        y_true: The true classes: booleans, 0 and 1, or any two labels with `pos_label`.
        y_pred: The predicted classes, or scores with `threshold`.
        pos_label: The positive class. The inputs may hold one other label.
        threshold: Rows whose score is at least this are predicted positive. With `axis=0`, it
            may be one number for each column.
        sample_weight: Each row's weight, finite and not negative. The cells are then floats.
        frequency: How many rows each row stands for, as after a `GROUP BY`. The cells stay ints.
        ignore_label: Skips the rows whose true class is this label, such as a mask's 255.
        missing: "drop" skips rows with a missing value, which are otherwise an error.
        axis: 0 gives a table with a row for each column of 2-D input. All axes but one, such as
            (0, 2, 3), give a row for each channel of a mask.
        by: Each row's group, such as its region. The result is then a table with a row for each
            group. Pass several keys as a data frame, or as a mapping from names to columns.
        missing_key: "keep" makes the rows with a missing key the group `None`. By default they
            are treated as `missing` says.
        data: A frame of pandas, Polars, DuckDB, Arrow, Dask or Spark, or a mapping. The inputs,
            the weights and `by` are then the names of its columns, or lists of names.

    >>> import fourfold as ff
    >>> ff.count(["spam", "ham", "spam"], [0.9, 0.2, 0.4], pos_label="spam", threshold=0.5)
    Counts(tp=1, fp=0, fn=1, tn=1)
    """
    spec = _COUNT
    if not (
        pos_label is threshold is ignore_label is axis is missing_key is None and missing is _RAISE
    ):
        if axis is not None:
            threshold = in_column_order(threshold, y_true, y_pred, axis=axis, data=data)
        spec = spec_of(
            "count",
            pos_label=pos_label,
            threshold=threshold,
            ignore_label=ignore_label,
            missing=missing,
            missing_key=missing_key,
            axis=axis,
        )
    if data is not None:
        return cast(
            "Counts | CountsTable", run_on(data, spec, y_true, y_pred, sample_weight, frequency, by)
        )
    counted = run(spec, y_true, y_pred, sample_weight, frequency, by)
    result: Counts | CountsTable = VIEWS["count"][counted.groups is not None](counted)
    return result


@overload
def confusion(
    y_true: Rows, y_pred: Rows, *, by: None = None, **options: Unpack[ConfusionOptions]
) -> Confusion: ...
@overload
def confusion(
    y_true: Rows, y_pred: Rows, *, by: Keys, **options: Unpack[ConfusionOptions]
) -> ConfusionTable: ...
def confusion(
    y_true: Rows,
    y_pred: Rows,
    *,
    labels: Iterable[Hashable] | None = None,
    class_axis: int | None = None,
    top_k: int | None = None,
    other: Hashable = None,
    sample_weight: Rows | None = None,
    frequency: Rows | None = None,
    ignore_label: Hashable = None,
    missing: Missing = "raise",
    by: Keys | None = None,
    missing_key: MissingKey = None,
    data: object = None,
) -> Confusion | ConfusionTable:
    """Count each pair of a true and a predicted class, for any number of classes.

    The result has the matrix, accuracy, each class's metrics, and averages such as `macro.f1`.

    Args:
        y_true: The true classes: numbers, text or other hashable values.
        y_pred: The predicted classes, or with `class_axis` a score for each class.
        labels: Fixes the classes and their order. A row outside them is an error. With a mapping,
            the inputs hold its keys and the result shows its values.
        class_axis: The axis of `y_pred` that holds the classes: `labels`, a data frame's columns,
            or 0, 1, 2... The first of a row's highest scores is its prediction.
        top_k: A row whose true class is among its k highest scores counts as predicted rightly.
        other: The class of any prediction that is missing or outside `labels`. It comes last, is
            always a mistake, and is in no average.
        sample_weight: Each row's weight, finite and not negative. The cells are then floats.
        frequency: How many rows each row stands for, as after a `GROUP BY`. The cells stay ints.
        ignore_label: Skips the rows whose true class is this label, such as a mask's 255.
        missing: "drop" skips rows with a missing value, which are otherwise an error.
        by: Each row's group, such as its region. The result is then a table with a row for each
            group. Pass several keys as a data frame, or as a mapping from names to columns.
        missing_key: "keep" makes the rows with a missing key the group `None`. By default they
            are treated as `missing` says.
        data: A frame of pandas, Polars, DuckDB, Arrow, Dask or Spark, or a mapping. The inputs,
            the weights and `by` are then the names of its columns, or lists of names.

    >>> import fourfold as ff
    >>> ff.confusion(["cat", "cat", "dog"], ["cat", "dog", "dog"]).matrix
    array([[1, 1],
           [0, 1]])
    """
    spec = _CONFUSION
    if not (
        labels is class_axis is top_k is other is ignore_label is missing_key is None
        and missing is _RAISE
    ):
        spec = spec_of(
            "confusion",
            labels=labels,
            class_axis=class_axis,
            top_k=top_k,
            other=other,
            ignore_label=ignore_label,
            missing=missing,
            missing_key=missing_key,
        )
    if data is not None:
        return cast(
            "Confusion | ConfusionTable",
            run_on(data, spec, y_true, y_pred, sample_weight, frequency, by),
        )
    counted = run(spec, y_true, y_pred, sample_weight, frequency, by)
    result: Confusion | ConfusionTable = VIEWS["confusion"][counted.groups is not None](counted)
    return result


@overload
def sweep(
    y_true: Rows,
    y_score: Rows,
    *,
    axis: None = None,
    class_axis: None = None,
    by: None = None,
    **options: Unpack[SweepOptions],
) -> Sweep: ...
@overload
def sweep(
    y_true: Rows,
    y_score: Rows,
    *,
    axis: Axis,
    class_axis: None = None,
    by: Keys | None = None,
    **options: Unpack[SweepOptions],
) -> SweepTable: ...
@overload
def sweep(
    y_true: Rows,
    y_score: Rows,
    *,
    axis: None = None,
    class_axis: int,
    by: Keys | None = None,
    **options: Unpack[SweepOptions],
) -> SweepTable: ...
@overload
def sweep(
    y_true: Rows,
    y_score: Rows,
    *,
    axis: None = None,
    class_axis: None = None,
    by: Keys,
    **options: Unpack[SweepOptions],
) -> SweepTable: ...
def sweep(
    y_true: Rows,
    y_score: Rows,
    *,
    pos_label: Hashable = None,
    thresholds: int | Literal["auto"] | Rows | None = None,
    class_axis: int | None = None,
    labels: Iterable[Hashable] | None = None,
    logits: bool | None = None,
    sample_weight: Rows | None = None,
    frequency: Rows | None = None,
    ignore_label: Hashable = None,
    missing: Missing = "raise",
    axis: Axis | None = None,
    by: Keys | None = None,
    missing_key: MissingKey = None,
    data: object = None,
) -> Sweep | SweepTable:
    """Count the four cells at every threshold of a score.

    The result has the ROC and precision-recall curves and their areas, and picks thresholds.

    Args:
        y_true: The true classes: booleans, 0 and 1, or any two labels with `pos_label`.
        y_score: A number for each row, higher where it is more likely positive.
        pos_label: The positive class. The truth may hold one other label.
        thresholds: By default, every distinct score. "auto" keeps at most 16,384 of them, so that
            memory is bounded. A list fixes the thresholds, and 101 stands for 0, 0.01, ... 1.
        class_axis: The axis of `y_score` that holds the classes. Gives a table with a row for each
            class against the rest.
        labels: The classes along `class_axis`. By default a data frame's columns, or 0, 1, 2...
        logits: `True` ranks logits by their sigmoid, or with `class_axis` by their softmax, and
            makes the thresholds probabilities. `False` ranks each class's column as it is. With
            `class_axis` and neither, each row must be probabilities.
        sample_weight: Each row's weight, finite and not negative. The cells are then floats.
        frequency: How many rows each row stands for, as after a `GROUP BY`. The cells stay ints.
        ignore_label: Skips the rows whose true class is this label, such as a mask's 255.
        missing: "drop" skips rows with a missing value, which are otherwise an error.
        axis: 0 gives a table with a row for each column of 2-D input. All axes but one, such as
            (0, 2, 3), give a row for each channel of a mask.
        by: Each row's group, such as its region. The result is then a table with a row for each
            group. Pass several keys as a data frame, or as a mapping from names to columns.
        missing_key: "keep" makes the rows with a missing key the group `None`. By default they
            are treated as `missing` says.
        data: A frame of pandas, Polars, DuckDB, Arrow, Dask or Spark, or a mapping. The inputs,
            the weights and `by` are then the names of its columns, or lists of names.

    >>> import fourfold as ff
    >>> s = ff.sweep([1, 1, 0, 1, 0], [0.9, 0.8, 0.6, 0.4, 0.1])
    >>> s.best("recall", at_least={"precision": 0.9})
    OperatingPoint(threshold=0.8, counts=Counts(tp=2, fp=0, fn=1, tn=2))
    """
    spec, has_axes = _SWEEP, not (axis is class_axis is labels is logits is None)
    if has_axes or not (
        pos_label is thresholds is ignore_label is missing_key is None and missing is _RAISE
    ):
        spec = spec_of(
            "sweep",
            pos_label=pos_label,
            thresholds=thresholds,
            class_axis=class_axis,
            labels=labels,
            logits=logits,
            ignore_label=ignore_label,
            missing=missing,
            missing_key=missing_key,
            axis=axis,
        )
    if data is not None:
        return cast(
            "Sweep | SweepTable", run_on(data, spec, y_true, y_score, sample_weight, frequency, by)
        )
    counted = run(spec, y_true, y_score, sample_weight, frequency, by)
    result: Sweep | SweepTable = VIEWS["sweep"][counted.groups is not None](counted)
    return result


@overload
def calibration(
    y_true: Rows, y_prob: Rows, *, by: None = None, **options: Unpack[CalibrationOptions]
) -> Calibration: ...
@overload
def calibration(
    y_true: Rows, y_prob: Rows, *, by: Keys, **options: Unpack[CalibrationOptions]
) -> CalibrationTable: ...
def calibration(
    y_true: Rows,
    y_prob: Rows,
    *,
    pos_label: Hashable = None,
    class_axis: int | None = None,
    labels: Iterable[Hashable] | None = None,
    logits: bool = False,
    bins: int | Literal["logit"] | Rows = 15,
    sample_weight: Rows | None = None,
    frequency: Rows | None = None,
    ignore_label: Hashable = None,
    missing: Missing = "raise",
    by: Keys | None = None,
    missing_key: MissingKey = None,
    data: object = None,
) -> Calibration | CalibrationTable:
    """Measure how good predicted probabilities are.

    The result has the log loss, the Brier score, and the reliability curve: in each bin of
    probabilities, how often the event happened.

    Args:
        y_true: The true classes: booleans, 0 and 1, or any two labels with `pos_label`. With
            `class_axis`, any of the classes.
        y_prob: Each row's probability of being positive. With `class_axis`, one for each class.
        pos_label: The positive class. The truth may hold one other label.
        class_axis: The axis of `y_prob` that holds the classes. The bins are then of each row's
            highest probability, against that class being the true one.
        labels: The classes along `class_axis`. By default a data frame's columns, or 0, 1, 2...
        logits: Whether `y_prob` holds logits, which go through the sigmoid or the softmax.
        bins: How many equal bins, their edges from 0 to 1, or "logit" for rare events: bins that
            are even in log odds.
        sample_weight: Each row's weight, finite and not negative. The counts are then floats.
        frequency: How many rows each row stands for, a whole number.
        ignore_label: Skips the rows whose true class is this label, such as a mask's 255.
        missing: "drop" skips rows with a missing value, which are otherwise an error.
        by: Each row's group, such as its region. The result is then a table with a row for each
            group. Pass several keys as a data frame, or as a mapping from names to columns.
        missing_key: "keep" makes the rows with a missing key the group `None`. By default they
            are treated as `missing` says.
        data: A frame of pandas, Polars, DuckDB, Arrow, Dask or Spark, or a mapping. The inputs,
            the weights and `by` are then the names of its columns, or lists of names.

    >>> import fourfold as ff
    >>> k = ff.calibration([1, 0, 1, 1], [0.75, 0.25, 0.75, 0.25], bins=2)
    >>> k.predicted, k.observed, k.ece
    (array([0.25, 0.75]), array([0.5, 1. ]), 0.25)
    """
    spec = spec_of(
        "calibration",
        pos_label=pos_label,
        class_axis=class_axis,
        labels=labels,
        logits=logits,
        bins=bins,
        ignore_label=ignore_label,
        missing=missing,
        missing_key=missing_key,
    )
    if data is not None:
        return cast(
            "Calibration | CalibrationTable",
            run_on(data, spec, y_true, y_prob, sample_weight, frequency, by),
        )
    counted = run(spec, y_true, y_prob, sample_weight, frequency, by)
    result: Calibration | CalibrationTable = VIEWS["calibration"][counted.groups is not None](
        counted
    )
    return result


for _verb in count, confusion, sweep, calibration:
    public(_verb)

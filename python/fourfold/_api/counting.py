"""The one path from a Spec and columns to a result."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from fourfold import _core
from fourfold._base import labels as _labels
from fourfold._base.warnings import warn
from fourfold._inputs import flat
from fourfold._inputs.request import Request
from fourfold._inputs.spec import Spec, check_can_be_ignored, check_two_classes
from fourfold._results.bins import Bins
from fourfold._results.body import made
from fourfold._results.calibration import Calibration, CalibrationTable
from fourfold._results.cells import Cells
from fourfold._results.confusion import Confusion
from fourfold._results.confusion_table import ConfusionTable
from fourfold._results.counts import Counts, counts_of
from fourfold._results.counts_table import CountsTable
from fourfold._results.exact_curves import ExactCurves
from fourfold._results.grid_curves import GridCurves
from fourfold._results.matrices import Matrices
from fourfold._results.rows import Rows, of_keys
from fourfold._results.sweep import Sweep
from fourfold._results.sweep_table import SweepTable
from fourfold._results.table import Labelled

_RESULTS: dict[str, Any] = {
    "count": (Counts, CountsTable),
    "confusion": (Confusion, ConfusionTable),
    "sweep": (Sweep, SweepTable),
    "calibration": (Calibration, CalibrationTable),
}


def counted(
    spec: Spec,
    y_true: Any,
    y_pred: Any,
    sample_weight: Any = None,
    frequency: Any = None,
    by: Any = None,
) -> tuple[Any, Hashable]:
    """The result, and the negative label that it met: batches of one input must agree on it."""
    if sources := flat.sources(spec, y_true, y_pred, sample_weight, frequency, by):
        is_exact = spec.is_exact
        try:
            output = spec.core.rank(sources) if is_exact else spec.core.count(sources)
        except (_core.Fault, _labels.NotALabelError):
            # The full path finds it again, and knows the names for its message.
            pass
        else:
            cells, classes, keys, negative, are_simple = output
            if are_simple:
                if spec.ignore_label is not None:
                    check_two_classes(spec, "y_true")
                    check_can_be_ignored(spec.ignore_label, classes or (), "y_true")
                body = body_for(
                    spec, cells, classes, flat.score_type(sources[1]) if is_exact else None
                )
                rows = Rows("groups", keys[0][0]) if keys else None
                return result_for(spec, body, rows), negative
    return of_request(Request(spec, y_true, y_pred, sample_weight, frequency, by))


def of_request(request: Request) -> tuple[Any, Hashable]:
    spec, dtype, is_exact = request.spec, None, request.spec.is_exact
    cells, classes, keys, negative, are_simple = request.run(
        spec.core.rank if is_exact else spec.core.count
    )
    request.check_negative(negative)
    if is_exact:
        dtype = request.prediction.own_type.newbyteorder("=")
    body = body_for(spec, cells, classes, dtype)
    if classes is not None:
        request.check_classes(classes)
        order = request.truth.order or request.prediction.order
        if order or not are_simple:
            classes, places = _labels.arranged(classes, order)
            body = (
                Matrices(classes, cells, False)
                if places is None
                else body.reordered(classes, places)
            )
    if not keys:
        has_rows = spec.verb == "sweep" and spec.class_axis is not None
        rows = Rows("classes", spec.labels or ()) if has_rows else None
        return result_for(spec, body, rows), negative
    rows, places = rows_for(request, keys, are_simple)
    if places is not None and not np.array_equal(places, np.arange(len(rows.labels))):
        body = body.summed([(body, places)], len(rows.labels))
    return result_for(spec, body, rows), negative


def rows_for(request: Request, keys: Sequence[Any], are_simple: bool) -> tuple[Rows, Any]:
    """The rows of a table, and the place of each of the core's groups among them, if they move."""
    if request.spec.axis == 0:
        return Rows("columns", request.column_names()), np.array(keys[0][0], np.int64)
    arranged, has_moved = [], False
    for (labels, positions), column in zip(keys, request.keys, strict=True):
        moves = None
        if column.order or not are_simple:
            _labels.check_groups(labels)
            labels, moves = _labels.arranged(labels, column.order)
        if len(keys) == 1:
            return Rows("groups", labels, request.key_names), moves
        has_moved |= moves is not None
        arranged.append((labels, positions if moves is None else moves[positions]))
    return of_keys("groups", request.key_names, arranged, are_sorted=not has_moved)


def body_for(spec: Spec, cells: Any, classes: Any = None, dtype: Any = None) -> Any:
    """From the core's output. Four cells without groups stay as they are."""
    if spec.verb == "count":
        return cells if type(cells) is tuple else Cells(cells)
    if spec.verb == "confusion":
        if spec.class_axis is not None and spec.ignore_label is not None:
            _warn_if_predicted(spec.ignore_label, spec.labels or (), cells)
        return Matrices(spec.labels or classes or (), cells, classes is None)
    if spec.verb == "calibration":
        assert spec.bins is not None
        return Bins(spec.bins, spec.class_axis is not None, cells)
    if spec.thresholds is None:
        return ExactCurves(cells.totals(), dtype, cells)
    return GridCurves(spec.thresholds, cells)


def _warn_if_predicted(
    ignored: Hashable, classes: tuple[Hashable, ...], table: _core.Table
) -> None:
    if ignored in classes and classes.index(ignored) in table.occupied()[2]:
        warn(
            f"ignore_label={_labels.shown(ignored)} is one of the classes and scores highest "
            "in rows that count, so it lowers macro averages as a class of its own; use "
            f"per_class.select(exclude=[{_labels.shown(ignored)}]).macro to leave it out"
        )


def result_for(spec: Spec, body: Any, rows: Rows | None) -> Any:
    if rows is not None:
        return made(_RESULTS[spec.verb][1], Labelled(rows, body))
    return counts_of(body) if spec.verb == "count" else made(_RESULTS[spec.verb][0], body)

"""The commonest calls, which the core answers in one step. Each leaves any other to `counted`."""

from __future__ import annotations

from typing import Any

import numpy as np

from fourfold import _core
from fourfold._api.counting import counted
from fourfold._inputs.spec import Spec, checked
from fourfold._results.body import made
from fourfold._results.cells import Cells
from fourfold._results.confusion import Confusion
from fourfold._results.confusion_table import ConfusionTable
from fourfold._results.counts import Counts
from fourfold._results.counts_table import CountsTable
from fourfold._results.exact_curves import ExactCurves
from fourfold._results.matrices import Matrices
from fourfold._results.rows import Rows
from fourfold._results.sweep import Sweep
from fourfold._results.sweep_table import SweepTable
from fourfold._results.table import Labelled, table_of

__all__ = ["confusion", "count", "count_columns", "counted", "sweep"]

_COUNT, _CONFUSION, _SWEEP = checked("count"), checked("confusion"), checked("sweep")


def count(y_true: Any, y_pred: Any, weights: Any, frequency: Any, by: Any) -> Counts | CountsTable:
    """With every option at its default, as are the next two."""
    is_grouped = weights is frequency is None and by is not None
    if is_grouped and (found := _core.count_few_by(y_true, y_pred, by)):
        return made(CountsTable, Labelled(Rows("groups", found[0]), Cells(found[1])))
    result: Counts | CountsTable = counted(_COUNT, y_true, y_pred, weights, frequency, by)[0]
    return result


def confusion(
    y_true: Any, y_pred: Any, weights: Any, frequency: Any, by: Any
) -> Confusion | ConfusionTable:
    if weights is frequency is by is None and (found := _core.confuse_few(y_true, y_pred)):
        return made(Confusion, Matrices(found[0], found[1], False))
    result: Confusion | ConfusionTable = counted(
        _CONFUSION, y_true, y_pred, weights, frequency, by
    )[0]
    return result


def sweep(y_true: Any, y_score: Any, weights: Any, frequency: Any, by: Any) -> Sweep | SweepTable:
    if weights is frequency is by is None and (ranking := _core.rank_few(y_true, y_score)):
        return made(Sweep, ExactCurves(ranking.totals(), y_score.dtype, ranking))
    result: Sweep | SweepTable = counted(_SWEEP, y_true, y_score, weights, frequency, by)[0]
    return result


def count_columns(spec: Spec, y_true: Any, y_pred: Any) -> CountsTable:
    thresholds = [] if spec.threshold is None else np.ravel(spec.threshold).tolist()
    # A list of one threshold is for one column.
    fits = getattr(spec.threshold, "shape", ()) in ((), getattr(y_true, "shape", ())[1:])
    cells = _core.count_columns_fast(y_true, y_pred, thresholds) if fits else None
    if cells is None:
        table: CountsTable = counted(spec, y_true, y_pred)[0]
        return table
    return table_of(CountsTable, Rows("columns", tuple(range(len(cells)))), Cells(cells))

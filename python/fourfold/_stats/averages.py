"""One value for all the classes, labels or groups that lie along the last axis."""

from functools import reduce
from operator import add
from typing import Any

import numpy as np

from fourfold._base.types import Array, FourArrays
from fourfold._stats.formulas import of_arrays, of_classes, of_few
from fourfold._stats.metrics import AVERAGED, AVERAGES, METRICS, Kind, Metric, Pool

__all__ = ["AVERAGED", "AVERAGES", "Kind", "averaged", "mean_of_rows", "of_matrix"]


def _along_last_axis(values: Array) -> Any:
    return values.sum(axis=-1, dtype=np.float64)


def averaged(kind: Kind, metric: Metric, cells: FourArrays, pool: Pool = _along_last_axis) -> Any:
    """Gives an array with one axis less, or a float where that leaves none."""
    if kind == "micro":
        tn, fp, fn, tp = map(pool, cells)
        return of_arrays(metric, (tn, fp, fn, tp))
    values = of_arrays(metric, cells)
    # Usually there is nothing to leave out, and no sum can overflow.
    if kind == "macro" and pool is _along_last_axis and values.ndim == 1 and metric.limits[1] == 1:
        mean = float(np.add.reduce(values)) / values.size if values.size else np.nan
        if mean == mean:
            return mean
    true_rows = cells[2] + cells[3]
    # Leaving out any other nan would reward a model for never predicting a class.
    weights: Array = true_rows if kind == "weighted" else (true_rows > 0) | ~np.isnan(values)
    with np.errstate(all="ignore"):
        return pool(np.where(weights > 0, values * weights, 0)) / pool(weights)


def mean_of_rows(kind: Kind, metric: Metric, cells: Array) -> float:
    """Averages an array that has four cells in each row."""
    if kind == "macro" and (few := of_few(metric, cells)):
        # `sum` rounds in another way from Python 3.12 on.
        return float(reduce(add, few)) / len(few)
    return float(averaged(kind, metric, cells.T))


def of_matrix(metric: Metric, cells: FourArrays, pool: Pool = _along_last_axis) -> Any:
    """Evaluates one of `metrics.MATRIX` from each class's cells."""
    if metric.name == "balanced_accuracy":
        return averaged("macro", METRICS["recall"], cells, pool)
    return of_classes(metric, cells, pool)

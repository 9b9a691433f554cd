"""One value for all the classes, labels or groups that lie along the last axis."""

from typing import Any, Literal, TypeAlias

import numpy as np

from fourfold._stats.formulas import of_arrays, of_classes
from fourfold._stats.metrics import METRICS, Metric
from fourfold._types import Array, FourArrays

Kind: TypeAlias = Literal["macro", "weighted", "micro"]
AVERAGES: tuple[Kind, ...] = ("macro", "weighted", "micro")


def averaged(kind: Kind, metric: Metric, cells: FourArrays) -> Any:
    """An array with one axis less, or a float where that leaves none."""
    if kind == "micro":
        tn, fp, fn, tp = (cell.sum(axis=-1, dtype=np.float64) for cell in cells)
        return of_arrays(metric, (tn, fp, fn, tp))
    values = of_arrays(metric, cells)
    # The common case, with nothing to leave out and no sum that could overflow.
    if kind == "macro" and values.ndim == 1 and values.size and metric.limits[1] == 1:
        mean = float(np.add.reduce(values)) / values.size
        if mean == mean:
            return mean
    true_rows = cells[2] + cells[3]
    # Leaving out any other nan would reward a model for never predicting a class.
    weights: Array = true_rows if kind == "weighted" else (true_rows > 0) | ~np.isnan(values)
    with np.errstate(all="ignore"):
        total = np.where(weights > 0, values * weights, 0).sum(axis=-1)
        return total / weights.sum(axis=-1, dtype=np.float64)


def of_matrix(metric: Metric, cells: FourArrays) -> Any:
    """One of `metrics.MATRIX`, from each class's cells."""
    if metric.name == "balanced_accuracy":
        return averaged("macro", METRICS["recall"], cells)
    return of_classes(metric, cells)

"""One value for all the classes, labels or groups that lie along the last axis."""

import numpy as np

from fourfold import _core
from fourfold._base.types import Array, FourArrays
from fourfold._stats.formulas import WHOLE, of_arrays, of_classes, of_numbers
from fourfold._stats.metrics import (
    AVERAGED,
    AVERAGES,
    METRICS,
    RECALLS,
    Kind,
    Metric,
    Numbers,
    Pool,
)

__all__ = ["AVERAGED", "AVERAGES", "Kind", "averaged", "mean_of_rows", "of_matrix"]

# The core adds in sequence, which for more classes would round more than NumPy's pairwise sum.
_MOST_IN_SEQUENCE = 128


def _along_last_axis(values: Array) -> Numbers:
    return values.sum(axis=-1, dtype=np.float64)


def averaged(
    kind: Kind, metric: Metric, cells: FourArrays, pool: Pool = _along_last_axis
) -> Numbers:
    """Averages a metric over the last axis, or over whatever `pool` sums."""
    if kind == "micro":
        tn, fp, fn, tp = map(pool, cells)
        return of_arrays(metric, (tn, fp, fn, tp))
    values = of_arrays(metric, cells)
    true_rows = cells[2] + cells[3]
    # Leaving out any other nan would reward a model for never predicting a class.
    weights: Array = true_rows if kind == "weighted" else (true_rows > 0) | ~np.isnan(values)
    with np.errstate(all="ignore"):
        return pool(np.where(weights > 0, values * weights, 0)) / pool(weights)


def mean_of_rows(kind: Kind, metric: Metric, cells: Array) -> float:
    """Averages an array that has four cells in each row."""
    if metric.terms and cells.dtype == WHOLE:
        if kind == "macro" and len(cells) <= _MOST_IN_SEQUENCE:
            return _core.mean_ratio(cells, metric.terms)
        if kind == "micro":
            return of_numbers(metric, np.add.reduce(cells, dtype=np.float64).tolist())
    return float(averaged(kind, metric, cells.T))


def of_matrix(metric: Metric, cells: FourArrays, pool: Pool = _along_last_axis) -> Numbers:
    """Evaluates one of `metrics.MATRIX` from each class's cells."""
    if metric.name in RECALLS:
        return averaged(RECALLS[metric.name], METRICS["recall"], cells, pool)
    return of_classes(metric, cells, pool)

"""Confidence intervals of whole cells. `docs/uncertainty.md` has the reasons for each method."""

import math

from fourfold._base.types import FourArrays, FourCells
from fourfold._stats import bootstrap, proportions
from fourfold._stats.averages import Kind, averaged, of_matrix
from fourfold._stats.formulas import of_numbers
from fourfold._stats.level import holding
from fourfold._stats.metrics import METRICS, Metric

UNDEFINED = math.nan, math.nan
FOR_PROPORTIONS = {"wilson": proportions.wilson, "exact": proportions.clopper_pearson}
# With fewer true rows than this, a class shows too little of its own spread.
FEW_ROWS = 10


def of_cells(
    metric: Metric, cells: FourCells, level: float, method: str | None, draws: int, seed: int | None
) -> tuple[float, float]:
    """By the metric's own method, where `method` is None."""
    estimate = of_numbers(metric, cells)
    if math.isnan(estimate):
        return UNDEFINED
    if of_proportion := FOR_PROPORTIONS.get(method or str(metric.interval)):
        ends = of_proportion(*metric.formula(*cells), level)
    else:
        ends = bootstrap.of_cells(cells, metric, level, draws, seed)
    return holding(estimate, ends, metric.limits)


def of_average(
    kind: Kind,
    metric: Metric,
    cells: FourArrays,
    pairs: bootstrap.Pairs | None,
    level: float,
    draws: int,
    seed: int | None,
) -> tuple[float, float]:
    """Of independent groups, or of classes, whose matrix is `pairs`."""
    estimate = float(averaged(kind, metric, cells))
    if math.isnan(estimate):
        return UNDEFINED
    if kind != "micro":
        ends = bootstrap.of_table(cells, pairs, kind, metric, level, draws, seed)
        return holding(estimate, ends, metric.limits)
    tn, fp, fn, tp = (sum(cell.tolist()) for cell in cells)
    classes = len(cells[0])
    if pairs is None or classes == 1:
        low, high = of_cells(metric, (tn, fp, fn, tp), level, None, draws, seed)
    else:
        # Pooled classes count each row many times, and all their cells follow from the accuracy.
        low, high = (
            of_numbers(metric, (classes - 2 + right, 1 - right, 1 - right, right))
            for right in of_cells(METRICS["recall"], (tn, fp, fn, tp), level, None, draws, seed)
        )
    return holding(estimate, (low, high), metric.limits)


def of_whole_matrix(
    metric: Metric,
    cells: FourArrays,
    pairs: bootstrap.Pairs,
    level: float,
    method: str | None,
    draws: int,
    seed: int | None,
) -> tuple[float, float]:
    """Of accuracy, MCC or kappa, from each class's cells and their matrix."""
    if metric.name == "accuracy":
        right, wrong = int(cells[3].sum()), int(cells[2].sum())
        return of_cells(METRICS["recall"], (0, 0, wrong, right), level, method, draws, seed)
    estimate = float(of_matrix(metric, cells))
    if math.isnan(estimate):
        return UNDEFINED
    ends = bootstrap.of_matrices(pairs, len(cells[0]), metric, level, draws, seed)
    return holding(estimate, ends, metric.limits)


def rests_on_few_rows(kind: Kind, cells: FourArrays) -> bool:
    """Whether the interval of this average would be too narrow."""
    rows = cells[2] + cells[3]
    rows = rows[rows > 0]
    weights = rows if kind == "weighted" else rows > 0
    return kind != "micro" and len(rows) > 1 and weights[rows < FEW_ROWS].sum() > weights.sum() / 2

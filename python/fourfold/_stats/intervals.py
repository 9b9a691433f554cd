"""The confidence intervals that results give, from plain arrays of whole counts.

Four cells are always tn, fp, fn and tp. `docs/uncertainty.md` has the reasons for each method.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from fourfold._base.types import Array, Floats, FourCells
from fourfold._stats import bootstrap, calibration, influence, proportions
from fourfold._stats.formulas import of_arrays, of_numbers
from fourfold._stats.level import Ends, holding, tail
from fourfold._stats.metrics import MEASURES, METRICS, Measure, Metric

UNDEFINED = math.nan, math.nan


class Question(NamedTuple):
    """The checked options of a call for an interval."""

    measure: Measure
    level: float
    method: str
    draws: int
    seed: int | None


def of_cells(asked: Question, cells: FourCells) -> Ends:
    metric = asked.measure.metric
    if math.isnan(value := of_numbers(metric, cells)):
        return UNDEFINED
    if asked.method != "bootstrap":
        numbers: Any = cells if asked.method == "exact" else map(float, cells)
        return holding(value, _of_proportion(asked, numbers), metric.limits)
    shapes, generator = np.array(cells, float) + bootstrap.UNSEEN, np.random.default_rng(asked.seed)
    draws = bootstrap.drawn(lambda each: of_arrays(metric, each), shapes, asked.draws, generator)
    return bootstrap.Draws(value, np.sort(draws), metric.limits).interval(asked.level)


def _of_proportion(asked: Question, cells: Any) -> tuple[Any, Any]:
    """F1 rises with the Jaccard index, which is one count out of another, and so do its ends."""
    is_f1 = asked.measure.metric.name == "f1"
    method: Any = proportions.clopper_pearson if asked.method == "exact" else proportions.wilson
    metric = METRICS["jaccard"] if is_f1 else asked.measure.metric
    low, high = method(*metric.formula(*cells), asked.level)
    return (2 * low / (1 + low), 2 * high / (1 + high)) if is_f1 else (low, high)


def of_each_row(asked: Question, cells: Array) -> tuple[Floats, Floats]:
    """Gives the low ends and the high ends for a table that has four cells in each row."""
    if asked.method != "wilson":
        low, high = np.reshape([of_cells(asked, row) for row in cells.tolist()], (-1, 2)).T
        return low.copy(), high.copy()
    values = of_arrays(asked.measure.metric, cells.T)
    with np.errstate(invalid="ignore"):
        low, high = _of_proportion(asked, cells.T.astype(np.float64))
    return np.minimum(low, values), np.minimum(np.maximum(high, values), 1)


def of_groups(asked: Question, cells: Array, *, are_clusters: bool = False) -> Ends:
    """Takes four cells for each group, and gives the interval of their average or their sum.

    The rows are what is drawn, unless the groups are clusters.
    """
    average, metric = asked.measure.average, asked.measure.metric
    is_mean = average in ("macro", "weighted")
    if is_mean and are_clusters:
        values, true_rows = of_arrays(metric, cells.T), cells[:, 2] + cells[:, 3]
        weights = true_rows if average == "weighted" else (true_rows > 0) | ~np.isnan(values)
        return of_mean(asked, values, weights)
    if not is_mean and not are_clusters:
        tn, fp, fn, tp = map(sum, cells.T.tolist())
        return of_cells(asked, (tn, fp, fn, tp))
    group, cell = np.nonzero(cells)
    if not len(rows := cells[group, cell]):
        return UNDEFINED
    if are_clusters:
        return _resampled(asked, bootstrap.of_labels(cell // 2, cell % 2, rows, group))
    return _resampled(asked, bootstrap.Sample(np.arange(len(rows)), group, cell, rows, rows))


def of_classes(
    asked: Question, occupied: tuple[Array, ...], classes: int, clusters: Array | None = None
) -> Ends:
    """Takes the truth, the prediction and the count of each occupied cell of a matrix."""
    truth, predicted, rows = occupied
    average, metric = asked.measure.average, asked.measure.metric
    if not len(rows):
        return UNDEFINED
    if average != "micro" and asked.measure.name != "accuracy":
        # A listed class without rows still has a value of some metrics, such as specificity.
        sample = bootstrap.of_classes(truth, predicted, rows, clusters, classes)
        return _resampled(asked, sample)
    right, on_accuracy = truth == predicted, asked._replace(measure=MEASURES["recall"])
    hits, misses = int(rows @ right), int(rows @ ~right)
    if clusters is None:
        ends = of_cells(on_accuracy, (0, 0, misses, hits))
    else:
        ends = _resampled(on_accuracy, bootstrap.of_labels(right | True, right, rows, clusters))
    if average is None:
        return ends
    # Pooled classes count each row many times, and all their cells follow from the accuracy.
    value = of_numbers(metric, ((classes - 2) * (hits + misses) + hits, misses, misses, hits))
    low, high = (of_numbers(metric, (max(classes - 2, 0) + x, 1 - x, 1 - x, x)) for x in ends)
    return UNDEFINED if math.isnan(value) else holding(value, (low, high), metric.limits)


def _resampled(asked: Question, sample: bootstrap.Sample) -> Ends:
    (value,), draws = bootstrap.resampled(asked.measure, [sample], asked.draws, asked.seed)
    if draws is None:
        # One empty cell makes a ratio or its average infinite, which says nothing of the truth.
        return UNDEFINED if math.isnan(value) else asked.measure.metric.limits
    return draws.interval(asked.level)


def of_mean(asked: Question, values: Floats, weights: Array) -> Ends:
    """Gives the interval of a mean over groups, such as images, which are what is drawn."""
    least, most = limits = asked.measure.metric.limits
    if math.isinf(most):
        raise ValueError(
            f"{asked.measure.name} has no interval over groups: the metric has no upper limit, so "
            f"one unseen group could outweigh the rest; pass {asked.measure.metric.name!r} for the "
            "value of all rows together"
        )
    values, weights = values[weights > 0], weights[weights > 0]
    if not len(values) or np.isnan(values).any():
        return UNDEFINED
    # The mean is the recall of clusters whose weights are split in the proportion of their values.
    cells, hits = np.zeros((len(values), 4)), (values - least) / (most - least)
    cells[:, 2], cells[:, 3] = weights * (1 - hits), weights * hits
    ends = of_groups(asked._replace(measure=MEASURES["recall"]), cells, are_clusters=True)
    low, high = (least + (most - least) * end for end in ends)
    return holding(float(np.average(values, weights=weights)), (low, high), limits)


def of_curves(asked: Question, steps: influence.Scored, bounds: Ends | None) -> Ends:
    """Takes a row for each step of the curves, whose score is its threshold's rank.

    A grid also gives the `bounds` of the area. Each end then comes from the order of the rows
    within a step that is least favourable to it.
    """
    ends = []
    for side, lead in enumerate((0.0,) if bounds is None else (-0.5, 0.5)):
        ordered = steps._replace(models=[steps.models[0] + lead * steps.positive])
        if (found := influence.estimate(asked.measure.metric, ordered)[1]) is None:
            return UNDEFINED
        ends += found._replace(value=bounds[side] if bounds else found.value).interval(asked.level)
    return min(ends), max(ends)


def of_loss(asked: Question, mean: float, squares: float, rows: int, is_multiclass: bool) -> Ends:
    """Takes the mean loss of independent rows, and the sum of their squared losses."""
    if not math.isfinite(mean):
        return mean, mean
    # The last bits of this sum follow the order of the rows.
    spread = max(float(f"{squares:.11g}") / rows - mean * mean, 0)
    variance = spread / (rows - 1) if rows > 1 else math.inf
    limits = _loss(asked, is_multiclass).limits
    found = influence.Estimate(mean, variance, rows, limits, max(rows - 1, 1))
    return _with_unseen_losses(found, rows, asked.level)


def of_clustered_loss(
    asked: Question, losses: Floats, rows: Array, clusters: Array, is_multiclass: bool
) -> Ends:
    """Takes the summed losses, the rows and the cluster of each occupied bin."""
    scored = influence.Scored(rows > 0, [losses / rows], rows, clusters)
    (mean,), found = influence.estimate(_loss(asked, is_multiclass), scored)
    return (mean, mean) if found is None else _with_unseen_losses(found, rows.sum(), asked.level)


def _with_unseen_losses(found: influence.Estimate, rows: int, level: float) -> Ends:
    """A rare event may be missing from n rows. The model is taken to give it one chance in n."""
    (low, high), most = found.interval(level), found.limits[1]
    worst = math.log(rows + 2) if math.isinf(most) else most - found.value
    return low, max(high, found.value + worst * (1 - math.pow(tail(level), 1 / rows)))


def _loss(asked: Question, is_multiclass: bool) -> Metric:
    """With a probability for each class, the Brier score sums over them and reaches 2."""
    metric = asked.measure.metric
    return metric._replace(limits=(0.0, 2 * metric.limits[1])) if is_multiclass else metric


def of_bins(
    asked: Question, value: float, rows: Array, predicted: Floats, observed: Floats
) -> Ends:
    """Takes the ECE or MCE, and each occupied bin's rows, summed probabilities and outcomes."""
    if math.isnan(value):
        return UNDEFINED
    method = calibration.of_ece if asked.measure.name == "ece" else calibration.of_mce
    return holding(value, method(rows, predicted / rows, observed / rows, asked.level), (0.0, 1.0))

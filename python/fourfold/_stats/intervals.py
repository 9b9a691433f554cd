"""The confidence intervals that results give, from plain arrays of whole counts.

Four cells are always tn, fp, fn and tp. `docs/methods.md` has the reasons for each method.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from fourfold._base.types import Array, Floats, FourCells
from fourfold._stats import bootstrap, influence, proportions
from fourfold._stats.formulas import of_arrays, of_numbers
from fourfold._stats.level import ByLevel, Ends, holding, normal_width, tail
from fourfold._stats.metrics import MEASURES, METRICS, Measure, Numbers

UNDEFINED = math.nan, math.nan
Bins: TypeAlias = tuple[Array, Floats, Floats]


class Question(NamedTuple):
    """The checked options of a call for an interval."""

    measure: Measure
    level: float
    method: str
    draws: int
    seed: int | None


def _undefined(_level: float) -> Ends:
    return UNDEFINED


def of_cells(asked: Question, cells: FourCells) -> ByLevel:
    metric = asked.measure.metric
    if math.isnan(value := of_numbers(metric, cells)):
        return _undefined
    if asked.method != "bootstrap":
        numbers = cells if asked.method == "exact" else [*map(float, cells)]
        return lambda level: holding(value, _of_proportion(asked, numbers, level), metric.limits)
    shapes, generator = np.array(cells, float) + bootstrap.UNSEEN, np.random.default_rng(asked.seed)
    draws = bootstrap.drawn(lambda each: of_arrays(metric, each), shapes, asked.draws, generator)
    return bootstrap.Draws(value, np.sort(draws), metric.limits).interval


def _of_proportion(
    asked: Question, cells: Sequence[float] | Array, level: float
) -> tuple[Numbers, Numbers]:
    """F1 rises with the Jaccard index, which is one count out of another, and so do its ends."""
    is_f1 = asked.measure.metric.name == "f1"
    method = proportions.clopper_pearson if asked.method == "exact" else proportions.wilson
    metric = METRICS["jaccard"] if is_f1 else asked.measure.metric
    low, high = method(*metric.formula(*cells), level)
    return (2 * low / (1 + low), 2 * high / (1 + high)) if is_f1 else (low, high)


def of_each_row(asked: Question, cells: Array) -> tuple[Floats, Floats]:
    """Gives the low ends and the high ends for a table that has four cells in each row."""
    if asked.method != "wilson":
        ends = [of_cells(asked, row)(asked.level) for row in cells.tolist()]
        low, high = np.reshape(ends, (-1, 2)).T
        return low.copy(), high.copy()
    values = of_arrays(asked.measure.metric, cells.T)
    with np.errstate(invalid="ignore"):
        low, high = _of_proportion(asked, cells.T.astype(np.float64), asked.level)
    return np.minimum(low, values), np.minimum(np.maximum(high, values), 1)


def of_groups(asked: Question, cells: Array, *, are_clusters: bool = False) -> ByLevel:
    """Takes four cells for each group, and gives the interval of their average or their sum.

    The rows are what is drawn, unless the groups are clusters.
    """
    average, metric = asked.measure.average, asked.measure.metric
    is_mean = average in ("macro", "weighted")
    if is_mean and are_clusters:
        values, true_rows = of_arrays(metric, cells.T), cells[:, 2] + cells[:, 3]
        weights = true_rows if average == "weighted" else (true_rows > 0) | ~np.isnan(values)
        return lambda level: of_mean(asked._replace(level=level), values, weights)
    if not is_mean and not are_clusters:
        return of_cells(asked, tuple(cells.sum(axis=0, dtype=object)))
    group, cell = np.nonzero(cells)
    rows = cells[group, cell]
    if are_clusters:
        return _resampled(asked, bootstrap.Sample(group, group * 0, cell, rows, None))
    return _resampled(asked, bootstrap.Sample(np.arange(len(rows)), group, cell, rows, rows))


def of_classes(
    asked: Question,
    occupied: tuple[Array, ...],
    classes: int,
    clusters: Array | None = None,
    left_out: Sequence[int] = (),
) -> ByLevel:
    """Takes the truth, the prediction and the count of each occupied cell of a matrix.

    The classes that are `left_out` have no true rows, and are in no average.
    """
    truth, predicted, rows = occupied
    average, metric = asked.measure.average, asked.measure.metric
    left_out = left_out if average else ()
    if (
        clusters is not None
        or left_out
        or (average != "micro" and asked.measure.name != "accuracy")
    ):
        return _resampled(asked, bootstrap.of_classes(occupied, clusters, classes, left_out))
    hits, misses = int(rows @ (truth == predicted)), int(rows @ (truth != predicted))
    ends = of_cells(asked._replace(measure=MEASURES["recall"]), (0, 0, misses, hits))
    if average is None:
        return ends
    # Pooled classes count each row many times, and all their cells follow from the accuracy.
    value = of_numbers(metric, ((classes - 2) * (hits + misses) + hits, misses, misses, hits))

    def pooled(level: float) -> Ends:
        shares = ends(level)
        low, high = (of_numbers(metric, (max(classes - 2, 0) + x, 1 - x, 1 - x, x)) for x in shares)
        return holding(value, (low, high), metric.limits)

    return _undefined if math.isnan(value) else pooled


def _resampled(asked: Question, sample: bootstrap.Sample) -> ByLevel:
    (value,), draws = bootstrap.resampled(asked.measure, [sample], asked.draws, asked.seed)
    if draws is None:
        # One empty cell makes a ratio or its average infinite, which says nothing of the truth.
        return _undefined if math.isnan(value) else lambda _: asked.measure.metric.limits
    return draws.interval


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
    low, high = (least + (most - least) * end for end in ends(asked.level))
    return holding(float(np.average(values, weights=weights)), (low, high), limits)


def of_curves(
    asked: Question, steps: influence.Scored, is_spread: Array, bounds: Ends | None
) -> ByLevel:
    """Takes a row for each class in each step of the curves, whose score is its threshold's rank.

    Where steps are spread, the area has `bounds`. Each end then comes from the order of the rows
    within those steps that is least favourable to it.
    """
    estimates = []
    for lead, bound in zip((-0.5, 0.5), bounds, strict=True) if bounds else [(0.0, None)]:
        ordered = steps._replace(models=[steps.models[0] + lead * (steps.positive & is_spread)])
        if (found := influence.estimate(asked.measure.metric, ordered)[1]) is None:
            return _undefined
        estimates.append(found if bound is None else found._replace(value=bound))

    def widest(level: float) -> Ends:
        ends = [end for each in estimates for end in each.interval(level)]
        return min(ends), max(ends)

    return widest


def of_losses(
    asked: Question, mean: float, bins: Bins, clusters: Array | None, *, is_multiclass: bool
) -> ByLevel:
    """The `bins` have their rows, summed losses and summed squared losses, and maybe a cluster."""
    (rows, losses, squares), most = bins, asked.measure.metric.limits[1]
    if not math.isfinite(mean):
        return lambda _: (mean, mean)
    every = int(rows.sum())
    if clusters is None:
        # The last bits of this sum follow the order of the rows.
        spread = max(float(f"{squares.sum():.11g}") / every - mean * mean, 0)
        variance, units = spread / (every - 1) if every > 1 else math.inf, float(every)
    else:
        moves = (losses / rows - mean) / every
        variance, units = influence.spread(moves, rows, clusters, [rows > 0], mean)
    # With a probability for each class, the Brier score sums over them and reaches 2.
    limits = 0.0, 2 * most if is_multiclass else most
    found = influence.Estimate(mean, variance, round(units), limits, max(units - 1, 1))
    # A rare event may be missing from n rows. The model is taken to give it one chance in n.
    worst = math.log(every + 2) if math.isinf(most) else limits[1] - mean

    def widened(level: float) -> Ends:
        low, high = found.interval(level)
        return low, max(high, mean + worst * (1 - math.pow(tail(level), 1 / every)))

    return widened


def of_calibration_error(measure: Measure, value: float, bins: Bins, level: float) -> Ends:
    """The `bins` have their rows, summed probabilities and summed outcomes."""
    if math.isnan(value):
        return UNDEFINED
    rows, predicted, observed = bins[0], bins[1] / bins[0], np.minimum(bins[2] / bins[0], 1)
    if measure.name == "mce":
        # The bins' observed rates get intervals that all hold at once.
        ends = proportions.wilson(observed * rows, rows, 1 - (1 - level) / len(rows))
        low, high = np.array(ends) - predicted
        return holding(value, (np.maximum(low, -high).max(), np.maximum(high, -low).max()), (0, 1))
    z, share, gaps = normal_width(level), rows / rows.sum(), np.abs(observed - predicted)
    # The rate is drawn towards a half as in Wilson's interval, so that every bin has a spread.
    rate = (observed * rows + z * z / 2) / (rows + z * z)
    variances = rate * (1 - rate)
    reach = z * math.sqrt(share @ (variances + (gaps - value) ** 2) / rows.sum())
    # Noise alone gives each bin a gap, so the lower end also gives up the size of that noise.
    noise = share @ np.sqrt(variances / rows * 2 / math.pi)
    return holding(value, (value - noise - reach, value + reach), (0, 1))

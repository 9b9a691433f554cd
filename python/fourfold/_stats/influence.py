"""The error of a metric of scores, from each row's influence: how far that row moves the metric."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fourfold import _core
from fourfold._base.types import Array, Floats, Integers
from fourfold._stats.level import Ends, effective_clusters, holding, normal_width, possible, tail
from fourfold._stats.metrics import Metric, Numbers
from fourfold._stats.proportions import student_tails, student_width

# An error below this share of a metric is rounding, and no spread.
_ROUNDING = 1e-14
# A class is rare with fewer rows than this, if the other class has three times as many.
_RARE = 200
# DeLong's symmetric interval is too sure once it reaches this share of the way to 0 or 1.
_SKEWED = 0.4


class Scored(NamedTuple):
    """Rows with a score, or a loss, from each model. Without `repeats` each counts once."""

    positive: Array
    models: Sequence[Floats]
    repeats: Integers | None
    clusters: Array | None


class Estimate(NamedTuple):
    """A metric or a difference of two. `rows` is the size of the smaller class, or the clusters.

    Its error is normal, or Student's t where it has degrees of `freedom`.
    """

    value: float
    variance: float
    rows: int
    limits: Ends
    freedom: float | None = None

    def interval(self, level: float) -> Ends:
        # At least this share of the population is like the rows that were seen.
        seen, value, (least, most) = math.pow(tail(level), 1 / self.rows), self.value, self.limits
        if not self.variance:
            # The rows show no spread, so the doubt is all in those not seen, which could do
            # anything. A loss has no limit, and they are taken to move it by 1.
            ends = (value + np.sign(end) if math.isinf(end) else end for end in self.limits)
            low, high = (end + (value - end) * seen for end in ends)
            return holding(value, (low, high), self.limits)
        width = student_width(level, self.freedom) if self.freedom else normal_width(level)
        reach = width * math.sqrt(self.variance)
        low, high = value - reach, value + reach
        if least == 0 < value < most and math.isfinite(reach):
            # A lucky sample also has a small variance. Log odds make up for that, and they become
            # the plain logarithm for a metric without an upper limit.
            share = value / most
            power = min(reach / value / (1 - share), 300)
            lower, upper = (value / (share + (1 - share) * math.exp(by)) for by in (power, -power))
            if self.freedom:
                low, high = lower, upper
            elif reach > _SKEWED * min(value, most - value):
                low, high = min(low, lower), max(high, upper)
        if least == 0:
            # Near a limit the variance collapses, but no sample is surer than a perfect one.
            low, high = min(low, seen * most), max(high, 1 - seen)
        return holding(value, (low, high), self.limits)

    def p_value(self) -> float:
        """Gives one minus the level at which the interval of a difference reaches 0."""
        if self.variance and self.freedom:
            return student_tails(abs(self.value) / math.sqrt(self.variance), self.freedom)
        if self.variance:
            # NormalDist.cdf would round a small tail to 0.
            return math.erfc(abs(self.value) / math.sqrt(2 * self.variance))
        return min(2 * math.pow(1 + abs(self.value), -self.rows), 1.0)


def estimate(metric: Metric, rows: Scored) -> tuple[list[float], Estimate | None]:
    """Gives each model's metric, and the estimate of the first minus the second if there is one."""
    positive, models, repeats, clusters = rows
    name, is_loss = metric.name, metric.kind == "probability"
    every = len(positive) if repeats is None else int(repeats.sum())
    positives = int(np.count_nonzero(positive) if repeats is None else repeats @ positive)
    sizes, limits = (every - positives, positives), possible(metric.limits, len(models))
    is_rare = min(sizes) < min(_RARE, max(sizes) / 3)
    fewest = {"roc_auc": min(sizes), "average_precision": positives}.get(name, every)
    if not fewest:
        return [math.nan] * len(models), None
    if name == "roc_auc":
        placed = _core.placements(positive, list(models), repeats)
        # A negative row's placement counts the pairs that are in the right order.
        (*ordered, of_negatives), (*_, of_positives) = _core.spreads(positive, placed, repeats)
        pairs, ordered = float(2 * sizes[0] * sizes[1]), ordered[: len(models)]
        values, value = [each / pairs for each in ordered], _gap(ordered) / pairs
        if clusters is None:
            # This is DeLong's variance.
            classes = zip((of_negatives, of_positives), sizes, sizes[::-1], strict=True)
            parts = (each / (own - 1) / (2.0 * other) ** 2 for each, own, other in classes)
            variance, units = sum(parts) if fewest > 1 else math.inf, float(fewest)
        else:
            gaps, right, wrong = _gap(placed), _gap(ordered), _gap(pairs - np.array(ordered))
            moves = np.where(positive, wrong / sizes[1] - gaps, gaps - right / sizes[0]) / pairs
            variance, units = spread(moves, repeats, clusters, [positive, ~positive], max(values))
    else:
        weights = np.ones(len(positive)) if repeats is None else repeats.astype(np.float64)
        with np.errstate(invalid="ignore"):
            found = [of_model(is_loss, positive, each, weights) for each in models]
            values = [float(value) for value, _ in found]
            value, moves = _gap(values), _gap([each for _, each in found])
        if not math.isfinite(value):
            return values, None
        variance, units = spread(moves, repeats, clusters, [positive | is_loss], max(values))
    is_normal = name == "roc_auc" and clusters is None and not is_rare
    freedom = None if is_normal else max(min(units, min(sizes) if is_rare else units) - 1, 1)
    if variance and is_rare and len(models) > 1:
        # The sample may lack a rare row on which the models differ widely, so one is allowed for.
        one_row = 1 / (min(sizes) + 1) if is_loss else sum(each * (1 - each) for each in values)
        variance += one_row / fewest**2
    return values, Estimate(value, variance, round(units), limits, freedom)


def spread(
    moves: Floats, repeats: Array | None, clusters: Array | None, sets: list[Array], value: float
) -> tuple[float, float]:
    """Gives a metric's variance from the rows' influence, and the independent units behind it.

    Each of the `sets` marks rows that the metric divides by.
    """
    counted, *sizes = (each if repeats is None else each * repeats for each in (moves, *sets))
    if clusters is None:
        units, squares = float(min(each.sum() for each in sizes)), float((counted * moves).sum())
    else:
        units = effective_clusters(np.bincount(clusters, each) for each in sizes)
        squares = float(np.square(np.bincount(clusters, counted)).sum())
    squares = 0.0 if math.sqrt(squares) < _ROUNDING * value else squares
    return squares * units / (units - 1) if units > 1 else math.inf, units


def _gap(models: Numbers) -> Numbers:
    return models[0] - models[1] if len(models) > 1 else models[0]


def of_model(
    is_loss: bool, positive: Array, scores: Floats, weights: Floats
) -> tuple[float, Floats]:
    """Gives a mean loss or the average precision, and each row's influence on it."""
    if is_loss:
        return (mean := np.average(scores, weights=weights)), (scores - mean) / weights.sum()
    steps = np.unique(-scores, return_inverse=True)[1]
    found, flagged = np.bincount(steps, weights * positive), np.bincount(steps, weights).cumsum()
    precision = found.cumsum() / flagged
    value = (found * precision).sum() / found.sum()
    # A row is among the flagged at its own step and at every later one, and moves their precision.
    lost, gained = (
        (found * part / flagged)[::-1].cumsum()[::-1] for part in (precision, 1 - precision)
    )
    moves = np.where(positive, (precision - value + gained)[steps], -lost[steps])
    return value, moves / found.sum()

"""DeLong's variance of the ROC AUC, from where each row stands among the other class."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from fourfold import _core
from fourfold._base.types import Array, Floats
from fourfold._stats.level import holding, normal_width, tail
from fourfold._stats.proportions import student_tails, student_width


def placements(reaching: Array) -> Floats:
    """For each score, twice the rows above it, from the rows that reach it; a tie counts once."""
    doubled: Floats = reaching + np.append(0.0, reaching[:-1])
    return doubled


def variance(spreads: tuple[float, float], sizes: tuple[int, int]) -> float:
    """From the variance of the negatives' placements, and that of the positives'."""
    if min(sizes) < 2:
        return math.inf
    classes = zip(spreads, sizes, reversed(sizes), strict=True)
    return sum(spread / (own - 1) / (2.0 * other) ** 2 for spread, own, other in classes)


class Estimate(NamedTuple):
    """A metric or a difference of two. `rows` is the size of the smaller class, or the clusters.

    Its error is normal, or with degrees of `freedom` Student's t.
    """

    value: float
    variance: float
    rows: int
    limits: tuple[float, float]
    freedom: float | None = None

    def seen_share(self, level: float) -> float:
        """At least this share of a class is like the rows that were seen."""
        return math.pow(tail(level), 1 / self.rows)

    def interval(self, level: float) -> tuple[float, float]:
        if self.variance:
            width = student_width(level, self.freedom) if self.freedom else normal_width(level)
            value, reach = self.value, width * math.sqrt(self.variance)
            low, high = value - reach, value + reach
            if self.freedom and self.limits == (0, 1) and 0 < value < 1:
                # A lucky sample of clusters also has a small variance, which log odds make up for.
                odds, factor = value / (1 - value), math.exp(-reach / value / (1 - value))
                low, high = odds * factor / (1 + odds * factor), odds / (odds + factor)
            if self.limits[0] == 0:
                # Near a limit the variance collapses. No sample is surer than a perfect one.
                surest = self.seen_share(level)
                low, high = min(low, surest * self.limits[1]), max(high, 1 - surest)
            return holding(value, (low, high), self.limits)
        # The rows show no spread, so the doubt is all in those not seen, which could do anything.
        # A loss has no limit, and they are taken to move it by 1.
        ends = (self.value + np.sign(end) if math.isinf(end) else end for end in self.limits)
        low, high = (float(end + (self.value - end) * self.seen_share(level)) for end in ends)
        return holding(self.value, (low, high), self.limits)

    def p_value(self) -> float:
        """One minus the level at which the interval of a difference reaches 0."""
        if self.variance and self.freedom:
            return student_tails(abs(self.value) / math.sqrt(self.variance), self.freedom)
        if self.variance:
            # NormalDist.cdf would round a small tail to 0.
            return math.erfc(abs(self.value) / math.sqrt(2 * self.variance))
        return min(2 * math.pow(1 + abs(self.value), -self.rows), 1.0)


def interval(fp: Array, tp: Array, auc: float, level: float) -> tuple[float, float]:
    """From the rows that reach each distinct score, highest first."""
    sizes = int(fp[-1]), int(tp[-1])
    steps = np.diff([fp, tp], prepend=0)
    truth, at = np.nonzero(steps)
    placed = np.array([placements(tp), placements(fp)])[truth, at]
    negatives, positives = _core.spreads(truth > 0, placed[np.newaxis], steps[truth, at])
    estimate = Estimate(auc, variance((negatives[2], positives[2]), sizes), min(sizes), (0.0, 1.0))
    return estimate.interval(level)

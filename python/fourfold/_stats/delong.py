"""DeLong's variance of the ROC AUC, from where each row stands among the other class."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from fourfold._base.types import Array, Floats
from fourfold._stats.level import holding, normal_width, tail
from fourfold._stats.proportions import student_tails, student_width


def placements(reaching: Array) -> Floats:
    """For each score, twice the rows above it, from the rows that reach it; a tie counts once."""
    doubled: Floats = reaching + np.append(0.0, reaching[:-1])
    return doubled


def variance(classes: Iterable[tuple[Array, Array | None]], sizes: tuple[int, int]) -> float:
    """From the negatives' and the positives' placements, each with how often it occurs."""
    if min(sizes) < 2:
        return math.inf
    total = 0.0
    for (values, repeats), own, other in zip(classes, sizes, reversed(sizes), strict=True):
        # Measured from one that occurs, equal placements have a variance of exactly 0.
        offsets = values - values[0 if repeats is None else repeats.argmax()]
        offsets -= np.average(offsets, weights=repeats)
        total += np.average(offsets**2, weights=repeats) / (own - 1) / (2.0 * other) ** 2
    return float(total)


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
            reach = width * math.sqrt(self.variance)
            return holding(self.value, (self.value - reach, self.value + reach), self.limits)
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
    classes = ((placements(other), np.diff(own, prepend=0)) for own, other in ((fp, tp), (tp, fp)))
    estimate = Estimate(auc, variance(classes, sizes), min(sizes), (0.0, 1.0))
    low, high = estimate.interval(level)
    # The variance collapses near 0 and 1. No sample is surer than a perfect one of its size.
    surest = estimate.seen_share(level)
    return min(low, surest), max(high, 1 - surest)

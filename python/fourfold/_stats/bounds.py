"""The range in which each summary of a curve lies, where some rows' order is not known."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from fourfold._base.types import Array, Floats, Integers
from fourfold._stats.formulas import of_arrays
from fourfold._stats.metrics import METRICS

# Some order of the rows may reach a bound, so there must be room for rounding.
_MARGIN = 1e-13


class Steps(NamedTuple):
    """The bins of each group end to end, from its highest scores down. Every group has one."""

    #: This has a row for each group, of its negatives and its positives.
    totals: Array
    #: This is the group of each bin.
    owners: Integers
    #: These are the negatives and the positives above each bin, and those down to its end.
    before: Array
    after: Array
    #: The rows of a spread bin may lie in any order. Those of any other bin have one score.
    is_spread: Array

    def pooled(self, values: Array, how: np.ufunc = np.add) -> Floats:
        pooled: Floats = how.reduceat(values, np.flatnonzero(np.diff(self.owners, prepend=-1)))
        return pooled


def roc_auc(steps: Steps) -> tuple[Floats, Floats]:
    """The area is lowest if each bin's negatives come first, and highest if its positives do."""
    totals = steps.totals.T[:, steps.owners]
    # An exact scaling keeps the products from overflowing.
    before, after, totals = np.ldexp([steps.before, steps.after, totals], -np.frexp(totals)[1])
    negatives, tied = after[0] - before[0], (before[1] + after[1]) / 2
    low, high = (np.where(steps.is_spread, above, tied) for above in (before[1], after[1]))
    low, high, pairs = (steps.pooled(negatives * above) for above in (low, high, totals[1]))
    with np.errstate(invalid="ignore"):
        return _widened(low / pairs, high / pairs, steps.totals.dtype.kind == "f")


def partial_auc(steps: Steps, max_fpr: float) -> tuple[Floats, Floats, Floats]:
    """Gives the area up to `max_fpr` as McClish standardises it, and then its two bounds."""
    with np.errstate(all="ignore"):
        reached = steps.before[0] / steps.totals[steps.owners, 0] < max_fpr
        owners = steps.owners[reached]
        (left, bottom), (right, top) = (
            each[:, reached] / steps.totals.T[:, owners] for each in (steps.before, steps.after)
        )
        width = np.minimum(right, max_fpr) - left
        # A tie is a straight line, of which the limit may cut off a part.
        tied = bottom + (top - bottom) * np.where(width > 0, width / (right - left), 0) / 2
    recalls = [
        np.bincount(owners, width / max_fpr * recall, len(steps.totals))
        for recall in (tied, *np.where(steps.is_spread[reached], [bottom, top], tied))
    ]
    # Chance has a mean recall of half of `max_fpr` here, and is moved to 0.5.
    scale = np.where(steps.totals.all(axis=1), 2 - max_fpr, np.nan)
    estimate, low, high = (1 - (1 - each).clip(0) / scale for each in recalls)
    return estimate, low, high


def average_precision(steps: Steps) -> tuple[Floats, Floats]:
    """The area is lowest if each bin's positives come last, one by one.

    It is highest if they come first, all with one score.
    """
    (fp_before, tp_before), (fp, tp) = np.array([steps.before, steps.after], np.float64)
    found, ahead = tp - tp_before, tp_before + fp
    with np.errstate(all="ignore"):
        # The kth positive of a bin has the precision 1 - fp / (ahead + k). A logarithm bounds the
        # sum over k: a weight may be split without end, where a whole row cannot.
        if steps.totals.dtype.kind == "f":
            lost = np.minimum(fp * np.log1p(found / ahead), found)
        else:
            lost = fp * (1 / (ahead + 1) + np.log1p((found - 1) / (ahead + 1.5)))
        ends = found - np.where(fp > 0, lost, 0), found * (tp / (tp + fp_before))
        areas = np.where(found > 0, np.where(steps.is_spread, ends, found * (tp / (tp + fp))), 0)
        low, high = (steps.pooled(area) / steps.pooled(found) for area in areas)
    return _widened(low, high, True)


def ks(steps: Steps) -> tuple[Floats, Floats]:
    """The distance is at least the widest gap at the edge of a bin.

    It is greatest if within a bin all rows of one class come before those of the other.
    """
    negatives, positives = steps.totals.T[:, steps.owners]

    def widest(fp: Array, tp: Array) -> Floats:
        gaps = of_arrays(METRICS["informedness"], (negatives - fp, fp, positives - tp, tp))
        return steps.pooled(np.abs(gaps), np.maximum)

    (fp, tp), (least_fp, least_tp) = (
        steps.after,
        np.where(steps.is_spread, steps.before, steps.after),
    )
    high = np.maximum(widest(least_fp, tp), widest(fp, least_tp))
    return _widened(widest(fp, tp), high, steps.totals.dtype.kind == "f")


def _widened(low: Floats, high: Floats, is_rounded: bool) -> tuple[Floats, Floats]:
    margin = _MARGIN * is_rounded
    return np.clip(low - margin * (low < 1), 0, 1), np.clip(high + margin * (high > 0), 0, 1)


OF = {"roc_auc": roc_auc, "average_precision": average_precision, "ks": ks}

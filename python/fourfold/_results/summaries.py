"""The numbers that sum a curve up, for a sweep, for a table of them and for their mean."""

from __future__ import annotations

import math
from bisect import bisect_left
from operator import neg
from typing import Any, Generic

import numpy as np

from fourfold import _core
from fourfold._base.types import Array, Floats
from fourfold._base.warnings import warn
from fourfold._display.words import bounds_text
from fourfold._inputs import thresholds as _thresholds
from fourfold._results.attributes import Value
from fourfold._results.curves import Curves
from fourfold._results.result import Result, view
from fourfold._stats import bounds, intervals
from fourfold._stats.influence import Scored
from fourfold._stats.level import ByLevel
from fourfold._stats.metrics import METRICS

# An estimate is rough when its bounds are further apart than this.
_WIDEST_QUIET_BOUNDS = 0.01
# A grid answers at a threshold that lies this close to one of its points.
_TOLERANCE = 1e-12


class Summaries(Generic[Value]):
    __slots__ = ()

    def _estimates(self, summary: str) -> Floats:
        """Gives each group's value, in an array that must not be written to."""
        raise NotImplementedError

    def _ranges(self, summary: str) -> tuple[Floats, Floats] | None:
        """Gives the range of each group's exact value, or None if the estimates are exact."""
        raise NotImplementedError

    def _steps(self) -> bounds.Steps:
        raise NotImplementedError

    def _given(self, values: Array) -> Any:
        raise NotImplementedError

    @property
    def _is_auto(self) -> bool:
        raise NotImplementedError

    @property
    def _is_exact(self) -> bool:
        raise NotImplementedError

    @property
    def roc_auc(self) -> Value:
        """The chance that a positive row scores above a negative one, a tie counting half."""
        return self._estimate("roc_auc")

    @property
    def average_precision(self) -> Value:
        """The mean precision at which the positive rows are found, with no interpolation."""
        return self._estimate("average_precision")

    @property
    def ks(self) -> Value:
        """The Kolmogorov-Smirnov distance between the scores of the two classes."""
        return self._estimate("ks")

    def partial_auc(self, max_fpr: float) -> Value:
        """The area under the ROC curve up to this false positive rate, scaled so chance is 0.5."""
        limit = _thresholds.number(max_fpr, "max_fpr")
        if not 0 < limit <= 1:
            raise ValueError(
                f"max_fpr={max_fpr!r} is not above 0 and at most 1; pass a rate, such as 0.01"
            )
        estimate, low, high = map(self._given, bounds.partial_auc(self._steps(), limit))
        self._check_rough("partial_auc", (low, high), "")
        area: Value = estimate
        return area

    @property
    def roc_auc_bounds(self) -> tuple[Value, Value]:
        """The range in which the exact AUC lies, whatever the order of the rows in a bin."""
        return self._bounds("roc_auc")

    @property
    def average_precision_bounds(self) -> tuple[Value, Value]:
        """The range in which the exact average precision lies."""
        return self._bounds("average_precision")

    @property
    def ks_bounds(self) -> tuple[Value, Value]:
        """The range in which the exact Kolmogorov-Smirnov distance lies."""
        return self._bounds("ks")

    def _bounds(self, summary: str) -> tuple[Value, Value]:
        low, high = self._ranges(summary) or (self._estimates(summary),) * 2
        return self._given(low.copy()), self._given(high.copy())

    def _estimate(self, summary: str) -> Value:
        if not self._is_exact:
            self._check_rough(summary, self._bounds(summary), f" ({summary}_bounds)")
        return self._quietly(summary)

    def _quietly(self, summary: str) -> Value:
        """Gives the estimate however rough it is, for a view that shows its bounds too."""
        estimate: Value = self._given(self._estimates(summary))
        return estimate if isinstance(estimate, float) else estimate.copy()

    def _check_rough(self, summary: str, ends: tuple[Value, Value], source: str) -> None:
        """A grid is the user's own choice, and warns. "auto" is a default, so it refuses."""
        low, high = np.atleast_1d(*ends)
        if not np.any(high - low > _WIDEST_QUIET_BOUNDS):
            return
        at = np.nanargmax(high - low)
        which = "the exact value" if len(low) == 1 else "the least sure row's exact value"
        doubt = f"{which} could be anywhere from {bounds_text((low[at], high[at]))}{source}"
        if self._is_auto:
            raise ValueError(
                f'{summary} cannot be told from this "auto" sweep: too many rows share a bin, so '
                f"{doubt}; sweep with thresholds=None, or with the quantiles of earlier scores as "
                "thresholds="
            )
        warn(
            f'{summary} is a rough estimate: on this grid {doubt}; pass thresholds="auto", or '
            "more thresholds where the scores are dense"
        )


class Swept(Result, Summaries[Value]):
    """The base of a sweep and a table of them, which derives their summaries."""

    __slots__ = ()

    @property
    def _ranked(self) -> Curves:
        """The points at which the cells change, on the scale that ranked the rows."""
        return self._once("ranked", lambda: Curves(self._counted.cells))

    @property
    def _points(self) -> Curves:
        """The points at which the cells change, at the thresholds that users see and pass."""
        if self._counted.options.are_log_odds:
            return self._once("points", lambda: Curves(self._counted.cells.as_probabilities()))
        return self._ranked

    @property
    def _is_auto(self) -> bool:
        return self._counted.options.is_auto

    @property
    def _is_exact(self) -> bool:
        """Whether each score has a threshold, as with "auto" it has while there are few."""
        options = self._counted.options
        return self._are_spread() is False if options.is_auto else options.edges is None

    def _are_spread(self) -> bool | Array:
        """Whether the rows at each point may have different scores."""
        options = self._counted.options
        if not options.is_auto:
            return options.edges is not None
        spread = self._once("spread", lambda: self._ranked.highest > self._ranked.thresholds)
        return spread if spread.any() else False

    def _estimates(self, summary: str) -> Floats:
        derived = self._derived
        if summary not in derived:
            derived[summary] = self._ks() if summary == "ks" else self._counted.cells.area(summary)
        values: Floats = derived[summary]
        return values

    def _ks(self) -> Floats:
        curves = self._ranked
        gaps = np.append(np.abs(curves.evaluate(METRICS["informedness"])), 0)
        widest = np.maximum.reduceat(gaps, curves.starts[:-1]) * (np.diff(curves.starts) > 0)
        return np.where(curves.totals.all(axis=1), np.nan_to_num(widest), np.nan)

    def _steps(self) -> bounds.Steps:
        return self._ranked.steps(are_spread=self._are_spread())

    def _ranges(self, summary: str) -> tuple[Floats, Floats] | None:
        if self._is_exact:
            return None
        return self._once(f"{summary}_bounds", lambda: bounds.OF[summary](self._steps()))

    def _of_area(self, asked: intervals.Question, overall: Swept[float]) -> ByLevel:
        """Gives the intervals of the area of `overall`. A table's groups are its clusters."""
        steps, curves = self._steps(), self._ranked
        order = np.arange(len(curves.thresholds))[::-1]
        if len(curves.totals) > 1:
            order = np.unique(curves.thresholds, return_inverse=True)[1]
        ranks, rows = np.insert(order, curves.starts[1:], -1), steps.after - steps.before
        truth, at = np.nonzero(rows)
        clusters, name = steps.owners[at] if self._HAS_GROUPS else None, asked.measure.name
        # Each class in each step is one row, which stands for as many as it has there.
        scored = Scored(truth > 0, [ranks[at].astype(np.float64)], rows[truth, at], clusters)
        ends = overall._ranges(name) and overall._bounds(name)
        return intervals.of_curves(asked, scored, steps.is_spread[at], ends)

    def _at(self, threshold: float) -> Any:
        counted, threshold = self._counted, _thresholds.number(threshold, "threshold")
        options, met = counted.options, threshold
        if options.edges is not None:
            met = threshold = _on_grid(options.edges, threshold)
        elif counted.score_type is not None and not options.are_log_odds:
            met = _core.rounded(threshold, counted.score_type)
        if options.is_auto:
            _check_between_bins(self._points, met, threshold)
        cells = (self._points.core if options.are_log_odds else counted.cells).at(met)
        return view(_core.Counted(cells, options.at(threshold), counted.groups))

    def _facts(self) -> list[object]:
        curves: Curves = self._ranked
        options = self._counted.options
        grid = np.array(() if options.edges is None else options.edges)
        points: list[Array] = [curves.totals, curves.starts, curves.thresholds]
        points += [curves.highest] if options.is_auto else []
        kind = options.edges is None, options.is_auto, options.are_log_odds
        return [kind, grid, *points, *map(curves.cell, range(4))]


def _check_between_bins(curves: Curves, met: float, threshold: float) -> None:
    """An "auto" curve does not know how many of a bin's rows reach a threshold inside it."""
    inside = np.flatnonzero((curves.thresholds < met) & (met <= curves.highest))
    if len(inside):
        at = int(inside[0])
        above = math.inf if at in curves.starts else curves.thresholds[at - 1].item()
        raise ValueError(
            f'threshold={threshold!r} lies inside a bin of this "auto" sweep, between its '
            f"thresholds {curves.thresholds[at].item()!r} and {above!r}; use one of those, or "
            "for exactly this one use count or Tally.binary with threshold="
        )


def _on_grid(grid: Floats, threshold: float) -> float:
    """A grid answers only at its points, and with a warning at one within rounding."""
    points = grid.data
    above = bisect_left(points, -threshold, key=neg)
    near: list[Any] = points[max(above - 1, 0) : above + 1].tolist()
    # `best` and `cheapest` can return infinity, whose counts need no grid.
    if threshold in near or threshold == math.inf:
        return threshold
    nearest: float = min(near, key=lambda point: abs(point - threshold))
    if not abs(nearest - threshold) <= _TOLERANCE * min(abs(nearest), abs(threshold)):
        raise ValueError(
            f"threshold={threshold!r} is not on this sweep's grid, whose nearest point is "
            f"{nearest!r}; use that, or add it to thresholds="
        )
    warn(
        f"threshold={threshold!r} is not on this sweep's grid, so these are the counts at "
        f"{nearest!r}, which differ for a score between the two; ask for that point, or make a "
        "grid of exact decimals, such as thresholds=101"
    )
    return nearest


def quietly(result: Summaries[Value], summary: str) -> Value:
    return result._quietly(summary)


def is_exact(result: Swept[Value]) -> bool:
    return result._is_exact

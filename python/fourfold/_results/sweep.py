"""The counts at every threshold."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, final

import numpy as np

from fourfold._base import floats as _floats
from fourfold._base.public import public
from fourfold._base.types import Array, CellArray, Floats, FourCells
from fourfold._display.parts import Block
from fourfold._results import checks, describe
from fourfold._results.attributes import Metrics
from fourfold._results.counts import Counts, counts_of
from fourfold._results.curves import FN, FP, TN, TP, Curves
from fourfold._results.describe import View
from fourfold._results.result import frozen
from fourfold._results.summaries import Swept
from fourfold._results.uncertain import Uncertain
from fourfold._stats import guarantees, intervals, operating_points
from fourfold._stats.formulas import of_numbers
from fourfold._stats.level import ByLevel
from fourfold._stats.metrics import COLUMNS, CURVE, METRICS, OF_CELLS, Metric
from fourfold._stats.operating_points import Constraint

if TYPE_CHECKING:
    from typing_extensions import TypeVar

    _Threshold = TypeVar("_Threshold", default=float)
    _Counts = TypeVar("_Counts", default=Counts)
else:
    from typing import TypeVar

    _Threshold, _Counts = TypeVar("_Threshold"), TypeVar("_Counts")


@public
class OperatingPoint(NamedTuple, Generic[_Threshold, _Counts]):
    """A threshold, and the counts that `count(..., threshold=threshold)` gives with it."""

    threshold: _Threshold
    counts: _Counts


@final
@public
class Sweep(Metrics[Floats], Swept[float], Uncertain):
    """Every cell and metric as an array, one entry for each threshold from the highest down.

    >>> import fourfold as ff
    >>> s = ff.sweep([1, 0, 1, 0], [0.9, 0.6, 0.5, 0.1])
    >>> s.roc_auc, s.best("f1").threshold
    (0.75, 0.5)
    """

    __slots__ = ()
    _VERB = "sweep"
    _SOURCES = "sweep() or from Tally.scores()"
    _MEASURED = CURVE[:2]

    @property
    def _shown(self) -> Curves:
        """A grid shows all its points, also where the cells do not change."""
        if (grid := self._counted.options.edges) is None:
            return self._points
        return self._once("shown", lambda: Curves(self._counted.cells.on_grid(grid)))

    def _evaluate(self, metric: Metric) -> Floats:
        return self._shown.evaluate(metric)

    @property
    def thresholds(self) -> Array:
        """The thresholds from the highest down: scores in their own type, or a grid's points."""
        counted = self._counted
        if counted.score_type is None or counted.options.are_log_odds:
            return self._shown.thresholds
        dtype = _floats.holder(counted.score_type)
        curves = self._ranked.core
        return self._once(
            "thresholds", lambda: frozen(curves.thresholds().astype(dtype, copy=False))
        )

    @property
    def tp(self) -> CellArray:
        """At each threshold, the positive rows predicted positive."""
        return self._shown.cell(TP)

    @property
    def fp(self) -> CellArray:
        """At each threshold, the negative rows predicted positive: false alarms."""
        return self._shown.cell(FP)

    @property
    def fn(self) -> CellArray:
        """At each threshold, the positive rows predicted negative: misses."""
        return self._shown.cell(FN)

    @property
    def tn(self) -> CellArray:
        """At each threshold, the negative rows predicted negative."""
        return self._shown.cell(TN)

    @property
    def flagged(self) -> CellArray:
        """TP + FP: the rows that reach each threshold."""
        flagged: Array = self.tp + self.fp
        return flagged

    @property
    def total(self) -> CellArray:
        """The number of rows, or their weight: the same at every threshold."""
        return np.broadcast_to(self._counted.cells.total(), self._shown.starts[-1])

    def to_dict(self) -> dict[str, Any]:
        """Columns for a data frame: "threshold", the cells and every metric."""
        columns = {name: np.array(getattr(self, name)) for name in COLUMNS}
        return {"threshold": np.array(self.thresholds), **columns}

    def at(self, threshold: float) -> Counts:
        """The counts at one threshold, which are those of `count(..., threshold=threshold)`.

        An "auto" sweep refuses a threshold that would part the rows of one of its bins.
        A grid answers only at its points. A point within rounding of `threshold` answers with a
        warning: `np.linspace(0, 1, 11)` holds 0.7000000000000001, and a score of 0.7 is below that.
        """
        counts: Counts = self._at(threshold)
        return counts

    def best(
        self,
        metric: str,
        *,
        at_least: Mapping[str, float] | None = None,
        at_most: Mapping[str, float] | None = None,
        confidence: float | None = None,
    ) -> OperatingPoint:
        """The threshold with the best `metric` among those that meet the constraints.

        That is `inf` if flagging nothing is best. Values within rounding of each other are equal,
        and ties go to the most true positives, then to the highest threshold.

        Args:
            metric: What to make as good as possible, such as "f1" or "specificity".
            at_least: The lowest acceptable value of other metrics, such as `{"recall": 0.95}`.
            at_most: The highest acceptable values.
            confidence: With this chance, all the constraints also hold in the population that the
                rows came from. Each must then be on one count out of another.
        """
        wanted = checks.metric(metric, OF_CELLS)
        limits = checks.constraints(at_least, at_most)
        if confidence is not None:
            confidence = checks.confidence(confidence, "confidence")
            if not limits:
                raise ValueError("confidence= is that of constraints; pass at_least= or at_most=")
            for limit in limits:
                checks.share(limit.metric.name, "with confidence=, a constraint is on")
            checks.observations(self._is_weighted, "give no confidence")
            checks.rows_are_apart(self._options)
        return self._best(wanted, limits, confidence)

    def cheapest(self, *, fp: float, fn: float) -> OperatingPoint:
        """The threshold with the least total cost; `inf` if flagging nothing is cheapest."""
        return self._best(operating_points.cost(checks.cost(fp, "fp"), checks.cost(fn, "fn")))

    def _best(
        self, metric: Metric, limits: Sequence[Constraint] = (), confidence: float | None = None
    ) -> OperatingPoint:
        curve = ranked = self._ranked
        index = None if confidence else operating_points.best_ratio(ranked.core, metric, limits)
        if index is None:
            curve = ranked if limits else ranked.near_best(metric)
            index = self._best_index(curve, metric, limits, confidence)
        threshold = math.inf if index < 0 else curve.core.thresholds().item(index)
        cells, options = ranked.core.at(threshold).four(), self._counted.options
        if options.are_log_odds and index >= 0:
            threshold = self._as_probability(threshold, cells)
        return OperatingPoint(threshold, counts_of(cells, options.at(threshold)))

    def _as_probability(self, log_odds: float, cells: FourCells) -> float:
        points = self._points
        same = np.flatnonzero((points.cell(FP) == cells[FP]) & (points.cell(TP) == cells[TP]))
        if not len(same):
            raise ValueError(
                f"the best threshold lies at log odds of {log_odds:.6g}, and no probability tells "
                "that from lower scores; sweep with logits=False to get thresholds on the scale of "
                "the scores, which with class_axis should then be their log_softmax"
            )
        return float(points.thresholds[same[0]])

    def _best_index(
        self, curve: Curves, metric: Metric, limits: Sequence[Constraint], confidence: float | None
    ) -> int:
        (negatives, positives), grid = curve.totals[0].tolist(), self._counted.options.edges
        flagging_nothing = negatives, 0 * negatives, positives, 0 * positives

        def values_of(each: Metric) -> Floats:
            return np.concatenate(((of_numbers(each, flagging_nothing),), curve.evaluate(each)))

        allowed = operating_points.meeting(values_of, limits) if limits else None
        if allowed is not None and confidence is not None:
            cells = np.array(
                [values_of(METRICS[cell])[allowed] for cell in ("tn", "fp", "fn", "tp")]
            )
            tried = 1 + (negatives + positives if grid is None else len(grid))
            allowed[allowed] = guarantees.assured(cells, limits, confidence, tried)
        index = operating_points.best(values_of(metric), lambda: curve.cell(TP), metric, allowed)
        if index is None:
            where = "that meets the constraints" if limits else "of this sweep"
            raise ValueError(
                f"{metric.name} is undefined (nan) at every threshold {where}, which has "
                f"{self._sizes()}; sweep rows of both classes"
            )
        return index

    def _sizes(self) -> str:
        negatives, positives = self._ranked.totals[0].tolist()
        return f"{positives:,} positives and {negatives:,} negatives"

    def _intervals(self, asked: intervals.Question) -> ByLevel:
        return self._of_area(asked, self)

    def __repr__(self) -> str:
        kind = "auto" if self._counted.options.is_auto else "exact" if self._is_exact else "grid"
        return f"<{kind} Sweep of {self._sizes()}>"

    def _describe(self, view: View) -> Iterator[Block]:
        return describe.sweep(self, view, partial(threshold_text, self), exact=self._is_exact)


def threshold_text(result: Sweep, threshold: float) -> str:
    """Short, yet with digits enough that typing it back gives the same counts."""
    threshold = float(threshold)
    if threshold.is_integer() and abs(threshold) < 1e15:
        return f"{threshold:.0f}"
    if result._counted.options.edges is None:
        cells = result.at(threshold)
        for text in (f"{threshold:.{digits}g}" for digits in range(4, 17)):
            # An "auto" sweep has no counts inside a bin.
            with suppress(ValueError):
                if result.at(float(text)) == cells:
                    return text
    return repr(threshold)

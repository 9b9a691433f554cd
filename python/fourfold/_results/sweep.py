"""The counts at every threshold."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, NoReturn, final

import numpy as np

from fourfold._base.labels import shown
from fourfold._base.public import public
from fourfold._base.types import Array, CellArray, Floats
from fourfold._inputs import thresholds as _thresholds
from fourfold._results import checks, clustered, stored_curves
from fourfold._results.attributes import Metrics
from fourfold._results.body import Additive
from fourfold._results.counts import Counts, counts_of
from fourfold._results.curves import FN, FP, TN, TP, Curves
from fourfold._results.summaries import Summaries
from fourfold._stats import intervals, operating_points
from fourfold._stats.formulas import of_numbers
from fourfold._stats.metrics import COLUMNS, COUNTS, MEASURES, RATIOS, Metric
from fourfold._storage.state import Reader

if TYPE_CHECKING:
    from collections.abc import Iterator

    from typing_extensions import TypeVar

    from fourfold._display.parts import Block
    from fourfold._results.describe import View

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
class Sweep(Metrics[Floats], Summaries[float], Additive[Curves]):
    """Every cell and metric as an array, one entry for each threshold from the highest down.

    >>> import fourfold as ff
    >>> s = ff.sweep([1, 0, 1, 0], [0.9, 0.6, 0.5, 0.1])
    >>> s.roc_auc, s.best("f1").threshold
    (0.75, 0.5)
    """

    __slots__ = ()

    def __init__(self, *_: NoReturn, **__: NoReturn) -> None:
        raise TypeError("a Sweep comes from sweep() or from Tally.scores()")

    @property
    def _curves(self) -> Curves:
        return self._body

    def _given(self, values: Floats) -> float:
        return values.item()

    def _evaluate(self, metric: Metric) -> Floats:
        return self._body.evaluate(metric)

    @property
    def thresholds(self) -> Array:
        """Descending: each distinct score in the scores' own type, or the grid."""
        return self._body.thresholds

    @property
    def tp(self) -> CellArray:
        return self._body.cell(TP)

    @property
    def fp(self) -> CellArray:
        return self._body.cell(FP)

    @property
    def fn(self) -> CellArray:
        return self._body.cell(FN)

    @property
    def tn(self) -> CellArray:
        return self._body.cell(TN)

    @property
    def flagged(self) -> CellArray:
        """TP + FP: the rows that reach each threshold."""
        flagged: Array = self.tp + self.fp
        return flagged

    @property
    def total(self) -> CellArray:
        """The number of rows, or their weight: the same at every threshold."""
        return np.broadcast_to(self._body.total(), self._body.starts[-1])

    def to_dict(self) -> dict[str, Any]:
        """Columns for a data frame: "threshold", the cells and every metric."""
        columns = {name: np.array(getattr(self, name)) for name in COLUMNS}
        return {"threshold": np.array(self.thresholds), **columns}

    def at(self, threshold: float) -> Counts:
        """What `count(..., threshold=threshold)` gives.

        A grid answers only at its points. A point within rounding of `threshold` answers with a
        warning: `np.linspace(0, 1, 11)` holds 0.7000000000000001, and a score of 0.7 is below that.
        """
        return _counts(self._body, self._body.reaching(_thresholds.number(threshold, "threshold")))

    def best(
        self,
        metric: str,
        *,
        at_least: Mapping[str, float] | None = None,
        at_most: Mapping[str, float] | None = None,
    ) -> OperatingPoint:
        """The threshold with the best `metric` among those that meet the constraints.

        That is `inf` if flagging nothing is best. Values within rounding of each other are equal,
        and ties go to the most true positives, then to the highest threshold.
        """
        wanted = checks.metric(metric, RATIOS + COUNTS)
        limits = checks.constraints(at_least, "at_least") + checks.constraints(at_most, "at_most")
        return self._best(wanted, limits)

    def cheapest(self, *, fp: float, fn: float) -> OperatingPoint:
        """The threshold with the least total cost; `inf` if flagging nothing is cheapest."""
        return self._best(operating_points.cost(checks.cost(fp, "fp"), checks.cost(fn, "fn")), [])

    def _best(self, metric: Metric, limits: list[operating_points.Constraint]) -> OperatingPoint:
        curve = self._body if limits else self._body.near_best(metric)
        nothing = _counts(curve, 0)

        def values_of(each: Metric) -> Floats:
            values = np.empty(curve.starts[-1] + 1)
            values[0] = of_numbers(each, (nothing.tn, nothing.fp, nothing.fn, nothing.tp))
            curve.evaluate(each, values[1:])
            return values

        index = operating_points.best(values_of, curve.cell(TP), metric, limits)
        if index is None:
            where = "that meets the constraints" if limits else "of this sweep"
            raise ValueError(
                f"{metric.name} is undefined (nan) at every threshold {where}, which has "
                f"{self._sizes()}; sweep rows of both classes"
            )
        threshold = math.inf if index < 0 else float(curve.thresholds[index])
        return OperatingPoint(threshold, _counts(curve, index + 1))

    def _sizes(self) -> str:
        negatives, positives = self._body.totals[0].tolist()
        return f"{positives:,} positives and {negatives:,} negatives"

    def interval(self, metric: str, *, level: float = 0.95) -> tuple[float, float]:
        """DeLong's confidence interval of "roc_auc", for an exact sweep without weights."""
        if not isinstance(metric, str) or metric != "roc_auc":
            raise (ValueError if isinstance(metric, str) else TypeError)(
                f'metric={shown(metric)} has no interval on a sweep; pass "roc_auc", or use '
                "at(threshold).interval() for a metric at one threshold"
            )
        asked = checks.question(MEASURES[metric], level, weighted=self._body.weighted)
        if self._body.grid is not None:
            raise ValueError(
                "DeLong's interval needs an exact sweep, and this one is on a grid; leave out "
                "thresholds="
            )
        return intervals.of_curves(asked, clustered.steps(self._body), None)

    def __repr__(self) -> str:
        return f"<{'exact' if self._body.grid is None else 'grid'} Sweep of {self._sizes()}>"

    def _describe(self, view: View) -> Iterator[Block]:
        from fourfold._results import describe

        return describe.sweep(self, view, exact=self._body.grid is None)

    def _write(self) -> dict[str, Any]:
        return stored_curves.write(self._body, grouped=False)

    def _read(self, state: Reader) -> None:
        self._held = stored_curves.read(state)


def _counts(curve: Curves, reached: Any) -> Counts:
    return counts_of(tuple(curve.at(np.reshape(reached, 1))[0].tolist()))


def is_exact(sweep: Sweep) -> bool:
    return sweep._body.grid is None

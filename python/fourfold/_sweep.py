"""The counts at every threshold."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn, final

import numpy as np

from fourfold import _core, _floats, _thresholds
from fourfold._counts import Counts
from fourfold._curve import FN, FP, TN, TP, Curve
from fourfold._display.words import bounds_text
from fourfold._formulas import Metrics
from fourfold._labels import shown
from fourfold._result import Result, frozen
from fourfold._results import checks
from fourfold._state import Reader, public
from fourfold._stats import bounds, delong, operating_points
from fourfold._stats.formulas import of_arrays, of_numbers
from fourfold._stats.metrics import COUNTS, RATIOS, Metric
from fourfold._types import Array, CellArray, Floats
from fourfold._warnings import warn

if TYPE_CHECKING:
    from collections.abc import Iterator

    from fourfold._display.parts import Block
    from fourfold._results.describe import View

# A grid's estimate warns when its bounds are further apart than this.
_WIDEST_QUIET_BOUNDS = 0.01
_GRID_TOLERANCE = 1e-12
_SCORE_TYPES = (
    "bool",
    *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)),
    *(f"float{bits}" for bits in (16, 32, 64)),
    "bfloat16",
)
_STORED_CELLS = {"tp": TP, "fp": FP, "fn": FN, "tn": TN}


@public
class OperatingPoint(NamedTuple):
    """A threshold, and the counts that `count(..., threshold=threshold)` gives with it."""

    threshold: float
    counts: Counts


@final
@public
class Sweep(Metrics[Floats], Result):
    """Every cell and metric as an array, one entry for each threshold from the highest down.

    >>> import fourfold as ff
    >>> s = ff.sweep([1, 0, 1, 0], [0.9, 0.6, 0.5, 0.1])
    >>> s.roc_auc, s.best("f1").threshold
    (0.75, 0.5)
    """

    __slots__ = ("_bounds", "_curve", "_exact", "_pairs")
    _bounds: dict[str, tuple[float, float]]
    _curve: Curve
    _exact: bool
    _pairs: tuple[float, float, float] | None

    def __init__(self, *_: NoReturn, **__: NoReturn) -> None:
        raise TypeError("a Sweep comes from sweep() or from Tally.scores()")

    @classmethod
    def _of(cls, curve: Curve, *, exact: bool) -> Sweep:
        sweep = object.__new__(cls)
        sweep._curve, sweep._exact, sweep._pairs, sweep._bounds = curve, exact, None, {}
        return sweep

    def _evaluate(self, metric: Metric, out: Floats | None = None) -> Floats:
        values = np.empty(len(self._curve)) if out is None else out
        for where, cells in self._curve.blocks():
            values[where] = of_arrays(metric, cells)
        return values

    @property
    def thresholds(self) -> Array:
        """Descending: each distinct score in the scores' own type, or the grid."""
        return self._curve.thresholds

    @property
    def tp(self) -> CellArray:
        return self._curve.cell(TP)

    @property
    def fp(self) -> CellArray:
        return self._curve.cell(FP)

    @property
    def fn(self) -> CellArray:
        return frozen(self._curve.cell(FN))

    @property
    def tn(self) -> CellArray:
        return frozen(self._curve.cell(TN))

    @property
    def total(self) -> CellArray:
        """The number of rows, or their weight: the same at every threshold."""
        return np.broadcast_to(self._positives + self._negatives, len(self._curve))

    @property
    def _positives(self) -> float:
        return self._curve.positives

    @property
    def _negatives(self) -> float:
        return self._curve.negatives

    @property
    def roc_auc(self) -> float:
        """The chance that a positive row scores above a negative one, a tie counting half."""
        if not (self._positives and self._negatives):
            return math.nan
        self._warn_if_coarse("roc_auc")
        if self._pairs is None:
            self._pairs = self._curve.pairs_by_order()
        right, tied, wrong = self._pairs
        return (2 * right + tied) / (2 * (right + tied + wrong))

    @property
    def average_precision(self) -> float:
        """The mean precision at which the positive rows are found, with no interpolation."""
        if not self._positives:
            return math.nan
        self._warn_if_coarse("average_precision")
        tp, precision = self.tp, self.precision
        found = np.diff(tp, prepend=0)
        # A grid leaves some rows below its last threshold, which flagging everything finds.
        left = self._positives - tp[-1]
        everything = Counts._of((0, self._negatives, 0, self._positives))
        area = np.where(found > 0, found * precision, 0).sum() + left * everything.precision
        # Summed as the area is, so that a perfect order gives exactly 1 with weights too.
        return min(float(area / (found.sum() + left)), 1.0)

    @property
    def ks(self) -> float:
        """The Kolmogorov-Smirnov distance between the scores of the two classes."""
        if not (self._positives and self._negatives):
            return math.nan
        self._warn_if_coarse("ks")
        return float(np.abs(self.informedness).max())

    @property
    def roc_auc_bounds(self) -> tuple[float, float]:
        """The range in which the exact AUC lies, given what a grid could not tell apart."""
        return self._bounds_of("roc_auc")

    @property
    def average_precision_bounds(self) -> tuple[float, float]:
        """The range in which the exact average precision lies."""
        return self._bounds_of("average_precision")

    @property
    def ks_bounds(self) -> tuple[float, float]:
        """The range in which the exact Kolmogorov-Smirnov distance lies."""
        return self._bounds_of("ks")

    def _bounds_of(self, summary: str) -> tuple[float, float]:
        if self._exact:
            value = getattr(self, summary)
            return value, value
        if summary not in self._bounds:
            fp, tp = np.append(self.fp, self._negatives), np.append(self.tp, self._positives)
            low, high = getattr(bounds, summary)(fp, tp)
            self._bounds[summary] = float(low), float(high)
        return self._bounds[summary]

    def _warn_if_coarse(self, summary: str) -> None:
        if self._exact:
            return
        low, high = self._bounds_of(summary)
        if high - low > _WIDEST_QUIET_BOUNDS:
            warn(
                f"{summary} is a rough estimate: on this grid the exact value could be anywhere "
                f"from {bounds_text((low, high))} ({summary}_bounds); use more thresholds where "
                "the scores are dense, or leave out thresholds="
            )

    def at(self, threshold: float) -> Counts:
        """What `count(..., threshold=threshold)` gives.

        A grid answers only at its points. A point within rounding of `threshold` answers with a
        warning: `np.linspace(0, 1, 11)` holds 0.7000000000000001, and a score of 0.7 is below that.
        """
        threshold = _thresholds.number(threshold, "threshold")
        curve = self._curve
        if self._exact:
            index = curve.last_reaching(_core.rounded(threshold, curve.dtype))
            return Counts._of(curve.at(index))
        above = curve.last_reaching(threshold)
        points = {
            at: float(self.thresholds[at]) for at in (above, above + 1) if 0 <= at < len(curve)
        }
        nearest = min(
            points, key=lambda at: points[at] != threshold and abs(points[at] - threshold)
        )
        if math.isclose(points[nearest], threshold, rel_tol=_GRID_TOLERANCE):
            if points[nearest] != threshold:
                warn(
                    f"threshold={threshold!r} is not on this sweep's grid, so these are the counts "
                    f"at {points[nearest]!r}, which differ for a score between the two; ask for "
                    "that point, or make a grid of exact decimals, such as thresholds=101"
                )
            return Counts._of(curve.at(nearest))
        # `best` and `cheapest` can return this threshold, whose counts need no grid.
        if threshold == math.inf:
            return Counts._of(curve.at(-1))
        raise ValueError(
            f"threshold={threshold!r} is not on this sweep's grid, whose nearest point is "
            f"{points[nearest]!r}; use that, or add it to thresholds="
        )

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
        def values_of(each: Metric) -> Floats:
            values = np.empty(len(self._curve) + 1)
            values[0] = of_numbers(each, self._curve.at(-1))
            self._evaluate(each, values[1:])
            return values

        index = operating_points.best(values_of, self.tp, metric, limits)
        if index is None:
            where = "that meets the constraints" if limits else "of this sweep"
            raise ValueError(
                f"{metric.name} is undefined (nan) at every threshold {where}, which has "
                f"{self._positives:,} positives and {self._negatives:,} negatives; sweep rows of "
                "both classes"
            )
        threshold = math.inf if index < 0 else float(self.thresholds[index])
        return OperatingPoint(threshold, Counts._of(self._curve.at(index)))

    def interval(self, metric: str, *, level: float = 0.95) -> tuple[float, float]:
        """DeLong's confidence interval of "roc_auc", for an exact sweep without weights."""
        if not isinstance(metric, str) or metric != "roc_auc":
            raise (ValueError if isinstance(metric, str) else TypeError)(
                f'metric={shown(metric)} has no interval on a sweep; pass "roc_auc", or use '
                "at(threshold).interval() for a metric at one threshold"
            )
        level = checks.level(level)
        checks.observed(weighted=self._curve.weighted)
        if not self._exact:
            raise ValueError(
                "DeLong's interval needs an exact sweep, and this one is on a grid; leave out "
                "thresholds="
            )
        auc = self.roc_auc
        return (auc, auc) if math.isnan(auc) else delong.interval(self.fp, self.tp, auc, level)

    def __add__(self, other: Sweep) -> Sweep:
        if not isinstance(other, Sweep):
            return NotImplemented
        if self._exact != other._exact:
            raise ValueError(
                "an exact sweep and one on a grid do not add; give both the same thresholds=, "
                "or neither"
            )
        if not self._exact and not np.array_equal(self.thresholds, other.thresholds):
            raise ValueError("sweeps on different grids do not add; give both the same thresholds=")
        curve = self._curve.plus(other._curve, same_grid=not self._exact)
        return Sweep._of(curve, exact=self._exact)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Sweep):
            return NotImplemented
        names = ("_exact", "_positives", "_negatives", "thresholds", *_STORED_CELLS)
        return all(np.array_equal(getattr(self, name), getattr(other, name)) for name in names)

    def __repr__(self) -> str:
        rows = f"{self._positives:,} positives and {self._negatives:,} negatives"
        return f"<{'exact' if self._exact else 'grid'} Sweep of {rows}>"

    def _describe(self, view: View) -> Iterator[Block]:
        from fourfold._results import describe

        return describe.sweep(self, view, exact=self._exact)

    def _write(self) -> dict[str, Any]:
        weighted, is_bfloat16 = self._curve.weighted, self._curve.dtype == _floats.BFLOAT16
        return {
            "format": 2 if is_bfloat16 else 1,
            "weighted": weighted,
            "exact": self._exact,
            "positives": self._positives,
            "negatives": self._negatives,
            "dtype": "bfloat16" if is_bfloat16 else self._curve.dtype.name,
            "thresholds": self.thresholds,
        } | {name: getattr(self, name) for name in _stored_names(weighted)}

    def _read(self, state: Reader) -> None:
        exact = state.flag("exact")
        name = state.choice("dtype", _SCORE_TYPES if exact else ("float64",))
        dtype = _floats.BFLOAT16 if name == "bfloat16" else np.dtype(name)
        thresholds = state.array("thresholds", _floats.holder(dtype))
        cells = {
            _STORED_CELLS[name]: state.counts(name, len(thresholds))
            for name in _stored_names(state.flag("weighted"))
        }
        curve = Curve.stored(
            thresholds, cells, (state.count("negatives"), state.count("positives")), dtype
        )
        state.require(
            curve.is_sound(exact=exact), "its counts and thresholds contradict each other"
        )
        self._curve, self._exact, self._pairs, self._bounds = curve, exact, None, {}


def _stored_names(weighted: bool) -> tuple[str, ...]:
    return tuple(_STORED_CELLS) if weighted else ("tp", "fp")

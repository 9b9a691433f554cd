"""A sweep for each group, column or class."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import NoReturn, final

import numpy as np

from fourfold import _core
from fourfold._base.labels import shown
from fourfold._base.public import public
from fourfold._base.types import Array, CellArray, Floats
from fourfold._counted.sums import pooled, replaced
from fourfold._display.parts import Block
from fourfold._results import describe
from fourfold._results.average import left_out
from fourfold._results.counts_table import CountsTable
from fourfold._results.describe import View
from fourfold._results.result import view
from fourfold._results.summaries import Summaries, Swept, quietly
from fourfold._results.sweep import OperatingPoint, Sweep
from fourfold._results.uncertain import UncertainRows
from fourfold._stats import intervals
from fourfold._stats.bounds import Steps
from fourfold._stats.metrics import CURVE

_MEANS = ("macro", "weighted")


class _Mean(Summaries[float]):
    """Each summary as a mean over the rows that have the classes it needs."""

    __slots__ = ("_kind", "_table")

    def __init__(self, table: SweepTable, kind: str) -> None:
        self._table, self._kind = table, kind

    def _estimates(self, summary: str) -> Floats:
        return self._table._estimates(summary)

    def _ranges(self, summary: str) -> tuple[Floats, Floats] | None:
        return self._table._ranges(summary)

    def _steps(self) -> Steps:
        return self._table._steps()

    @property
    def _is_auto(self) -> bool:
        return self._table._is_auto

    @property
    def _is_exact(self) -> bool:
        return self._table._is_exact

    def _given(self, values: Array) -> float:
        kept = ~np.isnan(values)
        weights = self._table.positives[kept] if self._kind == "weighted" else None
        return float(np.average(values[kept], weights=weights)) if kept.any() else np.nan

    def interval(self, metric: str, **_: object) -> NoReturn:
        raise ValueError(
            f"the {self._kind} average of sweeps has no interval; table.interval({metric!r}) gives "
            f"each row's, and for groups table.clustered_interval('{self._kind}.{metric}') that of "
            "their mean"
        )

    def __reduce__(self) -> tuple[object, ...]:
        return getattr, (self._table, self._kind)

    def __repr__(self) -> str:
        return f"<{self._kind} average of {len(self._table):,} sweeps>"


@final
@public
class SweepTable(Swept[Floats], UncertainRows[Sweep]):
    """A `Sweep` for each group, column or class, with each of its summaries as an array.

    >>> import fourfold as ff
    >>> table = ff.sweep([1, 0, 1, 0], [0.9, 0.6, 0.2, 0.4], by=["a", "a", "b", "b"])
    >>> table.roc_auc, table.at(0.5).tp
    (array([1., 0.]), array([1, 0]))
    """

    __slots__ = ()
    _VERB = "sweep"
    _SOURCES = "sweep() with by=, axis=0 or class_axis="
    _NUMBERS = ("positives", "negatives", *CURVE)
    _CLUSTERED = (*CURVE[:2], *(f"{kind}.{name}" for kind in _MEANS for name in CURVE))

    @property
    def positives(self) -> CellArray:
        """Each sweep's number of truly positive rows, or their weight."""
        return self._ranked.totals[:, 1].copy()

    @property
    def negatives(self) -> CellArray:
        """Each sweep's number of truly negative rows, or their weight."""
        return self._ranked.totals[:, 0].copy()

    @property
    def macro(self) -> Summaries[float]:
        """The plain mean of each summary, over the rows where it is defined."""
        return _Mean(self, "macro")

    @property
    def weighted(self) -> Summaries[float]:
        """The mean of each summary, where each sweep weighs as much as its positive rows."""
        return _Mean(self, "weighted")

    @property
    def micro(self) -> Sweep:
        """The sweep of all rows together."""
        counted, cells = self._counted, self._ranked.totals.repeat(2, axis=1)
        is_left_out = left_out(self._groups.keys()[-1], counted.options.ignored, cells)
        options = counted.options._replace(shares_rows=self._groups.kind != "groups")
        micro: Sweep = view(
            pooled(replaced(counted, options=options), -is_left_out.astype(np.int64), None)
        )
        return micro

    def at(self, threshold: float) -> CountsTable:
        """The table of each sweep's counts at this threshold."""
        table: CountsTable = self._at(threshold)
        return table

    def best(
        self,
        metric: str,
        *,
        at_least: Mapping[str, float] | None = None,
        at_most: Mapping[str, float] | None = None,
        confidence: float | None = None,
    ) -> OperatingPoint[Floats, CountsTable]:
        """Each sweep's `best`, as an array of thresholds and the table of their counts.

        The `confidence` is that of each row on its own.
        """
        best = partial(Sweep.best, metric=metric, at_least=at_least, at_most=at_most)
        return self._each(partial(best, confidence=confidence))

    def cheapest(self, *, fp: float, fn: float) -> OperatingPoint[Floats, CountsTable]:
        """Each sweep's `cheapest`, as an array of thresholds and the table of their counts."""
        return self._each(lambda sweep: sweep.cheapest(fp=fp, fn=fn))

    def _each(
        self, choose: Callable[[Sweep], OperatingPoint]
    ) -> OperatingPoint[Floats, CountsTable]:
        thresholds, cells = np.empty(len(self)), np.empty((len(self), 4), self._ranked.totals.dtype)
        for at, label in enumerate(self.labels):
            try:
                thresholds[at], counts = choose(self._row(at))
            except ValueError as error:
                raise ValueError(f"for {shown(label)}: {error}") from None
            cells[at] = counts.tn, counts.fp, counts.fn, counts.tp
        table = _core.Table((len(self), 2, 2), cells, None)
        options = self._counted.options.at(tuple(thresholds.tolist()))
        return OperatingPoint(thresholds, view(_core.Counted(table, options, self._groups)))

    def _clustered_interval(self, asked: intervals.Question) -> tuple[float, float]:
        name, average = asked.measure.metric.name, asked.measure.average
        if average is None:
            return self._of_area(asked, self.overall)(asked.level)
        lowest, highest = self._bounds(name)
        weights = ~np.isnan(lowest) * (self.positives if average == "weighted" else 1)
        low, high = (intervals.of_mean(asked, each, weights) for each in (lowest, highest))
        return low[0], high[1]

    def _describe(self, view: View) -> Iterator[Block]:
        return describe.sweep_table(self, self._headings(), view, quietly, exact=self._is_exact)

"""A sweep for each group, column or class."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, final

import numpy as np

from fourfold._base.labels import shown
from fourfold._base.public import public
from fourfold._base.types import CellArray, Floats
from fourfold._inputs import thresholds as _thresholds
from fourfold._results import stored_curves
from fourfold._results.body import body_of, made
from fourfold._results.cells import Cells
from fourfold._results.counts_table import CountsTable
from fourfold._results.curves import Curves
from fourfold._results.summaries import Summaries
from fourfold._results.sweep import OperatingPoint, Sweep
from fourfold._results.table import Table, table_of
from fourfold._stats.metrics import CURVE
from fourfold._storage.state import Reader

if TYPE_CHECKING:
    from fourfold._display.parts import Block
    from fourfold._results.describe import View


class _Mean(Summaries[float]):
    """Each summary as a mean over the rows that have the classes it needs."""

    __slots__ = ("_kind", "_table")

    def __init__(self, table: SweepTable, kind: str) -> None:
        self._table, self._kind = table, kind

    @property
    def _curves(self) -> Curves:
        return body_of(self._table).body

    def _given(self, values: Floats) -> float:
        kept = ~np.isnan(values)
        weights = self._table.positives[kept] if self._kind == "weighted" else None
        return float(np.average(values[kept], weights=weights)) if kept.any() else np.nan

    def __reduce__(self) -> tuple[Any, ...]:
        return getattr, (self._table, self._kind)

    def __repr__(self) -> str:
        return f"<{self._kind} average of {len(self._table):,} sweeps>"


@final
@public
class SweepTable(Summaries[Floats], Table[Sweep, Curves]):
    """A `Sweep` for each group, column or class, with each of its summaries as an array.

    >>> import fourfold as ff
    >>> table = ff.sweep([1, 0, 1, 0], [0.9, 0.6, 0.2, 0.4], by=["a", "a", "b", "b"])
    >>> table.roc_auc, table.at(0.5).tp
    (array([1., 0.]), array([1, 0]))
    """

    __slots__ = ()
    _NUMBERS = ("positives", "negatives", *CURVE)
    _SOURCES = "sweep() with by=, axis=0 or class_axis="

    def _row(self, body: Curves) -> Sweep:
        return made(Sweep, body)

    @property
    def _curves(self) -> Curves:
        return self._body.body

    def _given(self, values: Floats) -> Floats:
        return values.copy()

    @property
    def positives(self) -> CellArray:
        """The truly positive rows of each, or their weight."""
        return self._curves.totals[:, 1].copy()

    @property
    def negatives(self) -> CellArray:
        """The truly negative rows of each, or their weight."""
        return self._curves.totals[:, 0].copy()

    @property
    def macro(self) -> Summaries[float]:
        """The plain mean of each summary, over the rows where it is defined."""
        return _Mean(self, "macro")

    @property
    def weighted(self) -> Summaries[float]:
        """The same mean, weighted by the truly positive rows."""
        return _Mean(self, "weighted")

    @property
    def micro(self) -> Sweep:
        """The sweep of all rows together."""
        return self._pooled()

    def at(self, threshold: float) -> CountsTable:
        """What `count(..., threshold=threshold)` gives for each."""
        cells = self._curves.at(self._curves.reaching(_thresholds.number(threshold, "threshold")))
        return table_of(CountsTable, self._body.rows, Cells(cells))

    def best(
        self,
        metric: str,
        *,
        at_least: Mapping[str, float] | None = None,
        at_most: Mapping[str, float] | None = None,
    ) -> OperatingPoint[Floats, CountsTable]:
        """`Sweep.best` for each: an array of thresholds, and the table of their counts."""
        return self._each(lambda sweep: sweep.best(metric, at_least=at_least, at_most=at_most))

    def cheapest(self, *, fp: float, fn: float) -> OperatingPoint[Floats, CountsTable]:
        """`Sweep.cheapest` for each: an array of thresholds, and the table of their counts."""
        return self._each(lambda sweep: sweep.cheapest(fp=fp, fn=fn))

    def _each(
        self, choose: Callable[[Sweep], OperatingPoint]
    ) -> OperatingPoint[Floats, CountsTable]:
        thresholds, cells = np.empty(len(self)), np.empty((len(self), 4), self._curves.totals.dtype)
        for at, label in enumerate(self.labels):
            try:
                thresholds[at], counts = choose(self._row(self._curves.group(at)))
            except ValueError as error:
                raise ValueError(f"for {shown(label)}: {error}") from None
            cells[at] = counts.tn, counts.fp, counts.fn, counts.tp
        return OperatingPoint(thresholds, table_of(CountsTable, self._body.rows, Cells(cells)))

    def _describe(self, view: View) -> Iterator[Block]:
        from fourfold._results import describe

        return describe.sweep_table(self, self._headings(), view, exact=self._curves.grid is None)

    def _write(self) -> dict[str, Any]:
        return self._body.rows.write() | stored_curves.write(self._curves, grouped=True)

    def _read_body(self, state: Reader, groups: int) -> Curves:
        return stored_curves.read(state, groups)
